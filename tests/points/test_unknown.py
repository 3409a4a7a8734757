"""What a card keeps in order to tell new levels from rare ones."""

import numpy as np
import pandas as pd
import pytest

import coarsely as co

CARDS = [co.Scorecard, co.WoeScorecard, co.TableCalf]


def referrals(rows_each):
    """Most rows have no referrer. The others name a person, and are riskier."""
    names = ["nobody"] * 600 + ["agency"] * 300 + [f"person {i // rows_each}" for i in range(450)]
    y = np.random.default_rng(0).random(1350) < np.repeat([0.1, 0.4, 0.6], [600, 300, 450])
    return pd.DataFrame({"referrer": names}), y


@pytest.mark.parametrize("card", CARDS)
@pytest.mark.parametrize("rows_each", [1, 3])
def test_identifiers_among_common_levels_are_not_saved(card, rows_each, tmp_path):
    X, y = referrals(rows_each)
    with pytest.warns(co.CoarselyWarning, match="may be identifiers"):
        model = card(unknown="error").fit(X, y)
    co.save(model, tmp_path / "card.json")
    assert "person" not in (tmp_path / "card.json").read_text()
    assert model.risk([{"referrer": "a stranger"}]) == model.risk(X[-1:])


def test_identifiers_in_an_ordered_column_are_not_saved(tmp_path):
    X, y = referrals(1)
    model = co.Scorecard().fit(X.astype(pd.CategoricalDtype(X["referrer"].unique(), True)), y)
    co.save(model, tmp_path / "card.json")
    assert model.used_columns_ and "person" not in (tmp_path / "card.json").read_text()


@pytest.mark.parametrize("card", CARDS)
def test_a_few_rare_levels_are_told_from_new_ones(card):
    X, y = referrals(15)
    model = card(unknown="error").fit(X, y)
    assert len(model.risk(X)) == len(X)
    with pytest.raises(co.InputError, match="never saw"):
        model.risk([{"referrer": "a stranger"}])


def test_a_card_that_refuses_new_values_can_be_cross_validated():
    X, y = referrals(450)
    X.loc[0, "referrer"], X.loc[1, "referrer"] = "seen once", None
    strict = co.evaluate(co.Scorecard(unknown="error"), X, y, repeats=1)
    assert strict.auc == co.evaluate(co.Scorecard(), X, y, repeats=1).auc > 0.7
