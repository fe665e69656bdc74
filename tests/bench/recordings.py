"""The workloads, each recorded by operf and by perf."""

import csv
import re
import sys
from dataclasses import dataclass
from functools import cache

from runner import HERE, Command, Cost, Runner

PERIOD_NS = 250_000
EVENT = f"CPU_CLOCK:{PERIOD_NS}"
PERF_RECORD = ["perf", "record", "--no-bpf-event", "-N", "-B", "-e", "cpu-clock", "-c",
               str(PERIOD_NS)]
WORKLOADS = ("interpreter", "compiler")


@dataclass
class Recordings:
    session: str
    perf_data: str
    operf: Cost
    perf: Cost
    work_alone: Cost
    work_under_operf: Cost
    work_under_perf: Cost

    def ours(self, tool: str, *options: str) -> Command:
        return [tool, f"--session-dir={self.session}", *options]

    def perf_report(self, *options: str) -> Command:
        return ["perf", "report", "-i", self.perf_data, "--stdio", *options]


def workload_command(runner: Runner, name: str) -> Command:
    if name == "interpreter":
        return [sys.executable, str(HERE / "interpreter.py")]
    if name == "compiler":
        return ["g++", "-O2", "-c", str(HERE / "compile_me.cpp"), "-o", "compile_me.o"]
    # The same source as a program: heavily inlined, with debug information and source at hand.
    program = runner.compile("g++", "compile_me.cpp", "-g")
    (runner.scratch / "text").write_text((HERE.parents[1] / "COPYING").read_text() * 400)
    return ["sh", "-c", 'exec "$0" "([a-z]+ )+(licen[sc]e|[0-9]+)$" <text', program]


@cache
def record(runner: Runner, workload: str, stacks: bool = False, suffix: str = "") -> Recordings:
    session = workload + ("-stacks" if stacks else "-flat") + suffix
    command = workload_command(runner, workload)
    operf = ["operf", "--no-python", "-d", session, "-e", EVENT, *(["-g"] if stacks else [])]
    perf = [*PERF_RECORD, "-o", f"{session}.data", *(["--call-graph", "dwarf"] if stacks else [])]
    rounds = []
    for _ in range(runner.runs):  # in turns, so that a noisy minute hits all three
        (runner.scratch / f"{session}.data").unlink(missing_ok=True)
        alone = runner.once(command)
        ours, under_ours = runner.record(operf, command)
        peer, under_peer = runner.record(perf, command)
        rounds.append((ours, peer, alone, under_ours, under_peer))
    return Recordings(session, f"{session}.data", *(Cost.median(costs) for costs in zip(*rounds)))


def ledger_entry(runner: Runner, session: str, name: str) -> int:
    stats = runner.output(["opreport", f"--session-dir={session}", "--stats"])
    counts = re.findall(rf"^ +{name}: (\d+)$", stats, re.MULTILINE)
    return int(counts[-1]) if counts else 0


def samples_by_image(runner: Runner, session: str, *specification: str) -> dict[str, int]:
    report = runner.output(["opreport", f"--session-dir={session}", "--format=csv", *specification])
    samples: dict[str, int] = {}
    for row in csv.DictReader(report.splitlines()):
        samples[row["image"]] = samples.get(row["image"], 0) + int(row["samples"])
    return samples
