"""What every case needs: a scratch directory, the tools, and checks on a session."""

import csv
import re
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

STRESS = Path(__file__).resolve().parent
sys.path.append(str(STRESS.parent / "bench"))
from runner import Command as Command, Cost as Cost, Runner  # noqa: E402


class Failure(Exception):
    pass


class Skip(Exception):
    pass


def check(holds: object, complaint: str) -> None:
    if not holds:
        raise Failure(complaint)


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        check(time.monotonic() < deadline, f"gave up waiting until {what}")
        time.sleep(0.02)


@dataclass
class Ledger:
    received: int
    attributed: int
    lost: dict[str, int]  # by cause
    text: str  # all of `opreport --stats`


class Lab(Runner):
    def __init__(self, scratch: Path, build: Path) -> None:
        super().__init__(scratch, build / "bin", runs=1)
        self.build = build
        self.children: list["subprocess.Popen[str]"] = []

    def make(self, name: str, *arguments: str) -> str:
        """Compiles a program. Sources are named from tests/stress."""
        program = str(self.scratch / name)
        self.run(["gcc", "-O2", "-g", "-o", program,
                  *(str(STRESS / word) if word.endswith((".c", ".S")) else word
                    for word in arguments)])
        return program

    def spawn(self, command: Command) -> "subprocess.Popen[str]":
        self.children = [child for child in self.children if child.poll() is None]
        self.children.append(subprocess.Popen(
            command, cwd=self.scratch, env=self.environment, stdin=subprocess.PIPE,
            stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, errors="replace"))
        return self.children[-1]

    def end_children(self) -> None:
        for child in self.children:
            child.kill()
            child.wait()

    def attempt(self, command: Command) -> "subprocess.CompletedProcess[str]":
        return self.reap(self.spawn(command), must_succeed=False)

    def run(self, command: Command) -> "subprocess.CompletedProcess[str]":
        return self.reap(self.spawn(command))

    @staticmethod
    def reap(child: "subprocess.Popen[str]",
             must_succeed: bool = True) -> "subprocess.CompletedProcess[str]":
        try:
            out, err = child.communicate(timeout=900)
        except subprocess.TimeoutExpired:
            raise Failure(f"{child.args!r} hangs") from None
        check(child.returncode == 0 or not must_succeed,
              f"{child.args!r} ended with status {child.returncode}:\n{err}")
        return subprocess.CompletedProcess(child.args, child.returncode, out, err)

    @staticmethod
    def expect_line(child: "subprocess.Popen[str]", text: str) -> None:
        if not child.stdout or text not in child.stdout.readline():
            raise Failure(f"{child.args!r} never said '{text}':\n{child.communicate()[1]}")

    def measured(self, command: Command) -> Cost:
        self.run([self.measure, "cost", *command])
        return Cost.read(self.scratch / "cost")

    def samples_by(self, column: str, session: str, *options: str) -> Counter[str]:
        report = self.run(["opreport", f"--session-dir={session}", "--format=csv", *options])
        samples: Counter[str] = Counter()
        for row in csv.DictReader(report.stdout.splitlines()):
            samples[row[column]] += int(row["samples"])
        return samples

    def ledger(self, session: str, *specification: str) -> Ledger:
        """Checks that the session is sound, that it adds up, and that reports tell of its losses.

        One that has no samples yet gives an empty ledger.
        """
        opreport = ["opreport", f"--session-dir={session}", *specification]
        stats = self.attempt([*opreport, "--stats"])
        text = stats.stdout + stats.stderr
        if stats.returncode == 1 and re.search(r"[Nn]o sample", stats.stderr):
            return Ledger(0, 0, {}, text)
        check(stats.returncode == 0 and not re.search("damaged|cannot be read", text),
              f"{session} does not open cleanly:\n{text}")
        received, attributed, causes = re.findall(
            r"received: (\d+)\n.*attributed: (\d+)\n.*lost: \d+\n"
            r"((?:    .*\n|  samples outside .*\n)*)", text)[-1]
        causes = causes.replace("samples outside", "outside")
        lost = {cause: int(count) for cause, count in re.findall(r" +(.*): (\d+)", causes)}
        ledger = Ledger(int(received), int(attributed), lost, text)
        check(ledger.received == ledger.attributed + sum(lost.values()),
              f"the ledger does not balance:\n{text}")
        stored = sum(map(int, re.findall(r"^  samples: (\d+)$", text, re.MULTILINE)))
        check(stored == ledger.attributed + lost.get("no mapping", 0),
              f"the sample files do not hold what the ledger says:\n{text}")
        wanted = ledger.received - lost.get("outside the image filter", 0)
        if wanted - ledger.attributed > wanted / 100:
            check(re.search("Lost samples|were lost", self.attempt(opreport).stderr),
                  f"no warning of losses:\n{text}")
        return ledger
