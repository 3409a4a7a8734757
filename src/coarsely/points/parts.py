"""The parts of a card's total that can be a reason: columns, and pairs of joined columns."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from coarsely.core.types import Ints
from coarsely.data.schema import input_names
from coarsely.points.model import PointsModel
from coarsely.points.rules import Rule
from coarsely.points.wording import Reason


class CardPart(NamedTuple):
    """What can be a reason for a card's score: a column, or the rules on a pair of columns.

    Attributes:
        name: What a reason calls it.
        columns: The position of its column, or those of the pair.
        rules: The rules that give its points.
        baseline: The points that its loss is measured against.
        wording: The owner's code and text for it, if any.
    """

    name: str
    columns: tuple[int, ...]
    rules: Sequence[Rule]
    baseline: int
    wording: Reason | None = None


def card_parts(model: PointsModel) -> list[CardPart]:
    """List the parts whose points add up to the total. In a tie, the earlier is the reason."""
    names, parts = input_names(model.schema), []
    for j in model.columns:
        name = model.schema.names[j]
        rules = [rule for rule in model.rules if rule.column == name and not rule.conditions[1:]]
        wording = model.reason_codes.get(name)
        parts.append(CardPart(names[j], (j,), rules, baseline(model, j), wording))
    pairs: dict[tuple[int, ...], list[Rule]] = {}
    for rule in model.joint_rules:
        used = (model.schema.position(each.column) for each in rule.conditions)
        pairs.setdefault(tuple(sorted(used, key=model.columns.index)), []).append(rule)
    for pair, rules in pairs.items():
        safest = model.direction * int((model.direction * pair_points(model, pair, rules)).min())
        name = " and ".join(names[j] for j in pair)
        parts.append(CardPart(name, pair, rules, safest, _pair_wording(model, pair)))
    return parts


def _pair_wording(model: PointsModel, pair: Sequence[int]) -> Reason | None:
    """Join the codes of a pair's columns, and their texts. What they share is said once."""
    found = (model.reason_codes.get(model.schema.names[j]) for j in pair)
    if not (own := [reason for reason in found if reason]):
        return None
    codes, texts = map(dict.fromkeys, zip(*own, strict=True))
    return Reason(" and ".join(codes), "; ".join(texts))


def pair_points(model: PointsModel, columns: Sequence[int], rules: Iterable[Rule]) -> Ints:
    """Return the points of some rules, for each slot of one column and each slot of another."""
    first, last = (model.bins[j] for j in (columns[0], columns[-1]))
    table = np.zeros((len(first.counts), len(last.counts)), np.int64)
    for rule in rules:
        one, other = sorted(
            rule.conditions, key=lambda each: model.schema.position(each.column) != columns[0]
        )
        table += rule.points * np.outer(one.holds(first), other.holds(last))
    return table


def baseline(model: PointsModel, column: int) -> int:
    """Return the points that a column's reasons are measured against."""
    safest = model.direction * int((model.direction * model.slot_points[column]).min())
    return model.baselines.get(model.schema.names[column], safest)
