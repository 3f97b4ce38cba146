"""tally.py TESTLOG [MAY_SKIP]: counts the cmocka cases in meson's testlog.json.

Meson itself counts only programs. MAY_SKIP is a file of patterns, such as .ci/may-skip. With it, a
skip that matches no pattern counts as a failure.
"""

import json
import re
import sys
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

# Lines of cmocka's, and the line with which skip_because() and support/unbuilt give a reason.
LINE = re.compile(r"\[ +(RUN|OK|SKIPPED|BECAUSE) +\] (.+)$", re.MULTILINE)


@dataclass
class Case:
    name: str
    outcome: str = "failed"
    reason: str = ""


def cases(output: str, result: str) -> list[Case]:
    """The cases of one program. A program that ran none counts as one case."""
    found: list[Case] = []
    program = Case(f"the program ({result})")
    for verdict, text in LINE.findall(output):
        if verdict == "RUN":
            found.append(Case(text))
        elif verdict == "BECAUSE":
            (found[-1] if found else program).reason = text
        elif found and found[-1].outcome == "failed" and found[-1].name == text:
            found[-1].outcome = "passed" if verdict == "OK" else "skipped"

    # A leak or a time-out can fail a program whose cases all passed.
    program.outcome = {"OK": "passed", "SKIP": "skipped"}.get(result, "failed")
    if not found or (program.outcome != "passed" and all(c.outcome != "failed" for c in found)):
        found.append(program)
    return found


def read_patterns(path: str) -> list[str]:
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def main() -> int:
    may_skip = read_patterns(sys.argv[2]) if len(sys.argv) > 2 else ["*"]
    totals: Counter[str] = Counter()
    with open(sys.argv[1], encoding="utf-8") as log:
        for program in map(json.loads, log):
            for case in cases(program.get("stdout", ""), program["result"]):
                line = ": ".join(filter(None, [program["name"], case.name, case.reason]))
                if case.outcome == "skipped" and not any(fnmatchcase(line, p) for p in may_skip):
                    case.outcome = "failed"
                    line += f" (skipped, which {sys.argv[2]} does not allow)"
                totals[case.outcome] += 1
                if case.outcome != "passed":
                    print(f"{case.outcome:8}{line}")
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")
    return 0 if totals["passed"] and not totals["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
