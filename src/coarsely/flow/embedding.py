"""Windows over the symbols: a present, a past that may inform it, and a past that is given."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_TABLE_CELLS, MAX_TERMS, check_limit
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import MISSING, Array, Floats, Ints
from coarsely.counts.entropy import pointwise_information
from coarsely.counts.states import (
    Digit,
    StateCounts,
    add_counts,
    count_states,
    is_dense,
    joint,
    n_states,
    number_states,
    pack,
    split_words,
)
from coarsely.flow.coding import Symbols

Result = TypeVar("Result")

_CACHED_ROWS = 2**17
_SORTED_ROWS = 2**22
SAMPLES_PER_STATE = 5


class Term(NamedTuple):
    """A column, read `lag` rows before the present."""

    column: int
    lag: int


Terms: TypeAlias = Sequence[Term]


def past(columns: Sequence[int], first: int, lags: int, tau: int) -> list[Term]:
    check_limit("Series times lags", len(columns) * lags, MAX_TERMS, "Use fewer of either.")
    return [Term(column, first + i * tau) for column in columns for i in range(lags)]


def too_many_states(n_windows: int, *n_seen: int) -> bool:
    return SAMPLES_PER_STATE * math.prod(n_seen) > n_windows


class Cells(NamedTuple):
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
class Embedding:
    """The terms of I(source; present | given)."""

    given: Terms
    source: Terms
    present: Terms
    memory: int = 0
    """How many earlier rows each symbol depends on."""

    @cached_property
    def terms(self) -> list[Term]:
        return [*self.given, *self.source, *self.present]

    @property
    def columns(self) -> list[int]:
        return sorted({term.column for term in self.terms})

    @cached_property
    def reach(self) -> int:
        """How many rows before its present a window starts."""
        return max(term.lag for term in self.terms) + self.memory

    def check_length(self, longest: int) -> None:
        if longest <= self.reach:
            raise InputError(
                f"The series has {longest:,} sample(s), but one window spans {self.reach + 1:,}. "
                "Give a longer series, with time running down the rows, or look less far back."
            )

    def count(self, symbols: Symbols, lengths: Ints, n_jobs: int | None) -> StateCounts:
        """Count the complete windows. The tables of separate stretches add up."""
        size = self._n_states(symbols)
        if (n_words := size.bit_length() // 63) > 2:
            what, remedy = "The states' size in 64-bit words", "Lower lags or c."
            check_limit(what, n_words * int(lengths.sum()), MAX_TABLE_CELLS, remedy)
        tables = self._each_stretch(
            lambda _, packed: count_states(packed, size), symbols, lengths, n_jobs
        )
        return tables[0] if len(tables) == 1 else add_counts(tables)

    def cells(self, table: StateCounts, symbols: Symbols) -> Cells:
        """Read a table of `count`. Only the radices of `symbols` matter."""
        _check_complete(len(table.counts))
        parts = [[symbols[term.column] for term in part] for part in self._parts]
        sizes = list(map(n_states, parts))
        if len(table.words) == 1:
            earlier = table.words[0] // sizes[2]
            given = earlier // sizes[1]
            source, present = earlier - given * sizes[1], table.words[0] - earlier * sizes[2]
            if not is_dense(sizes[2], len(present)):
                present = number_states(present[None], sizes[2]).codes.astype(np.int64)
        else:
            ends = np.cumsum([len(split_words(part)) for part in parts[:2]])
            given, source, present = (
                number_states(words, size).codes.astype(np.int64)
                for words, size in zip(np.split(table.words, ends), sizes, strict=True)
            )
        local = pointwise_information(given, source, present, table.counts)
        return Cells(given, source, present, table.counts, local)

    def local_values(
        self, table: StateCounts, local: Floats, symbols: Symbols, lengths: Ints
    ) -> Floats:
        """Give each row the value of its window's state, which `local` lists as `table` does."""
        size, n_rows = self._n_states(symbols), int(lengths.sum())
        values = np.empty(n_rows)
        if is_dense(size, n_rows):
            lookup = np.full(size + 1, np.nan)  # an incomplete window is -1
            lookup[table.words[0]] = local
            values[: self.reach] = np.nan
            self._each_stretch(
                lambda rows, packed: lookup.take(packed[0], out=values[rows], mode="wrap"),
                symbols,
                lengths,
                1,
            )
        else:
            windows = self.windows(symbols, lengths)
            values.fill(np.nan)
            values[windows.back(0)] = local.take(windows.state(self.terms).codes)
        return values

    def windows(self, symbols: Symbols, lengths: Ints) -> "Windows":
        """Find the rows at which every term is known, and within one trial."""
        reach, complete = self.reach, _inside_trials(lengths, self.reach)
        gapped = {j for j in self.columns if symbols[j].codes[self.memory :].min() < 0}
        for column, lag in self.terms:
            if column in gapped:
                complete[reach:] &= symbols[column].codes[reach - lag : len(complete) - lag] >= 0
        rows = complete.nonzero()[0]
        _check_complete(len(rows))
        return Windows(symbols, rows, lengths, reach)

    @property
    def _parts(self) -> tuple[Terms, Terms, Terms]:
        return self.given, self.source, self.present

    def _n_states(self, symbols: Symbols) -> int:
        return n_states([symbols[term.column] for term in self.terms])

    def _each_stretch(
        self,
        use: Callable[[slice, Array], Result],
        symbols: Symbols,
        lengths: Ints,
        n_jobs: int | None,
    ) -> list[Result]:
        """Pack the states of a stretch of windows at a time, and hand them to `use`."""
        n_rows, reach = int(lengths.sum()), self.reach
        crossing = ~_inside_trials(lengths, reach) if len(lengths) > 1 else None

        def run(rows: slice) -> Result:
            packed = pack(self._words(symbols, rows), rows.stop - rows.start)
            if crossing is not None:
                packed[0, crossing[rows].nonzero()[0]] = MISSING
            return use(rows, packed)

        step = _CACHED_ROWS if is_dense(self._n_states(symbols), 0) else _SORTED_ROWS
        stretches = spans(n_rows, step, reach) or [slice(reach, reach)]
        return map_threads(run, stretches, n_jobs, n_rows * len(self.terms) / 16)

    def _words(self, symbols: Symbols, rows: slice) -> list[list[Digit]]:
        """Fill one word with the whole state if it fits, and else give each part its own."""
        start, stop = rows.start, rows.stop
        parts = [
            [symbols[j].at(slice(start - lag, stop - lag)) for j, lag in part]
            for part in self._parts
        ]
        words = split_words([digit for part in parts for digit in part])
        return words if len(words) == 1 else [word for part in parts for word in split_words(part)]


