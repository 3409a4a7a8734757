"""A fitted card behind scikit-learn's interface."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from coarsely.binning.bins import CategoryBins
from coarsely.core.errors import CoarselyWarning
from coarsely.core.types import Array, Codes, Floats, Ints, Name
from coarsely.counts.dataset import Dataset
from coarsely.data.events import Event, choose_event
from coarsely.data.frames import library_of, result_frame
from coarsely.data.lazy import lazily
from coarsely.data.schema import listing
from coarsely.models.classifier import PointsClassifier
from coarsely.models.predictor import PointsPredictor
from coarsely.points.by_column import column_table, points_by_column
from coarsely.points.conditions import amount_slots
from coarsely.points.model import PointsModel
from coarsely.points.printing import card_tables, card_text, special_codes
from coarsely.points.reasons import find_reasons, with_baselines
from coarsely.points.rules import Rule
from coarsely.points.training import Fitted, Training, unusual_counts, warn_if_broken
from coarsely.points.wording import read_reasons


class FittedCard(PointsPredictor):
    """What every card offers once fitted.

    Attributes:
        training_: Counts of the training rows, in each bin and at each total.
    """

    training_: Training
    library_: str | None

    def fitted(self) -> Fitted:
        self._require_fitted()
        return Fitted(self.model_, self.training_)

    @property
    def rules_(self) -> list[Rule]:
        """The lines of the card, grouped by column, less the `fallback_rules_`."""
        return [rule for rule in self.model_.rules if not rule.fallback]

    @property
    def fallback_rules_(self) -> list[Rule]:
        """The lines for values that training gave no evidence about."""
        return [rule for rule in self.model_.rules if rule.fallback]

    @property
    def used_columns_(self) -> list[Name]:
        """The only columns that scoring needs."""
        return [self.schema_.names[j] for j in self.model_.columns]

    @property
    def feature_index_(self) -> Ints:
        """The positions of the used columns."""
        return np.array(self.model_.columns, np.int64)

    @property
    def left_out_(self) -> dict[Name, str]:
        """Why each unused column is not on the card."""
        return dict(self.training_.left_out)

    @property
    def leaks_(self) -> tuple[Name, ...]:
        """Columns that predict the target almost perfectly by themselves."""
        return self.training_.leaks

    @property
    def special_values_(self) -> dict[Name, list[float]]:
        """The numbers that the card's columns hold as codes, whether given or found."""
        found = ((j, special_codes(bins)) for j, bins in self.training_.bins.items())
        return {self.schema_.names[j]: codes for j, codes in found if codes}

    @property
    def totals_(self) -> Ints:
        """The distinct totals of the training rows."""
        return self.training_.totals

    @property
    def coef_(self) -> Floats:
        """For each input column, the points toward risk from its lowest bin to its highest.

        Where those are equal, or the column holds categories, it is its largest points.
        """
        coef = np.zeros(self.n_features_in_)
        for j, bins in self.training_.bins.items():
            points = self.model_.points_in(j, bins)
            amounts = [0] if isinstance(bins, CategoryBins) else points[amount_slots(bins)]
            rise = amounts[-1] - amounts[0]
            coef[j] = self.model_.direction * (rise or points[np.abs(points).argmax()])
        return coef

    @lazily
    def points(self, X: Any) -> Ints:
        """Return each row's total. A column that is plainly broken raises a warning."""
        if (total := self.fitted().model.single_total(X)) is not None:
            return total
        table = self.model_.read(X, self.n_jobs)
        warn_if_broken(self.training_, table)
        return self.model_.totals(table, self.n_jobs)

    def staged_points(self, X: Any) -> Iterator[Array]:
        """Yield the points toward risk after each step of the search."""
        return (self.model_.direction * totals for totals in super().staged_points(X))

    def reasons(self, X: Any, n: int = 3) -> Any:
        """Return a frame of each row's `n` worst columns: name, value, and points lost.

        Points are lost against the column's safest common value. A row with fewer has nulls.
        """
        return find_reasons(self.fitted().model, X, n, self.n_jobs)

    def set_reason_codes(self, reason_codes: Mapping[Name, tuple[Any, str]]) -> Self:
        """Give columns your own code and wording, which `reasons` and the exports then add.

        They are saved with the fitted card. Fitting again makes a new card, which has none.
        """
        given, used = read_reasons(reason_codes, self.fitted().model.schema), self.used_columns_
        if given and (lacking := [name for name in used if name not in given]):
            message = f"The card's column(s) {listing(lacking)} have no reason code."
            warnings.warn(message, CoarselyWarning, stacklevel=2)
        self.model_ = replace(self.model_, reason_codes={n: given[n] for n in used if n in given})
        return self

    def by_column(self) -> Any:
        """Return a frame of each column's ranges and their points. A row takes one of each."""
        return result_frame(column_table(self.fitted().model), self.library_)

    @lazily
    def points_by_column(self, X: Any) -> Any:
        """Return a frame of what each column gives each row. With the start, they make `points`."""
        return points_by_column(self.fitted().model, X, self.n_jobs)

    def unusual_counts(self, X: Any) -> dict[Name, tuple[int, int]]:
        """Count, in each used column, the missing values and the levels that the card lacks."""
        table = self.fitted().model.read(X, self.n_jobs)
        return {self.schema_.names[j]: n for j, n in unusual_counts(self.training_, table).items()}

    def bin_codes(self, X: Any) -> Codes:
        """Return a row of bin codes for each used column, with -1 for missing."""
        table = self.fitted().model.read(X, self.n_jobs)
        return self.training_.codes(table, self.n_jobs)

    def __str__(self) -> str:
        return card_text(*self.fitted()) if self.__sklearn_is_fitted__() else repr(self)

    def _shown(self) -> list[Any]:
        return card_tables(*self.fitted())

    def _every_total(self) -> tuple[Ints, Floats]:
        """Return each total from the lowest to the highest, and the training counts there."""
        low, high = self.fitted().model.lowest_and_highest
        counts = np.zeros((high + 1 - low, 2))
        counts[self.training_.totals - low] = self.training_.counts
        return np.arange(low, high + 1), counts

    def _keep(self, model: PointsModel, training: Training, data: Dataset, X: Any) -> None:
        self.model_ = with_baselines(model, training.bins)
        self.training_, self.library_ = training, library_of(X)
        self._keep_weighting(data.weighting)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class CardModel(FittedCard, PointsClassifier):
    """What every card of yes or no offers once fitted."""

    positive: Any

    @property
    def total_counts_(self) -> tuple[Floats, Floats]:
        """For each of `classes_`, the weight of the training rows at each of `totals_`."""
        first, second = self.training_.counts.T[:: self._toward_second]
        return first, second

    def risk_table(self) -> Any:
        """Return a frame of each total from lowest to highest: its risk, and what training saw."""
        totals, counts = self._every_total()
        columns = {
            "points": totals,
            "risk": self.model_.link(totals),
            "rows": counts.sum(axis=1),
            "observed_rate": self.training_.means(counts),
        }
        return result_frame(columns, self.library_)

    def _facing_event(self, data: Dataset) -> tuple[Dataset, Event]:
        """Choose the event, and return the rows with it as their second class."""
        classes = data.target.classes.tolist()
        event = choose_event(classes, self.positive, data.totals, data.target_name)
        return data if event.position else data.with_labels_swapped(), event

    def _keep(self, model: PointsModel, training: Training, data: Dataset, X: Any) -> None:
        super()._keep(model, training, data, X)
        self.classes_ = data.target.classes[:: self._toward_second].copy()
