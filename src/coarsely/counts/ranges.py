"""The smallest and largest finite value of each numeric column."""

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.threads import map_threads
from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.grid import NO_VALUES, Grid
from coarsely.data.numbers import FOLD, Numbers, Stripe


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
        for rows in stripe.runs(4 if plain else 1):
            if plain:
                stored = stripe.block.stored(rows)
                lows, highs = _down_columns(np.fmin, stored), _down_columns(np.fmax, stored)
            if plain and not (np.isinf(lows).any() or np.isinf(highs).any()):
                np.fmin(extremes[0], lows, out=extremes[0])
                np.fmax(extremes[1], highs, out=extremes[1])
            else:
                tile = stripe.block.read(rows)
                _widen(tile, specials.marks, bounds, columns, weights[rows], extremes)
        return columns, extremes

    ranges = np.repeat([[np.inf], [-np.inf]], len(bounds) // 2, axis=1)
    for columns, (lows, highs) in map_threads(measure, numbers.stripes(), n_jobs, numbers.size / 8):
        ranges[0, columns] = np.minimum(ranges[0, columns], lows)
        ranges[1, columns] = np.maximum(ranges[1, columns], highs)
    return ranges


def _down_columns(extreme: np.ufunc, values: Array) -> Array:
    if values.flags.c_contiguous and len(values) % FOLD == 0 and values.shape[1] > 1:
        # NumPy is slow down a narrow row-major array, so lay many rows side by side first.
        values = extreme.reduce(values.reshape(len(values) // FOLD, -1)).reshape(FOLD, -1)
    return np.asarray(extreme.reduce(values))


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
