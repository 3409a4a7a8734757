"""The cells of one sheet of a workbook."""

from collections.abc import Iterator
from itertools import islice

import fastexcel
import polars as pl

from coarsely.core.errors import InputError
from coarsely.io.cells import LINE, Row, trimmed_row


class SheetCells:
    """The sheet that is named, or else the first visible one that holds anything."""

    separator: str | None = None

    def __init__(self, content: bytes, wanted: str | None) -> None:
        try:
            book = fastexcel.read_excel(content)
            self.sheet_names = book.sheet_names
            for name in self.sheet_names if wanted is None else [self._find(wanted)]:
                sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
                if sheet.height and sheet.visible == "visible":
                    break
            numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float")
            pairs = zip(sheet.to_polars(), numbers.to_polars(), strict=True)
        except fastexcel.FastExcelError as error:
            raise InputError(
                f"This is not a workbook that can be read ({str(error).splitlines()[0]}). "
                "Save it again, or unpack it if it is a zip archive."
            ) from error
        self.name = sheet.name
        self._cells = pl.DataFrame({str(i): _in_full(*pair) for i, pair in enumerate(pairs)})

    def _find(self, wanted: str) -> str:
        known = {str(number): name for number, name in enumerate(self.sheet_names, 1)}
        known |= {name.casefold(): name for name in self.sheet_names}
        if wanted.casefold() not in known:
            listing = ", ".join(map(repr, self.sheet_names))
            raise InputError(f"There is no sheet {wanted!r}. Give --sheet one of {listing}.")
        return known[wanted.casefold()]

    def head(self, n_rows: int) -> list[Row]:
        texts = self._cells.fill_null("").iter_rows()
        rows = (trimmed_row(line, list(cells)) for line, cells in enumerate(texts, 1))
        return list(islice((row for row in rows if row.filled), n_rows))

    def blocks(self, first_line: int, width: int, least: int) -> Iterator[pl.DataFrame]:
        numbered = self._cells.with_columns(pl.int_range(1, pl.len() + 1).alias(LINE))
        yield numbered.slice(first_line - 1)


def _in_full(texts: pl.Series, numbers: pl.Series) -> pl.Series:
    """Put back the digits that fastexcel drops when it writes a number with nine decimals."""
    rounded = texts.cast(pl.Float64, strict=False) != numbers
    return numbers.cast(pl.String).zip_with(rounded.fill_null(False), texts)
