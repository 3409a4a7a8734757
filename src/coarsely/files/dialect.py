"""Find the separator and the quotes of a text file, with DuckDB's sniffer."""

import csv
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate, dropwhile
from pathlib import Path
from typing import NamedTuple

import duckdb

SAMPLE_CHARACTERS = 20_000
COMMENT_MARKS = ("#", "%", "//", "```")

_DECIMAL_COMMA = re.compile(r"(?<![^;\t|])([^,;\t|]*\d),(?=\d[^,;\t|]*(?:[;\t|]|$))")
_QUERY = """
    SELECT Delimiter, Quote, Escape FROM sniff_csv(
        $path, all_varchar = true, comment = '', ignore_errors = $skip, null_padding = $pad
    ) WHERE len("Columns") > 1
"""


class Dialect(NamedTuple):
    separator: str = ","
    """A space stands for any run of spaces and tabs."""
    quote: str | None = '"'
    escape: str | None = None


def sniff(sample: str) -> Dialect:
    """Return the dialect of a file that starts with `sample`."""
    lines = _whole_rows(sample)
    lines = list(dropwhile(lambda line: line.startswith(COMMENT_MARKS), lines)) or lines
    # The sniffer would take the decimal commas of "1,5;2,5" for the separator.
    lines = [_DECIMAL_COMMA.sub(r"\1.", s) if re.search("[;\t|]", s) else s for s in lines]
    firsts = [lines[i] for i in [0, *_row_ends(lines)] if i < len(lines)]

    def support(answer: tuple[str, ...]) -> int:
        return sum(answer[0] in line for line in firsts)

    # Left to itself, the sniffer skips a header to find more columns in the text below it.
    found = max(_ask_sniffer("\n".join(lines) + "\n"), key=support, default=None)
    aligned = _is_aligned(lines)
    if found is None or support(found) <= len(firsts) * (0.5 if aligned else 0.2):
        return Dialect(" " if aligned else ",")
    separator, quote, escape = found
    # Quotes may first appear after the sample, and an apostrophe alone is not one.
    single = quote == "'" and all(line.count("'") % 2 == 0 for line in lines)
    return Dialect(separator, "'" if single else '"', "\\" if escape == "\\" else None)


def _whole_rows(sample: str) -> list[str]:
    """Return the lines that hold anything, less a last row that the sample cuts short."""
    lines = [line for line in sample.split("\n") if line.strip()]
    if len(sample) < SAMPLE_CHARACTERS or len(lines) <= 3:
        return lines
    return lines[: max(_row_ends(lines[:-1]), default=-1)]


def _row_ends(lines: list[str]) -> list[int]:
    quotes = accumulate(line.count('"') for line in lines)
    return [number for number, count in enumerate(quotes, 1) if count % 2 == 0]


def _ask_sniffer(text: str) -> Iterator[tuple[str, ...]]:
    """Ask strictly first. The later passes see through ragged rows, which the reader reports."""
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        path = Path(folder, "sample.csv")
        path.write_text(text, "utf-8")
        for skip, pad in [(False, False), (True, False), (True, True)]:
            with suppress(duckdb.InvalidInputException):
                asked = {"path": str(path), "skip": skip, "pad": pad}
                yield from database.sql(_QUERY, params=asked).fetchall()


def _is_aligned(lines: list[str]) -> bool:
    """Tell whether spaces part the columns, which the sniffer does not try."""
    spaced = [line.replace("\t", " ").strip() for line in lines]
    rows = list(csv.reader(spaced, delimiter=" ", skipinitialspace=True))
    width, count = max(Counter(map(len, rows)).items(), key=lambda c: c[::-1], default=(0, 0))
    other_marks = sum(bool(re.search("[,;|]", line)) for line in lines)
    with_numbers = sum(bool(re.search(r"(?<!\S)[-+.]?\d", line)) for line in lines)
    one_name = len(rows) > 1 and len(rows[0]) == 1 and bool(re.search(r"\d", lines[1]))
    return width > 1 and not one_name and min(count, with_numbers) >= len(rows) / 2 > other_marks
