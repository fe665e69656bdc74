"""What is pulled is what was pushed. The truth is what the reports say of the originals."""

import csv
import re
import shutil
import time

from fleet_case import SOURCE, FleetCase, hours_ago, parse_folded

HOSTS = ["web-1", "web-2", "db-1", "db-2"]
PYTHON = """def squares(): return [number * number for number in range(400000)]
import time
for _ in range(8):
    kept = squares()
    time.sleep(0.02)
for lines in 1, 2:  # two functions that differ only in their length
    exec("for number in range(400000): kept = number\\n" * lines)
"""


def rows_of(report: str) -> list[list[tuple[str, str]]]:
    return sorted(list(row.items()) for row in csv.DictReader(report.splitlines()))


class RoundTrip(FleetCase):
    def push_hosts(self) -> None:
        for number, host in enumerate(HOSTS):
            self.simulate(host, "--every-kind", seed=number, build=1 + number % 2, flushes=40)
            self.push(host, f"--label=version=1.{3 + number % 2}", f"--label=service={host[:-2]}")

    def build(self, name: str, source: str, *flags: str) -> str:
        self.call("gcc", "-O2", "-g", *flags, "-o", name, str(SOURCE / "tests/workloads" / source))
        return f"./{name}"

    def rows(self, session: str, *words: str) -> list[list[tuple[str, str]]]:
        return rows_of(self.report(session, "--format=csv", *words))

    def test_hosts_come_back_together_and_each_by_itself(self) -> None:
        self.push_hosts()
        for node in self.cluster.nodes:
            self.assertNotEqual(node.sql(f"SELECT count() FROM {self.database}.samples_local"),
                                "0\n")
        pulled = self.pull()
        for words in (["event:CPU_CLOCK"], ["event:HELD"], ["event:CPU_CLOCK", "queue:slow"],
                      ["event:CPU_CLOCK", "size:-2"]):
            self.assertEqual(self.folded(pulled, *words), self.sum_of(HOSTS, *words))
            for host in HOSTS:
                self.assertEqual(self.folded(pulled, f"host:{host}", *words),
                                 self.folded(host, *words))
        self.assertIn("size of request -2 pages",
                      self.report(pulled, "event:CPU_CLOCK", "--separate=size"))
        by_host = csv.DictReader(
            self.report(pulled, "--by=host", "--format=csv", "event:CPU_CLOCK").splitlines())
        self.assertEqual({row["host"]: row["samples"]
                          for row in by_host}, dict.fromkeys(HOSTS, "4000"))
        self.assertIn("twice", self.refused("push", "--session-dir=pulled"))

    def test_the_server_selects(self) -> None:
        self.push_hosts()
        start = hours_ago(2)
        cases: tuple[tuple[list[str], list[str], list[str]], ...] = (
            (["host:web-*"], HOSTS[:2], []), (["host:*-1,db-2"], ["web-1", *HOSTS[2:]], []),
            (["label:version=1.4"], ["web-2", "db-2"], []),
            (["label:version=*.3", "label:service=db,cache"], ["db-1"], []),
            ([f"time:@{start + 60}..@{start + 120}"], HOSTS, ["time:60s..120s"]))
        for words, hosts, local in cases:
            truth = self.sum_of(hosts, "event:CPU_CLOCK", *local)
            self.assertEqual(self.folded(self.pull("event:cpu*", *words)), truth, words)
            self.assertEqual(
                parse_folded(self.fleet("report", "--format=folded", "event:cpu*", *words).stdout),
                truth)
        self.assertIn("version=1.3, version=1.4", self.refused("pull", "label:version=2"))
        self.assertIn("no samples", self.refused("list", "time:-10m.."))
        listing = self.fleet("list", "host:db-*").stdout.splitlines()
        begin = time.strftime("%F %T", time.gmtime(start))
        self.assertEqual(len(listing), 3)
        self.assertRegex(listing[1],
                         f"^db-1 +{begin} .* 4160 +CPU_CLOCK,HELD +service=db version=1.3$")

    def test_report_and_diff_are_those_of_a_pulled_session(self) -> None:
        self.push_hosts()
        pulled = self.pull("event:CPU_CLOCK")
        for view in ("", "-l", "-l -g", "-c", "--tree", "-l --by=host", "--by=version",
                     "-l version:1.3", "-l --separate=service", "-l queue:fast"):
            words = view.split()
            self.assertEqual(
                sorted(self.fleet("report", "event:CPU_CLOCK", *words).stdout.splitlines()),
                sorted(self.report(pulled, *words).splitlines()), words)
        self.fleet("report", "-o", "page.html")
        self.assertGreater((self.scratch / "page.html").stat().st_size, 10000)
        remote = self.fleet("diff", "--format=folded", "event:CPU_CLOCK",
                            *"{ label:version=1.3 } { label:version=1.4 }".split())
        local = self.call("opdiff", "--format=folded", "--session-dir=pulled",
                          *"{ version:1.3 } { version:1.4 }".split())
        self.assertEqual(sorted(remote.stdout.splitlines()), sorted(local.stdout.splitlines()))
        self.assertEqual(list(self.scratch.glob("opfleet-*")), [])

    def test_real_programs_need_no_binaries(self) -> None:
        """Three builds at one path."""
        hosts = {"a": "-O2", "b": "-O1", "c": "-O0"}
        views = (["-l"], ["-l", "-g", "-w"], ["-l", "--inline"], ["-l", "--inclusive"])
        truths = {}
        for host, level in hosts.items():
            self.call("operf", "-g", "-d", host, self.build("program", "inlined_recursion.c",
                                                            level))
            self.push(host, f"--host={host}")
            truths[host] = [self.rows(host, *view) for view in views]
        stacks = {host: self.folded(host, "--inline") for host in hosts}
        (self.scratch / "kept").mkdir()
        (self.scratch / "program").rename(self.scratch / "kept/program")

        pulled = self.pull()
        self.assertEqual(self.folded(pulled, "--inline"), self.sum_of(list(hosts), "--inline"))
        for host in hosts:
            self.assertEqual(self.folded(pulled, "--inline", f"host:{host}"), stacks[host])
            self.assertEqual([self.rows(pulled, f"host:{host}", *view) for view in views],
                             truths[host])
        self.assertNotIn("could not be found",
                         self.call("opreport", "--session-dir=pulled", "-l").stderr)
        annotate = ["opannotate", "-a", "--image-path=kept", "program"]
        instructions = [
            sorted(
                re.findall(r"^ *\d+ +[\d.]+ *: *[0-9a-f]+:.*",
                           self.call(*annotate, *words).stdout, re.M))
            for words in (["--session-dir=pulled", "host:c"], ["--session-dir=c"])
        ]
        self.assertTrue(instructions[0])
        self.assertEqual(instructions[0], instructions[1])
        self.call("oparchive", "--session-dir=pulled", "-o", "archive")
        shutil.rmtree(self.scratch / "pulled")
        self.assertEqual(self.folded("none", "archive:archive", "--inline", "host:a"), stacks["a"])

    def test_waits_heaps_and_python(self) -> None:
        (self.scratch / "work.py").write_text(PYTHON)
        for host, options, views in (
                ("python", ["-g"], [["-l", "-g"], ["-l", "--show-interpreter"]]),
                ("wall", ["--wall"], [["-l"], ["--by=state"]]),
                ("heap", ["--heap"], [["-l", "event:PEAK_BYTES"], ["-l", "event:UNFREED_BYTES"]])):
            self.call("operf", "-d", host, *options, "/usr/bin/python3", "work.py")
            self.push(host, f"--host={host}")
            pulled = self.pull(f"host:{host}")
            self.assertEqual(self.folded(pulled), self.folded(host))
            self.assertIn("squares", "".join(self.folded(pulled)))
            for view in views:
                self.assertEqual(self.rows(pulled, *view), self.rows(host, *view), (host, view))
                remote = self.fleet("report", "--format=csv", f"host:{host}", *view).stdout
                self.assertEqual(rows_of(remote), self.rows(host, *view), (host, view))

    def test_each_frame_and_stack_is_sent_once(self) -> None:
        proxy = self.proxy()
        self.push(self.simulate("one", depth=200))
        self.push("one", "--host=two", f"--server={proxy.url}")
        inserts = [
            sql.split()[2].split(".")[1] for sql in proxy.statements if sql.startswith("INSERT")
        ]
        self.assertEqual(inserts, ["sessions", "samples"])
        self.assertGreater(self.number("SELECT count() FROM db.stacks WHERE parent > 1"), 0)
        self.assertEqual(self.folded(self.pull("host:two")), self.folded("one"))

    def test_sessions_of_released_formats(self) -> None:
        self.fleet("init", "--keep=3650d")
        for version in ("v1", "v2"):
            session = str(SOURCE / "tests/sessions" / version)
            self.push(session, f"--host={version}")
            self.assertEqual(self.folded(self.pull(f"host:{version}"), "event:CPU_CLOCK"),
                             self.folded(session, "event:CPU_CLOCK"))

    def test_the_manuals_sql_gives_what_reports_give(self) -> None:
        self.push(self.simulate("web-1", start=int(time.time()) - 900, flushes=60),
                  "--label=service=web")
        page = (SOURCE / "doc/fleet.md").read_text()
        answers = [[
            line.split("\t") for line in self.cluster.sql(
                sql.replace("oprofile.", f"{self.database}.")).splitlines()
        ] for sql in re.findall(r"```sql\n(.*?)```", page, re.S)]
        over_time, applications, functions = answers
        self.assertAlmostEqual(sum(60 * float(row[2]) for row in over_time), 6.0)
        self.assertEqual(applications, [["/srv/simulated/server", "6"]])
        truth = {
            row["symbol"]: int(row["samples"])
            for row in csv.DictReader(self.report("web-1", "-l", "--format=csv").splitlines())
        }
        self.assertEqual(len(functions), 20)
        for symbol, _, seconds in functions:
            self.assertEqual(round(1000 * float(seconds)), truth[symbol])
