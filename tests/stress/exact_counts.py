"""operf --calls on many functions, threads and processes. Every total must be exact."""

import csv
import os

from lab import Lab, Skip, check
from loads import Costs, at_both_sizes


def count_calls(lab: Lab, operf: list[str], functions: int, calls_each: int) -> Costs:
    cost = lab.measured(operf)
    lab.ledger("oprofile_data")
    report = lab.run(["opreport", "-l", "--format=csv", "event:CALLS"]).stdout.splitlines()
    calls = [int(row["weight"]) for row in csv.DictReader(report)]
    check(calls == [calls_each] * functions,
          f"{sum(calls)} calls of {len(calls)} functions, not {calls_each} each of {functions}")
    return {"operf": cost}


def many_functions(lab: Lab, functions: int) -> Costs:
    if os.geteuid() != 0:
        raise Skip("only root can set uprobes")
    source = lab.scratch / "many.c"
    names = [f"f{number}" for number in range(functions)]
    source.write_text("".join(f"void {name}(void) {{}}\n" for name in names)
                      + f"int main() {{ {'(); '.join(names)}(); }}\n")
    lab.run(["gcc", str(source), "-o", "many"])
    return count_calls(lab, ["operf", "--calls=many:f[0-9]*", "./many"], functions, 1)


def many_tasks(lab: Lab, tasks: int) -> Costs:
    """With uprobes if there are any, and then with breakpoints."""
    program = lab.make("tasks", "workloads/calling_tasks.c", "-pthread")
    operf = ["operf", "--calls=tasks:called", program, str(tasks)]
    costs = count_calls(lab, operf, 1, 2 * tasks * 200)
    if os.geteuid() == 0:
        count_calls(lab, ["setpriv", "--bounding-set=-all", *operf], 1, 2 * tasks * 200)
    return costs


CASES = {"probes": at_both_sizes(20_000, many_functions),
         "probed-tasks": at_both_sizes(1_000, many_tasks)}
