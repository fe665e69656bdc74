"""Compares the tools' speed and size with perf's. doc/performance.md has the method."""

import argparse
import shlex
import tempfile
from pathlib import Path
from typing import Callable

from browsing import browsing
from calls import calls
from fleet import fleet, follow
from heap import heap
from live import live
from python_frames import python_frames
from recordings import EVENT, PERF_RECORD, WORKLOADS, ledger_entry, record, samples_by_image
from runner import HERE, PATIENCE_S, Command, Runner
from system_wide import daemon
from table import Table
from waiting import waiting


def compare_times(runner: Runner, table: Table, name: str, ours: Command, peer: Command,
                  target: str) -> None:
    peer_s = runner.cost(peer, may_give_up=True).wall_s
    stopped = f" (stopped after {PATIENCE_S} s)" if peer_s >= PATIENCE_S else ""
    table.ratio(name + stopped, runner.cost(ours).wall_s * 1e3, peer_s * 1e3, "ms", target)


def flat(runner: Runner, table: Table) -> None:
    compare_times(runner, table, "`operf true` / `perf record true`",
                  ["operf", "-e", EVENT, "true"], [*PERF_RECORD, "true"], "1/5")
    for name in WORKLOADS:
        run = record(runner, name)
        table.ratio(f"Flat, {name}: recorder's CPU", run.operf.cpu_s, run.perf.cpu_s, "s", "1/5")
        table.ratio(f"Flat, {name}: recorder's memory", run.operf.peak_mb, run.perf.peak_mb, "MB",
                    "1")
        table.at_most(f"Flat, {name}: samples lost",
                      ledger_entry(runner, run.session, "samples lost"), 0, "")
        compare_times(runner, table, f"Flat, {name}: `opreport -l` / `perf report`",
                      run.ours("opreport", "-l"), run.perf_report(), "1/8")
    # The session keeps a copy of this one, since it was just built.
    run = record(runner, "regex")
    table.ratio("Flat, own build: recorder's CPU", run.operf.cpu_s, run.perf.cpu_s, "s", "1/5")


def stacks(runner: Runner, table: Table) -> None:
    for name in WORKLOADS:
        run = record(runner, name, stacks=True)
        label = f"Stacks, {name}:"
        cut, received = (ledger_entry(runner, run.session, entry)
                         for entry in ("stacks cut short", "samples received"))
        lost = ledger_entry(runner, run.session, "samples lost")
        table.at_least(f"{label} whole stacks", 100 - 100 * (cut + lost) / received, 99, "%")
        table.ratio(f"{label} recorder's CPU", run.operf.cpu_s, run.perf.cpu_s, "s", "1/3")
        table.at_most(f"{label} recorder's memory", run.operf.peak_mb, 40, "MB")
        table.ratio(f"{label} on disk", runner.size_mb(f"{run.session}/samples/current"),
                    runner.size_mb(run.perf_data), "MB", "1/400")
        table.ratio(f"{label} workload's time, relative to running alone",
                    run.work_under_operf.wall_s / run.work_alone.wall_s,
                    run.work_under_perf.wall_s / run.work_alone.wall_s, "×")
        compare_times(runner, table, f"{label} `opreport -c` / `perf report --no-inline`",
                      run.ours("opreport", "-c"), run.perf_report("--no-inline"), "1/30")
        compare_times(runner, table, f"{label} `opreport --tree --inline` / `perf report`",
                      run.ours("opreport", "--tree", "--inline"), run.perf_report(), "1/30")


def annotation(runner: Runner, table: Table) -> None:
    for name, tool, options, target in (("interpreter", "opreport", ["-l", "-g"], "1/150"),
                                        ("regex", "opannotate", ["-s"], "1/100")):
        run = record(runner, name)
        compare_times(runner, table,
                      f"Lines, {name}: `{tool} {' '.join(options)}` / `perf report --sort srcline`",
                      run.ours(tool, *options), run.perf_report("--sort", "srcline"), target)
    for name in WORKLOADS:
        run = record(runner, name)
        samples = samples_by_image(runner, run.session)
        hottest = max(samples, key=lambda image: samples[image])
        compare_times(runner, table, f"Assembly, {name}: `opannotate -a` / `objdump -d`",
                      run.ours("opannotate", "-a"),
                      ["objdump", "-d", "--no-show-raw-insn", hottest], "1/3")


def counting(runner: Runner, table: Table) -> None:
    compare_times(runner, table, "`ocount true` / `perf stat true`", ["ocount", "true"],
                  ["perf", "stat", "true"], "1")


def page(runner: Runner, table: Table) -> None:
    run = record(runner, "compiler", stacks=True)
    compare_times(runner, table, "HTML page, compiler / `perf report --no-inline`",
                  run.ours("opreport", "-o", "page.html"), run.perf_report("--no-inline"), "1/5")
    table.at_most("HTML page, compiler: size", runner.size_mb("page.html"), 5, "MB")
    browsing(runner, table)


def comparing(runner: Runner, table: Table) -> None:
    for name in WORKLOADS:
        for with_stacks in (False, True):
            before = record(runner, name, stacks=True) if with_stacks else record(runner, name)
            after = record(runner, name, with_stacks, suffix="-again")
            compare_times(runner, table,
                          f"{'Stacks' if with_stacks else 'Flat'}, {name}: `opdiff` / `perf diff`",
                          ["opdiff", before.session, after.session],
                          ["perf", "diff", before.perf_data, after.perf_data], "1/5")


def importing(runner: Runner, table: Table) -> None:
    run = record(runner, "compiler", stacks=True)
    ours = runner.cost(["sh", "-c", f"opimport --session-dir=imported {shlex.quote(run.perf_data)}"
                        " && opreport --session-dir=imported -c"])
    peer = runner.cost(run.perf_report("--no-inline"))
    label = "`opimport` and `opreport -c`, compiler / `perf report --no-inline`:"
    table.ratio(f"{label} time", ours.wall_s * 1e3, peer.wall_s * 1e3, "ms", "1/10")
    table.ratio(f"{label} memory", ours.peak_mb, peer.peak_mb, "MB", "1/10")


SECTIONS: dict[str, Callable[[Runner, Table], None]] = {
    "flat": flat, "stacks": stacks, "daemon": daemon, "annotation": annotation,
    "wall": waiting, "heap": heap, "calls": calls,
    "live": live, "fleet": fleet, "follow": follow, "python": python_frames,
    "counting": counting, "page": page, "diff": comparing, "import": importing}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--runs", type=int, default=3, help="recordings of each workload (3)")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
    with tempfile.TemporaryDirectory(prefix="oprofile-bench-") as scratch:
        runner = Runner(Path(scratch), HERE.parents[1] / "build/bin", arguments.runs)
        table = Table()
        for name in arguments.sections or SECTIONS:
            SECTIONS[name](runner, table)
    print(f"\nTargets missed: {table.misses}")


if __name__ == "__main__":
    main()
