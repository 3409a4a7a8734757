"""The rows of a SAS, Stata or SPSS file, through pyreadstat."""

import io
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import polars as pl

from coarsely.core.errors import InputError
from coarsely.core.types import Kind
from coarsely.files.cells import LINE
from coarsely.files.plain import narrowed
from coarsely.files.stored import as_stored

READERS = {
    "SAS": "read_sas7bdat",
    "SAS transport": "read_xport",
    "Stata": "read_dta",
    "SPSS": "read_sav",
    "SPSS portable": "read_por",
}


class StatisticalRows:
    """One block, in which dates are dates, and the values declared as missing are missing."""

    separator = None

    def __init__(self, stream: IO[bytes], format: str, path: Path, encoding: str | None) -> None:
        try:
            import pyreadstat
        except ImportError:
            raise InputError(
                f"This is a {format} file. To read it, run: pip install 'coarsely[readstat]'"
            ) from None
        given = {"encoding": encoding} if encoding and format != "SPSS portable" else {}
        catalogs = [path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")]
        catalog = next(filter(Path.is_file, catalogs), None) if format == "SAS" else None
        try:
            read = getattr(pyreadstat, READERS[format])
            table, about = read(io.BytesIO(stream.read()), output_format="polars", **given)
            labels = (
                pyreadstat.read_sas7bcat(catalog, output_format="dict")[1] if catalog else about
            )
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError) as error:
            raise InputError(
                f"This {format} file cannot be read ({error}). Save it again, or name the "
                "encoding of its text with --encoding."
            ) from error
        # Stata's 5.1 is of single precision, and all of these formats store 5 as a float.
        singles = [name for name, kind in about.readstat_variable_types.items() if kind == "float"]
        table = table.cast(dict.fromkeys(singles, pl.Float32)).fill_nan(None)
        self._cells = pl.DataFrame(map(narrowed, table))
        self._labels: dict[str, dict[Any, str]] = {
            name: labels.value_labels[key]
            for name, key in about.variable_to_label.items()
            if labels.value_labels.get(key)
        }
        self._measures = about.variable_measure
        self.names = self._cells.columns
        self.notes: dict[str, None] = {}

    def blocks(self, only: Collection[str], as_text: Collection[str]) -> Iterator[pl.DataFrame]:
        yield self._cells.with_columns(pl.int_range(1, pl.len() + 1).alias(LINE))

    def spare_columns(self, cells: pl.DataFrame) -> list[str]:
        return []

    def typed(self, cells: pl.DataFrame, kinds: Mapping[str, Kind]) -> pl.DataFrame:
        """Put labels in place of values, in categories and in columns that are labelled in full."""
        own = {name.casefold(): labels for name, labels in self._labels.items()}
        columns = [self._labelled(c, own.get(c.name.casefold()), kinds.get(c.name)) for c in cells]
        return as_stored(pl.DataFrame(columns), kinds)

    def _labelled(
        self, column: pl.Series, labels: dict[Any, str] | None, kind: Kind | None
    ) -> pl.Series:
        if labels is None or kind not in (None, "category"):
            return column
        values = column.drop_nulls().unique().sort().to_list()
        used = [value for value in values if value in labels]
        if kind is None and len(used) < len(values) and column.dtype != pl.String:
            if used:
                self.notes[
                    f"Column {column.name!r} is read as numbers, since only some have labels, such "
                    f"as {used[-1]} for {labels[used[-1]]!r}. --missing {used[-1]} makes it "
                    f"missing, and --category {column.name!r} reads the labels."
                ] = None
            return column
        texts = [labels.get(value, str(value).removesuffix(".0")) for value in values]
        is_ordered = kind is None and self._measures.get(column.name) == "ordinal"
        dtype = pl.Enum(list(dict.fromkeys(texts))) if is_ordered else pl.String
        return column.replace_strict(values, texts, return_dtype=dtype) if values else column
