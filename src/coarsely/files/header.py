"""Decide where a table starts, and what its columns are called."""

import re
import statistics
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise, takewhile
from typing import NamedTuple

from coarsely.core.errors import InputError
from coarsely.files.cells import COMMENT_MARKS, Row, is_value, is_word

_NO_NAME = re.compile(r"(Unnamed: \d+(_level_\d)?)?")
_PLACEHOLDER = re.compile(r"(x|v|f|c|var|col|column|field)[ _]?\d+", re.IGNORECASE)
_ROWS_JUDGED, _CELLS_JUDGED, _COLUMNS_JUDGED = 200, 100_000, 300
_LAST_TITLE_ROW = 25


class Layout(NamedTuple):
    names: list[str]
    """One for each cell of a row, and empty where the header gives none."""
    header: list[str]
    """The cells of the header's first row, if there is a header."""
    first_line: int
    """The line on which the data starts."""
    numeric: set[int]
    """The columns that hold mostly numbers or dates."""
    sample: list[Row]
    """The first rows of data."""
    notes: list[str]


def find_layout(all_rows: Iterable[Row], header_line: int | None) -> Layout:
    """Find the table under any titles. `header_line` overrules the search; 0 means no header."""
    rows = _first_rows(all_rows, header_line or 0)
    if header_line:
        if not rows or rows[0].line != header_line:
            raise InputError(f"Line {header_line} is empty, so --header {header_line} cannot be.")
        return _under_header(rows, _numeric_columns(rows), [], forced=True)
    if not rows:
        raise InputError("The file is empty. Check the export that made it.")
    width = _usual_width(rows)
    start = _past_comments(rows, width)
    numeric = _numeric_columns(rows[start:])
    top = start + _top_row(rows[start:], width, numeric)
    if header_line is None and _is_header(rows[top], rows[top + 1 :], numeric):
        return _under_header(rows[top:], numeric, _titles(top), forced=False)
    # With no header, only what cannot be a row of the table is a title.
    at = next((i for i in range(start, top) if _is_data(rows[i], width)), top)
    if header_line is None and at > start and rows[at - 1].line + 1 == rows[at].line:
        raise InputError(
            f"Line {rows[at].line} has {width} cell(s), and the line above names "
            f"{len(rows[at - 1].filled)} column(s). Correct the names, or give --separator, or "
            "--header 0 if that line is a title."
        )
    notes = [*_titles(at), "The columns have no names, so they are column_1, column_2, ..."]
    return Layout([""] * width, [], rows[at].line, numeric, rows[at:], notes)


def clean_name(name: str) -> str:
    name = re.sub(r"\s*\n\s*", " ", unicodedata.normalize("NFC", name).strip())
    return name + "_" if re.fullmatch(r"\*|\^.*\$", name) else name  # polars sees a pattern there


def distinct_names(given: list[str]) -> tuple[list[str], list[str]]:
    """Name the columns that have no name, and number repeats. Return the names and notes."""
    names, notes, taken, seen = [], [], set(given), Counter[str]()
    for position, own in enumerate(given, 1):
        name, seen[own] = own, seen[own] + 1
        if not own or seen[own] > 1:
            name = f"{own}_{seen[own]}" if own else f"column_{position}"
            while name in taken:
                name += "_"
            taken.add(name)
            if own:
                notes.append(f"The name {own!r} is used again, so column {position} is {name!r}.")
        names.append(name)
    return names, notes[:5]


def _first_rows(rows: Iterable[Row], first_line: int) -> list[Row]:
    first, n_cells = [], 0
    for row in rows:
        if row.filled and row.line >= first_line:
            first.append(row)
            n_cells += len(row.cells)
        if len(first) == _ROWS_JUDGED or (len(first) > _LAST_TITLE_ROW and n_cells > _CELLS_JUDGED):
            break
    return first


def _titles(count: int) -> list[str]:
    return [f"Left out {count} row(s) above the table."] if count else []


def _under_header(rows: list[Row], numeric: set[int], notes: list[str], *, forced: bool) -> Layout:
    levels, poor = [rows[0]], not forced and not _tells_apart(rows[0].cells)
    for i, row in enumerate(rows[1:5], 2):
        if not _continues_header(row, rows[i:], numeric, expected=poor or len(levels) > 1):
            break
        levels.append(row)
    top, body = rows[0], rows[len(levels) :]
    names = ["" if _NO_NAME.fullmatch(name) else clean_name(name) for name in _names(levels)]
    if len(levels) > 1:
        notes = [*notes, f"Lines {top.line} to {levels[-1].line} are the header."]
    if len(body) > 1 and all(  # R numbers the rows, and gives that column no cell in the header
        row.extent == len(names) + 1 and row.cells[0] == str(n) for n, row in enumerate(body, 1)
    ):
        names.insert(0, "")
    elif body and all(row.extent <= len(names) for row in body):
        names += [""] * (_usual_width(body) - len(names))  # a separator ends each row
    return Layout(names, top.cells, levels[-1].next_line, numeric, body, notes)


def _continues_header(row: Row, below: list[Row], numeric: set[int], *, expected: bool) -> bool:
    """Tell a row of units, of dashes or of more names from the first row of data."""
    if all(re.fullmatch(r"[-=+:| ]*", cell) for cell in row.cells):
        return not any(other.cells == row.cells for other in below)
    words, n_misplaced = _new_words(row, below), row.words_in(numeric)
    if row.has_values or not n_misplaced or len(words) < row.words_in(row.filled):
        return False
    return expected or len(words) == n_misplaced


