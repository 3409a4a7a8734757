"""Each job on each form of table, beside the fastest peer that does it. The result is a grid."""

from functools import partial

import calfcv
import numpy as np
import pandas as pd
import polars as pl
from sklearn.preprocessing import KBinsDiscretizer
from sklearn.tree import DecisionTreeClassifier

import coarsely as co
from benchmarks.harness import Case, duration, times
from benchmarks.suites.binning import (
    binlearn_chi2,
    each_column,
    exact_quantiles,
    fastbinning_fits,
    fitting,
    table,
)
from benchmarks.suites.scorecard import optbinning_card
from benchmarks.suites.screening import crosstabs


def forms():
    """Yield a name, the table as we get it, and the labels."""
    X, y = table(80_000, 14)
    yield "row-major", X, y
    yield "column-major", np.asfortranarray(X), y
    yield "pandas", pd.DataFrame(X).add_prefix("x"), y
    yield "polars", pl.DataFrame(X), y
    yield "float32", X.astype(np.float32), y
    yield "integer", (X * 100).astype(np.int64), y
    yield "skewed", np.exp(3 * X), y
    yield "90% missing", np.where(np.random.default_rng(1).random(X.shape) < 0.9, np.nan, X), y
    yield "text", "level " + pd.DataFrame((X * 4).astype(int)).add_prefix("x").astype(str), y
    yield "tall, 2M x 3", *table(2_000_000, 3)
    yield "wide, 400 x 300", *table(400, 300)
    yield "tiny, 80 x 4", *table(80, 4)


def jobs(X, y):
    """Yield a name, our job and its peers. A peer that cannot take the table is left out."""
    from optbinning import BinningProcess

    is_text = isinstance(X, pd.DataFrame) and X.dtypes.iloc[0].kind not in "if"
    frame = X if is_text else pd.DataFrame(np.asarray(X)).add_prefix("x")
    if not is_text and frame.notna().all(axis=None):
        yield from jobs_on_complete_numbers(X, y)
    process = BinningProcess(list(frame), categorical_variables=list(frame) * is_text)
    peer = {"optbinning": fitting(process, frame, y)}
    peer = peer if is_text else {"fastbinning": fastbinning_fits(X, y)}
    yield "`OptimalBinning`", fitting(co.OptimalBinning(), X, y), peer
    coded = (lambda text: text) if is_text else partial(pd.qcut, q=10, labels=False)
    yield "`Chi2Selector`", fitting(co.Chi2Selector(), X, y), crosstabs(frame, y, coded)

    ours, theirs = co.Scorecard().fit(X, y), optbinning_card(frame, least_iv=0).fit(frame, y)
    yield "`Scorecard`", fitting(ours, X, y), {"optbinning": fitting(theirs, frame, y)}
    for name, rows in ("Scoring", slice(None)), ("Scoring one row", slice(1)):
        peer = {"optbinning": partial(theirs.predict_proba, frame[rows])}
        yield name, partial(ours.predict_proba, X[rows]), peer


def jobs_on_complete_numbers(X, y):
    matrix = np.asarray(X)
    yield "`Chi2Binning`", fitting(co.Chi2Binning(initial_bins=20), X, y), binlearn_chi2(matrix, y)
    for binner, strategy in (co.EqualWidthBinning(10), "uniform"), (co.KMeansBinning(), "kmeans"):
        peer = fitting(KBinsDiscretizer(10, encode="ordinal", strategy=strategy), X)
        yield f"`{type(binner).__name__}`", fitting(binner, X), {"scikit-learn": peer}
    tree = DecisionTreeClassifier(max_depth=3, min_samples_leaf=0.05)
    peer = each_column(partial(tree.fit, y=y), matrix)
    yield "`TreeBinning`", fitting(co.TreeBinning(), X, y), {"scikit-learn": peer}
    ours, theirs = co.EqualFrequencyBinning().fit(X), exact_quantiles().fit(X)
    yield "`EqualFrequencyBinning`", fitting(ours, X), {"scikit-learn": fitting(theirs, X)}
    for name, rows in ("Transform", X), ("Transform one row", X[:1]):
        yield name, partial(ours.transform, rows), {"scikit-learn": partial(theirs.transform, rows)}
    yield "`Calf`", fitting(co.Calf(), X, y), {"calfcv": fitting(calfcv.Calf(), X, y)}


def cases():
    for form, X, y in forms():
        for job, ours, peers in jobs(X, y):
            yield Case(f"{job}: {form}", ours, peers)


def layout(measurements):
    """Return a row for each job and a column for each form, of ratios alone."""
    cells = {tuple(each.name.split(": ")): each for each in measurements}
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))

    def cell(each):
        if each is None:
            return ""
        ratio = times(each.ratio)
        return ratio if each.ratio >= each.target else f"**{ratio}** ({duration(each.seconds)})"

    body = [[job, *(cell(cells.get((job, form))) for form in columns)] for job in rows]
    return [["Work", *columns], *body]
