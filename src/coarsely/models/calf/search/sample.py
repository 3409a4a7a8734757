"""Training rows laid out for the search: column by column, with the negative rows first."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from coarsely.core.kernels import kernel
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.auc import Ranked, ranked, wins
from coarsely.data.numbers import Numbers, Stripe


@dataclass
class Sample:
    """A private copy of the rows that carry weight."""

    columns: Any
    """One row for each of the data's columns: a C-ordered array, or a SciPy CSR array."""
    n_negative: int
    weights: Floats | None
    extremes: Floats
    """A row of each column's lowest value, and a row of its highest."""

    @property
    def n_rows(self) -> int:
        return int(self.columns.shape[1])

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.columns, np.ndarray)

    @property
    def sides(self) -> tuple[slice, slice]:
        """The rows of the negative class, and those of the positive class."""
        return slice(0, self.n_negative), slice(self.n_negative, self.n_rows)

    @property
    def labels(self) -> Array:
        return np.arange(self.n_rows) >= self.n_negative

    @cached_property
    def row_weights(self) -> Floats:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @cached_property
    def class_weights(self) -> Floats:
        return np.array([self.row_weights[side].sum() for side in self.sides])

    @cached_property
    def pairs(self) -> float:
        return float(self.class_weights.prod())

    @cached_property
    def class_starts(self) -> Ints:
        """For sparse columns: where column j's negative (at 2j) and positive entries start."""
        starts = np.repeat(self.columns.indptr.astype(np.int64), 2)[:-1]
        starts[1::2] += self.columns[:, : self.n_negative].count_nonzero(axis=1)
        return starts

    def class_sums(self, amounts: Floats) -> Floats:
        """For sparse columns: add up an amount for each entry, weighted, by column and class."""
        parts = amounts, self.columns.indices, self.class_starts
        split = sparse.csr_array(parts, shape=(len(self.class_starts) - 1, self.n_rows))
        return np.reshape(split @ self.row_weights, (-1, 2))

    def moments(self, rows: slice) -> Floats:
        """For dense columns: a row of weighted means, and one of summed squared deviations."""
        weights, moments = self.row_weights[rows], np.empty((2, len(self.columns)))
        for which in spans(len(self.columns), max(1, 65_536 // len(weights))):
            values = self.columns[which, rows]
            moments[0, which] = np.einsum("ji,i->j", values, weights) / weights.sum()
            apart = values - moments[0, which, None]
            moments[1, which] = np.einsum("ji,i->j", apart * apart, weights)
        return moments

    def standardize(self) -> tuple[Floats, Floats]:
        """Bring dense columns to mean 0 and variance 1, in place. Return centers and scales."""
        if self.is_sparse:
            return np.zeros(self.columns.shape[0]), np.ones(self.columns.shape[0])
        centers, squares = self.moments(slice(None))
        scales = np.sqrt(squares / self.class_weights.sum())
        scales[(scales == 0) | (self.extremes[0] == self.extremes[1])] = 1.0
        self.rescale(centers, scales)
        return centers, scales

    def rescale(self, centers: Floats, scales: Floats) -> None:
        if not self.is_sparse:
            for values in (self.columns.T, self.extremes):
                values -= centers
                values /= scales

    def entries(self, column: int) -> tuple[Any, Floats]:
        """Return the rows in which a column is stored, and its values there."""
        if not self.is_sparse:
            return slice(None), self.columns[column]
        stored = slice(*self.columns.indptr[column : column + 2])
        return self.columns.indices[stored], self.columns.data[stored]

    def plus(self, score: Floats, column: int, weight: float) -> Floats:
        """Return the score with one more term."""
        rows, values = self.entries(column)
        total = score.copy()
        total[rows] += weight * values
        return total

    def staged(self, columns: Ints, weights: Ints) -> Iterator[Floats]:
        """Yield the score after each of these terms."""
        score = np.zeros(self.n_rows)
        for column, weight in zip(columns, weights, strict=True):
            score = self.plus(score, column, weight)
            yield score

    def ranked(self, score: Floats) -> list[Ranked]:
        weights = self.weights
        return [ranked(score[s], None if weights is None else weights[s]) for s in self.sides]

    def auc(self, score: Floats) -> float:
        negatives, positives = self.ranked(score)
        return wins(positives, negatives) / self.pairs


def arrange(data: Any, labels: Array, weights: Floats | None, n_jobs: int | None) -> Sample:
    """Lay out `Numbers` or a sparse matrix. Rows of weight 0 are left out, which makes folds."""
    kept = True if weights is None else weights > 0
    negatives, positives = (np.flatnonzero((labels == label) & kept) for label in (0, 1))
    order = np.concatenate([negatives, positives])
    weights = None if weights is None or (weights[order] == 1).all() else weights[order]
    if isinstance(data, Numbers):
        columns = _dense_columns(data, order, n_jobs)
        extremes = np.array([columns.min(axis=1), columns.max(axis=1)])
    else:
        columns = _sparse_columns(data, order)
        extremes = np.array([columns.min(axis=1).toarray(), columns.max(axis=1).toarray()])
    return Sample(columns, len(negatives), weights, extremes)


def _dense_columns(numbers: Numbers, order: Ints, n_jobs: int | None) -> Floats:
    places = np.full(numbers.n_rows, -1)
    places[order] = np.arange(len(order))
    columns = np.empty((numbers.size // numbers.n_rows, len(order)))

    def copy(stripe: Stripe) -> None:
        for rows, tile in stripe.tiles():
            _scatter(tile, stripe.columns, places[rows], columns)

    map_threads(copy, numbers.stripes(), n_jobs, numbers.size / 4)
    return columns


def _sparse_columns(matrix: Any, order: Ints) -> Any:
    columns = sparse.csc_array(matrix[order]).T
    columns.sum_duplicates()
    columns.eliminate_zeros()
    columns.data = columns.data.astype(np.float64, copy=False)
    columns.indices, columns.indptr = sparse.safely_cast_index_arrays(columns, np.int32)
    return columns


@kernel
def _scatter(tile: Floats, columns: Ints, places: Ints, out: Floats) -> None:
    for j in range(len(columns)):
        values, target = tile[j], out[columns[j]]
        for i in range(len(places)):
            if places[i] >= 0:
                target[np.uint64(places[i])] = values[i]
