"""Which of two classes is the event: the one whose risk a model gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from coarsely.core.checks import refuse
from coarsely.data.categories import level_text
from coarsely.data.levels import tidy

_EVENTS = {"yes", "y", "true", "t", "bad", "case", "default", "fraud", "malignant", "dead", "died"}
_EVENTS |= {"positive", "pos", "spam", "churn", "event", "ja", "oui", "si"}
_NON_EVENTS = {"no", "n", "false", "f", "0", "-1", "none", "control", "normal", "healthy", "benign"}
_NON_EVENTS |= {"negative", "neg", "alive", "other"}


@dataclass(frozen=True)
class Event:
    """What a model gives the risk of, or the amount that it predicts.

    Attributes:
        classes: The two labels, in the order of `classes_`. An amount has none.
        position: Which of them is the event.
        target: The name of the column that held them, if it had one.
    """

    classes: tuple[Any, ...]
    position: int
    target: str | None = None

    @property
    def label(self) -> Any:
        return self.classes[self.position] if self.classes else str(self)

    def __str__(self) -> str:
        if not self.classes:
            return self.target or "amount"
        return f"{self.target} = " * bool(self.target) + level_text(self.label)


def amount_named(target: Any) -> Event:
    return Event((), 0, target if isinstance(target, str) and target else None)


def choose_event(
    classes: Sequence[Any], positive: Any, sizes: Callable[[], Any], target: Any = None
) -> Event:
    """Take the label that `positive` names, or choose one of the sorted `classes`.

    The choice is the label that sounds like an event, or the one beside a label that does not, or
    else the rarer one. Only then is `sizes` asked for the rows of each.
    """
    if positive is None:
        words = list(map(_word, classes))
        non_events = _NON_EVENTS - {"f"} if "m" in words else _NON_EVENTS  # F beside M is a sex
        first, second = ((word in _EVENTS) - (word in non_events) for word in words)
        if first == second:
            second, first = sizes()
        position = int(second >= first)
    elif (found := find_label(classes, positive)) is None:
        refuse("positive", f"one of the labels {list(classes)}", positive)
    else:
        position = found
    return Event(tuple(classes), position, target if isinstance(target, str) and target else None)


def find_label(classes: Sequence[Any], wanted: Any) -> int | None:
    """Find a label by its exact name, or in another letter case, or as the same number."""
    for spell in (level_text, _word, _as_number):
        spelled = list(map(spell, classes))
        if spell(wanted) in spelled:
            return spelled.index(spell(wanted))
    return None


def label_spellings(labels: Sequence[Any]) -> dict[str, str]:
    """Map Yes and YES to the first such label, but leave A and a if they are the only two."""
    firsts: dict[str, str] = {}
    texts = [label for label in labels if isinstance(label, str)]
    same = {label: firsts.setdefault(label.casefold(), label) for label in texts}
    if list(map(len, firsts)) == [1]:
        return {}
    return {label: first for label, first in same.items() if label != first}


def _word(label: Any) -> str:
    return tidy(level_text(label)).casefold()


def _as_number(label: Any) -> str:
    return _word(int(label) if isinstance(label, bool) else label)
