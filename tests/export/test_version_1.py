"""Cards of version 1 score, explain and print as the release that saved them did."""

import json

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import coarsely
from coarsely.app.main import run
from tests.export.saved_models import FOLDER

PINNED = FOLDER / "from_commands"
each_card = pytest.mark.parametrize("name", ["card", "binned_calf", "credit_scale"])


@each_card
@pytest.mark.parametrize("saved_again", [False, True])
def test_score_gives_what_it_gave(name, saved_again, tmp_path):
    path, out = PINNED / f"{name}.json", tmp_path / "scores.csv"
    assert json.loads(path.read_text())["version"] == 1
    if saved_again:
        coarsely.save(coarsely.load(path), path := tmp_path / "model.json")
    line = ["score", path, PINNED / "rows.csv", "--reasons", 2, "--out", out]
    assert run(list(map(str, line))) == 0
    assert_frame_equal(pl.read_csv(out), pl.read_csv(PINNED / f"{name}.scores.csv"), rel_tol=1e-14)


@each_card
def test_python_gives_what_score_gave(name):
    model, scores = (
        coarsely.load(PINNED / f"{name}.json"),
        pl.read_csv(PINNED / f"{name}.scores.csv"),
    )
    rows = pl.read_csv(PINNED / "rows.csv", infer_schema=False)
    assert model.points(rows).tolist() == scores["score"].to_list()
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], scores["probability"], 1e-14)
    assert (model.classes_.tolist() == ["good", "bad"]) == (name != "credit_scale")
    printed = (PINNED / f"{name}.txt").read_text().split()
    lines = [word for rule in model.rules_ for word in f"{rule.text} {rule.points:+d}".split()]
    assert " ".join(lines) in " ".join(printed)
