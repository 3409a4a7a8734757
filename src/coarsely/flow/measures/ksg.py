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
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Floats, Ints
from coarsely.flow.embedding import Embedding, Terms, Windows
from coarsely.flow.measures.base import ContinuousMeasure, Estimate, check_enough
from coarsely.flow.measures.gaussian import orthonormal
from coarsely.flow.measures.neighbours import count_within, kth_distances
from coarsely.flow.recording import Recording
from coarsely.flow.significance import Significance
from coarsely.flow.surrogates import Rhythm, Surrogates, Tape

_NOISE = 1e-10
_POINTS_PER_TASK = 1024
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
        starts, tapes = surrogates.draw(windows, rhythm)
        basis = _broken_lines(known)
        fits = [driver @ basis.T @ basis for driver in drivers]
        ordered = [np.sort(driver) for driver in drivers]

        def measure(tape: Tape) -> Floats:
            donors, null = tape.donors(), np.empty((len(drivers), tape.n_lanes))
            for i, lane in np.ndindex(null.shape):
                moved = fits[i] + (drivers[i] - fits[i])[:, donors[starts + lane]]
                # The source's own values, in the order of the moved ones, keep its skew and ties.
                np.put_along_axis(moved, moved.argsort(), ordered[i], 1)
                null[i, lane] = self._local(times, known, moved, target).mean()
            return null

        work = self.work(len(windows), surrogates.count * len(sources))
        return Significance(values, surrogates.run(measure, tapes, work))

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
        if len(given):
            radii, counts = self._search(times, points, ends)
        else:  # the two counts share no coordinate, so each needs a sweep of its own
            radii, of_source = self._search(times, points, ends[1:2])
            _, of_present = self._search(times, present, ends[2:] - ends[1], radii)
            counts = np.concatenate([np.full_like(of_source, len(times)), of_source, of_present])
        for step in range(1, self.theiler + 1):
            near = np.abs(points[:, step:] - points[:, :-step])
            gaps = [part.max(axis=0, initial=0) for part in np.split(near, ends[:2])]
            gaps = np.maximum(gaps, gaps[0]) + np.where(
                times[step:] - times[:-step] > self.theiler, np.inf, 0
            )
            counts[:, step:] -= gaps < radii[step:]
            counts[:, :-step] -= gaps < radii[:-step]
        psi = digamma(np.arange(len(times) + 1)).take(counts)
        return np.asarray(digamma(self.k) + psi[0] - psi[1] - psi[2])

    def _search(
        self, times: Ints, points: Floats, ends: Ints, radii: Floats | None = None
    ) -> tuple[Floats, Ints]:
        """Return the radii, unless they are given, and the counts within them."""
        order = points[0].argsort()
        points, times = points.take(order, 1), times.take(order)
        found, counts = np.empty(len(order)), np.empty((len(ends), len(order)), np.int64)

        def search(some: slice) -> None:
            if radii is None:
                near = kth_distances(points, times, self.k, self.theiler, some.start, some.stop)
            else:
                near = radii[order[some]]
            found[order[some]] = near
            counts[:, order[some]] = count_within(points, ends, near, some.start)

        map_threads(search, spans(len(order), _POINTS_PER_TASK), self.n_jobs, 50 * points.size)
        return found, counts


def _broken_lines(given: Floats) -> Floats:
    """Return an orthonormal basis for sums of a broken line in each term."""
    n_knots = min(given.shape[1] // (_WINDOWS_PER_KNOT * max(len(given), 1)), _KNOTS)
    knots = np.sort(given)[:, np.arange(n_knots + 1) * given.shape[1] // (n_knots + 1)]
    lines = np.maximum(given[:, None], knots[..., None])
    return orthonormal(lines.reshape(-1, given.shape[1]))
