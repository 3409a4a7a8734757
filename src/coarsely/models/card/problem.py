"""What the search works on: a code for each value, and sets of those codes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins
from coarsely.core.types import Array, Flags, Floats, Ints
from coarsely.models.families import Family
from coarsely.points.conditions import amount_slots
from coarsely.points.unknown import unknown_slots


class Slots(NamedTuple):
    """A condition in the search's terms: the slots of one column in which it holds."""

    column: int
    holds: Flags


class Column(NamedTuple):
    """The slots of one column that a line may use."""

    sizes: Floats
    """The weight of the sample in every slot."""
    scale: Ints
    """The slots that may be joined: ranges, or levels."""
    is_ordered: bool
    """Whether `scale` is in an order of its own."""
    lone: Ints
    """The slots that stand alone: special values, and missing."""
    leaders: Ints
    """The slot that each slot goes with: itself or, for an empty range, a neighbour."""

    @classmethod
    def of(cls, bins: ColumnBins, sizes: Floats, design_effect: float) -> "Column":
        usable, leaders = ~unknown_slots(bins, design_effect), np.arange(len(sizes))
        if isinstance(bins, CategoryBins):
            on_scale, is_ordered = leaders < bins.n_bins, bool(bins.order)
            on_scale[bins.other] = not is_ordered
        else:
            on_scale, is_ordered = amount_slots(bins), True
        scale = (usable & on_scale).nonzero()[0]
        lone = (usable & ~on_scale & (sizes > 0)).nonzero()[0]
        if is_ordered:
            ranges, scale = scale, scale[sizes[scale] > 0]
            if len(scale):
                leaders[ranges] = scale[np.maximum(scale.searchsorted(ranges, "right") - 1, 0)]
        return cls(sizes, scale, is_ordered, lone, leaders)


@dataclass(frozen=True)
class Problem:
    family: Family
    codes: Array
    """A row for each column, holding each sample row's slot."""
    weights: Floats
    targets: Floats
    """Each sample row's weight times its outcome."""
    columns: Sequence[Column]
    n_jobs: int | None
    n_sweeps: int = 4
    """How often smoothing goes over the columns."""


def slot_sums(codes: Array, amounts: Floats, n_slots: int) -> Floats:
    """Add up an amount over the rows in each slot of one column."""
    return np.bincount(codes, amounts, n_slots).astype(np.float64, copy=False)


def meeting(codes: Array, conditions: Sequence[Slots]) -> Flags:
    """Mark the rows that meet all of the conditions."""
    met: Flags = np.logical_and.reduce([holds.take(codes[j]) for j, holds in conditions])
    return met


def as_two_classes(tables: Floats) -> Floats:
    """Turn weights and sums of amounts from 0 to 1 into counts: 0.3 is 0.7 of a row and 0.3."""
    weights, sums = tables[..., 0], tables[..., 1]
    return np.stack([np.maximum(weights - sums, 0), sums], axis=-1)
