"""Rows that meet the same conditions are one pattern, so a refit costs patterns and not rows."""

from dataclasses import dataclass

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Array, Codes, Flags, Floats
from coarsely.models.families import Family
from coarsely.models.newton import Regression


@dataclass(frozen=True)
class Patterns:
    design: Floats
    """A row for each pattern: 1 for the intercept, then whether each condition holds."""
    counts: Floats
    """Each pattern's weight, its smoothed target, and its real one."""

    @property
    def explained(self) -> float:
        """The sum of squares of the real outcomes that the patterns' own means explain."""
        return float((self.counts[:, 2] ** 2 / self.counts[:, 0]).sum())

    def smoothed(self, family: Family) -> Regression:
        return Regression(family, self.design, self.counts[:, 0], self.counts[:, 1])

    def real(self, family: Family) -> Regression:
        return Regression(family, self.design, self.counts[:, 0], self.counts[:, 2])


@dataclass(frozen=True)
class Rows:
    """The rows of a table, each with its pattern."""

    patterns: Patterns
    pattern_of: Codes

    @classmethod
    def alike(cls, amounts: Floats) -> "Rows":
        patterns = Patterns(np.ones((1, 1)), amounts.sum(axis=0, keepdims=True))
        return cls(patterns, np.zeros(len(amounts), np.int32))

    def split(self, codes: Array, slots: Flags, amounts: Floats) -> "Rows":
        """Add the condition that a row's code is among `slots`."""
        design = self.patterns.design
        pattern_of, halves, counts = _split(self.pattern_of, len(design), codes, slots, amounts)
        wider = np.empty((len(halves), design.shape[1] + 1))
        wider[:, :-1], wider[:, -1] = design[halves // 2], halves % 2
        return Rows(Patterns(wider, counts), pattern_of)

    def without(self, line: int) -> "Rows":
        """Drop a condition, and join the patterns that it alone told apart."""
        design = np.delete(self.patterns.design, line + 1, axis=1)
        keys = design.astype(np.int64) @ (1 << np.arange(design.shape[1]))
        _, firsts, joined = np.unique(keys, return_index=True, return_inverse=True)
        counts: Array = np.column_stack([np.bincount(joined, n) for n in self.patterns.counts.T])
        return Rows(Patterns(design[firsts], counts), joined.astype(np.int32).take(self.pattern_of))


@kernel
def _split(
    pattern_of: Codes, n_patterns: int, codes: Array, slots: Flags, amounts: Floats
) -> tuple[Codes, Codes, Floats]:
    new_of, numbers = np.empty(len(codes), np.int32), np.zeros(2 * n_patterns, np.int32)
    halves, counts, found = np.empty(2 * n_patterns, np.int32), np.zeros((2 * n_patterns, 3)), 0
    for i in range(len(codes)):
        half = np.uint32(2 * pattern_of[i] + slots[codes[i]])
        if not numbers[half]:
            halves[found], found = half, found + 1
            numbers[half] = found
        pattern = new_of[i] = np.uint32(numbers[half] - 1)
        for k in range(3):
            counts[pattern, k] += amounts[i, k]
    return new_of, halves[:found], counts[:found]
