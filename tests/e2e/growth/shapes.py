#!/usr/bin/env python3
"""shapes.py SHAPE SIZE: prints a text trace of one shape.

Each shape has many of one thing, such as threads, sites or pauses, and a number of events in
proportion to SIZE. Where two things grow, a command that multiplies them shows as quadratic.
The test of growth and the benchmark both run COMMANDS on SHAPES.
"""

import itertools
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

Lines = Iterator[str]
SHAPES: dict[str, Callable[[int], Lines]] = {}

# TRACE stands for the trace, and OUT for the output file less its extension.
COMMANDS = {
    "stats": "stats TRACE",
    "stats-json": "stats --json TRACE",
    "check": "check TRACE",
    "dump": "dump TRACE",
    "explain": "explain TRACE",
    "profile": "profile TRACE",
    "profile-waits": "profile --state waiting TRACE",
    "profile-cause": "profile --cause serial TRACE",
    "graph": "graph TRACE",
    "predict": "graph --predict 2,64 TRACE",
    "compare": "compare TRACE TRACE",
    "cut": "export TRACE --from 1us -o OUT.ember",
    "dot": "export TRACE --fold-above 1 -o OUT.dot",
    **{
        form: f"export TRACE -o OUT.{form}"
        for form in ("ember", "pftrace", "json", "sqlite", "csv", "folded", "pb.gz")
    },
    "render": "render TRACE --size 400x300 -o OUT.png",
    "flame": "render TRACE --flame -o OUT.svg",
}

# These write each thread's part in each pause, so the output itself grows faster than the trace.
OUTPUT_GROWS = {("pauses", form) for form in ("pftrace", "json", "sqlite", "csv")}


def cells(pattern: re.Pattern[str]) -> dict[str, list[str]]:
    """The commands for each shape, of the cells whose names match, such as `pauses explain`."""
    found: dict[str, list[str]] = {}
    for name, command in itertools.product(SHAPES, COMMANDS):
        if pattern.search(f"{name} {command}") and (name, command) not in OUTPUT_GROWS:
            found.setdefault(name, []).append(command)
    return found


def command_words(command: str, trace: str, out: str) -> list[str]:
    return [word.replace("TRACE", trace).replace("OUT", out) for word in COMMANDS[command].split()]


def write_trace(name: str, size: int, path: Path) -> None:
    """Writes a shape as an .ember file, with the emberline that is on PATH."""
    text = "".join(f"{line}\n" for line in ("emberline-text 1", *SHAPES[name](size)))
    command = ["emberline", "export", "-", "-o", str(path)]
    subprocess.run(command, input=text.encode(), stdout=subprocess.DEVNULL, check=True)


def shape(lines: Callable[[int], Lines]) -> Callable[[int], Lines]:
    SHAPES[lines.__name__] = lines
    return lines


def site(number: int) -> str:
    return f"name=f{number} file=f{number % 50}.c line={number}"


def frames(*numbers: int) -> str:
    """A call stack, from the innermost frame."""
    return " ".join(
        f"frame=f{number} file=f{number % 50}.c line={number} module=/bin/app" for number in numbers
    )


def begin(workers: int = 0) -> Lines:
    yield "0 1 process_begin cpus=8 command=app"
    yield "0 1 info key=sampler value=perf"
    yield from (f"0 {thread} worker_begin" for thread in range(1, workers + 1))


def end(time_ns: int) -> Lines:
    """Every shape has a sample, so that the commands that need one have something to do."""
    yield f"{time_ns} 1 sample duration_ns=1000 {frames(2, 1)}"
    yield f"{time_ns} 1 process_end status=0"


