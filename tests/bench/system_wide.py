"""The daemon beside `perf record -a`, while short processes come and go."""

import os
import shutil
import time

from recordings import EVENT, PERF_RECORD, ledger_entry, samples_by_image
from runner import Command, Cost, Runner
from table import Table

PROCESSES = 5000
SESSION = "system"
STATUS = ["opcontrol", "--status"]


def daemon_cost(runner: Runner, workload: Command) -> Cost:
    shutil.rmtree(runner.scratch / SESSION, ignore_errors=True)
    daemon = runner.start([runner.measure, "daemon-cost", "oprofiled", "--foreground"])
    try:
        while daemon.poll() is None and "Daemon running" not in runner.output(STATUS):
            time.sleep(0.05)
        runner.output(workload)
    finally:
        daemon.terminate()
    runner.finish(daemon)
    return Cost.read(runner.scratch / "daemon-cost")


def daemon(runner: Runner, table: Table) -> None:
    if os.geteuid() != 0:
        table.skip("Daemon", "only root can profile the whole system")
        return
    storm = runner.compile("gcc", "storm.c")
    runner.output(["opcontrol", f"--session-dir={runner.scratch / SESSION}", f"--event={EVENT}"])
    short = Cost.median([daemon_cost(runner, [storm, str(PROCESSES)]) for _ in range(runner.runs)])
    # Any loss on the machine counts against the storm.
    lost = ledger_entry(runner, SESSION, "samples lost")
    samples = sum(samples_by_image(runner, SESSION, f"image:{storm}").values())
    table.at_most(f"Daemon, {PROCESSES:,} processes: samples unattributed",
                  100 * lost / (samples + lost), 0.1, "%")
    minute = [storm, "60s"]
    ours = daemon_cost(runner, minute)
    peer = runner.record([*PERF_RECORD, "-a", "-o", "system.data"], minute)[0]
    table.ratio("Daemon's CPU / `perf record -a`, over a minute", ours.cpu_s, peer.cpu_s, "s",
                "1/3")
    table.at_most("Daemon's peak memory", short.peak_mb, 50, "MB")
    table.ratio("The same with ten times the processes / as above",
                daemon_cost(runner, [storm, str(10 * PROCESSES)]).peak_mb, short.peak_mb, "MB",
                "1")
