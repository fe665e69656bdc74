"""Wall-clock recordings of very many threads and switches."""

from lab import Cost, Lab, check
from loads import Costs, at_both_sizes

OPERF = ["operf", "--wall", "-d", "data"]


def crowd(lab: Lab) -> str:
    return lab.make("crowd", "../workloads/wall/crowd.c", "-pthread")


def seconds_under(lab: Lab, function: str, *specification: str) -> float:
    report = lab.run(["opreport", "--session-dir=data", "--format=folded", "--show-idle",
                      *specification]).stdout
    return sum(int(line.split()[-1]) for line in report.splitlines()
               if f";{function};" in line and "[truncated]" not in line) / 1e9


def sleepers(lab: Lab, count: int) -> Costs:
    sleep_s = 5
    cost = lab.measured([*OPERF, crowd(lab), "sleep", str(count), str(1000 * sleep_s)])
    check(not lab.ledger("data").lost, "records were lost")
    share = seconds_under(lab, "doze", "wait:sleep") / (count * sleep_s)
    check(0.98 < share < 1.01, f"{share:.1%} of the sleep has its whole stack")
    return {"operf --wall": cost, "opreport": lab.measured(["opreport", "--session-dir=data"])}


def switches(lab: Lab, count: int) -> Costs:
    output = lab.run([lab.measure, "cost", *OPERF, crowd(lab), "ping", str(count // 2), "0"]).stdout
    cost = Cost.read(lab.scratch / "cost")
    check(not lab.ledger("data").lost, "records were lost")
    report = lab.run(["opreport", "--session-dir=data", "--format=folded", "--show-idle"]).stdout
    lives_ns = 2 * int(output.split()[-1])
    share = sum(int(line.split()[-1]) for line in report.splitlines()) / lives_ns
    check(0.99 < share < 1.05, f"the states of two threads add up to {share:.1%} of their lives")
    return {"operf --wall, with the workload": cost}


CASES = {"wall-sleepers": at_both_sizes(20_000, sleepers),
         "wall-switches": at_both_sizes(5_000_000, switches)}