@shape
def tree(size: int) -> Lines:
    """Tasks that fork and join, on two threads."""

    def grow(thread: int, first: int, count: int, time_ns: int) -> Lines:
        if count > 0:
            half = (count - 1) // 2
            run_ns = time_ns + 100 + 400 * half
            done_ns = time_ns + 400 * count - 200
            yield f"{time_ns} {thread} task_spawn task={first} {site(1)}"
            yield from grow(thread, first + 1, half, time_ns + 100)
            yield f"{run_ns} {thread} task_run task={first}"
            yield from grow(thread, first + 1 + half, count - 1 - half, run_ns + 100)
            yield f"{done_ns} {thread} task_done task={first}"
            yield f"{done_ns + 100} {thread} task_join task={first}"

    yield from begin()
    yield from grow(1, 1, size // 2, 0)
    yield from grow(2, size + 1, size // 2, 0)
    yield from end(size * 200)


def queued_tasks(size: int, site_of: Callable[[int], int], more: Callable[[int], str]) -> Lines:
    """One thread spawns all the tasks before two run them."""
    yield from begin(2)
    for task in range(1, size + 1):
        yield f"{task * 50} 1 task_spawn task={task} {site(site_of(task))}"
        if more(task):
            yield f"{task * 50} 1 {more(task)}"
    for task in range(1, size + 1):
        time_ns, thread = size * 50 + task * 4000, 1 + task % 2
        yield f"{time_ns} {thread} task_run task={task}"
        yield f"{time_ns + 3000 + task % 7 * 100} {thread} task_done task={task}"
    yield f"{size * 4050 + 5000} 1 task_sync with=children"
    yield from end(size * 4050 + 6000)


@shape
def pending(size: int) -> Lines:
    return queued_tasks(size, lambda task: 1, lambda task: "")


@shape
def sites(size: int) -> Lines:
    return queued_tasks(size, lambda task: task, lambda task: "")


@shape
def chain(size: int) -> Lines:
    def depend(task: int) -> str:
        return f"task_depend before={task - 1} after={task}" if task > 1 else ""

    return queued_tasks(size, lambda task: 1, depend)


@shape
def dependences(size: int) -> Lines:
    """Half the tasks read a variable, and then the others update it in any order."""

    def access(task: int) -> str:
        return f"task_access task={task} address=64 mode={'in' if task <= size // 2 else 'mutex'}"

    return queued_tasks(size, lambda task: 1, access)


@shape
def nested(size: int) -> Lines:
    """Each task runs inside the one before, in a span of its own."""
    yield from begin()
    for task in range(1, size // 2 + 1):
        yield f"{task * 100} 1 task_spawn task={task} {site(1)}"
        yield f"{task * 100 + 10} 1 task_run task={task}"
        yield f"{task * 100 + 20} 1 span_begin {site(2)}"
        yield f"{task * 100 + 30} 1 wait_begin reason=io"
        yield f"{task * 100 + 40} 1 wait_end"
    for task in range(size // 2, 0, -1):
        time_ns = (size + 1 - task) * 100
        yield f"{time_ns} 1 span_end"
        yield f"{time_ns + 10} 1 task_done task={task}"
        yield f"{time_ns + 20} 1 task_join task={task}"
    yield from end(size * 100 + 100)


@shape
def suspended(size: int) -> Lines:
    """All the tasks are alive at once, and each moves between the threads."""
    count = size // 3
    yield from begin(2)
    yield from (f"{task} 1 task_spawn task={task} {site(1)}" for task in range(1, count + 1))
    for turn in range(3 * count):
        time_ns, task, thread = count + turn * 2000, 1 + turn % count, 1 + turn // 7 % 2
        yield f"{time_ns} {thread} task_run task={task}"
        stop = "task_done" if turn >= 2 * count else "task_suspend reason=io"
        yield f"{time_ns + 1500} {thread} {stop} task={task}"
    yield from end(count * 6001)


@shape
def loops(size: int) -> Lines:
    """Parallel regions, each with a loop of a few chunks."""
    yield from begin()
    for region in range(1, size // 8 + 1):
        at = region * 50_000
        yield f"{at} 1 region_begin kind=parallel region={region} threads=2 {site(1)}"
        for thread in (1, 2):
            task = 2 * region + thread
            role = f"spark=false role=implicit region={region}"
            yield f"{at} 1 task_spawn task={task} {role} {site(1)}"
        for thread in (2, 1):
            task = 2 * region + thread
            yield f"{at + 10} {thread} task_run task={task}"
            yield f"{at + 20} {thread} region_begin kind=loop {site(2)}"
            for chunk in range(4):
                first = 2 * chunk + thread
                yield f"{at + 30 + chunk * 4000} {thread} loop_chunk first={first} count=1"
            yield f"{at + 15_000 + thread * 5000} {thread} region_end"
            yield f"{at + 15_000 + thread * 5000} {thread} wait_begin reason=barrier {site(1)}"
            yield f"{at + 26_000} {thread} wait_end"
            yield f"{at + 26_000} {thread} task_sync with=team"
            yield f"{at + 26_010} {thread} task_done task={task}"
        yield f"{at + 27_000} 1 region_end"
    yield from end((size // 8 + 1) * 50_000)


@shape
def locks(size: int) -> Lines:
    """Each wait is for another lock, at another line."""
    yield from begin()
    for lock in range(1, size + 1):
        time_ns, thread = lock * 4000, 1 + lock % 8
        where = f"{site(lock)} {frames(lock, 1)}"
        yield f"{time_ns} {thread} wait_begin reason=lock object={lock * 64} {where}"
        yield f"{time_ns + 25_000} {thread} lock_holder thread={1 + thread % 8} {site(lock + 1)}"
        yield f"{time_ns + 25_000} {thread} wait_end"
    yield from end(size * 4000 + 30_000)


@shape
def counters(size: int) -> Lines:
    yield from begin()
    for number in range(1, size + 1):
        yield f"{number * 1000} 1 counter {site(number)} value={number}"
        yield f"{number * 1000} 1 mark text=m{number}"
    yield from end(size * 1000 + 1)


@shape
def threads(size: int) -> Lines:
    """Short threads, one after another."""
    yield from begin()
    for thread in range(2, size // 4 + 2):
        at = thread * 10_000
        yield f"{at} 1 post key={2 * thread} {site(1)}"
        yield f"{at + 100} 1 wait_begin reason=join {site(2)}"
        yield f"{at + 200} {thread} thread_begin {site(1)}"
        yield f"{at + 200} {thread} await key={2 * thread}"
        yield f"{at + 5000} {thread} sample duration_ns=4800 {frames(3, 1)}"
        yield f"{at + 8000} {thread} post key={2 * thread + 1}"
        yield f"{at + 8000} {thread} thread_end"
        yield f"{at + 9000} 1 wait_end"
        yield f"{at + 9000} 1 await key={2 * thread + 1}"
    yield from end((size // 4 + 2) * 10_000)


@shape
def server(size: int) -> Lines:
    """Threads that all stay alive, and mostly wait: for a lock, a condition or a socket."""
    count = size // 8
    quiet_ns = 100_000_000  # so that each thread hardly runs, at any size
    yield from begin()
    for thread in range(2, count + 2):
        yield f"0 {thread} thread_begin {site(1)}"
        reason = ("lock", "condition", "io")[thread % 3]
        for turn in range(1, 5):
            woken_ns = quiet_ns + (turn * count + thread) * 3000
            since_ns = woken_ns - count * 3000 + 8000 if turn > 1 else 1
            where = f"{site(2)} {frames(2, 1)}"
            yield f"{since_ns} {thread} wait_begin reason={reason} object={thread} {where}"
            yield f"{woken_ns} {thread} wait_end"
            yield f"{woken_ns + 2000} {thread} cpu_leave preempted=true"
            yield f"{woken_ns + 3000} {thread} cpu_enter cpu={thread % 8}"
            yield f"{woken_ns + 7000} {thread} sample duration_ns=6000 {frames(3 + turn, 1)}"
        yield f"{woken_ns + 8000} {thread} thread_end"
    yield from end(quiet_ns + count * 15_000 + 20_000)


@shape
def barriers(size: int) -> Lines:
    count = size // 4
    yield from begin()
    for thread in range(1, count + 1):
        for turn in range(4):
            arrival_ns = (turn * count + thread) * 1000 - 100
            yield f"{arrival_ns} {thread} post key={turn + 1}"
            yield f"{arrival_ns} {thread} wait_begin reason=barrier {site(1)}"
            yield f"{(turn + 1) * count * 1000} {thread} wait_end"
            yield f"{(turn + 1) * count * 1000} {thread} await key={turn + 1}"
    yield from end(count * 4000 + 1)


@shape
def pauses(size: int) -> Lines:
    """Collections that stop the world, and more threads for each to stop."""
    others = range(2, size // 4 + 2)
    yield from begin()
    for thread in others:
        yield f"0 {thread} thread_begin"
        if thread % 2:
            yield f"1 {thread} wait_begin reason=condition {site(1)}"
            yield f"{size * 10_000 + 5000} {thread} wait_end"
    for pause in range(1, size + 1):
        yield f"{pause * 10_000} 1 gc_begin generation=0 scope=world {site(2)}"
        yield f"{pause * 10_000 + 3000} 1 gc_end"
    yield from (f"{size * 10_000 + 6000} {thread} thread_end" for thread in others)
    yield from end(size * 10_000 + 7000)


@shape
def stacks(size: int) -> Lines:
    """Samples, each with a stack of its own."""
    yield from begin()
    for number in range(size):
        stack = frames(1000 + number, 100 + number % 31, 10 + number % 7, 1)
        yield f"{(number + 1) * 10_000} {1 + number % 2} sample duration_ns=10000 {stack}"
    yield from end((size + 1) * 10_000)


def children(count: int, lasts_ns: int) -> Lines:
    """Commands of one parent, as in a build. Each one's output is the next one's input."""
    yield "0 1 process_begin cpus=8 command=make pid=1 host=h cpu_list=0-7"
    yield f"10 1 wait_begin reason=join {site(1)}"
    for pid in range(2, count + 2):
        at, who = pid * 10_000, f"{pid}/1"
        command = f'command="cc{pid % 5} f{pid}.c" pid={pid} parent=1'
        yield f"{at} {who} process_begin cpus=8 {command} host=h cpu_list=0-7"
        yield f"{at} {who} info key=stdin_pipe value={pid}"
        yield f"{at} {who} info key=stdout_pipe value={pid + 1}"
        yield f"{at + 100} {who} wait_begin reason=io object=0 {site(2)}"
        yield f"{at + lasts_ns - 20_000} {who} wait_end"
        yield f"{at + lasts_ns - 100} {who} sample duration_ns=19000 {frames(3 + pid % 9, 1)}"
        yield f"{at + lasts_ns} {who} cpu_totals cpu_ns=20000"
        yield f"{at + lasts_ns} {who} process_end status=0"
    yield f"{(count + 2) * 10_000 + lasts_ns} 1 wait_end"
    yield from end((count + 3) * 10_000 + lasts_ns)


@shape
def processes(size: int) -> Lines:
    return children(size // 4, 30_000)


@shape
def live_processes(size: int) -> Lines:
    return children(size // 4, size * 5000 + 30_000)


@shape
def ranks(size: int) -> Lines:
    """A ring of ranks, each on a host of its own."""
    count = size // 8
    for rank in range(count):
        who = f"{rank + 1}/1"
        yield f"0 {who} process_begin cpus=1 command=app rank={rank} host=h{rank}"
        for turn in range(6):
            sent_ns = turn * 10_000 + 2000 + (rank * 613 + turn) % 6000
            got_ns = turn * 10_000 + 9000
            yield f"{sent_ns} {who} post key={turn * count + rank + 1} bytes=8 reach=job {site(1)}"
            yield f"{sent_ns + 1} {who} wait_begin reason=message {site(2)}"
            yield f"{got_ns} {who} wait_end"
            yield f"{got_ns} {who} await key={turn * count + (rank + 1) % count + 1} reach=job"
        yield f"60000 {who} sample duration_ns=1000 {frames(2, 1)}"
        yield f"60000 {who} process_end status=0"


if __name__ == "__main__":
    if len(sys.argv) != 3 or sys.argv[1] not in SHAPES:
        sys.exit(f"usage: {sys.argv[0]} SHAPE SIZE, where SHAPE is one of: {' '.join(SHAPES)}")
    print("emberline-text 1", *SHAPES[sys.argv[1]](int(sys.argv[2])), sep="\n")
