"""CALF by its definition: every column and weight at every step, and every pair of rows."""

import numpy as np
from scipy import stats


def pair_auc(score, y, weights=None):
    weights = np.ones(len(y)) if weights is None else np.asarray(weights, float)
    high, low = score[y == 1][:, None], score[y == 0][None, :]
    pairs = np.outer(weights[y == 1], weights[y == 0])
    return (pairs * ((high > low) + 0.5 * (high == low))).sum() / pairs.sum()


def welch_t(score, y, weights=None):
    if weights is not None:
        score, y = np.repeat(score, weights), np.repeat(y, weights)
    return np.nan_to_num(stats.ttest_ind(score[y == 1], score[y == 0], equal_var=False).statistic)


def slow_calf(X, y, weights=None, grid=(-1, 1), auc_tol=1e-3, order_col=False, objective="auc"):
    """Return a (column, weight, value) for each step."""
    measure, value = (pair_auc, 0.5) if objective == "auc" else (welch_t, 0.0)
    grid = sorted(w for w in grid if w > 0) + sorted((w for w in grid if w < 0), reverse=True)
    counted = X if weights is None else X[weights > 0]
    unused = [j for j in range(X.shape[1]) if len(set(counted[:, j])) > 1]
    if order_col:
        alone = {j: max(pair_auc(np.sign(w) * X[:, j], y, weights) for w in grid) for j in unused}
        unused.sort(key=lambda j: -round(alone[j], 11))
    score, path = np.zeros(len(y)), []
    while unused:
        trials = [(j, w, measure(score + w * X[:, j], y, weights)) for j in unused for w in grid]
        top = max(trial[2] for trial in trials)
        needed = auc_tol if objective == "auc" else auc_tol * value
        if top - value < max(needed - 1e-12, 1e-11):
            break
        column, weight, value = next(trial for trial in trials if trial[2] > top - 1e-11)
        score = score + weight * X[:, column]
        unused.remove(column)
        path.append((column, weight, value))
    return path
