"""The rows of a file's table, under their column names, in blocks of bounded size."""

import re
from collections.abc import Iterator
from typing import IO

import polars as pl

from coarsely.files.cells import BLANKS, LINE, Cells
from coarsely.files.header import find_layout
from coarsely.files.options import ReadOptions
from coarsely.files.sources import starts_with

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


class TextRows:
    """A text file or a sheet, without its titles, its empty rows and a last row of totals."""

    def __init__(self, stream: IO[bytes], options: ReadOptions) -> None:
        self.notes: dict[str, None] = {}
        self._keep_empty, self._n_empty = options.keep_empty_rows, 0
        self._cells = self._open(stream, options)
        self.separator = self._cells.separator
        self._layout = find_layout(self._cells, options.header)
        given = self._layout.names
        self.names = [name or _free_name(i, given) for i, name in enumerate(given, 1)]
        if self._layout.titles:
            self.notes[f"Left out {self._layout.titles} row(s) above the table."] = None
        if not self._layout.has_header:
            self.notes["The columns have no names, so they are column_1, column_2, ..."] = None

    def _open(self, stream: IO[bytes], options: ReadOptions) -> Cells:
        if starts_with(stream, *_WORKBOOKS):
            from coarsely.files.sheets import SheetCells

            sheet = SheetCells(stream.read(), options.sheet)
            if options.sheet is None and len(sheet.sheet_names) > 1:
                self.notes[f"Read the sheet {sheet.name!r}. --sheet picks another."] = None
            return sheet
        from coarsely.files.delimited import DelimitedCells

        text = DelimitedCells(stream, options)
        if options.encoding is None and text.encoding == "cp1252":
            self.notes["Read the text as cp1252. --encoding names another encoding."] = None
        return text

    def blocks(self) -> Iterator[pl.DataFrame]:
        layout, previous = self._layout, None
        for cells in self._cells.blocks(layout.first_line, len(self.names), layout.least_cells):
            cells.columns = [*self.names, LINE]
            if not self._keep_empty and len(self.names) > 1:  # one column's gaps are empty rows
                cells = self._without_empty_rows(cells)
            if cells.height:
                if previous is not None:
                    yield previous
                previous = cells
        if self._n_empty:
            self.notes[
                f"Left out {self._n_empty:,} empty row(s). --keep-empty-rows reads them as "
                "missing values."
            ] = None
        if previous is not None:
            yield self._without_footer(previous)

    def _without_empty_rows(self, cells: pl.DataFrame) -> pl.DataFrame:
        empty = _empty_lines(cells)
        self._n_empty += len(empty)
        return cells.filter(~cells[LINE].is_in(empty.implode())) if len(empty) else cells

    def _without_footer(self, cells: pl.DataFrame) -> pl.DataFrame:
        if len(self.names) == 1 and not self._keep_empty:
            last = cells.filter(cells.to_series().is_not_null())[LINE].max()
            return cells.filter(cells[LINE] <= (last or 0))
        *texts, line = cells.row(-1)
        label, *sums = [text for text in texts if text and text.strip(BLANKS)] or [""]
        if (
            _TOTAL.fullmatch(label.strip(BLANKS))
            and sums
            and all(re.search(r"\d", text) for text in sums)
            and cells.height > 2
            and (cells.to_series(texts.index(label)) == label).sum() == 1
        ):
            self.notes[f"Left out line {line}, a row of totals."] = None
            return cells.head(-1)
        return cells

    def spare_columns(self, cells: pl.DataFrame) -> list[str]:
        """Name the columns with no name of their own that are empty, or are the index."""
        unnamed = [
            name for name, own in zip(self.names, self._layout.names, strict=True) if not own
        ]
        empty = [name for name in unnamed if _is_blank(cells[name]).all()]
        first = next((name for name in self.names if name not in empty), None)
        if self._layout.has_header and first in unnamed:
            self.notes[f"Left out {first}, an index with no name."] = None
            return [*empty, first]
        return empty


def _free_name(position: int, taken: list[str]) -> str:
    name = f"column_{position}"
    while name in taken:
        name += "_"
    return name


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars_start(BLANKS).fill_null("") == ""


def _empty_lines(cells: pl.DataFrame) -> pl.Series:
    for name in cells.columns[:-1]:
        blank = _is_blank(cells[name])
        if not blank.any():
            return cells[LINE].clear()
        if not blank.all():
            cells = cells.filter(blank)
    return cells[LINE]
