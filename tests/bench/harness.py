"""What the benchmarks share: timing a command, medians and spreads, and the table of results.

A benchmark is an executable tests/bench/AREA/run that takes the build folder as its argument:

    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
    import harness

    with harness.benchmark("Reading") as bench:
        runs = harness.repeat(["emberline", "stats", "big.ember"])
        bench.row("stats", runs.rate(events / 1e6), "M events/s", at_least=50)
        bench.row("stats, memory", runs.peak_rss_mb, "MB", at_most=100)
"""

import collections
import contextlib
import math
import os
import resource
import select
import shlex
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[object]  # each word goes through str()
SOURCE = Path(__file__).resolve().parents[2]

# A program runs in turns with its recorded self, until the slowdown is known to within the margin.
# The recorder's tick of 80 ms falls due at each new turn, so it comes a little more often than usual.
TURN_S = 0.075
LEAST_PAIRS, MOST_PAIRS, MARGIN = 20, 150, 0.005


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
    return Runs([run(command, env, keep_output) for _ in range(times)])


def alternate(*jobs: Callable[[], Run], times: int = 5) -> list[Runs]:
    """Runs the jobs in turn, so that a machine's slow spell falls on all of them. Use for ratios."""
    rounds = [[job() for job in jobs] for _ in range(times)]
    return [Runs(each) for each in zip(*rounds)]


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


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


@dataclass(frozen=True)
class Benchmark:
    """The build under test, and the table of results."""

    build: Path

    def row(
        self,
        measure: str,
        figure: Figure | float,
        unit: str = "",
        *,
        at_most: float | None = None,
        at_least: float | None = None,
    ) -> None:
        """Prints a figure beside its target, if it has one. A miss is shown, and is no failure."""
        if not isinstance(figure, Figure):
            figure = Figure(figure)
        target = ""
        if at_most is not None:
            target = f"<= {_number(at_most):<6} {'met' if figure.median <= at_most else 'MISSED'}"
        elif at_least is not None:
            target = f">= {_number(at_least):<6} {'met' if figure.median >= at_least else 'MISSED'}"
        spread = f"±{figure.spread:.0%}" if figure.spread else ""
        line = f"  {measure:<52} {_number(figure.median):>8} {unit:<12} {spread:>5}  {target}"
        print(line.rstrip(), flush=True)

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
        plain_s = statistics.median(first for first, _ in times_s)
        title = f"{name}: slowdown of {plain_s:.2f} s, in {len(times_s)} pairs"
        self.row(title, (ratio - 1) * 100, f"% ±{margin * 100:.1f}", at_most=at_most)

    def skip(self, measure: str, reason: str) -> None:
        print(f"  {measure:<52} skipped: {reason}", flush=True)


@contextlib.contextmanager
def benchmark(title: str) -> Iterator[Benchmark]:
    """Moves to a scratch folder, which also holds the cache, with the built emberline on PATH."""
    if len(sys.argv) < 2:
        sys.exit(f"usage: {sys.argv[0]} BUILD_FOLDER")
    build = Path(sys.argv[1]).resolve()
    os.environ["PATH"] = f"{build / 'analyzer/cli'}{os.pathsep}{os.environ['PATH']}"
    print(f"\n{title:<54} {'figure':>8} {'':<11} {'spread':>6}  target", flush=True)
    with tempfile.TemporaryDirectory(prefix="emberline-bench-") as scratch:
        os.environ["XDG_CACHE_HOME"] = f"{scratch}/cache"
        os.chdir(scratch)
        yield Benchmark(build)
