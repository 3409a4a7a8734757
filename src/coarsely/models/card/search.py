"""Choose a card's lines: add the best one, and swap lines whenever that helps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from coarsely.core.types import Floats, Ints
from coarsely.models.card.constraints import Constraints, Line, Wishes
from coarsely.models.card.interactions import find_interactions
from coarsely.models.card.moves import RIDGE, Offers, find_offers
from coarsely.models.card.patterns import Rows
from coarsely.models.card.problem import Problem, Slots, meeting
from coarsely.models.card.rounding import integer_points
from coarsely.models.card.smoothing import smooth
from coarsely.models.newton import Fit, Prior

_LEAST_GAIN = 0.1
"""The log-likelihood of the smoothed targets that any change must add."""

_LEAST_CARD_GAIN = 5.0
"""What the searched lines must add together. About one table of noise in 100 leaves this much."""

_LEAST_EVIDENCE = 0.5
"""What a new line must add on the labels themselves: as much as a useless one does on average."""

_SECOND_CONDITION = 2.0
"""What a line's second condition must add on the labels: a chi-square of 4."""

_ADD_TRIALS, _SWAP_TRIALS, _JOINT_SWAP_TRIALS = 8, 2, 6
_JOINING_ROUNDS, _PROMISING = 2, 6
_LOCK = 1e8
"""The precision of the prior that holds locked lines to their points."""


@dataclass(frozen=True)
class Draft:
    """A card in the making."""

    lines: tuple[Line, ...]
    rows: Rows
    fit: Fit
    points: Floats | Ints
    """Each line's integer points toward risk or, with no `max_points`, its coefficient."""
    loss: float
    """The loss of those points, on the smoothed targets."""
    label_loss: float


