"""Prints its pid, and the CPU time of one function, as ../every_cost.c does."""

import os
import time


def burn() -> int:
    start = time.thread_time_ns()
    while time.thread_time_ns() - start < 200_000_000:
        for _ in range(20_000):
            pass
    return time.thread_time_ns() - start


print(os.getpid())
print("CPU_CLOCK burn", burn())
