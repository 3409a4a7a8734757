"""Read a table from a file as people save it. Every command reads through here."""

import copy
import warnings
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple, Self

import polars as pl

from coarsely.core.errors import InputError
from coarsely.core.types import DateOrder, DecimalMark, Kind
from coarsely.data.schema import Notation, Schema, find_column
from coarsely.files.cells import LINE
from coarsely.files.column_types import ColumnTyper
from coarsely.files.delimited import TextGrid
from coarsely.files.formats import find_format
from coarsely.files.header import clean_name
from coarsely.files.options import ReadOptions
from coarsely.files.parquet import ParquetRows
from coarsely.files.rows import ANOTHER_TABLE, GridRows
from coarsely.files.sources import STANDARD_INPUT, open_bytes, read_ahead
from coarsely.files.statistical import READERS, StatisticalRows
from coarsely.files.stored import decoded


def read_table(
    path: str | PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    quote: str | None = None,
    header: int | None = None,
    decimal: DecimalMark | None = None,
    dates: DateOrder | None = None,
    missing: Sequence[str] | str = (),
    category: Sequence[str] | str = (),
    keep_empty_rows: bool = False,
) -> pl.DataFrame:
    """Read a table from text, a workbook, Parquet, SAS, Stata or SPSS, as the commands do.

    Every cell of a column takes part in deciding its type. A file that can be read in two ways
    raises an `InputError` that names the line, and the argument that settles it.

    Args:
        path: The file (perhaps gzipped), a folder of Parquet files, or "-" for standard input.
        sheet: A workbook's sheet, by name or by number from 1.
        encoding: Needed for text that is not UTF-8, UTF-16 or cp1252.
        separator: The character between cells, "tab" or "space".
        quote: The character around cells, or "none".
        header: The line that names the columns, from 1. With 0 they are `column_1`, and so on.
        decimal: Whether 1,234 has a decimal "comma", or the decimal mark is a "point".
        dates: Whether 03/04/2025 is "dmy" or "mdy".
        missing: More spellings of a missing value.
        category: Columns to read as text, whatever they hold.
        keep_empty_rows: Read an empty row as missing values, instead of leaving it out.

    Examples:
        >>> import pathlib, tempfile
        >>> path = pathlib.Path(tempfile.mkdtemp(), "loans.csv")
        >>> _ = path.write_text("Loans in March\\n\\nzip;amount\\n01234;1.500,25\\n20095;NA\\n")
        >>> read_table(path).rows()
        [('01234', 1500.25), ('20095', None)]
    """
    words, texts = (
        (each,) if isinstance(each, str) else tuple(each) for each in (missing, category)
    )
    sheet = None if sheet is None else str(sheet)
    options = ReadOptions(
        sheet, encoding, separator, quote, header, decimal, dates, words, texts, keep_empty_rows
    )
    with TableFile(Path(path), options) as file:
        table = file.read()
    for note in file.notes:
        if note.endswith(f"{ANOTHER_TABLE}."):
            warnings.warn(f"{path}: {note}", stacklevel=2)
    return table


class Batch(NamedTuple):
    typed: pl.DataFrame
    verbatim: pl.DataFrame
    """The columns to keep, as the file holds them."""


