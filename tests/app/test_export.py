"""`coarsely export`."""

import polars as pl
import pytest

import coarsely
from coarsely.app.main import run


@pytest.fixture
def card(tmp_path):
    frame = pl.DataFrame({"age": [20, 60] * 50})
    model = coarsely.Scorecard().fit(frame, [1, 0] * 40 + [0, 1] * 10)
    coarsely.save(model, tmp_path / "model.json")
    return model


@pytest.mark.parametrize("to", ["pmml", "python"])
def test_text_is_printed_or_saved(card, tmp_path, capsys, to):
    expected, out = getattr(coarsely, f"to_{to}")(card), tmp_path / "out"
    assert run(["export", str(tmp_path), "--to", to]) == 0
    assert capsys.readouterr().out == expected
    assert run(["export", str(tmp_path), "--to", to, "--out", str(out)]) == 0
    assert out.read_text("utf-8") == expected


def test_a_workbook_needs_a_file(card, tmp_path, capsys):
    assert run(["export", str(tmp_path), "--to", "xlsx"]) == 2
    assert "--out" in capsys.readouterr().err
    assert run(["export", str(tmp_path), "--to", "xlsx", "--out", str(tmp_path / "a.xlsx")]) == 0
    assert pl.read_excel(tmp_path / "a.xlsx")[0, 0] == card.rules_[0].text


@pytest.mark.parametrize("to", ["pmml", "python", "xlsx"])
def test_only_an_earlier_export_is_replaced(card, tmp_path, to):
    def export(name, *more):
        return run(["export", str(tmp_path), "--to", to, "--out", str(tmp_path / name), *more])

    pl.DataFrame({"age": [20]}).write_excel(tmp_path / "data.xlsx")
    data = (tmp_path / "data.xlsx").read_bytes()
    assert (export("model.json", "--force"), export("data.xlsx")) == (2, 2)
    assert (tmp_path / "data.xlsx").read_bytes() == data
    assert (export("data.xlsx", "--force"), export("data.xlsx")) == (0, 0)
