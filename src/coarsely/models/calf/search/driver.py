"""The best-first search: bound every candidate cheaply, and measure only those that can win."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_TABLE_CELLS, check_limit
from coarsely.core.progress import track
from coarsely.core.types import Floats, Ints
from coarsely.models.calf.search.dense import DenseAuc
from coarsely.models.calf.search.objective import Auc, Objective
from coarsely.models.calf.search.sample import Sample
from coarsely.models.calf.search.sparse import SparseAuc
from coarsely.models.calf.search.welch import WelchT


@dataclass(frozen=True)
class Settings:
    grid: Sequence[int]
    """The weights to try, in the order that breaks ties."""
    tolerance: float
    order_col: bool
    objective: str
    max_terms: int | None


@dataclass(frozen=True)
class Path:
    """The terms in the order of their choice, and the score that they add up to."""

    columns: Ints
    weights: Ints
    values: Floats
    """The objective after each term."""
    slack: Floats
    """For each term, the largest tolerance at which it would still have been added."""
    score: Floats

    def length_at(self, tolerance: float) -> int:
        """Return the number of terms that a search with this larger tolerance would keep."""
        return int((np.minimum.accumulate(self.slack) >= tolerance).sum())


def search(sample: Sample, settings: Settings, n_jobs: int | None) -> Path:
    """Add the best term, again and again, until the gain is below the tolerance."""
    if not (1e-50 < sample.class_weights.min() <= sample.class_weights.max() < 1e50):
        raise InputError("sample_weight is too small or too large to count pairs by. Rescale it.")
    auc = SparseAuc if sample.is_sparse else DenseAuc
    objective = (WelchT if settings.objective == "t" else auc)(sample, n_jobs)
    own_auc = _own_auc(auc(sample, n_jobs), settings.grid) if settings.order_col else None
    lows, highs = sample.extremes
    can_gain = objective.reach() >= settings.tolerance - 2 * objective.noise
    usable = np.flatnonzero((lows < highs) & can_gain)
    n_candidates = len(usable) * len(settings.grid)
    check_limit("Columns times weights", n_candidates, MAX_TABLE_CELLS, "Use a smaller grid.")
    columns = np.repeat(usable, len(settings.grid))
    weights = np.tile(np.array(settings.grid, np.float64), len(usable))

    terms = []
    most = min(len(usable), settings.max_terms or len(usable))
    for _ in track(range(most), "Choosing terms", most):
        best = _best_candidate(objective, columns, weights, settings.tolerance, own_auc)
        if best is None:
            break
        column, weight, value = columns[best[0]], weights[best[0]], best[1]
        terms.append((column, weight, value, objective.gain(value + objective.noise)))
        objective.add(column, weight, value)
        unused = columns != column
        columns, weights = columns[unused], weights[unused]
    chosen, signs, values, slack = np.array(terms).reshape(-1, 4).T.copy()
    return Path(chosen.astype(np.int64), signs.astype(np.int64), values, slack, objective.score)


def _best_candidate(
    objective: Objective,
    columns: Ints,
    weights: Floats,
    tolerance: float,
    own_auc: Callable[[int], float] | None,
) -> tuple[int, float] | None:
    """Return the best candidate and its value, unless none gains enough."""
    noise = objective.noise
    # Even at a tolerance of 0 a term must gain something.
    floor = max(objective.goal(tolerance) - noise, objective.value + noise)
    measured: dict[int, float] = {}

    def measure(candidate: int) -> None:
        nonlocal floor
        if candidate not in measured:
            measured[candidate] = objective.exact(columns[candidate], weights[candidate])
            floor = max(floor, measured[candidate] - noise)

    alive = np.arange(len(columns))
    for bound in objective.bounds():
        upper_bounds = bound(columns[alive], weights[alive]) + noise
        if upper_bounds.max() >= floor:
            measure(alive[upper_bounds.argmax()])
        hopeful = upper_bounds >= floor
        alive, upper_bounds = alive[hopeful], upper_bounds[hopeful]
        if len(alive) <= 2:
            break
    for k in np.argsort(-upper_bounds):
        if upper_bounds[k] >= floor:
            measure(alive[k])

    tied = sorted(candidate for candidate, value in measured.items() if value >= floor)
    if own_auc is not None and len(tied) > 1:
        alone = [own_auc(columns[candidate]) for candidate in tied]
        least = max(alone) - min(noise, 1e-12)
        tied = [candidate for candidate, auc in zip(tied, alone, strict=True) if auc >= least]
    return (tied[0], measured[tied[0]]) if tied else None


def _own_auc(empty: Auc, grid: Sequence[int]) -> Callable[[int], float]:
    """Return a function that gives the best AUC of a column on its own."""
    signs = set(np.sign(grid).tolist())
    return cache(lambda column: max(empty.exact(column, sign) for sign in signs))
