from pathlib import Path

import polars as pl
import pytest

import coarsely

DATA = "loans.csv --target status --drop id"


@pytest.fixture(autouse=True)
def files(command, loans):
    loans.write_csv("loans.csv")
    Path("codes.csv").write_text(
        "Column;Code;Text\ndebt;01;Debt is high\nhome;02;Renting\nincome;03;Low, or unknown\n"
    )


def test_from_edited_bins_to_scores_with_worded_reasons(command):
    assert command(f"bin {DATA} --method woe --cuts debt=2,6 --out bins.json").status == 0
    fit = f"fit {DATA} --drop noise --model woe --bins bins.json --pdo 40 --min-iv 0.05"
    result = command(f"{fit} --reason-codes codes.csv --out card")
    assert result.status == 0, result.err
    assert all(text in result.out for text in ("2 to < 6", "Std. error", "AUC"))
    page = Path("card/report.html").read_text()
    assert all(text in page for text in ("2 to &lt; 6", "Std. error", "Debt is high"))
    assert command("fit loans.csv --settings card/fit.toml --out again").status == 0
    assert Path("again/model.json").read_text() == Path("card/model.json").read_text()

    scores = command("score card loans.csv --by-column --reasons 1").table()
    card = command("card card --format csv").table()
    start = card.filter(column="Start from")["points"].item()
    assert (scores.select(pl.col("^points_.*$")).sum_horizontal() + start == scores["score"]).all()
    assert set(scores["points_debt"]) <= set(card.filter(column="debt")["points"])
    assert set(scores.filter(reason_1="income")["reason_1_text"]) == {"Low, or unknown"}


def test_a_saved_card_takes_reason_codes(command):
    coarsely.save(
        coarsely.Scorecard().fit(
            pl.read_csv("loans.csv")[:, 1:4], pl.read_csv("loans.csv")["status"]
        ),
        "card.json",
    )
    result = command("card card.json --reason-codes codes.csv --out worded.json")
    assert result.out.split()[:3] == ["Column", "Range", "Points"]
    assert coarsely.load("worded.json").model_.reason_codes["debt"] == ("01", "Debt is high")
    assert "holds no bins" in command(f"fit {DATA} --model woe --bins card.json").err


def test_a_lenders_list_of_codes_may_differ_in_case_and_have_other_columns(command):
    Path("all.csv").write_text("column,code,text\nDEBT,01,High\nhome,02,Rent\nid,03,Dropped\n")
    assert command(f"fit {DATA} --reason-codes all.csv --out card").status == 0
    assert coarsely.load("card/model.json").model_.reason_codes["debt"] == ("01", "High")
    Path("all.csv").write_text("column,code,text\ndept,01,High\n")
    assert "name no column" in command("card card --reason-codes all.csv --out new.json").err


def test_a_misspelt_level_in_a_group_is_named(command):
    result = command(f"bin {DATA} --cuts home=rnet,own")
    assert "No row of column 'home' has the level(s) 'rnet'" in result.err


def test_the_report_states_the_scale_and_recalibration_keeps_the_layout(command):
    command(f"fit {DATA} --model woe --pdo 40 --base-score 500 --base-odds 25 --out card")
    assert "50 to 1 at 540, and double every 40 points" in Path("card/report.html").read_text()
    shown = command("recalibrate card --prevalence 0.02 --out rare.json").out
    assert shown.split()[:3] == ["Column", "Range", "Points"]


def test_a_range_with_no_rows_takes_after_its_neighbour(command):
    command(f"bin {DATA} --method woe --cuts debt=-50,2,6,1000 --out bins.json")
    command(f"fit {DATA} --model woe --bins bins.json --out card")
    points = coarsely.load("card/model.json").table("debt")["points"].to_list()
    assert points[0] == points[1] > 0 > points[3] == points[4]


def test_a_base_score_is_not_passed_over_for_want_of_a_scale(command):
    assert "--pdo 20" in command(f"fit {DATA} --base-score 500").err
