"""init and expire, on a single server, on shards and on replicas."""

from cluster import Cluster, wait_until
from fleet_case import FleetCase, hours_ago


class Setup(FleetCase):
    def test_a_single_server(self) -> None:
        self.database += "_single"
        self.assertIn("30 days", self.fleet("init").stderr)
        self.push(self.simulate("a", "--every-kind"))
        self.assertIn("14 days", self.fleet("init", "--keep=2w").stderr)
        self.assertIn("14 days", self.fleet("init").stderr)
        self.assertEqual(self.folded(self.pull(), "event:HELD"), self.folded("a", "event:HELD"))
        self.assertIn("a single server", self.refused("init", "--cluster=fleet"))
        self.assertIn("knows no cluster", self.refused("init", "--database=other", "--cluster=x"))

    def test_retention(self) -> None:
        self.push(self.simulate("old", start=hours_ago(24 * 25)))
        self.push(self.simulate("new"))
        self.fleet("init", "--keep=3d")
        self.assertEqual(self.folded(self.pull()), self.folded("new"))
        for node in self.cluster.nodes:
            self.fleet("expire", f"--server={node.url}")
        self.assertIn("2000 samples are older", self.push("old"))
        self.assertEqual(self.samples_on_server(), 2000)
        for table in ("sessions", "contexts", "frames", "stacks"):
            self.assertEqual(self.number(f"SELECT uniqExact(week) FROM db.{table}"), 1)
        self.assertEqual(self.folded(self.pull()), self.folded("new"))

    def test_replicas(self) -> None:
        self.cluster = Cluster(self.scratch / "servers", replicas=True)
        self.addCleanup(self.cluster.stop)
        first, second = self.cluster.nodes
        self.environment["OPFLEET_SERVER"] = first.url
        self.fleet("init", "--cluster=fleet")
        self.push(self.simulate("old", start=hours_ago(24 * 25)))
        self.push(self.simulate("a"))
        self.fleet("init", "--keep=3d")
        self.assertIn("deleted: 1", self.fleet("expire").stderr)

        def rows() -> list[list[str]]:
            return [[node.sql(f"SELECT count() FROM {self.database}.{table}_local FINAL")
                     for table in ("about", "sessions", "contexts", "frames", "stacks", "samples")]
                    for node in self.cluster.nodes]
        wait_until(lambda: rows()[0] == rows()[1], "the replicas are level")
        first.kill()
        self.environment["OPFLEET_SERVER"] = second.url
        self.assertIn("Sent 0 samples", self.push("a"))
        self.assertEqual(self.folded(self.pull()), self.folded("a"))
