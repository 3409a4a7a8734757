"""Choose a card's lines: add the best one, and swap lines whenever that helps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from coarsely.core.types import Floats, Ints
from coarsely.models.card.moves import Offers, find_offers
from coarsely.models.card.patterns import Rows
from coarsely.models.card.problem import Condition, Problem
from coarsely.models.card.rounding import integer_points
from coarsely.models.card.smoothing import smoothed_risks
from coarsely.models.newton import Fit

_LEAST_GAIN = 0.1
"""The log-likelihood of the smoothed risks that any change must add."""

_LEAST_CARD_GAIN = 3.0
"""What the whole card must add: odds of 20 to 1. Smoothing seldom leaves this much of noise."""

_LEAST_EVIDENCE = 0.5
"""What a new line must add on the labels themselves: as much as a useless one does on average."""

_ADD_TRIALS, _SWAP_TRIALS = 8, 2


@dataclass(frozen=True)
class Draft:
    """A card in the making."""

    conditions: tuple[Condition, ...]
    rows: Rows
    fit: Fit
    points: Ints
    loss: float
    """The loss of the integer points, on the smoothed risks."""
    label_loss: float


@dataclass(frozen=True)
class Search:
    problem: Problem
    max_rules: int
    max_points: int
    required: Sequence[int]

    @cached_property
    def amounts(self) -> Floats:
        """For each row: its weight, its smoothed weight of events, and its real one."""
        weights, smoothed = self.problem.weights, smoothed_risks(self.problem)
        return np.column_stack([weights, weights * smoothed, self.problem.events])

    def run(self) -> Draft:
        draft = empty = self._draft((), Rows.alike(self.amounts), np.zeros(1))
        for column in self.required:
            draft = self._force(draft, column)
        for _ in range(10 * self.max_rules):
            offers = find_offers(self.problem, self.amounts, draft.rows, draft.fit)
            better = self._swap(draft, offers) or self._add(draft, offers)
            if better is None:
                break
            draft = better
        return draft if self.required or draft.loss < empty.loss - _LEAST_CARD_GAIN else empty

    def _force(self, draft: Draft, column: int) -> Draft:
        """Add the column's best line, if it has one that keeps every direction."""
        offers = find_offers(self.problem, self.amounts, draft.rows, draft.fit)
        if offers.gains[column, 0] == -np.inf:
            return draft
        trial = self._changed(draft, offers, column, 0)
        return trial if trial.loss < np.inf else draft

    def _add(self, draft: Draft, offers: Offers) -> Draft | None:
        if len(draft.conditions) == self.max_rules:
            return None
        trials = islice(self._trials(draft, offers, offers.gains[:, :1]), _ADD_TRIALS)
        return _first_better(draft, trials, _LEAST_EVIDENCE)

    def _swap(self, draft: Draft, offers: Offers) -> Draft | None:
        gains = offers.gains.copy()
        gains[:, 0] = -np.inf
        used = [condition.column for condition in draft.conditions]
        for place, column in enumerate(used, 1):
            if column in self.required and used.count(column) == 1:
                gains[np.arange(len(gains)) != column, place] = -np.inf
        return _first_better(draft, islice(self._trials(draft, offers, gains), _SWAP_TRIALS), 0)

    def _trials(self, draft: Draft, offers: Offers, gains: Floats) -> Iterator[Draft]:
        """Refit the promising changes exactly, the most promising first."""
        promising = np.flatnonzero(gains > _LEAST_GAIN)
        for flat in promising[np.argsort(-gains.flat[promising].round(5), kind="stable")]:
            yield self._changed(draft, offers, *divmod(int(flat), gains.shape[1]))

    def _changed(self, draft: Draft, offers: Offers, column: int, place: int) -> Draft:
        conditions, rows, start = list(draft.conditions), draft.rows, draft.fit.coef
        if place:
            del conditions[place - 1]
            rows, start = rows.without(place - 1), np.delete(start, place)
        new = offers.condition(self.problem, column, place)
        finer = rows.split(self.problem.codes[column], new.slots, self.amounts)
        if len(finer.patterns.design) == len(rows.patterns.design):  # it tells no rows apart
            return replace(draft, loss=np.inf)
        return self._draft((*conditions, new), finer, np.append(start, 0))

    def _draft(self, conditions: tuple[Condition, ...], rows: Rows, start: Floats) -> Draft:
        fit = rows.patterns.fit(start)
        points, coef, rounding = np.zeros(0, np.int64), fit.coef, 0.0
        if conditions:
            points, coef, rounding = integer_points(fit, self.max_points)
        signs_hold = all(c.sign * p >= 0 for c, p in zip(conditions, points, strict=True))
        loss = fit.loss + rounding if signs_hold else np.inf
        return Draft(conditions, rows, fit, points, loss, rows.patterns.label_loss(coef))


def _first_better(draft: Draft, trials: Iterator[Draft], evidence: float) -> Draft | None:
    for trial in trials:
        if trial.loss < draft.loss - _LEAST_GAIN and trial.label_loss < draft.label_loss - evidence:
            return trial
    return None
