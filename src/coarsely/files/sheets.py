"""The cells of one sheet of a workbook."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import fastexcel
import polars as pl

from coarsely.core.errors import InputError
from coarsely.data.written_numbers import ONE_GROUP
from coarsely.files.cells import LINE, Row, trimmed_row


class SheetCells:
    """The sheet that is named, or else the first visible one that holds a table."""

    separator: str | None = None

    def __init__(self, content: bytes, wanted: str | None) -> None:
        try:
            book = fastexcel.read_excel(content)
            self.sheet_names = book.sheet_names
            load = partial(book.load_sheet, header_row=None, skip_rows=0)
            names = self.sheet_names if wanted is None else [self._find(wanted)]
            sheets = (load(name, dtypes="string") for name in names)
            tables = (s for s in sheets if s.width > 1 and s.height > 1 and s.visible == "visible")
            sheet = next(tables, None) or load(names[0], dtypes="string")
            pairs = zip(
                sheet.to_polars(), load(sheet.name, dtypes="float").to_polars(), strict=True
            )
            columns = [_in_full(texts, numbers) for texts, numbers in pairs]
            if any(column.str.contains(ONE_GROUP).any() for column in columns):
                # Only a cell that holds a true number, and not text, converts to a Boolean.
                truths = load(sheet.name, dtypes="boolean").to_polars()
                columns = list(map(_unmistakable, columns, truths))
        except fastexcel.FastExcelError as error:
            raise InputError(
                f"This is not a workbook that can be read ({str(error).splitlines()[0]}). "
                "Save it again, or unpack it if it is a zip archive."
            ) from error
        self.name = sheet.name
        self._cells = pl.DataFrame({str(i): column for i, column in enumerate(columns)})

    def _find(self, wanted: str) -> str:
        known = {str(number): name for number, name in enumerate(self.sheet_names, 1)}
        known |= {name.casefold(): name for name in self.sheet_names}
        if wanted.casefold() not in known:
            listing = ", ".join(map(repr, self.sheet_names))
            raise InputError(f"There is no sheet {wanted!r}. Give --sheet one of {listing}.")
        return known[wanted.casefold()]

    def head(self, n_rows: int) -> list[Row]:
        texts = self._cells.fill_null("").iter_rows()
        rows = (trimmed_row(line, line + 1, list(cells)) for line, cells in enumerate(texts, 1))
        return list(islice((row for row in rows if row.filled), n_rows))

    def blocks(self, first_line: int, width: int, least: int) -> Iterator[pl.DataFrame]:
        numbered = self._cells.with_columns(pl.int_range(1, pl.len() + 1).alias(LINE))
        yield numbered.slice(first_line - 1)


def _in_full(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Put back the digits that fastexcel drops when it writes a number with nine decimals."""
    rounded = texts.cast(pl.Float64, strict=False) != numbers
    return numbers.cast(pl.String).zip_with(rounded.fill_null(False), texts)


def _unmistakable(texts: pl.Series, truths: pl.Series) -> pl.Series:
    """Write the number 1.234 as 1.2340, so that only the text 1.234 can be read in two ways."""
    doubtful = texts.str.contains(ONE_GROUP).fill_null(False) & truths.is_not_null()
    return (texts + "0").zip_with(doubtful, texts)
