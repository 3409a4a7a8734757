"""One fit of each family, on enough rows that they start threads of their own."""

import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd

import coarsely as co


@cache
def rows(seed):
    chance = np.random.default_rng(seed)
    X = chance.normal(size=(20_000, 30))
    X[1:, 1] += X[:-1, 0]
    y = X[:, seed + 2] - X[:, 9] + chance.logistic(size=len(X)) > 0
    frame = pd.DataFrame(X).add_prefix("x").assign(home=np.where(y & (X[:, 7] > 0), "rent", "own"))
    return X, frame, y


def fit_each(seed):
    """Return the results as plain lists, to be compared exactly."""
    X, frame, y = rows(seed)
    binner = co.OptimalBinning(encode="woe", n_jobs=2).fit(frame, y)
    flow = co.DiscreteTransferEntropy([0], [1], c=3, n_surrogates=19, random_state=0, n_jobs=2)
    results = [
        binner.transform(frame[:50]),
        co.Chi2Binning(n_jobs=2).fit(X, y).table(9)["count"],
        co.Chi2Selector(n_jobs=2).fit(frame, y).adjusted_p_,
        co.Calf(n_jobs=2).fit(X, y).predict_proba(X[:50]),
        co.Scorecard(max_rules=4, n_jobs=2).fit(frame, y).predict_proba(frame[:50]),
        flow.fit(X).null_distribution_,
    ]
    return [np.asarray(result).tolist() for result in results]


if __name__ == "__main__":
    # The very first calls come from several threads, which then race to load the kernels.
    with ThreadPoolExecutor(6) as threads:
        together = list(threads.map(fit_each, [0, 1] * 3))
    alone = [fit_each(0), fit_each(1)]
    assert alone[0] != alone[1]
    assert together == alone * 3, "threads changed a result"
    print("threads")
    with multiprocessing.get_context("fork").Pool(2) as children:
        forked = children.map_async(fit_each, [0, 1]).get(timeout=300)  # a hang must not be forever
    assert forked == alone, "a fork changed a result"
    print("forks")
