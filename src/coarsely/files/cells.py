"""A text file or a sheet as a grid of text, before anything is known about its columns."""

import re
from collections.abc import Generator, Iterable, Iterator
from typing import Protocol, TypeAlias

import polars as pl

from coarsely.data.levels import BLANKS, NUMBER_GAPS

# These columns go with the cells. They clash with no name, since no name holds a line break.
LINE = "\nline"
N_CELLS = "\ncells"

COMMENT_MARKS = ("#", "%", "//", "```")

Types: TypeAlias = list[type[pl.DataType]]

_VALUE = re.compile(r"[-+(\u2212$€£¥ ]*[.,]?\d[\d.,:/' \u00a0T+-]*([eE][-+]?\d+)?[ %$€£)Z]*")


class Row:
    """The trimmed cells of a row that starts on `line` and ends before `next_line`."""

    def __init__(self, line: int, next_line: int, cells: Iterable[str | None]) -> None:
        self.line, self.next_line = line, next_line
        self.cells = [cell.strip(BLANKS) if cell else "" for cell in cells]
        self.filled = [i for i, cell in enumerate(self.cells) if cell]
        self.extent = self.filled[-1] + 1 if self.filled else 0

    @property
    def has_values(self) -> bool:
        return any(map(is_value, self.cells))

    def words_in(self, columns: Iterable[int]) -> int:
        """Count the words in the given columns."""
        return sum(is_word(self.cells[i]) for i in columns if i < self.extent)


class Grid(Protocol):
    separator: str | None
    """None in a sheet."""
    notes: list[str]

    def rows(self) -> Generator[Row]:
        """Yield the rows one by one, which suits only the first few."""

    def blocks(self, first_line: int, types: Types) -> Iterator[pl.DataFrame]:
        """Yield the rows from a line on, as a column for each of `types`, LINE and N_CELLS.

        A column may come as text instead of its type, and must if any of its cells is in doubt.
        """


def is_value(cell: str) -> bool:
    """Tell whether a cell looks like a number, a date or a time."""
    return _VALUE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Tell whether a cell is neither a value nor a missing value."""
    return not is_value(cell) and cell.lower() not in NUMBER_GAPS
