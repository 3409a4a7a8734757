"""Find series that trend, and replace them by their changes.

Two series that both wander or climb predict each other whether or not they are linked.
"""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Name

Change: TypeAlias = Literal["difference", "log-return"]

_UNIT_ROOT = -3.96  # the 1% point of the Dickey-Fuller t with a constant and a trend
_SLOPE = 3.29  # the two-sided 0.1% point of the normal law
_LAGS = 4
_FEWEST_ROWS = 20
_MOST_ROWS = 20_000


def is_trending(values: Floats) -> bool:
    """Whether the series has a slope, or the augmented Dickey-Fuller test lets it be a walk."""
    values = values[np.isfinite(values)]
    values = values[:: max(1, -(-len(values) // _MOST_ROWS))]
    if len(values) < _FEWEST_ROWS or values.min() == values.max():
        return False
    values = values / np.abs(values).max()
    values = (values - values.mean()) / values.std()
    changes = np.diff(values)
    response = changes[_LAGS:]
    earlier = [changes[_LAGS - lag : -lag] for lag in range(1, _LAGS + 1)]
    time = np.linspace(-1, 1, len(response))
    design = np.array([values[_LAGS:-1], time, np.ones_like(time), *earlier])
    inverse = np.linalg.pinv(np.einsum("it,jt->ij", design, design), hermitian=True)
    weights = inverse @ np.einsum("it,t->i", design, response)
    residuals = response - np.einsum("i,it->t", weights, design)
    variance = (residuals**2).sum() / (len(time) - len(design))
    if variance < 1e-20:  # a line, a curve or a cycle with no noise
        return bool((changes >= 0).all() or (changes <= 0).all())
    level, slope = weights[:2] / np.sqrt(np.maximum(variance * np.diag(inverse)[:2], 1e-300))
    return bool(level > _UNIT_ROOT or abs(slope) > _SLOPE)


def changes_of(values: Floats, change: Change, name: Name) -> Floats:
    """Return the changes, aligned with the rows: the first is missing."""
    if change == "log-return" and (values <= 0).any():
        raise InputError(
            f"Column {name!r} holds {np.nanmin(values):g}, and log returns need positive values. "
            "Take differences instead."
        )
    with np.errstate(invalid="ignore", over="ignore"):
        return np.diff(np.log(values) if change == "log-return" else values, prepend=np.nan)


def steadying_changes(trials: Sequence[Floats]) -> list[Change]:
    """Choose the changes, none to two, after which most trials of a series no longer trend."""
    steps: list[Change] = []
    while len(steps) < 2 and 2 * sum(map(is_trending, trials)) > len(trials):
        steps.append("log-return" if _moves_in_proportion(np.concatenate(trials)) else "difference")
        trials = [changes_of(values, steps[-1], "") for values in trials]
    return steps


def _moves_in_proportion(values: Floats) -> bool:
    """Whether a series' steps grow with its level, as a price's do, more than they stay alike."""
    values = values[np.isfinite(values)]
    if values.min() <= 0:
        return False
    logs = np.log(values)
    steps, levels = np.abs(np.diff(values)), (logs[1:] + logs[:-1]) / 2
    moved = steps > 0
    centred = levels[moved] - levels[moved].mean()
    # The slope of log step on log level is 1 for a price and 0 for a walk.
    return bool((centred * np.log(steps[moved])).sum() > (centred**2).sum() / 2)
