"""Screening, beside pandas' crosstab with SciPy's test."""

import numpy as np
import pandas as pd
import polars as pl
from scipy.stats import chi2_contingency

import coarsely as co
from benchmarks.harness import Case


def crosstabs(frame, y, prepare=lambda column: column):
    def screen():
        return [chi2_contingency(pd.crosstab(y, prepare(frame[name]))) for name in frame]

    return {"pandas and SciPy": screen}


def screening(X, y):
    return lambda: co.Chi2Selector().fit(X, y)


def cases():
    rng = np.random.default_rng(0)
    words = np.array([f"level {i}" for i in range(12)], object)
    y = pd.Series(rng.integers(0, 2, 1_000_000))
    text = pd.DataFrame({f"c{j}": words[rng.integers(0, 12, len(y))] for j in range(20)})
    for name, frame, target in [
        ("text", text, 6),
        ("categorical", text.astype("category"), 30),
        ("text as objects", text.astype(object), 2),
    ]:
        yield Case(
            f"Chi2Selector.fit, 1M x 20, {name}", screening(frame, y), crosstabs(frame, y), target
        )
    yield Case(
        "Chi2Selector.fit, 1M x 20, polars text",
        screening(pl.from_pandas(text), y),
        crosstabs(text, y),
    )
    yield Case(
        "Chi2Selector.fit, 500 x 20, text",
        screening(text[:500], y[:500]),
        crosstabs(text[:500], y[:500]),
    )

    def deciles(column):
        return pd.qcut(column, 10)

    numbers = pd.DataFrame(rng.normal(size=(len(y), 20)))
    yield Case(
        "Chi2Selector.fit, 1M x 20, numbers", screening(numbers, y), crosstabs(numbers, y, deciles)
    )
    wide = pd.DataFrame(rng.normal(size=(200, 20_000)))
    peer = crosstabs(wide.iloc[:, :100], y[:200], deciles)
    yield Case(
        "Chi2Selector.fit, 200 x 20,000, numbers",
        screening(wide, y[:200]),
        peer,
        peer_scale=200,
        note="the peer's time is scaled from 100 columns",
    )