class Search:
    def __init__(self, problem: Problem, wishes: Wishes) -> None:
        smoothed = smooth(problem)
        self._constraints, means = Constraints(problem, smoothed, wishes), smoothed.means
        self._has_interactions = False
        if wishes.max_conditions > 1:
            means, pairs = find_interactions(problem, smoothed, self._constraints.open_scales)
            self._constraints.allow_reversals(pairs)
            problem = self._constraints.join(problem, pairs)
            self._has_interactions = bool(pairs)
        self._problem, self._wishes = problem, wishes
        self._targets = problem.weights * means
        self._amounts = np.column_stack([problem.weights, self._targets, problem.targets])

    def run(self) -> Draft:
        """Return the card, with the owner's lines first."""
        rows, own = Rows.alike(self._amounts), tuple(self._wishes.lines)
        for line in own:
            rows = self._split(rows, line)
        draft = first = self._draft(own, rows, np.zeros(len(own) + 1))
        for column in self._wishes.required:
            draft = self._force(draft, column)
        draft = self._settled(draft)
        for _ in range(_JOINING_ROUNDS * self._has_interactions):
            self._problem = self._constraints.join(self._problem, self._promising_pairs(draft))
            draft = self._settled(draft)
        return (
            draft if self._wishes.required or draft.loss < first.loss - _LEAST_CARD_GAIN else first
        )

    def _settled(self, draft: Draft) -> Draft:
        for _ in range(10 * self._wishes.max_rules):
            if (better := self._improved(draft)) is None:
                break
            draft = better
        return draft

    def _promising_pairs(self, draft: Draft) -> list[tuple[Slots, Slots]]:
        """Pair the conditions of the card's searched lines, and of the best lines that it lacks."""
        offers, chosen = self._offers(draft, _LEAST_GAIN)
        chosen = chosen[self._constraints.runs.columns[chosen] < len(self._problem.columns)]
        best = self._best(chosen, offers.gains[chosen, None], _PROMISING)
        lines = [
            *draft.lines[len(self._wishes.lines) :],
            *(self._constraints.line(r) for r, _ in best),
        ]
        conditions = [each for line in lines for each in line.conditions]
        return [
            (a, b) for i, b in enumerate(conditions) for a in conditions[:i] if a.column != b.column
        ]

    def _offers(self, draft: Draft, least: float) -> tuple[Offers, Ints]:
        """Score the runs, and list those that would gain at least so much with the right sign."""
        runs, signs = self._constraints.runs, self._constraints.signs
        offers = find_offers(self._problem, runs, self._targets, draft.rows, draft.fit)
        return offers, np.flatnonzero((offers.gains > least) & (offers.gradients * signs >= 0))

    def _force(self, draft: Draft, column: int) -> Draft:
        """Add the column's best line, if it has one that keeps every direction."""
        if any(line.column == column for line in draft.lines):
            return draft
        offers, chosen = self._offers(draft, 0)
        chosen = chosen[self._constraints.meeting_requirement(column)[chosen]]
        best = chosen[np.argsort(-offers.gains[chosen].round(5), kind="stable")][:_ADD_TRIALS]
        trials = self._trials(draft, ((run, None) for run in best))
        return next((trial for trial in trials if trial.loss < np.inf), draft)

    def _improved(self, draft: Draft) -> Draft | None:
        """Refit the most promising swaps, then additions, and take the first that is better."""
        offers, chosen = self._offers(draft, _LEAST_GAIN)
        adds, replaces = self._constraints.allowed(draft.lines, chosen)
        gains = np.where(replaces, offers.swap_gains(chosen), 0)
        most = _JOINT_SWAP_TRIALS if self._has_interactions else _SWAP_TRIALS
        swaps = self._trials(draft, self._best(chosen, gains, most))
        if better := _first_better(draft, swaps, 0):
            return better
        best = self._best(chosen, (offers.gains[chosen] * adds)[:, None], _ADD_TRIALS)
        additions = self._trials(draft, ((run, None) for run, _ in best))
        # A line that only parts rows of equal outcomes would serve only to evade the prior.
        explained = draft.rows.patterns.explained * (1 + 1e-12)
        additions = (trial for trial in additions if trial.rows.patterns.explained > explained)
        return _first_better(draft, additions, _LEAST_EVIDENCE)

    def _best(self, chosen: Ints, gains: Floats, most: int) -> Iterator[tuple[int, int]]:
        """Yield the runs and places of the largest gains, and only one for a column and place."""
        promising, seen = np.flatnonzero(gains > _LEAST_GAIN), set()
        for flat in promising[np.argsort(-gains.flat[promising].round(5), kind="stable")]:
            row, place = divmod(int(flat), gains.shape[1])
            if (key := (self._constraints.runs.columns[chosen[row]], place)) not in seen:
                seen.add(key)
                yield int(chosen[row]), place
            if len(seen) == most:
                return

    def _trials(self, draft: Draft, moves: Iterable[tuple[int, int | None]]) -> Iterator[Draft]:
        """Refit the card with each run added, in place of a line if one is given."""
        for run, place in moves:
            lines, rows, start = list(draft.lines), draft.rows, draft.fit.coef
            if place is not None:
                del lines[place]
                rows, start = rows.without(place), np.delete(start, place + 1)
            new = self._constraints.line(run)
            finer = self._split(rows, new)
            if len(finer.patterns.design) > len(rows.patterns.design):  # it tells some rows apart
                yield self._draft((*lines, new), finer, np.append(start, 0))

    def _split(self, rows: Rows, line: Line) -> Rows:
        codes, holds = self._problem.codes[line.column], line.conditions[0].holds
        if len(line.conditions) > 1:
            codes = meeting(self._problem.codes, line.conditions).view(np.uint8)
            holds = np.array([False, True])
        return rows.split(codes, holds, self._amounts)

    def _draft(self, lines: tuple[Line, ...], rows: Rows, start: Floats) -> Draft:
        family, max_points = self._problem.family, self._wishes.max_points
        locked = np.array([line.locked for line in lines], np.int64)
        fit = rows.patterns.smoothed(family).fit(start, self._prior(locked), 1e-3)
        points: Floats | Ints = fit.coef[1:]
        coef, rounding = fit.coef, 0.0
        if lines and max_points:
            points, coef, rounding = integer_points(fit, max_points, locked)
        loss = fit.loss + rounding if self._constraints.signs_hold(lines, points) else np.inf
        toll = _SECOND_CONDITION * sum(len(line.conditions) - 1 for line in lines)
        return Draft(lines, rows, fit, points, loss, rows.patterns.real(family).loss(coef) + toll)

    def _prior(self, locked: Ints) -> Prior:
        """Shrink each line, and hold the locked ones to their points: exactly, or in proportion."""
        points, worth = np.append(0.0, locked), self._wishes.point_worth
        precision = np.diag(np.append(1e-9, np.full(len(locked), RIDGE)))
        if locked.any():
            precision += _LOCK * np.diag(points != 0)
            if worth is None:
                precision -= _LOCK * np.outer(points, points) / (points @ points)
        return Prior(points * (worth or 0), precision)


def _first_better(draft: Draft, trials: Iterator[Draft], evidence: float) -> Draft | None:
    for trial in trials:
        if trial.loss < draft.loss - _LEAST_GAIN and trial.label_loss < draft.label_loss - evidence:
            return trial
    return None
