"""Simulated patients, with an amount and a time to event whose truth is known."""

import numpy as np
import polars as pl


def patients(n, seed=0):
    """Return the columns, and the true log hazard ratio."""
    rng = np.random.default_rng(seed)
    age, stage = rng.integers(30, 90, n), rng.choice(["early", "late", "unknown"], n)
    X = pl.DataFrame({"age": age, "stage": stage, "noise": rng.normal(size=n).round(2)})
    return X, 1.0 * (age >= 60) + 1.5 * (stage == "late") - 1


def follow_up(log_ratios, seed=0):
    """The cumulative hazard at time t is `exp(log_ratio) * (t / 8) ** 1.5`."""
    rng = np.random.default_rng(seed + 1000)
    times = 8 * (rng.exponential(size=len(log_ratios)) / np.exp(log_ratios)) ** (1 / 1.5)
    ends = rng.uniform(0, 14, len(times))
    return pl.DataFrame({"died": times <= ends, "years": np.minimum(times, ends)})


def true_risk(log_ratios, horizon):
    return 1 - np.exp(-np.exp(log_ratios) * (horizon / 8) ** 1.5)


def costs(effects, seed=0):
    noise = np.random.default_rng(seed + 2000).normal(size=len(effects))
    return pl.Series("cost", 5000 + 1000 * (effects + noise))
