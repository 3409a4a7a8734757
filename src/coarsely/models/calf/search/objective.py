"""What the search asks of the statistic that it maximises."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from coarsely.core.threads import map_threads
from coarsely.core.types import Floats, Ints
from coarsely.models.calf.search.sample import Sample

Bound = Callable[[Ints, Floats], Floats]
"""From candidates' columns and weights to an upper bound on the value that each would reach."""

_TASK_VALUES = 500_000


class Objective(ABC):
    """A statistic of the running score. A candidate is one more term: a column and its weight."""

    value: float
    noise: float
    """Values closer than this differ only by rounding, and are ties."""

    def __init__(self, sample: Sample, n_jobs: int | None) -> None:
        self.sample, self.n_jobs = sample, n_jobs
        self.score = np.zeros(sample.n_rows)

    @abstractmethod
    def bounds(self) -> list[Bound]:
        """Return ways to bound the candidates, from the cheapest to the tightest."""

    @abstractmethod
    def exact(self, column: int, weight: float) -> float:
        """Return the value with this term added."""

    @abstractmethod
    def goal(self, tolerance: float) -> float:
        """Return the least value that is worth another term."""

    @abstractmethod
    def gain(self, value: float) -> float:
        """The inverse of `goal`."""

    def reach(self) -> Floats:
        """Return, for each column, a gain that it cannot pass at any step."""
        return np.full(self.sample.columns.shape[0], np.inf)

    def add(self, column: int, weight: float, value: float) -> None:
        self.score, self.value = self.sample.plus(self.score, column, weight), value

    def in_threads(self, bound: Callable[[slice], Floats], costs: Ints) -> Floats:
        """Bound the candidates in runs that each touch about half a million values."""
        spent = np.cumsum(costs)
        if spent[-1] <= 2 * _TASK_VALUES:
            return bound(slice(None))
        marks = spent.searchsorted(np.arange(_TASK_VALUES, spent[-1], _TASK_VALUES))
        runs = [slice(*ends) for ends in pairwise(np.unique([0, *marks, len(costs)]))]
        return np.concatenate(map_threads(bound, runs, self.n_jobs, spent[-1] / 2))


class Auc(Objective):
    """The AUC, which starts at one half."""

    def __init__(self, sample: Sample, n_jobs: int | None) -> None:
        super().__init__(sample, n_jobs)
        self.value = 0.5
        weights = sample.weights
        if sample.pairs < 2**48 and (weights is None or (weights == np.rint(weights)).all()):
            self.noise = min(1e-14, 0.25 / sample.pairs)  # pairs are counted exactly
        else:
            self.noise = 1e-13 + 1e-15 * sample.n_rows

    def goal(self, tolerance: float) -> float:
        return self.value + tolerance

    def gain(self, value: float) -> float:
        return value - self.value
