"""Where cuts go: between distinct values, at quantiles, and on short decimals."""

import math
from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import frozen, kernel
from coarsely.core.types import Array, Floats, Ints
from coarsely.counts.grid import NO_VALUES
from coarsely.data.precision import at_both_widths

_LEAP = 256


class Distinct(NamedTuple):
    """A column's distinct finite values, rising, with the weight of each."""

    values: Floats
    weights: Floats


def distinct_values(
    values: Array,
    weights: Floats | None = None,
    specials: Floats = NO_VALUES,
    *,
    overwrite: bool = False,
) -> Distinct:
    """Leave out missing, special and weightless rows. Infinities count with the nearest end."""
    if weights is None:
        ordered, carried = values.astype(np.float64, copy=not overwrite), NO_VALUES
        ordered.sort()
    else:
        order = np.argsort(values)
        ordered, carried = np.asarray(values[order], np.float64), frozen(weights[order], np.float64)
    return Distinct(*_collapse(ordered, carried, frozen(at_both_widths(specials), np.float64)))


def quantile_cuts(column: Distinct, n_bins: int) -> Floats:
    """Cut into at most `n_bins` bins of weights as equal as ties allow."""
    boundaries = quantile_boundaries(column.weights, n_bins)
    return short_decimals(column.values[boundaries - 1], column.values[boundaries])


def round_cuts(values: Floats, opening: Ints) -> Floats:
    """Cut near the values that open each bin, at the shortest decimal between two bins' middles.

    A value that fills a bin by itself stays alone.
    """
    bounds = np.concatenate([[0], opening, [len(values)]])
    middles, alone = (bounds[:-1] + bounds[1:] - 1) // 2, bounds[1:] - bounds[:-1] == 1
    exact = alone[:-1] | alone[1:]
    lows, highs = np.where(exact, opening - 1, middles[:-1]), np.where(exact, opening, middles[1:])
    return short_decimals(values[lows], values[highs])


def equal_width_cuts(low: float, high: float, n_bins: int) -> Floats:
    """Return `low + i * width` for i = 1..n_bins-1, in doubles. A constant column has no cuts."""
    if not low < high:
        return np.empty(0)
    steps = np.arange(1.0, n_bins)
    if math.isinf(high - low):
        return (low / 2 + steps * ((high / 2 - low / 2) / n_bins)) * 2
    return low + steps * ((high - low) / n_bins)


@kernel
def without_noise(cuts: Floats, size: float) -> Floats:
    """Undo the rounding of arithmetic on numbers of this size: 14.399999999999999 becomes 14.4."""
    clean = np.empty(len(cuts))
    exact = 1e-10 < size < 1e12  # beyond these, rounding to decimals is itself inexact
    power = math.pow(10.0, 11 - math.floor(math.log10(size))) if exact else 1.0
    for i in range(len(cuts)):
        rounded = np.rint(cuts[i] * power) / power + 0.0
        clean[i] = rounded if exact and abs(rounded - cuts[i]) <= 1e-15 * size else cuts[i]
    return clean


