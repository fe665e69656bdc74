"""Python's functions, recorded by operf and by py-spy."""

import shutil

from recordings import workload_command
from runner import HERE, Command, Cost, Runner
from table import Table

RATE_HZ = "1000"


def spy_on(runner: Runner, py_spy: str, mode: str, workload: Command) -> Cost:
    """It attaches, so that the workload's own cost is no part of its own."""
    program = runner.start(workload)
    spy = runner.start([runner.measure, "cost", py_spy, "record", mode, "--rate", RATE_HZ,
                        "--format", "raw", "--output", "spied", "--pid", str(program.pid)])
    runner.finish(program)
    runner.finish(spy)
    return Cost.read(runner.scratch / "cost")


def share_at_top_level(runner: Runner, session: str) -> float:
    """No module is running while the interpreter starts or shuts down."""
    folded = runner.output(["opreport", f"--session-dir={session}", "--format=folded",
                            "--show-interpreter"])
    samples = {True: 0, False: 0}
    for line in folded.splitlines():
        if "Py_InitializeFromConfig" not in line and "Py_FinalizeEx" not in line:
            samples["<module>" in line] += int(line.split()[-1])
    return 100 * samples[True] / sum(samples.values())


def python_frames(runner: Runner, table: Table) -> None:
    workload = workload_command(runner, "interpreter")
    operf = ["operf", "-g", "-d", "python", f"--frequency={RATE_HZ}"]
    rounds = [(runner.once(workload), *runner.record(operf, workload)) for _ in range(runner.runs)]
    alone, ours, under_ours = (Cost.median(costs) for costs in zip(*rounds))
    table.at_most("Python: the workload is slower by", 100 * (under_ours.wall_s / alone.wall_s - 1),
                  5, "%")
    table.at_least("Python: stacks that reach the top level, start-up and shutdown aside",
                   share_at_top_level(runner, "python"), 99, "%")
    py_spy = shutil.which("py-spy", path=HERE.parents[1] / "build/conda/py-spy/bin") or \
        shutil.which("py-spy")
    for mode, target in ("--native", "1/3"), ("--nonblocking", "1"):
        name = f"Python: recorder's CPU / `py-spy record {mode}`"
        if py_spy is None:
            table.skip(name, "py-spy is not installed")
            continue
        peer = Cost.median([spy_on(runner, py_spy, mode, workload) for _ in range(runner.runs)])
        table.ratio(name, ours.cpu_s, peer.cpu_s, "s", target)
