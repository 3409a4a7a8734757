"""Users' text inside what is printed: control characters become visible escapes."""

import re
from collections.abc import Sequence

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape whatever a terminal would act on, but for line breaks and tabs."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Escape those too, for a name or a value that must keep to its place."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


def aligned(rows: Sequence[Sequence[str]], sides: str, widest: int = 60) -> str:
    """Lay cells out in columns, each to the left (<) or the right (>). Very long cells overflow."""
    cells = [list(map(one_line, row)) for row in rows]
    widths = [
        max(len(c) for c in ("", *own) if len(c) <= widest) for own in zip(*cells, strict=True)
    ]
    return "\n".join(
        "  ".join(f"{c:{side}{n}}" for c, side, n in zip(row, sides, widths, strict=True)).rstrip()
        for row in cells
    )
