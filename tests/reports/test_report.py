"""The report that `coarsely fit` writes, opened in headless Chromium."""

import datetime as dt
import json

import numpy as np
import polars as pl
import pytest

import coarsely
from coarsely.app.main import run
from coarsely.validation.evaluation import evaluate

SCRIPT, UNUSED = "<script>", "</script><script>window.ran = 1</script>"
LEVELS = ["<img src=x onerror='window.ran = 1'>", "a \"b\" & 'c'", "{{ 7 * 7 }}", "rent"]
START = dt.datetime(2020, 1, 1)

SCORE_CASES = """cases => cases.map((values) => {
    document.querySelectorAll(".field").forEach((field, j) => {
        const options = [...(field.options ?? [])];
        const named = (text) => options.find((option) => option.textContent === text);
        const chosen = named(values[j] ?? "(missing)") ?? named("(any other)");
        if (chosen) chosen.selected = true;
        else field.value = values[j] ?? "";
        field.dispatchEvent(new Event("input", { bubbles: true }));
    });
    return ["total", "risk"].map((id) => Number(document.getElementById(id).title));
})"""


def applicants(n, seed=0):
    chance = np.random.default_rng(seed)
    amount, home, flag = chance.normal(size=n), chance.integers(0, 4, n), chance.integers(0, 2, n)
    day, minute = chance.integers(0, 900, n), chance.integers(0, 600, n)
    risk = amount + 2 * (home % 2) + 2 * flag + day / 300 + minute / 200 - 5
    frame = pl.DataFrame(
        {
            SCRIPT: amount,
            "home": [LEVELS[k] for k in home],
            "flag": flag > 0,
            "opened": [START.date() + dt.timedelta(int(k)) for k in day],
            "seen": [START + dt.timedelta(minutes=int(k)) for k in minute],
        }
    )
    frame = pl.DataFrame(c.scatter(np.flatnonzero(chance.random(n) < 0.05), None) for c in frame)
    unused = {"id": pl.Series([f"person-{i}" for i in range(n)]), UNUSED: 1, "note": 2}
    return frame.with_columns(**unused, bad=pl.Series(risk + chance.logistic(size=n) > 0))


def fit(folder, frame, *options):
    frame.write_parquet(source := folder / "rows.parquet")
    assert run(["fit", str(source), "--target", "bad", "--out", str(folder), *options]) == 0
    return coarsely.load(folder / "model.json")


def assert_form_agrees(page, model, frame, names):
    def typed(value):
        return (
            value.isoformat()
            if isinstance(value, dt.date)
            else None
            if value is None
            else str(value)
        )

    cases = [list(map(typed, row)) for row in frame.select(names).rows()]
    totals, risks = np.transpose(page.evaluate(SCORE_CASES, cases))
    np.testing.assert_allclose(totals, model.points(frame), 0, 1e-12)
    np.testing.assert_allclose(risks, model.risk(frame), 1e-12)


def new_cases(model):
    """Random rows, led by values on and beside each cut, and by values never seen."""
    frame, first = applicants(400, seed=1), {"home": ["unseen"]}
    for name, bins in zip(model.used_columns_, model.training_.bins.values(), strict=True):
        if name == SCRIPT:
            first[name] = [*bins.cuts, *np.nextafter(bins.cuts, -np.inf), -999.0, 1e300]
        elif name in ("opened", "seen"):
            seconds = [round(cut * 86400) + step for cut in bins.cuts for step in (-1, 0)]
            first[name] = [dt.datetime(1970, 1, 1) + dt.timedelta(seconds=s) for s in seconds]
    return frame.with_columns(
        pl.concat([pl.Series(name, values).cast(frame[name].dtype), frame[name]]).head(400)
        for name, values in first.items()
    )


