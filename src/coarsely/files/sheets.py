"""The cells of one sheet of a workbook."""

import io
import re
import zipfile
from collections.abc import Generator, Iterator
from functools import cache, partial, reduce
from itertools import chain
from typing import Any
from xml.etree import ElementTree

import fastexcel
import polars as pl

from coarsely.core.errors import InputError
from coarsely.data.written_numbers import ONE_GROUP
from coarsely.files.cells import LINE, N_CELLS, Row, Types

_NEW_ERROR = re.compile(rb"<v>#(?!N/A|DIV/0!|VALUE!|NUM!|REF!|NULL!|NAME\?)[A-Z_]+!?</v>")
_UNCALCULATED = re.compile(rb"(?:</f>|<f [^>]*/>)(?:<v ?/>|<v></v>)?</c>")
_FREE_CELLS = 10**7
"""The reader makes room for every cell up to the last, however few of them are filled."""


class SheetGrid:
    """The sheet that is named, or else the first visible one that holds a table."""

    separator: str | None = None

    def __init__(self, content: bytes, wanted: str | None) -> None:
        try:
            listed = fastexcel.read_excel(content).sheet_names
            names = listed if wanted is None else [_find(wanted, listed)]
            books = ((name, fastexcel.read_excel(_checked(content, name))) for name in names)
            loaded = ((book, _load(book, name, dtypes="string")) for name, book in books)
            first = next(loaded)
            book, sheet = next(filter(_holds_table, chain([first], loaded)), first)
            self._cells = _as_text(book, sheet)
        except (fastexcel.FastExcelError, zipfile.BadZipFile, KeyError) as error:
            raise InputError(
                f"This is not a workbook that can be read ({str(error).splitlines()[0]}). "
                "Save it again, or unpack it if it is a zip archive."
            ) from error
        self.notes = [f"Read the sheet {sheet.name!r}. --sheet picks another."] * (len(names) > 1)

    def rows(self) -> Generator[Row]:
        return (Row(n, n + 1, cells) for n, cells in enumerate(self._cells.iter_rows(), 1))

    def blocks(self, first_line: int, types: Types) -> Iterator[pl.DataFrame]:
        shape = {LINE: pl.int_range(1, pl.len() + 1), N_CELLS: pl.lit(len(types))}
        yield self._cells.with_columns(**shape).slice(first_line - 1)


def _find(wanted: str, names: list[str]) -> str:
    known = {str(number): name for number, name in enumerate(names, 1)}
    known |= {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        listing = ", ".join(map(repr, names))
        raise InputError(f"There is no sheet {wanted!r}. Give --sheet one of {listing}.")
    return known[wanted.casefold()]


def _holds_table(loaded: tuple[object, fastexcel.ExcelSheet]) -> bool:
    sheet = loaded[1]
    return sheet.width > 1 and sheet.height > 1 and sheet.visible == "visible"


def _checked(content: bytes, sheet: str) -> bytes:
    """Deal with the cells of an xlsx sheet that fastexcel would fail on, or take for empty."""
    archive = zipfile.ZipFile(io.BytesIO(content)) if content.startswith(b"PK") else None
    if archive is None or "xl/workbook.xml" not in archive.namelist():
        return content
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{part}"))
        for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    [entry] = (each for each in book.iterfind("{*}sheets/*") if each.get("name") == sheet)
    [key] = (value for name, value in entry.items() if name.endswith("}id"))
    [target] = (link.attrib["Target"] for link in links if link.get("Id") == key)
    path = target[1:] if target.startswith("/") else f"xl/{target}"
    xml = archive.read(path)
    for formula in _UNCALCULATED.finditer(xml):
        cell = xml[xml.rfind(b"<c ", 0, formula.start()) : formula.end()].decode()
        if 't="str"' not in cell or "<v" not in cell:  # empty text is a result like any other
            place = "".join(re.findall(' r="([A-Z0-9]+)', cell)[:1])
            raise InputError(
                f"Cell {place} holds a formula that was never calculated. "
                "Open the workbook in a spreadsheet program, and save it."
            )
    _check_extent(xml)
    if b't="e"' not in xml or not _NEW_ERROR.search(xml):
        return content
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as mended:
        for name in archive.namelist():
            part = _NEW_ERROR.sub(b"<v>#N/A</v>", xml) if name == path else archive.read(name)
            mended.writestr(name, part)
    return copy.getvalue()


def _check_extent(xml: bytes) -> None:
    filled = (
        pl.Series([xml.decode()]).str.extract_all(r'<(?:\w+:)?c r="[A-Z]+\d+"[^>/]*>').explode()
    )
    places = filled.str.extract_groups(r'"([A-Z]+)(\d+)"').struct
    last_row = places.field("2").cast(pl.Int64).fill_null(0).to_numpy().max(initial=0)
    letters = max(places.field("1").drop_nulls().unique(), key=lambda s: (len(s), s), default="")
    n_columns = reduce(lambda number, letter: 26 * number + ord(letter) - 64, letters, 0)
    if n_columns * last_row > _FREE_CELLS + 100 * len(filled):
        raise InputError(
            f"The sheet reaches to {letters}{last_row}, but has only {len(filled):,} cell(s). "
            "Delete the stray rows and columns, or copy the table to a new sheet."
        )


def _as_text(book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """Spell each cell so that it can be read in one way only, whatever its type."""
    load = partial(_load, book, sheet.name)
    typed = cache(lambda dtype: load(dtypes=dtype).to_polars())
    columns = {}
    for i, texts in enumerate(sheet.to_polars()):
        numbers = typed("float").to_series(i)  # as text, they were rounded to nine decimals
        rounded = texts.cast(pl.Float64, strict=False) != numbers
        texts = numbers.cast(pl.String).zip_with(rounded.fill_null(False), texts)
        # The number 1.234 becomes 1.2340. Only a true number, and not text, converts to a Boolean.
        if (doubtful := texts.str.contains(ONE_GROUP).fill_null(False)).any():
            texts = (texts + "0").zip_with(doubtful & typed("boolean")[:, i].is_not_null(), texts)
        # A duration comes as a moment near 1900, and only a cell read alone shows which it is.
        if (early := texts.str.contains(r"^(?:1899|190\d)-\S+ ").fill_null(False)).any():
            alone = load(skip_rows=early.arg_max(), n_rows=1).to_polars()
            if alone.dtypes[i] == pl.Duration:
                length = typed("duration").to_series(i).cast(pl.Int64)  # in milliseconds
                clock = length.cast(pl.Datetime("ms")).dt.strftime(" days %T%.f")
                texts = ((length // 86_400_000).cast(pl.String) + clock).fill_null(texts)
        columns[str(i)] = texts
    return pl.DataFrame(columns)


def _load(book: fastexcel.ExcelReader, name: str, **options: Any) -> fastexcel.ExcelSheet:
    options.setdefault("skip_rows", 0)
    return book.load_sheet(name, header_row=None, **options)  # type: ignore[no-any-return]
