"""Find the cycles that series share, and take them off.

Two series with a daily cycle predict each other whether or not they are linked.
"""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft, special

from coarsely.core.types import Floats, Ints

_CALENDAR = (4, 5, 7, 12, 24, 48, 52, 96, 144, 168, 288, 336)
_FEWEST_TURNS = 3
_MOST_CYCLES = 12
_FEWEST_TRIALS = 5
_MEMORY = 3
_BAND = 32
_ALPHA = 1e-3
_SHARED_ALPHA = 0.05


def find_cycles(series: Floats, steps: Ints, most: int = _MOST_CYCLES) -> list[float]:
    """Return the lengths of the cycles in two or more of these rows of values, or in the only one.

    The calendar's usual lengths are tested as they are, and others are sought in the periodogram.
    """
    cycles: list[float] = []
    if (np.diff(steps) <= 0).any():  # trials that run side by side are no more turns of a cycle
        steps, firsts, moments = np.unique(steps, return_index=True, return_inverse=True)
        series = np.array([group_means(row, moments)[firsts] for row in series])
    while len(cycles) < most and series.shape[1] >= 24:
        errors = _innovations(series)
        cycle = _calendar_cycle(errors, steps) or _spectral_line(errors, series)
        if not cycle or cycle in cycles:
            break
        cycles.append(cycle)
        series = without_cycles(series, steps, [cycle])
    whole = [cycle for cycle in cycles if cycle % 1 == 0]
    return [c for c in cycles if not any(c < longer and longer % c == 0 for longer in whole)]


def shares_time_course(series: Floats, moments: Ints) -> bool:
    """Whether many trials move alike from moment to moment, as states do from year to year."""
    if len(moments) < max(_FEWEST_TRIALS * (moments.max() + 1), 24):
        return False
    ratios, freedom = _variance_ratios(_innovations(series), moments)
    return bool(special.fdtrc(*freedom, ratios).min() * len(series) < _ALPHA)


def without_cycles(series: Floats, steps: Ints, cycles: Sequence[float]) -> Floats:
    """Take off each phase's mean or, if a cycle is no whole number of rows, its sine wave."""
    if not cycles:
        return series
    known, series = np.isfinite(series), series.copy()
    rounding = 1e-12 * np.abs(series)
    for cycle in cycles:
        phases = steps % int(cycle)
        waves = np.array([steps * 0 + 1, *sine_waves(steps, 1 / cycle)]) if cycle % 1 else None
        for values, has_value in zip(series, known, strict=True):
            if waves is None:
                values -= group_means(values, phases)
            elif has_value.any():
                used = waves[:, has_value]
                values -= np.linalg.lstsq(used @ used.T, used @ values[has_value])[0] @ waves
    series[np.abs(series) < np.where(known, rounding, 0)] = 0
    return series


def group_means(values: Floats, groups: Ints) -> Floats:
    """Return, for each value, the mean of the finite values in its group."""
    known = np.isfinite(values)
    sums, counts = (np.bincount(groups, each) for each in (np.where(known, values, 0), known))
    return np.asarray((sums / np.where(counts > 0, counts, np.nan))[groups])


def sine_waves(steps: Ints, frequency: float) -> tuple[Floats, Floats]:
    return np.cos(2 * np.pi * frequency * steps), np.sin(2 * np.pi * frequency * steps)


def _standard(series: Floats) -> Floats:
    """Centre and scale each row, with 0 in its gaps."""
    known = np.isfinite(series)
    series = np.where(known, series, 0)
    series = series / np.maximum(np.abs(series).max(axis=1, keepdims=True), 1e-300)
    counts = np.maximum(known.sum(axis=1, keepdims=True), 1)
    series = (series - series.sum(axis=1, keepdims=True) / counts) * known
    spreads = np.sqrt(np.einsum("ij,ij->i", series, series)[:, None] / counts)
    return np.asarray(series / np.where(spreads > 1e-12, spreads, np.inf))


def _innovations(series: Floats) -> Floats:
    """Return what a short autoregression cannot predict, so that mere memory is no cycle."""
    lagged = np.lib.stride_tricks.sliding_window_view(_standard(series), _MEMORY + 1, axis=1)
    lagged = np.ascontiguousarray(lagged.transpose(0, 2, 1))
    products = lagged @ lagged.transpose(0, 2, 1) + 1e-9 * np.eye(_MEMORY + 1)
    weights = np.linalg.solve(products[:, :-1, :-1], products[:, :-1, -1:])
    errors = np.full(series.shape, np.nan)
    errors[:, _MEMORY:] = lagged[:, -1] - (weights.transpose(0, 2, 1) @ lagged[:, :-1])[:, 0]
    errors[np.isnan(series)] = np.nan
    return np.asarray(_standard(np.clip(_standard(errors), -4, 4)) * ~np.isnan(errors))


