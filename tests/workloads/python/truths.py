"""Programs whose true profiles are known: truths.py NAME SECONDS [ARGUMENT].

Each runs for that much CPU time, and some print "KEY VALUE" lines from their own clocks.
"""

import ctypes
import sys
import threading
import time
import zlib
from typing import Any, Callable, Dict, Iterator

SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 0.1


def rounds(seconds: float = SECONDS) -> Iterator[None]:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        yield None


def spin(count: int) -> None:
    for _ in range(count):
        pass


def count_for(work: Callable[[int], None], microseconds: float) -> int:
    begin = time.thread_time()
    work(50_000)
    return max(1, int(50_000 * microseconds / 1e6 / (time.thread_time() - begin)))


def squares(count: int) -> None:
    for number in range(count):
        number * number


def heavy(count: int) -> None:
    for number in range(count):
        number * number


def light(count: int) -> None:
    for number in range(count):
        number * number


def shares() -> None:
    """The argument is the mean length of a call, in microseconds."""
    count = count_for(squares, int(sys.argv[3]) / 2)
    used = {heavy: 0, light: 0}
    for _ in rounds():
        for work, times in (heavy, 3), (light, 1):
            begin = time.thread_time_ns()
            work(count * times)
            used[work] += time.thread_time_ns() - begin
        # Reading a CPU clock lets the scheduler switch just there, so that on a crowded machine the
        # samples that go unread would be those of one function. Most calls are therefore not timed.
        for work, times in ((heavy, 3), (light, 1)) * 7:
            work(count * times)
    print("heavy", used[heavy], "\nlight", used[light])


LIBC = ctypes.CDLL(None)
TEXT = b"ab" * 12_000


def calls_memmem() -> None:
    LIBC.memmem(TEXT, ctypes.c_size_t(len(TEXT)), b"aa", ctypes.c_size_t(2))


def calls_zlib() -> None:
    for _ in range(8):
        zlib.adler32(TEXT)


def pairs() -> None:
    for _ in rounds():
        calls_memmem()
        calls_zlib()


def works(count: int) -> None:
    for _ in range(count):
        pass


def sleeps() -> None:
    time.sleep(0.0001)


def naps() -> None:
    count = count_for(spin, 100)
    used = {"works": 0, "sleeps": 0}
    for _ in rounds():
        begin = time.thread_time_ns()
        works(count)
        middle = time.thread_time_ns()
        sleeps()
        used["works"] += middle - begin
        used["sleeps"] += time.thread_time_ns() - middle
    print("works", used["works"], "\nsleeps", used["sleeps"])


def decorated(function: Any) -> Any:
    return function


class Outer:
    class Größe:
        @decorated
        def method(self, base: int) -> int:
            total = 0
            for number in range(100):
                total += 1
                total += pow(base, 65537, base + number + 2)  # the hottest line
                total -= 1
            return total


def lines() -> None:
    for _ in rounds():
        Outer.Größe().method(3**300)


def serves() -> None:
    print("ready", flush=True)
    lines()


def compare(_left: int, _right: int) -> int:
    spin(500)
    return 0


def callback() -> None:
    order = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    numbers = (ctypes.c_int * 50)()
    for _ in rounds():
        LIBC.qsort(numbers, ctypes.c_size_t(50), ctypes.c_size_t(4), order)


def busy() -> None:
    for _ in rounds():
        spin(5000)


def in_thread() -> None:
    busy()


def in_fork() -> None:
    busy()


def in_spawn() -> None:
    busy()


def in_generator() -> Iterator[None]:
    for _ in rounds():
        spin(5000)
        yield None


async def in_task() -> None:
    import asyncio
    for _ in rounds():
        spin(20000)
        await asyncio.sleep(0)


async def two_tasks() -> None:
    import asyncio
    await asyncio.gather(in_task(), in_task())


def workers() -> None:
    import asyncio  # not at the top, where they would be a tenth of every other profile
    import multiprocessing
    others: Any = [multiprocessing.get_context("fork").Process(target=in_fork),
                   multiprocessing.get_context("spawn").Process(target=in_spawn),
                   threading.Thread(target=in_thread)]
    for other in others:
        other.start()
    for _ in in_generator():
        pass
    asyncio.run(two_tasks())
    for other in others:
        other.join()


def for_even() -> None:
    spin(10000)


def for_odd() -> None:
    spin(10000)


def fleeting() -> None:
    """Each function is freed before the next is made, which mostly gets its addresses."""
    for number, _ in enumerate(rounds()):
        kind = "odd" if number % 2 else "even"
        scope: Dict[str, Any] = {"call": globals()["for_" + kind]}
        exec(f"def made_{number:06}_{kind[0]}(): call()\nmade_{number:06}_{kind[0]}()", scope)
        scope.clear()


def descend(depth: int) -> None:
    if depth == 0:
        busy()
    else:
        descend(depth - 1)


def deep() -> None:
    sys.setrecursionlimit(100_000)
    descend(int(sys.argv[3]))


def contends() -> None:
    busy()


def dozes() -> None:
    time.sleep(SECONDS)


def waits() -> None:
    threads = [threading.Thread(target=each) for each in (contends, contends, dozes)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def takes_much() -> bytearray:
    return bytearray(3 << 20)


def takes_little() -> bytearray:
    return bytearray(1 << 20)


def allocates() -> None:
    time.sleep(0.2)
    for _ in range(100):
        takes_much()
        takes_little()


if __name__ == "__main__":
    globals()[sys.argv[1]]()
