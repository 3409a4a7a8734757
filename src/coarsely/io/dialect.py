"""Find the separator and the quotes of a text file, with DuckDB's sniffer."""

import csv
import re
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import duckdb

SAMPLE_CHARACTERS = 20_000
COMMENT_MARKS = ("#", "%", "//", "```")

_DECIMAL_COMMA = re.compile(r"(?<![^;\t|])([^,;\t|]*\d),(?=\d[^,;\t|]*(?:[;\t|]|$))")
_QUERY = """
    SELECT Delimiter, Quote, Escape FROM sniff_csv(
        $path, all_varchar = true, comment = '', null_padding = $lenient, ignore_errors = $lenient
    ) WHERE len("Columns") > 1
"""


class Dialect(NamedTuple):
    separator: str = ","
    """A space stands for any run of spaces and tabs."""
    quote: str | None = '"'
    escape: str | None = None


def sniff(sample: str) -> Dialect:
    """Return the dialect of a file that starts with `sample`."""
    lines = [line for line in sample.split("\n") if line.strip()]
    if len(sample) >= SAMPLE_CHARACTERS and len(lines) > 3:
        lines.pop()  # it is cut short
    lines = [line for line in lines if not line.startswith(COMMENT_MARKS)] or lines
    # The sniffer would take the decimal commas of "1,5;2,5" for the separator.
    lines = [_DECIMAL_COMMA.sub(r"\1.", s) if re.search("[;\t|]", s) else s for s in lines]
    aligned = _is_aligned(lines)
    # Only the lenient pass sees through ragged rows, which the reader then reports by their line.
    found = _ask(lines, lenient=False) or (None if aligned else _ask(lines, lenient=True))
    if not found or (aligned and sum(found[0] in line for line in lines) <= len(lines) / 2):
        return Dialect(" " if aligned else ",")
    separator, quote, escape = found
    # Quotes may first appear after the sample, and an apostrophe alone is not one.
    single = quote == "'" and all(line.count("'") % 2 == 0 for line in lines)
    return Dialect(separator, "'" if single else '"', "\\" if escape == "\\" else None)


def _ask(lines: list[str], *, lenient: bool) -> tuple[str, ...] | None:
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as database:
        path = Path(folder, "sample.csv")
        path.write_text("\n".join(lines) + "\n", "utf-8")
        try:
            found = database.sql(_QUERY, params={"path": str(path), "lenient": lenient}).fetchall()
        except duckdb.InvalidInputException:
            return None
    return found[0] if found else None


def _is_aligned(lines: list[str]) -> bool:
    """Tell whether spaces part the columns, which the sniffer does not try."""
    spaced = [line.replace("\t", " ").strip() for line in lines]
    rows = list(csv.reader(spaced, delimiter=" ", skipinitialspace=True))
    width, count = max(Counter(map(len, rows)).items(), key=lambda c: c[::-1], default=(0, 0))
    other_marks = sum(bool(re.search("[,;|]", line)) for line in lines)
    return width > 1 and count > 0.6 * len(rows) and other_marks < len(rows) / 2
