"""The null of self entropy: the same values in a random order, so with no memory at all."""

from dataclasses import replace

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.threads import spans
from coarsely.core.types import Floats, Ints
from coarsely.counts.states import Digit
from coarsely.flow.coding import Coding, Symbols, patterns
from coarsely.flow.embedding import Embedding, Term
from coarsely.flow.recording import Recording
from coarsely.flow.surrogates import spread

_ROWS_PER_TASK = 120_000
_NUMBER = -1  # the position of a column that no recording has


class Shuffler:
    """Shuffles the rows of each trial around its gaps, and measures the series again."""

    def __init__(
        self, recording: Recording, coding: Coding, symbols: Symbols, embedding: Embedding
    ) -> None:
        self.symbols, self.lengths, self.pattern = symbols, recording.lengths, coding.c
        # Many surrogates are counted at once, as trials, with their number as what is given.
        self.embedding = replace(embedding, given=[Term(_NUMBER, 0)])
        # Neighbouring patterns share values, and so have a memory that the null must share too.
        self.values = np.array(list(map(recording.values, symbols))) if coding.memory else None
        if self.values is None:
            gaps = np.array([digit.codes < 0 for digit in symbols.values()])
        else:
            gaps = np.isnan(self.values)
        self.rows = np.flatnonzero(~gaps.any(axis=0))
        self.ends = self.rows.searchsorted(np.cumsum(self.lengths))

    def null(self, n_surrogates: int, seed: int, n_jobs: int | None) -> Floats:
        n_rows = int(self.lengths.sum())

        def measure(batch: slice) -> Floats:
            shape = batch.stop - batch.start, len(self.rows)
            draws = np.random.default_rng([seed, batch.start]).random(shape)
            return self._measure(_shuffles(n_rows, self.rows, self.ends, draws))

        batches = spans(n_surrogates, max(1, _ROWS_PER_TASK // n_rows))
        values, entropies = np.hstack(spread(measure, batches, n_jobs, n_rows * n_surrogates))
        if self.values is not None:
            # Shuffling makes patterns more varied, which alone would raise H(Y) - H(Y | past)
            # above a smooth series' value. So the series' own H(Y) stands in every surrogate.
            values = values - entropies + self._measure(np.arange(n_rows)[None])[1]
        return np.asarray(values)

    def _measure(self, orders: Ints) -> Floats:
        """Return the self entropy and the entropy of the present, for each order of the rows."""
        (size, n_rows), order = orders.shape, orders.ravel()
        if self.values is None:
            symbols = {j: digit.at(order) for j, digit in self.symbols.items()}
        else:
            recoded = [patterns(series.take(order), self.pattern) for series in self.values]
            symbols = dict(zip(self.symbols, recoded, strict=True))
        symbols[_NUMBER] = Digit(np.arange(size, dtype=np.int32).repeat(n_rows), size)
        table = self.embedding.count(symbols, np.tile(self.lengths, size), 1)
        cells = self.embedding.cells(table, symbols)
        n_windows = cells.n_windows // size
        values = np.bincount(cells.given, cells.counts * cells.local) / n_windows
        _, pairs = np.unique(cells.present * size + cells.given, return_inverse=True)
        surprises = np.log(n_windows / np.bincount(pairs, cells.counts)[pairs])
        entropies = np.bincount(cells.given, cells.counts * surprises) / n_windows
        return np.array([np.maximum(values, 0.0), entropies])


@kernel
def _shuffles(n_rows: int, rows: Ints, ends: Ints, draws: Floats) -> Ints:
    """Return an order for each row of draws: Fisher and Yates' shuffle of each trial's `rows`."""
    orders = np.empty((len(draws), n_rows), np.int64)
    for k in range(len(draws)):
        order, start = orders[k], 0
        for i in range(n_rows):
            order[i] = i
        for end in ends:
            for i in range(start, end):
                other = np.uint64(start + int(draws[k, i] * (i - start + 1)))
                here, there = np.uint64(rows[i]), np.uint64(rows[other])
                order[here], order[there] = order[there], order[here]
            start = end
    return orders
