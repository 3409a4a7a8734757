"""What every estimator of conditional mutual information provides, and what follows from that."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.threads import spans
from coarsely.core.types import Flags, Floats, Ints
from coarsely.flow.embedding import Embedding, Terms, TooFewWindowsError, Windows, past
from coarsely.flow.recording import Recording
from coarsely.flow.significance import Significance, p_values
from coarsely.flow.steadiness import Rhythm, WithoutCycle, common_period, cycles_of, drifts
from coarsely.flow.surrogates import Surrogates, run_tasks, shuffled_rows

_AUTO_LAGS = 10
_WINDOWS_PER_LAG = 20
_AUTO_WINDOWS = 20_000
_SHUFFLED_ROWS = 120_000  # in one task


class Estimate(NamedTuple):
    """An estimate in nats. `local` has a value for each row, NaN where no window ends."""

    value: float
    n_windows: int
    local: Floats | None = None
    undersampled: bool = False
    null: Floats | None = None
    p_value: float | None = None

    @property
    def effective(self) -> float | None:
        return None if self.null is None else self.value - float(self.null.mean())

    def against(self, null: Floats) -> "Estimate":
        return self._replace(null=null, p_value=float(p_values(self.value, null)))

    def plus(self, offset: float) -> "Estimate":
        local, null = (None if each is None else each + offset for each in (self.local, self.null))
        return self._replace(value=self.value + offset, local=local, null=null)


class Measure(ABC):
    """An estimator of I(source; present | given), prepared on some columns of a recording."""

    memory = 0
    """How many earlier rows each prepared value depends on."""

    def __init__(self, recording: Recording, columns: Sequence[int], n_jobs: int | None) -> None:
        self.recording, self.columns, self.n_jobs = recording, list(columns), n_jobs
        self.lengths = recording.lengths
        self._cycles: dict[int, list[float]] = {}

    def check_length(self, embedding: Embedding) -> Embedding:
        """Refuse a recording shorter than a window. Return the embedding with its memory."""
        embedding = replace(embedding, memory=self.memory)
        embedding.check_length(int(self.lengths.max()))
        return embedding

    def windows(self, embedding: Embedding) -> Windows:
        """Find the windows in which every term of the embedding is known."""
        embedding = self.check_length(embedding)
        known = {j: flags for j in embedding.columns if (flags := self._known(j)) is not None}
        return embedding.windows(self.lengths, known)

    @abstractmethod
    def estimate(self, embedding: Embedding, local: bool = False) -> Estimate:
        """Measure all complete windows."""

    def assess(self, embedding: Embedding, surrogates: Surrogates, local: bool = False) -> Estimate:
        """Estimate and test. With nothing given, the source is the series' own past."""
        estimate = self.estimate(embedding, local)
        if not surrogates.count:
            return estimate
        if not embedding.given:
            return estimate.against(self.shuffled_null(embedding, surrogates))
        terms = embedding.given, [embedding.source], embedding.present
        return estimate.against(self.test(self.windows(embedding), *terms, surrogates).null[0])

    def test(
        self,
        windows: Windows,
        given: Terms,
        sources: Sequence[Terms],
        present: Terms,
        surrogates: Surrogates,
    ) -> Significance:
        """Measure each candidate source on these windows, and then its surrogates.

        All sources move together. A surrogate keeps the source's memory and its tie to what is
        given, and it keeps any cycle or drift that the source may share with the present.
        """
        terms = windows, given, sources, present
        if not surrogates.count or surrogates.kind == "trials":
            return self._test(*terms, surrogates, Rhythm())
        period, measure = self.period([*present, *chain(*sources)], surrogates), self
        if period > 1:
            columns = sorted({term.column for term in chain(given, present, *sources)})
            measure = self._on(WithoutCycle(self.recording, period), columns)
        drifting = any(drifts(measure.series(j)[windows.back(lag)]) for j, lag in present)
        result = Rhythm(period, drifting).strictest(partial(measure._test, *terms, surrogates))
        if measure is self:
            return result
        # A cycle can as well cancel a link as feign one. So the test was made without it, and
        # what it adds to the estimate is now added to the surrogates too.
        values = self.test(*terms, replace(surrogates, count=0)).values
        return Significance(values, result.null + (values - result.values)[:, None])

    def period(self, terms: Terms, surrogates: Surrogates) -> int:
        """Return the length of the cycle that these terms may share, or 1."""
        if surrogates.kind == "trials" or not isinstance(surrogates.season, str):
            return surrogates.season if isinstance(surrogates.season, int) else 1
        columns = dict.fromkeys(term.column for term in terms)
        for column in columns.keys() - self._cycles:
            self._cycles[column] = cycles_of(self.series(column), self.lengths)
        cycles = [cycle for column in columns for cycle in self._cycles[column]]
        return common_period(cycles, int(self.lengths.max()))

    def shuffled_null(self, embedding: Embedding, surrogates: Surrogates) -> Floats:
        """Measure the series with the rows of each trial shuffled, so with no memory at all."""
        gaps = np.isnan([self.series(j) for j in embedding.columns])
        movable, n_rows, count = np.flatnonzero(~gaps.any(axis=0)), gaps.shape[1], surrogates.count

        def measure(batch: slice) -> Floats:
            orders = shuffled_rows(self.lengths, movable, surrogates.seed, batch)
            return self._reordered(embedding, orders)

        batches = spans(count, max(1, _SHUFFLED_ROWS // n_rows))
        return np.concatenate(run_tasks(measure, batches, surrogates.n_jobs, n_rows * count))

    def choose_lags(self, targets: Sequence[int], tau: int) -> int:
        """Return the length of past that tells most about the targets, less a charge for size."""
        per_trial = int(self.lengths.max() - self.memory) // (2 * tau)
        most = min(_AUTO_LAGS, int(self.lengths.sum()) // _WINDOWS_PER_LAG, per_trial)
        present = past(targets, 0, 1, 1)
        n_complete = len(self.windows(Embedding([], past(targets, 1, 1, tau), present)))
        for longest in range(most, 1, -1):  # a long past must not lose most windows to gaps
            pasts = [past(targets, 1, lags, tau) for lags in range(1, longest + 1)]
            try:
                windows = self.windows(Embedding([], pasts[-1], present))
                if 2 * len(windows) < n_complete:
                    continue
                windows = windows.only(slice(None, None, -(-len(windows) // _AUTO_WINDOWS)))
                values = self.test(windows, [], pasts, present, Surrogates(0, 0)).values
            except TooFewWindowsError:
                continue
            charges = [self._charge(windows, terms, present) for terms in pasts]
            return int(np.argmax(values - charges)) + 1
        return 1

    def is_undersampled(self, windows: Windows, *parts: Terms) -> bool:
        """Whether the windows are too few for these terms, so that an estimate is mostly bias."""
        return False

    def work(self, n_windows: int, n_surrogates: int) -> float:
        """Return the size of one test, in the values touched that `map_threads` counts."""
        return n_windows * (1 + n_surrogates / 64) * (n_windows > 30_000)  # else Python dominates

    @abstractmethod
    def series(self, column: int) -> Floats:
        """Return a column as numbers, NaN where it is missing."""

    @abstractmethod
    def _on(self, recording: Recording, columns: Sequence[int]) -> "Measure":
        """Prepare the same measure on other values."""

    @abstractmethod
    def _known(self, column: int) -> Flags | None:
        """Flag the rows at which a column has a value, or return None if all do."""

    @abstractmethod
    def _test(
        self,
        windows: Windows,
        given: Terms,
        sources: Sequence[Terms],
        present: Terms,
        surrogates: Surrogates,
        rhythm: Rhythm,
    ) -> Significance: ...

    @abstractmethod
    def _reordered(self, embedding: Embedding, orders: Ints) -> Floats:
        """Return the estimate for each order of the rows."""

    @abstractmethod
    def _charge(self, windows: Windows, source: Terms, present: Terms) -> float:
        """Return how much information a source of this size could seem to have by chance."""


class ContinuousMeasure(Measure):
    """A measure on the values themselves. Each column is standardised once, as a whole series."""

    def __init__(self, recording: Recording, columns: Sequence[int], n_jobs: int | None) -> None:
        super().__init__(recording, columns, n_jobs)
        self.values: dict[int, Floats] = {}
        self.known: dict[int, Flags] = {}
        self.constant: set[int] = set()
        for column in columns:
            self._standardise(column)

    def series(self, column: int) -> Floats:
        return self.values[column]

    def matrix(self, windows: Windows, terms: Terms) -> Floats:
        """Return a row for each term, with a value for each window. Constant series have none."""
        rows = [self.values[j][windows.back(lag)] for j, lag in terms if j not in self.constant]
        return np.array(rows).reshape(len(rows), len(windows))

    def _by_row(self, windows: Windows, local: Floats) -> Floats:
        values = np.full(int(self.lengths.sum()), np.nan)
        values[windows.back(0)] = local
        return values

    def _known(self, column: int) -> Flags | None:
        return self.known.get(column)

    def _reordered(self, embedding: Embedding, orders: Ints) -> Floats:
        shuffled, values = copy(self), []
        for order in orders:
            shuffled.values = {j: self.values[j].take(order) for j in embedding.columns}
            values.append(shuffled.estimate(embedding).value)
        return np.array(values)

    def _standardise(self, column: int) -> None:
        values = np.array(self.recording.values(column))
        low, high = values.min(), values.max()
        known: Flags | slice = slice(None)
        if np.isnan(low):
            known = self.known[column] = ~np.isnan(values)
            low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if np.isinf(low) or np.isinf(high):
            raise InputError(
                f"Column {self.recording.schema.names[column]!r} holds an infinite value, which "
                "has no distance from the others. Replace it with NaN, or use a discrete estimator."
            )
        self.values[column] = values
        size = max(-low, high)
        if not high / 2 - low / 2 > 4 * np.spacing(size):  # rounding error alone is no signal
            self.constant.add(column)
            values *= 0
            return
        if not 1e-100 < size < 1e100:  # the squares must neither overflow nor vanish
            values /= size
        values -= values[known].mean()
        centred = values[known]
        values *= 1 / np.sqrt(np.einsum("i,i", centred, centred) / (len(centred) - 1))


def schwarz_charge(n_parameters: int, n_windows: int) -> float:
    """Return the penalty of the Bayesian information criterion, in nats for each window."""
    return n_parameters * math.log(n_windows) / (2 * n_windows)


def check_enough(windows: Windows, needed: int, remedy: str) -> None:
    if len(windows) < needed:
        raise TooFewWindowsError(
            f"There are {len(windows):,} complete windows, and this estimate needs {needed:,} "
            f"samples or more. Give a longer series, or lower {remedy}."
        )
