"""`--order COLUMN=LOW,MID,HIGH`: give the levels of a file's column an order."""

import csv
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from coarsely.core.errors import InputError
from coarsely.data.categories import as_categories, factorize
from coarsely.data.levels import Levels
from coarsely.data.schema import find_column


def parse_orders(options: Iterable[str]) -> dict[str, list[str]]:
    """Read each option. A level that holds a comma goes in double quotes."""
    orders = {}
    for option in options:
        column, _, listed = option.partition("=")
        levels = [level.strip() for level in next(csv.reader([listed], skipinitialspace=True))]
        if len(set(levels)) < max(len(levels), 2):
            raise InputError(
                f"--order {option!r} must name a column and each of its levels once, like "
                "size=small,medium,large."
            )
        orders[column.strip()] = levels
    return orders


def with_orders(table: pl.DataFrame, orders: Mapping[str, Sequence[str]]) -> pl.DataFrame:
    """Turn the named columns into ordered categories."""
    for name, order in orders.items():
        column = table.to_series(find_column(table.columns, name))
        stored = as_categories(*factorize(column))
        levels = Levels(tuple(order)).read(stored.levels)
        if unlisted := set(levels).difference(order, [None]):
            raise InputError(
                f"Column {name!r} also holds {min(map(str, unlisted))!r}. Add it to --order."
            )
        ordered = pl.Series(column.name, [*levels, None], pl.Enum(order))
        table = table.with_columns(ordered.gather(stored.codes.astype("int64")))
    return table
