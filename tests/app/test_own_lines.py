import re
from pathlib import Path

import coarsely as co


def test_a_printed_card_is_edited_and_the_cost_is_told(command, loans):
    loans.write_csv("loans.csv")
    fit = "fit loans.csv --target status --max-rules 3"
    command(f"{fit} --out first")
    card = str(co.load("first/model.json"))
    Path("card.txt").write_text(card)
    status, out, _ = command(f"{fit} --rules card.txt")
    assert status == 0
    assert card in out
    assert "Your edits cost 0.000 of held-out AUC" in out

    Path("card.txt").write_text("noise >= 50\nnoise >= 80  ?\nhome = rent  +3")
    _, out, _ = command(f"{fit} --rules card.txt --out second")
    assert re.search(r"home = rent +\+3", out)
    assert float(re.search(r"Your edits cost (\S+)", out)[1]) > 0.05
    assert command("fit --settings second/fit.toml")[1] == out


def test_a_bad_line_is_shown(command, loans):
    loans.write_csv("loans.csv")
    Path("card.txt").write_text("home = boat  +2")
    status, _, err = command("fit loans.csv --target status --rules card.txt")
    assert status == 2
    assert "'home = boat'" in err


def test_all_that_fit_prints_can_be_given_back(command, loans):
    loans.write_csv("loans.csv")
    fit, cards = "fit loans.csv --target status --drop id --pdo 20 --max-rules 3", []
    for rules in "", "--rules card.txt", "--rules card.txt":
        status, out, _ = command(f"{fit} {rules}")
        assert status == 0
        Path("card.txt").write_text(out)
        cards.append(out.partition("Cross-validated")[0])
    assert len(set(cards)) == 1
