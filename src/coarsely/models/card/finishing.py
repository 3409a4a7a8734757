"""From the lines that the search chose to a calibrated card, on its own scale or a credit scale."""

import math
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from coarsely.binning.bins import ColumnBins, schema_for
from coarsely.core.checks import check_real
from coarsely.core.errors import CoarselyWarning
from coarsely.core.types import Flags, Floats, Ints
from coarsely.data.schema import Schema
from coarsely.models.card.coding import Coded
from coarsely.models.card.joining import join_alike
from coarsely.models.card.responses import Response
from coarsely.points.links import Logistic
from coarsely.points.model import PointsModel
from coarsely.points.rules import Rule
from coarsely.points.unknown import Unknown, with_unknown_points

_TOLERATED_LOG_ODDS = 0.002
"""What rounding the start may add to every row. It moves the mean risk by under 0.05 of a point."""
_MOST_NUDGES = 4


class CreditScale(NamedTuple):
    """A total is `offset - factor * log-odds`."""

    factor: float
    offset: float

    @classmethod
    def of(cls, pdo: float, base_score: float, base_odds: float) -> "CreditScale":
        factor = check_real("pdo", pdo, 1, 1000) / math.log(2)
        odds = check_real("base_odds", base_odds, 0, strict=True)
        return cls(factor, check_real("base_score", base_score, 0, 1e6) - factor * math.log(odds))


class Card(NamedTuple):
    """A model, with the non-events and events at each total that it gives the training rows."""

    model: PointsModel
    totals: Ints
    counts: Floats

    def starting_from(self, offset: int) -> "Card":
        totals = self.totals + (offset - self.model.offset)
        return Card(replace(self.model, offset=offset), totals, self.counts)


@dataclass(frozen=True)
class Finisher:
    """Makes cards of some lines, whose points it is given apart.

    Attributes:
        bins: The bins to keep of each column on the card, in the card's order.
        places: The order in which the lines are printed.
    """

    coded: Coded
    response: Response
    blank: PointsModel
    lines: Sequence[Rule]
    unknown: Unknown
    bins: dict[int, ColumnBins]
    places: list[int]

    @classmethod
    def of(
        cls,
        coded: Coded,
        schema: Schema,
        response: Response,
        lines: Sequence[Rule],
        unknown: Unknown,
    ) -> "Finisher":
        """Group the lines by column, and go along each column."""
        slots = [coded.slots_of(rule, schema) for rule in lines]
        firsts = list(dict.fromkeys(own[0].column for own in slots))

        def place(i: int) -> tuple[bool, int, list[int]]:
            column, holds = slots[i][0]
            met = np.append(holds, not holds.any()).nonzero()[0]
            return lines[i].fallback, firsts.index(column), met[[0, -1]].tolist()

        places, positions = sorted(range(len(lines)), key=place), list(coded.bins)
        masks: dict[int, list[Flags]] = {}
        for column, holds in (each for i in places for each in slots[i]):
            masks.setdefault(positions[column], []).append(holds)
        bins = {j: join_alike(coded.bins[j], np.array(own)) for j, own in masks.items()}
        blank = PointsModel(schema_for(schema, bins), response.event, Logistic(0.0, 0.0))
        return cls(coded, response, blank, lines, unknown, bins, places)

    def calibrated(self, points: Ints, start: int = 0) -> Card:
        """Return the card with these points toward risk, and the link that fits it best."""
        return self._linked(self._card(points, higher_is_safer=False).starting_from(start))

    def on_credit_scale(
        self, coef: Floats, locked: Collection[int], scale: CreditScale, start: int | None
    ) -> Card:
        """Round each line's log-odds to the points of a credit scale, where higher is safer.

        The start is a whole number too, and rounding it would shift every risk alike. So a few
        lines move by a point, until the start that fits the rows is nearly whole. An owner's
        `start` holds only if every line is locked. If it does not fit, the link is fitted instead.
        """
        exact = -scale.factor * coef
        if not locked:  # the search saw smoothed labels, which understate the slope
            exact *= 100 * self.calibrated(_whole(100 * coef)).model.link.slope
        free = np.isin(np.arange(len(coef)), list(locked), invert=True)
        points = np.where(free, _whole(exact), [rule.points for rule in self.lines]).astype(int)
        tried = []
        for _ in range(_MOST_NUDGES + 1):
            card = self._card(points, higher_is_safer=True)
            best = scale.offset - scale.factor * _intercept(card, -1 / scale.factor)
            excess = best - round(best)
            tried.append((abs(excess), card.starting_from(round(best))))
            if abs(excess) < _TOLERATED_LOG_ODDS * scale.factor or not free.any():
                break
            points = _nudged(points, exact, free, self._shares(), excess)
        card = min(tried, key=lambda pair: pair[0])[1]
        if start not in (None, card.model.offset) and not free.any():
            message = (
                f"From a start of {start}, the totals are not on the scale that pdo and the base "
                "score set, so the risks were fitted to them. To keep that scale, take out the "
                f"line 'Start from', which then becomes {card.model.offset}."
            )
            warnings.warn(message, CoarselyWarning, stacklevel=3)
            return self._linked(card.starting_from(start or 0))
        link = Logistic(-1 / scale.factor, scale.offset / scale.factor)
        return card._replace(model=replace(card.model, link=link))

    def _card(self, points: Ints, *, higher_is_safer: bool) -> Card:
        rules = tuple(replace(self.lines[i], points=int(points[i])) for i in self.places)
        model, coded = replace(self.blank, rules=rules, higher_is_safer=higher_is_safer), self.coded
        model = with_unknown_points(
            model, self.bins, self.unknown, coded.rare_levels, coded.design_effect
        )
        return Card(model, *coded.count_totals(model))

    def _linked(self, card: Card) -> Card:
        link = self.response.link(self.coded, *card)
        return card._replace(model=replace(card.model, link=link))

    def _shares(self) -> Floats:
        """Estimate how far the best start falls when each line gains a point."""
        shares = []
        for rule in self.lines:
            bins = self.bins[self.blank.schema.position(rule.column)]
            hessians = (bins.counts + 1e-9).prod(axis=1) / (bins.counts + 1e-9).sum(axis=1)
            shares.append(hessians @ rule.conditions[0].holds(bins) / hessians.sum())
        return np.array(shares)


def _whole(values: Floats) -> Ints:
    """Round, but never to 0: a line keeps its sign."""
    sizes = np.rint(np.abs(values)).clip(1).astype(np.int64)
    return np.where(values < 0, -sizes, sizes)


def _intercept(card: Card, slope: float) -> float:
    """Return the intercept at which the mean risk is the event rate."""
    rows, events, log_odds = card.counts.sum(axis=1), card.counts[:, 1].sum(), slope * card.totals
    base = logit(events / rows.sum())
    low, high = base - log_odds.max() - 1, base - log_odds.min() + 1
    return float(brentq(lambda shift: rows @ expit(log_odds + shift) - events, low, high))


def _nudged(points: Ints, exact: Floats, free: Flags, shares: Floats, excess: float) -> Ints:
    """Move one line by a point, so as to take up most of the `excess` of the start."""
    steps = np.array([[1], [-1]])
    left = excess - steps * shares
    costs = np.abs(left - left.round()) + 0.05 * np.abs(points + steps - exact)
    costs[~free | (points + steps == 0)] = np.inf
    way, line = np.unravel_index(costs.round(9).argmin(), costs.shape)
    moved = points.copy()
    moved[line] += steps[way, 0]
    return moved
