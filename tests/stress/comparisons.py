"""opdiff on large sessions, and its verdicts over many trials."""

import json
import os

from lab import Lab, check
from loads import Costs, at_both_sizes, function_table

TRIALS = 20


def many_stacks(lab: Lab, samples: int) -> Costs:
    """Both sides have the same stacks, with ten samples each before and twenty after."""
    stacks = samples // 10
    table = function_table(lab, samples // 50)
    for side, count in (("before", samples), ("after", 2 * samples)):
        lab.run([str(lab.build / "tests/stress_replay"), side, "16", str(count), "invented",
                 *table, str(stacks)])
    costs = {f"opdiff {option}": lab.measured(["opdiff", "--per=run", option, "-o", "report",
                                               "before", "after"])
             for option in ("--all", "--tree", "--format=json", "--format=folded")}
    with (lab.scratch / "report").open() as lines:
        doubled = [2 * int(line.split()[-2]) == int(line.split()[-1]) for line in lines]
    check(doubled == [True] * stacks, f"{sum(doubled)} stacks doubled, not {stacks}")
    return costs


def many_runs(lab: Lab, runs: int) -> Costs:
    program = lab.make("five", "../workloads/five_functions.c")
    for side, parse_ms in (("before", "3"), ("after", "6")):
        lab.run(["operf", "-g", "-d", side, f"--repeat={runs}", program, "3", parse_ms, "3", "3",
                 "3"])
    cost = lab.measured(["opdiff", "-o", "report.json", "before", "after"])
    report = json.loads((lab.scratch / "report.json").read_text())
    first = report["rows"][0]
    check(report["after"]["runs"] == runs and first["symbol"] == "parse" and first["significant"],
          f"{report['after']['runs']} runs, and the first row is {first}")
    return {"opdiff": cost}


def verdicts(lab: Lab) -> None:
    """--fail-above=5% on a program against itself and against one 15% slower, with no CPU idle."""
    program = lab.make("five", "../workloads/five_functions.c")
    for _ in range(os.cpu_count() or 1):
        lab.spawn([program, *["600000"] * 5])
    failures = {"same": 0, "slower": 0}
    for _ in range(TRIALS):
        for side, each_ms in (("base", "20"), ("same", "20"), ("slower", "23")):
            lab.run(["operf", "-g", "-d", side, "--repeat=5", program, *[each_ms] * 5])
        for side in failures:
            result = lab.attempt(["opdiff", "--fail-above=5%", "base", side])
            check(result.returncode in (0, 3), result.stderr)
            failures[side] += result.returncode == 3
    print(f"  of {TRIALS} trials, {failures['same']} failed against itself and"
          f" {failures['slower']} when 15% slower")
    check(failures["same"] <= 1, "a program fails against itself")
    check(failures["slower"] >= TRIALS - 1, "a slower program passes")


CASES = {
    "diff-stacks": at_both_sizes(1_000_000, many_stacks),
    "diff-runs": at_both_sizes(200, many_runs),
    "diff-verdicts": verdicts}
