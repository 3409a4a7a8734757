"""Decide which row is the header, and what the columns are called."""

import re
import statistics
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

from coarsely.core.errors import InputError
from coarsely.files.cells import HEAD_ROWS, Cells, Row
from coarsely.files.dialect import COMMENT_MARKS
from coarsely.files.missing import AMONG_NUMBERS

_VALUE = re.compile(r"[-+(−$€£¥ ]*[.,]?\d[\d.,:/' \u00a0T+-]*([eE][-+]?\d+)?[ %$€£)Z]*")  # noqa: RUF001
_NO_NAME = re.compile(r"(Unnamed: \d+)?")
_LAST_TITLE_ROW = 25
_COLUMNS_JUDGED = 300


@dataclass(frozen=True)
class Layout:
    names: list[str]
    """One for each cell of a row. It is empty where the header is."""
    first_line: int
    """The line on which the data starts."""
    least_cells: int
    has_header: bool
    titles: int
    """How many rows above the table are left out."""


def find_layout(cells: Cells, header_line: int | None) -> Layout:
    """Find the table under any titles. `header_line` overrules the search; 0 means no header."""
    rows = cells.head(HEAD_ROWS + (header_line or 0))
    if not rows:
        raise InputError("The file is empty. Check the export that made it.")
    if header_line:
        at = next((i for i, row in enumerate(rows) if row.line == header_line), None)
        if at is None:
            raise InputError(f"Line {header_line} is empty, so --header {header_line} cannot be.")
        return _under_header(rows, at)
    width = _usual_width(rows)
    start = _past_comments(rows, width, cells.separator == " ")
    table = rows[start:]
    body = [row for row in table if row.filled > 1] or table
    measured = _measured_columns(body[len(body) // 3 :] if len(body) > 3 else body[-1:])
    at = start + _top_row(table, width, measured)
    if header_line is None and _is_header(rows[at], rows[at + 1 :], measured):
        return _under_header(rows, at)
    # With no header, only what cannot be a row of the table is a title.
    at = next(i for i in range(start, len(rows)) if _is_data(rows[i], width) or i == at)
    if header_line is None and at > start and rows[at - 1].line + 1 == rows[at].line:
        raise InputError(
            f"Line {rows[at].line} has {width} cell(s), and the line above names "
            f"{rows[at - 1].filled} column(s). Correct the names, or give --separator, or "
            "--header 0 if that line is a title."
        )
    return Layout([""] * width, rows[at].line, width, False, at)


def clean_name(name: str) -> str:
    name = re.sub(r"\s*\n\s*", " ", unicodedata.normalize("NFC", name).strip())
    return name + "_" if re.fullmatch(r"\*|\^.*\$", name) else name  # polars sees a pattern there


def _under_header(rows: list[Row], at: int) -> Layout:
    header, body = rows[at], rows[at + 1 :]
    names = ["" if _NO_NAME.fullmatch(cell) else clean_name(cell) for cell in header.cells]
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            raise InputError(
                f"Line {header.line} gives the name {name!r} to {count} columns. Rename them, or "
                "give --header LINE if the names are on another line (0 if there are none)."
            )
    if _has_row_names(header, body):
        names.insert(0, "")
    elif body and all(row.extent <= len(names) for row in body):
        names += [""] * (_usual_width(body) - len(names))  # a separator ends each row
    least = max((i for i, name in enumerate(names, 1) if name), default=0)
    return Layout(names, header.next_line, least, True, at)


def _has_row_names(header: Row, body: list[Row]) -> bool:
    """R's write.table numbers the rows, and gives that column no cell in the header."""
    return len(body) > 1 and all(
        row.extent == len(header.cells) + 1 and row.cells[0] == str(number)
        for number, row in enumerate(body, 1)
    )


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells. Rows of one or two, as titles are, count for less."""
    votes: Counter[int] = Counter()
    for row in rows:
        votes[len(row.cells)] += 0 if row.cells[0].startswith(COMMENT_MARKS) else 1
    return max(votes, key=lambda width: (votes[width] * min(width, 3), width))


def _past_comments(rows: list[Row], width: int, spaced: bool) -> int:
    """Skip the comments at the top. A row that starts with # and fits the table is not one."""
    for i, row in enumerate(rows):
        if spaced and row.cells[0] == "#" and len(row.cells) == width + 1 and i + 1 < len(rows):
            if not any(map(_is_word, rows[i + 1].cells)):  # NumPy's header
                del row.cells[0]
                return i
        elif not row.cells[0].startswith(COMMENT_MARKS) or (
            len(row.cells) == width and row.filled > width / 2 and row.cells[0] not in ("%", "//")
        ):
            return i
    return 0


def _is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    return not _is_value(cell) and cell.lower() not in AMONG_NUMBERS


def _is_data(row: Row, width: int) -> bool:
    return len(row.cells) == width and any(map(_is_value, row.cells))


def _measured_columns(rows: list[Row]) -> set[int]:
    """Return the columns that hold mostly numbers or dates."""
    balance: Counter[int] = Counter()
    for row in rows[:30]:
        for i, cell in enumerate(row.cells[:_COLUMNS_JUDGED]):
            balance[i] += _is_value(cell) or -_is_word(cell)
    return {i for i, count in balance.items() if count > 0}


def _words_over(row: Row, measured: set[int]) -> int:
    return sum(_is_word(row.cells[i]) for i in measured if i < len(row.cells))


def _names_all(row: Row, measured: set[int]) -> bool:
    return _words_over(row, measured) == len(measured) > 0


def _top_row(rows: list[Row], width: int, measured: set[int]) -> int:
    """Return the likeliest header among the rows down to the first that is as full as most."""
    sizes = [row.filled for row in rows if len(row.cells) == width and row.filled > 1]
    usual = statistics.median_high(sizes or [1])
    left = min(next(i for i, cell in enumerate(row.cells) if cell) for row in rows)

    def fullness(row: Row) -> int:
        unnamed_index = row.filled > 1 and not row.cells[left]
        return row.filled + unnamed_index

    def likeness(i: int) -> tuple[bool, int, bool, bool]:
        row = rows[i]
        large = fullness(row) > usual / 2 or _words_over(row, measured) > 1
        fits = row.extent <= width
        return large, _words_over(row, measured), fullness(row) >= usual, fits

    full = (i for i, row in enumerate(rows) if fullness(row) >= usual and row.extent <= width)
    last = next(full, 0)
    # Titles may be as wide as the table. Then an empty row parts them from it.
    for i, (above, row) in enumerate(pairwise(rows[:-1][:_LAST_TITLE_ROW]), 1):
        parted = row.line > above.line + 1 and any(map(_is_value, rows[i + 1].cells))
        names_all = parted and _names_all(row, measured) and fullness(row) >= usual
        if names_all and _are_titles(rows[:i], row, measured):
            return i
    return max(range(last + 1), key=likeness)


def _are_titles(rows: list[Row], header: Row, measured: set[int]) -> bool:
    """Tell rows such as "Exported by, Ann" from a table's top, in which data follows the names."""
    data = [row for row in rows if row.filled > 1 and not _words_over(row, measured)]
    labelled = all(_is_word(row.cells[0]) for row in data)
    return len(data) < 3 and labelled and all(row.cells != header.cells for row in rows)


def _is_header(row: Row, below: list[Row], measured: set[int]) -> bool:
    if not below or _words_over(row, measured):
        return True
    below = [other for other in below if other.cells != row.cells]
    values = [cell for cell in row.cells if _is_value(cell)]
    words = [(i, cell) for i, cell in enumerate(row.cells) if _is_word(cell)]
    fresh = [cell for i, cell in words if all(other.cells[i : i + 1] != [cell] for other in below)]
    if not values:
        return len(fresh) >= len(words) / 2 and bool(words)
    wholes = [int(cell) for cell in values if cell.isdecimal() and len(cell) <= 4]
    steps = {after - before for before, after in pairwise(wholes)}
    counting = len(wholes) == len(values) and len(steps) == 1 and min(steps) > 0
    if counting and ((fresh and steps == {1}) or (len(wholes) > 2 and 1700 <= wholes[0] <= 2100)):
        return True  # years, or numbered questions
    if not fresh:  # data, unless these are the positions that pandas writes for want of names
        decimals = any("." in cell for other in below[:5] for cell in other.cells)
        return decimals and row.cells == list(map(str, range(len(row.cells))))
    raise InputError(
        f"Line {row.line} may be names or data, since it holds both {fresh[0]!r} and "
        f"{values[0]!r}. Give --header {row.line}, or --header 0 if the columns have no names."
    )
