"""A heap profile of a million blocks, from a thousand threads and many stacks."""

from lab import Lab, check
from loads import Costs, at_both_sizes, report_costs


def total(lab: Lab, metric: str) -> int:
    folded = lab.run(["opreport", "--session-dir=data", "--format=folded", f"event:{metric}"])
    return sum(int(line.split()[-1]) for line in folded.stdout.splitlines() if "descend" in line)


def hoard(lab: Lab, blocks: int) -> Costs:
    command = [lab.measure, "-", lab.make("hoard", "workloads/hoard.c", "-pthread"), str(blocks)]
    costs = {"operf --heap=1": lab.measured(["operf", "-d", "data", "--heap=1", *command])}
    check(total(lab, "ALLOCATIONS") == blocks, "some blocks are missing")
    check(total(lab, "UNFREED_BYTES") == 64 * blocks // 10, "what is unfreed is wrong")
    costs["operf --heap"] = lab.measured(["operf", "-d", "data", "--heap", *command])
    check(abs(total(lab, "ALLOCATIONS") / blocks - 1) < 0.2, "the estimate is far off")
    costs["opreport"] = lab.measured(["opreport", "--session-dir=data"])
    return costs | report_costs(lab)


CASES = {"heap": at_both_sizes(1_000_000, hoard)}