def _tells_apart(names: list[str]) -> bool:
    given = list(filter(None, names))
    n_placeholders = sum(bool(_PLACEHOLDER.fullmatch(name)) for name in given)
    return len(set(given)) == len(given) > 2 * n_placeholders


def _names(levels: list[Row]) -> list[str]:
    """Take the first level of a header that tells the columns apart, or else join the levels."""
    top, last = levels[0].cells, levels[-1]
    full = [row.cells for row in levels if row.words_in(row.filled) >= len(levels[0].filled)]
    joined = top
    if len(set(top)) < len(top) and len(full) > 1:
        joined = [
            " ".join(dict.fromkeys(filter(None, parts))) for parts in zip(*full, strict=False)
        ]
    names = next(filter(_tells_apart, full), joined) if len(levels) > 1 else top
    # pandas gives the name of the index a row of its own.
    return [last.cells[0], *names[1:]] if len(levels) > 2 and last.filled == [0] else names


def _usual_width(rows: list[Row]) -> int:
    """Return the commonest number of cells. Rows of one or two, as titles are, count for less."""
    votes: Counter[int] = Counter()
    for row in rows:
        votes[len(row.cells)] += 0 if row.cells[0].startswith(COMMENT_MARKS) else 1
    return max(votes, key=lambda width: (votes[width] * min(width, 3), width))


def _past_comments(rows: list[Row], width: int) -> int:
    """Skip the comments at the top. A row that starts with # and fits the table is not one."""
    for i, (row, below) in enumerate(pairwise([*rows, rows[-1]])):
        if row.cells[0] == "#" and len(row.cells) == width + 1 and not below.words_in(below.filled):
            rows[i] = Row(row.line, row.next_line, row.cells[1:])  # NumPy's header
            return i
        fits = len(row.cells) == width and len(row.filled) > width / 2
        if not row.cells[0].startswith(COMMENT_MARKS) or (fits and row.cells[0] not in ("%", "//")):
            return i
    return 0


def _is_data(row: Row, width: int) -> bool:
    return len(row.cells) == width and row.has_values


def _numeric_columns(rows: list[Row]) -> set[int]:
    body = [row for row in rows if len(row.filled) > 1] or rows
    balance: Counter[int] = Counter()
    for row in body[len(body) // 3 :][:30] if len(body) > 3 else body[-1:]:
        for i, cell in enumerate(row.cells[:_COLUMNS_JUDGED]):
            balance[i] += is_value(cell) or -is_word(cell)
    return {i for i, count in balance.items() if count > 0}


def _top_row(rows: list[Row], width: int, numeric: set[int]) -> int:
    """Return the likeliest header among the rows down to the first that is as full as most."""
    sizes = [len(row.filled) for row in rows if len(row.cells) == width and len(row.filled) > 1]
    usual, left = statistics.median_high(sizes or [1]), min(row.filled[0] for row in rows)

    def fullness(row: Row) -> int:
        unnamed_index = len(row.filled) > 1 and not row.cells[left]
        return len(row.filled) + unnamed_index

    def likeness(i: int) -> tuple[bool, int, bool, bool]:
        size, n_names = fullness(rows[i]), rows[i].words_in(numeric)
        return size > usual / 2 or n_names > 1, n_names, size >= usual, rows[i].extent <= width

    # Titles may be as wide as the table. Then an empty row parts them from it.
    for i, (above, row) in enumerate(pairwise(rows[:-1][:_LAST_TITLE_ROW]), 1):
        parted = row.line > above.line + 1 and rows[i + 1].has_values and fullness(row) >= usual
        if (
            parted
            and row.words_in(numeric) == len(numeric) > 0
            and _are_titles(rows[:i], row, numeric)
        ):
            return i
    n_small = len(list(takewhile(lambda row: fullness(row) < usual or row.extent > width, rows)))
    return max(range(n_small % len(rows) + 1), key=likeness)


def _are_titles(rows: list[Row], header: Row, numeric: set[int]) -> bool:
    """Tell rows such as "Exported by, Ann" from a table's top, in which data follows the names."""
    data = [row for row in rows if len(row.filled) > 1 and not row.words_in(numeric)]
    labelled = all(is_word(row.cells[0]) for row in data)
    return len(data) < 3 and labelled and all(row.cells != header.cells for row in rows)


def _new_words(row: Row, below: list[Row]) -> list[str]:
    """Return the words of a row that do not come again in their columns."""
    others = [other.cells for other in below if other.cells != row.cells]
    words = [(i, cell) for i, cell in enumerate(row.cells) if is_word(cell)]
    return [cell for i, cell in words if all(cells[i : i + 1] != [cell] for cells in others)]


def _is_header(row: Row, below: list[Row], numeric: set[int]) -> bool:
    if not below or row.words_in(numeric):
        return True
    values, words = list(filter(is_value, row.cells)), _new_words(row, below)
    if not values:
        return len(words) >= row.words_in(row.filled) / 2 > 0
    wholes = [int(cell) for cell in values if cell.isdecimal() and len(cell) <= 4]
    steps = {after - before for before, after in pairwise(wholes)}
    counting = len(wholes) == len(values) and len(steps) == 1 and min(steps) > 0
    if counting and ((words and steps == {1}) or (len(wholes) > 2 and 1700 <= wholes[0] <= 2100)):
        return True  # years, or numbered questions
    if not words:  # data, unless these are the positions that pandas writes for want of names
        decimals = any("." in cell for other in below[:5] for cell in other.cells)
        return decimals and row.cells == list(map(str, range(len(row.cells))))
    raise InputError(
        f"Line {row.line} may be names or data, since it holds both {words[0]!r} and "
        f"{values[0]!r}. Give --header {row.line}, or --header 0 if the columns have no names."
    )
