"""A text file or a sheet as a grid of text, before anything is known about its columns."""

from collections.abc import Iterator
from typing import NamedTuple, NoReturn, Protocol

import polars as pl

from coarsely.core.errors import InputError

LINE = "\nline"
"""The column of line numbers that goes with the cells. No name in a header holds a line break."""

HEAD_ROWS = 200
BLANKS = " \t\r\n\0\u00a0\u202f\u200b\ufeff"


class Row(NamedTuple):
    line: int
    next_line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def extent(self) -> int:
        """The number of cells up to the last one that is filled."""
        return next((i for i in range(len(self.cells), 0, -1) if self.cells[i - 1]), 0)


class Cells(Protocol):
    separator: str | None
    """None in a sheet."""

    def head(self, n_rows: int) -> list[Row]:
        """Return the first rows that hold anything, with their cells trimmed."""

    def blocks(self, first_line: int, width: int, least: int) -> Iterator[pl.DataFrame]:
        """Yield the rows from a line on, as the text columns "0", "1", ... and LINE.

        A row must have at least `least` cells, and nothing in those past `width`.
        """


def trimmed_row(line: int, next_line: int, cells: list[str]) -> Row:
    return Row(line, next_line, [cell.strip(BLANKS) for cell in cells])


def refuse_ragged(line: int, found: int, width: int) -> NoReturn:
    remedy = "Put quotes around a cell that holds the separator" if found > width else "Fill it up"
    raise InputError(
        f"Line {line} has {found} cell(s), but the table has {width} column(s). {remedy}, or give "
        "--separator or --header LINE if the table was misjudged."
    )
