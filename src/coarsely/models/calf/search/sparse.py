"""The AUC of candidates on sparse columns, from the rows that each one touches.

U is linear in the weights of either class. Moving some rows is adding them at their new scores
and taking them away at their old ones, so with such changes dP and dN to the classes P and N,

    U(P + dP, N + dN) = U(P, N) + [U(dP, N) + U(P, dN)] + U(dP, dN).

The bracket treats each row as if it moved alone. The last term is at most the weight of the pairs
of touched rows, which is next to nothing for all but the commonest columns.
"""

import numpy as np

from coarsely.core.types import Floats, Ints
from coarsely.counts.auc import Ranked, ranked, weight_below, wins
from coarsely.models.calf.search.bounds import rival_table, ruler_of, wins_alone, wins_together
from coarsely.models.calf.search.objective import Auc, Bound
from coarsely.models.calf.search.sample import Sample


class SparseAuc(Auc):
    """Bounds that cost one look-up for each stored entry."""

    def __init__(self, sample: Sample, n_jobs: int | None) -> None:
        super().__init__(sample, n_jobs)
        self._matrix = sample.class_starts, sample.columns.indices, sample.columns.data
        self._sizes = np.diff(sample.columns.indptr)
        self._touched = sample.class_sums(np.ones(len(sample.columns.data)))
        self._touched_pairs = self._touched.prod(axis=1)
        lows, highs = sample.extremes
        self._ranges = np.zeros((len(lows) + 1, 2))
        self._ranges[:-1] = np.array([lows + highs, highs - lows]).T / 2
        self._rows = np.zeros((sample.n_rows, 3))
        self._rows[:, 1] = sample.row_weights
        self._rank()

    def reach(self) -> Floats:
        return np.asarray((self._touched / self.sample.class_weights).sum(axis=1))

    def add(self, column: int, weight: float, value: float) -> None:
        super().add(column, weight, value)
        self._rank()

    def bounds(self) -> list[Bound]:
        return [self._upper_bounds]

    def exact(self, column: int, weight: float) -> float:
        starts, indices, data = self._matrix
        changes = []
        for start in (2 * column, 2 * column + 1):
            stored = slice(starts[start], starts[start + 1])
            old, weights = self.score[indices[stored]], self.sample.row_weights[indices[stored]]
            values = np.concatenate([old + weight * data[stored], old])
            changes.append(ranked(values, np.concatenate([weights, -weights])))
        (d_negatives, d_positives), (negatives, positives) = changes, self._classes
        # The weights of a change add up to 0, so U(P, dN) = -U(dN, P).
        alone = wins(d_positives, negatives) - wins(d_negatives, positives)
        return (self._wins + alone + wins(d_positives, d_negatives)) / self.sample.pairs

    def _upper_bounds(self, columns: Ints, weights: Floats) -> Floats:
        def alone(run: slice) -> Floats:
            candidates = columns[run], weights[run]
            return wins_alone(self._matrix, self._rows, candidates, self._tables, self._rulers)

        def together(run: slice) -> Floats:
            candidates = columns[close[run]], weights[close[run]]
            return wins_together(self._matrix, self._rows, candidates, self._ranges)

        sizes, pairs = self._sizes[columns], self.sample.pairs
        gains, errors = self.in_threads(alone, 4 * sizes), self._touched_pairs[columns]
        # Only candidates near the top are worth a second pass.
        close = np.flatnonzero(gains + errors >= (gains - errors).max())
        errors[close] = np.minimum(errors[close], self.in_threads(together, 8 * sizes[close]))
        return np.asarray((self._wins + gains + errors) / pairs)

    def _rank(self) -> None:
        """Sort the score, note each row's wins, and table its rivals."""
        orders = [side.start + np.argsort(self.score[side]) for side in self.sample.sides]
        self._classes = [Ranked(self.score[rows], self.sample.row_weights[rows]) for rows in orders]
        negatives, positives = self._classes
        won = weight_below(positives.values, negatives)
        self._wins = float((positives.weights * won).sum())
        self._rows[:, 0] = self.score
        self._rows[orders[1], 2] = won
        lost = weight_below(negatives.values, positives)
        self._rows[orders[0], 2] = self.sample.class_weights[1] - lost

        low = min(values[len(values) // 500] for values, _ in self._classes)
        high = max(values[-1 - len(values) // 500] for values, _ in self._classes)
        self._ranges[-1] = middle, radius = (low + high) / 2, (high - low) / 2
        n_buckets = min(max(self.sample.n_rows, 64), 4096)
        self._rulers = ruler_of(-middle, radius, n_buckets), ruler_of(middle, radius, n_buckets)
        self._tables = (
            rival_table(-positives.values, positives.weights, self._rulers[0]),
            rival_table(negatives.values, negatives.weights, self._rulers[1]),
        )
