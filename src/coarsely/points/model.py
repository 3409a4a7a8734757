"""The plain data of a card: its rules, and the bins that they refer to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coarsely.binning.bins import ColumnBins, Encoder, slot_codes
from coarsely.core.errors import InputError
from coarsely.core.types import Ints
from coarsely.data.table import Schema
from coarsely.points.rules import Rule


@dataclass(frozen=True, eq=False)
class Card:
    """Everything that scoring needs. The printed card, the report and the SQL all come from it."""

    schema: Schema
    bins: dict[int, ColumnBins]
    """The bins of each used column, by its position in the schema."""
    rules: tuple[Rule, ...]
    base_points: int = 0

    def __post_init__(self) -> None:
        width = len(self.schema.names)
        sizes = {
            self.schema.names[j]: len(b.counts) for j, b in self.bins.items() if 0 <= j < width
        }
        fits = all(0 <= s < sizes.get(rule.column, 0) for rule in self.rules for s in rule.slots)
        if not fits or len(sizes) != len(self.bins):
            raise InputError("The rules of the card do not match its bins.")

    @cached_property
    def slot_points(self) -> dict[int, Ints]:
        """The points of each slot of each used column."""
        points = {j: np.zeros(len(bins.counts), np.int64) for j, bins in self.bins.items()}
        for rule in self.rules:
            points[self.schema.position(rule.column)][list(rule.slots)] += rule.points
        return points

    @cached_property
    def lowest_and_highest(self) -> tuple[int, int]:
        ends = [(values.min(), values.max()) for values in self.slot_points.values()]
        low, high = np.sum([(self.base_points, self.base_points), *ends], axis=0).tolist()
        return low, high

    @cached_property
    def to_points(self) -> Encoder:
        lookups = [values.astype(np.int32) for values in self.slot_points.values()]
        return Encoder(self.bins, lookups, len(self.schema.names), np.int32)

    @cached_property
    def to_codes(self) -> Encoder:
        lookups = [slot_codes(bins) for bins in self.bins.values()]
        return Encoder(self.bins, lookups, len(self.schema.names), np.int32)
