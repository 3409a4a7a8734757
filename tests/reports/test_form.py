"""The form reads a typed value as `coarsely score` does, or marks the field and gives no total."""

import numpy as np
import polars as pl
import pytest

import coarsely
from coarsely.app.main import run
from tests.outcomes import costs, follow_up, patients
from tests.saved_tables import make_case

PLAIN = {"rate": "13,99%", "amount": "3.601,73", "weight": "64,6 kg", "day": "07/10/2024"}
READ = {
    "rate": {"13.99%": "0.1399", "3,23 %": "0.0323", "99999999": "missing"},
    "amount": {
        "1.500": "1500",
        "3,23": "3.23",
        "13.990,0": "13990",
        "(131)": "-131",
        "?": "missing",
    },
    "weight": {"64,6 kg": "64.6", "90.50": "90.5", "99999999,0": "missing"},
    "day": {"07/10/2024": "7 October 2024", "2024-02-29": "29 February 2024"},
}
MARKED = {
    "rate": ["13.99", "13,99 kg"],
    "amount": ["12%", "1,2,3", "(5", "many"],
    "weight": ["140 lb"],
    "day": ["31/02/2024", "7/10/24", "2024"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, chance, n = tmp_path_factory.mktemp("form"), np.random.default_rng(0), 3000
    rate, amount, weight, day = chance.uniform([1, -500, 50, 0], [25, 5000, 100, 365], (n, 4)).T
    risk = rate / 6 - amount / 1400 + weight / 12 + day / 90 - 8.5 + chance.logistic(size=n)
    german = str.maketrans(",.", ".,")
    table = {
        "rate": [f"{value:.2f}%".translate(german) for value in rate],
        "amount": [f"{value:,.2f}".translate(german) for value in amount],
        "weight": [f"{value:.1f} kg".translate(german) for value in weight],
        "day": pl.Series(np.datetime64("2024-01-01") + day.astype(int)).dt.strftime("%d/%m/%Y"),
        "bad": risk > 0,
    }
    pl.DataFrame(table).write_csv(folder / "rows.csv", separator=";")
    options = ["--target", "bad", "--missing", "99999999", "--out", folder]
    assert run(list(map(str, ["fit", folder / "rows.csv", *options]))) == 0
    return folder


def fill(page, case):
    for name, text in case.items():
        page.get_by_label(name).fill(text)


def test_a_value_gets_the_commands_score_and_is_said_back(visit, folder):
    page = visit(folder)
    assert {"rate (%)", "weight (kg)"} < set(page.locator("label span").all_text_contents())
    for name, texts in READ.items():
        for text, said in texts.items():
            fill(page, case := PLAIN | {name: text})
            pl.DataFrame([case]).write_csv(source := folder / "case.csv", separator=";")
            assert run(["score", str(folder), str(source), "--out", str(folder / "s.csv")]) == 0
            assert int(page.inner_text("#total")) == pl.read_csv(folder / "s.csv")["score"].item()
            assert page.locator("label", has_text=name).inner_text().endswith(f"Read as {said}")


def test_an_unclear_value_is_marked_and_gives_no_total(visit, folder):
    page = visit(folder)
    for name, texts in MARKED.items():
        for text in texts:
            fill(page, PLAIN | {name: text})
            assert page.locator(".field:invalid").input_value() == text
            assert (page.inner_text("#total"), page.inner_text("#risk")) == ("?", "?")


TYPE_IN = """rows => rows.map((cells) => {
    document.querySelectorAll(".field").forEach((field, j) => {
        const options = [...(field.options ?? [])].map((option) => option.textContent);
        if (options.length) field.selectedIndex = options.indexOf(cells[j]);
        else field.value = cells[j];
        field.dispatchEvent(new Event("input", { bubbles: true }));
    });
    return document.getElementById("total").value;
})"""


@pytest.mark.parametrize("seed", [0, 1, 4])
def test_a_random_files_cells_get_its_totals(visit, tmp_path, seed):
    case = make_case(seed, tmp_path, "--max-rules", "14")
    schema, typed = case.model.schema_, []
    for name in case.model.used_columns_:
        if schema.kind(name) == "category":
            levels = schema.levels[name]
            read = levels.read(case.cells[name].to_list(), schema.notation.missing)
            typed.append(
                [
                    {None: "(missing)"}.get(x, x if x in levels.names else "(any other)")
                    for x in read
                ]
            )
        elif schema.kind(name) == "boolean":
            typed.append(
                case.clean[name].cast(str).str.to_titlecase().fill_null("(missing)").to_list()
            )
        elif name == "opened" and {"b", "p"} & set(case.form.moment):  # the form takes no words
            typed.append(case.clean[name].dt.strftime("%F %T").fill_null("").to_list())
        else:
            typed.append(case.cells[name].to_list())
    totals = visit(case.folder).evaluate(TYPE_IN, list(zip(*typed, strict=True)))
    assert totals == list(map(str, case.totals))


@pytest.mark.parametrize("is_amount", [False, True])
def test_the_form_gives_an_amount_and_the_risk_by_each_horizon(visit, tmp_path, is_amount):
    (X, truth), row = patients(800), pl.DataFrame({"age": [70], "stage": "late", "noise": 0.0})
    if is_amount:
        card = coarsely.ScorecardRegressor(2).fit(X, y := costs(truth))
        expected = {"risk": card.predict(row)}
    else:
        card = coarsely.SurvivalScorecard(2, horizons=[2, 5]).fit(X, y := follow_up(truth))
        expected = {"probability_2": card.risk(row, 2), "risk": card.risk(row, 5)}
    coarsely.report(card, tmp_path / "report.html", coarsely.validate(card, X, y))
    page = visit(tmp_path)
    page.locator("input.field").fill("70")
    page.locator("select.field").select_option("late")
    for name, value in expected.items():
        assert float(page.locator(f"#{name}").get_attribute("title")) == pytest.approx(value[0])
