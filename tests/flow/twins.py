"""Slow, plain versions of the measures, which share no code with the package."""

import math
from collections import Counter

import numpy as np
from scipy.special import digamma
from scipy.stats import multivariate_normal


def entropy(rows):
    return -sum(n / len(rows) * math.log(n / len(rows)) for n in Counter(rows).values())


def information(given, source, present):
    return (
        entropy(list(zip(given, present, strict=True)))
        + entropy(list(zip(given, source, strict=True)))
        - entropy(list(zip(given, source, present, strict=True)))
        - entropy(list(given))
    )


def windows(trials, drivers, targets, others=(), lags=1, tau=1, delay=1):
    """List (given, source, present) for trials of rows, in which None is missing."""
    found = []
    for rows in trials:
        for t in range(max(delay, 1) + (lags - 1) * tau, len(rows)):
            steps = [i * tau for i in range(lags)]
            given = tuple(rows[t - 1 - s][j] for j in (*targets, *others) for s in steps)
            source = tuple(rows[t - delay - s][j] for j in drivers for s in steps)
            present = tuple(rows[t][j] for j in targets)
            if None not in given + source + present:
                found.append((given, source, present))
    return found


def transfer_entropy(trials, *columns, **spacing):
    return information(*zip(*windows(trials, *columns, **spacing), strict=True))


def patterns(values, length):
    """The order of the last `length` values, with ties kept in time order."""
    runs = [
        values[t - length + 1 : t + 1] if t >= length - 1 else [None] for t in range(len(values))
    ]
    return [
        None if None in run else tuple(sorted(range(length), key=run.__getitem__)) for run in runs
    ]


def equal_widths(values, c):
    finite = [value for value in values if math.isfinite(value)]
    low, width = min(finite), (max(finite) - min(finite)) / c
    cuts = [low + i * width for i in range(1, c)] if width else []
    return [None if value != value else sum(cut <= value for cut in cuts) for value in values]


def nearest_neighbours(given, source, present, times, k, theiler):
    """The local values of KSG's algorithm 1, from all pairs of windows (rows)."""
    apart = np.abs(np.subtract.outer(times, times)) > theiler

    def distances(*parts):
        points = np.hstack(parts)
        return np.where(apart, np.abs(points[:, None] - points).max(axis=2, initial=0), np.inf)

    radii = np.sort(distances(given, source, present))[:, [k - 1]]
    spaces = (given,), (given, source), (given, present)
    psi = [digamma((distances(*space) < radii).sum(axis=1) + 1) for space in spaces]
    return digamma(k) + psi[0] - psi[1] - psi[2]


def errors(present, *causes):
    """What least squares on a constant and these columns leaves of the present."""
    design = np.hstack([np.ones((len(present), 1)), *causes])
    return present - design @ np.linalg.lstsq(design, present)[0]


def log_density_ratios(given, source, present):
    """The Gaussian local values: the log density of the present with the source, less without."""
    fits = errors(present, given, source), errors(present, given)
    full, reduced = (multivariate_normal(cov=e.T @ e / len(e)).logpdf(e) for e in fits)
    return full - reduced
