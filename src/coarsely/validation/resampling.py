"""A model with its rows: fit it on some of them, and score it on others."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from coarsely.core.checks import refuse
from coarsely.core.errors import InputError
from coarsely.core.progress import track
from coarsely.core.tasks import map_tasks
from coarsely.core.threads import spans
from coarsely.core.types import Array, Floats, Ints
from coarsely.data.events import choose_event
from coarsely.data.frames import in_memory
from coarsely.data.targets import Labels, read_labels
from coarsely.models.classifier import PointsClassifier
from coarsely.models.folds import (
    Fold,
    HeldOut,
    make_folds,
    read_groups,
)
from coarsely.points.model import PointsModel

Item = TypeVar("Item")
Result = TypeVar("Result")

_PROGRESS_STEPS = 10
_THREADED_SIZE = 50_000
"""Values in a table below which a fit is mostly Python, and threads only slow it."""


@dataclass(frozen=True)
class Study:
    """A model with its data. Without groups, each row is a group of its own.

    The event is the second class of `labels`.
    """

    model: Any
    X: Any
    labels: Labels
    groups: Array | None

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, groups: Any) -> "Study":
        steps = pipeline_steps(model)
        if not (steps and isinstance(steps[-1], PointsClassifier)):
            refuse("model", "one of coarsely's models, or a Pipeline that ends in one", model)
        in_memory(X)  # refuses a lazy frame
        X = X.tocsr() if sparse.issparse(X) else X
        n_rows = X.shape[0] if sparse.issparse(X) else len(X)
        model, labels = clone(model), read_labels(y, n_rows)
        last, sizes = pipeline_steps(model)[-1], partial(np.bincount, labels.codes)
        event = choose_event(labels.classes.tolist(), last.positive, sizes)
        if last.get_params().get("directions"):  # in a fold, the other class could be the rarer
            last.set_params(positive=event.label)
        if not event.position:
            labels = Labels(labels.classes[::-1], 1 - labels.codes)
        return cls(model, X, labels, read_groups(groups, n_rows))

    @property
    def units(self) -> Array:
        return np.arange(len(self.labels.codes)) if self.groups is None else self.groups

    def unit_counts(self) -> Array:
        """Return each group's number of negative rows, and of positive ones."""
        cells = 2 * self.units + self.labels.codes
        return np.bincount(cells, minlength=2 * self.units.max() + 2).reshape(-1, 2)

    def chance_spread(self) -> float:
        """Return the standard deviation of the AUC of a score that knows nothing of the labels."""
        counts = self.unit_counts()
        # Groups count as single rows, and unequal ones as fewer (Kish's effective size).
        negatives, positives = counts.sum(axis=0) ** 2 / (counts**2).sum(axis=0)
        return float(np.sqrt((negatives + positives + 1) / (12 * negatives * positives)))

    def folds(self, splitter: Any) -> list[Fold]:
        return make_folds(splitter, self.X, self.labels.codes, self.groups)

    def halves(self, seed: int) -> Fold:
        """Sort the groups by their share of positives, and split each pair at random."""
        random, counts = np.random.default_rng(seed), self.unit_counts()
        order = np.lexsort((random.random(len(counts)), counts[:, 1] / counts.sum(axis=1)))
        pairs = np.arange(len(order)) // 2
        fits = np.empty(len(order), bool)
        fits[order] = np.arange(len(order)) % 2 == random.integers(2, size=len(order))[pairs]
        if not (counts[fits].any(axis=0).all() and counts[~fits].any(axis=0).all()):
            raise InputError("A class has too few rows or groups to be in both halves of the data.")
        return np.flatnonzero(fits[self.units]), np.flatnonzero(~fits[self.units])

    def shuffled(self, seed: int) -> "Study":
        random, counts = np.random.default_rng(seed), self.unit_counts()
        codes = self.labels.codes.copy()
        if counts.all(axis=1).any():
            inside = np.lexsort((random.random(len(codes)), self.units))
            codes[np.argsort(self.units, kind="stable")] = codes[inside]
        else:
            codes[:] = random.permutation(counts[:, 1] > 0)[self.units]
        return replace(self, labels=Labels(self.labels.classes, codes))

    def fit(self, rows: Ints) -> Any:
        y = self.labels.classes[self.labels.codes[rows]]
        return clone(self.model).fit(take_rows(self.X, rows), y)

    def score(self, fitted: Any, rows: Ints, *, every_stage: bool = False) -> Floats | HeldOut:
        """Return the AUC on these rows: of the whole model, or after 0, 1, 2... terms."""
        model, X, sign = self._held_out(fitted, rows)
        stages = [np.zeros(len(rows)), *model.staged_points(X)]
        points = sign * model.direction * np.array(stages if every_stage else stages[-1:], float)
        return HeldOut(points, self.labels.codes[rows], np.ones(len(rows))).scored()

    def log_odds(self, fitted: Any, rows: Ints) -> Floats:
        """Return the log-odds of the event in these rows."""
        model, X, sign = self._held_out(fitted, rows)
        return sign * model.link.log_odds(model.points(X))

    def _held_out(self, fitted: Any, rows: Ints) -> tuple[PointsModel, Any, int]:
        """Return the model, the rows as it takes them, and -1 if its event is the other class."""
        X = take_rows(self.X, rows)
        *transformers, last = pipeline_steps(fitted)
        for transformer in transformers:
            X = transformer.transform(X)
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


def take_rows(X: Any, rows: Ints) -> Any:
    table = in_memory(X)
    if isinstance(table, nw.DataFrame | nw.Series):
        return table[rows].to_native()
    return [X[row] for row in rows] if isinstance(X, list | tuple) else X[rows]


def pipeline_steps(model: Any) -> list[Any]:
    """Flatten a Pipeline, and those inside it."""
    if isinstance(model, Pipeline):
        return [step for _, part in model.steps for step in pipeline_steps(part)]
    return [] if model in (None, "passthrough") else [model]
