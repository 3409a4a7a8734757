"""The document, run in jpmml-evaluator, against the same model in Python."""

from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from coarsely import Calf, InputError, Scorecard, StandardizedCalf, TextCalf, to_pmml
from coarsely.data.schema import Notation
from coarsely.points.reasons import find_reasons
from tests.export.runners import pmml_results
from tests.export.tables import X, Y, card_rows, refusing, with_joint_rules, with_wording

TABLE = X.rename({"score": "flag"})


def results(model, rows):
    return pmml_results(model, rows.with_columns(pl.col(pl.Float32).cast(str).cast(float)))


def assert_scores(model, rows):
    found = results(model, rows)
    assert {row.get("errors") for row in found} == {None}
    assert [row["score"] for row in found] == model.points(rows).tolist()
    np.testing.assert_allclose([row["probability"] for row in found], model.risk(rows), 1e-14)
    return found


@pytest.mark.parametrize("pdo", [None, 20])
def test_a_card_gives_pythons_points_and_reasons(pdo):
    card = with_wording(
        with_joint_rules(Scorecard(25, special_values=[-999], pdo=pdo).fit(TABLE, Y).model_)
    )
    assert len(card.columns) == X.width
    rows, names = (
        card_rows(card),
        [f"reason_{k}{end}" for k in "1234" for end in ("", "_code", "_text")],
    )
    found = assert_scores(card, rows)
    expected = find_reasons(card, rows, 4).select(names)
    assert [tuple(map(row.get, names)) for row in found] == expected.rows()


def test_a_pair_of_columns_is_a_reason_and_one_that_cost_nothing_is_not():
    card = with_joint_rules(Scorecard().fit(TABLE.select("amount", "branch", "opened"), Y).model_)
    expected = find_reasons(card, TABLE[:200], 4)["reason_4"].to_list()
    assert None in expected and any(" and " in str(reason) for reason in expected)
    assert [row["reason_4"] for row in results(card, TABLE[:200])] == expected


def test_rules_of_two_conditions_and_refused_values():
    model, rows = with_joint_rules(Scorecard(12).fit(TABLE, Y).model_), TABLE[:200]
    assert_scores(model, rows)
    found = results(refusing(model, "branch is missing"), rows)
    assert [row["score"] is None for row in found] == rows["branch"].is_null().to_list()


def test_what_python_would_refuse_gets_no_score():
    card = Scorecard().fit(pl.DataFrame({"x": [0.1, 0.2] * 50}), [0, 1] * 40 + [1, 0] * 10)
    card.written_as(Notation(units={"x": "%"}))
    found = results(card, pl.DataFrame({"x": ["0.2", "20", "20%", "abc"]}))
    assert [row["score"] is None for row in found] == [False, True, True, True]


def test_a_large_code_that_arrives_as_a_double():
    frame = pl.DataFrame({"x": ["20000000", "a"] * 50})
    card = Scorecard().fit(frame, [0, 1] * 40 + [1, 0] * 10)
    assert_scores(card, pl.DataFrame({"x": [2e7, 3e7, None]}))


def test_calf_gives_pythons_sum_to_the_last_bit():
    table = TABLE.drop("select", "opened", "seen")
    assert_scores(StandardizedCalf().fit(table, Y), table[:200])


def test_calf_behind_a_scaler():
    values = np.random.default_rng(0).lognormal(size=(100, 3))
    pipeline = make_pipeline(StandardScaler(), Calf()).fit(values, values[:, 2] > values[:, 0])
    values[-2:] = [[np.nan], [np.inf]]
    found = [row["score"] for row in results(pipeline, pl.DataFrame(values, ["x0", "x1", "x2"]))]
    assert found == [*pipeline[1].points(pipeline[0].transform(values[:-2])), None, None]


@pytest.mark.parametrize("model", [Scorecard(), Calf()], ids=repr)
def test_a_model_with_no_terms(model):
    frame = pl.DataFrame({"x": [1.0] * 30})
    assert_scores(model.fit(frame, [0, 0, 1] * 10), frame)


def test_names_stay_text():
    root = ElementTree.fromstring(to_pmml(Scorecard(25).fit(TABLE, Y)))
    assert {each.get("name") for each in root.iterfind(".//{*}Characteristic")} == {*TABLE.columns}


def test_refusals():
    labels = [0, 1] * 40 + [1, 0] * 10
    for model, message in [
        (Scorecard().fit(pl.DataFrame({"score": [1, 2] * 50}), labels), "name of a result"),
        (Scorecard().fit(pl.DataFrame({"x": ["a\x1b", "b\x1b"] * 50}), labels), "no character"),
        (StandardizedCalf().fit(X.select("opened"), Y), "holds dates"),
        (TextCalf().fit(["good tea", "bad tea"] * 3, [1, 0] * 3), "no PMML for a model of text"),
    ]:
        with pytest.raises(InputError, match=message):
            to_pmml(model)
