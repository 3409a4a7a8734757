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


def sparse_var(rng, n_rows, n_series=10):
    """A VAR(3) in which each series follows itself and two others, by 0.1 at each of three lags."""
    weights = np.eye(n_series)
    for target in range(n_series):
        weights[rng.choice(np.delete(np.arange(n_series), target), 2, replace=False), target] = 1
    x = rng.normal(size=(n_rows + 500, n_series))
    for t in range(3, len(x)):
        x[t] += 0.1 * x[t - 3 : t].sum(axis=0) @ weights
    return x[500:], {(i, j): 1 for i, j in np.argwhere(weights).tolist() if i != j}


def lorenz96(rng, n_rows, forcing, n_series=10):
    """The ring dx[i] = (x[i+1] - x[i-2]) x[i-1] - x[i] + forcing, read each 0.05 with noise."""
    ring = np.arange(n_series)
    after = np.roll(ring, -1)

    def slope(x):
        return (x[after] - x[ring - 2]) * x[ring - 1] - x + forcing

    x, rows, step = forcing + rng.normal(size=n_series), [], 0.025
    for _ in range(2 * (n_rows + 200)):  # Runge and Kutta's classical method
        a = slope(x)
        b = slope(x + step / 2 * a)
        c = slope(x + step / 2 * b)
        rows.append(x := x + step / 6 * (a + 2 * b + 2 * c + slope(x + step * c)))
    links = {((i + k) % n_series, i): 1 for i in range(n_series) for k in (-2, -1, 1)}
    return np.array(rows[400::2]) + rng.normal(scale=0.1, size=(n_rows, n_series)), links


def diamond(rng, n_rows):
    """0 drives 1 and 2, and both drive 3, each through a curve and a weight drawn at random."""
    links = {(0, 1): 1, (0, 2): 2, (1, 3): 1, (2, 3): 1}
    bends = [[np.abs, np.tanh, np.sin, np.cos][k] for k in rng.integers(4, size=4)]
    weights = rng.uniform(0.3, 1, 4) * rng.choice([-1, 1], 4)
    x, memory = rng.normal(size=(n_rows + 100, 4)), rng.uniform(-0.8, 0.8, 4)
    for t in range(2, len(x)):
        x[t] += memory * x[t - 1]
        for ((source, target), lag), bend, weight in zip(
            links.items(), bends, weights, strict=True
        ):
            x[t, target] += weight * bend(x[t - lag, source])
    return x[100:], links
