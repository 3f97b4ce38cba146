"""What the benchmarks share: timing a command, medians and spreads, and the tables of results.

A benchmark is an executable tests/bench/AREA/run that takes the build folder as its argument, and
then the names of the parts to run, if not all:

    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    import harness

    def speed(bench: harness.Benchmark) -> None:
        trace = simulate(events=harness.pick(100_000_000, quick=5_000_000))
        floor, stats = harness.in_turn(["emberline", "check", trace], ["emberline", "stats", trace])
        bench.row("`stats`, against `check`", stats.wall_s / floor.wall_s, "times", at_most=1.5)

    harness.main("Reading", speed)

A target is a ratio of two things measured in one run, so that it holds on any machine. Times and
sizes are shown without one. The output is Markdown, which tests/bench/publish copies into
docs/performance.md, so a row's words are written for a reader of that page.

BENCH_QUICK=1 asks for the quick form: every row, from smaller inputs and fewer runs.
"""

import collections
import contextlib
import math
import os
import resource
import select
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

Command = Sequence[object]  # each word goes through str()
SOURCE = Path(__file__).resolve().parents[2]
QUICK = os.environ.get("BENCH_QUICK") == "1"
T = TypeVar("T")


def pick(full: T, quick: T) -> T:
    """A size or a count for the form of the benchmark that is running."""
    return quick if QUICK else full


