"""Choose the separator of a text file: the mark that parts the most rows alike."""

import re
from collections import Counter

from coarsely.files.cells import COMMENT_MARKS

_MARKS = "\t;|,"
"""In order of preference, since a comma is the likeliest of them to stand in a cell."""
_DECIMAL_COMMA = re.compile(r"(?<![^;\t|])([^,;\t|]*\d),(?=\d[^,;\t|]*(?:[;\t|]|$))")


def find_separator(sample: str, quote: str | None) -> str:
    """Judge by the start of a file. A space stands for any run of spaces and tabs."""
    if quote:
        mark = re.escape(quote)
        sample = re.sub(rf"(?<![^\s,;|]){mark}(?:[^{mark}]|{mark}{mark})*+{mark}?", "x", sample)
    lines = [line for line in sample.split("\n") if line.strip()]
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    lines = [_DECIMAL_COMMA.sub(r"\1.", s) if re.search("[;\t|]", s) else s for s in lines[:300]]
    agreement = {mark: _agreement([line.count(mark) for line in lines]) for mark in _MARKS}
    best = max(_MARKS, key=agreement.__getitem__)
    if agreement[best][0] <= len(lines) / 2 and _is_aligned(lines):
        return " "
    return best if agreement[best][0] > len(lines) / 5 else ","


def _agreement(n_marks: list[int]) -> tuple[int, int]:
    """Return how many lines share the commonest number of marks above none, and that number."""
    tally = Counter(filter(None, n_marks))
    return max(((n_lines, count) for count, n_lines in tally.items()), default=(0, 0))


def _is_aligned(lines: list[str]) -> bool:
    """Tell columns of numbers parted by spaces from one column of phrases, or of times."""
    n_alike, _ = _agreement([len(line.split()) - 1 for line in lines])
    n_numeric = sum(bool(re.search(r"(?<!\S)[-+.]?\d", line)) for line in lines)
    one_name = len(lines) > 1 and len(lines[0].split()) == 1 and re.search(r"\d", lines[1])
    return not one_name and min(n_alike, n_numeric) >= len(lines) / 2 > 0
