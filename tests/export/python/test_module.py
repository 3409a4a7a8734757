"""The exported module against the same model in the library."""

import datetime as dt
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from coarsely import Calf, InputError, Scorecard, StandardizedCalf, to_python
from coarsely.points.reasons import find_reasons
from tests.export.runners import python_score
from tests.export.tables import X, Y, card_rows, refusing, with_joint_rules, with_wording
from tests.export.written import CASES, card_for


def scored(model, frame):
    score, rows = python_score(model), frame.to_dicts()
    for row in rows if "select" in frame.columns else ():
        row["select"] = row["select"] and np.float32(row["select"])
    return list(map(score, rows))


def assert_scores(model, frame):
    found = scored(model, frame)
    assert [row["score"] for row in found] == model.points(frame).tolist()
    np.testing.assert_allclose([row["probability"] for row in found], model.risk(frame), 1e-14)
    return found


@pytest.fixture(scope="module")
def card():
    return Scorecard(25, special_values=[-999]).fit(X, Y).model_


@pytest.mark.parametrize("pdo", [None, 20])
def test_a_card_gives_the_librarys_points_and_reasons(pdo):
    card = with_wording(
        with_joint_rules(Scorecard(25, special_values=[-999], pdo=pdo).fit(X, Y).model_)
    )
    rows = card_rows(card)
    expected = find_reasons(card, rows, 10).select(pl.exclude("^.*_value$"))
    for result, reasons in zip(assert_scores(card, rows), expected.rows(), strict=True):
        listed = [
            tuple(map(each.get, ["column", "points", "code", "text"])) for each in result["reasons"]
        ]
        assert listed == [reasons[k : k + 4] for k in range(0, 40, 4) if reasons[k]]


def test_rows_of_pandas(card):
    frame = X[:100].to_pandas().convert_dtypes()
    rows = [{name: frame[name][i] for name in frame} for i in range(len(frame))]
    assert any(value is pd.NA for row in rows for value in row.values())
    assert [python_score(card)(row)["score"] for row in rows[:9]] == card.points(frame[:9]).tolist()


def test_rules_of_two_conditions_and_refused_values(card):
    assert_scores(with_joint_rules(card), X[:200])
    with pytest.raises(ValueError, match="branch is missing"):
        scored(refusing(card, "branch is missing"), X[:200])


def test_calf_gives_the_librarys_sum_to_the_last_bit():
    assert_scores(StandardizedCalf().fit(X, Y), X[:200])
    values = np.random.default_rng(0).lognormal(size=(100, 3))
    pipeline = make_pipeline(StandardScaler(), Calf()).fit(values, values[:, 2] > values[:, 0])
    found = scored(pipeline, pl.DataFrame(values, ["x0", "x1", "x2"]))
    assert [row["score"] for row in found] == list(
        pipeline[1].points(pipeline[0].transform(values))
    )
    for value in None, np.inf:
        with pytest.raises(ValueError, match="needs a finite value"):
            python_score(pipeline)(dict.fromkeys(["x0", "x1", "x2"], value))


@pytest.mark.parametrize("case", CASES)
def test_text_is_read_as_the_library_reads_it_or_refused(case):
    card = card_for(case)
    score = python_score(card)
    for text in case.readable + case.spelled + case.others:
        try:
            found = score({"x": text})["score"]
        except ValueError:
            assert text in case.others
        else:
            assert found == card.points(pl.DataFrame({"x": [text]}, {"x": pl.String})).item(), text


def test_a_moment_with_a_zone(card):
    row = X.drop_nulls().row(0, named=True)
    for moment in X["seen"].drop_nulls().sort()[::100]:
        there = moment.replace(tzinfo=dt.UTC).astimezone(dt.timezone(dt.timedelta(hours=9)))
        score = python_score(card)
        assert score(row | {"seen": there})["score"] == score(row | {"seen": moment})["score"]


@pytest.mark.parametrize("name", ["if", "total", "row", "exp", "min", "_date", "1st", "家", '"""'])
def test_any_name_is_only_a_name(name):
    frame = pl.DataFrame({name: [1, 2] * 50})
    assert_scores(Scorecard().fit(frame, pl.Series(name + "\n", [0, 1] * 40 + [1, 0] * 10)), frame)


@pytest.mark.parametrize("model", [Scorecard(), Calf()], ids=repr)
def test_a_model_with_no_terms(model):
    frame = pl.DataFrame({"x": [1.0] * 30})
    assert_scores(model.fit(frame, [0, 0, 1] * 10), frame)


def test_it_needs_no_package(card):
    call = f"print(score({dict.fromkeys(X.columns)!r})['score'])"
    done = subprocess.run(
        [sys.executable, "-IS"], input=(to_python(card) + call).encode(), capture_output=True
    )
    assert int(done.stdout) == card.points(X.clear(1)).item()


def test_other_objects_are_refused():
    with pytest.raises(InputError, match="has no points"):
        to_python(StandardScaler())
