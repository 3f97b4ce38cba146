"""Counts the cmocka cases in meson's testlog.json, where meson itself counts only programs."""

import json
import re
import sys
from collections import Counter


def cases(output: str, result: str) -> dict[str, str]:
    """Maps each case of one program to passed, failed or skipped."""
    outcomes: dict[str, str] = {}
    case = running = ""
    for verdict, name in re.findall(r"\[ +(RUN|OK|SKIPPED) +\] (.+)$", output, re.MULTILINE):
        if verdict == "RUN":
            running = name
            case = name if name not in outcomes else f"{name} ({len(outcomes)})"
            outcomes[case] = "failed"
        elif outcomes.get(case) == "failed" and name == running:
            outcomes[case] = "passed" if verdict == "OK" else "skipped"

    # A leak or a time-out can fail a program whose cases all passed.
    whole = {"OK": "passed", "SKIP": "skipped"}.get(result, "failed")
    if not outcomes or (whole == "failed" and whole not in outcomes.values()):
        outcomes[f"the program ({result})"] = whole
    return outcomes


def main() -> int:
    totals: Counter[str] = Counter()
    with open(sys.argv[1], encoding="utf-8") as log:
        for program in map(json.loads, log):
            for case, outcome in cases(program["stdout"], program["result"]).items():
                totals[outcome] += 1
                if outcome != "passed":
                    print(f"{outcome:8}{program['name']}: {case}")
    skipped = f", {totals['skipped']} skipped" if totals["skipped"] else ""
    print(f"{totals['passed']} passed, {totals['failed']} failed{skipped}")
    return 0 if totals["passed"] and not totals["failed"] else 1


if __name__ == "__main__":
    sys.exit(main())
