"""The scorecard, beside FasterRisk, optbinning and gradient boosting."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import coarsely as co
from benchmarks.harness import Case, Timed
from benchmarks.suites.binning import fitting, table
from benchmarks.tables import TABLES


def optbinning_card(frame, least_iv=0.02):
    from optbinning import BinningProcess, Scorecard

    texts = [name for name in frame if frame[name].dtype.kind not in "iufb"]
    process = BinningProcess(
        list(frame), categorical_variables=texts, selection_criteria={"iv": {"min": least_iv}}
    )
    return Scorecard(process, LogisticRegression(max_iter=1000))


def as_flags(frame):
    """Make FasterRisk's input: 31 quantile thresholds, the 30 commonest levels, and missing."""
    flags = []
    for _, column in frame.items():
        if column.dtype.kind in "iufb":
            cuts = np.unique(np.nanquantile(column.astype(float), np.arange(1, 32) / 32))
            flags += [column <= cut for cut in cuts]
        else:
            flags += [column == level for level in column.value_counts().index[:30]]
        flags.append(column.isna())
    return np.column_stack([flag for flag in flags if 0 < flag.sum() < len(flag)])


def fasterrisk(frame, y):
    def seconds():
        script = Path(__file__).parents[1] / "fasterrisk_fit.py"
        with tempfile.TemporaryDirectory() as folder:
            np.savez(data := Path(folder, "data.npz"), X=as_flags(frame), y=y)
            own = [
                "uv",
                "run",
                "-q",
                "--isolated",
                "--no-project",
                "--python",
                "3.11",
                "--with",
                "fasterrisk==0.1.10",
            ]
            return float(subprocess.check_output([*own, "python", script, data]).split()[-1])

    return Timed(seconds)


def cases():
    for public in TABLES:
        X, y = public.load()
        name, ours = (
            f"Scorecard.fit, {public.item} ({len(X):,} x {X.shape[1]})",
            fitting(co.Scorecard(), X, y),
        )
        if public in TABLES[:3]:  # it takes up to a minute a table
            yield Case(name, ours, {"FasterRisk": fasterrisk(X, y)}, 50)
        yield Case(name, ours, {"optbinning": fitting(optbinning_card(X), X, y)}, 5)
        woe, peer = fitting(co.WoeScorecard(), X, y), fitting(optbinning_card(X), X, y)
        yield Case(f"Woe{name}", woe, {"optbinning": peer}, 10)

    for public in TABLES[0], TABLES[-1]:
        from interpret.glassbox import ExplainableBoostingClassifier

        X, y = public.load()
        name = f"Two conditions, {public.item}"
        ours, boosted = fitting(co.Scorecard(max_conditions=2), X, y), ExplainableBoostingClassifier
        yield Case(name, ours, {"EBM with three bags": fitting(boosted(outer_bags=3), X, y)}, 20)
        yield Case(name, ours, {"our simple card": fitting(co.Scorecard(), X, y)}, 1 / 4)

    X, y = table(250, 750)
    wide = pd.DataFrame(X).add_prefix("x")
    yield Case(
        "Scorecard.fit, 250 x 750",
        fitting(co.Scorecard(), wide, y),
        {"optbinning": fitting(optbinning_card(wide), wide, y)},
        5,
    )
    X, y = table(1_000_000, 50)
    peer = {"HistGradientBoostingClassifier": fitting(HistGradientBoostingClassifier(), X, y)}
    for rules in 10, 20:
        yield Case(
            f"Scorecard.fit, 1M x 50, {rules} rules",
            fitting(co.Scorecard(rules), X, y),
            peer,
            note="the input is 400 MB",
        )

    frame = pd.DataFrame(X).add_prefix("x")
    peer = {"optbinning": fitting(optbinning_card(frame), frame, y)}
    for kind, rows in [("pandas", frame), ("polars", pl.from_pandas(frame)), ("NumPy", X)]:
        yield Case(
            f"WoeScorecard.fit, 1M x 50, {kind}", fitting(co.WoeScorecard(), rows, y), peer, 20
        )

    X, y = TABLES[0].load()
    ours, theirs = co.Scorecard().fit(X, y), optbinning_card(X).fit(X, y)
    many = X.sample(1_000_000, replace=True, random_state=0)
    for name, rows, same, target in [
        ("1M rows of credit_data, pandas", many, many, 20),
        ("1M rows of credit_data, polars", pl.from_pandas(many), many, 20),
        ("one row", X[:1], X[:1], 20),
        ("one row, polars", pl.from_pandas(X[:1]), X[:1], 20),
        ("one row, a dict", X[:1].to_dict("records"), X[:1], 20),
    ]:
        peer = {"optbinning": lambda same=same: theirs.predict_proba(same)}
        yield Case(
            f"Scorecard.predict_proba, {name}",
            lambda rows=rows: ours.predict_proba(rows),
            peer,
            target,
        )
    module, row = {}, X[:1].to_dict("records")[0]
    exec(co.to_python(ours), module)
    peer = {"optbinning": lambda: theirs.predict_proba(X[:1])}
    yield Case("The exported module, one row with reasons", lambda: module["score"](row), peer, 100)