def outer_cuts(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """Return the cuts that part each column's finite values from its infinities, below and above.

    `distinct_values` counts an infinity with the nearest end, so no other cut can set it apart. A
    cut is NaN where there is no room for it, or no finite value.
    """
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.maximum(np.abs(lows), np.abs(highs))
        steps[steps == 0] = 1
        starts, stops = np.append(lows - steps, highs), np.append(lows, highs + steps)
    roomy = np.isfinite(starts) & np.isfinite(stops) & (starts < stops)
    # In single precision, a cut just above the highest value could round down to it.
    starts[len(lows) :] += np.where(roomy[len(lows) :], steps * 1e-3, 0)
    cuts = np.full(len(starts), np.nan)
    cuts[roomy] = short_decimals(starts[roomy], stops[roomy])
    return cuts[: len(lows)], cuts[len(lows) :]


@kernel
def _collapse(ordered: Floats, weights: Floats, specials: Floats) -> tuple[Floats, Floats]:
    values, totals = ordered, np.empty(len(ordered))  # in place: writing never overtakes reading
    n, below, last = 0, 0.0, np.nan
    plain = not len(weights) and not len(specials)
    for i in range(len(ordered)):
        value = ordered[i]
        if plain and last < value < np.inf:  # the common case, kept short
            values[np.uint64(n)], totals[np.uint64(n)], n, last = value, 1.0, n + 1, value
            continue
        weight = weights[i] if len(weights) else 1.0
        skipped = value != value or weight == 0
        for special in specials:
            skipped |= value == special
        if skipped:
            continue
        if value == -np.inf:
            below += weight
        elif value == last or value == np.inf:
            if n:
                totals[n - 1] += weight
        else:
            values[n], totals[n] = value, weight + below
            n, below, last = n + 1, 0.0, value
    return values[:n], totals[:n]


@kernel
def quantile_boundaries(weights: Floats, n_bins: int) -> Ints:
    """Return the index of the value that opens each bin after the first.

    A value as heavy as a whole bin takes one bin. The runs of lighter values between such values
    share the other bins, and each run is cut as near to equal parts as its values allow.
    """
    n = len(weights)
    if n <= n_bins:
        return np.arange(1, n)
    # Setting heavy values aside makes the other bins smaller, which can make more values heavy.
    total, heaviest = _total_and_heaviest(weights)
    heavy, n_heavy = total / n_bins, 0
    while heaviest >= heavy:
        found, light = 0, 0.0
        for weight in weights:
            found += weight >= heavy
            light += 0.0 if weight >= heavy else weight
        if found == n_heavy or found >= n_bins:
            break
        n_heavy = found
        heavy = min(heavy, light / (n_bins - found))

    # Pieces are the heavy values, with one bin each, and the runs between them, with none yet.
    starts = np.zeros(2 * n_bins + 2, np.int64)
    masses, shares = np.zeros(len(starts)), np.zeros(len(starts), np.int64)
    n_pieces, spare, i = 0, n_bins, 0
    while i < n:
        starts[n_pieces], mass = i, 0.0
        if weights[i] >= heavy and spare > 0:
            shares[n_pieces], spare, mass, i = 1, spare - 1, weights[i], i + 1
        elif heaviest < heavy:
            mass, i = total, n
        else:
            while i < n and (weights[i] < heavy or spare == 0):
                mass, i = mass + weights[i], i + 1
        masses[n_pieces], n_pieces = mass, n_pieces + 1
    starts[n_pieces] = n
    _share_bins(starts[: n_pieces + 1], masses, shares, spare)

    boundaries = np.empty(n_bins, np.int64)
    made = 0
    for piece in range(n_pieces):
        i, stop, share = starts[piece], starts[piece + 1], shares[piece]
        reached = 0.0
        for part in range(share):
            goal = masses[piece] * part / share
            while i + _LEAP * (share - part + 1) < stop:
                leap = _total_and_heaviest(weights[i : i + _LEAP])[0]
                if reached + leap > goal:
                    break
                reached, i = reached + leap, i + _LEAP
            while i < stop - (share - part) and reached + weights[i] / 2 <= goal:
                reached, i = reached + weights[i], i + 1
            boundaries[made], made = i, made + 1
            reached, i = reached + weights[i], i + 1
    return boundaries[1:made]


@kernel
def _total_and_heaviest(weights: Floats) -> tuple[float, float]:
    total, heaviest, whole = 0.0, 0.0, len(weights) // 4 * 4
    for first in range(0, whole, 4):  # four at a time, so that each sum waits less for the last
        four = weights[first:]
        a, b, c, d = four[0], four[1], four[2], four[3]
        total, heaviest = total + ((a + b) + (c + d)), max(heaviest, max(max(a, b), max(c, d)))
    for weight in weights[whole:]:
        total, heaviest = total + weight, max(heaviest, weight)
    return total, heaviest


@kernel
def _share_bins(starts: Ints, masses: Floats, shares: Ints, spare: int) -> None:
    """Give out `spare` bins: first to the pieces that have none, then where bins are fullest."""
    n_pieces, total = len(starts) - 1, 0.0
    open_pieces = np.empty(n_pieces, np.int64)
    n_open = 0
    for piece in range(n_pieces):
        total += masses[piece]
        if shares[piece] == 0:
            open_pieces[n_open], n_open = piece, n_open + 1
    for _ in range(spare):
        best, fullest = -1, 0.0
        for piece in open_pieces[:n_open]:
            fill = masses[piece] / shares[piece] if shares[piece] else total + masses[piece]
            if fill > fullest and shares[piece] < starts[piece + 1] - starts[piece]:
                best, fullest = piece, fill
        if best < 0:
            return
        shares[best] += 1


@kernel
def short_decimals(lows: Floats, highs: Floats) -> Floats:
    """Return the shortest decimal in each gap `(low, high]`; of equals, the nearest its middle.

    Between float32 values it also clears `low` as that is printed: -0.3 is stored just below -0.3.
    """
    cuts = np.empty(len(lows))
    for i in range(len(lows)):
        low, high = lows[i], highs[i]
        cuts[i] = high
        middle, half_gap = low / 2 + high / 2, high / 2 - low / 2
        single = np.float32(low) == low and np.float32(high) == high
        if low < 0.0 <= high:
            cuts[i] = 0.0
        elif half_gap > 1e-300:
            # A gap holds at most one multiple of a power of ten above its width.
            widest = math.floor(math.log10(half_gap)) + 2
            for exponent in range(widest, widest - 4, -1):
                power = math.pow(10.0, abs(exponent))
                nearest = np.rint(middle * power if exponent < 0 else middle / power)
                cut = nearest / power if exponent < 0 else nearest * power
                if cut <= low or (single and np.float32(cut) == low):
                    cut = (nearest + 1) / power if exponent < 0 else (nearest + 1) * power
                if low < cut <= high and not (single and np.float32(cut) == low):
                    cuts[i] = cut
                    break
    return cuts
