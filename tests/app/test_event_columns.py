"""The event is known for what it is, however its column is named or coded."""

import numpy as np
import polars as pl
import pytest

import coarsely
from coarsely.app.main import run


@pytest.fixture
def patients():
    random = np.random.default_rng(0)
    age = random.integers(40, 90, 400)
    death, exit_ = random.exponential(np.exp((80 - age) / 15)), random.uniform(0, 8, 400)
    years = np.minimum(death, exit_)
    return pl.DataFrame({"age": age, "died": (death < exit_).astype(int), "years": years})


def test_unnamed_outcomes_left_in_the_table_never_predict(patients):
    patients = patients.with_columns(pl.col("years").ceil().clip(1, 5), status=pl.col("died") + 1)
    y = patients["died", "years"].to_numpy()
    card, clean = (coarsely.SurvivalScorecard().fit(X, y) for X in (patients, patients[["age"]]))
    np.testing.assert_allclose(card.risk(patients), clean.risk(patients[["age"]]))


@pytest.mark.parametrize(("dtype", "label"), [(pl.Int64, "0"), (pl.Boolean, "false")])
def test_an_event_marked_by_zero_is_read_so_in_python(patients, tmp_path, capsys, dtype, label):
    rows = patients.select("age", "years", censored=(1 - pl.col("died")).cast(dtype))
    rows.write_csv(file := str(tmp_path / "rows.csv"))
    target, out = ["--target", "censored"], str(tmp_path / "card")
    assert run(["fit", file, *target, "--time", "years", "--positive", label, "--out", out]) == 0
    card, y = coarsely.load(f"{out}/model.json"), rows["censored", "years"]
    events = f"({patients['died'].sum()} events)"
    assert events in str(coarsely.validate(card, rows, y))
    assert card.score(rows, y) == card.score(rows, patients["died", "years"])
    capsys.readouterr()
    assert run(["validate", out, file, *target]) == 0
    assert events in capsys.readouterr().out
