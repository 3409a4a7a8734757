"""One small model of each kind, and what it says about a few rows.

Running this file writes those that saved/version_N lacks. The files that are there stand for users'
files, which every later release must load. They are never written again.
"""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import coarsely as c
from coarsely.export.model_file import VERSION

FOLDER = Path(__file__).parent / "saved"
NUMBERS = ["age", "debt", "noise"]


def table(n_rows):
    """Rows made by arithmetic, which no change to a random generator can alter."""
    i = np.arange(n_rows)
    homes = ["rent", "own", "free", None, "boat" if n_rows < 50 else "own"]
    frame = pl.DataFrame(
        {
            "age": 18 + i * 37 % 53,
            "debt": i * 101 % 97 / 10,
            "noise": i * 59 % 31 / 7,
            "income": [None if k % 9 == 0 else 20.5 + k * 17 % 41 for k in range(n_rows)],
            "home": [homes[k * 3 % 5] for k in range(n_rows)],
            "phone": i % 7 < 3,
            "since": [date(2020, 1, 1) + timedelta(k * 43 % 365) for k in range(n_rows)],
        }
    )
    risk = frame["debt"] - frame["age"] / 8 + 3 * (i % 5 == 0) + i * 7 % 3
    words = np.where(risk > 1, "late again", "paid up").tolist()
    notes = pl.DataFrame({"note": [f"{words[k - (k % 5 == 0)]} {k % 3}" for k in range(n_rows)]})
    return frame, notes, np.where(risk > 1, "yes", "no"), np.digitize(risk, [-1, 3])


def inputs(name, n_rows):
    frame, notes, labels, grades = table(n_rows)
    X = {"table": frame, "numbers": frame[NUMBERS], "text": notes}[KINDS[name][0]]
    amounts = (frame["debt"] * 7 - frame["age"] + 60 + grades).alias("cost")
    if name == "SurvivalScorecard":
        return X, pl.DataFrame({"late": labels == "yes", "days": 200 - amounts.round()})
    if name.endswith("Regressor"):
        return X, amounts
    return X, grades if name == "OneVsRestClassifier" else labels


KINDS = {
    "Chi2Binning": ("table", lambda: c.Chi2Binning(max_bins=3, special_values={"age": [18]})),
    "EqualFrequencyBinning": ("table", lambda: c.EqualFrequencyBinning(3, encode="onehot")),
    "EqualWidthBinning": ("numbers", lambda: c.EqualWidthBinning(3)),
    "IsotonicBinning": ("numbers", lambda: c.IsotonicBinning(3)),
    "KMeansBinning": ("numbers", lambda: c.KMeansBinning(3)),
    "ManualBinning": (
        "numbers",
        lambda: c.ManualBinning({name: [-np.inf, 3, 30, np.inf] for name in NUMBERS}),
    ),
    "OptimalBinning": ("table", lambda: c.OptimalBinning(3, encode="woe")),
    "TreeBinning": ("numbers", lambda: c.TreeBinning(2)),
    "Chi2Selector": ("numbers", lambda: c.Chi2Selector(k=2)),
    "Calf": ("numbers", lambda: c.Calf(grid=(-1, 1, 2))),
    "CalfCV": ("numbers", lambda: c.CalfCV(auc_tol=[0.01], cv=3)),
    "StandardizedCalf": ("table", lambda: c.StandardizedCalf()),
    "TableCalf": ("table", lambda: c.TableCalf()),
    "TextCalf": ("text", lambda: c.TextCalf()),
    "Scorecard": ("table", lambda: c.Scorecard(max_rules=5)),
    "ScorecardRegressor": ("table", lambda: c.ScorecardRegressor(max_rules=5)),
    "SurvivalScorecard": ("table", lambda: c.SurvivalScorecard(max_rules=5, horizons=[130, 160])),
    "CalfRegressor": ("table", lambda: c.CalfRegressor(standardize=True)),
    "WoeScorecard": ("table", lambda: c.WoeScorecard(c.OptimalBinning(3, merge_missing="nearest"))),
    "DiscreteTransferEntropy": (
        "numbers",
        lambda: c.DiscreteTransferEntropy([0], ["debt"], c=2, n_surrogates=9, random_state=0),
    ),
    "DiscretePartialTransferEntropy": (
        "numbers",
        lambda: c.DiscretePartialTransferEntropy([0], [1], [2], c=2),
    ),
    "DiscreteSelfEntropy": ("numbers", lambda: c.DiscreteSelfEntropy([0], c=2, local=True)),
    "GaussianTransferEntropy": ("numbers", lambda: c.GaussianTransferEntropy(0, 1, "auto")),
    "GaussianPartialTransferEntropy": (
        "numbers",
        lambda: c.GaussianPartialTransferEntropy(0, 1, 2),
    ),
    "GaussianSelfEntropy": ("numbers", lambda: c.GaussianSelfEntropy(0, lags=2)),
    "KSGTransferEntropy": ("numbers", lambda: c.KSGTransferEntropy(0, 1, source_lags=2)),
    "KSGPartialTransferEntropy": ("numbers", lambda: c.KSGPartialTransferEntropy(0, 1, 2, k=3)),
    "KSGSelfEntropy": ("numbers", lambda: c.KSGSelfEntropy(0, n_surrogates=9, random_state=0)),
    "InformationNetwork": ("numbers", lambda: c.InformationNetwork(1, 2, 0.05, random_state=0)),
    "Pipeline": ("numbers", lambda: make_pipeline(StandardScaler(), c.Calf())),
    "OneVsRestClassifier": ("numbers", lambda: OneVsRestClassifier(c.Calf())),
}


def fitted(name):
    return KINDS[name][1]().fit(*inputs(name, 300))


def answers(name, model):
    """Return the model's results for new rows as numbers, or what it measured if it scores none."""
    X, _ = inputs(name, 12)
    if hasattr(model, "predict_proba"):
        scores = model.points(X) if hasattr(model, "points") else model.decision_function(X)
        return np.column_stack([scores, model.predict_proba(X)]).tolist()
    if hasattr(model, "points"):
        own = model.risk(X, 145.5) if hasattr(model, "risk") else model.predict(X)
        return np.column_stack([model.points(X), own]).tolist()
    if hasattr(model, "transform"):
        return np.asarray(model.transform(X), float).tolist()
    if hasattr(model, "edges_"):
        return [[edge.lag, edge.transfer_entropy, edge.p_value] for edge in model.edges_]
    return [[model.self_entropy_ if "Self" in name else model.transfer_entropy_]]


if __name__ == "__main__":
    folder = FOLDER / f"version_{VERSION}"
    folder.mkdir(exist_ok=True)
    for name in KINDS:
        if not (folder / f"{name}.json").exists():
            model = fitted(name)
            c.save(model, folder / f"{name}.json")
            (folder / f"{name}.expected.json").write_text(json.dumps(answers(name, model)) + "\n")
