"""Large jobs. Each runs at a tenth of its size and in full."""

import os
import re
import resource
import shutil
import tempfile
from pathlib import Path
from typing import Callable, Optional

from lab import STRESS, Command, Cost, Lab, Ledger, Skip, check

Costs = dict[str, Cost]
REPORTS = (["-l"], ["-c"], ["--tree"], ["--format=html"])
# Ten times the job may cost this much more. Quadratic work would cost a hundred times as much.
MOST_CPU_GROWTH = 20
MOST_MEMORY_GROWTH = 10
LEAST_CPU_S = 0.03  # less than this is noise


def at_both_sizes(full: int, load: Callable[[Lab, int], Costs],
                  most_mb: Optional[dict[str, int]] = None) -> Callable[[Lab], None]:
    def case(lab: Lab) -> None:
        small, large = load(lab, full // 10), load(lab, full)
        for name, cost in large.items():
            print(f"  {name:26} {small[name].cpu_s:6.2f} -> {cost.cpu_s:6.2f} s"
                  f" {small[name].peak_mb:6.0f} -> {cost.peak_mb:5.0f} MB")
        for name, cost in large.items():
            check(cost.cpu_s <= MOST_CPU_GROWTH * max(small[name].cpu_s, LEAST_CPU_S),
                  f"the CPU time of {name} grows faster than the job")
            check(cost.peak_mb <= MOST_MEMORY_GROWTH * small[name].peak_mb,
                  f"the memory of {name} grows faster than the job")
        over = [f"{name} takes {large[name].peak_mb:.0f} MB, not {limit}"
                for name, limit in (most_mb or {}).items() if large[name].peak_mb > limit]
        check(not over, "; ".join(over))
    return case


def report_costs(lab: Lab) -> Costs:
    return {f"opreport {options[0]}":
            lab.measured(["opreport", "--session-dir=data", *options, "-o", "report"])
            for options in REPORTS}


def checked_ledger(lab: Lab, expected: float) -> Ledger:
    """`expected` comes from the workload's own CPU time."""
    ledger = lab.ledger("data")
    print(f"  {ledger.received:,} samples for {expected:,.0f} expected;"
          f" lost: {ledger.lost or 'none'}")
    # The kernel goes unsampled for an ordinary user, and so does the end of each process's exit.
    check((0.5 if os.geteuid() == 0 else 0.1) * expected < ledger.received < 1.25 * expected
          or "throttled" in ledger.text, f"samples are unaccounted for:\n{ledger.text}")
    return ledger


def operf(rate_hz: int, *options: str) -> Command:
    return ["operf", "-d", "data", "-e", "CPU_CLOCK", f"--frequency={rate_hz}", *options]


def record(lab: Lab, workload: Command, rate_hz: int = 1000,
           option: str = "-g") -> tuple[Costs, Ledger]:
    cost = lab.measured([*operf(rate_hz, *option.split()),
                         lab.measure, "-", lab.measure, "work-cost", *workload])
    ledger = checked_ledger(lab, Cost.read(lab.scratch / "work-cost").cpu_s * rate_hz)
    return {f"operf {option}": cost}, ledger


def check_most(found: float, expected: float, ledger: Ledger, what: str) -> None:
    """Only a loss in the ledger excuses a shortfall."""
    lost = ledger.received - ledger.attributed
    check(0.9 * expected - lost <= found <= expected, f"{found} {what}, not {expected}")


def storm(lab: Lab, processes: int) -> Costs:
    program = lab.make("storm", "../bench/storm.c")
    costs, ledger = record(lab, [program, str(processes)], rate_hz=4000)
    check_most(sum(lab.samples_by("image", "data", f"image:{program}").values()),
               ledger.received, ledger, "samples belong to the storm")
    return costs | report_costs(lab)


def short_threads(lab: Lab, count: int) -> Costs:
    program = lab.make("shares", "../workloads/shares.c", "-pthread")
    costs, ledger = record(lab, [program, "threads", str(count)], rate_hz=4000)
    # Each thread works for 150 us, which is 0.6 of a sample.
    unsampled = lab.samples_by("image", "data")["[unsampled]"]
    check(0.3 * count <= unsampled < ledger.received, f"{unsampled} samples for {count} threads")
    return costs | report_costs(lab)


def check_threads(lab: Lab, count: int, ledger: Ledger) -> None:
    workers = lab.samples_by("tid", "data", "-l", "-i", "work", "--separate=tid", "threads")
    check_most(len(workers), count, ledger, "threads have samples")


def threads(lab: Lab, count: int) -> Costs:
    costs, ledger = record(lab, [lab.make("threads", "workloads/threads.c"), str(count)])
    check_threads(lab, count, ledger)
    by_thread = ["opreport", "--session-dir=data", "-l", "--separate=tid", "threads"]
    return costs | report_costs(lab) | {"opreport -l --separate=tid": lab.measured(by_thread)}


def attach(lab: Lab, count: int) -> Costs:
    needed = 2 * count * (os.cpu_count() or 1) + 1000
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < needed:
        raise Skip(f"it needs `ulimit -Hn {needed}`")
    workload = lab.spawn([lab.make("threads", "workloads/threads.c"), str(count)])
    lab.expect_line(workload, "ready")
    recorder = lab.spawn([lab.measure, "cost", *operf(1000, "-g", f"--pid={workload.pid}")])
    lab.expect_line(recorder, "to stop profiling")
    lab.reap(workload)
    lab.reap(recorder)
    check_threads(lab, count, checked_ledger(lab, 3.3 * count))
    return {"operf -g --pid": Cost.read(lab.scratch / "cost")}


def make_plugins(lab: Lab, count: int) -> Command:
    """Gives the command that maps them all."""
    plugin = lab.make("plugin", "workloads/functions.S", "-DFUNCTIONS=1", "-shared", "-nostdlib",
                      "-Wl,-e,f0,-z,noseparate-code,-z,norelro")
    (lab.scratch / "plugins").mkdir(exist_ok=True)
    for number in range(count):
        shutil.copyfile(plugin, lab.scratch / f"plugins/{number}")
    return [lab.make("mappings", "workloads/mappings.c"), str(count)]


def check_plugins(lab: Lab, count: int, ledger: Ledger) -> None:
    images = lab.samples_by("image", "data", "-l", "-i", "f0")
    check(all(image.endswith("0") for image in images), "a plugin that never ran has samples")
    check_most(len(images), count // 10, ledger, "plugins have named samples")


def mappings(lab: Lab, count: int) -> Costs:
    costs, ledger = record(lab, make_plugins(lab, count))
    check_plugins(lab, count, ledger)
    return costs | report_costs(lab)


def make_functions(lab: Lab, count: int) -> str:
    return lab.make("functions", "workloads/call_functions.c", "workloads/functions.S",
                    f"-DFUNCTIONS={count}", "-pie", "-fPIE")


def functions(lab: Lab, count: int) -> Costs:
    costs, ledger = record(lab, [make_functions(lab, count)], rate_hz=4000)
    # Each function is over long before the next sample.
    names = [name for name in lab.samples_by("symbol", "data", "-l") if re.match(r"f\d+$", name)]
    check_most(len(names), ledger.received, ledger, "functions have samples")
    costs["opannotate -a"] = lab.measured(["opannotate", "--session-dir=data", "-a"])
    return costs | report_costs(lab)


def replay(lab: Lab, cpus: int, samples: int, *script: str) -> dict[str, int]:
    lines = lab.run([lab.measure, "cost", str(lab.build / "tests/stress_replay"), "data",
                     str(cpus), str(samples), *script]).stdout.splitlines()
    ledger = lab.ledger("data")
    check(ledger.received == samples and ledger.attributed > 0.999 * samples,
          f"samples went astray:\n{ledger.text}")
    return {name: int(value) for name, value in map(str.split, lines)}


def function_table(lab: Lab, count: int) -> list[str]:
    """As stress_replay takes it: a binary, the offset of its first function, and their number."""
    program = make_functions(lab, count)
    offset = next(int(line.split()[0], 16) for line in lab.run(["nm", program]).stdout.splitlines()
                  if line.endswith(" f0"))
    return [program, str(offset), str(count)]


def samples(lab: Lab, count: int) -> Costs:
    stacks, function_count = count // 10, count // 50
    figures = replay(lab, 16, count, "invented", *function_table(lab, function_count), str(stacks))
    recorder = Cost.read(lab.scratch / "cost")
    recorder.cpu_s = (figures["collecting_ns"] + figures["flushing_ns"]) / 1e9
    folded = lab.measured(["opreport", "--session-dir=data", "--format=folded", "-o", "report"])
    with (lab.scratch / "report").open() as lines:
        counts = [line.split()[-1] for line in lines]
    check(counts == ["10"] * stacks, f"{len(counts)} stacks, not {stacks} of ten samples each")
    print(f"  {count:,} samples take {lab.size_mb('data/samples/current'):.0f} MB on disk")
    costs = {"the recorder": recorder, "opreport --format=folded": folded} | report_costs(lab)
    print(f"  the page takes {lab.size_mb('report'):.1f} MB")
    check(lab.size_mb("report") < 25, "the page is over its budget")
    return costs


def day(lab: Lab) -> None:
    """A minute of a daemon's day must cost a twentieth of the whole, wherever it lies."""
    # On a disk, syncing 28,800 flushes would take most of the run.
    with tempfile.TemporaryDirectory(prefix="oprofile-stress-", dir="/dev/shm") as session:
        lab.run([str(lab.build / "tests/stress_replay"), session, "1", "250", "day",
                 *function_table(lab, 5000)])
        opreport = ["opreport", f"--session-dir={session}", "-l"]
        whole = lab.cost(opreport)
        print(f"  the day: {whole.cpu_s * 1e3:.0f} ms; {lab.size_mb(session):.0f} MB on disk")
        for minute in ("-1m..", "-61m..-60m", "12h..12h1m", "..1m"):
            cost = lab.cost([*opreport, f"time:{minute}"])
            samples = sum(lab.samples_by("symbol", session, "-l", f"time:{minute}").values())
            print(f"  time:{minute}: {cost.cpu_s * 1e3:.0f} ms, 1/{whole.cpu_s / cost.cpu_s:.0f};"
                  f" {samples:,} samples")
            check(samples > 0 and cost.cpu_s <= whole.cpu_s / 20, "a minute costs too much")


def recursion(lab: Lab, count: int) -> Costs:
    costs, _ = record(lab, [lab.make("recursion", "workloads/recursion.c"), str(count)])
    opreport = ["opreport", "--session-dir=data"]
    for tree in ("--tree", "--tree=callers"):
        command = [*opreport, tree, "-o", "/dev/null"]
        costs[f"opreport {tree}"] = lab.measured(command)
        check(costs[f"opreport {tree}"].peak_mb < 250, f"{tree} holds its text in memory")
        check("this report will be about" in lab.run(command).stderr,
              f"{tree} wrote hundreds of megabytes without a notice")
    for name, most_bytes in (("report.svg", 10_100_000), ("report.html", 20_000_000)):
        costs[f"opreport -o {name}"] = lab.measured([*opreport, "-o", name])
        check((lab.scratch / name).stat().st_size <= most_bytes, f"{name} is over its budget")
    return costs


def rate(lab: Lab, percent: int) -> Costs:
    # The timer's shortest period is 10 us.
    highest_hz = min(int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text()), 100_000)
    workload = [lab.make("split", "../workloads/split.c"), "2"]
    costs: Costs = {}
    for option in ("", "-g"):
        cost, ledger = record(lab, workload, highest_hz * percent // 100, option)
        costs |= cost
        found = lab.samples_by("symbol", "data", "-l")
        share = found["heavy"] / (found["heavy"] + found["light"])
        check(abs(share - 0.75) < 0.1 + 1 - ledger.attributed / ledger.received,
              f"heavy() has {share:.0%} of the samples, not 75%")
    return costs | report_costs(lab)


def rings(lab: Lab) -> None:
    """Whether the recorder's two threads would keep up with 64 busy CPUs."""
    compiler = ["g++", "-O2", "-c", str(STRESS.parent / "bench/compile_me.cpp"), "-o", "object"]
    behind = []
    for mode, count in (("flat", 8_000_000), ("dwarf", 1_000_000)):
        figures = replay(lab, 256, count, mode, *compiler)
        for thread in ("collecting", "flushing"):
            each_ns = figures[f"{thread}_ns"] / count
            cpus = 1e9 / each_ns / figures["rate_hz"]
            print(f"  {mode}, {thread}: {each_ns / 1000:.2f} us a sample, enough for {cpus:.0f}"
                  f" CPUs at {figures['rate_hz']} Hz")
            behind += [f"{mode} {thread}"] * (cpus < 64)
        longest_s = figures["longest_flush_ns"] / 1e9
        room_s = figures["max_rows"] / (figures["rows"] / count * 64 * figures["rate_hz"])
        print(f"  {mode}, longest flush: {longest_s:.2f} s; 64 CPUs' samples can wait"
              f" {room_s:.1f} s")
        behind += [f"the longest {mode} flush"] * (longest_s > room_s)
    check(not behind, f"too slow for 64 CPUs: {', '.join(behind)}")


CASES = {
    "storm": at_both_sizes(50_000, storm),
    "threads": at_both_sizes(2_000, threads),
    "short-threads": at_both_sizes(30_000, short_threads),
    "attach": at_both_sizes(2_000, attach),
    "mappings": at_both_sizes(10_000, mappings),
    "functions": at_both_sizes(200_000, functions),
    "samples": at_both_sizes(10_000_000, samples, {
        "opreport -l": 60, "opreport -c": 250, "opreport --format=html": 400}),
    "day": day,
    "recursion": at_both_sizes(2_000, recursion),
    "rate": at_both_sizes(100, rate),
    "rings": rings}
