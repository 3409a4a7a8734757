"""Count a Dask array where it lies: agree on the symbols, then add up the chunks' tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.threads import spans
from coarsely.core.types import Array, Floats, Ints, Name
from coarsely.counts.byte_codes import binned, finite_range
from coarsely.counts.cuts import equal_width_cuts
from coarsely.counts.states import Factor, StateCounts, add_counts
from coarsely.data.table import Source
from coarsely.flow.embedding import Embedding
from coarsely.flow.measures.coding import (
    Coding,
    Symbols,
    alphabet,
    factorized,
    quantile_rows,
    spelled,
)
from coarsely.flow.measures.tables import StateCounter
from coarsely.flow.recording import Recording, schema_of

Coder = Callable[[Recording], list[Factor]]
_FAN_IN = 8


class ChunkedRecording(Recording):
    """A Dask array of one series, of rows x columns, or of trials x rows x columns.

    It has the names and lengths of a recording, but its values are only ever counted in place.
    """

    def __init__(self, X: Any) -> None:
        if np.isnan(X.shape).any():
            X = X.copy().compute_chunk_sizes()
        if not 1 <= X.ndim <= 3 or not X.size:
            raise InputError(f"Expected rows and columns of series, got the shape {X.shape}.")
        X = X.rechunk(tuple(tuple(size for size in sizes if size) for sizes in X.chunks))
        self.trials = X[None, :, None] if X.ndim == 1 else X[None] if X.ndim == 2 else X
        n_trials, n_rows, n_columns = self.trials.shape
        self.lengths: Ints = np.full(n_trials, n_rows)
        self.schema = schema_of(Source(np.empty((0, n_columns), X.dtype)))

    def count(self, coding: Coding, embedding: Embedding) -> tuple[Symbols, StateCounts]:
        """Return symbols that have a radix but no rows, and the counts of the states."""
        import dask
        from dask.array.overlap import overlap

        used = self.trials[:, :, embedding.columns].rechunk({2: -1})
        coder = _agree(coding, used, embedding.columns)
        # Each chunk borrows the rows that its first window looks back on, and no more.
        extended = overlap(used, {0: 0, 1: (embedding.reach, 0), 2: 0}, "none")
        tables = _each_chunk(partial(_count, coder, embedding), extended)
        while len(tables) > 1:
            tables = [dask.delayed(_add)(*tables[few]) for few in spans(len(tables), _FAN_IN)]
        symbols, counted = tables[0].compute()
        return symbols, counted


def _each_chunk(function: Callable[[Array], Any], array: Any) -> list[Any]:
    import dask

    return list(map(dask.delayed(function), array.to_delayed().ravel()))


def _agree(coding: Coding, used: Any, columns: Sequence[Name]) -> Coder:
    """Make a first pass, if the coding needs one, and return what codes any chunk alike."""
    import dask

    every = list(range(len(columns)))
    if coding.quantize == "ordinal":
        return lambda chunk: [coding.code(chunk, j) for j in every]
    if coding.quantize is False:

        def distinct(block: Array) -> list[list[Any]]:
            chunk = Recording(block)
            return [factorized(chunk.parts(j)[0], columns[j])[1] for j in every]

        letters = list(map(alphabet, zip(*dask.compute(*_each_chunk(distinct, used)), strict=True)))
        return lambda chunk: [
            spelled([factorized(chunk.parts(j)[0], columns[j])], letters[j]) for j in every
        ]
    if coding.quantize == "quantile":
        cuts = _quantiles(coding, used)
    else:

        def measure(block: Array) -> list[tuple[float, float]]:
            return [finite_range(Recording(block).values(j)) for j in every]

        lows, highs = np.transpose(dask.compute(*_each_chunk(measure, used)))
        cuts = [
            equal_width_cuts(float(lows[j].min()), float(highs[j].max()), coding.c) for j in every
        ]
    return lambda chunk: [binned(chunk.values(j), cuts[j]) for j in every]


def _quantiles(coding: Coding, used: Any) -> list[Floats]:
    n_trials, n_rows, n_columns = used.shape
    rows = quantile_rows(n_trials * n_rows)
    sample = Recording(used if isinstance(rows, slice) else used.vindex[divmod(rows, n_rows)])
    return [coding.quantiles(sample.values(j)) for j in range(n_columns)]


def _count(coder: Coder, embedding: Embedding, block: Array) -> tuple[Symbols, StateCounts]:
    chunk = Recording(block)
    symbols = dict(zip(embedding.columns, coder(chunk), strict=True))
    radices = {j: Factor(np.empty(0, np.int32), factor.radix) for j, factor in symbols.items()}
    return radices, StateCounter(embedding, symbols, chunk.lengths).count()


def _add(*parts: tuple[Symbols, StateCounts]) -> tuple[Symbols, StateCounts]:
    return parts[0][0], add_counts([table for _, table in parts])
