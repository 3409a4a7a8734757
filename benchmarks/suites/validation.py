"""A fitted model on new rows, beside the same figures from scikit-learn and pandas.

The peer is handed each row's risk, and computes no interval. `validate` scores the rows itself.
"""

import numpy as np
import pandas as pd
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score, roc_curve

import coarsely as co
from benchmarks.harness import Case


def applications(n_rows, seed=0):
    """Ten columns of numbers and two of categories, an outcome, and a month."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 10)), columns=list("abcdefghij"))
    log_odds = X.to_numpy() @ np.linspace(0.7, 0, 10) - 3
    for name in "home", "job":
        codes = rng.integers(0, 6, n_rows)
        X[name] = pd.Categorical.from_codes(codes, [f"{name} {k}" for k in range(6)])
        log_odds += codes % 2 * 0.8
    y = pd.Series(rng.random(n_rows) < expit(log_odds), dtype=int)
    return X, y, pd.Series(rng.integers(1, 13, n_rows))


def figures(rows):
    y, risk = rows["y"], rows["risk"]
    false, true, _ = roc_curve(y, risk)
    log_odds = logit(risk.to_numpy())
    line = LogisticRegression(C=np.inf).fit(log_odds[:, None], y)
    return {
        "auc": roc_auc_score(y, risk),
        "ks": (true - false).max(),
        "brier": brier_score_loss(y, risk),
        "slope": line.coef_[0, 0],
        "intercept": brentq(lambda shift: expit(log_odds + shift).mean() - y.mean(), -9, 9),
        "observed_over_expected": y.mean() / risk.mean(),
        "approval_rate": (risk < rows["cut_off"]).mean(),
    }


def by_hand(model, X, y, month, trained):
    risks, columns = model.risk(X), getattr(model, "used_columns_", [])
    before = trained.assign(risk=model.risk(trained)) if columns else None

    def run():
        rows = pd.DataFrame({"y": y, "risk": risks, "month": month, "cut_off": risks.mean()})
        gains = rows.groupby(pd.qcut(rows["risk"], 10, duplicates="drop"))[["y", "risk"]].mean()
        found = [figures(rows), gains, *(figures(own) for _, own in rows.groupby("month"))]
        for name in [*columns, "risk"] if columns else []:
            old, new = before[name], rows[name] if name == "risk" else X[name]
            if old.dtype == float:
                edges = [-np.inf, *np.unique(old.quantile(np.arange(1, 10) / 10)), np.inf]
                old, new = pd.cut(old, edges), pd.cut(new, edges)
            was = old.value_counts(normalize=True)
            counts = new.groupby(month).value_counts().unstack()
            counts.loc["all"] = counts.sum()
            now = counts.div(counts.sum(axis=1), axis=0)
            found.append(((now - was) * np.log(now / was)).sum(axis=1))
        return found

    return {"scikit-learn and pandas": run}


def validating(model, X, y, by, **options):
    return lambda: co.validate(model, X, y, by=by, **options)


def cases():
    trained, outcomes, _ = applications(50_000, seed=1)
    card = co.Scorecard(pdo=20).fit(trained, outcomes)
    X, y, month = applications(1_000_000)
    size = f"the input is {(X.memory_usage().sum() + y.nbytes + month.nbytes) / 1e6:.0f} MB"
    peer, name = by_hand(card, X, y, month, trained), "validate, 1M rows by 12 months"
    yield Case(f"{name}, pandas", validating(card, X, y, month), peer, 10, note=size)
    frame, labels, months = pl.from_pandas(X), pl.Series(y), pl.Series(month)
    yield Case(f"{name}, polars", validating(card, frame, labels, months), peer, 10)
    weights = np.random.default_rng(2).lognormal(size=len(y))
    yield Case(f"{name}, weighted", validating(card, X, y, month, sample_weight=weights), peer)
    groups = np.arange(len(y)) // 5
    yield Case(f"{name}, 200,000 groups", validating(card, X, y, month, groups=groups), peer)
    numbers = np.ascontiguousarray(X.iloc[:, :10])
    calf = co.Calf().fit(numbers[:50_000], y[:50_000])
    peer = by_hand(calf, numbers, y, month, None)
    yield Case(f"{name}, CALF on NumPy", validating(calf, numbers, y, month), peer)
    few = X[:5000], y[:5000], month[:5000]
    peer = by_hand(card, *few, trained)
    yield Case("validate, 5,000 rows by 12 months", validating(card, *few), peer)
