"""Count the joint states of several categorical variables, however many states there could be.

A state's codes are packed into 64-bit words as the digits of a mixed-radix number. A state that
outgrows a word takes another, and stays exact. Tables list only the states seen.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Array, Flags, Ints

_WORD = 2**63
_DENSE = 2**16  # states up to which an array of all of them always beats sorting


class Factor(NamedTuple):
    """A categorical variable: a code for each row, below `radix`, or -1 where it is missing."""

    codes: Array
    radix: int

    def at(self, rows: slice | Array) -> "Factor":
        codes = self.codes[rows] if isinstance(rows, slice) else self.codes.take(rows)
        return Factor(codes, self.radix)

    def order(self) -> Ints:
        """Return the rows sorted by their code, and within one code in their own order."""
        # NumPy sorts 16-bit keys by radix, in linear time.
        keys = self.codes.astype(np.uint16) if self.radix <= 2**16 else self.codes
        return np.argsort(keys, kind="stable")


class StateCounts(NamedTuple):
    """The distinct states in rising order, one in each column of `words`, and their counts."""

    words: Array
    counts: Ints


def n_states(factors: Sequence[Factor]) -> int:
    return math.prod(factor.radix for factor in factors)


def is_dense(size: int, n_rows: int) -> bool:
    """Whether an array with a cell for every possible state is small beside the rows."""
    return size <= max(_DENSE, 2 * n_rows)


def split_words(factors: Sequence[Factor]) -> list[list[Factor]]:
    """Group the factors into as few words as will hold them."""
    words: list[list[Factor]] = [[]]
    size = 1
    for factor in factors:
        size *= factor.radix
        if size >= _WORD:
            words.append([])
            size = factor.radix
        words[-1].append(factor)
    return words


def pack(words: Sequence[Sequence[Factor]], n_rows: int) -> Array:
    """Return one row of numbers for each word. A word with a missing factor is negative."""
    size = max(map(n_states, words))
    dtype = np.int16 if size < 2**15 else np.int32 if size < 2**31 else np.int64
    packed = np.zeros((len(words), n_rows), dtype)
    for numbers, word in zip(packed, words, strict=True):
        for codes, radix in word:
            _append_codes(numbers, codes, radix)
    return packed


def count_states(packed: Array, size: int) -> StateCounts:
    """Count the states with no missing factor, of `size` possible ones."""
    if len(packed) > 1:
        complete = packed[:, (packed >= 0).all(axis=0)]
        return add_counts([StateCounts(complete, np.ones(complete.shape[1], np.int64))])
    if is_dense(size, packed.shape[1]):
        table = _histogram(packed[0], size)
        seen = table.nonzero()[0]
        return StateCounts(seen[None], table[seen])
    ordered = np.sort(packed[0])
    ordered = ordered[None, ordered.searchsorted(ordered.dtype.type(0)) :]
    firsts = run_starts(ordered).nonzero()[0]
    words = ordered.take(firsts, axis=1).astype(np.int64)
    return StateCounts(words, np.diff(firsts, append=ordered.shape[1]))


def add_counts(tables: Sequence[StateCounts]) -> StateCounts:
    """Add up the tables of separate rows."""
    words = np.concatenate([table.words for table in tables], axis=1)
    counts = np.concatenate([table.counts for table in tables])
    order = np.lexsort(words[::-1])
    words = words.take(order, axis=1)
    firsts = run_starts(words).nonzero()[0]
    return StateCounts(words.take(firsts, axis=1), np.add.reduceat(counts[order], firsts))


def number_states(packed: Array, size: int) -> Factor:
    """Number the states seen from 0, in rising order. No factor may be missing."""
    if len(packed) == 1 and is_dense(size, packed.shape[1]):
        ranks = np.cumsum(_histogram(packed[0], size) > 0, dtype=np.int32)
        return Factor((ranks - 1).take(packed[0]), int(ranks[-1]))
    order = np.argsort(packed[0]) if len(packed) == 1 else np.lexsort(packed[::-1])
    ranks = np.cumsum(run_starts(packed.take(order, axis=1)), dtype=np.int32)
    codes = np.empty_like(ranks)
    codes[order] = ranks - 1
    return Factor(codes, int(ranks[-1]))


def joint(factors: Sequence[Factor], n_rows: int) -> Factor:
    """Return one factor that tells the same rows apart as all these together."""
    return number_states(pack(split_words(factors), n_rows), n_states(factors))


def run_starts(words: Array) -> Flags:
    """Flag each state that differs from the one before it."""
    starts = np.ones(words.shape[1], np.bool_)
    (words[:, 1:] != words[:, :-1]).any(axis=0, out=starts[1:])
    return starts


@kernel
def _append_codes(numbers: Array, codes: Array, radix: int) -> None:
    for i in range(len(codes)):
        number, code = numbers[i], codes[i]
        numbers[i] = -1 if (number < 0) | (code < 0) else number * radix + code


@kernel
def _histogram(numbers: Array, size: int) -> Ints:
    table = np.zeros(size + 1, np.int64)
    for i in range(len(numbers)):
        table[np.uint64(numbers[i] + 1)] += 1
    return table[1:]
