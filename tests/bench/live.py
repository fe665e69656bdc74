"""optop beside `perf top`, each in a terminal of its own, while a compiler runs."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import time
from pathlib import Path
from typing import Optional

from runner import HERE, Command, Cost, Runner
from table import Table

RATE_HZ = "4000"  # the default of both


class Viewer:
    def __init__(self, runner: Runner, command: Command) -> None:
        self.cost_file = runner.scratch / f"{command[0]}-cost"
        self.terminal, device = os.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 50, 120, 0, 0))
        self.started = time.monotonic()
        self.first_screen_s: Optional[float] = None
        self.process = subprocess.Popen(
            [runner.measure, str(self.cost_file), *command], cwd=runner.scratch, stdin=device,
            stdout=device, stderr=device, env={**runner.environment, "TERM": "xterm"})
        os.close(device)

    def read(self) -> bool:
        try:
            output = os.read(self.terminal, 1 << 16)
        except OSError:
            return False
        if self.first_screen_s is None and re.search(rb"\d\.\d+%", output):
            self.first_screen_s = time.monotonic() - self.started
        return True

    def memory_mb(self) -> float:
        """Of all its processes, now."""
        pids, total_kib = [str(self.process.pid)], 0
        for pid in pids:
            pids += Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
            total_kib += int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0])
        return total_kib * 1024 / 1e6

    def stop(self) -> Cost:
        self.process.terminate()
        while self.read():
            pass
        self.process.wait()
        os.close(self.terminal)
        return Cost.read(self.cost_file)


def watch(viewers: list[Viewer], seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        ready = select.select([viewer.terminal for viewer in viewers], [], [], left)[0]
        for viewer in viewers:
            if viewer.terminal in ready and not viewer.read():
                raise SystemExit(f"{viewer.process.args!r} ended early")


def live(runner: Runner, table: Table, seconds: float = 60) -> None:
    if os.geteuid() != 0:
        table.skip("optop", "only root can profile the whole system")
        return
    load = subprocess.Popen(["sh", "-c", 'while g++ -O2 -c -o /dev/null "$0"; do :; done',
                             str(HERE / "compile_me.cpp")], start_new_session=True)
    viewers: list[Viewer] = []
    try:
        for command in (["optop", "-e", "CPU_CLOCK", "--frequency", RATE_HZ],
                        ["perf", "top", "-e", "cpu-clock", "-F", RATE_HZ]):
            viewers.append(Viewer(runner, command))
        watch(viewers, seconds / 3)
        early_mb = viewers[0].memory_mb()
        watch(viewers, seconds * 2 / 3)
        late_mb = [viewer.memory_mb() for viewer in viewers]
    finally:
        costs = [viewer.stop() for viewer in viewers]
        os.killpg(load.pid, signal.SIGTERM)
        load.wait()
    table.at_most("optop: first screen", viewers[0].first_screen_s or seconds, 1.5, "s")
    table.ratio("optop and its recorder / `perf top`: CPU over a minute", costs[0].cpu_s,
                costs[1].cpu_s, "s", "1/3")
    table.ratio("optop and its recorder / `perf top`: memory", late_mb[0], late_mb[1], "MB")
    table.ratio("optop and its recorder: memory after 60 s / after 20 s", late_mb[0], early_mb,
                "MB", "11/10")
