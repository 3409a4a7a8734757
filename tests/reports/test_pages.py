"""`coarsely.report` from Python, for each kind of object and result, in headless Chromium."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import coarsely

AGE = "עמודה"
TRADES = [f"a trade with a rather long name, number {k}" for k in range(24)]

BOXES = """() => [...document.querySelectorAll(".chart")].map((chart) => {
    const [own, drawn] = [chart, chart.querySelector("svg")].map((e) => e.getBoundingClientRect());
    return drawn.width / own.width;
})"""


def people(n, seed):
    chance = np.random.default_rng(seed)
    trade, age, debt = (
        chance.integers(0, 24, n),
        chance.uniform(18, 90, n),
        chance.lognormal(9, 1, n),
    )
    X = pd.DataFrame({AGE: age, "debt": debt, "trade": np.take(TRADES, trade)})
    risk = 2 * (trade % 2) + age / 20 + np.log(debt) - 14 + chance.logistic(size=n)
    return X, pd.Series(risk > 0, name="bad")


X, Y = people(4000, 0)
NEW = people(1500, 1)


@pytest.fixture(scope="module")
def card():
    return coarsely.Scorecard(pdo=40).fit(X, Y)


@pytest.fixture
def opened(visit, tmp_path):
    def opened(obj, *results):
        coarsely.report(obj, tmp_path / "report.html", *results)
        return visit(tmp_path)

    return opened


def test_a_card_with_its_validation(opened, card):
    result = coarsely.validate(card, *NEW, by=np.resize(["<b>a</b>", AGE], 1500))
    page = opened(card, result, coarsely.drift(card, NEW[0]))
    assert page.inner_text("#auc") == f"{result.auc:.3f}"
    text = page.inner_text("main")
    assert "<b>a</b>" in text and text.count(AGE) == text.count(f"\u2067{AGE}\u2069") > 3
    low, high = card.model_.lowest_and_highest
    assert high - low > 100
    assert page.locator(".risks dt").all_text_contents() == list(map(str, range(low, high + 1)))

    trades = page.locator(".bins", has_text="trade").inner_text()
    assert all(f"'{trade}'" in trades for trade in TRADES)
    debts = page.locator(".bins", has_text="debt").locator("tbody tr").all_inner_texts()
    cuts = card.model_.bins[1].cuts
    assert len(debts) == len(cuts) + 1 < card.training_.bins[1].n_bins
    counts = [int(row.split("\t")[1].replace(",", "")) for row in debts]
    assert counts == np.bincount(cuts.searchsorted(X["debt"], side="right")).tolist()


def test_charts_fit_the_paper_when_printed_from_a_narrow_window(opened, card):
    page = opened(card, coarsely.validate(card, *NEW))
    page.set_viewport_size({"width": 600, "height": 800})
    for _ in range(100):  # wait_for_function needs eval, which the page's policy forbids
        if page.evaluate(BOXES) == pytest.approx([1] * 4, abs=0.02):
            break
        page.wait_for_timeout(50)
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.evaluate(BOXES) == pytest.approx([1] * 4, abs=0.02)
    page.emulate_media(media="screen")
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert page.evaluate(BOXES) == pytest.approx([1] * 4, abs=0.02)


def test_calf_behind_a_step_that_no_file_can_hold(opened):
    model = make_pipeline(FunctionTransformer(), coarsely.StandardizedCalf(max_features=4))
    test = coarsely.permutation_test(model, X[:200], Y[:200], n_permutations=3)
    page = opened(model.fit(X, Y), coarsely.validate(model, *NEW), test)
    value, text = model[-1].model_, page.inner_text("main")
    assert page.locator("#card tbody tr").count() == len(value.terms)
    assert "FunctionTransformer" in text and "checksum" not in text and str(test) in text
    page.fill("#look-up", "0.7")
    assert page.inner_text("#looked-up") == f"{value.link(0.7):.1%}"


def test_a_bare_model(opened, card):
    page = opened(card.model_)
    assert page.locator("[data-rule]").count() == len(card.model_.rules)
    assert page.locator(".bins").count() == 0 and page.inner_text("#risk").endswith("%")


@pytest.mark.parametrize("y", [Y, None])
def test_a_binner(opened, y):
    binner = coarsely.EqualFrequencyBinning(4) if y is None else coarsely.TreeBinning()
    page = opened(binner.fit(X, y))
    text = page.inner_text("main")
    assert page.locator(".chart").count() == 3 and all(f"'{trade}'" in text for trade in TRADES)
    assert all(label in text for label in binner.table("debt")["bin"])


def test_a_network(opened):
    x = np.random.default_rng(0).normal(size=301)
    series = pd.DataFrame({"cause": x[1:], "effect": x[:-1]})
    assert "1 link" in opened(coarsely.InformationNetwork().fit(series)).inner_text("main")


def test_what_cannot_be_shown_is_named_and_writes_nothing(card, tmp_path):
    path = tmp_path / "report.html"
    for arguments, message in [
        ((card, path, 3), "cannot show a int"),
        ((X, path), "DataFrame has no points"),
        ((card, coarsely.drift(card, X)), "path must be"),
    ]:
        with pytest.raises(coarsely.InputError, match=message):
            coarsely.report(*arguments)
    assert not path.exists()
