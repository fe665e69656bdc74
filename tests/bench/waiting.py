"""What operf --wall costs when threads sleep, and when they switch very often."""

import statistics

from recordings import ledger_entry
from runner import Command, Runner
from table import Table

SLEEPERS = 2000
SLEEP_S = 20
ROUNDS = 100_000
ROUND_US = 20  # with two switches in each, that is 100,000 a second


def nanoseconds(runner: Runner, command: Command) -> float:
    return float(runner.output(command).split()[-1])


def waiting(runner: Runner, table: Table) -> None:
    crowd = runner.compile("gcc", "../workloads/wall/crowd.c", "-pthread")
    operf = ["operf", "--wall", "-d", "wall"]
    own = runner.record(operf, [crowd, "sleep", str(SLEEPERS), str(1000 * SLEEP_S)])[0]
    table.at_most(f"Waiting, {SLEEPERS:,} threads asleep for {SLEEP_S} s: recorder's CPU",
                  100 * own.cpu_s / own.wall_s, 2, "%")

    bare_us = nanoseconds(runner, [crowd, "ping", str(ROUNDS), "0"]) / ROUNDS / 1e3
    ping = [crowd, "ping", str(ROUNDS), str(max(ROUND_US - bare_us, 0) / 1e3)]
    perf = ["perf", "record", "--no-bpf-event", "-N", "-B", "--switch-events", "-o", "wall.data"]
    trials = [[nanoseconds(runner, command) for command in (ping, operf + ping, perf + ping)]
              for _ in range(runner.runs)]
    alone, ours, peer = (statistics.median(trial[way] for trial in trials) for way in range(3))
    rate = 2e9 * ROUNDS / alone
    label = f"Waiting, {rate:,.0f} switches a second / `perf record --switch-events`:"
    table.ratio(f"{label} workload's time, relative to running alone", ours / alone, peer / alone,
                "×", "1")
    table.ratio(f"{label} on disk", runner.size_mb("wall/samples/current"),
                runner.size_mb("wall.data"), "MB", "1/100")
    table.at_most("Waiting, the same: records lost", ledger_entry(runner, "wall", "samples lost"),
                  0, "")
