"""The lines of a model that adds up by hand, and their wording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins, levels_text, value_text
from coarsely.core.text import one_line
from coarsely.core.types import Flags, Ints, Name


@dataclass(frozen=True)
class Rule:
    """One line of a card.

    Attributes:
        column: The column that it looks at.
        text: The condition, such as `age < 30`.
        points: What a row gets if it meets the condition.
        slots: The slots of the column's bins that meet it.
        step: When the search chose it, counted from 0.
    """

    column: Name
    text: str
    points: int
    slots: tuple[int, ...]
    step: int

    def __str__(self) -> str:
        return f"{self.text}: {self.points:+d}"


def make_rule(name: Name, bins: ColumnBins, slots: Sequence[int], points: int, step: int) -> Rule:
    """Word a rule that holds in a run of bins, in a group of levels, or in one other slot."""
    subject = name if isinstance(name, str) else f"x{name}"
    if slots[0] == len(bins.counts) - 1:
        text = f"{subject} is missing"
    elif isinstance(bins, NumberBins):
        text = _number_text(subject, bins, slots[0], slots[-1])
    else:
        text = _category_text(subject, bins, slots)
    return Rule(name, one_line(text), int(points), tuple(map(int, slots)), step)


def _number_text(subject: str, bins: NumberBins, first: int, last: int) -> str:
    if first >= bins.n_bins:
        return f"{subject} = {value_text(bins.specials[first - bins.n_bins], bins.kind)}"
    low, high = np.concatenate([[-np.inf], bins.cuts, [np.inf]])[[first, last + 1]]
    if first == 0 and last == bins.n_bins - 1:
        text = f"{subject} is not missing"
    elif bins.kind == "boolean":
        text = f"{subject} = {first > 0}"
    elif last == bins.n_bins - 1:
        text = f"{subject} >= {value_text(low, bins.kind)}"
    else:
        text = f"{value_text(low, bins.kind)} <= " if first else ""
        text += f"{subject} < {value_text(high, bins.kind)}"
    inside = [value_text(value, bins.kind) for value in bins.specials if low <= value < high]
    return f"{text}, but not {' or '.join(inside)}" if inside else text


def _category_text(subject: str, bins: CategoryBins, slots: Sequence[int]) -> str:
    negated = bins.other in slots
    levels = [level for level, slot in bins.slot_of.items() if (slot in slots) != negated]
    if not levels:
        return f"{subject} is not missing"
    if len(levels) == 1:
        return f"{subject} {'!=' if negated else '='} {levels_text(levels)[1:-1]}"
    return f"{subject} {'not in' if negated else 'in'} {levels_text(sorted(levels))}"


def join_alike(bins: ColumnBins, conditions: Flags) -> ColumnBins:
    """Join the bins that no condition tells apart. `conditions` has a row of slots for each."""
    joined: ColumnBins
    others = len(bins.counts) - bins.n_bins
    if isinstance(bins, NumberBins):
        differs = np.diff(conditions[:, : bins.n_bins]).any(axis=0)
        edges = bins.edges[np.concatenate([[True], differs, [True]])]
        joined = replace(bins, edges=edges, counts=np.zeros((len(edges) - 1 + others, 2)))
    else:
        groups: dict[bytes, tuple[str, ...]] = {}
        for group, meets in zip(bins.groups[: bins.other], conditions.T, strict=False):
            groups[meets.tobytes()] = groups.get(meets.tobytes(), ()) + group
        counts = np.zeros((len(groups) + 1 + others, 2))
        joined = CategoryBins((*groups.values(), ()), len(groups), bins.specials, counts)
    np.add.at(joined.counts, slots_within(bins, joined), bins.counts)
    return joined


def slots_within(fine: ColumnBins, joined: ColumnBins) -> Ints:
    """Return the slot of `joined` that holds each slot of `fine`."""
    if isinstance(fine, NumberBins) and isinstance(joined, NumberBins):
        ordinary = np.searchsorted(joined.cuts, np.append(-np.inf, fine.cuts), side="right")
    else:
        assert isinstance(fine, CategoryBins) and isinstance(joined, CategoryBins)
        ordinary = np.array([joined.slot_of[g[0]] if g else joined.other for g in fine.groups])
    return np.append(ordinary, np.arange(joined.n_bins, len(joined.counts)))
