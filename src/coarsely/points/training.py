"""What training saw, kept beside a card. It serves reports and checks, and changes no score."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, Encoder, slot_codes
from coarsely.core.errors import CoarselyWarning, InputError
from coarsely.core.types import Codes, Floats, Ints, Name
from coarsely.data.table import Table
from coarsely.points.model import PointsModel
from coarsely.points.regression import RegressionTable

_CHECKED_ROWS, _FEWEST_ROWS = 2000, 5
_EXCESS_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Training:
    """Counts of the training rows: in each table, a column of non-events and one of events.

    A row with an amount is split between the two, by where that lies in the `span`.

    Attributes:
        bins: The bins of each column on the card, by position: as fine as its rules, or finer.
        totals: The distinct totals of the rows, rising.
        counts: The rows at each of those totals.
        left_out: Why each unused column is not on the card.
        leaks: Columns that predict the target almost perfectly by themselves.
        regression: The table of a WoE scorecard. Other cards have none.
        span: For an amount, the values that count as 0 and as 1.
    """

    bins: Mapping[int, ColumnBins]
    totals: Ints
    counts: Floats
    left_out: Mapping[Name, str]
    leaks: tuple[Name, ...]
    regression: RegressionTable | None = None
    span: tuple[float, float] = (0.0, 1.0)

    def means(self, counts: Floats) -> Floats:
        """Return the event rate or the mean amount in each row of a table, or NaN if empty."""
        rows, (low, high) = counts.sum(axis=1), self.span
        means: Floats = low + (high - low) * (counts[:, 1] / np.where(rows > 0, rows, np.nan))
        return means

    def codes(self, table: Table, n_jobs: int | None = None) -> Codes:
        """Return a row of bin codes for each column, with -1 for missing."""
        lookups = list(map(slot_codes, self.bins.values()))
        return Encoder(dict(self.bins), lookups, len(table.schema.names), np.int32)(table, n_jobs)


class Fitted(NamedTuple):
    """A model, and what training saw if it is a card."""

    model: PointsModel
    training: Training | None = None


class PointsEstimator(ABC):
    """An estimator whose fit gives a `PointsModel`."""

    @abstractmethod
    def fitted(self) -> Fitted:
        """Return the model as a value, with what training saw."""


def as_fitted(obj: object, job: str) -> Fitted:
    """Return the value inside a fitted estimator, or a `PointsModel` by itself."""
    if isinstance(obj, Fitted):
        return obj
    if isinstance(obj, PointsModel):
        return Fitted(obj)
    if isinstance(obj, PointsEstimator):
        return obj.fitted()
    raise InputError(f"A {type(obj).__name__} has no points. {job} takes a card or a CALF model.")


def unusual_counts(training: Training, table: Table, step: int = 1) -> dict[int, tuple[int, int]]:
    """Count each column's missing values, and its levels that the card does not list."""
    counts, rows = dict[int, tuple[int, int]](), slice(None, None, step)
    for block in table.numbers.blocks:
        n_missing = np.isnan(block.stored(rows)).sum(axis=0).tolist()
        counts |= {j: (n, 0) for j, n in zip(block.columns.tolist(), n_missing, strict=True)}
    for j, column in table.categories.items():
        bins = training.bins[j]
        assert isinstance(bins, CategoryBins)
        sizes = np.bincount(
            column.codes[rows].astype(np.intp) + 1, minlength=len(column.levels) + 1
        )
        unlisted = (
            i for i in sizes[1:].nonzero()[0].tolist() if column.levels[i] not in bins.slot_of
        )
        counts[j] = int(sizes[0]), sum(int(sizes[i + 1]) for i in unlisted)
    return {j: counts[j] for j in training.bins}


def warn_if_broken(training: Training, table: Table) -> None:
    """Warn of a column that has far more missing values, or unseen levels, than training had."""
    if table.n_rows < _FEWEST_ROWS:
        return
    step = table.n_rows // _CHECKED_ROWS | 1
    n_rows = len(range(0, table.n_rows, step))
    for j, (n_missing, n_unlisted) in unusual_counts(training, table, step).items():
        bins = training.bins[j]
        other = bins.other if isinstance(bins, CategoryBins) else -1
        for what, n, slot in ("missing", n_missing, -1), ("an unseen level", n_unlisted, other):
            share = bins.counts[slot].sum() / bins.counts.sum() if n >= _FEWEST_ROWS else 1.0
            if _is_far_more(n, n_rows, share):
                warnings.warn(
                    f"Column {table.schema.names[j]!r} is {what} in {n / n_rows:.0%} of these "
                    f"rows, and was in {share:.0%} in training. Check how it was exported.",
                    CoarselyWarning,
                    stacklevel=4,
                )


def _is_far_more(n: int, n_rows: int, expected: float) -> bool:
    """The excess must be large, and beyond five standard errors of chance."""
    excess = n / n_rows - expected
    return excess >= _EXCESS_SHARE and excess**2 * n_rows > 25 * expected * (1 - expected)
