"""What operf --calls adds to a call, and how long its probes take to come and go."""

import os
import re
import statistics

from recordings import EVENT, PERIOD_NS
from runner import Command, Runner
from table import Table

OPERF = ["operf", "-d", "calls", "-e", EVENT]
PROBES = 2000


def compare_calls(runner: Runner, table: Table, name: str, ours: Command, peer: Command,
                  target: str) -> None:
    """The two take turns, so that both meet the same machine."""
    turns = [(float(runner.output(ours)), float(runner.output(peer)))
             for _ in range(2 * runner.runs + 1)]
    ours_ns, peer_ns = (statistics.median(side) for side in zip(*turns))
    table.ratio(name, ours_ns / 1e3, peer_ns / 1e3, "µs", target)


def calls(runner: Runner, table: Table) -> None:
    program = runner.compile("gcc", "many_calls.c", "-no-pie", "-fcf-protection=none")
    address = re.findall(r"(\w+) T target", runner.output(["nm", program]))[0]
    counted = [*OPERF, "--calls=many_calls:target", program]
    as_user = ["setpriv", "--bounding-set=-all"] if os.geteuid() == 0 else []
    compare_calls(runner, table, "A call with a breakpoint / under `perf record -e mem:`",
                  [*as_user, *counted],
                  [*as_user, "perf", "record", "--no-bpf-event", "-N", "-B", "-m", "256", "-c", "1",
                   "-e", f"cpu-clock/period={PERIOD_NS}/", "-e", f"mem:0x{address}:x",
                   "-o", "calls.data", program], "1")
    if os.geteuid() != 0:
        table.skip("Uprobes", "only root can set them")
        return
    # perf sets a uprobe only through tracefs, where it would be the whole machine's.
    compare_calls(runner, table, "A call with a uprobe / with an empty one", counted,
                  [*OPERF, program, "empty"], "6/5")
    (runner.scratch / "probed.c").write_text(
        "".join(f"void f{number}(void) {{}}\n" for number in range(PROBES)) + "int main() {}\n")
    runner.output(["gcc", "probed.c", "-o", "probed"])
    table.at_most(f"Setting and removing {PROBES:,} uprobes: all of operf's time",
                  runner.cost([*OPERF, "--calls=probed:f[0-9]*", "./probed"]).wall_s, 2, "s")
