"""Nearest neighbours in the maximum norm, by sweeping along one sorted coordinate.

Points are the columns of an array, sorted by its first row. No point further along that row than a
radius can lie within it, so a search reads one stretch of the array, with vector instructions. In
the few dimensions of an embedding that is much faster than a tree.
"""

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.types import Floats, Ints

_BLOCK = 64


@kernel
def kth_distances(
    points: Floats, times: Ints, k: int, theiler: int, start: int, stop: int
) -> Floats:
    """Return the distance from some points to their k-th nearest, of those far off in time."""
    n_points, first = points.shape[1], points[0]
    radii, nearest, gaps = np.empty(stop - start), np.empty(k), np.empty(_BLOCK)
    for i in range(start, stop):
        nearest[:] = radius = np.inf
        low, high = i, i + 1
        while True:
            below = first[i] - first[low - 1] if low else np.inf
            above = first[high] - first[i] if high < n_points else np.inf
            if min(below, above) >= radius:
                break
            if below < above:
                size = min(_BLOCK, low)
                low = begin = low - size
            else:
                size, begin = min(_BLOCK, n_points - high), high
                high += size
            at, size_ = np.uint64(begin), np.uint64(size)
            for j in range(size_):
                gaps[j] = abs(first[at + j] - first[i])
            n_closer = 0
            for row in range(1, len(points)):
                centre, n_closer = points[row, i], 0
                for j in range(size_):
                    gap = abs(points[row, at + j] - centre)
                    gaps[j] = gap = gap if gap > gaps[j] else gaps[j]
                    n_closer += gap < radius
            for j in range(size_ if n_closer else np.uint64(0)):
                if gaps[j] < radius and abs(times[at + j] - times[i]) > theiler:
                    gap = gaps[j]
                    for place in range(k):
                        nearest[place], gap = min(nearest[place], gap), max(nearest[place], gap)
                    radius = nearest[k - 1]
        radii[i - start] = radius
    return radii


@kernel
def count_within(points: Floats, ends: Ints, radii: Floats, start: int) -> Ints:
    """Count the points strictly within each radius, with the centre itself.

    The rows of `points` up to `ends[0]` are the shared space. The first count is in that space, and
    each further one in that space together with the rows up to the next end.
    """
    first = points[0]
    counts = np.empty((len(ends), len(radii)), np.int64)
    shared, own = np.empty(len(first), np.uint8), np.empty(len(first), np.uint8)
    for i in range(start, start + len(radii)):
        radius = radii[i - start]
        low = i - _within(first, i, -1, radius)
        at, size = np.uint64(low), np.uint64(i + 1 + _within(first, i, 1, radius) - low)
        shared[:size] = 1
        for space in range(len(ends)):
            inside, count = own if space else shared, np.int32(size)
            begin = ends[space - 1] if space else 1
            if begin == ends[space] and space:
                count = np.int32(counts[0, i - start])
            for row in range(begin, ends[space]):
                centre, count = points[row, i], np.int32(0)
                if row == begin and space:
                    for j in range(size):
                        inside[j] = shared[j] & (abs(points[row, at + j] - centre) < radius)
                        count = np.int32(count + inside[j])
                else:
                    for j in range(size):
                        inside[j] &= abs(points[row, at + j] - centre) < radius
                        count = np.int32(count + inside[j])
            counts[space, i - start] = count
    return counts


@kernel
def _within(values: Floats, i: int, direction: int, radius: float) -> int:
    """Count by bisection the sorted values on one side of the i-th that are within the radius."""
    inside, left = 0, len(values) - i if direction > 0 else i + 1
    while left > 1:
        half = left // 2
        inside += half * (
            abs(values[np.uint64(i + direction * (inside + half))] - values[i]) < radius
        )
        left -= half
    return inside
