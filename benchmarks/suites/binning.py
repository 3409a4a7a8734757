"""The binners, beside binlearn, scikit-learn, fastbinning, optbinning and toad."""

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.tree import DecisionTreeClassifier

import coarsely as co
from benchmarks.harness import Case


def table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    log_odds = X[:, :20] @ np.linspace(0.6, 0, min(20, n_columns))
    return X, (log_odds + rng.logistic(size=n_rows) > 1).astype(np.int32)


def binlearn_chi2(X, y):
    from binlearn.methods import Chi2Binning

    return {"binlearn": lambda: Chi2Binning(initial_bins=20).fit(X, y)}


def fastbinning_fits(X, y):
    """Return a job that fits each column, given to it already contiguous."""
    from fastbinning import NumericalBinning

    columns = np.ascontiguousarray(np.asarray(X, float).T)

    def fit():
        binners = [NumericalBinning(10, 0.05, 1.0) for _ in columns]
        for binner, column in zip(binners, columns, strict=True):
            binner.fit(column, y)
        return binners

    return fit


def exact_quantiles():
    return KBinsDiscretizer(
        10, encode="ordinal", subsample=None, quantile_method="averaged_inverted_cdf"
    )


def each_column(fit, X):
    return lambda: [fit(X[:, [j]]) for j in range(X.shape[1])]


def fitting(binner, X, y=None):
    return lambda: binner.fit(X, y)


def tall_cases():
    X, y = table(1_000_000, 20)
    by_columns = np.asfortranarray(X)
    chi2, optimal = co.Chi2Binning(initial_bins=20), co.OptimalBinning()
    yield Case("Chi2Binning.fit, 1M x 20", fitting(chi2, X, y), binlearn_chi2(X, y), 30)
    fast = fastbinning_fits(X, y)
    yield Case("OptimalBinning.fit, 1M x 20", fitting(optimal, X, y), {"fastbinning": fast}, 10)

    woe, fitted = co.OptimalBinning(encode="woe").fit(X, y), fast()
    yield Case(
        "transform to WoE, 1M x 20, column-major",
        lambda: woe.transform(by_columns),
        {
            "fastbinning": lambda: [
                b.transform(x) for b, x in zip(fitted, by_columns.T, strict=True)
            ]
        },
    )
    ours, theirs = co.EqualFrequencyBinning().fit(X), exact_quantiles().fit(X)
    peer = {"scikit-learn": fitting(exact_quantiles(), X)}
    yield Case(
        "EqualFrequencyBinning.fit, 1M x 20", fitting(co.EqualFrequencyBinning(), X), peer, 4
    )
    for name, rows, target in [("1M x 20", X, 15), ("one row", X[:1], 2)]:
        peer = {"scikit-learn": lambda rows=rows: theirs.transform(rows)}
        yield Case(
            f"transform to codes, {name}", lambda rows=rows: ours.transform(rows), peer, target
        )
    peer = {
        "scikit-learn": fitting(
            KBinsDiscretizer(5, encode="ordinal", strategy="uniform", subsample=None), X
        )
    }
    yield Case("EqualWidthBinning.fit, 1M x 20", fitting(co.EqualWidthBinning(), X), peer)

    peer = {"scikit-learn": fitting(KBinsDiscretizer(10, encode="ordinal", strategy="kmeans"), X)}
    yield Case(
        "KMeansBinning.fit, 1M x 20",
        fitting(co.KMeansBinning(), X),
        peer,
        10,
        note="the peer fits a fifth of the rows",
    )
    every_row = KBinsDiscretizer(10, encode="ordinal", strategy="kmeans", subsample=None)
    peer = {"scikit-learn": fitting(every_row, X)}
    note = "the peer fits all rows, as we do"
    yield Case("KMeansBinning.fit, 1M x 20", fitting(co.KMeansBinning(), X), peer, 10, note=note)
    tree, isotonic = (
        DecisionTreeClassifier(max_depth=3, min_samples_leaf=0.05),
        IsotonicRegression(increasing="auto"),
    )
    for binner, model in (co.TreeBinning(), tree), (co.IsotonicBinning(), isotonic):
        peer = {"scikit-learn": each_column(lambda x, model=model: model.fit(x, y), X[:, :2])}
        yield Case(
            f"{type(binner).__name__}.fit, 1M x 20",
            fitting(binner, X, y),
            peer,
            10,
            10,
            "the peer's time is scaled from 2 columns",
        )


def small_and_wide_cases():
    from optbinning import OptimalBinning
    from toad.merge import ChiMerge

    X, y = table(1000, 20)
    yield Case(
        "Chi2Binning.fit, 1,000 x 20",
        fitting(co.Chi2Binning(initial_bins=20), X, y),
        binlearn_chi2(X, y),
        200,
    )
    yield Case(
        "OptimalBinning.fit, 1,000 x 20",
        fitting(co.OptimalBinning(), X, y),
        {"fastbinning": fastbinning_fits(X, y)},
    )
    x, labels = table(10_000, 1)
    peer = {"toad": lambda: ChiMerge(x[:, 0], labels, n_bins=10)}
    yield Case(
        "ChiMerge from distinct values, 10,000 x 1",
        fitting(co.Chi2Binning(initial_strategy="unique"), x, labels),
        peer,
        50,
    )

    X, y = table(200, 20_000)
    yield Case(
        "Chi2Binning.fit, 200 x 20,000",
        fitting(co.Chi2Binning(initial_bins=20), X, y),
        binlearn_chi2(X[:, :20], y),
        peer_scale=1000,
        note="the peer's time is scaled from 20 columns",
    )
    yield Case(
        "EqualFrequencyBinning.fit, 200 x 20,000",
        fitting(co.EqualFrequencyBinning(), X),
        {"scikit-learn": fitting(exact_quantiles(), X)},
    )
    yield Case(
        "OptimalBinning.fit, 200 x 20,000",
        fitting(co.OptimalBinning(), X, y),
        {"fastbinning": fastbinning_fits(X, y)},
    )

    rng = np.random.default_rng(0)
    levels = rng.zipf(1.05, 1_000_000) % 100_000
    text, labels = (
        pd.DataFrame({"code": levels.astype(str)}),
        rng.random(len(levels)) < 0.1 + levels % 5 / 20,
    )
    peer = {
        "optbinning": lambda: OptimalBinning(dtype="categorical").fit(
            text["code"].to_numpy(), labels
        )
    }
    yield Case(
        "OptimalBinning.fit, 1M rows of 100,000 levels",
        fitting(co.OptimalBinning(), text, labels),
        peer,
    )


def cases():
    yield from tall_cases()
    yield from small_and_wide_cases()
