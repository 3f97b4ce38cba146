"""Records a Python thread pool through the library's plain functions.

    emberline record -- python3 hashes.py
"""

import contextlib
import ctypes
import functools
import hashlib
import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from ctypes import c_char_p, c_int, c_uint32, c_uint64

EMBER_JOIN = 1

ember = ctypes.CDLL("libemberline.so.0")
# ctypes takes every argument and result for an int unless it is told, which would cut task ids.
for name, result, arguments in [
    ("site_new", c_uint32, [c_char_p, c_char_p, c_uint32]),
    ("task_spawn", c_uint64, [c_uint32]),
    ("task_run", None, [c_uint64]),
    ("task_done", None, [c_uint64]),
    ("task_join", None, [c_uint64, c_uint64]),
    ("wait_begin", None, [c_int]),
    ("wait_end", None, []),
]:
    function = getattr(ember, f"ember_{name}")
    function.restype, function.argtypes = result, arguments


def site_here(label: str) -> int:
    """The caller's line as a site. Make it once, outside any loop."""
    caller = inspect.stack()[1]
    return int(ember.ember_site_new(label.encode(), caller.filename.encode(), caller.lineno))


@contextlib.contextmanager
def running(task: int) -> Iterator[None]:
    ember.ember_task_run(task)
    try:
        yield
    finally:
        ember.ember_task_done(task)


class Job:
    """A call in a pool, which is a task in the trace."""

    def __init__(self, pool: ThreadPoolExecutor, site: int, call: Callable[[], bytes]) -> None:
        self.task = ember.ember_task_spawn(site)
        self.future: Future[bytes] = pool.submit(running(self.task)(call))

    def result(self) -> bytes:
        ember.ember_wait_begin(EMBER_JOIN)
        try:
            value = self.future.result()
        finally:
            ember.ember_wait_end()
        ember.ember_task_join(self.task, len(value))
        return value


def digest(block: bytes) -> bytes:
    """hashlib lets go of the interpreter's lock, so several of these do run at once."""
    return hashlib.sha256(block).digest()


def main() -> None:
    blocks = [bytes([number]) * 4_000_000 for number in range(8)]
    site = site_here("hash block")
    with ThreadPoolExecutor(2) as pool:
        jobs = [Job(pool, site, functools.partial(digest, block)) for block in blocks]
        for job in jobs:
            print(job.result().hex())


if __name__ == "__main__":
    main()
