"""Python with many threads, deep stacks and functions that come and go."""

import re
import sys

from lab import STRESS, Lab, check
from loads import Costs, at_both_sizes


def crowd(lab: Lab, threads: int) -> Costs:
    own, _ = lab.record(["operf", "-g", "-d", "crowd"],
                        [sys.executable, str(STRESS / "workloads/crowd.py"), str(threads)])
    received = lab.ledger("crowd").received
    report = lab.measured(["opreport", "--session-dir=crowd", "--format=folded", "-o", "folded"])
    named = 0
    for line in (lab.scratch / "folded").read_text().splitlines():
        if made := re.search(r";made_(\d+)_\d+[; ]", line):
            check(f";thread_{made[1]};" + "descend;" * 101 in line, f"a wrong stack: {line}")
            named += int(line.split()[-1])
    print(f"  {named} of {received} samples are in the functions that were made")
    check(named > received / 2, "most samples lack their Python frames")
    return {"operf": own, "opreport --format=folded": report}


CASES = {"python": at_both_sizes(1000, crowd)}
