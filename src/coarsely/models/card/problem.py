"""What the search works on: one-byte codes, and conditions on them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from coarsely.core.types import Bytes, Flags, Floats, Ints


class Condition(NamedTuple):
    """One line of a card before it has points: the slots of one column in which it holds."""

    column: int
    slots: Flags
    sign: int
    """The sign that its points must have, or 0 for either."""


@dataclass(frozen=True)
class Problem:
    codes: Bytes
    """A row for each column, holding each sample row's slot."""
    labels: Floats
    weights: Floats
    n_bins: Ints
    """For each column, how many slots come first and may be joined: ranges, or listed levels."""
    ordered: Flags
    directions: Ints
    """For each column, 1 if risk may only rise with it, -1 if only fall, and otherwise 0."""
    sizes: Floats
    """The weight in each slot of each column."""
    n_jobs: int | None

    @cached_property
    def events(self) -> Floats:
        return self.labels * self.weights
