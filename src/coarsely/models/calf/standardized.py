"""CALF on a raw table: standardised columns and levels, each added or subtracted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np

from coarsely.binning.levels import is_rare
from coarsely.core.limits import MAX_OUTPUT_BYTES, check_limit
from coarsely.core.types import Array, Floats, Ints, Name
from coarsely.counts.dataset import Dataset, read_dataset
from coarsely.counts.identifiers import names_rows, running_numbers
from coarsely.data.levels import Levels
from coarsely.data.numbers import Numbers
from coarsely.data.repeats import unit_codes
from coarsely.data.table import Table
from coarsely.data.weighting import WeightingOption
from coarsely.models.calf.estimator import CalfLabels, CalfModel, read_settings
from coarsely.models.calf.search.driver import Settings, search
from coarsely.models.calf.search.sample import arrange
from coarsely.models.calibration import fit_calibration, fit_intercept
from coarsely.models.folds import read_groups
from coarsely.points.links import Logistic
from coarsely.points.model import PointsModel
from coarsely.points.terms import Term, term_values

_FOLDS = 5
_MOST_LEVELS = 100


class StandardizedCalf(CalfModel):
    """`Calf` with weights of +1 and -1, on a raw table that it standardises itself.

    A gap is filled with the column's training mean, so it adds nothing. Each common level of a
    category is a column of 0 and 1. Identifiers are left out. The search fits its own rows too
    well, so the risks are calibrated on held-out rows, and are no bolder than those support.

    Args:
        max_features: The most terms to choose.
        objective: "auc", or "t" for Welch's t statistic between the classes' points.
        auc_tol: The least gain that is worth a term, as for `Calf`.
        n_jobs: Threads to use. None uses all cores when the work is large enough.
        positive: As for `Calf`.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".

    Examples:
        >>> import polars as pl
        >>> frame = pl.DataFrame({"age": [30, None, 70, 50] * 25, "home": ["own", "rent"] * 50})
        >>> StandardizedCalf().fit(frame, [0, 1] * 50).term_names()
        ['home = rent']
    """

    def __init__(
        self,
        max_features: int | None = None,
        objective: str = "auc",
        auc_tol: float = 1e-3,
        n_jobs: int | None = None,
        *,
        positive: Any = None,
        weighting: WeightingOption = "auto",
    ) -> None:
        self.max_features = max_features
        self.objective = objective
        self.auc_tol = auc_tol
        self.n_jobs = n_jobs
        self.positive = positive
        self.weighting = weighting

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the terms, then calibrate their sum. `groups` names each row's patient."""
        settings = read_settings((-1, 1), self.auc_tol, False, self.objective, self.max_features)
        data = read_dataset(
            X,
            y,
            sample_weight,
            "binary",
            groups=groups,
            weighting=self.weighting,
            n_jobs=self.n_jobs,
        )
        rows = data.whole().table
        if groups is None and data.weighting.unit is not None:
            groups = unit_codes(rows, data.weighting.unit)
        labels = self._read_labels(rows, y, rows.n_rows, sample_weight, groups)
        candidates, table = candidate_terms(data, labels.weights)
        values = (
            term_values(candidates, table)
            if candidates
            else Numbers.of(np.zeros((table.n_rows, 1)))
        )
        sample = arrange(values, labels.codes, labels.weights, self.n_jobs)
        centers, scales = sample.standardize()
        path, link = self._search(sample, settings, labels)
        terms = tuple(
            replace(candidates[j], weight=weight, center=float(centers[j]), scale=float(scales[j]))
            for j, weight in zip(path.columns.tolist(), path.weights.tolist(), strict=True)
        )
        supported = self._held_out_slope(values, settings, labels, groups)
        if supported < abs(link.slope):
            sign = -1 if labels.higher_is_safer else 1
            intercept = fit_intercept(supported * path.score, sample.labels, sample.row_weights)
            link = Logistic(sign * supported, sign * intercept, link.prevalence)
        schema, safer = table.schema.for_columns({t.column for t in terms}), labels.higher_is_safer
        self.model_ = PointsModel(schema, labels.event, link, terms=terms, higher_is_safer=safer)
        return self

    @property
    def coef_(self) -> Floats:
        """The weight of each column, or 0 if it is unused. A category has its first term's."""
        return self.model_.column_weights

    def _held_out_slope(
        self, values: Numbers, settings: Settings, labels: CalfLabels, groups: Any
    ) -> float:
        """Repeat the search without each fold, and return what a point is worth in that fold."""
        codes, weights = labels.codes, labels.weights
        counted = np.ones(len(codes)) if weights is None else weights
        fold_of = _deal_folds(values, labels, groups)
        parts: list[tuple[Floats, Array, Floats]] = []
        for fold in range(_FOLDS):
            inside, outside = counted * (fold_of == fold), counted * (fold_of != fold)
            if not (inside.any() and np.bincount(codes, outside, 2).all()):
                continue
            fitted, held_out = (arrange(values, codes, w, self.n_jobs) for w in (outside, inside))
            held_out.rescale(*fitted.standardize())
            path = search(fitted, settings, self.n_jobs)
            *_, points = np.zeros(held_out.n_rows), *held_out.staged(path.columns, path.weights)
            parts.append(
                (points, held_out.labels, held_out.row_weights / labels.weighting.design_effect)
            )
        return fit_calibration(*map(np.concatenate, zip(*parts, strict=True)))[0] if parts else 0.0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


