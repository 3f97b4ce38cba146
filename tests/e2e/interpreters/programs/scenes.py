"""scenes.py SCENE: small programs whose time is known, by the CPU clock, to go to certain lines."""

import multiprocessing
import queue
import sys
import threading
import time
from collections.abc import Callable

guard = threading.Lock()


def burn(seconds: float) -> int:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):  # the hot loop
            pass
    return 0


class Oven:
    def größer(self) -> None:
        burn(0.3)


def by_sort() -> None:
    sorted([1], key=lambda _: burn(0.1))


def shares() -> None:
    Oven().größer()
    by_sort()
    time.sleep(0.1)  # the sleep
    print("done")


def dive(depth: int) -> int:
    return dive(depth - 1) if depth > 0 else burn(0.1)


def deep() -> None:
    dive(800)


def run_all(targets: list[Callable[[], object]]) -> None:
    threads = [threading.Thread(target=target) for target in targets]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def gil() -> None:
    run_all([lambda: burn(0.2)] * 2)


def nap_locked() -> None:
    for _ in range(4):
        with guard:  # the lock
            time.sleep(0.04)


def lock() -> None:
    run_all([nap_locked] * 3)


def signal() -> None:
    messages: queue.SimpleQueue[int] = queue.SimpleQueue()
    threading.Timer(0.3, messages.put, [1]).start()
    run_all([messages.get])


def pool() -> None:
    with multiprocessing.get_context("fork").Pool(2) as workers:
        workers.map(burn, [0.05, 0.05, 0.05, 0.5], chunksize=1)


def in_turn() -> None:
    with multiprocessing.get_context("fork").Pool(3) as workers:
        for _ in range(10):
            workers.apply(burn, [0.03])


def tiny() -> None:
    with multiprocessing.get_context("fork").Pool(2) as workers:
        print(sum(workers.imap(int, range(6000))))  # the tiny jobs


def smashed() -> None:
    """Makes a running function's name a wild pointer, as a faulty extension could."""
    import ctypes

    words = (ctypes.c_size_t * 24).from_address(id(burn.__code__))
    name = id(burn.__code__.co_filename)
    index = list(words).index(name)
    words[index] = 0xDEAD0000
    burn(0.3)
    words[index] = name
    print("done")


globals()[sys.argv[1]]()
