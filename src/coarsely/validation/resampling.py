"""A model with its rows: fit it on some of them, and score it on others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Self, TypeVar

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from coarsely.core.checks import refuse
from coarsely.core.errors import InputError
from coarsely.core.progress import track
from coarsely.core.tasks import map_tasks
from coarsely.core.threads import spans
from coarsely.core.types import Array, Codes, Floats, Ints
from coarsely.data.estimator import TableEstimator
from coarsely.data.events import choose_event
from coarsely.data.frames import in_memory, library_of
from coarsely.data.repeats import unit_codes
from coarsely.data.tabulated import as_table
from coarsely.data.targets import Labels
from coarsely.data.weighting import Weighting, read_outcome
from coarsely.models.classifier import PointsClassifier
from coarsely.models.folds import Fold, HeldOut, make_folds, read_cv, read_groups
from coarsely.points.model import PointsModel

Item = TypeVar("Item")
Result = TypeVar("Result")

_PROGRESS_STEPS = 10
_THREADED_SIZE = 50_000
"""Values in a table below which a fit is mostly Python, and threads only slow it."""

_MOST_COPIES = 500_000
"""Frequency weights are written out as rows. Of more than this many, an even sample is taken."""


@dataclass(frozen=True)
class Resampler:
    """A model with its observations. Without groups, each is a group of its own.

    Attributes:
        origins: Each observation's row of `X`. A frequency weight of 2 makes two, and 0 none.
        labels: Their labels, with the event as the second class.
        weights: Their sampling weights, if they have any.
        groups: Their groups, numbered from 0.
        given_labels: The label of each row of `X`, also of those that weigh nothing.
    """

    model: Any
    X: Any
    origins: Ints
    labels: Labels
    weights: Floats | None
    groups: Array | None
    weighting: Weighting
    given_labels: Codes

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Self:
        steps = pipeline_steps(model)
        if not (steps and isinstance(steps[-1], PointsClassifier)):
            refuse(
                "model",
                "one of coarsely's models of yes or no, or a Pipeline that ends in one",
                model,
            )
        in_memory(X)  # refuses a lazy frame
        X = X.tocsr() if sparse.issparse(X) else X
        model = for_folds(model)
        last, n_rows = pipeline_steps(model)[-1], X.shape[0] if sparse.issparse(X) else len(X)
        table = as_table(X) if library_of(X) or groups is not None else None
        target, outcome, found = read_outcome(
            y, n_rows, sample_weight, "binary", groups, last.weighting, table or X
        )
        if groups is None and table is not None and found.unit is not None:
            groups = unit_codes(table, found.unit)
        codes, classes = outcome.labels, target.classes
        assert codes is not None
        event = choose_event(
            classes.tolist(), last.positive, partial(np.bincount, codes, outcome.weights)
        )
        if last.get_params().get("directions"):  # in a fold, the other class could be the rarer
            last.set_params(positive=event.label)
        if not event.position:
            classes, codes = classes[::-1], 1 - codes
        origins, weights = np.arange(n_rows), outcome.weights
        if weights is not None and outcome.sampled:
            origins, weights = np.flatnonzero(weights), weights[weights > 0]
        elif weights is not None:
            origins, weights = _written_out(weights), None
        if (units := read_groups(groups, n_rows)) is not None:
            units = np.unique(units[origins], return_inverse=True)[1]
        return cls(model, X, origins, Labels(classes, codes[origins]), weights, units, found, codes)

    @cached_property
    def units(self) -> Array:
        return np.arange(len(self.origins)) if self.groups is None else self.groups

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(len(self.origins)) if self.weights is None else self.weights

    def chance_spread(self) -> float:
        """Return the standard deviation of the AUC of a score that knows nothing of the labels."""
        sizes = np.bincount(self.labels.codes, self.weights) / self.weighting.design_effect
        return float(np.sqrt((sizes.sum() + 1) / (12 * sizes.prod())))

    def folds(self, cv: Any, seed: int) -> list[Fold]:
        """Cut shuffled, stratified folds that keep groups whole, or those of a splitter."""
        splitter, codes = read_cv(cv, grouped=False, seed=seed), self.labels.codes
        if not is_fold_count(cv):
            return self._folds_of(splitter)
        if self.groups is None:
            return make_folds(splitter, codes, codes, None)
        places = self._dealt(splitter.n_splits, seed)
        pairs = [(np.flatnonzero(places != k), np.flatnonzero(places == k)) for k in set(places)]
        return make_folds(read_cv(pairs, grouped=True), codes, codes, None)

    def _folds_of(self, splitter: Any) -> list[Fold]:
        """A splitter speaks of the rows of `X`, so the copies of a row stay together."""
        codes, units = self.given_labels.copy(), np.zeros_like(self.given_labels)
        codes[self.origins], units[self.origins] = self.labels.codes, self.units
        copies = np.bincount(self.origins, minlength=len(codes))
        folds = make_folds(splitter, self.X, codes, None if self.groups is None else units, copies)
        starts = copies.cumsum() - copies

        def observations(rows: Ints) -> Any:
            n = copies[rows]
            return np.repeat(starts[rows] - n.cumsum() + n, n) + np.arange(n.sum())

        return [(observations(train), observations(test)) for train, test in folds]

    def halves(self, seed: int) -> Fold:
        fits = self._dealt(2, seed) == 0
        if any(len(np.unique(self.labels.codes[side])) < 2 for side in (fits, ~fits)):
            raise InputError("A class has too few rows or groups to be in both halves of the data.")
        return np.flatnonzero(fits), np.flatnonzero(~fits)

    def _dealt(self, n_hands: int, seed: int) -> Ints:
        """Sort the groups by their share of events, and deal each round of them out at random."""
        random, sizes = np.random.default_rng(seed), np.bincount(self.units)
        shares = np.bincount(self.units, self.labels.codes) / sizes
        order = np.lexsort((random.random(len(sizes)), np.log2(sizes).round(), shares))
        rounds = np.tile(np.arange(n_hands), (-(-len(order) // n_hands), 1))
        hands = np.empty(len(order), np.int64)
        hands[order] = random.permuted(rounds, axis=1).ravel()[: len(order)]
        dealt: Ints = hands[self.units]
        return dealt

    def shuffled(self, seed: int) -> Self:
        """Give each group the labels of another, which keeps them as alike within groups as before.

        They start at a random one of the other's rows, and are stretched to the group's own length.
        """
        random, units, codes = np.random.default_rng(seed), self.units, self.labels.codes
        order, sizes = np.argsort(units, kind="stable"), np.bincount(units)
        starts, own = sizes.cumsum() - sizes, units[order]
        donors = random.permutation(len(sizes))[own]
        along = (np.arange(len(own)) - starts[own]) / sizes[own] + random.random(len(sizes))[own]
        shuffled = np.empty_like(codes)
        shuffled[order] = codes[order[starts[donors] + (along % 1 * sizes[donors]).astype(int)]]
        weights = self.weights
        if weights is not None:  # what a row weighs for its class goes with the label
            by_class = np.bincount(codes, weights) / np.bincount(codes)
            weights = weights / by_class[codes] * by_class[shuffled]
        return replace(self, labels=Labels(self.labels.classes, shuffled), weights=weights)

    def table(self, rows: Ints) -> Any:
        return take_rows(self.X, self.origins[rows])

    def fit(self, rows: Ints, model: Any = None) -> Any:
        """Fit a copy of the model, or of another. Each step gets the weights, if it takes any."""
        fitted = clone(self.model if model is None else model)
        X, y = self.table(rows), self.labels.classes[self.labels.codes[rows]]
        steps = pipeline_steps(fitted)
        for step in steps:
            design: dict[str, Any] = {}
            if self.weights is not None and has_fit_parameter(step, "sample_weight"):
                design["sample_weight"] = self.weights[rows]
            if isinstance(step, TableEstimator):
                design["groups"] = False if self.groups is None else self.groups[rows]
                step.set_params(weighting="sampling")
            if step is steps[-1]:
                step.fit(X, y, **design)
            elif hasattr(step, "fit_transform"):
                X = step.fit_transform(X, y, **design)
            else:
                X = step.fit(X, y, **design).transform(X)
        return fitted

    def score(self, fitted: Any, rows: Ints, *, every_stage: bool = False) -> Floats | HeldOut:
        """Return the AUC on these rows: of the whole model, or after 0, 1, 2... terms."""
        model, X, sign = self._held_out(fitted, rows)
        stages = [np.zeros(len(rows)), *model.staged_points(X)]
        points = sign * model.direction * np.array(stages if every_stage else stages[-1:], float)
        return HeldOut(points, self.labels.codes[rows], self.row_weights[rows]).scored()

    def log_odds(self, fitted: Any, rows: Ints) -> Floats:
        """Return the log-odds of the event in these rows."""
        model, X, sign = self._held_out(fitted, rows)
        return sign * model.logistic.log_odds(model.points(X))

    def _held_out(self, fitted: Any, rows: Ints) -> tuple[PointsModel, Any, int]:
        """Return the model, the rows as it takes them, and -1 if its event is the other class."""
        last, X = last_step(fitted, self.table(rows))
        return last.model_, X, 1 if last.positive_ == self.labels.classes.tolist()[1] else -1

    def spread(
        self, task: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None, what: str
    ) -> list[Result]:
        size = self.X.nnz if sparse.issparse(self.X) else math.prod(getattr(self.X, "shape", [0]))
        work = (size if size >= _THREADED_SIZE else 0) * 10 * len(items)
        batches = spans(len(items), max(20, len(items) // _PROGRESS_STEPS))
        return [
            result
            for batch in track(batches, what, len(batches))
            for result in map_tasks(task, items[batch], n_jobs, work)
        ]


def for_folds(model: Any) -> Any:
    """Clone a model to fit on folds. It must not refuse the rare values that a fold lacks."""
    twin = clone(model)
    if (last := pipeline_steps(twin)[-1]).get_params().get("unknown") == "error":
        last.set_params(unknown="neutral")
    return twin


def is_fold_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, Integral)


def _written_out(counts: Floats) -> Ints:
    ends = counts.cumsum()
    n = min(round(ends[-1]), max(len(counts), _MOST_COPIES))
    origins: Ints = ends.searchsorted((np.arange(n) + 0.5) * (ends[-1] / n))
    return origins


def take_rows(X: Any, rows: Ints) -> Any:
    table = in_memory(X)
    if isinstance(table, nw.DataFrame | nw.Series):
        return table[rows].to_native()
    return [X[row] for row in rows] if isinstance(X, list | tuple) else X[rows]


def last_step(fitted: Any, X: Any) -> tuple[Any, Any]:
    """Return the model that ends a fitted pipeline, and the rows as it takes them."""
    *transformers, last = pipeline_steps(fitted)
    for transformer in transformers:
        X = transformer.transform(X)
    return last, X


def pipeline_steps(model: Any) -> list[Any]:
    """Flatten a Pipeline, and those inside it."""
    if isinstance(model, Pipeline):
        return [step for _, part in model.steps for step in pipeline_steps(part)]
    return [] if model in (None, "passthrough") else [model]
