"""No sample is lost or doubled, whatever happens to push, the session or the server."""

import os
import random
import shutil
import signal
import time
import unittest

from cluster import wait_until
from fleet_case import SOURCE, FleetCase, hours_ago, parse_folded
from proxy import Exchange

CPU = "event:CPU_CLOCK"


class ExactlyOnce(FleetCase):
    def assert_level(self, sessions: list[str]) -> None:
        pulled = self.pull()
        for event in (CPU, "event:HELD"):
            self.assertEqual(self.folded(pulled, event), self.sum_of(sessions, event))
        for session in sessions:
            self.assertEqual(self.folded(pulled, CPU, f"host:{session}"), self.folded(session, CPU))

    def grow(self, name: str, **numbers: int) -> str:
        return self.simulate(name, "--every-kind", "--append", **numbers)

    def test_pushing_again_sends_only_what_is_new(self) -> None:
        start = hours_ago(2)
        self.assertEqual(self.push(self.grow("a", start=start, flushes=10)),
                         "Sent 1040 samples as a.\n")
        self.assertEqual(self.push("a"), "Sent 0 samples as a; the server had 1040 already.\n")
        self.grow("a", start=start + 30, flushes=30, late=200, seed=2)
        self.assertEqual(self.push("a"), "Sent 3120 samples as a; the server had 1040 already.\n")
        self.assert_level(["a"])

    def test_compaction_over_what_was_partly_sent(self) -> None:
        """Days pass between pushes, so that buckets of minutes become those of hours."""
        moment = hours_ago(24 * 20) + 1500
        for number, (flushes, step) in enumerate([(7, 20), (9, 20), (30, 3000), (5, 30),
                                                  (300, 4000)]):
            self.grow("a", start=moment, flushes=flushes, step=step, samples=20, seed=number)
            moment += flushes * step
            if number == 0:
                self.push("a")
            if number == 1:
                shutil.copytree(self.scratch / "a", self.scratch / "old-copy")
            if number >= 2:
                self.push("a")
                self.assert_level(["a"])
        self.assertGreater(self.number("SELECT count() FROM db.samples FINAL WHERE span_s > 60"), 0)
        self.assertIn("Sent 0 samples", self.push("old-copy"))
        self.assert_level(["a"])

    def test_a_request_that_arrives_after_its_retry(self) -> None:
        held: list[Exchange] = []

        def hold(exchange: Exchange) -> None:
            if not exchange.inserts_into("samples"):
                return exchange.relay()
            held.append(exchange)
            time.sleep(4)

        proxy = self.proxy()
        proxy.behaviour = hold
        start = hours_ago(24 * 5) + 120
        self.grow("a", start=start, flushes=10, step=20)
        while not held:
            self.assertIn(
                "timed out",
                self.refused("push", "--session-dir=a", f"--server={proxy.url}", "--timeout=2"))
        self.push(self.grow("a", start=start + 200, flushes=30, step=10000, seed=2))
        self.assertEqual(held[0].forward(), (200, b""))
        self.assert_level(["a"])

    def test_requests_and_replies_that_are_cut(self) -> None:
        proxy = self.proxy()
        sessions = []
        for number, table in enumerate(["sessions", "frames", "stacks", "contexts", "samples"] * 2):
            def cut(exchange: Exchange) -> None:
                if not exchange.inserts_into(table):
                    return exchange.relay()
                exchange.forward(len(exchange.body) * 2 // 3 if number < 5 else None)

            proxy.behaviour = cut
            sessions.append(self.grow(f"host{number}", build=number, flushes=45))
            self.refused("push", f"--session-dir={sessions[-1]}", f"--server={proxy.url}")
            self.push(sessions[-1])
        self.assert_level(sessions)

    def test_a_hundred_kills_and_restarts_of_shards(self) -> None:
        chance = random.Random(1)
        hosts = ["web-1", "web-2", "db-1"]
        moments = dict.fromkeys(hosts, hours_ago(24 * 6))
        proxy = self.proxy()
        kills = 0
        while kills < 100:
            host = chance.choice(hosts)
            step = chance.choice([3, 3, 40, 700])
            self.grow(host, start=moments[host], flushes=5, step=step, samples=20, late=90,
                      seed=chance.randrange(999), build=1 + kills // 20)
            moments[host] += 5 * step
            # Counting requests makes the moment independent of the machine's speed.
            countdown, delay_s = chance.randrange(11), chance.uniform(0, 0.01)
            shard = self.cluster.nodes[kills // 25 % 2] if kills % 25 == 12 else None

            def count_down(exchange: Exchange) -> None:
                nonlocal countdown
                countdown -= 1
                exchange.relay()

            proxy.behaviour = count_down
            push = self.start("opfleet", "push", f"--session-dir={host}", f"--server={proxy.url}")
            while countdown > 0 and push.poll() is None:
                time.sleep(0.001)
            time.sleep(delay_s)
            if shard:
                shard.kill()
                shard.start()
            push.kill()
            kills += self.finish(push, status=None).returncode == -signal.SIGKILL
            if shard:
                shard.wait()
        for host in hosts:
            self.push(host)
        self.assert_level(hosts)

    def test_the_size_limit_takes_nothing_from_the_server(self) -> None:
        start = hours_ago(3)
        self.push(self.simulate("a", start=start, flushes=20, step=6))
        self.push(self.simulate("a", "--append", start=start + 600, flushes=10, max_bytes=30000))
        self.assertIn("removed by the size limit", self.report("a", "--stats"))
        self.assertEqual(self.samples_on_server(), 3000)

    def test_follow_outlasts_an_outage_a_rotation_and_a_deletion(self) -> None:
        proxy = self.proxy()
        follow = self.start("opfleet", "push", "--follow", "--interval=1", "--session-dir=a",
                            f"--server={proxy.url}")
        self.simulate("a", "--unfinished", flushes=5)
        wait_until(lambda: self.samples_on_server() == 500, "the first samples arrive")

        def wait_for_two_attempts() -> None:
            seen = len(proxy.statements)
            wait_until(lambda: len(proxy.statements) >= seen + 2, "it tries again")

        proxy.behaviour = lambda exchange: None
        self.simulate("a", "--append", start=hours_ago(2) + 15, flushes=60, step=60, seed=2)
        truth = self.folded("a")
        truth += self.folded(self.simulate("a", seed=3))
        wait_for_two_attempts()
        shutil.rmtree(self.scratch / "a")
        truth += self.folded(self.simulate("a", "--unfinished", seed=4))
        wait_for_two_attempts()
        proxy.behaviour = Exchange.relay
        wait_until(lambda: self.samples_on_server() >= 10500, "the rest arrive")
        follow.terminate()
        said = self.finish(follow).stderr
        self.assertEqual((said.count("warning"), said.count("caught up")), (1, 1), said)
        self.assertEqual(self.folded(self.pull()), truth)

    @unittest.skipUnless(os.geteuid() == 0, "only root can run the daemon")
    def test_an_ordinary_user_follows_the_daemon_through_a_reset(self) -> None:
        self.scratch.chmod(0o755)
        self.call("gcc", "-O1", "-g", "-o", "split", str(SOURCE / "tests/workloads/split.c"))
        shutil.copy(shutil.which("opfleet", path=self.environment["PATH"]) or "", self.scratch)
        session = str(self.scratch / "daemon")
        self.addCleanup(self.call, "opcontrol", "--shutdown")
        self.call("opcontrol", "--start", f"--session-dir={session}",
                  f"--image={self.scratch}/split", "--no-vmlinux", "--callgraph=16")
        proxy = self.proxy()
        follow = self.start("setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                            "./opfleet", "push", "--follow", f"--database={self.database}",
                            f"--session-dir={session}", f"--server={proxy.url}")
        wait_until(lambda: proxy.statements, "it has begun")
        truth = parse_folded("")
        for is_last in (False, True):
            self.call("./split")
            self.call("opcontrol", "--stop")
            truth += self.folded(session)
            if not is_last:
                self.call("opcontrol", "--reset")
                self.call("opcontrol", "--start")
        follow.terminate()
        self.finish(follow)
        self.assertEqual(self.folded(self.pull()), truth)