def _deal_folds(values: Numbers, labels: CalfLabels, groups: Any) -> Ints:
    """Deal the rows into stratified folds. A group stays in one, and so do copies of a row."""
    units, codes = read_groups(groups, values.n_rows), labels.codes
    if units is None:
        columns = values.blocks[0].matrix.T
        mixed = np.zeros(values.n_rows)
        for column, factor in zip(
            columns, np.random.default_rng(0).random(len(columns)), strict=True
        ):
            mixed += factor * column
        units = np.unique(mixed, return_inverse=True)[1]
    sizes = np.bincount(units, labels.weights)
    events = np.bincount(units, codes if labels.weights is None else codes * labels.weights)
    present = np.flatnonzero(sizes)
    folds = np.zeros(len(sizes), np.int64)
    order = np.argsort(events[present] / sizes[present], kind="stable")
    folds[present[order]] = np.arange(len(present)) % _FOLDS
    return folds.take(units)


def candidate_terms(data: Dataset, weights: Floats | None) -> tuple[list[Term], Table]:
    """Return a centred term for each usable column and level, and the table that they read."""
    names, every = data.schema.names, range(len(data.schema.names))
    known: dict[Name, Levels] = {}
    terms = {j: [Term(names[j], 1, fills_gaps=True)] for j in data.numeric}
    for j in running_numbers(data, data.numeric):
        del terms[j]
    for j, counts in data.count_levels(every, {}).items():
        sizes = counts.rows
        if not names_rows(sizes[:-1]):
            common = sorted(np.flatnonzero(~is_rare(sizes)), key=lambda i: -sizes[i])[:_MOST_LEVELS]
            levels = sorted(counts.keys[common])
            known[names[j]] = Levels(tuple(levels))
            is_pair = len(counts.keys) == len(levels) == 2  # one is then the other's mirror
            terms[j] = [Term(names[j], 1, level=each, fills_gaps=True) for each in levels[is_pair:]]
    sizes = np.abs(data.ranges()).max(axis=0)
    amounts = (j for j in data.numeric if data.schema.kinds[j] == "number" and sizes[j] < np.inf)
    largest = {names[j]: float(sizes[j]) for j in amounts}
    table = data.whole().table.under(replace(data.schema, levels=known, largest=largest))
    flat = [term for j in sorted(terms) for term in terms[j]]
    size = 8 * len(flat) * table.n_rows
    check_limit(
        "The table's size in bytes, with a column for each level,",
        size,
        MAX_OUTPUT_BYTES,
        "Use TableCalf.",
    )
    return list(_centred(flat, table, weights)), table


def _centred(terms: list[Term], table: Table, weights: Floats | None) -> Iterator[Term]:
    for term in terms:
        values = term.values(table)
        counted = np.isfinite(values) * (1.0 if weights is None else weights)
        if counted.any():
            present = values[counted > 0]
            if present.min() < present.max():
                yield replace(term, center=float(np.average(present, weights=counted[counted > 0])))
