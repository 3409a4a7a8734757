import pytest

import coarsely as co


@pytest.mark.parametrize(
    ("line", "read"),
    [
        ("age >= 65      +2", {"age >= 65": 2}),
        ("age >= 65 -2", {"age >= 65": -2}),
        ("age >= 65\t2", {"age >= 65": 2}),
        ("age >= 65: +2", {"age >= 65": 2}),
        ("age >= 65  0", {"age >= 65": 0}),
        ("age >= 65 ?", {"age >= 65": None}),
        ("x >=  -3", {"x >=  -3": None}),
        ("x < 3, but not -9 or -8", {"x < 3, but not -9 or -8": None}),
        ("job = grade 3", {"job = grade 3": None}),
        ("Total >= 3  +1", {"Total >= 3": 1}),
        ("Start from 500", {"Start from": 500}),
        ("# age >= 65  +2", {}),
    ],
)
def test_a_line_is_parted_from_its_points(line, read, tmp_path):
    (path := tmp_path / "rules.txt").write_text(f"\ufeff{line}\r\n\r\n", encoding="utf-8")
    assert co.read_rules(path) == read


@pytest.mark.parametrize("line", ["a = 1  +2", "b = 1  +1.5"])
def test_a_bad_line_is_shown_with_its_number(line, tmp_path):
    (path := tmp_path / "rules.txt").write_text(f"a = 1\n{line}")
    with pytest.raises(co.InputError, match=f"Line 2 of .*'{line[:5]}"):
        co.read_rules(path)


def test_a_printed_card_of_amounts_or_of_times_reads_back(tmp_path):
    X, times = [[0], [1], [2], [3]] * 100, [9, 7, 2, 1] * 90 + [1, 2, 7, 9] * 10
    amounts = co.ScorecardRegressor().fit(X, [1000 * time - 4000 for time in times])
    for card in amounts, co.SurvivalScorecard().fit(X, [[1, time] for time in times]):
        (path := tmp_path / "rules.txt").write_text(str(card))
        assert co.read_rules(path) == {rule.text: rule.points for rule in card.model_.rules} != {}
