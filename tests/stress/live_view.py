"""optop on a storm of processes, and on sessions that are large already."""

import re
from typing import Callable

from lab import Lab, check
from loads import Costs, at_both_sizes, function_table


def check_last_frame(lab: Lab, frames: str, session: str) -> None:
    shown = int(re.findall(r"\[ended\] .*: (\d+) samples", frames)[-1])
    stored = sum(lab.samples_by("event", session).values())
    check(shown == stored, f"optop counted {shown} samples, and opreport {stored}")


def storm(lab: Lab, processes: int = 50_000) -> None:
    """Ten flushes a second, so that the session is compacted under the reader again and again."""
    program = lab.make("storm", "../bench/storm.c")
    recorder = lab.spawn(["operf", "-g", "-t", "-d", "data", "--flush-interval=0.1", program,
                          str(processes)])
    check(recorder.stderr and any("Profiler started" in line for line in recorder.stderr),
          "operf did not start")
    cost = lab.measured(["sh", "-c",
                         "exec optop --session-dir=data -a -i 0.5 --by=process >frames"])
    lab.reap(recorder)
    check_last_frame(lab, (lab.scratch / "frames").read_text(), "data")
    print(f"  optop used {cost.cpu_s:.1f} s in {cost.wall_s:.0f} s, and {cost.peak_mb:.0f} MB")
    check(cost.peak_mb < 150, "optop takes too much memory")


def many_stacks(lab: Lab, samples: int) -> Costs:
    lab.run([str(lab.build / "tests/stress_replay"), "data", "16", str(samples), "invented",
             *function_table(lab, samples // 50), str(samples // 10)])
    cost = lab.measured(["sh", "-c", "exec optop --session-dir=data --inclusive >frames"])
    check_last_frame(lab, (lab.scratch / "frames").read_text(), "data")
    return {"optop": cost} | {
        f"opreport {by}": lab.measured(["opreport", "--session-dir=data", by, "--inclusive", "-o",
                                        "report"]) for by in ("--by=cpu", "--by=thread")}


CASES: dict[str, Callable[[Lab], None]] = {
    "top-storm": storm,
    "top-stacks": at_both_sizes(1_000_000, many_stacks)}
