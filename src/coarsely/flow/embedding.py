"""Windows over the series: a present, a past that may inform it, and a past that is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_TERMS, check_limit
from coarsely.core.types import Flags, Ints


class Term(NamedTuple):
    """A column, read `lag` rows before the present."""

    column: int
    lag: int


Terms: TypeAlias = Sequence[Term]


def past(columns: Sequence[int], first: int, lags: int, tau: int) -> list[Term]:
    """List `lags` terms of each column, `tau` rows apart, starting `first` rows back."""
    check_limit("Series times lags", len(columns) * lags, MAX_TERMS, "Use fewer of either.")
    return [Term(column, first + i * tau) for column in columns for i in range(lags)]


class TooFewWindowsError(InputError):
    """Gaps or a short series leave too few complete windows to measure anything."""


@dataclass(frozen=True)
class Embedding:
    """The terms of the conditional mutual information I(source; present | given)."""

    given: Terms
    source: Terms
    present: Terms
    memory: int = 0
    """How many earlier rows each value depends on, as an ordinal pattern does."""

    @cached_property
    def terms(self) -> list[Term]:
        return [*self.given, *self.source, *self.present]

    @property
    def columns(self) -> list[int]:
        return sorted({term.column for term in self.terms})

    @cached_property
    def reach(self) -> int:
        """How many rows before its present a window starts."""
        return max(term.lag for term in self.terms) + self.memory

    def check_length(self, longest: int) -> None:
        if longest <= self.reach:
            raise TooFewWindowsError(
                f"The series has {longest:,} sample(s), but one window spans {self.reach + 1:,}. "
                "Give a longer series, with time running down the rows, or look less far back."
            )

    def windows(self, lengths: Ints, known: Mapping[int, Flags]) -> "Windows":
        """Find the complete windows. `known` flags the values of the columns that have gaps."""
        reach, complete = self.reach, inside_trials(lengths, self.reach)
        for column, lag in self.terms:
            if column in known:
                complete[reach:] &= known[column][reach - lag : len(complete) - lag]
        rows = complete.nonzero()[0]
        check_complete(len(rows))
        return Windows(rows, lengths, reach)


@dataclass(frozen=True)
class Windows:
    """The windows that lie within one trial and touch no gap, by the row of their present."""

    rows: Ints
    lengths: Ints
    reach: int

    def __len__(self) -> int:
        return len(self.rows)

    def back(self, lag: int) -> slice | Ints:
        """Index the row `lag` before each window's present: by a slice, if there are no gaps."""
        first, stop = int(self.rows[0]) - lag, int(self.rows[-1]) + 1 - lag
        return slice(first, stop) if stop - first == len(self) else self.rows - lag

    def only(self, chosen: slice | Ints) -> "Windows":
        rows = self.rows[chosen]
        check_complete(len(rows))
        return replace(self, rows=rows)

    @cached_property
    def per_trial(self) -> Ints:
        return np.diff(self.rows.searchsorted(np.cumsum(self.lengths)), prepend=0)

    @cached_property
    def times(self) -> Ints:
        """How many rows after the start of its trial each window ends."""
        return np.asarray(
            self.rows - (np.cumsum(self.lengths) - self.lengths).repeat(self.per_trial)
        )


def inside_trials(lengths: Ints, reach: int) -> Flags:
    """Flag the rows that have `reach` rows before them in their own trial."""
    early = np.minimum(lengths, reach)
    runs = np.column_stack([early, lengths - early]).ravel()
    return np.repeat(np.tile([False, True], len(lengths)), runs)


def check_complete(n_windows: int) -> None:
    if not n_windows:
        raise TooFewWindowsError(
            "Every window touches a missing value. Leave out the columns with the most gaps, or "
            "look less far back."
        )
