"""The logistic regression on WoE. Its design matrix exists only a few thousand rows at a time."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from coarsely.core.blas import one_blas_thread
from coarsely.core.kernels import kernel
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Floats, Ints
from coarsely.models.card.coding import Coded, CodedPart
from coarsely.models.families import Binomial
from coarsely.models.newton import Derivatives, Regression

_TILE_ROWS, _TILES_OF_A_TASK = 2048, 16


@dataclass(frozen=True)
class DesignMatrix:
    """Some coded columns, with the value that each of their slots stands for.

    Attributes:
        coded: The rows.
        columns: The positions of the columns. The intercept comes before them.
        values: For each of them, a value for each slot.
        n_jobs: Threads to use.
    """

    coded: Coded
    columns: Sequence[int]
    values: Sequence[Floats]
    n_jobs: int | None

    def derivatives(self, coef: Floats, step: int = 1) -> Derivatives:
        """Sum the loss and its derivatives over the rows, or estimate that from every `step`-th."""
        rows = np.array([self.coded.row_of[j] for j in self.columns], np.int64)
        lookup = np.concatenate([[], *self.values])
        starts = np.cumsum([0, *map(len, self.values)])
        add_up = partial(
            _sum_part, rule=(rows, starts, lookup), coef=coef, step=step, n_jobs=self.n_jobs
        )
        sums = self.coded.parts.reduce(add_up, _added)
        scale = step / self.coded.design_effect
        return Derivatives(sums.loss * scale, sums.gradient * scale, sums.hessian * scale)


def _sum_part(
    part: CodedPart, rule: tuple[Ints, Ints, Floats], coef: Floats, step: int, n_jobs: int | None
) -> Derivatives:
    labels, weights = part.outcome.labels, part.outcome.weights
    assert labels is not None

    def sum_tile(span: slice) -> Derivatives:
        chosen = slice(span.start * step, span.stop * step, step)
        events = labels[chosen]
        sizes = np.ones(len(events)) if weights is None else weights[chosen]
        tile = _look_up(part.codes, rule, chosen.start, step, len(events))
        return Regression(Binomial(), tile.T, sizes, sizes * events).derivatives(coef)

    def sum_task(task: slice) -> Derivatives:
        return reduce(_added, map(sum_tile, spans(task.stop, _TILE_ROWS, task.start)))

    n_rows = max(-(-len(labels) // step), 1)
    tasks = spans(n_rows, _TILE_ROWS * _TILES_OF_A_TASK)
    with one_blas_thread():
        return reduce(_added, map_threads(sum_task, tasks, n_jobs, n_rows * len(coef)))


def _added(first: Derivatives, second: Derivatives) -> Derivatives:
    return Derivatives(*map(operator.add, first, second))


@kernel
def _look_up(
    codes: Array, rule: tuple[Ints, Ints, Floats], first: int, step: int, n: int
) -> Floats:
    """Return a row of ones, and a row of values for each column."""
    rows, starts, lookup = rule
    tile = np.empty((len(rows) + 1, n))
    tile[0] = 1.0
    for k in range(len(rows)):
        values, slots, out = lookup[starts[k] :], codes[rows[k]][first:], tile[k + 1]
        for i in range(n):
            out[i] = values[slots[np.uint64(i * step)]]
    return tile
