"""A card as plain text, and as tables for a notebook."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from coarsely.core.types import Ints, Name
from coarsely.points.model import Card

_MOST_TOTALS, _MOST_STEPS, _PER_LINE, _WIDEST = 48, 22, 12, 60
_MISSING_NOTE = 'A missing value meets only "is missing".'


def card_text(
    card: Card, outcome: object, slope: float, intercept: float, leaks: Sequence[Name]
) -> str:
    lines = [(rule.text, f"{rule.points:+d}") for rule in card.rules]
    if not lines:
        risk = risk_text(expit(slope * card.base_points + intercept))
        return f"No column helps. The risk of {outcome!r} is {risk} for every row."
    if card.base_points:
        lines.insert(0, ("Start from", str(card.base_points)))
    width = min(_WIDEST, max(len(text) for text, _ in lines))
    parts = [f"{'Add the points if':<{width}}  Points"]
    width = max(width, len("Add the points if"))
    parts += [f"{text:<{width}}  {points:>6}" for text, points in lines]
    parts += [_MISSING_NOTE, "", f"Risk of {outcome!r} by total"]
    totals = printed_totals(card)
    for first in range(0, len(totals), _PER_LINE):
        shown = totals[first : first + _PER_LINE]
        risks = expit(slope * shown + intercept)
        parts.append("Total" + "".join(f"{total:>7}" for total in shown))
        parts.append("Risk " + "".join(f"{risk_text(risk):>7}" for risk in risks))
    if leaks:
        parts += ["", leak_text(leaks)]
    return "\n".join(parts)


def card_tables(
    card: Card, outcome: object, slope: float, intercept: float, leaks: Sequence[Name]
) -> list[Any]:
    lines = [("Start from", str(card.base_points))] if card.base_points else []
    lines += [(rule.text, f"{rule.points:+d}") for rule in card.rules]
    texts, points = zip(*lines, strict=True)
    parts: list[Any] = [{"Add the points if": texts, "Points": points}, _MISSING_NOTE]
    parts.append(f"Risk of {outcome!r} by total")
    totals = printed_totals(card)
    for shown in np.split(totals, range(_PER_LINE, len(totals), _PER_LINE)):
        risks = {str(total): [risk_text(expit(slope * total + intercept))] for total in shown}
        parts.append({"Total": ["Risk"]} | risks)
    return [*parts, leak_text(leaks)] if leaks else parts


def printed_totals(card: Card) -> Ints:
    """Return every total that a row could reach, or round steps if those are too many to print."""
    low, high = card.lowest_and_highest
    if high - low < _MOST_TOTALS:
        return np.arange(low, high + 1)
    power = 10 ** math.floor(math.log10((high - low) / _MOST_STEPS))
    step = next(power * n for n in (1, 2, 5, 10) if high - low <= power * n * _MOST_STEPS)
    return np.arange(low // step * step, high + step, step)


def risk_text(risk: float) -> str:
    return "<0.1%" if risk < 0.001 else ">99.9%" if risk > 0.999 else f"{risk:.1%}"


def leak_text(leaks: Sequence[Name]) -> str:
    return (
        f"Likely leak: {', '.join(map(repr, leaks))} can predict the target almost perfectly. "
        "Leave out any column that is known only after the outcome."
    )
