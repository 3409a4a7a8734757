import tomllib
from pathlib import Path

import pytest

import coarsely

FLAGS = "--max-rules 6 --pdo 20 --base-score 500 --require NOISE --drop id --missing 7"
FLAGS += " --direction debt=increasing --special income=-1,-2 --order home=own,family,rent"
BY_HAND = """
file = "../loans.csv"
target = "status"
max_rules = 6
pdo = 20
base-score = 500
require = "NOISE"
drop = ["id"]
missing = [7]
direction = { debt = "increasing" }
special = { income = [-1, -2] }
order = { home = ["own", "family", "rent"] }
"""


@pytest.fixture(autouse=True)
def file(command, loans):
    loans.write_csv("loans.csv")


def test_a_fit_is_repeated_from_its_settings(command):
    assert command(f"fit loans.csv --target status --out a {FLAGS}").status == 0
    model = coarsely.load("a/model.json")
    assert (model.required, model.directions) == (["noise"], {"debt": "increasing"})
    assert (model.pdo, model.base_score, model.special_values) == (20, 500, {"income": [[-1, -2]]})
    assert tomllib.loads(Path("a/fit.toml").read_text())["file"] == "../loans.csv"
    Path("a/mine.toml").write_text(BY_HAND)
    for settings in "fit", "mine":
        assert command(f"fit --settings a/{settings}.toml --out {settings}").status == 0
        assert Path(settings, "model.json").read_text() == Path("a/model.json").read_text()
    assert command("fit --settings a/fit.toml --max-rules 2 --out b").status == 0
    assert coarsely.load("b/model.json").max_rules == 2


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("max-rulez = 3", "'max-rulez' is not an option"),
        ("max-rules = ", "not TOML"),
        ("max-rules = 2.5", "max-rules"),
        ('model = "calf"\npdo = 20', "--pdo does not apply"),
    ],
)
def test_bad_settings_are_named(command, text, words):
    Path("bad.toml").write_text(text)
    result = command("fit loans.csv --target status --settings bad.toml")
    assert result.status == 2
    assert words in result.err


def test_calf_adds_and_subtracts_standardised_columns(command):
    result = command("fit loans.csv --target status --model calf --objective t --permutations 19")
    lines = [line.split()[:2] for line in result.out.splitlines()]
    assert all(term in lines for term in (["+1", "debt"], ["-1", "income"], ["+1", "home"]))
    assert "p = 0.05" in result.out
