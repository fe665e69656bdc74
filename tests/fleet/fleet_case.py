"""What the tests of opfleet share: two shards, a database each, and the tools."""

import atexit
import functools
import itertools
import os
import shutil
import subprocess
import tempfile
import time
import unittest
from collections import Counter
from pathlib import Path
from typing import Optional

from cluster import Cluster
from proxy import Proxy

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("OPROFILE_BUILD_DIR", SOURCE / "build")).resolve()
Result = subprocess.CompletedProcess[str]
Stacks = Counter[str]
DATABASES = (f"test{number}" for number in itertools.count())
FIRST_HOUR = int(time.time()) // 3600  # so that the hour cannot change in the middle of a test


@functools.cache
def two_shards() -> Cluster:
    home = tempfile.mkdtemp(prefix="oprofile-fleet-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    cluster = Cluster(Path(home))
    atexit.register(cluster.stop)
    return cluster


def hours_ago(hours: int) -> int:
    """On the hour, in seconds since the Unix epoch."""
    return (FIRST_HOUR - hours) * 3600


class FleetCase(unittest.TestCase):
    maxDiff = 2000

    def setUp(self) -> None:
        self.cluster = two_shards()
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.database = next(DATABASES)
        self.environment = {
            "PATH": f"{BUILD}/bin:{BUILD}/tests:{os.environ['PATH']}", "TZ": "UTC",
            "TMPDIR": str(self.scratch), "OPROFILE_CONFIG_DIR": str(self.scratch / "settings"),
            "OPFLEET_SERVER": self.cluster.url}
        for node in self.cluster.nodes:
            self.fleet("init", "--cluster=fleet", f"--server={node.url}")
            self.addCleanup(node.sql, f"DROP DATABASE {self.database}")

    def start(self, *command: str) -> "subprocess.Popen[str]":
        if command[0] == "opfleet":
            command = (*command[:2], f"--database={self.database}", *command[2:])
        process = subprocess.Popen(command, cwd=self.scratch, env=self.environment, text=True,
                                   errors="replace", stdin=subprocess.DEVNULL,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def finish(self, process: "subprocess.Popen[str]", status: Optional[int] = 0) -> Result:
        out, err = process.communicate(timeout=600)
        if status is not None:
            self.assertEqual(process.returncode, status, f"{process.args!r}:\n{err}")
        return Result(process.args, process.returncode, out, err)

    def call(self, *command: str) -> Result:
        return self.finish(self.start(*command))

    def fleet(self, *words: str) -> Result:
        return self.call("opfleet", *words)

    def refused(self, *words: str) -> str:
        """The one line with which opfleet fails."""
        result = self.finish(self.start("opfleet", *words), status=1)
        self.assertEqual(result.stdout, "")
        self.assertRegex(result.stderr, r"\Aopfleet error: [^\n]+\n\Z")
        return result.stderr

    def proxy(self, certificate: Optional[Path] = None) -> Proxy:
        proxy = Proxy(self.cluster.nodes[0].http, certificate)
        self.addCleanup(proxy.stop)
        return proxy

    def simulate(self, name: str, *flags: str, **numbers: int) -> str:
        """Records a session in the directory `name`, of a host with that name."""
        numbers.setdefault("start", hours_ago(2))
        self.call("fleet_simulate", f"--session-dir={name}", f"--host={name}", *flags,
                  *(f"--{key.replace('_', '-')}={value}" for key, value in numbers.items()))
        return name

    def push(self, session: str, *options: str) -> str:
        return self.fleet("push", f"--session-dir={session}", *options).stderr

    def pull(self, *words: str) -> str:
        self.fleet("pull", "--session-dir=pulled", *words)
        return "pulled"

    def report(self, session: str, *words: str) -> str:
        return self.call("opreport", f"--session-dir={session}", *words).stdout

    def folded(self, session: str, *words: str) -> Stacks:
        stacks = parse_folded(self.report(session, "--format=folded", *words))
        self.assertTrue(stacks)
        return stacks

    def sum_of(self, sessions: list[str], *words: str) -> Stacks:
        return sum((self.folded(session, *words) for session in sessions), Stacks())

    def number(self, statement: str) -> int:
        """`db.` stands for the test's database."""
        return int(self.cluster.sql(statement.replace("db.", f"{self.database}.")))

    def samples_on_server(self) -> int:
        return self.number("SELECT sum(total_samples) FROM db.samples FINAL")


def parse_folded(text: str) -> Stacks:
    stacks = Stacks()
    for line in text.splitlines():
        stack, amount = line.rsplit(" ", 1)
        stacks[stack] += int(amount)
    return stacks
