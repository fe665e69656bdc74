"""Every metric with every view, format and selection of opfleet report and diff.

The truth is what opreport and opdiff say of the session that was pushed, which
tests/e2e/formats/combinations_test.cpp holds to what the workload spent.
"""

import os
import re

from fleet_case import SOURCE, FleetCase

# A host's name, operf's options, and the metrics that those record.
SESSIONS = (
    ("flat", "", ["CPU_CLOCK"]),
    ("stacks", "-g", ["CPU_CLOCK"]),
    ("faults", "-g -e PAGE_FAULTS:7", ["PAGE_FAULTS"]),
    ("wall", "--wall", ["WALL_CLOCK"]),
    ("heap", "--heap=1",
     ["ALLOCATED_BYTES", "ALLOCATIONS", "PEAK_BYTES", "UNFREED_BYTES", "UNFREED_BLOCKS"]),
    ("calls", "--calls=every_cost:tick,every_cost:never", ["CALLS"]),
)
LINES = ("lines", "--count-lines=every_cost:tick,every_cost:never", ["LINES"])

# Options, and what must be alike in both outputs. FUNC is the function that has the metric's cost.
REPORTS = (
    ("", r"^ *[\d.]+ 100.000 every_cost$|^ *[\d.]+ .* FUNC\b.*"),
    ("-%", r"^ *\S+\| +%\|$|^ *\S+ 100.000 every_cost$"),
    ("-l", r"^(?:Measured|Counted) .*|.* symbol name$|.* FUNC$"),
    ("-lg --inclusive", r".* FUNC$"),
    ("-c", r".* FUNC$"),
    ("--tree", r"^total .*|.* FUNC$"),
    ("--by=process", r"^\S+ +100.000 +\d+"),
    ("-l -i FUNC", r".* FUNC$"),
    ("-l image:every_cost time:-1h..", r".* FUNC$"),
    ("--format=xml -l", r"<eventsetup .*|^\d+</count>"),
    ("--format=folded", r".*;FUNC\b.*"),
    ("--format=flamegraph", r"<title>(?:all|FUNC) \(.*?\)"),
    ("--format=dot", r'label="FUNC.*'),
    ("--format=callgrind", r"^(?:events|summary):.*"),
    ("--format=lcov", r"^FNDA:\d+,FUNC$|^DA:\d+,1234$"),
    ("--format=json", r'"(?:unit|weight)": .*'),
    ("--format=csv -l", r".*,FUNC,.*"),
)
DIFFS = (
    ("--all", r"^\w+ in \w+ per run|^Whole program: .*"),
    ("--format=csv", r"^FUNC,.*"),
)


class Combinations(FleetCase):
    def check_session(self, host: str, options: str, events: list[str]) -> None:
        self.call("gcc", "-O2", "-g", "-o", "every_cost",
                  str(SOURCE / "tests/workloads/every_cost.c"))
        spent = self.call("operf", "-d", host, *options.split(), "./every_cost").stdout
        functions = dict(line.split()[:2] for line in spent.splitlines()[1:])
        self.push(host, f"--host={host}")
        self.push(host, f"--host=twin-of-{host}")  # which would double all that ignores host:
        there = f"host:{host}"
        tools = ((REPORTS, ["opreport", f"--session-dir={host}"], ["report", there]),
                 (DIFFS, ["opdiff", host, host], ["diff", "{", there, "}", "{", there, "}"]))
        for event in events:
            for uses, local, remote in tools:
                for use, pattern in uses:
                    words = [f"event:{event}", *use.replace("FUNC", functions[event]).split()]
                    alike = re.compile(pattern.replace("FUNC", functions[event]), re.M)
                    with self.subTest(host=host, words=words):
                        truth = sorted(alike.findall(self.call(*local, *words).stdout))
                        self.assertTrue(truth)
                        self.assertEqual(
                            sorted(alike.findall(self.fleet(*remote, *words).stdout)), truth)

    def test_every_metric_is_reported_as_on_its_host(self) -> None:
        for session in SESSIONS:
            self.check_session(*session)

    def test_so_are_counted_lines(self) -> None:
        if os.geteuid() != 0:
            self.skipTest("only root may count lines")
        self.check_session(*LINES)
