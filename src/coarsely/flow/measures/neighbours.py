"""Nearest neighbours in the maximum norm, by sweeping along a sorted coordinate.

Points are the columns of an array. No point that is further along one coordinate than a radius can
lie within it, so a search reads only a stretch of the sorted array, with vector instructions. In
the few dimensions of an embedding that is much faster than a tree.
"""

from typing import TypeAlias

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.states import Factor

Strips: TypeAlias = tuple[Floats, Ints, Floats, int]
"""The points strip by strip, their times, where each strip begins, and the points in a strip."""

_BLOCK = 64
_GUESS = 2.2
_POINTS_PER_TASK = 2048
_WORK_PER_VALUE = 20


def kth_distances(points: Floats, times: Ints, k: int, theiler: int, n_jobs: int | None) -> Floats:
    """Return each point's distance to its k-th nearest, of those over `theiler` apart in time.

    The points are cut into strips along the first coordinate, each about as wide as that distance,
    and sorted within them along the last.
    """
    n_points, by_first, by_last = len(times), points[0].argsort(), points[-1].argsort()
    width = int(n_points ** (2 / 3)) + 4 * _BLOCK
    strips = np.empty(n_points, np.int32)
    strips[by_first] = np.arange(n_points) // width
    order = by_last.take(Factor(strips.take(by_last), n_points // width + 1).order())
    edges = points[0, by_first[::width]]
    points, times, radii = points.take(order, 1), times.take(order), np.empty(n_points)

    def search(some: slice) -> None:
        layout = points, times, edges, width
        radii[order[some]] = _kth_distances(layout, k, theiler, some.start, some.stop)

    map_threads(search, spans(n_points, _POINTS_PER_TASK), n_jobs, _WORK_PER_VALUE * points.size)
    return radii


def count_within(points: Floats, ends: Ints, radii: Floats, n_jobs: int | None) -> Ints:
    """Count the points strictly within each one's radius, itself included.

    The coordinates up to `ends[0]` are the shared space. The first row of counts is for that space,
    and each further one for that space together with the coordinates up to the next end.
    """
    order = points[0].argsort()
    points, radii = points.take(np.append(order, [0] * _BLOCK), 1), radii.take(order)
    counts = np.empty((len(ends), len(order)), np.int64)

    def count(some: slice) -> None:
        counts[:, order[some]] = _count_within(points, ends, radii[some], some.start)

    map_threads(count, spans(len(order), _POINTS_PER_TASK), n_jobs, _WORK_PER_VALUE * points.size)
    return counts


@kernel
def _kth_distances(layout: Strips, k: int, theiler: int, start: int, stop: int) -> Floats:
    """Search first within a little more than the last radius, so that few points need ranking."""
    points, _, edges, width = layout
    radii, nearest, bound = np.empty(stop - start), np.empty(k), np.inf
    scratch = np.empty(_BLOCK), np.empty(_BLOCK, np.uint64), np.arange(len(edges)) * width
    for i in range(start, stop):
        nearest[:] = bound
        while True:
            across, strip = points[0, i], i // width
            left = right = strip
            while True:
                _sweep_strip(layout, strip, i, theiler, nearest, scratch)
                before = across - edges[left] if left else np.inf
                after = edges[right + 1] - across if right + 1 < len(edges) else np.inf
                if min(before, after) >= nearest[-1]:
                    break
                strip = left - 1 if before < after else right + 1
                left, right = min(left, strip), max(right, strip)
            if nearest[-1] < bound or bound == np.inf:
                break
            nearest[:] = bound = np.inf
        radii[i - start], bound = max(nearest[-1], 1e-300), _GUESS * nearest[-1]
    return radii


@kernel
def _sweep_strip(
    layout: Strips,
    strip: int,
    i: int,
    theiler: int,
    nearest: Floats,
    scratch: tuple[Floats, Array, Ints],
) -> None:
    """Merge a strip's distances from point i into the nearest, a block at a time, outward."""
    points, times, _, width = layout
    gaps, closer, places = scratch
    last, first = len(points) - 1, strip * width
    end, along, place = min(first + width, points.shape[1]), points[last, i], places[strip]
    # Successive points rise along the strips, so the previous one's place is a good start.
    while place < end and points[last, np.uint64(place)] < along:
        place += 1
    while place > first and points[last, np.uint64(place - 1)] >= along:
        place -= 1
    places[strip], low, high = place, place, place
    while True:
        below = along - points[last, np.uint64(low - 1)] if low > first else np.inf
        above = points[last, np.uint64(high)] - along if high < end else np.inf
        radius = nearest[-1]
        if min(below, above) >= radius:
            return
        begin = high if above <= below else low - _BLOCK
        begin = max(place - _BLOCK // 2 if low == high else begin, first)
        finish = min(begin + _BLOCK, low if begin < low < high else end)
        low, high = min(low, begin), max(high, finish)
        at, size, centre = np.uint64(begin), np.uint64(finish - begin), points[0, i]
        for j in range(size):
            gaps[j] = abs(points[0, at + j] - centre)
        n_closer = 0
        for row in range(1, last + 1):
            centre, n_closer = points[row, i], 0
            for j in range(size):
                gap = abs(points[row, at + j] - centre)
                gaps[j] = gap = gap if gap > gaps[j] else gaps[j]
                n_closer += gap < radius
        if not n_closer:
            continue
        n_closer = 0
        for j in range(size):
            closer[np.uint64(n_closer)] = j
            n_closer += gaps[j] < radius
        for hit in range(n_closer):
            is_apart = abs(times[at + closer[hit]] - times[i]) > theiler
            moving = gaps[closer[hit]] if is_apart else np.inf
            for rank in range(len(nearest)):
                nearest[rank], moving = min(nearest[rank], moving), max(nearest[rank], moving)


@kernel
def _count_within(points: Floats, ends: Ints, radii: Floats, start: int) -> Ints:
    """The points are padded by a block, so that each loop runs over whole blocks."""
    n_points = points.shape[1] - _BLOCK
    lows, highs = _stretches(points[0, :n_points], radii, start)
    counts = np.empty((len(ends), len(radii)), np.int64)
    shared, own = np.empty(points.shape[1], np.uint8), np.empty(points.shape[1], np.uint8)
    for query, radius in enumerate(radii):
        at, size = np.uint64(lows[query]), highs[query] - lows[query]
        padded = np.uint64((size + _BLOCK - 1) // _BLOCK * _BLOCK)
        shared[:padded] = 1
        shared[size:padded] = 0
        for space in range(len(ends)):
            begin, count = ends[space - 1] if space else 1, np.int32(size)
            for row in range(begin, ends[space]):
                centre, count = points[row, start + query], np.int32(0)
                if not space:
                    for j in range(padded):
                        shared[j] &= abs(points[row, at + j] - centre) < radius
                        count = np.int32(count + shared[j])
                elif row == begin:
                    for j in range(padded):
                        own[j] = shared[j] & (abs(points[row, at + j] - centre) < radius)
                        count = np.int32(count + own[j])
                else:
                    for j in range(padded):
                        own[j] &= abs(points[row, at + j] - centre) < radius
                        count = np.int32(count + own[j])
            counts[space, query] = count
    return counts


@kernel
def _stretches(values: Floats, radii: Floats, start: int) -> tuple[Ints, Ints]:
    """Find where the sorted values within each radius start and stop, by bisections in step.

    The differences themselves are compared, since a value plus its radius would be rounded.
    """
    lows, highs, left = (
        np.zeros(len(radii), np.int64),
        np.zeros(len(radii), np.int64),
        len(values) + 1,
    )
    while left > 1:
        half = left // 2
        for i, radius in enumerate(radii):
            centre = values[np.uint64(start + i)]
            lows[i] += half * (centre - values[np.uint64(lows[i] + half - 1)] >= radius)
            highs[i] += half * (values[np.uint64(highs[i] + half - 1)] - centre < radius)
        left -= half
    return lows, highs
