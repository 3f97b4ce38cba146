"""page.py EMBERLINE TEMPLATE|COMMAND: prints a manual page of section 1.

What the pages say of commands and options is taken from --help, so they cannot go stale.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path


def escape(text: str) -> str:
    return re.sub(r"([\\*_])", r"\\\1", text)


def paragraphs(*command: str) -> list[str]:
    return subprocess.check_output([*command, "--help"], encoding="utf-8").strip().split("\n\n")


def rows(lines: str) -> list[list[str]]:
    """The terms of an indented list, each with its meaning, which may run over several lines."""
    return [
        [term, " ".join(meaning.split())]
        for term, meaning in re.findall(r"^  (\S.*?)(?:  +|\n {4,})(.*(?:\n {4,}.*)*)", lines, re.M)
    ]


def overview(emberline: str, template: Path) -> str:
    listing = next(part for part in paragraphs(emberline) if part.startswith("Commands:"))
    commands = [f"*emberline-{name}*(1)\n\t{escape(job)}." for name, job in rows(listing)]
    return template.read_text(encoding="utf-8").replace("@COMMANDS@", "\n\n".join(commands))


def verbatim(lines: str) -> str:
    return f"```\n{textwrap.dedent(lines)}\n```".replace("\\", "\\\\")


def section(part: str) -> list[str]:
    """A paragraph of --help. One that starts with a heading and a colon starts a section."""
    first, _, lines = part.partition("\n")
    if not re.fullmatch(r"[A-Z][\w ]*:", first):
        return [verbatim(part) if "\n  " in f"\n{part}" else escape(part)]
    heading = f"# {first[:-1].upper()}"
    if first != "Options:":
        return [heading, verbatim(lines)]
    return [heading, *(f"*{escape(term)}*\n\t{escape(meaning)}" for term, meaning in rows(lines))]


def command_page(emberline: str, name: str) -> str:
    usage, job, *rest = paragraphs(emberline, name)
    return "\n\n".join(
        [
            f"emberline-{name}(1)",
            "# NAME",
            f"emberline-{name} - {escape(job[0].lower() + job[1:].rstrip('.'))}",
            "# SYNOPSIS",
            escape(usage.partition("\n")[2].strip()),
            *(text for part in rest for text in section(part)),
            "# SEE ALSO",
            "*emberline*(1)\n",
        ]
    )


def main() -> int:
    emberline, page = sys.argv[1:]
    if page.endswith(".scd"):
        source = overview(emberline, Path(page))
    else:
        source = command_page(emberline, page)
    return subprocess.run(["scdoc"], input=source, encoding="utf-8").returncode


if __name__ == "__main__":
    sys.exit(main())
