"""Add up a CALF model's terms, a tile of rows at a time.

Terms are added in the order of their choice, with the arithmetic of the search. So the training
rows get the very points that the search saw, and a row's points never depend on its batch or on
how it is stored.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coarsely.core.kernels import frozen, kernel
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Codes, Floats, Ints, Name
from coarsely.data.finite import (
    LARGEST,
    TILE_VALUES,
    check_block,
    check_usable,
    count_rows,
    row_tiles,
)
from coarsely.data.numbers import Block, Numbers
from coarsely.data.schema import Schema, shown_name
from coarsely.data.table import Table
from coarsely.points.conditions import Among

_RUN = 64


@dataclass(frozen=True)
class Term:
    """A column that adds `weight * ((value - center) / scale)` to the total.

    With a `level`, the value is 1 where the column has that level, and otherwise 0. With
    `fills_gaps`, a missing value counts as `center`, and so adds nothing.
    """

    column: Name
    weight: int
    center: float = 0.0
    scale: float = 1.0
    level: str | None = None
    fills_gaps: bool = False

    def values(self, table: Table) -> Floats:
        """Return the value in each row, with NaN where it is missing."""
        j = table.schema.position(self.column)
        if self.level is None:
            return table.numbers.column(j)
        column = table.categories[j]
        return np.append([level == self.level for level in column.levels], np.nan)[column.codes]

    def __str__(self) -> str:
        if self.level is None:
            return shown_name(self.column)
        return str(Among(self.column, (self.level,)))


def term_values(terms: Sequence[Term], table: Table) -> Numbers:
    """Return a column for each term, with its gaps filled if it says so."""
    matrix = np.empty((len(terms), table.n_rows))
    for term, row in zip(terms, matrix, strict=True):
        row[:] = term.values(table)
        if term.fills_gaps:
            row[np.isnan(row)] = term.center
        check_usable(row, term.column)
    return Numbers.of(matrix.T)


class TermColumns:
    """The columns of some `Numbers`, or of a CSR or CSC matrix, that the terms read."""

    def __init__(self, data: Any, columns: Ints, schema: Schema) -> None:
        if getattr(data, "format", None) == "csc":
            data, columns = data[:, columns].tocsr(), np.arange(len(columns))
        self._data, self._schema = data, schema
        self.n_rows, self._n_terms = count_rows(data), len(columns)
        width = max(len(schema.names), len(columns)) if isinstance(data, Numbers) else data.shape[1]
        self._places = np.zeros(width, np.int32)  # from 1; row 0 of a tile is for all the others
        self._places[columns] = np.arange(1, len(columns) + 1)

    def read(self, rows: slice) -> Floats:
        """Return a row of values for each term."""
        data, shape = self._data, (self._n_terms + 1, rows.stop - rows.start)
        if isinstance(data, Numbers):
            tile = np.empty(shape)
            for block in data.blocks:
                self._read_block(block, rows, tile)
        else:
            tile, starts = np.zeros(shape), data.indptr[rows.start : rows.stop + 1]
            stored = slice(starts[0], starts[-1])
            entries = frozen(data.indices[stored], np.int32), frozen(data.data[stored], np.float64)
            _spread((starts - starts[0]).astype(np.int64), *entries, self._places, tile)
        return tile[1:]

    def _read_block(self, block: Block, rows: slice, tile: Floats) -> None:
        places, values = self._places[block.columns], block.matrix[rows]
        used = places.nonzero()[0]
        picks, places = block.picks[used], places[used]
        is_plain = values.flags.c_contiguous and values.dtype == np.float64
        if not (is_plain and _pick(frozen(values, np.float64), picks, places, LARGEST, tile)):
            check_block(block, rows, self._schema, unused=self._places[block.columns] == 0)
            tile[places] = values.T[picks]

    def add_up(self, formula: Floats, n_jobs: int | None) -> Floats:
        """Return the totals, given a row of weight, center and scale for each term."""
        points = np.zeros(self.n_rows)
        if isinstance(self._data, Numbers):
            tiles = row_tiles(self._data)
        else:
            tiles = spans(self.n_rows, TILE_VALUES // (self._n_terms + 1) + 1)

        def add(rows: slice) -> None:
            _add(self.read(rows), formula, points[rows])

        map_threads(add, tiles, n_jobs, self._data.size / 4)
        return points

    def staged(self, formula: Floats) -> Iterator[Floats]:
        points = np.zeros(self.n_rows)
        values = self.read(slice(0, self.n_rows))
        for k in range(self._n_terms):
            _add(values[k : k + 1], formula[k : k + 1], points)
            yield points.copy()


@kernel
def _pick(values: Floats, picks: Ints, places: Codes, largest: float, tile: Floats) -> bool:
    """Copy some columns of row-major values, and check all of them while they are in the cache."""
    unusable = 0
    for first in range(0, len(values), _RUN):
        run = values[first : first + _RUN]
        flat = run.reshape(-1)
        for i in range(len(flat)):
            unusable += not abs(flat[i]) <= largest
        for k in range(len(picks)):
            target, pick = tile[places[k]][first:], np.uint64(picks[k])
            for i in range(len(run)):
                target[i] = run[i, pick]
    return unusable == 0


@kernel
def _spread(starts: Ints, indices: Codes, data: Floats, places: Codes, tile: Floats) -> None:
    for i in range(len(starts) - 1):
        for e in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            tile[np.uint32(places[np.uint32(indices[e])]), i] += data[e]


@kernel
def _add(tile: Floats, formula: Floats, points: Floats) -> None:
    for k in range(len(formula)):
        values, (weight, center, scale) = tile[k], formula[k]
        for i in range(len(points)):
            points[i] += weight * ((values[i] - center) / scale)