def _is_shared(p_values: Floats) -> np.ndarray:
    """Flag the columns in which one series has a clear cycle, and another has a trace of it."""
    ranked = np.sort(p_values, axis=0) * len(p_values)
    return np.asarray((ranked[0] < _ALPHA) & (ranked[:2].max(axis=0) < _SHARED_ALPHA))


def _calendar_cycle(errors: Floats, steps: Ints) -> float | None:
    """Return the calendar's cycle that explains most for its number of phases, if one is shared."""
    scores = {}
    for period in (period for period in _CALENDAR if _FEWEST_TURNS * period <= len(steps)):
        ratios, freedom = _variance_ratios(errors, steps % period)
        if _is_shared(special.fdtrc(*freedom, ratios)):
            scores[period] = float(((ratios - 4) * freedom[0]).clip(0).sum()) - period
    return max(scores, key=scores.__getitem__, default=None)


def _variance_ratios(errors: Floats, groups: Ints) -> tuple[Floats, tuple[Ints, Ints]]:
    """Return each row's F ratio between these groups, and its degrees of freedom."""
    sums, sizes = (
        np.array([np.bincount(groups, row) for row in each]) for each in (errors, errors != 0)
    )
    between = (sums**2 / np.maximum(sizes, 1)).sum(axis=1)
    within = np.maximum(np.einsum("ij,ij->i", errors, errors) - between, 1e-9)
    n_groups = np.maximum(np.count_nonzero(sizes, axis=1), 2)
    freedom = n_groups - 1, np.maximum(sizes.sum(axis=1) - n_groups, 1)
    return between / freedom[0] / within * freedom[1], freedom


def _spectral_line(errors: Floats, series: Floats) -> float | None:
    """Return the length of the cycle that stands highest above its band of the periodogram."""
    n = errors.shape[1]
    size = fft.next_fast_len(2 * n, True)
    power = np.abs(fft.rfft(errors, size)) ** 2
    n_bands = max(n // (2 * _BAND), 1)
    width = power.shape[1] // n_bands
    bands = power[:, : n_bands * width].reshape(len(power), n_bands, width)
    noise = np.partition(bands, width // 2)[..., width // 2] / math.log(2) + 1e-9 * n
    ratios = power / noise[:, np.minimum(np.arange(power.shape[1]) // width, n_bands - 1)]
    ratios[:, : 4 * _FEWEST_TURNS] = 0
    # A median of w values, half of them independent, is as steady as a mean of w / 4.
    peaks = np.flatnonzero(ratios.max(axis=0) > 10)
    tails = (1 + ratios[:, peaks] / (width / 4)) ** -(width / 4)
    tails[tails.argmin(axis=0), np.arange(len(peaks))] *= n / 2
    peaks = peaks[_is_shared(tails)]
    # A cycle keeps its beat, so it stands alone. A resonance has high neighbours.
    beside = np.clip(peaks[:, None] + np.outer([-1, 1], np.arange(4, 16))[:, None], 0, size // 2)
    flanks = power[:, beside].mean(axis=3).max(axis=1)
    sharpness = np.sort(power[:, peaks] / (flanks + 1e-9 * n), axis=0)
    if not len(peaks := peaks[(sharpness[-1] > 15) & (sharpness[-2:][0] > 5)]):
        return None
    peak = peaks[ratios[:, peaks].sum(axis=0).argmax()]
    strongest = _standard(np.diff(series[[ratios[:, peak].argmax()]]))[0]
    frequency, reach, steps = peak / size, 1 / size, np.arange(n - 1)
    for _ in range(4):  # each parabola through three points narrows the top down
        low, top, high = (
            np.hypot(*(np.array(sine_waves(steps, frequency + k * reach)) @ strongest))
            for k in (-1, 0, 1)
        )
        frequency += reach * np.clip((high - low) / max(2 * (2 * top - low - high), 1e-9), -1, 1)
        reach /= 3
    period = max(round(1 / frequency), 2)
    return period if abs(frequency - 1 / period) * n < 0.05 else max(float(1 / frequency), 2.0)
