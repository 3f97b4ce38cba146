"""event_types.py FILE...: fails if a file interprets events where it should ask the model.

Run it from the top folder.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

CHECKED = ("analyzer/", "viewer/")
ALLOWED = (
    "analyzer/model/",  # says what each event means
    "analyzer/import/",  # these three write events
    "analyzer/recorder/",
    "analyzer/export/ember/",
)

# The names that <emberline/events.h> gives to an event's type, its fields and its bit in a set.
EVENT_NAME = re.compile(r"\bEMBER_(?:(?:EV|F|FIELDS)_(?!LIMIT\b)\w*|BIT\b)")


def faults(source: str) -> Iterator[str]:
    if not source.startswith(CHECKED) or source.startswith(ALLOWED):
        return
    for number, line in enumerate(Path(source).read_text(errors="replace").splitlines(), 1):
        if match := EVENT_NAME.search(line):
            yield f"{source}:{number}: names {match[0]}; ask analyzer/model what the event means"


def main() -> int:
    found = [fault for source in sys.argv[1:] for fault in faults(source)]
    for fault in found:
        print(fault)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
