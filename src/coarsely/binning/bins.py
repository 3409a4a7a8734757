"""Fitted bins, as plain data: where each value goes, and what was counted there.

Every column has the same slots: its ordinary bins, then its special values, then missing. A slot is
a bin of its own, unless it is `joined` to an earlier one, its host. Counts are kept by slot.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Literal, TypeAlias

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

Joined: TypeAlias = tuple[tuple[int, int], ...]
"""Special or missing slots that share a bin, each with the first slot of that bin."""


@dataclass(frozen=True, eq=False)
class NumberBins:
    kind: Literal["number", "boolean", "date"]
    edges: Floats
    """`[min, cuts..., max]`. The ends are NaN if fitting saw no ordinary value."""
    specials: Floats
    counts: Floats
    joined: Joined = ()

    def __post_init__(self) -> None:
        if self.counts.ndim != 2 or len(self.counts) != len(self.edges) + len(self.specials):
            raise InputError("The counts of a column do not match its bins.")
        if self.joined:
            _check_joined(self)

    @property
    def cuts(self) -> Floats:
        return self.edges[1:-1]

    @property
    def n_bins(self) -> int:
        return len(self.edges) - 1

    def labels(self, most_levels: int | None = None) -> list[str]:
        """Name each slot. A printed cut is the real cut."""
        if self.kind == "boolean":
            false, true = np.searchsorted(self.cuts, [0, 1], side="right")
            ordinary = [f"(empty {i})" for i in range(self.n_bins)]
            ordinary[false], ordinary[true] = "False", "True" if true != false else "False or True"
        else:
            ordinary = interval_labels(self.cuts, self.kind)
        return _slot_labels(
            ordinary, [value_text(v, self.kind) for v in self.specials], self.joined
        )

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
    kind: ClassVar[Literal["category"]] = "category"
    groups: tuple[tuple[str, ...], ...]
    """The levels of each bin, in their order or else commonest first. Rare levels are not kept."""
    other: int
    """The bin of every level that is not listed: those too rare to stand alone, and new ones."""
    specials: tuple[str, ...]
    counts: Floats
    order: tuple[str, ...] = ()
    """If the levels have an order, those of `groups` in it. Any others are dropped from it."""
    joined: Joined = ()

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
        if self.joined:
            _check_joined(self)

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

    def labels(self, most_levels: int | None = _LEVELS_SHOWN) -> list[str]:
        names = [levels_text(group, most_levels) for group in self.groups]
        names[self.other] = f"{names[self.other]} or other" if self.groups[self.other] else "other"
        return _slot_labels(names, self.specials, self.joined)

    def typical_values(self) -> Array:
        firsts = [group[0] if group else "other" for group in self.groups]
        return np.array([*firsts, *self.specials, None], object)


ColumnBins: TypeAlias = NumberBins | CategoryBins


def _check_joined(bins: ColumnBins) -> None:
    hosts = dict(bins.joined)
    for slot, host in bins.joined:
        in_range = 0 <= host < slot and bins.n_bins <= slot < len(bins.counts)
        if not in_range or host in hosts or len(hosts) < len(bins.joined):
            raise InputError("The shared bins of a column do not match its slots.")


def _slot_labels(ordinary: list[str], specials: Sequence[str], joined: Joined) -> list[str]:
    labels = [*ordinary, *(f"= {value}" for value in specials), "missing"]
    for slot, host in sorted(joined):
        labels[host] += f" or {labels[slot].removeprefix('= ')}"
    for slot, host in joined:
        labels[slot] = labels[host]
    return labels


def host_slots(bins: ColumnBins) -> Ints:
    """Return the first slot of the bin that each slot is in."""
    hosts = np.arange(len(bins.counts))
    for slot, host in bins.joined:
        hosts[slot] = host
    return hosts


def pooled_counts(bins: ColumnBins) -> Floats:
    """Return, for each slot, the counts of the whole bin that it is in."""
    if not bins.joined:
        return bins.counts
    hosts, pooled = host_slots(bins), np.zeros(bins.counts.shape)
    np.add.at(pooled, hosts, bins.counts)
    return pooled[hosts]


def schema_for(schema: Schema, bins: Mapping[int, ColumnBins]) -> Schema:
    """Add to a schema what these bins know of their columns: the levels, or the largest size."""
    levels, largest = {}, {}
    for j, own in bins.items():
        if isinstance(own, CategoryBins):
            names = (*own.order, *own.specials) if own.order else tuple(sorted(own.slot_of))
            levels[schema.names[j]] = Levels(names, ordered=bool(own.order))
        elif own.kind == "number" and math.isfinite(
            size := max(-own.edges.item(0), own.edges.item(-1))
        ):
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
    """Return the ordinal code of each slot: from 0, and -1 for a bin of missing alone."""
    codes = np.arange(len(bins.counts), dtype=np.int32)
    for slot, _ in bins.joined:
        codes[slot:] -= 1
    codes[-1] = MISSING
    return codes[host_slots(bins)] if bins.joined else codes


def by_code(bins: ColumnBins, by_slot: Array) -> Array:
    """Turn a value for each slot into one for each code. The last is that of missing."""
    return np.delete(by_slot, [slot for slot, _ in bins.joined if slot < len(by_slot) - 1])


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
