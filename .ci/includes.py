"""includes.py FILE...: fails if an include points up the layers. Run it from the top folder."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. Anything else, such as tests/, is above them all.
LAYERS = ["format-spec", "libtrace", "analyzer", "viewer"]
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def height(path: str) -> int:
    folder = Path(path).parts[0]
    return LAYERS.index(folder) if folder in LAYERS else len(LAYERS)


def meanings(name: str, source: str, files: list[str]) -> list[str]:
    """The project's files that `name` could stand for, on any include path."""
    beside = os.path.normpath(Path(source).parent / name)
    if beside in files:
        return [beside]
    roots = [".", "libtrace/include", "samples", "tests", "tests/support", *LAYERS]
    return [path for root in roots if (path := os.path.normpath(Path(root, name))) in files]


def faults(source: str, files: list[str]) -> Iterator[str]:
    for number, line in enumerate(Path(source).read_text(errors="replace").splitlines(), 1):
        if match := INCLUDE.match(line):
            targets = meanings(match[1], source, files)
            if targets and min(map(height, targets)) > height(source):
                yield f"{source}:{number}: includes {targets[0]}, from a layer above its own"


def main() -> int:
    found = [fault for source in sys.argv[1:] for fault in faults(source, sys.argv[1:])]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
