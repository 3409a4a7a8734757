"""Every export gives the predictions of an amount, and the risks by each horizon."""

import duckdb
import numpy as np
import polars as pl
import pytest

import coarsely as co
from tests.export.runners import pmml_results, python_score
from tests.outcomes import costs, follow_up, patients

X, TRUTH = patients(600)


@pytest.fixture(scope="module", params=["survival", "amount", "calf"])
def case(request):
    """Return a model, and the columns that it should give the rows."""
    if request.param == "survival":
        card = co.SurvivalScorecard(horizons=[0.5, 5]).fit(X, follow_up(TRUTH))
        return card, {"probability_0_5": card.risk(X, 0.5), "probability": card.risk(X, 5)}
    model = (
        co.CalfRegressor(standardize=True) if request.param == "calf" else co.ScorecardRegressor()
    )
    return model.fit(X, costs(TRUTH)), {"prediction": model.predict(X)}


def by_sql(model):
    with duckdb.connect() as database:
        database.register("applicants", X)
        rows = database.execute(co.to_sql(model)).fetchall()
        names = [name for name, *_ in database.description]
    return [dict(zip(names, row, strict=True)) for row in rows]


RUNNERS = {
    "sql": by_sql,
    "python": lambda model: list(map(python_score(model), X.to_dicts())),
    "pmml": lambda model: pmml_results(model, X[:40]),
}


@pytest.mark.parametrize("runner", RUNNERS)
def test_an_export_predicts_as_the_model_does(case, runner):
    model, expected = case
    rows = RUNNERS[runner](model)
    for name, values in expected.items():
        np.testing.assert_allclose([row[name] for row in rows], values[: len(rows)], rtol=1e-10)


def test_the_workbook_has_the_prediction_at_each_total(case, tmp_path):
    co.to_xlsx(case[0], tmp_path / "card.xlsx")
    table = list(pl.read_excel(tmp_path / "card.xlsx", sheet_id=0).values())[-2]
    assert table.width == 1 + len(case[1])
    np.testing.assert_allclose(table[:, -1], case[0].model_.link(table["Total"].to_numpy()))
