"""How soon the page and the SVG answer a click, a key or a drag in Chromium."""

import json
import shutil

from recordings import record
from runner import HERE, Runner
from table import Table

LIMIT_MS = 100
SVG_FRAMES = 21_000


def slowest(runner: Runner, table: Table, label: str, file: str) -> None:
    output = runner.output(["node", str(HERE / "interactions.mjs"), file])
    times: dict[str, float] = json.loads(output)
    name = max(times, key=lambda each: times[each])
    table.at_most(f"{label}: slowest of {len(times)} interactions ({name})", times[name], LIMIT_MS,
                  "ms")


def browsing(runner: Runner, table: Table) -> None:
    if not shutil.which("node") or not shutil.which("chromium"):
        table.skip("HTML page and SVG: interactions", "needs node and chromium")
        return
    run = record(runner, "compiler", stacks=True)
    runner.output(run.ours("opreport", "-o", "page.html"))
    slowest(runner, table, "HTML page, compiler", "page.html")
    for threshold in ("0.02", "0.01", "0.005", "0"):
        runner.output(run.ours("opreport", "-t", threshold, "-o", "graph.svg"))
        frames = (runner.scratch / "graph.svg").read_text().count("<g><title>")
        if frames >= SVG_FRAMES:
            break
    slowest(runner, table, f"SVG, compiler, {frames:,} frames", "graph.svg")
