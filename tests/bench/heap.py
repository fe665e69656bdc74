"""operf --heap beside heaptrack."""

import shutil
import statistics

from runner import HERE, Command, Runner
from table import Table


def workloads(runner: Runner) -> dict[str, Command]:
    # heaptrack follows no children, so both get the compiler itself and not its driver.
    runner.output(["g++", "-E", str(HERE / "compile_me.cpp"), "-o", "compile_me.ii"])
    compiler = runner.output(["g++", "-print-prog-name=cc1plus"]).strip()
    # heaptrack 1.4 takes all the machine's memory and dies if this compiler optimises.
    return {"allocate": [runner.compile("g++", "allocate.cpp")],
            "compiler": [compiler, "-quiet", "-O0", "-fpreprocessed", "compile_me.ii", "-o",
                         "compile_me.s"]}


def overhead(runner: Runner, command: Command, runs: int) -> tuple[float, float]:
    """CPU seconds alone, and the median of what --heap multiplies them by. They take turns."""
    pairs = [(runner.once(command).cpu_s,
              runner.once(["operf", "-d", "heap", "--heap", *command]).cpu_s) for _ in range(runs)]
    return (statistics.median(alone for alone, _ in pairs),
            statistics.median(ours / alone for alone, ours in pairs))


def heap(runner: Runner, table: Table) -> None:
    if shutil.which("heaptrack") is None:
        table.skip("Heap", "heaptrack is not installed")
        return
    for name, command in workloads(runner).items():
        label = f"Heap, {name}:"
        alone_s, factor = overhead(runner, command, runner.runs)
        table.ratio(f"{label} CPU of program and recorder / program alone", alone_s * factor,
                    alone_s, "s", "1.15")
        peer = runner.once(["heaptrack", "-o", name, *command])
        peer_file = next(runner.scratch.glob(f"{name}.[gz]*")).name
        every = runner.once(["operf", "-d", "every-block", "--heap=1", *command])
        table.ratio(f"{label} CPU with `--heap=1` / heaptrack", every.cpu_s, peer.cpu_s, "s", "1")
        table.ratio(f"{label} on disk / heaptrack", runner.size_mb("heap/samples/current"),
                    runner.size_mb(peer_file), "MB", "1/50")
        table.ratio(f"{label} `opreport` / `heaptrack_print`",
                    runner.cost(["opreport", "--session-dir=heap"]).wall_s * 1e3,
                    runner.cost(["heaptrack_print", peer_file]).wall_s * 1e3, "ms", "1/10")
        _, profiled = runner.record(["operf", "-d", "heap", "--heap"], command)
        table.at_most(f"{label} memory added to the program",
                      profiled.peak_mb - runner.once(command).peak_mb, 5, "MB")
    program = runner.compile("gcc", "allocating_threads.c", "-pthread")
    one, many = (overhead(runner, [program, threads], 2 * runner.runs + 1)[1]
                 for threads in ("1", "64"))
    table.ratio("Heap: overhead with 64 allocating threads / with one", many, one, "×", "1.1")
