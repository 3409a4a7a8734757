"""The smallest and largest finite value of each numeric column."""

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.numbers import Numbers, Stripe
from coarsely.core.threads import map_threads
from coarsely.core.types import Floats, Ints
from coarsely.counts.grid import NO_VALUES, Grid


def column_ranges(
    numbers: Numbers, specials: Grid, weights: Floats | None, n_jobs: int | None
) -> Floats:
    """Return a row of lows and a row of highs, without special values or weightless rows.

    A column with no such value has the range (inf, -inf), so ranges combine by min and max.
    """
    weights = NO_VALUES if weights is None or weights.all() else weights
    bounds = specials.bounds

    def measure(stripe: Stripe) -> tuple[Ints, Floats]:
        columns = stripe.columns
        extremes = np.repeat([[np.inf], [-np.inf]], len(columns), axis=1)
        plain = not len(weights) and not len(specials.marks)
        for rows, tile in stripe.tiles():
            if plain:
                lows, highs = np.fmin.reduce(tile, axis=1), np.fmax.reduce(tile, axis=1)
            if plain and not (np.isinf(lows).any() or np.isinf(highs).any()):
                np.fmin(extremes[0], lows, out=extremes[0])
                np.fmax(extremes[1], highs, out=extremes[1])
            else:
                _widen(tile, specials.marks, bounds, columns, weights[rows], extremes)
        return columns, extremes

    ranges = np.repeat([[np.inf], [-np.inf]], len(bounds) // 2, axis=1)
    for columns, (lows, highs) in map_threads(measure, numbers.stripes(), n_jobs, numbers.size):
        ranges[0, columns] = np.minimum(ranges[0, columns], lows)
        ranges[1, columns] = np.maximum(ranges[1, columns], highs)
    return ranges


@kernel
def _widen(
    tile: Floats, marks: Floats, bounds: Ints, columns: Ints, weights: Floats, extremes: Floats
) -> None:
    for j in range(len(columns)):
        specials = marks[bounds[2 * columns[j] + 1] : bounds[2 * columns[j] + 2]]
        low, high = extremes[0, j], extremes[1, j]
        for i in range(tile.shape[1]):
            value = tile[j, i]
            if value < low or value > high:
                ordinary = np.isfinite(value) and (len(weights) == 0 or weights[i] > 0)
                for special in specials:
                    ordinary &= value != special
                if ordinary:
                    low, high = min(low, value), max(high, value)
        extremes[0, j], extremes[1, j] = low, high
