"""Simulated studies whose truth is known: grouped, weighted, imbalanced, small and wide."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Drawn(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    design: dict
    """The `sample_weight` and `groups`, as keyword arguments."""


@dataclass(frozen=True)
class Design:
    """Normal columns, of which the first three raise the log-odds by `effect` each."""

    n_rows: int
    n_columns: int
    effect: float
    """The effect that counts as a signal. It is set so that power is well below 1."""
    intercept: float = -0.5
    group_size: int = 1
    column_share: float = 0.0
    """The share of each column's variance that lies between groups."""
    group_spread: float = 0.0
    """The standard deviation of the groups' own log-odds."""
    sampling: str = ""

    def population(self, random, effect, n_rows):
        groups = np.arange(n_rows) // self.group_size
        shared = random.normal(size=(groups[-1] + 1, self.n_columns + 1))[groups]
        own = random.normal(size=(n_rows, self.n_columns))
        X = self.column_share**0.5 * shared[:, 1:] + (1 - self.column_share) ** 0.5 * own
        log_odds = self.intercept + effect * X[:, :3].sum(axis=1) + self.group_spread * shared[:, 0]
        return X, log_odds > random.logistic(size=n_rows), groups

    def draw(self, seed, signal):
        random, effect = np.random.default_rng(seed), self.effect * signal
        X, y, groups = self.population(random, effect, self.n_rows * (30 if self.sampling else 1))
        if not self.sampling:
            return Drawn(X, y, {"groups": groups} if self.group_size > 1 else {})
        chances = {
            "case-control": np.where(y, 1 / y.mean(), 1 / (1 - y.mean())),
            "survey": random.lognormal(0, 0.6, len(y)),
            "strata": np.where(X[:, -1] > 0.5, 0.1, 1.0),
        }[self.sampling]
        chances *= self.n_rows / chances.sum()
        seen = random.random(len(y)) < chances
        return Drawn(X[seen], y[seen], {"sample_weight": 1 / chances[seen]})

    def new_rows(self, signal):
        """Return enough new rows, each of another group, to give a model's true AUC."""
        alone = Design(**vars(self) | {"group_size": 1})
        n_rows = 100_000 if self.n_columns <= 10 else 20_000
        return alone.population(np.random.default_rng(2**31), self.effect * signal, n_rows)[:2]


DESIGNS = {
    "plain, 500 x 10": Design(500, 10, 0.3),
    "small, 60 x 8": Design(60, 8, 1.0),
    "wide, 72 x 135": Design(72, 135, 1.5),
    "imbalanced, 25 events": Design(800, 8, 0.6, intercept=-3.7),
    "100 patients x 5 visits": Design(500, 10, 1.5, group_size=5, column_share=0.9, group_spread=4),
    "10 hospitals x 60": Design(600, 10, 0.35, group_size=60, group_spread=0.8),
    "case-control": Design(400, 10, 0.3, intercept=-4, sampling="case-control"),
    "survey weights": Design(600, 10, 0.35, sampling="survey"),
    "oversampled stratum": Design(1000, 10, 0.4, sampling="strata"),
}
