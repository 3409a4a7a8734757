"""The rows of a file's table, under their column names, in blocks of bounded size."""

import re
from collections.abc import Iterator, Mapping
from typing import IO, Any

import polars as pl

from coarsely.core.errors import InputError
from coarsely.core.types import Kind
from coarsely.io.cells import BLANKS, LINE, Cells
from coarsely.io.header import clean_name, find_layout
from coarsely.io.options import ReadOptions
from coarsely.io.sources import starts_with

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_PARQUET_CELLS = 4_000_000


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
            from coarsely.io.sheets import SheetCells

            sheet = SheetCells(stream.read(), options.sheet)
            if options.sheet is None and len(sheet.sheet_names) > 1:
                self.notes[f"Read the sheet {sheet.name!r}. --sheet picks another."] = None
            return sheet
        from coarsely.io.delimited import DelimitedCells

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


class ParquetRows:
    """A Parquet file, whose columns have their types already."""

    separator = None

    def __init__(self, stream: IO[bytes]) -> None:
        self.notes: dict[str, None] = {}
        self._frame = pl.scan_parquet(stream)
        self.names = [clean_name(name) for name in self._frame.collect_schema().names()]
        if len(set(self.names)) < len(self.names):
            raise InputError("Two columns have names that differ only in spaces. Rename one.")

    def blocks(self) -> Iterator[pl.DataFrame]:
        n_rows = self._frame.select(pl.len()).collect().item()
        height = max(1, _PARQUET_CELLS // max(len(self.names), 1))
        for first in range(0, n_rows, height):
            cells = self._frame.slice(first, height).collect()
            cells.columns = self.names
            yield cells.with_columns(pl.int_range(first + 1, first + 1 + pl.len()).alias(LINE))

    def spare_columns(self, cells: pl.DataFrame) -> list[str]:
        return [name for name in self.names if re.fullmatch(r"__index_level_\d+__", name)]

    def as_stored(self, cells: pl.DataFrame, kinds: Mapping[str, Kind]) -> pl.DataFrame:
        """Keep the stored types, but for categories and codes, which become text."""
        return pl.DataFrame(_stored(column, kinds.get(column.name)) for column in cells)


def _stored(column: pl.Series, kind: Kind | None) -> pl.Series:
    if column.dtype in (pl.Categorical, pl.Enum):
        return column.cast(pl.String)
    whole = column.dtype.is_integer() or (column.dtype == pl.Decimal and not column.dtype.scale)  # type: ignore[attr-defined]
    if whole and (kind == "category" or _is_too_long(column)):
        return column.cast(pl.Float64 if kind == "number" else pl.String)
    if kind == "category" and column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.Float64) if column.dtype == pl.Decimal else column


def _is_too_long(wholes: pl.Series) -> bool:
    ends: list[Any] = [wholes.min(), wholes.max()]
    return any(abs(end or 0) > 2**53 for end in ends)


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
