"""From coefficients to whole points for each bin, on the credit scale."""

from collections.abc import Iterator, Mapping

import numpy as np

from coarsely.binning.bins import host_slots
from coarsely.core.types import Floats, Ints
from coarsely.data.schema import Schema
from coarsely.models.card.finishing import CreditScale
from coarsely.models.woe.columns import WoeColumn
from coarsely.points.conditions import condition_of
from coarsely.points.rules import Rule

_SHIFTS = np.array(sorted(np.arange(-20, 21) / 50, key=abs))


def scaled_rules(
    schema: Schema, columns: Mapping[int, WoeColumn], coef: Floats, scale: CreditScale
) -> tuple[tuple[Rule, ...], int]:
    """Return a line for each bin that has evidence of its own, and the points to start from.

    A bin is worth `-factor * coefficient * WoE`, and the start `offset - factor * intercept`.
    Rounding them all could shift every risk the same way. So the point at which halves round up
    moves a little, to where the errors cancel. That keeps the order of the bins, and their ties.
    """
    exact = [-scale.factor * b * own.woe for b, own in zip(coef[1:], columns.values(), strict=True)]
    starts = np.full(len(_SHIFTS), scale.offset - scale.factor * coef[0])
    for points, own in zip(exact, columns.values(), strict=True):
        # A bin moves the mean risk in proportion to its rows times risk * (1 - risk).
        counts = own.bins.counts + 1e-9
        shares = counts.prod(axis=1) / counts.sum(axis=1)
        starts -= (np.rint(points + _SHIFTS[:, None]) - points) @ (shares / shares.sum())
    best = int((np.abs(starts - np.rint(starts)) + np.abs(_SHIFTS) / 10).round(6).argmin())
    rules = [
        rule
        for step, ((j, own), points) in enumerate(zip(columns.items(), exact, strict=True))
        for rule in _lines(schema, j, own, np.rint(points + _SHIFTS[best]).astype(np.int64), step)
    ]
    return tuple(rules), round(starts[best])


def _lines(schema: Schema, j: int, column: WoeColumn, points: Ints, step: int) -> Iterator[Rule]:
    """Special values that share a bin share a line."""
    bins, lines = column.bins, dict[int, list[int]]()
    hosts = host_slots(bins)
    hosts[-1] = len(hosts) - 1
    for slot in np.flatnonzero(column.known).tolist():
        lines.setdefault(int(hosts[slot]), []).append(slot)
    for slots in lines.values():
        yield Rule((condition_of(schema.names[j], bins, slots),), int(points[slots[0]]), step)
