import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import coarsely


@pytest.fixture
def card(command, loans):
    """A saved card, with new.csv beside it: the other rows, by month and with weights."""
    model = coarsely.Scorecard().fit(loans[:200].drop("id", "status"), loans["status"][:200])
    coarsely.save(model, "model.json")
    days = pl.Series([f"{13 + i % 9}/0{1 + i % 3}/2024" for i in range(200)])
    extra = {"opened": days, "w": 1.5 + pl.int_range(200) % 7, "clinic": pl.int_range(200) % 40}
    loans[200:].with_columns(**extra).write_csv("new.csv")
    return model


def figures(result):
    return result.table().drop("figure").to_numpy()


def test_the_command_gives_pythons_figures_from_a_file_or_a_folder(command, card):
    new = coarsely.read_table("new.csv")
    design = {"sample_weight": new["w"], "groups": new["clinic"], "by": "opened", "threshold": 0.3}
    expected = coarsely.validate(card, new, new["status"], **design)
    Path("folder").mkdir()
    for i, part in enumerate(new.iter_slices(70)):
        part.write_parquet(f"folder/{i}.parquet")
    options = "--target STATUS --weight w --groups clinic --by opened --threshold 0.3 --format csv"
    for source in "new.csv", "folder":
        table = command(f"validate model.json {source} {options}").table()
        assert table["level"].to_list() == ["2024-01", "2024-02", "2024-03"]
        np.testing.assert_allclose(table["auc_low"], expected.by["auc_low"])
    found = command(f"validate model.json new.csv {options} --table figures")
    np.testing.assert_allclose(figures(found), figures(expected))
    cut_offs = command(f"validate model.json new.csv {options} --table thresholds").table()
    np.testing.assert_allclose(cut_offs["net_benefit"], expected.thresholds()["net_benefit"])


def test_the_page_is_pythons_and_the_terminal_has_its_warnings(command, card, loans):
    level = pl.when((pl.col("status") == "good") & (pl.col("noise") < 20)).then(pl.lit("calm"))
    new = loans[200:].with_columns(pl.col("debt") / 1000, level=level.otherwise(pl.lit("rest")))
    pl.concat([new, new[:3].with_columns(status=None)]).write_csv("new.csv")
    result = command("validate model.json new.csv --target status --by level --out page.html")
    with pytest.warns(coarsely.CoarselyWarning):
        expected = coarsely.validate(card, new, new["status"], by="level")
    coarsely.report(card, "python.html", expected)
    page = Path("page.html").read_text().replace(" The new rows are from new.csv.", "")
    assert page == Path("python.html").read_text()
    assert page.count('class="warning"') == result.err.count("Warning: ") == len(expected.warnings)
    assert (
        "shifted far from training: 'debt'" in result.err and "'calm' has no events" in result.err
    )
    assert "Left out 3 row(s) with no label" in result.err
    assert result.out.startswith(expected.figures_text()) and "Approvals by level" in result.out
    assert command("validate model.json new.csv --target status --out page.html").status == 0
    assert command("validate model.json new.csv --target status --out new.csv").status == 2


def test_repeated_patients_are_found_as_in_fitting(command, card, loans):
    visits = loans[200:].rename({"id": "patient_id"})
    pl.concat([visits] * 4).write_csv("visits.csv")
    found = command("validate model.json visits.csv --target status --format csv")
    assert "'patient_id' are alike" in found.err
    once = coarsely.validate(card, visits, visits["status"])
    np.testing.assert_allclose(figures(found), figures(once), atol=1e-3)
    with pytest.warns(coarsely.CoarselyWarning, match="'patient_id' are alike"):
        many = pl.concat([visits] * 4)
        assert coarsely.validate(card, many, many["status"]).n_groups == 200
    alone = command("validate model.json visits.csv --target status --groups none")
    assert "Validated on 800 rows, " in alone.out


def test_a_model_of_unnamed_columns_and_one_against_the_rest(command, loans):
    rows = loans.select("debt", "noise", "status")
    coarsely.save(coarsely.Calf().fit(rows.drop("status").to_numpy(), rows["status"]), "calf.json")
    rows.select("status", "debt", "noise").write_csv("rows.csv")
    assert "400 rows" in command("validate calf.json rows.csv --target status").out
    loans.write_csv("loans.csv")
    command("fit loans.csv --target home --positive rent --out homes")
    n_renting = (loans["home"] == "rent").sum()
    assert f"with {n_renting} events" in command("validate homes loans.csv --target home").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("validate model.json new.csv --target home", "labels that the model does not know"),
        ("validate model.json new.csv --target status --missing bad", "only one class"),
        ("validate model.json new.csv --target status --table by", "needs --by"),
        ("validate model.json new.csv --target status --weight home", "must hold numbers"),
        ("score model.json new.csv --threshold 500", "or a total from"),
        ("recalibrate model.json --out new.json", "or --prevalence"),
        ("recalibrate model.json --prevalence 0.1 --out model.json", "would replace an input"),
    ],
)
def test_bad_input(command, card, line, message):
    result = command(line)
    assert result.status == 2 and message in result.err


def test_a_cut_off_is_a_risk_or_a_total(command, card):
    new = coarsely.read_table("new.csv")
    row = coarsely.validate(card, new, new["status"]).thresholds().row(2, named=True)
    for threshold in row["risk"], row["total"]:
        scored = command("score model.json new.csv --threshold", threshold)
        flagged = scored.table()["prediction"] == "bad"
        assert flagged.to_list() == (card.points(new) >= row["total"]).tolist()
        assert flagged.mean() == pytest.approx(row["flagged"])
        assert f"a total of {row['total']} or more" in scored.err


def test_recalibration(command, card):
    new = coarsely.read_table("new.csv")
    for options, expected in [
        ("--prevalence 0.02", {"prevalence": 0.02}),
        ("new.csv --target status", {"X": new, "y": new["status"]}),
        ("new.csv --target status --no-slope", {"X": new, "y": new["status"], "slope": False}),
    ]:
        assert command(f"recalibrate model.json {options} --out new.json").status == 0
        risks = coarsely.recalibrate(card, **expected).risk(new)
        np.testing.assert_allclose(coarsely.load("new.json").risk(new), risks)
    assert json.loads(Path("new.1.json").read_text())["model"]["link"]["prevalence"] == 0.02