@dataclass(frozen=True)
class Windows:
    """The complete windows, each known by the row of its present."""

    symbols: Symbols
    rows: Ints
    lengths: Ints
    reach: int

    def __len__(self) -> int:
        return len(self.rows)

    def back(self, lag: int) -> slice | Ints:
        """Index the row `lag` before each window's present: by a slice, if there are no gaps."""
        first, stop = int(self.rows[0]) - lag, int(self.rows[-1]) + 1 - lag
        return slice(first, stop) if stop - first == len(self) else self.rows - lag

    @property
    def per_trial(self) -> Ints:
        return np.diff(self.rows.searchsorted(np.cumsum(self.lengths)), prepend=0)

    def read(self, term: Term) -> Digit:
        return self.symbols[term.column].at(self.back(term.lag))

    def state(self, terms: Terms) -> Digit:
        """Return each window's joint state in these terms."""
        return joint(list(map(self.read, terms)), len(self))


def _inside_trials(lengths: Ints, reach: int) -> Array:
    """Flag the rows that have `reach` rows before them in their own trial."""
    early = np.minimum(lengths, reach)
    runs = np.column_stack([early, lengths - early]).ravel()
    return np.repeat(np.tile([False, True], len(lengths)), runs)


def _check_complete(n_found: int) -> None:
    if not n_found:
        raise InputError(
            "Every window touches a missing value. Leave out the columns with the most gaps, or "
            "look less far back."
        )