@pytest.mark.parametrize("kind", ["scorecard", "binned-calf"])
def test_the_whole_report(visit, tmp_path, kind):
    frame = applicants(2000)
    model = fit(tmp_path, frame, "--model", kind, "--drop", "note")
    page = visit(tmp_path)
    assert set(model.used_columns_) == {SCRIPT, "home", "flag", "opened", "seen"}
    cells = page.locator("#card td").all_text_contents()
    assert cells == [
        text for rule in model.model_.rules for text in (rule.text, f"{rule.points:+d}")
    ]
    assert page.locator("label span").all_text_contents() == model.used_columns_
    assert_form_agrees(page, model, new_cases(model), model.used_columns_)

    risks = dict(model.risk_table().select("points", "risk").rows())
    shown = [page.locator(f".risks {tag}").all_text_contents() for tag in ("dt", "dd")]
    for total, text in list(zip(*shown, strict=True))[1:-1]:
        assert float(text.strip("<>%")) == pytest.approx(100 * risks[int(total)], abs=0.1)
    result = evaluate(model, frame.drop("bad", "note"), frame["bad"])
    for name in "auc", "ks", "brier":
        assert page.inner_text(f"#{name}") == f"{getattr(result, name):.3f}"
    assert page.locator(".charts").first.locator(".scatterlayer .trace").count() == 5
    for table in page.locator(".bins").all():
        counts = table.locator("td:nth-child(2)").all_text_contents()
        assert sum(int(count.replace(",", "")) for count in counts) == 2000
    assert page.locator(".bins").count() == 5
    reasons = page.locator("#left-out tbody tr").all_inner_texts()
    assert [(row.split()[0], row.split("\t")[1].strip()) for row in reasons] == [
        ("Identifier:", "id"),
        ("Constant:", UNUSED),
        ("Left", "note"),
    ]
    assert json.loads((tmp_path / "model.json").read_text())["checksum"] in page.inner_text("main")


def test_the_form_with_special_values_on_the_credit_scale(visit, tmp_path):
    frame = applicants(2000)
    coded = (pl.int_range(2000) % 4 == 0) & pl.col("bad")
    frame = frame.with_columns(pl.when(coded).then(-999).otherwise(SCRIPT).alias(SCRIPT))
    model = coarsely.Scorecard(pdo=20, special_values=[-999, np.inf])
    model.fit(frame.drop("bad"), frame["bad"])
    coarsely.report(model, tmp_path / "report.html")
    page = visit(tmp_path)
    assert f"{SCRIPT!r} = -999" in page.inner_text("#card")
    assert_form_agrees(page, model, new_cases(model), model.used_columns_)
    field = page.get_by_label(SCRIPT)
    field.clear()
    field.press_sequentially("1e")  # not a number, and not missing either
    assert page.inner_text("#total") == "?"


def test_words(visit, tmp_path):
    chance = np.random.default_rng(0)
    words = ["Stale", "fresh!", "CAFÉ", "ﬁne", "tea", "don't", "<script>", "नमस्ते", "x_1"]
    texts = [" ".join(chance.choice(words, chance.integers(1, 8))) for _ in range(300)]
    bad = [sum(word in text for word in ("Stale", "CAFÉ", "ﬁne", "नमस्ते")) > 1 for text in texts]
    frame = pl.DataFrame({"review": texts, "bad": bad})
    model = fit(tmp_path, frame, "--text", "review")
    page = visit(tmp_path)
    assert {"café", "fine", "नमस्ते"} <= set(model.words_)
    assert page.locator("#card td:first-child").all_text_contents() == list(model.words_)
    assert_form_agrees(page, model, frame.clear(1).vstack(frame), ["review"])


@pytest.mark.parametrize(
    ("x", "bad", "warning"),
    [
        ([1] * 40, [0, 1] * 20, "no better than chance"),
        (range(40), [1] + [0] * 39, "one class has a single row"),
        ([0, 1] * 20, [0, 1] * 20, "Likely leak"),
    ],
)
def test_warnings(visit, tmp_path, capsys, x, bad, warning):
    fit(tmp_path, pl.DataFrame({"x": x, "bad": bad}))
    page = visit(tmp_path)
    shown, printed = page.locator(".warning").all_text_contents(), "".join(capsys.readouterr())
    assert warning in shown[0] and all(text in printed for text in shown)
    assert page.inner_text("#risk").endswith("%")


def test_the_page_holds_no_rows(tmp_path):
    sizes = []
    for n_rows in 1_000, 30_000:
        frame = applicants(n_rows)
        fit(tmp_path, frame)
        page = (tmp_path / "report.html").read_text("utf-8")
        own = page[: page.index("</main>")]
        values = [frame[SCRIPT].min(), frame[SCRIPT].max(), *frame[SCRIPT].drop_nulls()[:500]]
        assert "person-" not in own
        assert not [value for value in values if str(value)[:10] in own]
        sizes.append(len(own))
    assert sizes[1] < 1.2 * sizes[0]


def test_the_report_never_replaces_the_input(tmp_path):
    applicants(100).write_csv(source := tmp_path / "report.html")
    assert run(["fit", str(source), "--target", "bad", "--out", str(tmp_path)]) == 2
    assert source.read_text().startswith(SCRIPT)
