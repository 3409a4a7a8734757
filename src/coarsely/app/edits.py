"""What the lines of `fit --rules` cost, beside the card that the search makes by itself."""

import warnings
from collections.abc import Callable
from typing import Any

from sklearn.base import clone

from coarsely.core.errors import CoarselyWarning, InputError
from coarsely.models.card.scorecard import Scorecard
from coarsely.validation.evaluation import Evaluation


def cost_of_edits(
    card: Scorecard,
    accuracy: Evaluation,
    refit: Callable[[Any], Any],
    held_out: Callable[[Any], Evaluation | str],
) -> str:
    """Compare the held-out AUC of an edited card with that of an unedited one as long.

    A line that was copied from the search's card has seen the held-out rows, which flatters it.
    Such lines are therefore fixed on both sides, and a card pasted as it stands costs nothing.
    """
    own = clone(card).set_params(rules=None, max_rules=max(card.max_rules, len(card.rules_)))
    try:
        with warnings.catch_warnings(action="ignore", category=CoarselyWarning):  # said already
            searched = {rule.text: rule.points for rule in refit(clone(own)).model_.rules}
    except InputError as error:
        return f"There is no card without your lines to compare with. {error}"
    copied = {
        text: points if points == searched[text] else None
        for text, points in (card.rules or {}).items()
        if text in searched and points != 0
    }
    if isinstance(unedited := held_out(own.set_params(rules=copied)), str):
        return f"Without your lines: {unedited}"
    cost = round(unedited.auc, 3) - round(accuracy.auc, 3)
    text = (
        f"Your edits {'gain' if cost < 0 else 'cost'} {abs(cost):.3f} of held-out AUC: "
        f"{accuracy.auc:.3f} with them, and {unedited.auc:.3f} without."
    )
    if copied:
        text += "\nBoth are a little high, since the lines that you kept were chosen on all rows."
    return text
