"""Score every possible new line, and every swap of an old line for a new one, in one pass.

A possible line is a run of a column's slots. With the card's own lines refitted, adding it saves
`g**2 / (2 * s)` of loss: Rao's score statistic. Here g is its gradient, and s the Schur complement
`h + ridge - c @ inverse(H) @ c`, where h is its own Hessian, c the Hessian that it shares with each
present line, and H the card's. All of g, h and c are sums over slots, so running sums give them.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Codes, Floats, Ints
from coarsely.models.card.patterns import Rows
from coarsely.models.card.problem import Problem
from coarsely.models.newton import Fit

RIDGE = 1.0
"""The precision of the normal prior on each line's coefficient. It shrinks lines with few rows."""

_TASK_VALUES = 500_000


class Runs(NamedTuple):
    """Possible lines. Run i holds in the slots `lineup[firsts[i]:stops[i]]` of `columns[i]`."""

    lineup: Ints
    """The slots of each column in their order, and after each column a spare place."""
    starts: Ints
    """Where each column starts in `lineup`, with the length at the end."""
    columns: Ints
    firsts: Ints
    stops: Ints


@dataclass(frozen=True)
class Offers:
    """What each run would bring to a fitted card."""

    runs: Runs
    fit: Fit
    inverse: Floats
    solved: Floats
    """Running sums of `c @ inverse(H)`."""
    gradients: Floats
    complements: Floats

    @property
    def gains(self) -> Floats:
        """The loss saved by adding each run."""
        return self.gradients**2 / self.complements / 2

    def swap_gains(self, chosen: Ints) -> Floats:
        """Return the loss saved by putting each chosen run in place of each line.

        It is the gain of adding the run, less the Wald statistic of the line once that is done.
        """
        shifts = (
            self.solved[self.runs.stops[chosen], 1:] - self.solved[self.runs.firsts[chosen], 1:]
        )
        gradients, complements = self.gradients[chosen, None], self.complements[chosen, None]
        coef = self.fit.coef[1:] - shifts * (gradients / complements)
        variances = self.inverse.diagonal()[1:] + shifts**2 / complements
        gains: Floats = (gradients**2 / complements - coef**2 / variances) / 2
        return gains


def find_offers(problem: Problem, runs: Runs, targets: Floats, rows: Rows, fit: Fit) -> Offers:
    """Score all runs against a card that was fitted to these `targets`."""
    design, codes, weights = rows.patterns.design, problem.codes, problem.weights
    shared = design * problem.family.variance(fit.risks)[:, None]
    residuals = targets - weights * fit.risks.take(rows.pattern_of)
    gradient, hessian = np.zeros(len(runs.lineup)), np.zeros((len(runs.lineup), design.shape[1]))

    def add_up(columns: slice) -> None:
        for_rows = rows.pattern_of, residuals, weights, shared
        starts = runs.starts[columns.start : columns.stop + 1]
        _running_sums(codes[columns], for_rows, runs.lineup, starts, gradient, hessian)

    tasks = spans(len(codes), max(1, _TASK_VALUES // codes.shape[1]))
    map_threads(add_up, tasks, problem.n_jobs, codes.size)
    inverse: Array = np.linalg.inv(fit.hessian)
    solved, masses = hessian @ inverse, rows.patterns.counts[:, 0] @ shared
    complements = _complements(runs.firsts, runs.stops, hessian, solved, masses)
    gradients = gradient[runs.stops] - gradient[runs.firsts]
    return Offers(runs, fit, inverse, solved, gradients, complements)


@kernel
def _running_sums(
    codes: Array,
    for_rows: tuple[Codes, Floats, Floats, Floats],
    lineup: Ints,
    starts: Ints,
    gradient: Floats,
    hessian: Floats,
) -> None:
    """At each place of the lineup, sum the column's slots that come before it."""
    pattern_of, residuals, weights, shared = for_rows
    width = shared.shape[1]
    for j in range(len(codes)):
        n_slots = starts[j + 1] - starts[j] - 1
        slot_gradient, slot_hessian = np.zeros(n_slots), np.zeros((n_slots, width))
        for i in range(codes.shape[1]):
            slot, pattern, weight = codes[j, i], np.uint32(pattern_of[i]), weights[i]
            slot_gradient[slot] += residuals[i]
            for k in range(width):
                slot_hessian[slot, k] += weight * shared[pattern, k]
        for place in range(starts[j], starts[j] + n_slots):
            gradient[place + 1] = gradient[place] + slot_gradient[lineup[place]]
            for k in range(width):
                hessian[place + 1, k] = hessian[place, k] + slot_hessian[lineup[place], k]


@kernel
def _complements(
    firsts: Ints, stops: Ints, hessian: Floats, solved: Floats, masses: Floats
) -> Floats:
    """Return each run's Schur complement, given each present line's own Hessian in `masses`.

    It is infinite for a run with the rows of a line, or of its opposite, which would only evade
    the prior.
    """
    complements = np.empty(len(firsts))
    for i in range(len(firsts)):
        first, stop = np.uint64(firsts[i]), np.uint64(stops[i])
        own = hessian[stop, 0] - hessian[first, 0]
        complement, nearest = own + RIDGE, masses[0]
        for k in range(len(masses)):
            shared = hessian[stop, k] - hessian[first, k]
            complement -= shared * (solved[stop, k] - solved[first, k])
            differing = own + masses[k] - 2 * shared
            nearest = min(nearest, differing, masses[0] - differing)
        complements[i] = complement if nearest > 1e-8 * masses[0] else np.inf
    return complements
