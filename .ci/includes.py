"""includes.py FILE...: fails if an include points up the layers. Run it from the top folder."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A file may include from its own folder, and from the folders of earlier rows. Folders that share a
# row may not include each other. What is outside these trees, such as tests/, may include anything.
LAYERS = [
    ["format-spec"],
    ["libtrace"],
    ["analyzer/base"],
    ["analyzer/import", "analyzer/symbols"],
    ["analyzer/model"],
    ["analyzer/analysis"],
    ["analyzer/runtimes"],
    ["analyzer/report", "analyzer/timeline"],
    ["analyzer/export", "analyzer/recorder"],
    ["analyzer/cli"],
    ["viewer/state"],
    ["viewer/draw"],
    ["viewer/window"],
    ["viewer/commands"],
]
ROW = {folder: row for row, folders in enumerate(LAYERS) for folder in folders}
TREES = {Path(folder).parts[0] for folder in ROW}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def layer(path: str) -> str | None:
    return next((folder for folder in ROW if Path(path).is_relative_to(folder)), None)


def may_include(own: str, other: str | None) -> bool:
    return other is not None and (other == own or ROW[other] < ROW[own])


def meanings(name: str, source: str, files: list[str]) -> list[str]:
    """The project's files that `name` could stand for, on any include path."""
    beside = os.path.normpath(Path(source).parent / name)
    if beside in files:
        return [beside]
    roots = [".", "libtrace/include", "samples", "tests", "tests/support", *sorted(TREES)]
    return [path for root in roots if (path := os.path.normpath(Path(root, name))) in files]


def faults(source: str, files: list[str]) -> Iterator[str]:
    own = layer(source)
    if own is None:
        if Path(source).parts[0] in TREES:
            yield f"{source}: its folder needs a row in LAYERS, in .ci/includes.py"
        return
    for number, line in enumerate(Path(source).read_text(errors="replace").splitlines(), 1):
        if match := INCLUDE.match(line):
            targets = meanings(match[1], source, files)
            if targets and not any(may_include(own, layer(target)) for target in targets):
                yield f"{source}:{number}: includes {targets[0]}, which is not below {own}"


def main() -> int:
    found = [fault for source in sys.argv[1:] for fault in faults(source, sys.argv[1:])]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