class TableFile:
    """An open file whose header has been found. Read it whole, or in batches of bounded size."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self._label = "standard input" if str(path) == STANDARD_INPUT else str(path)
        self._options = options
        with self._blaming(), ExitStack() as stack:
            source = path if path.is_dir() else stack.enter_context(open_bytes(path))
            self._rows = _open_rows(source, path, options)
            self._stack = stack.pop_all()
        self.names = self._rows.names
        self._typer = ColumnTyper(options, self._rows.separator)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @property
    def notes(self) -> list[str]:
        """What was left out or taken for granted so far."""
        return [*self._rows.notes, *self._typer.notes]

    @property
    def notation(self) -> Notation:
        return self._typer.notation

    def find(self, name: str) -> str:
        """Return the file's name for a column, which may be given in another letter case."""
        with self._blaming():
            return self._match(name) or self.names[find_column(self.names, name)]

    def read(
        self,
        *,
        only: Collection[str] | None = None,
        drop: Collection[str] = (),
        needed: Collection[str] = (),
        category: Collection[str] = (),
    ) -> pl.DataFrame:
        """Read all rows. An unnamed index is left out, unless it is `needed` or among `only`."""
        texts: dict[str, Kind]
        texts = {self.find(name): "category" for name in (*self._options.category, *category)}
        unwanted, kept = set(map(self.find, drop)), set(map(self.find, [*needed, *(only or ())]))
        with self._blaming():
            wanted = (set(self.names) if only is None else kept) - unwanted
            blocks = list(self._filled_blocks(wanted, texts))
            if blocks[0].dtypes != blocks[-1].dtypes:  # plain numbers gave way to something else
                blocks.clear()
                blocks += self._filled_blocks(wanted, wanted)
            cells = pl.concat(blocks, rechunk=False)
            if only is None:
                unwanted |= set(self._rows.spare_columns(cells)) - kept
            names = [name for name in self.names if name in wanted and name not in unwanted]
            if not names:
                raise InputError("No column is left to read.")
            return self._convert(cells[[*names, LINE]], texts)

    def batches(
        self, schema: Schema, columns: Collection[int], keep: Collection[str] = ()
    ) -> Iterator[Batch]:
        """Read some columns of a model as it did in fitting, and those to `keep` as they are."""
        if not schema.named and len(self.names) != len(schema.names):
            raise InputError(
                f"The model was fitted on {len(schema.names)} columns with no names, and the file "
                f"has {len(self.names)}. Give a file of those columns alone, in their order."
            )
        names = list(map(str, schema.names)) if schema.named else self.names
        kinds = {names[j]: schema.kinds[j] for j in columns}
        absent = [name for name in kinds if self._match(name) is None]
        if absent:
            raise InputError(
                f"{self._label}: The model needs the column(s) {', '.join(map(repr, absent))}, "
                f"which the file lacks. It has {', '.join(map(repr, self.names[:20]))}. Add or "
                "rename them, or give --header LINE if the names are on another line."
            )
        self._typer = ColumnTyper(self._options, self._rows.separator, schema)
        sources = {name: self.find(name) for name in kinds}
        as_text = {*keep, *(sources[name] for name, kind in kinds.items() if kind != "number")}
        with self._blaming():
            for cells in read_ahead(self._filled_blocks({*sources.values(), *keep}, as_text)):
                chosen = {name: cells[source] for name, source in sources.items()}
                typed = self._convert(pl.DataFrame({**chosen, LINE: cells[LINE]}), kinds)
                kept = pl.DataFrame([decoded(cells[name]) for name in keep])
                yield Batch(typed if kinds else cells.select(LINE), kept)  # keep the height

    def split(self) -> list[Self]:
        """Return a reader for each block of Parquet, which another process can take and read.

        The first block settles what the whole file would have, so that all are read alike.
        """
        assert isinstance(self._rows, ParquetRows)
        readers: list[Self] = []
        for rows in self._rows.split() or [self._rows]:
            reader = copy.copy(self)
            reader._rows = rows
            if not readers:
                reader.read()
            reader._typer = ColumnTyper(self._options, None, Schema((), (), True, self.notation))
            readers.append(reader)
        return readers

    def _filled_blocks(
        self, only: Collection[str], as_text: Collection[str]
    ) -> Iterator[pl.DataFrame]:
        empty = True
        for cells in self._rows.blocks(only, as_text):
            if cells.height:
                empty = False
                yield cells
        if empty:
            raise InputError("The table has names but no rows. Check the export that made it.")

    def _convert(self, cells: pl.DataFrame, kinds: Mapping[str, Kind]) -> pl.DataFrame:
        if isinstance(self._rows, GridRows):
            return self._typer.convert(cells, kinds)
        return self._typer.convert(self._rows.typed(cells, kinds), kinds, otherwise="category")

    def _match(self, name: str) -> str | None:
        if name in self.names:
            return name
        wanted = clean_name(name).casefold()
        alike = [own for own in self.names if own.casefold() == wanted]
        return alike[0] if len(alike) == 1 else None

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        """Turn whatever is wrong with the file into one message that starts with its name."""
        try:
            yield
        except InputError as error:
            raise type(error)(f"{self._label}: {error}") from None
        except UnicodeError as error:
            raise InputError(
                f"{self._label}: The text is not all in one encoding that can be told ({error}). "
                "Name it with --encoding, or save the file as UTF-8."
            ) from error
        except (OSError, EOFError, zlib.error, pl.exceptions.ComputeError) as error:
            cause = (
                getattr(error, "strerror", None) or f"The file is damaged or cut short ({error})"
            )
            raise InputError(f"{self._label}: {cause}.") from error


def _open_rows(
    source: IO[bytes] | Path, path: Path, options: ReadOptions
) -> GridRows | ParquetRows | StatisticalRows:
    if isinstance(source, Path) or (name := find_format(source)) == "Parquet":
        return ParquetRows(source)
    if name == "text":
        return GridRows(TextGrid(source, options), options)
    if name == "workbook":
        from coarsely.files.sheets import SheetGrid

        return GridRows(SheetGrid(source.read(), options.sheet), options)
    if name in READERS:
        return StatisticalRows(source, name, path, options.encoding)
    raise InputError(
        f"This file's format is {name}, which cannot be read. Save the table as CSV or Parquet."
    )
