"""The workbook, read back by another library."""

import zipfile

import numpy as np
import polars as pl
import pytest

from coarsely import InputError, Scorecard, StandardizedCalf, WoeScorecard, to_xlsx
from tests.export.tables import X, Y

LABELS = [0, 1] * 40 + [1, 0] * 10


def sheets_of(model, path):
    to_xlsx(model, path)
    return pl.read_excel(path, sheet_id=0, infer_schema_length=None)


def test_a_card(tmp_path):
    table = X.select("amount", "branch", "opened")
    card = Scorecard(pdo=20).fit(table, Y)
    sheets, model = sheets_of(card, tmp_path / "card.xlsx"), card.model_
    lines = [("Start from", model.offset), *((rule.text, rule.points) for rule in model.rules)]
    assert sheets["Card"].rows() == lines
    risks = dict(sheets["Risk"].rows())
    np.testing.assert_allclose([risks[total] for total in card.points(table)], card.risk(table))
    by_column = sheets["Bins"].group_by("Column").agg(pl.sum("Rows", "Events"))
    assert set(by_column.rows()) == {(name, len(Y), Y.sum()) for name in table.columns}
    earned = (sheets["Bins"]["Rows"] * sheets["Bins"]["Points"]).sum()
    assert earned == (card.points(table) - model.offset).sum()


def test_calf(tmp_path):
    model = StandardizedCalf().fit(X.select("amount", "branch"), Y).model_
    terms = sheets_of(model, tmp_path / "calf.xlsx")["Terms"]
    assert terms["Term"].to_list() == list(map(str, model.terms))
    np.testing.assert_allclose(terms.drop("Term"), model.formula, 1e-15)


@pytest.mark.parametrize("name", ["=1+1", "{=A1}", "+x", "https://example.com", "007"])
def test_users_text_stays_text(tmp_path, name):
    card = Scorecard().fit(pl.DataFrame({name: [1, 2] * 50}), LABELS)
    assert set(sheets_of(card, tmp_path / "card.xlsx")["Bins"]["Column"]) == {name}
    with zipfile.ZipFile(tmp_path / "card.xlsx") as book:
        pages = [book.read(part) for part in book.namelist() if "worksheets" in part]
    assert not any(b"<f" in page or b"<hyperlink" in page for page in pages)


def test_a_text_too_long_for_a_cell_is_refused(tmp_path):
    card = Scorecard().fit(pl.DataFrame({"x" * 40_000: [1, 2] * 50}), LABELS)
    with pytest.raises(InputError, match="cannot hold"):
        to_xlsx(card, tmp_path / "card.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_woe_card_has_the_bins_that_earned_its_points_and_its_reason_codes(tmp_path):
    card = WoeScorecard().fit(X.select("amount"), Y).set_reason_codes({"amount": ("07", "Low")})
    sheets, table = sheets_of(card, tmp_path / "card.xlsx"), card.table("amount")
    assert sheets["Bins"]["Bin"].to_list() == table["bin"].to_list()
    np.testing.assert_allclose(sheets["Bins"]["WoE"], table["woe"])
    assert sheets["Reasons"].rows() == [("amount", "07", "Low")]
