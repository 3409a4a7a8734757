"""What the user may ask of a supervised method's bins: a direction, and enough events."""

from collections.abc import Collection, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.optimize import isotonic_regression

from coarsely.binning.cutting import BinConstraints, Cells
from coarsely.binning.levels import RARE_ROWS
from coarsely.core.checks import check_choice, check_real
from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Ints

Direction: TypeAlias = Literal["auto", "increasing", "decreasing"] | None
BinSize: TypeAlias = int | float | Literal["auto"]

SIGNS: dict[str | None, list[int]] = {
    "auto": [1, -1],
    "increasing": [1],
    "decreasing": [-1],
    None: [],
}
_MIRRORS: dict[object, object] = {"increasing": "decreasing", "peak": "valley", True: False}
_MIRRORS |= {other: one for one, other in _MIRRORS.items()}
_SHARE_OF_ROWS, _SHARE_OF_VARYING, _FEWEST_ROWS = 0.05, 0.1, RARE_ROWS / 2


def read_constraints(
    monotonic: Any, min_events: Any, default: str | None = None, shapes: Collection[object] = SIGNS
) -> BinConstraints:
    """Check a shape for all columns, or a dict of shapes in which the rest have the `default`."""
    by_column = dict(monotonic) if isinstance(monotonic, Mapping) else {}
    shared = default if isinstance(monotonic, Mapping) else monotonic
    for shape in shared, *by_column.values():
        check_choice("monotonic", shape, shapes)
    return BinConstraints(shared, by_column, check_real("min_events", min_events, 0))


def mirrored(shape: Any) -> Any:
    """Return the shape, or shapes by column, that says the same of the other class's rate."""
    if isinstance(shape, Mapping):
        return {name: mirrored(own) for name, own in shape.items()}
    return _MIRRORS.get(shape, shape)


def check_size(name: str, size: Any) -> BinSize:
    return "auto" if isinstance(size, str) and size == "auto" else check_real(name, size, 0)


def least_weight(cells: Cells, size: BinSize) -> float:
    """Return the weight of the smallest bin allowed.

    "auto" is 5% of all rows. That would leave one bin for a rare flag, or for a column that is
    nearly always missing. So it is at most a tenth of the values other than the commonest.
    """
    if size != "auto":
        return cells.least_weight(size)
    varying = float(cells.weights.sum() - cells.weights.max())
    fewest = _FEWEST_ROWS * (1 - 1e-12)
    return min(cells.least_weight(_SHARE_OF_ROWS), max(_SHARE_OF_VARYING * varying, fewest))


def outcome_sums(cells: Cells) -> Floats:
    """Return each cell's events, or its sum of a numeric target."""
    if cells.target.n_columns == 2:
        return cells.table[:, 1]
    if cells.target.classes.dtype.kind not in "iuf":
        raise InputError(
            "Bins that rise or fall need a target with an order: two classes, or numbers. "
            "For several named classes use Chi2Binning or OptimalBinning, with no direction."
        )
    return cells.table @ cells.target.classes.astype(np.float64)


def monotone_steps(means: Floats, weights: Floats, shape: str | None) -> tuple[Ints, Floats]:
    """Return where each step of the isotonic regression starts, and its height."""
    fits = [(isotonic_regression(s * means, weights=weights).x, s) for s in SIGNS[shape]]
    fit, _ = min(fits, key=lambda pair: weights @ (pair[0] - pair[1] * means) ** 2)
    rises = np.diff(fit) > 1e-12 * np.abs(fit[1:])
    starts = np.append(0, rises.nonzero()[0] + 1)
    return starts, fit[starts]


def merged_to_fit(cells: Cells, opening: Ints) -> Ints:
    """Merge neighbouring bins until they keep their direction, and each has its events."""
    if cells.shape is None and not cells.min_events:
        return opening
    starts = np.append(0, opening)
    if cells.shape is not None and cells.ordered:
        weights = np.add.reduceat(cells.weights, starts)
        means = np.add.reduceat(outcome_sums(cells), starts) / weights
        starts = starts[monotone_steps(means, weights, cells.shape)[0]]
    while cells.min_events and len(starts) > 1:
        table = np.add.reduceat(cells.table, starts)
        poorest = int(table.min(axis=1).argmin())
        if table[poorest].min() >= cells.min_events:
            break
        shares = table / table.sum(axis=1, keepdims=True)
        gaps = np.r_[np.inf, np.abs(np.diff(shares, axis=0)).sum(axis=1), np.inf]
        starts = np.delete(starts, poorest + (gaps[poorest + 1] < gaps[poorest]))
    return starts[1:]
