"""The commands, run in this process."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import chi2_contingency
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import coarsely
from coarsely.app.main import run
from coarsely.files import delimited

FIT = "fit loans.csv --target status --out model"
SCORE = "score model/model.json loans.csv"


@pytest.fixture(autouse=True)
def loans_file(command, loans):
    loans.write_csv("loans.csv")


def assert_refused(result, words):
    assert (result.status, result.out) == (2, "")
    assert re.search(f"Error: .*{words}", result.err), result.err
    assert result.err.count("Error") == 1


@pytest.mark.parametrize("model", ["scorecard", "binned-calf"])
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_the_command_and_the_loaded_model_agree(command, loans, model, positive):
    fitted = command(f"{FIT} --model {model} --max-rules 4 --positive {positive.upper()}")
    assert f"Positive class: status = {positive}" in fitted.out
    assert (
        0.7 < float(re.search(r"AUC\D*(0\.\d+)", fitted.out.split("Cross-validated")[1])[1]) < 0.95
    )
    scores, loaded = command(SCORE).table(), coarsely.load("model/model.json")
    assert scores.columns == ["score", "probability", "prediction"]
    assert (loaded.classes_.tolist(), loaded.positive_) == (["bad", "good"], positive)
    assert get_scorer("roc_auc")(loaded, loans, loans["status"].to_numpy()) > 0.8
    assert str(loaded) in fitted.out
    np.testing.assert_array_equal(scores["score"], loaded.points(loans))
    np.testing.assert_array_equal(scores["probability"], loaded.risk(loans))
    assert scores["prediction"].to_list() == loaded.predict(loans).tolist()
    assert roc_auc_score(loans["status"] == positive, scores["probability"]) > 0.8


def test_noise_gets_an_honest_auc(command):
    chance = np.random.default_rng(1)
    noise = pl.DataFrame(chance.normal(size=(80, 100))).with_columns(status=pl.int_range(80) % 2)
    noise.write_csv("loans.csv")
    printed = command(f"{FIT} --model binned-calf").out.split("Cross-validated")[1]
    assert float(re.search(r"0\.\d+", printed)[0]) < 0.68


@pytest.mark.parametrize(
    ("common", "rare", "positive"),
    [
        ("1", "0", "1"),
        ("1", "-1", "1"),
        ("yes", "no", "yes"),
        ("true", "false", "True"),
        ("bad", "good", "bad"),
        ("ill", "control", "ill"),
        ("1", "2", "2"),
        ("M", "F", "F"),
        ("a", "z", "z"),
        ("z", "a", "a"),
    ],
)
def test_the_default_positive_class(command, common, rare, positive):
    Path("t.csv").write_text("x,y\n" + f"1,{common}\n" * 20 + f"2,{rare}\n" * 10)
    assert f"Positive class: y = {positive} " in command("bin t.csv --target y").err


def test_a_spreadsheets_export_gives_the_same_model(command, loans):
    clean = command(f"{FIT} --max-rules 3")
    shouted = pl.when(pl.int_range(pl.len()) % 7 == 0).then(pl.col("status").str.to_uppercase())
    typed = loans.with_columns(status=shouted.otherwise("status")).with_row_index("")
    text = typed.write_csv(separator=";", decimal_comma=True, null_value="#N/A")
    Path("Prêts [1].csv").write_bytes(f"Prêts;;\n\n{text}9;99999;1;1;own;1;\n".encode("cp1252"))
    messy = command("fit --target STATUS --out other --max-rules 3", "Prêts [1].csv")
    assert messy.out == clean.out
    assert "1 row(s) with no label" in messy.err
    assert "'status' has words in several letter cases" in messy.err


def test_one_class_against_the_rest(command, loans):
    assert_refused(command("fit loans.csv --target home"), "3 classes.*--positive")
    assert (
        command("fit loans.csv --target home --positive rent --max-rules 3 --out model").status == 0
    )
    assert set(command(SCORE).table()["prediction"]) == {"rent", "not rent"}


def test_a_card_with_no_rules_still_scores_every_row(command):
    Path("loans.csv").write_text("x,status\n" + "1,a\n1,a\n1,a\n1,b\n" * 10)
    assert "No column helps" in command(FIT).out
    scores = command(f"{SCORE} --reasons 1").table()
    assert scores["probability"].to_list() == pytest.approx([0.25] * 40, abs=0.02)


def test_text(command):
    reviews = ["great tea, fresh", "stale and\nslow", "so great", "stale tea", "tea"] * 20
    stars = pl.DataFrame({"review": reviews, "n": ["1", "two"] * 50, "y": [1, 0, 1, 0, 0] * 20})
    stars.write_csv("reviews.csv")
    assert re.search(r"\+1 +great", command("fit reviews.csv --target y --text Review --out m").out)
    Path("new.csv").write_text("review,other\nGreat!,1\n,2\nstale,3\n")
    assert command("score m new.csv").table()["prediction"].to_list() == [1, 0, 0]


@pytest.fixture(scope="module")
def fitted_folder(tmp_path_factory, loans):
    folder = tmp_path_factory.mktemp("fitted")
    loans.write_csv(folder / "loans.csv")
    assert run(["fit", str(folder / "loans.csv"), "--target", "status", "--out", str(folder)]) == 0
    return folder


class TestScore:
    @pytest.fixture(autouse=True)
    def model(self, command, fitted_folder):
        shutil.copytree(fitted_folder, "model")
        return coarsely.load("model/model.json")

    @pytest.mark.parametrize("out", ["s.csv", "s.parquet"])
    def test_batches_change_nothing(self, command, loans, monkeypatch, out):
        whole = command(f"{SCORE} --reasons 2").table()
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 3000)
        assert command(f"{SCORE} --reasons 2 --keep ID --out {out}").out == ""
        written = coarsely.read_table(out, category=["reason_1_value", "reason_2_value"])
        assert written["id"].to_list() == loans["id"].to_list()
        assert_frame_equal(written.drop("id"), whole, check_dtypes=False)

    def test_only_the_cards_columns_are_needed_in_any_order(self, command, loans, model):
        loans.select(reversed(model.used_columns_)).write_parquet("few.parquet")
        assert command("score model few.parquet").out == command(SCORE).out
        loans.drop("debt").write_csv("fewer.csv")
        assert_refused(command("score model fewer.csv"), "needs the column.*'debt'")

    def test_missing_and_unseen_values_are_counted(self, command):
        Path("new.csv").write_text("income,debt,home,noise\n,1,boat,1\nNA,2,,1\n50,3,boat,1\n")
        notes = command("score model new.csv").err
        assert "Missing values: 3 (income 2, home 1)" in notes
        assert "Unseen or rare values: 2 (home 2)" in notes

    def test_reasons_name_the_columns_that_raise_the_risk(self, command):
        Path("new.csv").write_text("income,debt,home,noise\n99,30,own,1\n99,0,rent,1\n")
        table = command("score model new.csv --reasons 1").table()
        assert table["reason_1"].to_list() == ["debt", "home"]

    def test_kept_text_is_copied_and_never_a_formula(self, command, loans):
        loans.head(2).with_columns(score=pl.Series(["=1+1", "1.50"])).write_csv("new.csv")
        lines = command("score model new.csv --keep score").out.splitlines()
        assert [line.split(",")[0] for line in lines] == ["input_score", "'=1+1", "1.50"]

    def test_a_bad_row_late_in_the_file_leaves_the_old_output(self, command, monkeypatch):
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 3000)
        Path("s.csv").write_text("old")
        with Path("loans.csv").open("a") as stream:
            stream.write("1,50,lots,own,1,bad\n")
        assert_refused(command(f"{SCORE} --out s.csv --force"), "'lots' on line 402")
        assert Path("s.csv").read_text() == "old"
        assert not list(Path().glob(".*"))

    def test_only_scores_are_replaced_unless_forced(self, command):
        shutil.copy("loans.csv", "other.csv")
        assert_refused(command(f"{SCORE} --out other.csv"), "another kind.*--force")
        assert Path("other.csv").read_text() == Path("loans.csv").read_text()
        assert command(f"{SCORE} --keep id --out other.csv --force").status == 0
        assert command(f"{SCORE} --out other.csv").status == 0
        assert Path("other.csv").read_text() == command(SCORE).out

    def test_bins_replace_only_bins(self, command):
        binning = "bin loans.csv --target status --out"
        assert_refused(command(f"{binning} model/model.json"), "another kind.*--force")
        assert [command(f"{binning} bins.json").status for _ in range(2)] == [0, 0]

    def test_another_fit_keeps_the_earlier_model_and_report(self, command):
        earlier = [Path("model", name).read_bytes() for name in ("model.json", "report.html")]
        assert "model.1.json" in command(f"{FIT} --max-rules 1").err
        kept = [Path("model", name).read_bytes() for name in ("model.1.json", "report.1.html")]
        assert kept == earlier

    @pytest.mark.parametrize("out", ["loans.csv", "model/../model/model.json"])
    def test_an_output_never_replaces_an_input(self, command, out):
        before = Path(out).read_bytes()
        assert_refused(command(f"{SCORE} --out {out}"), "replace an input")
        assert Path(out).read_bytes() == before

    def test_drift(self, command, loans):
        loans.with_columns(pl.col("debt") * 3).write_csv("later.csv")
        moved = dict(command("drift model later.csv --format csv").table()["column", "psi"].rows())
        assert moved["debt"] > 0.25 > 0.01 > moved["home"]


def test_models_saved_from_python_score_too(command, loans):
    numbers, y = loans.select("debt", "noise"), loans["status"]
    padded = loans.select("debt", home=" " + pl.col("home"))
    numbers.write_csv("numbers.csv")
    for model, X, file in [
        (make_pipeline(StandardScaler(), coarsely.Calf()), numbers, "loans.csv"),
        (make_pipeline(coarsely.Chi2Binning(encode="woe"), coarsely.Calf()), padded, "loans.csv"),
        (coarsely.Scorecard(), padded, "loans.csv"),
        (coarsely.CalfCV(), numbers.to_numpy(), "numbers.csv"),
    ]:
        coarsely.save(model.fit(X, y), "m.json")
        found = command("score m.json", file).table()["probability"]
        np.testing.assert_array_equal(found, model.predict_proba(X)[:, 0])  # that of bad
    assert_refused(command("score m.json loans.csv"), "2 columns with no names")


def test_screen_in_each_format(command, loans):
    table = command("screen loans.csv --target status --format csv").table()
    observed = loans.to_pandas().value_counts(["home", "status"]).unstack()
    assert table.filter(column="home")["p"].item() == pytest.approx(chi2_contingency(observed)[1])
    assert set(table.filter("important")["column"]) == {"income", "debt", "home"}
    assert table["p"].is_sorted()
    assert (
        json.loads(command("screen loans.csv --target status --format json").out)
        == table.to_dicts()
    )
    lines = command("screen loans.csv --target status --top 2").out.splitlines()
    assert [line.split()[0] for line in lines[2:]] == table["column"][:2].to_list()


@pytest.mark.parametrize(
    "method", ["chi2", "optimal", "tree", "isotonic", "kmeans", "equal-width", "equal-frequency"]
)
def test_bin_counts_every_row_once(command, loans, method):
    line = f"bin loans.csv --target status --drop id --method {method} --max-bins 3 --format csv"
    table = command(line, "--out", "bins.json").table()
    totals = table.group_by("column").agg(pl.sum("count", "events"), pl.max("code"))
    assert totals["count", "events"].rows() == [(400, (loans["status"] == "bad").sum())] * 4
    assert totals["code"].max() <= 3
    assert coarsely.load("bins.json").transform(loans).shape == (400, 4)


def test_escape_codes_and_markup_stay_text(command, loans):
    name = "[red]\x1b]0;x\x07\x9b2J"
    loans.rename({"debt": name}).with_columns(home=pl.col("home") + "\x1b[2J").write_csv(
        "loans.csv"
    )
    for line in [
        f"{FIT} --max-rules 3",
        "bin loans.csv --target status",
        "screen loans.csv --target zzz",
    ]:
        result = command(line)
        assert not re.search("[\x07\x1b\x9b]", result.out + result.err)
        assert "[red]\\x1b" in result.out + result.err


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit absent.csv --target y", "absent.csv: No such file"),
        ("fit loans.csv --target staus", "Did you mean 'status'"),
        ("fit loans.csv --target status --positive ugly", "no label 'ugly'.*'good'"),
        ("fit loans.csv --target status --drop status", "is the target"),
        ("fit loans.csv --target status --missing bad", "only one class"),
        ("fit loans.csv --target status --missing bad --missing good", "empty in every row"),
        ("fit loans.csv --target status --out loans.csv", "is a file"),
        ("fit loans.csv --target status --text home --model scorecard", "CALF"),
        ("fit loans.csv", "--target"),
        ("bin loans.csv", "needs --target"),
        ("bin loans.csv --target status --out loans.csv", "replace an input"),
        ("bin loans.csv --target status --out no/such/bins.json", "bins.json: No such file"),
        ("screen loans.csv --target status --alpha 2", "alpha must be"),
        ("score loans.csv loans.csv", "not a model file"),
        ("demo --out .", "in use"),
    ],
)
def test_bad_input_is_status_2_and_one_message(command, line, words):
    assert_refused(command(line), words)


def test_the_demo_overwrites_nothing(command):
    Path("coarsely-demo").mkdir()
    Path("coarsely-demo/model.json").write_text("mine")
    result = command("demo")
    assert result.status == 0
    assert "Positive class: diagnosis = malignant" in result.out
    assert Path("coarsely-demo/model.json").read_text() == "mine"
    scores = pl.read_csv("coarsely-demo-2/scores.csv")
    assert (scores["prediction"] == scores["diagnosis"]).mean() > 0.9


def test_levels_in_another_letter_case_score_alike(command, loans):
    loans.write_csv("loans.csv")
    loans.with_columns(pl.col("home").str.to_uppercase()).write_csv("loud.csv")
    assert "home" in command("fit loans.csv --target status --out card").out
    assert command("score card loud.csv").table().equals(command("score card loans.csv").table())
