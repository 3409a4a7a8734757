"""The numeric columns of a table, handed to kernels in tiles that fit the cache.

Data stays where the user put it, in any layout and dtype. Only a tile at a time is converted, so
kernels see contiguous float64 alone, and extra memory does not grow with the rows.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coarsely.core.kernels import frozen
from coarsely.core.threads import spans
from coarsely.core.types import Array, Floats, Ints

_TILE_VALUES = 65_536
_STRIPE_ROWS = 131_072
_MAX_STRIPES = 64
_NEIGHBOURS = 5

FOLD = 64
"""A full tile's height is a multiple of this."""


@dataclass(frozen=True)
class Block:
    """Columns that share one array: `matrix[:, picks[i]]` is the table's column `columns[i]`."""

    matrix: Array
    picks: Ints
    columns: Ints

    @property
    def is_row_major(self) -> bool:
        return abs(self.matrix.strides[0]) > abs(self.matrix.strides[1]) and len(self.picks) > 1

    @cached_property
    def _run(self) -> slice | None:
        picks = self.picks.tolist()
        first, stop = picks[0], picks[0] + len(picks)
        return slice(first, stop) if picks == list(range(first, stop)) else None

    def stored(self, rows: slice | Ints) -> Array:
        """Return these rows as they are stored, without a copy where that is possible."""
        if isinstance(rows, slice):
            return self.matrix[rows, self._run or self.picks]
        # take() is much faster than indexing, but first copies an array that is not in C order.
        chosen = self.matrix.take(rows, 0) if self.matrix.flags.c_contiguous else self.matrix[rows]
        return chosen[:, self._run or self.picks]

    def read(self, rows: slice | Ints) -> Floats:
        """Return these rows with one column of the table in each row of the result."""
        return frozen(self.stored(rows).T, np.float64)

    def copy(self) -> Floats:
        """Return all rows like `read`, in a new array."""
        columns = np.empty((len(self.picks), len(self.matrix)))
        for rows in Stripe(self, slice(0, len(self.matrix))).runs():
            columns[:, rows] = self.stored(rows).T
        return columns

    def narrowed(self, which: slice | Array) -> "Block":
        return Block(self.matrix, self.picks[which], self.columns[which])


@dataclass(frozen=True)
class Stripe:
    """One thread's task: some columns of a block over a run of rows."""

    block: Block
    rows: slice

    @property
    def columns(self) -> Ints:
        return self.block.columns

    def runs(self, n_tiles: int = 1) -> list[slice]:
        height = max(1, n_tiles * _TILE_VALUES // len(self.columns) // FOLD) * FOLD
        return spans(self.rows.stop, height, self.rows.start)

    def tiles(self) -> Iterator[tuple[slice, Floats]]:
        return ((rows, self.block.read(rows)) for rows in self.runs())


@dataclass(frozen=True)
class Numbers:
    blocks: Sequence[Block]
    n_rows: int

    @classmethod
    def of(cls, matrix: Array) -> "Numbers":
        every = np.arange(matrix.shape[1])
        return cls([Block(matrix, every, every)], len(matrix))

    @property
    def size(self) -> int:
        return self.n_rows * sum(len(block.columns) for block in self.blocks)

    def only(self, columns: Sequence[int] | Ints) -> "Numbers":
        wanted = set(map(int, columns))
        flags = [[j in wanted for j in block.columns.tolist()] for block in self.blocks]
        kept = [b.narrowed(np.array(f)) for b, f in zip(self.blocks, flags, strict=True) if any(f)]
        return Numbers(kept, self.n_rows)

    def blanked(self, columns: Sequence[int], codes: Sequence[float]) -> "Numbers":
        """Return the numbers with these codes, in these columns, made missing."""
        blocks = self._blocks_without(columns)
        for block in self.only(columns).blocks:
            values = block.stored(slice(None))
            own_width = values.dtype if values.dtype.kind == "f" else np.float64
            blank = np.where(np.isin(values, np.array(codes, own_width)), np.nan, values)
            blocks.append(Block(blank, np.arange(len(block.columns)), block.columns))
        return Numbers(blocks, self.n_rows)

    def zeroed(self, columns: Sequence[int]) -> "Numbers":
        """Return the numbers with 0 in every row of these columns."""
        if not columns:
            return self
        zeros = Block(np.zeros((self.n_rows, 1)), np.zeros(len(columns), int), np.array(columns))
        return Numbers([*self._blocks_without(columns), zeros], self.n_rows)

    def _blocks_without(self, columns: Sequence[int]) -> list[Block]:
        every = {j for block in self.blocks for j in block.columns.tolist()}
        return list(self.only(sorted(every.difference(columns))).blocks)

    def stripes(self) -> list[Stripe]:
        """Split the work by the data's shape alone, so that sums never depend on the threads."""
        height = max(_STRIPE_ROWS, -(-self.n_rows // _MAX_STRIPES))
        stripes = []
        for block in self.blocks:
            # Rows that lie together in memory are read together; otherwise columns are.
            width = max(128 if block.is_row_major else 1, _TILE_VALUES // max(self.n_rows, 1))
            for which in spans(len(block.columns), width):
                stripes += [Stripe(block.narrowed(which), r) for r in spans(self.n_rows, height)]
        return stripes

    def column_groups(self) -> list[Block]:
        """Split into tasks that each see whole columns."""
        groups = []
        for block in self.blocks:
            # A lone column of a row-major array is as slow to read as several together.
            together = min(_NEIGHBOURS, len(block.columns) // 4) * block.is_row_major
            width = max(1, together, _TILE_VALUES // max(self.n_rows, 1))
            groups += [block.narrowed(which) for which in spans(len(block.columns), width)]
        return groups

    def column(self, column: int) -> Floats:
        return frozen(self.only([column]).blocks[0].read(slice(None))[0], np.float64)
