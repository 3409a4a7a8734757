"""Fitted bins, as plain data: where each value goes, and what was counted there.

Every column has the same slots: its ordinary bins, then its special values, then missing.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.threads import map_threads
from coarsely.core.types import MISSING, Array, Codes, Floats, Ints, Kind
from coarsely.counts.grid import NO_VALUES, Grid, encode_bins
from coarsely.data.categories import Categories
from coarsely.data.columns import as_moment
from coarsely.data.levels import Levels
from coarsely.data.schema import Schema
from coarsely.data.table import Table

_LEVELS_SHOWN = 8


@dataclass(frozen=True, eq=False)
class NumberBins:
    kind: Literal["number", "boolean", "date"]
    edges: Floats
    """`[min, cuts..., max]`. The ends are NaN if fitting saw no ordinary value."""
    specials: Floats
    counts: Floats

    def __post_init__(self) -> None:
        if self.counts.ndim != 2 or len(self.counts) != len(self.edges) + len(self.specials):
            raise InputError("The counts of a column do not match its bins.")

    @property
    def cuts(self) -> Floats:
        return self.edges[1:-1]

    @property
    def n_bins(self) -> int:
        return len(self.edges) - 1

    def labels(self) -> list[str]:
        """Name each slot. A printed cut is the real cut."""
        if self.kind == "boolean":
            false, true = np.searchsorted(self.cuts, [0, 1], side="right")
            ordinary = [f"(empty {i})" for i in range(self.n_bins)]
            ordinary[false], ordinary[true] = "False", "True" if true != false else "False or True"
        else:
            ordinary = interval_labels(self.cuts, self.kind)
        return [*ordinary, *(f"= {value_text(v, self.kind)}" for v in self.specials), "missing"]

    def typical_values(self) -> Array:
        """Return a value that falls in each slot: for a bin, its middle."""
        lows, highs = self.edges[:-1], self.edges[1:]
        middles = lows / 2 + highs / 2
        middles = np.where(middles < highs, middles, lows)
        if self.kind == "boolean":
            middles = ((np.arange(self.n_bins) > 0) | (lows > 0)).astype(np.float64)
        values = np.concatenate([middles, self.specials, [np.nan]])
        if self.kind == "date":
            return np.array([None if np.isnan(v) else as_moment(v) for v in values], "M8[us]")
        return values


@dataclass(frozen=True, eq=False)
class CategoryBins:
    groups: tuple[tuple[str, ...], ...]
    """The levels of each bin, commonest first. Rare levels are not kept."""
    other: int
    """The bin of every level that is not listed: those too rare to stand alone, and new ones."""
    specials: tuple[str, ...]
    counts: Floats
    order: tuple[str, ...] = ()
    """If the levels have an order, those of `groups` in it. Any others are dropped from it."""

    def __post_init__(self) -> None:
        if self.order:
            listed = {level for group in self.groups for level in group}
            order = tuple(dict.fromkeys(level for level in self.order if level in listed))
            object.__setattr__(self, "order", order if len(order) == len(listed) else ())
        n_slots = len(self.groups) + len(self.specials) + 1
        if (
            self.counts.ndim != 2
            or len(self.counts) != n_slots
            or not 0 <= self.other < self.n_bins
        ):
            raise InputError("The counts of a column do not match its bins.")

    @property
    def n_bins(self) -> int:
        return len(self.groups)

    @cached_property
    def slot_of(self) -> dict[str, int]:
        groups = [*self.groups, *((level,) for level in self.specials)]
        return {level: slot for slot, group in enumerate(groups) for level in group}

    def level_slots(self, levels: Sequence[str]) -> Ints:
        """Return the slot of each level, and last the slot of missing."""
        find, other = self.slot_of.get, self.other
        return np.array([*(find(level, other) for level in levels), len(self.counts) - 1])

    def labels(self) -> list[str]:
        names = [levels_text(group, _LEVELS_SHOWN) for group in self.groups]
        names[self.other] = f"{names[self.other]} or other" if self.groups[self.other] else "other"
        return [*names, *(f"= {level}" for level in self.specials), "missing"]

    def typical_values(self) -> Array:
        firsts = [group[0] if group else "other" for group in self.groups]
        return np.array([*firsts, *self.specials, None], object)


ColumnBins: TypeAlias = NumberBins | CategoryBins


def schema_for(schema: Schema, bins: Mapping[int, ColumnBins]) -> Schema:
    """Add to a schema what these bins know of their columns: the levels, or the largest size."""
    levels, largest = {}, {}
    for j, own in bins.items():
        if isinstance(own, CategoryBins):
            names = (*own.order, *own.specials) if own.order else tuple(sorted(own.slot_of))
            levels[schema.names[j]] = Levels(names, ordered=bool(own.order))
        elif own.kind == "number" and math.isfinite(size := max(-own.edges[0], own.edges[-1])):
            largest[schema.names[j]] = float(size)
    return replace(schema, levels=levels, largest=largest)


def interval_labels(cuts: Floats, kind: Kind) -> list[str]:
    ends = ["-inf", *(value_text(cut, kind) for cut in cuts), "inf"]
    return [f"[{low}, {high})" for low, high in pairwise(ends)]


def value_text(value: float, kind: Kind) -> str:
    """Write a number, or a date, in the fewest characters that read back as the same value."""
    if kind == "boolean":
        return str(value > 0)
    if kind == "date":
        moment = as_moment(value)
        unit: Literal["D", "m", "s", "us"]
        for unit in ("D", "m", "s", "us"):
            if moment.astype(f"M8[{unit}]") == moment:
                break
        return str(np.datetime_as_string(moment, unit)).replace("T", " ")
    return repr(float(value) + 0.0).removesuffix(".0")


def levels_text(levels: Sequence[str], most: int | None = None) -> str:
    """Write levels as a set, quoting any that would be hard to tell from its neighbours."""
    shown = [
        level if level and level == level.strip() and not set(level) & set(",{}'") else repr(level)
        for level in levels[:most]
    ]
    more = f" and {len(levels) - len(shown):,} more" if len(levels) > len(shown) else ""
    return "{" + ", ".join(shown) + more + "}"


def slot_codes(bins: ColumnBins) -> Codes:
    """Return the ordinal code of each slot: from 0, and -1 for missing."""
    codes = np.arange(len(bins.counts), dtype=np.int32)
    codes[-1] = MISSING
    return codes


class Encoder:
    """Replaces each value of some columns by what its slot stands for."""

    def __init__(
        self,
        bins: dict[int, ColumnBins],
        lookups: Sequence[Array],
        width: int,
        dtype: type[np.generic],
    ) -> None:
        """Take the bins by position in a table of `width` columns, and a value for each slot."""
        self.columns = list(bins)
        self.dtype = dtype
        self.places = np.zeros(width, np.int64)
        self.places[self.columns] = np.arange(len(bins))
        self.categories: list[tuple[int, CategoryBins, Array]] = []
        cuts, specials = [NO_VALUES] * width, [NO_VALUES] * width
        values = [np.zeros(2, self.dtype)] * width
        for (j, column), lookup in zip(bins.items(), lookups, strict=True):
            if isinstance(column, NumberBins):
                cuts[j], specials[j], values[j] = column.cuts, column.specials, lookup
            else:
                self.categories.append((j, column, lookup))
        self.grid, self.lookup = Grid.of(cuts, specials), np.concatenate(values)

    def __call__(self, table: Table, n_jobs: int | None) -> Array:
        """Return one row of results for each column. The table holds those columns and no more."""
        out = np.empty((len(self.columns), table.n_rows), self.dtype)
        encode_bins(table.numbers, self.grid, self.lookup, out, self.places, n_jobs)

        def encode(item: tuple[int, CategoryBins, Array]) -> None:
            j, bins, lookup = item
            column: Categories = table.categories[j]
            results = lookup[bins.level_slots(column.levels)]
            results.take(column.codes, out=out[self.places[j]], mode="wrap")

        map_threads(encode, self.categories, n_jobs, table.n_rows * len(self.categories))
        return out
