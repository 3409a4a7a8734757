"""The cards for a time to event and for an amount, beside lifelines and gradient boosting."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingRegressor

import coarsely as co
from benchmarks.harness import Case, Timed
from benchmarks.suites.binning import fitting
from benchmarks.tables import SURVIVAL_TABLES

ISOLATED = "uv run -q --isolated --no-project --python 3.11 --with lifelines==0.30.3 python"


def lifelines(X, events, times):
    def seconds():
        script = Path(__file__).parents[1] / "lifelines_fit.py"
        with tempfile.TemporaryDirectory() as folder:
            np.savez(data := Path(folder, "data.npz"), X=X, event=events, time=times)
            return float(subprocess.check_output([*ISOLATED.split(), script, data]).split()[-1])

    return {"lifelines": Timed(seconds)}


def effects(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, X[:, :8] @ np.linspace(0.6, 0.1, 8), rng


def cases():
    X, y = next(public for public in SURVIVAL_TABLES if public.item == "flchain").load()
    dummies = pd.get_dummies(X, drop_first=True, dtype=float)
    peer = lifelines(dummies.fillna(dummies.median()), y["event"], y["futime"])
    yield Case("SurvivalScorecard.fit, flchain", fitting(co.SurvivalScorecard(), X, y), peer, 2)

    X, effect, rng = effects(1_000_000, 20)
    times, ends = rng.exponential(np.exp(-effect)), rng.uniform(0, 2, len(X))
    events, times = times <= ends, np.minimum(times, ends)
    ours = fitting(co.SurvivalScorecard(), X, np.rec.fromarrays([events, times]))
    peer = lifelines(X[::10], events[::10], times[::10])
    note = "lifelines is timed on a tenth of the rows"
    yield Case("SurvivalScorecard.fit, 1M x 20", ours, peer, 10, peer_scale=10, note=note)

    X, effect, rng = effects(1_000_000, 50)
    y = effect + rng.normal(size=len(X))
    peer = {"scikit-learn's boosting": fitting(HistGradientBoostingRegressor(), X, y)}
    yield Case("ScorecardRegressor.fit, 1M x 50", fitting(co.ScorecardRegressor(), X, y), peer, 5)
    yield Case("CalfRegressor.fit, 1M x 50", fitting(co.CalfRegressor(), X, y), peer, 5)
