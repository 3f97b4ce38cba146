#!/usr/bin/env python3
"""count.py BUILD_FOLDER [PATTERN]: fails if a command's cost grows faster than its trace.

Valgrind counts the blocks of machine code that every command runs on every shape, at three sizes.
The counts include the libraries, and do not depend on the machine's load. What one more unit costs
between the two larger sizes is held against what it costs between the two smaller, so that what a
command always costs drops out. PATTERN picks cells by their names, such as `pauses explain`.
"""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import shapes

SIZES = (120, 480, 1920)

# A sort makes a unit about 1.2 times as costly, and a quadratic path 4 times.
MOST_GROWTH = 1.35

# So many more blocks for a unit may come from an array that has just doubled, or a longer label.
SLACK_BLOCKS = 50

# A picture's cost also depends on how many of its bars are wide enough for a label.
DRAWING_SLACK_BLOCKS = 2500


def count_blocks(build: Path, program: str, lines: list[str]) -> list[int]:
    """Runs a program with each line as its arguments, and returns what each run cost."""
    result = subprocess.run(
        ["valgrind", "--tool=none", "--vgdb=no", build / program, "--repeat-main"],
        input="".join(f"{line}\n" for line in lines),
        env={**os.environ, "LD_PRELOAD": str(build / "tests/e2e/growth/librepeat_main.so")},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=False,
    )
    counts = re.findall(r"scheduler: ([\d,]+) event checks", result.stderr)
    totals = [int(count.replace(",", "")) for count in counts]
    if len(totals) < len(lines):
        sys.exit(f"failed: emberline {lines[len(totals)]}\n{result.stderr[-1000:]}")
    return [after - before for before, after in zip([0, *totals], totals)]


def find_steep(build: Path, program: str, cells: list[tuple[str, str]]) -> list[str]:
    """Describes the cells that grow too fast."""
    runs = [(shape, command, size) for shape, command in cells for size in SIZES]
    # A command's first run also pays for what the libraries set up.
    warm_ups = list({command: (shape, command, SIZES[0]) for shape, command in cells}.values())
    lines = [
        " ".join(shapes.command_words(command, f"{shape}-{size}.ember", f"{command}-{number}"))
        for number, (shape, command, size) in enumerate(warm_ups + runs)
    ]
    blocks = dict(zip(warm_ups + runs, count_blocks(build, program, lines))) if cells else {}
    steep = []
    for shape, command in cells:
        small, middle, large = (blocks[shape, command, size] for size in SIZES)
        before = (middle - small) / (SIZES[1] - SIZES[0])
        after = (large - middle) / (SIZES[2] - SIZES[1])
        slack = DRAWING_SLACK_BLOCKS if command == "render" else SLACK_BLOCKS
        if after > MOST_GROWTH * max(before, 0) + slack:
            steep.append(f"{shape} {command}: a unit costs {before:.0f} blocks, then {after:.0f}")
    return steep


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    pattern = re.compile(sys.argv[2] if len(sys.argv) > 2 else "")
    cells = [(shape, one) for shape, commands in shapes.cells(pattern).items() for one in commands]
    drawn = [cell for cell in cells if shapes.COMMANDS[cell[1]].startswith("render")]
    programs = {
        "analyzer/cli/emberline": [cell for cell in cells if cell not in drawn],
        "viewer/emberline-viewer": drawn if (build / "viewer/emberline-viewer").exists() else [],
    }
    os.environ["PATH"] = f"{build / 'analyzer/cli'}{os.pathsep}{os.environ['PATH']}"
    # Meson sets this, and with it memory costs as much to reserve as to fill.
    os.environ.pop("MALLOC_PERTURB_", None)
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = folder
        for shape in {shape for shape, _ in cells}:
            for size in SIZES:
                shapes.write_trace(shape, size, Path(f"{shape}-{size}.ember"))
        found = pool.map(partial(find_steep, build), programs, programs.values())
        steep = [line for lines in found for line in lines]
    print(*steep, f"{len(steep)} of {len(cells)} cells grow too fast", sep="\n")
    return 1 if steep else 0


sys.exit(main())
