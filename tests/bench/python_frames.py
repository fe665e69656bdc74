"""Python's functions, recorded by operf and by py-spy."""

import shutil
import statistics

from recordings import workload_command
from runner import HERE, Command, Cost, Runner
from table import Table

RATE_HZ = "1000"


def spy_on(runner: Runner, py_spy: str, mode: str, workload: Command, seconds: int) -> Cost:
    """It attaches, so that the workload's own cost is no part of its own.

    py-spy counts its duration in samples. Without one, --native slows the workload so much that it
    takes many times as many as operf.
    """
    program = runner.start(workload)
    spy = runner.start([runner.measure, "cost", py_spy, "record", mode, "--rate", RATE_HZ,
                        "--duration", str(seconds), "--format", "raw", "--output", "spied",
                        "--pid", str(program.pid)])
    runner.finish(spy)
    runner.finish(program)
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
    rounds = [(runner.once(workload), *runner.record(operf, workload))
              for _ in range(3 * runner.runs)]
    _, ours, under_ours = (Cost.median(costs) for costs in zip(*rounds))
    # Pair by pair, since the machine's speed drifts by more than the target.
    slowdown = statistics.median(under.wall_s / alone.wall_s for alone, _, under in rounds)
    table.at_most("Python: the workload is slower by", 100 * (slowdown - 1), 5, "%")
    table.at_least("Python: stacks that reach the top level, start-up and shutdown aside",
                   share_at_top_level(runner, "python"), 99, "%")
    py_spy = shutil.which("py-spy", path=HERE.parents[1] / "build/conda/py-spy/bin") or \
        shutil.which("py-spy")
    for mode, target in ("--native", "1/3"), ("--nonblocking", "1"):
        name = f"Python: recorder's CPU / `py-spy record {mode}`"
        if py_spy is None:
            table.skip(name, "py-spy is not installed")
            continue
        seconds = max(1, int(under_ours.cpu_s))
        peer = Cost.median([spy_on(runner, py_spy, mode, workload, seconds)
                            for _ in range(runner.runs)])
        table.ratio(name, ours.cpu_s, peer.cpu_s, "s", target)
