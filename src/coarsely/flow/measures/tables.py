"""Count the joint states of an embedding's windows, and read information off the counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from coarsely.core.limits import MAX_TABLE_CELLS, check_limit
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import MISSING, Array, Floats, Ints
from coarsely.counts.entropy import pointwise_information
from coarsely.counts.states import (
    Factor,
    StateCounts,
    add_counts,
    count_states,
    is_dense,
    n_states,
    number_states,
    pack,
    split_words,
)
from coarsely.flow.embedding import Embedding, check_complete, inside_trials
from coarsely.flow.measures.coding import Symbols

Result = TypeVar("Result")

_CACHED_ROWS = 2**17
_SORTED_ROWS = 2**22
SAMPLES_PER_STATE = 5


def too_many_states(n_windows: int, *n_seen: int) -> bool:
    return SAMPLES_PER_STATE * math.prod(n_seen) > n_windows


class JointTable(NamedTuple):
    """The states seen, each split into its three parts, with its count and its local value."""

    given: Ints
    source: Ints
    present: Ints
    counts: Ints
    local: Floats

    @property
    def n_windows(self) -> int:
        return int(self.counts.sum())

    @property
    def information(self) -> float:
        return max(float((self.counts * self.local).sum()) / self.n_windows, 0.0)

    @property
    def is_undersampled(self) -> bool:
        """Whether the ways to combine the parts seen are too many for the windows."""
        n_windows, parts = self.n_windows, (self.given, self.source, self.present)
        if too_many_states(n_windows, len(self.counts)):  # spares a look at millions of cells
            return True
        return too_many_states(n_windows, *(len(set(part.tolist())) for part in parts))


@dataclass(frozen=True)
class StateCounter:
    """Counts an embedding's windows a stretch at a time, without ever listing them."""

    embedding: Embedding
    symbols: Symbols
    lengths: Ints

    def count(self, n_jobs: int | None = 1) -> StateCounts:
        """Count the complete windows. The counts of separate stretches add up."""
        size = self.n_states
        if (n_words := size.bit_length() // 63) > 2:
            what, remedy = "The states' size in 64-bit words", "Lower lags or c."
            check_limit(what, n_words * int(self.lengths.sum()), MAX_TABLE_CELLS, remedy)
        counts = self._each_stretch(lambda _, packed: count_states(packed, size), n_jobs)
        return counts[0] if len(counts) == 1 else add_counts(counts)

    def table(self, counted: StateCounts) -> JointTable:
        """Take the counted states apart again. This needs only the radices of the symbols."""
        check_complete(len(counted.counts))
        parts = self._parts(slice(0, 0))
        sizes = list(map(n_states, parts))
        if len(counted.words) == 1:
            earlier = counted.words[0] // sizes[2]
            given = earlier // sizes[1]
            source, present = earlier - given * sizes[1], counted.words[0] - earlier * sizes[2]
            if not is_dense(sizes[2], len(present)):
                present = number_states(present[None], sizes[2]).codes.astype(np.int64)
        else:
            ends = np.cumsum([len(split_words(part)) for part in parts[:2]])
            given, source, present = (
                number_states(words, size).codes.astype(np.int64)
                for words, size in zip(np.split(counted.words, ends), sizes, strict=True)
            )
        local = pointwise_information(given, source, present, counted.counts)
        return JointTable(given, source, present, counted.counts, local)

    def look_up(self, counted: StateCounts, local: Floats) -> Floats:
        """Give each row the value of its window's state. The states must be few enough to list."""
        values, lookup = np.empty(self.lengths.sum()), np.full(self.n_states + 1, np.nan)
        lookup[counted.words[0]] = local
        values[: self.embedding.reach] = np.nan
        # An incomplete window is -1, which wraps round to the NaN at the end.
        self._each_stretch(lambda rows, packed: lookup.take(packed[0], None, values[rows], "wrap"))
        return values

    @property
    def n_states(self) -> int:
        return n_states([self.symbols[term.column] for term in self.embedding.terms])

    def _parts(self, rows: slice) -> list[list[Factor]]:
        return [
            [self.symbols[j].at(slice(rows.start - lag, rows.stop - lag)) for j, lag in part]
            for part in (self.embedding.given, self.embedding.source, self.embedding.present)
        ]

    def _each_stretch(
        self, use: Callable[[slice, Array], Result], n_jobs: int | None = 1
    ) -> list[Result]:
        """Pack the states of a stretch of windows at a time, and hand them to `use`."""
        n_rows, reach = int(self.lengths.sum()), self.embedding.reach
        crossing = ~inside_trials(self.lengths, reach) if len(self.lengths) > 1 else None

        def run(rows: slice) -> Result:
            parts = self._parts(rows)
            words = split_words([factor for part in parts for factor in part])
            if len(words) > 1:  # the state outgrows one word, so each part takes its own
                words = [word for part in parts for word in split_words(part)]
            packed = pack(words, rows.stop - rows.start)
            if crossing is not None:
                packed[0, crossing[rows].nonzero()[0]] = MISSING
            return use(rows, packed)

        step = _CACHED_ROWS if is_dense(self.n_states, 0) else _SORTED_ROWS
        stretches = spans(n_rows, step, reach) or [slice(reach, reach)]
        return map_threads(run, stretches, n_jobs, n_rows * len(self.embedding.terms) / 24)
