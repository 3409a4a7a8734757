"""`--weight` and `--groups`."""

import numpy as np
import polars as pl
import pytest

import coarsely as co


@pytest.fixture
def visits(tmp_path):
    """Noise: 60 patients, seen five times each."""
    random, patients = np.random.default_rng(0), np.arange(60).repeat(5)
    values = random.normal(size=(60, 6))[patients] + 0.1 * random.normal(size=(300, 6))
    frame = pl.DataFrame(values.round(2)).with_columns(patient_id=patients, y=patients % 2)
    frame.write_csv(tmp_path / "visits.csv")


@pytest.mark.parametrize("options", ["", "--groups PATIENT_ID", "--drop patient_id"])
def test_repeated_patients_give_no_card(command, visits, options):
    result = command(f"fit visits.csv --target y --repeats 1 {options}")
    assert "No column helps" in result.out
    assert ("taken for the groups" in result.err) == ("--groups" not in options)


def test_a_dropped_key_with_gaps_still_shows_the_patients(command, visits):
    named = pl.when(pl.int_range(pl.len()) % 40 > 0).then("patient_id")
    pl.read_csv("visits.csv").with_columns(named).write_csv("gaps.csv")
    result = command("screen gaps.csv --target y --format csv --drop patient_id")
    assert "taken for the groups" in result.err and not result.table()["important"].any()


def test_rows_can_be_declared_independent(command, visits):
    line = "screen visits.csv --target y --format csv --drop patient_id"
    assert not command(line).table()["important"].any()
    assert command(f"{line} --groups none").table()["important"].any()


def test_the_commands_weigh_as_python_does(command, loans):
    weights = np.random.default_rng(0).integers(500, 3000, len(loans))
    loans.with_columns(w=weights).write_csv("loans.csv")
    X, y = loans.drop("id", "status"), loans["status"]
    common = "loans.csv --target status --drop id --weight w"

    fitted = command(f"fit {common} --repeats 2 --baseline logistic")
    assert "Took 'w' for sampling weights" in fitted.err
    assert str(co.Scorecard().fit(X, y, weights)) in fitted.out
    assert str(co.evaluate(co.Scorecard(), X, y, sample_weight=weights, repeats=2)) in fitted.out
    assert "LogisticRegression on the same folds" in fitted.out

    screened = command(f"screen {common} --test trend --format csv").table()
    expected = co.Chi2Selector(test="trend").fit(X, y, weights).results_.sort("rank")
    assert screened["p"].to_list() == pytest.approx(expected["p"].to_list())
    assert dict(screened["column", "direction"].rows())["debt"] == "increasing"

    for line in common, "loans.csv --drop id --drop status --weight w --method equal-width":
        bins = command(f"bin {line} --weighting frequency --format csv").table()
        assert bins.filter(column="debt")["count"].sum() == weights.sum()
        assert "w" not in bins["column"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--weight home", "--weight column 'home' must hold numbers"),
        ("--weight income", "--weight column 'income' is empty in 16 row(s)"),
        ("--groups income", "--groups column 'income' is empty"),
        ("--groups status", "is the target"),
    ],
)
def test_a_column_that_cannot_serve_is_named(command, loans, options, message):
    loans.write_csv("loans.csv")
    result = command(f"screen loans.csv --target status {options}")
    assert (result.status, message in result.err) == (2, True)


def test_validation_finds_the_patients_where_some_rows_lack_one(command, visits):
    whole = pl.read_csv("visits.csv")
    card = co.Scorecard().fit(whole.drop("patient_id", "y"), whole["y"], groups=False)
    co.save(card, "card.json")
    gaps = whole.with_columns(pl.when(pl.int_range(pl.len()) % 40 > 0).then("patient_id"))
    gaps.write_csv("gaps.csv")
    apart = gaps.select(pl.col("patient_id").fill_null(pl.int_range(pl.len()) + 100)).to_series()
    with pytest.warns(co.CoarselyWarning, match="taken for the groups"):
        low, high = co.validate(card, gaps, gaps["y"]).auc_interval
    assert (low, high) == pytest.approx(
        co.validate(card, gaps, gaps["y"], groups=apart).auc_interval
    )
    assert f"{low:.3f} to {high:.3f}" in command("validate card.json gaps.csv --target y").out
