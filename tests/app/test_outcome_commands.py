"""An amount and a time to event, from a file to scores and validation."""

from pathlib import Path

import polars as pl
import pytest

import coarsely as co
from tests.outcomes import costs, follow_up, patients

X, TRUTH = patients(1000)
SURVIVAL = "fit times.csv --target status --time years"


@pytest.fixture(autouse=True)
def files(command):
    y = follow_up(TRUTH)
    status = y["died"].replace_strict({True: "died", False: "censored"})
    X.with_columns(y["years"], status=status).write_csv("times.csv")
    X.with_columns(costs(TRUTH)).write_csv("costs.csv")


def test_a_time_to_event(command):
    result = command(f"{SURVIVAL} --horizon 2 --horizon 5 --out card")
    card = co.SurvivalScorecard(horizons=[2, 5]).fit(X, follow_up(TRUTH))
    assert co.load("card/model.json").rules_ == card.rules_
    assert all(text in result.out for text in ("status = died", "By 5", "validated Harrell's C"))
    assert command("score card times.csv --reasons 1 --out scores.csv").status == 0
    scores = pl.read_csv("scores.csv")
    assert scores["probability_2"].to_numpy() == pytest.approx(card.risk(X, 2))
    result = command("validate card times.csv --target status --by stage --out page.html")
    assert f"{card.score(X, follow_up(TRUTH)):.3f}" in result.out
    assert "Kaplan-Meier" in Path("page.html").read_text("utf-8")
    assert command("fit --settings card/fit.toml --out again").status == 0
    assert co.load("again/model.json").horizons_ == (2, 5)


@pytest.mark.parametrize(("option", "kind"), [("", "Scorecard"), ("--model calf", "Calf")])
def test_an_amount(command, option, kind):
    assert "validated R² 0." in command(f"fit costs.csv --target cost {option} --out card").out
    model = co.load("card/model.json")
    assert type(model).__name__ == f"{kind}Regressor"
    assert command("score card costs.csv --out scores.csv").status == 0
    assert pl.read_csv("scores.csv")["prediction"].to_numpy() == pytest.approx(model.predict(X))
    result = command("validate card costs.csv --target cost --out page.html")
    assert f"{model.score(X, costs(TRUTH)):.3f}" in result.out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{SURVIVAL} --horizon 99", "beyond follow-up"),
        (f"{SURVIVAL} --pdo 20", "--pdo does not apply"),
        ("fit times.csv --target status --time noise", "'noise' is negative"),
        ("fit times.csv --target status --horizon 3", "--horizon needs --time"),
        ("fit costs.csv --target cost --pdo 20", "is an amount"),
        ("fit costs.csv --target cost --model woe", "is an amount"),
    ],
)
def test_what_cannot_be_fitted_is_named(command, line, message):
    result = command(line)
    assert result.status and message in " ".join(result.err.split())
