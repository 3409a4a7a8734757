"""Read text as a model's schema says, in a column of numbers, dates or Booleans."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import polars as pl

from coarsely.core.errors import InputError
from coarsely.core.types import MICROSECONDS_PER_DAY, Floats, Kind, Name
from coarsely.data.levels import BLANKS, NUMBER_GAPS, TRUTHS, without_zeros
from coarsely.data.schema import Schema, listing
from coarsely.data.written_dates import date_readings
from coarsely.data.written_numbers import number_readings


def read_written(texts: Sequence[str], name: Name, kind: Kind, schema: Schema) -> Floats:
    """Return the number that each distinct text stands for, or NaN where it is missing."""
    notation, values = schema.notation, np.full(len(texts), np.nan)
    trimmed = (text.strip(BLANKS) for text in texts)
    filled = {
        i: text
        for i, text in enumerate(trimmed)
        if text.lower() not in NUMBER_GAPS and text not in notation.missing
    }
    cells = pl.Series(list(filled.values()), dtype=pl.String)
    if kind == "boolean":
        answers = [TRUTHS.get(without_zeros(cell.lower())) for cell in cells]
        read = _settled(pl.DataFrame({"truth": answers}), cells, None, name, kind)
    elif kind == "date":
        readings = date_readings(cells).select(
            pl.when(~pl.col("unsure")).then(pl.col("dmy", "mdy"))
        )
        read = _settled(readings, cells, notation.dates, name, kind).cast(pl.Int64)
    else:
        readings = number_readings(cells)
        units = readings["unit"].drop_nulls().unique().sort().to_list()
        if units[1:] or not all(schema.takes_unit(name, unit) for unit in units):
            advice = unit_advice(name, schema)
            raise InputError(f"Column {name!r} has values in {listing(units)}, but {advice}")
        way = notation.decimal or (None if cells.str.contains(",").any() else "point")
        read = _settled(readings.select("point", "comma"), cells, way, name, kind)
    values[list(filled)] = read.cast(pl.Float64).to_numpy()
    return values / MICROSECONDS_PER_DAY if kind == "date" else values


def unit_advice(name: Name, schema: Schema) -> str:
    unit = schema.unit(name)
    own = "numbers with no such unit" if unit is None else f"values in {unit!r}"
    return f"the model was fitted on {own}. Write them as they were in fitting."


def _settled(
    readings: pl.DataFrame, cells: pl.Series, way: str | None, name: Name, kind: Kind
) -> pl.Series:
    """Choose the one way that reads every cell. Between two, the model's own decides."""
    possible = [values for values in readings if not values.has_nulls()]
    if not possible:
        unread = readings[way or readings.columns[0]].is_null()
        _refuse(name, kind, cells.filter(unread)[0], "cannot be read as one")
    first, last = possible[0], possible[-1]
    if way is None and (differing := first != last).any():
        _refuse(name, kind, cells.filter(differing)[0], "can be read in two ways")
    return last if last.name == way else first


def _refuse(name: Name, kind: Kind, text: str, why: str) -> NoReturn:
    raise InputError(
        f"Column {name!r} held {kind}s in fitting, but now holds text such as {text!r}, which "
        f"{why}. Convert the column first."
    )
