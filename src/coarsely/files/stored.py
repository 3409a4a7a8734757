"""What the types of a format that stores them, such as Parquet, mean for a model."""

from collections.abc import Mapping

import polars as pl

from coarsely.core.types import Kind
from coarsely.data.written_dates import DAY_OF_TIMES

_UUID = r"^(.{8})(.{4})(.{4})(.{4})(.{12})$"


def as_stored(cells: pl.DataFrame, kinds: Mapping[str, Kind]) -> pl.DataFrame:
    """Keep the stored types where a model can take them, and make text of what `kinds` calls so."""
    return pl.DataFrame([_converted(column, kinds.get(column.name)) for column in cells])


def decoded(column: pl.Series) -> pl.Series:
    """Read bytes as the text that they hold, or else as UUIDs, or else in hexadecimal."""
    if column.dtype != pl.Binary:
        return column
    try:
        return column.cast(pl.String)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        return column.bin.encode("hex").str.replace(_UUID, "$1-$2-$3-$4-$5")


def _converted(column: pl.Series, kind: Kind | None) -> pl.Series:
    column = decoded(column)
    if kind == "category":
        if column.dtype == pl.String or column.dtype.is_integer():
            return column.cast(pl.String)
        from coarsely.data.categories import factorize, level_text

        codes, values = factorize(column)
        return pl.Series(column.name, [*map(level_text, values), None], pl.String).gather(codes)
    if column.dtype == pl.Time:
        return column.cast(pl.Duration("us")) + DAY_OF_TIMES
    if column.dtype == pl.Decimal:  # the direct cast is not correctly rounded
        return column.cast(pl.String).cast(pl.Float64)
    return column.cast(pl.Float64) if kind == "number" and column.dtype.is_integer() else column
