"""Simulated series whose links are known."""

import numpy as np
from scipy.signal import lfilter


def autoregressive(rng, n_rows, coefficient, n_columns=2):
    """Independent AR(1) series, past their transient."""
    return filtered(rng.normal(size=(n_rows + 500, n_columns)), coefficient)[500:]


def filtered(noise, coefficient):
    return lfilter([1.0], [1.0, -coefficient], noise, axis=0)


def random_network(rng, dynamics, n_series=10, n_rows=10_000):
    """Return series and their links {(source, target): lag}, on a graph of mean in-degree 3.

    Self-coupling is 0.5, each target's cross-couplings share 0.4, lags run from 1 to 5, and the
    noise is 0.1. The "logistic" dynamics pass the coupled sum a through 4a(1 - a), modulo 1.
    """
    linked = rng.random((n_series, n_series)) < 3 / (n_series - 1)
    np.fill_diagonal(linked, False)
    sources, targets = linked.nonzero()
    lags = rng.integers(1, 6, len(sources))
    weights = np.zeros((5, n_series, n_series))  # oldest row first
    weights[5 - lags, sources, targets] = 0.4 / linked.sum(axis=0)[targets]
    weights[4] += 0.5 * np.eye(n_series)
    weights = weights.reshape(-1, n_series)
    series = rng.normal(scale=0.1, size=(n_rows + 500, n_series))
    series[:5] = rng.random((5, n_series))
    for t in range(5, len(series)):
        a = series[t - 5 : t].ravel() @ weights
        series[t] = series[t] + a if dynamics == "linear" else (series[t] + 4 * a * (1 - a)) % 1
    links = zip(sources.tolist(), targets.tolist(), strict=True)
    return series[500:], dict(zip(links, lags.tolist(), strict=True))


def mute(rng, n_rows=10_000):
    """The five nonlinear series of the MuTE toolbox (Montalto, Faes and Marinazzo, 2014)."""
    x, a = rng.normal(size=(n_rows + 500, 5)), 0.25 * np.sqrt(2)
    for t in range(3, len(x)):
        x[t, 0] += 0.95 * np.sqrt(2) * x[t - 1, 0] - 0.9025 * x[t - 2, 0]
        x[t, 1] += 0.5 * x[t - 2, 0] ** 2
        x[t, 2] += -0.4 * x[t - 3, 0]
        x[t, 3] += -0.5 * x[t - 2, 0] ** 2 + a * x[t - 1, 3] + a * x[t - 1, 4]
        x[t, 4] += -a * x[t - 1, 3] + a * x[t - 1, 4]
    return x[500:], {(0, 1): 2, (0, 2): 3, (0, 3): 2, (4, 3): 1, (3, 4): 1}
