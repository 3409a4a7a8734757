"""The rows of a Parquet file, or of a folder of them. The columns have their types already."""

import copy
import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple, Self, TypeAlias
from urllib.parse import unquote

import polars as pl
import polars.selectors as cs

from coarsely.core.errors import InputError
from coarsely.core.threads import spans
from coarsely.core.types import EXACT_INTEGERS, Kind
from coarsely.files.cells import LINE
from coarsely.files.header import clean_name, distinct_names
from coarsely.files.sources import folder_files, is_parquet
from coarsely.files.stored import as_stored

_BLOCK_CELLS = 8_000_000
_WHOLE = re.compile("0|-?[1-9][0-9]{0,14}")
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
_LOGS = {"Delta Lake": "_delta_log", "Iceberg": "metadata/*.metadata.json", "Hudi": ".hoodie"}
"""What marks a table whose folder also holds the files that it has deleted."""

# Without this, polars fails on any file that has a column in a time zone such as +05:30.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

_Source: TypeAlias = IO[bytes] | Path


class _Block(NamedTuple):
    source: _Source
    rows: slice
    lines_before: int


class _Survey(NamedTuple):
    schema: pl.Schema
    n_rows: int
    codes: set[str]


class ParquetRows:
    """Blocks of bounded size. In a folder, a subfolder such as `year=2025` adds a column."""

    separator = None

    def __init__(self, source: _Source) -> None:
        self.notes: dict[str, None] = {}
        self._folder = source.absolute() if isinstance(source, Path) else None
        sources = [source] if self._folder is None else self._files(self._folder)
        keys = (pair for each in sources for pair in self._keys(each).items())
        self._text_keys = {
            name for name, text in keys if not _WHOLE.fullmatch("0" if text is None else text)
        }
        surveys = [self._survey(each) for each in sources]
        self._schema = self._common_schema(sources, [each.schema for each in surveys])
        self._codes = set[str]().union(*(each.codes for each in surveys))
        self.names, renamed = distinct_names(list(map(clean_name, self._schema)))
        self.notes |= dict.fromkeys(renamed)
        self._blocks: list[_Block] = []
        n_lines = 0
        for each, (_, n_rows, _) in zip(sources, surveys, strict=True):
            n_blocks = 1 + n_rows * len(self.names) // _BLOCK_CELLS
            runs = spans(n_rows, max(1, -(-n_rows // n_blocks)))
            self._blocks += [_Block(each, rows, n_lines + rows.start) for rows in runs]
            n_lines += n_rows

    def split(self) -> list[Self]:
        """Return a reader for each block."""
        readers = [copy.copy(self) for _ in self._blocks]
        for reader, block in zip(readers, self._blocks, strict=True):
            reader._blocks = [block]
        return readers

    def blocks(self, only: Collection[str], as_text: Collection[str]) -> Iterator[pl.DataFrame]:
        columns = []
        for name, (stored, dtype) in zip(self.names, self._schema.items(), strict=True):
            if name in only:
                if getattr(dtype, "precision", 0) > 38:
                    raise InputError(
                        f"Column {name!r} holds decimals of over 38 digits, which cannot be read. "
                        f"Store it as a double, or give --drop {name!r}."
                    )
                columns.append(cs.by_name(stored).cast(dtype).alias(name))
        for source, rows, before in self._blocks:
            with self._blaming(source):
                cells = self._scan(source)[rows].select(columns).collect()
            yield cells.with_columns(pl.int_range(before + 1, before + 1 + pl.len()).alias(LINE))

    def spare_columns(self, cells: pl.DataFrame) -> list[str]:
        index = r"__index_level_\d+__|__null_dask_index__"
        return [name for name in self.names if re.fullmatch(index, name)]

    def typed(self, cells: pl.DataFrame, kinds: Mapping[str, Kind]) -> pl.DataFrame:
        codes: dict[str, Kind] = dict.fromkeys(self._codes, "category")
        return as_stored(cells, codes | dict(kinds))

    def _files(self, folder: Path) -> list[_Source]:
        for name, log in _LOGS.items():
            if any(next(each.glob(log), None) for each in (folder, *folder.parents[:4])):
                raise InputError(
                    f"The folder is of a table in {name} format, so its files may hold deleted "
                    "rows. Export the table to plain Parquet."
                )
        files = {path: is_parquet(path) for path in folder_files(folder)}
        if not any(files.values()):
            raise InputError("The folder holds no Parquet file. Name a file, or another folder.")
        if others := [path.name for path, wanted in files.items() if not wanted]:
            text = f"Left out {len(others):,} file(s) that are not Parquet, such as {others[0]}."
            self.notes[text] = None
        return [path for path, wanted in files.items() if wanted]

    def _keys(self, source: _Source) -> dict[str, str | None]:
        """Return the columns that the names of a file's subfolders give."""
        if not isinstance(source, Path) or self._folder is None:
            return {}
        pairs = (
            unquote(part).partition("=") for part in source.relative_to(self._folder).parts[:-1]
        )
        return {name: None if text == _NO_KEY else text for name, sign, text in pairs if sign}

    def _scan(self, source: _Source) -> pl.LazyFrame:
        stored = pl.scan_parquet(source, glob=False).collect_schema()
        times = {name: each for name, each in stored.items() if isinstance(each, pl.Datetime)}
        # Nanoseconds reach only from 1677 to 2262, and the years 1 and 9999 are common.
        wide = {n: pl.Datetime("us", t.time_zone) for n, t in times.items() if t.time_unit == "ns"}
        rounding = pl.ScanCastOptions(datetime_cast="nanosecond-downcast")
        schema = stored | wide if wide else None
        frame = pl.scan_parquet(source, glob=False, schema=schema, cast_options=rounding)
        offsets = [name for name, each in times.items() if ":" in (each.time_zone or "")]
        return frame.cast(dict.fromkeys(offsets, pl.Datetime("us", "UTC"))).with_columns(
            pl.lit(text, pl.String)
            .cast(pl.String if name in self._text_keys else pl.Int64)
            .alias(name)
            for name, text in self._keys(source).items()
            if name not in stored
        )

    def _survey(self, source: _Source) -> _Survey:
        with self._blaming(source):
            frame = self._scan(source)
            # Each file of a folder has levels of its own, so only a lone file keeps their order.
            coded = cs.categorical() | cs.enum() if self._folder else cs.categorical()
            plain = frame.cast({coded: pl.String})
            n_rows = frame.select(pl.len()).collect().item()
            return _Survey(plain.collect_schema(), n_rows, _long_integers(frame))

    @contextmanager
    def _blaming(self, source: _Source) -> Iterator[None]:
        try:
            yield
        except (OSError, pl.exceptions.ComputeError) as error:
            raise InputError(f"{self._name(source)} is damaged or cut short ({error}).") from error

    def _common_schema(self, sources: list[_Source], schemas: list[pl.Schema]) -> pl.Schema:
        """Files may differ in the order of columns and the width of numbers, and in no more."""
        common = schemas[0]
        for source, schema in zip(sources, schemas, strict=True):
            if schema == common:
                continue
            shared = [name for name in common if name in schema]
            odd = sorted({*common, *schema}.difference(shared))
            typed = [name for name in shared if pl.Null not in (common[name], schema[name])]
            odd += [name for name in typed if _family(common[name]) != _family(schema[name])]
            if odd:
                here, before = (each.get(odd[0], "absent") for each in (schema, common))
                raise InputError(
                    f"Column {odd[0]!r} is {here} in {self._name(source)}, but {before} in the "
                    "files before it. Keep only the files of one table in the folder."
                )
            empty = [pl.DataFrame(schema=each).select(shared) for each in (common, schema)]
            common = pl.concat(empty, how="vertical_relaxed").schema
        return common

    def _name(self, source: _Source) -> str:
        if isinstance(source, Path) and self._folder is not None:
            return str(source.relative_to(self._folder))
        return "The file"


def _family(dtype: pl.DataType) -> object:
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime, dtype.time_zone
    return "number" if dtype.is_numeric() else dtype.base_type()


def _long_integers(frame: pl.LazyFrame) -> set[str]:
    """Name the columns with integers too long for a float. The file's statistics mostly tell."""
    beyond = [
        (column > EXACT_INTEGERS) | (column < -EXACT_INTEGERS)
        for name, dtype in frame.collect_schema().items()
        if dtype in (pl.Int64, pl.UInt64, pl.Int128)
        or (isinstance(dtype, pl.Decimal) and dtype.scale == 0 and dtype.precision <= 38)
        for column in [cs.by_name(name).as_expr()]
    ]
    if not beyond:
        return set()
    found = frame.filter(pl.any_horizontal(beyond)).select(each.any() for each in beyond).collect()
    return {clean_name(column.name) for column in found if column.item()}
