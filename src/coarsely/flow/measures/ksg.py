"""The estimator of Kraskov, Stögbauer and Grassberger (2004): information from nearest neighbours.

This is their algorithm 1 in the maximum norm, in Frenzel and Pompe's conditional form. Around each
window, take the distance to its k-th nearest neighbour in all terms, and count the windows within
that distance in fewer terms, itself included. With psi the digamma function, its local value is
`psi(k) + psi(n_given) - psi(n_given_and_source) - psi(n_given_and_present)`.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import digamma

from coarsely.core.checks import check_int
from coarsely.core.limits import MAX_NEIGHBOURS
from coarsely.core.threads import map_threads
from coarsely.core.types import Floats, Ints
from coarsely.flow.embedding import Embedding, Terms, Windows
from coarsely.flow.measures.base import ContinuousMeasure, Estimate, Measure, check_enough
from coarsely.flow.measures.gaussian import orthonormal, untied
from coarsely.flow.measures.neighbours import count_within, kth_distances
from coarsely.flow.recording import Recording
from coarsely.flow.significance import Significance
from coarsely.flow.steadiness import Rhythm
from coarsely.flow.surrogates import Surrogates, Tape

_NOISE = 1e-10
_WINDOWS_PER_KNOT = 40
_KNOTS = 4


class KSGMeasure(ContinuousMeasure):
    """Sees effects of any shape, with no bins to choose."""

    def __init__(
        self, recording: Recording, columns: Sequence[int], n_jobs: int | None, k: Any, theiler: Any
    ) -> None:
        self.k = check_int("k", k, 1, MAX_NEIGHBOURS)
        self.theiler = check_int("theiler", theiler, 0)
        super().__init__(recording, columns, n_jobs)
        for column, values in self.values.items():  # the counts need distances that never tie
            values += _NOISE * np.random.default_rng(column).random(len(values))

    def estimate(self, embedding: Embedding, local: bool = False) -> Estimate:
        windows = self.windows(embedding)
        parts = embedding.given, embedding.source, embedding.present
        values = self._local(self._times(windows), *(self.matrix(windows, part) for part in parts))
        by_row = self._by_row(windows, values) if local else None
        return Estimate(float(values.mean()), len(windows), by_row)

    def work(self, n_windows: int, n_surrogates: int) -> float:
        return 100 * n_windows * (1 + n_surrogates)

    def _on(self, recording: Recording, columns: Sequence[int]) -> Measure:
        return KSGMeasure(recording, columns, self.n_jobs, self.k, self.theiler)

    def _test(
        self,
        windows: Windows,
        given: Terms,
        sources: Sequence[Terms],
        present: Terms,
        surrogates: Surrogates,
        rhythm: Rhythm,
    ) -> Significance:
        """Move only what a smooth fit on the given terms leaves of each source."""
        times = self._times(windows)
        known, target, *drivers = (
            self.matrix(windows, part) for part in (given, present, *sources)
        )
        values = np.array([self._local(times, known, driver, target).mean() for driver in drivers])
        if not surrogates.count:
            return Significance(values, np.empty((len(values), 0)))
        starts, tapes, rings = surrogates.draw(windows, rhythm)
        residuals = untied(drivers, _broken_lines(known), rings)
        ordered = [np.sort(driver) for driver in drivers]

        def moved_value(donors: Ints, i: int, lane: int) -> float:
            moved = drivers[i] - residuals[i] + residuals[i][:, donors[starts + lane]]
            # The source's own values, in the order of the moved ones, keep its skew and its ties.
            np.put_along_axis(moved, moved.argsort(), ordered[i], 1)
            return float(self._local(times, known, moved, target).mean())

        def measure(tape: Tape) -> Floats:
            donors, cases = tape.donors(), list(np.ndindex(len(drivers), tape.n_lanes))
            work = self.work(len(windows), len(cases))
            null = map_threads(lambda case: moved_value(donors, *case), cases, self.n_jobs, work)
            return np.reshape(null, (len(drivers), -1))

        # Each tape shares out its own lanes, so the tapes need no threads.
        return Significance(values, surrogates.run(measure, tapes, 0))

    def _charge(self, windows: Windows, source: Terms, present: Terms) -> float:
        """The estimate has little bias, so each term is charged a part of its standard error."""
        return len(source) / (2 * math.sqrt(len(windows)))

    def _times(self, windows: Windows) -> Ints:
        """Number the windows so that those of different trials are never close in time."""
        check_enough(windows, self.k + 2 * self.theiler + 2, "k or theiler")
        trials = np.arange(len(self.lengths)).repeat(windows.per_trial)
        return np.asarray(windows.rows + trials * self.theiler)

    def _local(self, times: Ints, given: Floats, source: Floats, present: Floats) -> Floats:
        if not len(source) or not len(present):
            return np.zeros(len(times))
        points = np.concatenate([given, source, present])
        ends = np.cumsum([len(given), len(source), len(present)])
        radii = kth_distances(points, times, self.k, self.theiler, self.n_jobs)
        if len(given):
            counts = count_within(points, ends, radii, self.n_jobs)
        else:  # the two spaces share no coordinate, so each needs a sweep of its own
            counts = np.full((3, len(times)), len(times))
            for row, part in enumerate([source, present], 1):
                counts[row] = count_within(part, np.array([len(part)]), radii, self.n_jobs)[0]
        for step in range(1, self.theiler + 1):  # windows that are close in time do not count
            parts = np.split(np.abs(points[:, step:] - points[:, :-step]), ends[:2])
            gaps = np.array([part.max(axis=0, initial=0) for part in parts])
            gaps = np.maximum(gaps, gaps[0])
            gaps[:, times[step:] - times[:-step] > self.theiler] = np.inf
            counts[:, step:] -= gaps < radii[step:]
            counts[:, :-step] -= gaps < radii[:-step]
        psi = digamma(np.arange(counts.max() + 1)).take(counts)
        return np.asarray(digamma(self.k) + psi[0] - psi[1] - psi[2])


def _broken_lines(given: Floats) -> Floats:
    """Return an orthonormal basis for sums of a broken line in each term."""
    n_knots = min(given.shape[1] // (_WINDOWS_PER_KNOT * max(len(given), 1)), _KNOTS)
    knots = np.sort(given)[:, np.arange(n_knots + 1) * given.shape[1] // (n_knots + 1)]
    lines = np.maximum(given[:, None], knots[..., None])
    return orthonormal(lines.reshape(-1, given.shape[1]))