def rounds(times: int) -> int:
    """How many of `times` runs are made. The quick form makes about a third, and seven at most."""
    return pick(times, quick=min(7, times // 3 | 1))


# A program runs in turns with its recorded self, until the slowdown is known to within the margin.
# The recorder's tick of 80 ms falls due at each new turn, so it comes a little more often than usual.
TURN_S = 0.075
LEAST_PAIRS, MOST_PAIRS, MARGIN = pick(20, quick=5), pick(150, quick=5), 0.005

NOTABLE_SPREAD = 0.1  # a smaller one is not shown


@dataclass(frozen=True)
class Figure:
    """A median, and half the range of its samples as a share of it."""

    median: float
    spread: float = 0.0

    @staticmethod
    def of(samples: Iterable[float]) -> "Figure":
        values = list(samples)
        median = statistics.median(values)
        return Figure(median, (max(values) - min(values)) / 2 / abs(median) if median else 0.0)

    def __mul__(self, factor: float) -> "Figure":
        return Figure(self.median * factor, self.spread)

    def __truediv__(self, other: "Figure | float") -> "Figure":
        if isinstance(other, Figure):
            return Figure(self.median / other.median, math.hypot(self.spread, other.spread))
        return Figure(self.median / other, self.spread)


@dataclass(frozen=True)
class Run:
    """One run of a command, with the children that it waited for. A megabyte is 10^6 bytes."""

    wall_s: float
    cpu_s: float
    peak_rss_mb: float
    out: str
    err: str


@dataclass(frozen=True)
class Runs:
    """Several runs of one command."""

    each: Sequence[Run]

    def figure(self, measure: Callable[[Run], float]) -> Figure:
        """For a figure that the command prints: runs.figure(lambda run: float(run.out))."""
        return Figure.of(measure(one) for one in self.each)

    def rate(self, amount: float) -> Figure:
        """`amount` a second."""
        return self.figure(lambda one: amount / one.wall_s)

    @property
    def wall_s(self) -> Figure:
        return self.figure(lambda one: one.wall_s)

    @property
    def cpu_s(self) -> Figure:
        return self.figure(lambda one: one.cpu_s)

    @property
    def peak_rss_mb(self) -> Figure:
        return self.figure(lambda one: one.peak_rss_mb)


def run(command: Command, env: Mapping[str, str] | None = None, keep_output: bool = True) -> Run:
    """Runs a command with `env` added to the environment. Its failure ends the benchmark.

    A child's peak memory starts at its parent's, so GNU time, which is small, stands between
    Python and the command. That adds about a millisecond to every run alike.
    """
    words = [str(word) for word in command]
    with (
        tempfile.TemporaryFile() if keep_output else open(os.devnull, "w+b") as out,
        tempfile.TemporaryFile() as err,
        tempfile.NamedTemporaryFile() as peak_kib,
    ):
        cpu_before_s = _children_cpu_s()
        start_s = time.perf_counter()
        status = subprocess.call(
            ["time", "--format=%M", f"--output={peak_kib.name}", *words],
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
        )
        wall_s = time.perf_counter() - start_s
        out.seek(0)
        err.seek(0)
        out_text, err_text = (file.read().decode(errors="replace") for file in (out, err))
        if status != 0:
            sys.exit(f"{shlex.join(words)} ended with status {status}:\n{err_text}")
        peak_mb = int(peak_kib.read()) * 1024 / 1e6
        return Run(wall_s, _children_cpu_s() - cpu_before_s, peak_mb, out_text, err_text)


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def repeat(
    command: Command,
    times: int = 5,
    env: Mapping[str, str] | None = None,
    keep_output: bool = True,
) -> Runs:
    return Runs([run(command, env, keep_output) for _ in range(rounds(times))])


def alternate(*jobs: Callable[[], Run], times: int = 5) -> list[Runs]:
    """Runs the jobs in turn, so that a machine's slow spell falls on all of them. Use for ratios."""
    results = [[job() for job in jobs] for _ in range(rounds(times))]
    return [Runs(each) for each in zip(*results)]


def uncached(command: Command) -> Run:
    """Runs a command that finds nothing in emberline's cache, as for a trace that is new."""
    shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
    return run(command, keep_output=False)


def in_turn(*commands: Command, times: int = 5) -> list[Runs]:
    """As alternate(), for commands that need no preparing."""
    return alternate(*(partial(run, command) for command in commands), times=times)


def interleave(commands: Sequence[Command], turn_s: float) -> list[float]:
    """Runs the commands in turns, each with the machine to itself while the others are stopped, and
    returns the seconds that each took. A slow spell that outlasts a turn falls on all alike."""
    processes: dict[int, subprocess.Popen[bytes]] = {}
    taken_s = [0.0] * len(commands)
    waiting = collections.deque(range(len(commands)))
    try:
        while waiting:
            index = waiting.popleft()
            start_s = time.perf_counter()
            if index in processes:
                os.killpg(processes[index].pid, signal.SIGCONT)
            else:
                processes[index] = subprocess.Popen(
                    [str(word) for word in commands[index]],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    start_new_session=True,
                )
            process = processes[index]
            with open(os.pidfd_open(process.pid), "rb") as ending:
                has_ended = select.select([ending], [], [], turn_s)[0]
            if not has_ended:
                os.killpg(process.pid, signal.SIGSTOP)
                waiting.append(index)
            taken_s[index] += time.perf_counter() - start_s
            if has_ended and process.wait() != 0:
                sys.exit(f"{process.args!r} ended with status {process.returncode}")
    finally:
        for process in processes.values():
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return taken_s


def mean_ratio(ratios: Sequence[float]) -> tuple[float, float]:
    """For small differences on a noisy machine: the geometric mean of ratios without their highest
    and lowest fifths, and its 95% margin as a share of it (by Tukey and McLaughlin)."""
    logs = sorted(math.log(ratio) for ratio in ratios)
    cut = len(logs) // 5
    kept = logs[cut : len(logs) - cut]
    winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
    margin = 2 * statistics.stdev(winsorized) * math.sqrt(len(logs)) / len(kept)
    return math.exp(statistics.mean(kept)), margin


@contextlib.contextmanager
def virtual_display() -> Iterator[dict[str, str]]:
    """Gives an environment in which windows open on a private X server."""
    xvfb = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1920x1080x24"]
    with subprocess.Popen(xvfb, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            assert server.stdout is not None
            env = {**os.environ, "DISPLAY": f":{int(server.stdout.readline())}"}
            env.pop("WAYLAND_DISPLAY", None)
            yield env
        finally:
            server.terminate()


def millions(count: float) -> str:
    """For a row's words: "0.5 million", "1,000 million"."""
    return f"{_number(count / 1e6)} million"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{round(value, 3):.3g}"


def _print_cells(measure: str, figure: str, target: str = "") -> None:
    print(f"| {measure} | {figure} | {target} |".replace("|  |", "| |"), flush=True)


@dataclass(frozen=True)
class Benchmark:
    """The build under test, and the tables of results."""

    build: Path

    @property
    def released(self) -> Path | None:
        """The `emberline` of the last release, which tests/bench/run builds. It reads text traces,
        and those that it recorded or converted itself."""
        build = Path(os.environ.get("RELEASED_BUILD", self.build / "released/build"))
        program = build / "analyzer/cli/emberline"
        return program if program.exists() else None

    def decode(self, *traces: object) -> Command:
        """The floor for a command that reads `.ember` files. It prints their number of events."""
        return [self.build / "tests/bench/core/decode", *traces]

    def table(self, title: str) -> None:
        """Starts another table. Its title says which table of docs/performance.md it replaces."""
        print(f"\n| {title} | figure | target |\n| --- | --- | --- |", flush=True)

    def row(
        self,
        measure: str,
        figure: Figure | float,
        unit: str = "",
        *,
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        """Prints a figure beside its target, if it has one. A miss is bold, and is no failure."""
        if not isinstance(figure, Figure):
            figure = Figure(figure)
        text = f"{_number(figure.median)}{'' if unit.startswith('%') else ' '}{unit}".strip()
        target, is_met = "", True
        if at_most is not None:
            target, is_met = f"at most {_number(at_most)}", figure.median <= at_most
        elif at_least is not None:
            target, is_met = f"at least {_number(at_least)}", figure.median >= at_least
        spread = f" (spread {figure.spread:.0%})" if figure.spread >= NOTABLE_SPREAD else ""
        _print_cells(measure, (text if is_met else f"**{text}**") + spread, target)

    def worst(
        self, measure: str, figures: Mapping[str, Figure | float], unit: str, at_most: float
    ) -> None:
        """One row for many cases that share a target: the largest figure, and whose it is. Any
        other case that misses the target gets a row too."""
        medians = {
            name: one.median if isinstance(one, Figure) else one for name, one in figures.items()
        }
        worst, *others = sorted(medians, key=lambda name: -medians[name])
        self.row(f"{measure}, worst of {len(medians)}: {worst}", figures[worst], unit, at_most=at_most)
        for name in others:
            if medians[name] > at_most:
                self.row(f"The same: {name}", figures[name], unit, at_most=at_most)

    def slowdown(self, name: str, sides: Sequence[Command], at_most: float | None) -> None:
        """Prints how much longer the second of two commands takes than the first."""
        times_s: list[list[float]] = []
        while len(times_s) < MOST_PAIRS:
            order = 1 if len(times_s) % 2 else -1  # neither always goes first
            times_s.append(interleave(sides[::order], TURN_S)[::order])
            if len(times_s) >= LEAST_PAIRS:
                ratio, margin = mean_ratio([second / first for first, second in times_s])
                if margin <= MARGIN:
                    break
        self.row(f"{name}: slowdown", (ratio - 1) * 100, f"% ±{margin * 100:.1f}", at_most=at_most)

    def skip(self, measure: str, reason: str) -> None:
        _print_cells(measure, f"skipped: {reason}")


@contextlib.contextmanager
def benchmark(title: str) -> Iterator[Benchmark]:
    """Moves to a scratch folder, which also holds the cache, with the built emberline on PATH."""
    if len(sys.argv) < 2:
        sys.exit(f"usage: {sys.argv[0]} BUILD_FOLDER")
    build = Path(sys.argv[1]).resolve()
    os.environ["PATH"] = f"{build / 'analyzer/cli'}{os.pathsep}{os.environ['PATH']}"
    bench = Benchmark(build)
    bench.table(title)
    with tempfile.TemporaryDirectory(prefix="emberline-bench-") as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        os.chdir(scratch)
        yield bench


def main(title: str, *parts: Callable[[Benchmark], None]) -> None:
    """Runs the parts that the arguments name after the build folder, or all of them."""
    known = {part.__name__: part for part in parts}
    if not set(sys.argv[2:]) <= known.keys():
        sys.exit(f"usage: {sys.argv[0]} BUILD_FOLDER [{' | '.join(known)}]...")
    with benchmark(title) as bench:
        for name in sys.argv[2:] or known:
            known[name](bench)
