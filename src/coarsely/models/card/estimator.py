"""A fitted card: integer points for the bins of a few columns, and the risk of each total."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from coarsely.binning.bins import CategoryBins
from coarsely.core.types import Codes, Floats, Ints, Name
from coarsely.counts.grid import Outcome, count_codes
from coarsely.data.estimator import TableEstimator
from coarsely.data.frames import result_frame
from coarsely.data.lazy import lazily
from coarsely.models.calibration import PointsClassifier, fit_calibration
from coarsely.points.model import Card
from coarsely.points.printing import card_tables, card_text
from coarsely.points.reasons import find_reasons
from coarsely.points.rules import Rule


class CardModel(PointsClassifier, TableEstimator):
    """What `Scorecard` and `TableCalf` offer once fitted.

    Attributes:
        card_: The rules and the bins behind them.
        totals_: The distinct totals of the training rows.
        total_counts_: For each class, the weight of the training rows at each of those totals.
        left_out_: Why each unused column is not on the card.
        leaks_: Columns that predict the target almost perfectly by themselves.
    """

    card_: Card
    totals_: Ints
    total_counts_: tuple[Floats, Floats]
    left_out_: dict[Name, str]
    leaks_: tuple[Name, ...]
    library_: str | None

    @property
    def rules_(self) -> list[Rule]:
        """The lines of the card, grouped by column."""
        return list(self.card_.rules)

    @property
    def used_columns_(self) -> list[Name]:
        return [self.schema_.names[j] for j in self.card_.bins]

    @property
    def feature_index_(self) -> Ints:
        """The positions of the used columns."""
        return np.array(list(self.card_.bins), np.int64)

    @property
    def coef_(self) -> Floats:
        """For each input column, the points toward risk from its lowest bin to its highest.

        Where those are equal, or the column holds categories, it is its largest points.
        """
        coef = np.zeros(self.n_features_in_)
        for j, points in self.card_.slot_points.items():
            bins = self.card_.bins[j]
            rise = 0 if isinstance(bins, CategoryBins) else points[bins.n_bins - 1] - points[0]
            coef[j] = self._toward_risk * (rise or points[np.abs(points).argmax()])
        return coef

    @lazily
    def points(self, X: Any) -> Ints:
        """Return each row's total. `X` needs only the card's columns."""
        self._require_fitted()
        earned = self.card_.to_points(self._read_fitted(X, self.card_.bins), self.n_jobs)
        totals: Ints = earned.sum(axis=0, dtype=np.int32).astype(np.int64)
        totals += self.card_.base_points
        return totals

    decision_function = lazily(PointsClassifier.decision_function)
    predict_proba = lazily(PointsClassifier.predict_proba)
    predict = lazily(PointsClassifier.predict)

    def staged_points(self, X: Any) -> Iterator[Ints]:
        """Yield the points toward risk after each step of the search."""
        codes = dict(zip(self.used_columns_, self.bin_codes(X), strict=True))
        sizes = dict(zip(self.used_columns_, self.card_.slot_points.values(), strict=True))
        totals = np.zeros(1, np.int64)
        for step in sorted({rule.step for rule in self.rules_}):
            for rule in self.rules_:
                if rule.step == step:
                    meets = np.isin(codes[rule.column] % len(sizes[rule.column]), rule.slots)
                    totals = totals + self._toward_risk * rule.points * meets
            yield totals

    def reasons(self, X: Any, n: int = 3) -> Any:
        """Return a frame of each row's `n` worst columns: name, value, and points lost.

        Points are lost against the column's lowest-risk bin. A row with fewer reasons has nulls.
        """
        self._require_fitted()
        return find_reasons(self.card_, self._toward_risk, X, n, self.n_jobs)

    def risk_table(self) -> Any:
        """Return a frame of each total from lowest to highest: its risk, and what training saw."""
        self._require_fitted()
        low, high = self.card_.lowest_and_highest
        totals, counts = np.arange(low, high + 1), np.zeros((2, high + 1 - low))
        counts[:, self.totals_ - low] = self.total_counts_
        rows = counts.sum(axis=0)
        columns = {
            "points": totals,
            "risk": expit(self.slope_ * totals + self.intercept_),
            "rows": rows,
            "observed_rate": counts[1] / np.where(rows > 0, rows, np.nan),
        }
        return result_frame(columns, self.library_)

    def unusual_counts(self, X: Any) -> dict[Name, tuple[int, int]]:
        """Count, in each used column, the missing values and the levels that the card lacks."""
        self._require_fitted()
        table, counts = self._read_fitted(X, self.card_.bins), {}
        for j, bins in self.card_.bins.items():
            if isinstance(bins, CategoryBins):
                column = table.categories[j]
                sizes = count_codes(column.codes, len(column.levels), Outcome())[:, 0]
                lacking = [level not in bins.slot_of for level in column.levels]
                found = int(sizes[-1]), int(sizes[:-1] @ lacking)
            else:
                found = int(np.isnan(table.numbers.column(j)).sum()), 0
            counts[self.schema_.names[j]] = found
        return counts

    def __str__(self) -> str:
        if "card_" not in vars(self):
            return repr(self)
        card, outcome = self.card_, self.classes_.tolist()[1]
        return card_text(card, outcome, self.slope_, self.intercept_, self.leaks_)

    def bin_codes(self, X: Any) -> Codes:
        """Return a row of bin codes for each used column, with -1 for missing."""
        self._require_fitted()
        return self.card_.to_codes(self._read_fitted(X, self.card_.bins), self.n_jobs)

    def _shown(self) -> list[Any]:
        if not self.card_.rules:
            return [str(self)]
        card, outcome = self.card_, self.classes_.tolist()[1]
        return card_tables(card, outcome, self.slope_, self.intercept_, self.leaks_)

    def _calibrate(self, totals: Ints, table: Floats) -> None:
        """Keep the training rows' totals, counted by class, and fit the risk of each."""
        self.totals_, self.total_counts_ = totals, (table[:, 0].copy(), table[:, 1].copy())
        labels = np.repeat([0, 1], len(totals))
        self.slope_, self.intercept_ = fit_calibration(np.tile(totals, 2), labels, table.T.ravel())

    @property
    def _toward_risk(self) -> int:
        return -1 if self.slope_ < 0 else 1

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
