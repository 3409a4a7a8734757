"""Where a card may cut a column of numbers: near quantiles, out in the tails, and at cliffs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from coarsely.binning.bins import ColumnBins, NumberBins
from coarsely.binning.levels import RARE_ROWS
from coarsely.core.types import Floats, Ints
from coarsely.counts.codes import isolated_codes
from coarsely.counts.cuts import (
    Distinct,
    outer_cuts,
    quantile_boundaries,
    round_cuts,
    short_decimals,
)
from coarsely.counts.dataset import Dataset
from coarsely.counts.grid import NO_VALUES
from coarsely.models.card.problem import as_two_classes

_BINS = 32
_CLIFF_LOG_ODDS = 1.0
_CLIFF_GAIN = 12.0
"""The log-likelihood that a cut must add to be a cliff. The best of noise adds about 3."""
_TRIED_CUTS = 100


class Outline(NamedTuple):
    """What a sample shows of a column of numbers."""

    cuts: Floats
    ends: Floats
    """The lowest and the highest finite amount."""
    codes: Floats
    n_values: int

    @property
    def is_flag(self) -> bool:
        return self.n_values == 2 and self.ends.tolist() == [0, 1]


def outline(column: Distinct, design_effect: float, *, find_codes: bool = True) -> Outline:
    """Set the codes aside, and cut the amounts at round numbers near their quantiles."""
    values, weights = column
    codes = isolated_codes(column, design_effect) if find_codes else NO_VALUES
    if len(codes):
        amounts = ~np.isin(values, codes)
        values, weights = values[amounts], weights[amounts]
    if not len(values):
        return Outline(NO_VALUES, np.full(2, np.nan), codes, 0)
    opening = _with_tails(quantile_boundaries(weights, _BINS), weights, RARE_ROWS * design_effect)
    return Outline(round_cuts(values, opening), values[[0, -1]], codes, len(values))


def with_outer_cuts(outlines: Mapping[int, Outline]) -> dict[int, Outline]:
    """Add a cut beyond each end of the finite values, which keeps infinities apart."""
    lows, highs = np.reshape([own.ends for own in outlines.values()], (-1, 2)).T
    widened = {}
    for (j, own), below, above in zip(outlines.items(), *outer_cuts(lows, highs), strict=True):
        cuts = np.concatenate([[below], own.cuts, [above]])
        widened[j] = own._replace(cuts=cuts[~np.isnan(cuts)])
    return widened


def _with_tails(opening: Ints, weights: Floats, rare: float) -> Ints:
    """Halve each end bin again and again, while the outer half would not be rare."""
    total = weights.sum()
    if len(weights) <= _BINS or total < 2 * _BINS * rare:
        return opening
    tails = total / _BINS / 2 ** np.arange(1, math.log2(total / _BINS / rare))
    below = weights[: opening[0] + 1].cumsum().searchsorted(tails) + 1
    above = len(weights) - 1 - weights[: opening[-1] - 1 : -1].cumsum().searchsorted(tails)
    return np.union1d(opening, np.append(below[below < opening[0]], above[above > opening[-1]]))


def cliff_cuts(data: Dataset, columns: Mapping[int, ColumnBins]) -> dict[int, Floats]:
    """Find the exact places where risk leaps, as it does at a limit set by policy.

    Quantiles know nothing of the labels, so such a place is usually inside a bin. Each bin beside
    a leap is counted again between round numbers, and cut where that clearly fits better.
    """
    numbers = {j: own for j, own in columns.items() if isinstance(own, NumberBins)}
    specials = [numbers[j].specials if j in numbers else own for j, own in enumerate(data.specials)]
    effect = data.weighting.design_effect
    steep = {j: _beside_leaps(own, effect) for j, own in numbers.items()}
    grids = {
        j: np.unique(np.concatenate([_round_numbers(*span) for span in spans]))
        for j, spans in steep.items()
        if len(spans)
    }
    found = {}
    for j, table in replace(data, specials=specials).count(grids).items():
        cuts, table = [], as_two_classes(table) if data.target.task == "continuous" else table
        for first, last in np.searchsorted(grids[j], steep[j]):
            cuts += _best_cut(grids[j][first + 1 : last], table[first + 1 : last + 1] / effect)
        if cuts:
            found[j] = np.array(cuts)
    return found


def _beside_leaps(bins: NumberBins, design_effect: float) -> Floats:
    """Return the two ends of each bin whose event rate is far from a neighbour's."""
    counts = bins.counts[: bins.n_bins] / design_effect
    log_odds, apart = np.log(counts + 0.5) @ [-1, 1], _log_likelihood(counts)
    gains = apart[1:] + apart[:-1] - _log_likelihood(counts[1:] + counts[:-1])
    leaps = np.flatnonzero((gains > _CLIFF_GAIN) & (np.abs(np.diff(log_odds)) > _CLIFF_LOG_ODDS))
    if not len(leaps):
        return NO_VALUES
    beside = np.unique([leaps, leaps + 1])
    return np.column_stack([bins.edges[beside], bins.edges[beside + 1]])


def _round_numbers(low: float, high: float) -> Floats:
    """Return both ends, and between them 100 to 1,000 multiples of a power of ten."""
    if not 1e-9 * max(abs(low), abs(high), 1e-200) < high / 2 - low / 2 < 1e300:
        return np.array([low, high])
    digits = -math.floor(math.log10((high - low) / _TRIED_CUTS))
    step = 10.0**-digits
    inner = (np.arange(math.ceil(low / step), high / step) * step).round(digits)
    return np.concatenate([[low], inner[(low < inner) & (inner < high)], [high]])


def _best_cut(cuts: Floats, counts: Floats) -> list[float]:
    """Of the cuts between these cells that fit about as well as any, take the roundest."""
    below, whole = counts.cumsum(axis=0)[:-1], counts.sum(axis=0)
    gains = _log_likelihood(below) + _log_likelihood(np.maximum(whole - below, 0))
    gains -= _log_likelihood(whole)
    if gains.max(initial=0) < _CLIFF_GAIN:
        return []
    good = cuts[gains >= gains.max() - 1]
    return list(short_decimals(np.nextafter(good[:1], -np.inf), good[-1:]))


def _log_likelihood(counts: Floats) -> Floats:
    rows = counts.sum(axis=-1)
    fitted: Floats = xlogy(counts, counts).sum(axis=-1) - xlogy(rows, rows)
    return fitted
