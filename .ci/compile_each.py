"""compile_each.py types|tidy BUILD FILE...: checks each file once, on every core.

`types` has gcc and clang parse it with all warnings as errors, and `tidy` runs clang-tidy.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

WARNINGS = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]
MEANINGFUL_FLAGS = ("-I", "-isystem", "-D", "-U", "-std=", "-m", "-pthread", "-fopenmp", "-Wno-")


def built_flags(build: Path) -> dict[Path, list[str]]:
    """For each file that meson compiles, the flags that bear on its meaning."""
    flags = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        source = (build / entry["file"]).resolve()
        flags[source] = [word for word in words if word.startswith(MEANINGFUL_FLAGS)]
    return flags


def user_flags(source: Path) -> list[str]:
    """For a program that a test compiles for itself, as a user would."""
    headers = [f"-I{Path(folder).resolve()}" for folder in ("libtrace/include", "format-spec")]
    standard = "-std=gnu11" if source.suffix == ".c" else "-std=gnu++20"
    libraries = subprocess.check_output(["pkg-config", "--cflags", "glib-2.0", "mpich"], text=True)
    return [standard, "-fopenmp", *headers, *shlex.split(libraries)]


def flags_for(source: Path, built: dict[Path, list[str]]) -> list[str]:
    """A file that stands in for a missing library is not built here, and takes a neighbour's."""
    if source.stem.endswith("_none"):
        return next(flags for other, flags in built.items() if other.parent == source.parent)
    return built.get(source) or user_flags(source)


def commands(check: str, source: Path, flags: list[str]) -> list[list[str]]:
    if check == "tidy":
        return [["clang-tidy", "--quiet", str(source), "--", *flags]]
    compilers = ("gcc", "clang") if source.suffix == ".c" else ("g++", "clang++")
    return [[compiler, "-fsyntax-only", *WARNINGS, *flags, str(source)] for compiler in compilers]


def main() -> int:
    check, build = sys.argv[1], Path(sys.argv[2])
    flags = built_flags(build)
    sources = [Path(name).resolve() for name in sys.argv[3:]]
    jobs = [job for source in sources for job in commands(check, source, flags_for(source, flags))]

    def passes(job: list[str]) -> bool:
        done = subprocess.run(job, cwd=build, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            print(f"{job[0]}:\n{done.stdout}{done.stderr}", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, jobs)).count(False)
    print(f"{len(sources)} files, {failures} with findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
