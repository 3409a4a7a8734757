"""Find series that trend, wander or shift their level, and make them steady.

Two series that both climb, or that both step up one day, predict each other whether or not they
are linked.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Ints, Name
from coarsely.flow.seasons import group_means

Change: TypeAlias = Literal["difference", "log-return", "detrend"]

_UNIT_ROOT = -3.96  # the 1% point of the Dickey-Fuller t with a constant and a trend
_SLOPE = 3.29  # the two-sided 0.1% point of the normal law
_PERSISTENT, _VERY_PERSISTENT = 0.7, 0.98
_LAGS = 4
_FEWEST_ROWS = 20
_MOST_ROWS = 20_000
_LONG_MEMORY, _SLOW_MEAN = 6, 24
_MOST_SHIFTS = 100
_SHORTEST_LEVEL = 8


def trend_of(series: Floats) -> Change | None:
    """Return what steadies a series: differences if it may be a walk, or taking off its slope.

    It may be a walk if it is persistent, and the augmented Dickey-Fuller test cannot rule that out.
    Without the first condition, most short noise would pass for one.
    """
    if (values := _sample(series)) is None:
        return None
    changes, n_lags = np.diff(values), min(_LAGS, len(values) // 40)
    response = changes[n_lags:]
    earlier = [changes[n_lags - lag : -lag] for lag in range(1, n_lags + 1)]
    time = np.linspace(-1, 1, len(response))
    design = np.array([values[n_lags:-1], time, np.ones_like(time), *earlier])
    inverse = np.linalg.pinv(design @ design.T, hermitian=True)
    weights = inverse @ (design @ response)
    variance = ((response - weights @ design) ** 2).sum() / (len(time) - len(design))
    if variance < 1e-20:  # a line, a curve or a cycle with no noise
        return "difference" if (changes >= 0).all() or (changes <= 0).all() else None
    level, slope = weights[:2] / np.sqrt(np.maximum(variance * np.diag(inverse)[:2], 1e-300))
    if level > _UNIT_ROOT and _persistence(values) > _PERSISTENT:
        return "difference"
    return "detrend" if abs(slope) > _SLOPE else None


def steadying_changes(series: Sequence[Sequence[Floats]], levels: Floats) -> list[Change | None]:
    """Choose a change for each series, which is given as its trials, and as its raw `levels`.

    Series of one kind are treated alike. If one wanders, so do all that are very persistent, and
    those that are positive all take log returns or all take differences.
    """
    changes = [_usual([trend_of(values) for values in trials[:50]]) for trials in series]
    if "difference" in changes:
        for j, trials in enumerate(series):
            if (values := _sample(max(trials, key=len))) is not None:
                changes[j] = "difference" if _persistence(values) > _VERY_PERSISTENT else changes[j]
    wandering = {j: levels[j] for j, change in enumerate(changes) if change == "difference"}
    positive = {j: values for j, values in wandering.items() if not (values <= 0).any()}
    if sum(map(_proportionality, positive.values())) > 0:
        return ["log-return" if j in positive else change for j, change in enumerate(changes)]
    return changes


def changed(values: Floats, change: Change, name: Name) -> Floats:
    """Return the changed series, aligned with the rows: the first difference is missing."""
    if change == "detrend":
        known, time = np.isfinite(values), np.linspace(-1, 1, len(values))
        if known.sum() < 3:
            return values
        return np.asarray(values - np.polyval(np.polyfit(time[known], values[known], 1), time))
    if change == "log-return" and (values <= 0).any():
        raise InputError(
            f"Column {name!r} holds {np.nanmin(values):g}, and log returns need positive values. "
            "Take differences instead."
        )
    with np.errstate(invalid="ignore", over="ignore"):
        return np.diff(np.log(values) if change == "log-return" else values, prepend=np.nan)


def shared_levels(series: Floats, lengths: Ints) -> tuple[Ints, list[int]]:
    """Find where several series shift their level together, at the start of a trial or within one.

    Returns the number of each row's stretch, and the series whose levels should be taken off.
    """
    starts = lengths.cumsum()[:-1] if lengths.mean() >= _FEWEST_ROWS else lengths[:0]
    noises = {j: noise for j, values in enumerate(series) if (noise := _long_run_noise(values))}
    cuts = {j: _shifts(series[j] / noise, starts) for j, noise in noises.items()}
    rows = np.arange(series.shape[1])
    means = {
        j: group_means(series[j], np.searchsorted(c, rows, "right")) for j, c in cuts.items() if c
    }
    cuts = {
        j: cuts[j] for j in means if _beats_memory(series[j], means[j], len(cuts[j]), len(starts))
    }
    levels = [np.nan_to_num(means[j], nan=float(np.nanmean(means[j]))) for j in cuts]
    shared: set[int] = set()
    if len(levels) > 1:
        has_partner = (np.abs(np.corrcoef(levels)) > 0.5).sum(axis=1) > 1
        for own, is_shared in zip(cuts.values(), has_partner, strict=True):
            shared.update(own if is_shared else ())
    if not shared:
        return 0 * rows, []
    edges = _refined(series[list(cuts)], np.array([0, *sorted(shared), len(rows)]))
    return np.searchsorted(edges[1:], rows, "right"), list(noises)


def _refined(series: Floats, edges: Ints) -> Ints:
    """Halve the stretches for as long as the series still move together within them."""
    known = np.isfinite(series)
    sums, counts = (
        np.pad(each.cumsum(1), [(0, 0), (1, 0)]) for each in (np.where(known, series, 0), known)
    )
    fine = _comovement(
        np.where(known[:, 1:] & known[:, :-1], np.diff(np.where(known, series, 0)), 0)
    )
    while (is_long := np.diff(edges) >= 3 * _SHORTEST_LEVEL).sum() > 2:
        firsts, stops = edges[:-1][is_long], edges[1:][is_long]
        bounds = np.array([firsts, (firsts + stops) // 2, stops])
        sizes = np.maximum(np.diff(counts[:, bounds], axis=1), 1)
        means = np.diff(sums[:, bounds], axis=1) / sizes
        contrasts = (means[:, 1] - means[:, 0]) / np.sqrt((1 / sizes).sum(axis=1))
        # Series that move together from row to row do so over stretches too, with no drift.
        slow = _comovement(contrasts)
        pairs = np.triu_indices(len(series), 1)
        signs = np.sign(
            _comovement(
                np.where(known, series, 0) - sums[:, -1:] / np.maximum(counts[:, -1:], 1) * known
            )
        )
        if ((slow - fine) * signs)[pairs].mean() * math.sqrt(len(firsts) * len(series) / 2) < 1.5:
            break
        edges = np.union1d(edges, bounds[1])
    return edges


def _comovement(rows: Floats) -> Floats:
    products = rows @ rows.T
    spreads = np.sqrt(products.diagonal()) + 1e-300
    return np.asarray(products / spreads / spreads[:, None])


def _shifts(values: Floats, starts: Ints) -> list[int]:
    """Return the rows at which the level changes, by binary segmentation. The noise is 1."""
    known = np.isfinite(values)
    values = np.where(known, values - values[known].mean(), 0)
    sums, counts = (np.append(0, each.cumsum()) for each in (values, known))
    edges, bar = np.array([0, *starts, len(values)]), 2 * math.log(len(values)) + 4
    between = (np.diff(sums[edges]) ** 2 / np.maximum(np.diff(counts[edges]), 1)).sum()
    if between < 2 * len(starts) + bar:
        edges = edges[[0, -1]]
    cuts, waiting = edges[1:-1].tolist(), list(pairwise(edges))
    while waiting and len(cuts) < _MOST_SHIFTS + len(starts):
        first, stop = waiting.pop(0)
        # Parts of the stretch are searched too, since a rise and a fall would hide each other.
        best, size = (bar, 0), stop - first
        while size >= 4 * _SHORTEST_LEVEL and size * 16 >= stop - first and not best[1]:
            lows = np.arange(first, stop - size + 1, max(size // 2, 1))[:, None]
            at = lows + np.arange(_SHORTEST_LEVEL, size - _SHORTEST_LEVEL)
            left, whole = counts[at] - counts[lows], counts[lows + size] - counts[lows]
            excess = (sums[at] - sums[lows]) * whole - (sums[lows + size] - sums[lows]) * left
            gains = excess**2 / np.maximum(1.0 * left * (whole - left) * whole, 1)
            best, size = max(best, (gains.max(), int(at.flat[gains.argmax()]))), size // 4
        if cut := best[1]:
            cuts.append(cut)
            waiting += [(first, cut), (cut, stop)]
    return sorted(cuts)


def _beats_memory(values: Floats, levels: Floats, n_cuts: int, n_starts: int) -> bool:
    """Whether an autoregression fits clearly better around these levels, or around a slow mean."""
    known = np.isfinite(values)
    centred, rest = (np.where(known, values - mean, 0) for mean in (values[known].mean(), levels))
    sums = np.append(np.zeros(_SLOW_MEAN + 1), centred.cumsum())
    slow = sums[_SLOW_MEAN:-1] - sums[: len(values)]

    def misfit(series: Floats, *more: Floats) -> float:
        lags = sliding_window_view(series, len(series) - _LONG_MEMORY)
        rows = np.vstack([*(each[_LONG_MEMORY:] for each in more), lags])
        return -int(known.sum()) * math.log(np.linalg.pinv(rows @ rows.T, hermitian=True)[-1, -1])

    n_sought, plain = n_cuts - n_starts * (n_cuts >= n_starts), misfit(centred)
    charge = 2 * math.log(known.sum()) * n_sought + 2 * (n_cuts - n_sought) + 4
    return bool(
        plain - misfit(rest) > charge or plain - misfit(centred, slow) > max(12, known.sum() / 125)
    )


def _long_run_noise(values: Floats) -> float:
    """Return the noise in a long mean, times the root of its length, or 0 if shifts cannot be seen.

    It is that of an AR(1) series with the same changes over one and two rows, which shifts of level
    hardly touch. A series that is itself a switch, or that is smooth, has no level to take off.
    """
    with np.errstate(all="ignore"):
        changes = [values[lag:] - values[:-lag] for lag in (1, 2)]
        changes = [each[np.isfinite(each)] for each in changes]
        if min(map(len, changes)) < _FEWEST_ROWS or np.mean(changes[0] == 0) > 0.8:
            return 0.0
        one, two = (np.mean(each**2) for each in changes)
        memory = max(two / one - 1, 0.0)
        noise = np.sqrt(one * (1 + memory) / 2) / (1 - memory)
    return float(noise) if memory < 0.85 and np.isfinite(noise) else 0.0


def _sample(values: Floats) -> Floats | None:
    """Return at most some thousands of the values, standardised, if they are enough to judge."""
    values = values[np.isfinite(values)]
    values = values[:: max(1, -(-len(values) // _MOST_ROWS))]
    if len(values) < _FEWEST_ROWS or values.min() == values.max():
        return None
    values = values / np.abs(values).max()
    return np.asarray((values - values.mean()) / values.std())


def _persistence(standard: Floats) -> float:
    """Return the correlation of neighbours, as their mean squared difference implies it."""
    return float(1 - np.mean(np.diff(standard) ** 2) / 2)


def _usual(changes: Sequence[Change | None]) -> Change | None:
    """Return the commonest change among the trials, if most of them need one."""
    needed = [change for change in changes if change]
    return max(needed, key=needed.count) if 2 * len(needed) > len(changes) else None


def _proportionality(values: Floats) -> float:
    """Return evidence that steps grow with the level, as a price's do. It is negative if not."""
    values = values[np.isfinite(values)]
    logs = np.log(values)
    steps, levels = np.abs(np.diff(values)), (logs[1:] + logs[:-1]) / 2
    moved = steps > 0
    centred = levels[moved] - levels[moved].mean()
    # The slope of log step on log level is 1 for a price and 0 for a walk.
    return float((centred * np.log(steps[moved])).sum() - (centred**2).sum() / 2)
