"""A model as plain text, and as tables for a notebook."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from coarsely.core.text import one_line
from coarsely.core.types import Floats, Ints, Name
from coarsely.data.schema import shown_name
from coarsely.points.model import PointsModel

_MOST_TOTALS, _MOST_STEPS, _PER_LINE, _WIDEST = 48, 22, 12, 60
_HEADING = "Add the points if"
MISSING_NOTE = 'A missing value meets only "is missing".'


def model_text(model: PointsModel) -> str:
    return card_text(model) if model.is_card else terms_text(model)


def card_text(model: PointsModel, leaks: Sequence[Name] = ()) -> str:
    lines, label = _lines(model), model.event.label
    if not model.rules:
        risk = risk_text(float(model.link(model.offset)))
        return f"No column helps. The risk of {label!r} is {risk} for every row."
    width = max(len(_HEADING), min(_WIDEST, max(len(text) for text, _ in lines)))
    parts = [f"{text:<{width}}  {points:>6}" for text, points in [(_HEADING, "Points"), *lines]]
    parts += [MISSING_NOTE, "", f"Risk of {label!r} by total"]
    for risks in _risk_rows(model):
        parts.append("Total" + "".join(f"{total:>7}" for total in risks))
        parts.append("Risk " + "".join(f"{risk:>7}" for risk in risks.values()))
    return "\n".join([*parts, "", leak_text(leaks)] if leaks else parts)


def card_tables(model: PointsModel, leaks: Sequence[Name]) -> list[Any]:
    if not model.rules:
        return [card_text(model)]
    texts, points = zip(*_lines(model), strict=True)
    parts: list[Any] = [{_HEADING: texts, "Points": points}, MISSING_NOTE]
    parts.append(f"Risk of {model.event.label!r} by total")
    for risks in _risk_rows(model):
        parts.append({"Total": ["Risk"]} | {str(total): [risk] for total, risk in risks.items()})
    return [*parts, leak_text(leaks)] if leaks else parts


def term_names(model: PointsModel) -> list[str]:
    """Return the names of a CALF model's columns, or its words."""
    words = [word.word for word in model.words or ()]
    return words + [shown_name(term.column) for term in model.terms or ()]


def terms_text(model: PointsModel, aucs: Floats | None = None) -> str:
    """List the terms in the order of their choice, perhaps with the training AUC after each."""
    names = list(map(one_line, term_names(model)))
    width = max(map(len, ["Term", *names]))
    lines = [f"Weight  {'Term':<{width}}"]
    lines += [
        f"{w:+6.0f}  {name:<{width}}" for w, name in zip(model.formula[:, 0], names, strict=True)
    ]
    if aucs is not None:
        cells = ["Training AUC", *(f"{auc:12.3f}" for auc in aucs)]
        lines = [f"{line}  {cell}" for line, cell in zip(lines, cells, strict=True)]
    return "\n".join(lines)


def _lines(model: PointsModel) -> list[tuple[str, str]]:
    start = [("Start from", str(model.offset))] if model.offset else []
    return start + [(rule.text, f"{rule.points:+d}") for rule in model.rules]


def _risk_rows(model: PointsModel) -> list[dict[int, str]]:
    totals = printed_totals(model)
    return [
        dict(zip(shown.tolist(), map(risk_text, model.link(shown)), strict=True))
        for shown in np.split(totals, range(_PER_LINE, len(totals), _PER_LINE))
    ]


def printed_totals(model: PointsModel) -> Ints:
    """Return every total that a row could reach, or round steps if those are too many to print."""
    low, high = model.lowest_and_highest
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
