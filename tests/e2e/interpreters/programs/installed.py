"""A program to be installed as a package. Its work is done by a worker that starts afresh."""

import collections
import dataclasses
import importlib
import multiprocessing
import time

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Box:
    pair: Pair


def work() -> None:
    helper = importlib.import_module("my_tool_helper")
    while time.process_time() < 0.4:
        for _ in range(1000):
            Box(Pair(helper.spin(), 0))  # the calls


def main() -> None:
    worker = multiprocessing.get_context("spawn").Process(target=work)
    worker.start()
    worker.join()
