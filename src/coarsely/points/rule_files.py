"""Read the lines of a card back from a text file, in which its owner has edited them."""

import os
import re
from pathlib import Path

from coarsely.core.errors import InputError
from coarsely.points.printing import FALLBACK_HEADING, HEADING, MISSING_NOTE

_NOT_A_LINE = re.compile(
    rf"(#.*)?|({HEADING}|{FALLBACK_HEADING})\s+Points|{re.escape(MISSING_NOTE)}"
    r"|(Risk of|Mean) .+ by total|(Total|Mean)(\s+-?\d[\d,.]*)+|(Risk|By \S+)(\s+[<>]?[\d.]+%)+"
    r"|(Note:|Likely leak:|No column helps\.) .*"
    r"|(Positive class:|Event:|Cross-validat(ed|ion)|Your edits|Both are a little) .*"  # of `fit`
)
# One space will do before a sign, unless the number belongs to the condition: "but not -9".
_WITH_POINTS = re.compile(
    r"(?P<text>.*?[^\s<>=])(?::\s+|\s{2,}|\t|(?<! not)(?<! or) (?=[-+?])|(?<=^Start from) )"
    r"(?P<points>[-+]?\d+(?P<decimals>[.,]\d+)?|\?)"
)


def read_rules(path: str | os.PathLike[str]) -> dict[str, int | None]:
    """Read a file of lines as a card prints them, for `Scorecard(rules=...)`.

    A line keeps the points that follow it. With none, or with `?`, they are fitted. With 0 it is
    dropped. The rest of a printed card is passed over, and so is a line that starts with `#`.
    """
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it in that encoding.") from None
    rules: dict[str, int | None] = {}
    for number, line in enumerate(map(str.strip, lines), start=1):
        if _NOT_A_LINE.fullmatch(line):
            continue
        found, where = _WITH_POINTS.fullmatch(line), f"Line {number} of {path}, {line!r},"
        text, points = found.group("text", "points") if found else (line, "?")
        if found and found["decimals"]:
            raise InputError(f"{where} has points that are not whole. Multiply all the points.")
        if text in rules:
            raise InputError(f"{where} repeats an earlier line. Keep only one.")
        rules[text] = None if points == "?" else int(points)
    return rules
