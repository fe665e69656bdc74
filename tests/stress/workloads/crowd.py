"""crowd.py N: N threads, each 100 calls deep, that run 20 functions which they make and free."""

import sys
import threading
import time
from typing import Any

THREADS = int(sys.argv[1])
everybody = threading.Barrier(THREADS)


def spin() -> None:
    end = time.thread_time() + 0.0005
    while time.thread_time() < end:
        sum(range(2000))


def descend(depth: int, number: int) -> None:
    if depth > 0:
        return descend(depth - 1, number)
    everybody.wait()
    for turn in range(20):
        scope: dict[str, Any] = {"spin": spin}
        exec(f"def made_{number}_{turn}(): spin()\nmade_{number}_{turn}()", scope)
        scope.clear()


def start(number: int) -> None:
    scope = {"descend": descend}
    exec(f"def thread_{number}(): descend(100, {number})\nthread_{number}()", scope)


for each in range(THREADS):
    threading.Thread(target=start, args=(each,)).start()
