"""A model as plain text, and as tables for a notebook."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from coarsely.binning.bins import ColumnBins, NumberBins, value_text
from coarsely.core.text import one_line
from coarsely.core.types import Floats, Ints, Name
from coarsely.points.by_column import START, column_text
from coarsely.points.conditions import amount_slots, name_text
from coarsely.points.links import Curve, Hazard, Logistic
from coarsely.points.model import PointsModel
from coarsely.points.training import Training

_MOST_TOTALS, _MOST_STEPS, _PER_LINE, _WIDEST = 48, 22, 12, 60
HEADING, FALLBACK_HEADING = "Add the points if", "For unknown values"
MISSING_NOTE = 'A missing value meets only "is missing".'


def model_text(model: PointsModel) -> str:
    return card_text(model) if model.is_card else terms_text(model)


def card_text(
    model: PointsModel, training: Training | None = None, *, by_column: bool = False
) -> str:
    if not model.rules:
        curve, subject = model.link.curves[-1], prediction_subject(model)
        value = prediction_texts(curve, [model.offset])[0]
        subject = subject[0].lower() + subject[1:] + curve.when
        return f"No column helps. The {subject} is {value} for every row."
    lines = [line for head, own in _sections(model).items() for line in [(head, "Points"), *own]]
    width = max(len(text) for text, _ in lines if len(text) <= _WIDEST)
    parts = [f"{text:<{width}}  {points:>6}" for text, points in lines]
    if FALLBACK_HEADING in _sections(model):
        parts.insert(lines.index((FALLBACK_HEADING, "Points")), "")
    parts = [column_text(model)] if by_column else [*parts, MISSING_NOTE]
    parts += ["", f"{prediction_subject(model)} by total"]
    rows = [row for block in _prediction_rows(model) for row in block]
    first = max(len(row[0]) for row in rows)
    others = max(7, 1 + max(len(cell) for row in rows for cell in row[1:]))
    parts += [row[0].ljust(first) + "".join(c.rjust(others) for c in row[1:]) for row in rows]
    notes = card_notes(model, training)
    return "\n".join([*parts, "", *notes] if notes else parts)


def card_tables(model: PointsModel, training: Training | None = None) -> list[Any]:
    if not model.rules:
        return [card_text(model)]
    parts: list[Any] = [
        {heading: [text for text, _ in lines], "Points": [points for _, points in lines]}
        for heading, lines in _sections(model).items()
    ]
    parts += [MISSING_NOTE, f"{prediction_subject(model)} by total"]
    for block in _prediction_rows(model):
        parts.append({head: cells for head, *cells in zip(*block, strict=True)})
    return parts + card_notes(model, training)


def card_notes(model: PointsModel, training: Training | None = None) -> list[str]:
    """Point out to a reviewer any turns, blanks that pay, codes, refused values and leaks."""
    notes, bins = [], training.bins if training else model.bins
    joined = {each.column for rule in model.joint_rules for each in rule.conditions}
    is_risk = bool(model.event.classes)
    what, less = ("risk", "safer") if is_risk else ("the prediction", "lower")
    for j in model.columns:
        name = name_text(model.schema.names[j])
        ways = ["rises" if way > 0 else "falls" for way in trend(model, j, bins[j])]
        if len(ways) > 1:
            notes.append(f"Note: as {name} goes up, {what} {', then '.join(ways)}.")
        risks = model.direction * model.slot_points[j]
        if risks[-1] < risks[:-1].min() and model.schema.names[j] not in joined:
            notes.append(f"Note: a missing {name} scores {less} than any value of it.")
        if training and (codes := special_codes(bins[j])):
            listed = ", ".join(value_text(code, model.schema.kinds[j]) for code in codes)
            notes.append(f"Note: {name} has codes that are not read as amounts: {listed}.")
    if model.refused:
        notes.append(f"Note: a row is refused if {'; or '.join(map(str, model.refused))}.")
    return [*notes, leak_text(training.leaks)] if training and training.leaks else notes


def special_codes(bins: ColumnBins) -> list[float]:
    """Return the special values of a numeric column that training rows had."""
    if not isinstance(bins, NumberBins):
        return []
    seen = bins.counts.any(axis=1) & ~amount_slots(bins)
    return list(bins.specials[seen[bins.n_bins : -1]].tolist())


def trend(model: PointsModel, column: int, bins: ColumnBins) -> list[int]:
    """List where risk rises (1) and falls (-1) in turn, along numbers or ordered levels."""
    points = model.points_in(column, bins)
    if isinstance(bins, NumberBins):
        points = points[amount_slots(bins)]
    else:
        levels = model.schema.levels.get(model.schema.names[column])
        order = bins.order or (levels.names if levels and levels.ordered else ())
        points = points[bins.level_slots(order)[:-1]]
    steps = np.diff(model.direction * points)
    return [way for way, _ in groupby(np.sign(steps[steps != 0]).tolist())]


def term_names(model: PointsModel) -> list[str]:
    """Return the names of a CALF model's columns, or its words."""
    words = [word.word for word in model.words or ()]
    return words + list(map(str, model.terms or ()))


def terms_text(model: PointsModel, aucs: Floats | None = None, figure: str = "AUC") -> str:
    """List the terms in the order of their choice, perhaps with the training AUC after each."""
    names = list(map(one_line, term_names(model)))
    width = max(map(len, ["Term", *names]))
    lines = [f"Weight  {'Term':<{width}}"]
    lines += [
        f"{w:+6.0f}  {name:<{width}}" for w, name in zip(model.formula[:, 0], names, strict=True)
    ]
    if aucs is not None:
        cells = [f"Training {figure}", *(f"{auc:{9 + len(figure)}.3f}" for auc in aucs)]
        lines = [f"{line}  {cell}" for line, cell in zip(lines, cells, strict=True)]
    if not model.event.classes:
        slope, intercept = model.link.slope, model.link.intercept
        shift = f"{'-' if intercept < 0 else '+'} {abs(intercept):.6g}"
        lines.append(f"{one_line(str(model.event))} = {slope:.6g} * total {shift}")
    return "\n".join(lines)


def _sections(model: PointsModel) -> dict[str, list[tuple[str, str]]]:
    """Return the text and the points of each line, under its heading."""
    sections = {HEADING: [(START, str(model.offset))] if model.offset else []}
    for rule in model.rules:
        lines = sections.setdefault(FALLBACK_HEADING if rule.fallback else HEADING, [])
        lines.append((rule.text, f"{rule.points:+d}"))
    return sections


def prediction_subject(model: PointsModel) -> str:
    if not model.event.classes:
        return f"Mean {one_line(str(model.event))}"
    if isinstance(model.link, Hazard):
        return f"Risk of {one_line(str(model.event)) if model.event.target else 'the event'}"
    return f"Risk of {model.event.label!r}"


def prediction_texts(curve: Curve, totals: Any) -> list[str]:
    if curve.function != "identity":
        return list(map(risk_text, curve(totals)))
    return [f"{amount:,.{amount_decimals(curve)}f}" for amount in curve(totals)]


def amount_decimals(curve: Curve) -> int:
    """Return the decimals that show two digits of what a point is worth."""
    step = abs(curve.slope) or abs(curve.intercept) / 100 or 1
    return min(max(0, 1 - math.floor(math.log10(step))), 20)


def _prediction_rows(model: PointsModel) -> list[list[list[str]]]:
    """Return blocks of rows: the totals, and then what each curve gives them."""
    totals, curves = printed_totals(model), model.link.curves
    return [
        [["Total", *map(str, shown)], *([c.title, *prediction_texts(c, shown)] for c in curves)]
        for shown in np.split(totals, range(_PER_LINE, len(totals), _PER_LINE))
    ]


def printed_totals(model: PointsModel) -> Ints:
    """Return every total that a row could reach, or round steps if those are too many to print."""
    low, high = model.lowest_and_highest
    if high - low < _MOST_TOTALS:
        return np.arange(low, high + 1)
    if isinstance(link := model.link, Logistic) and link.slope:  # beyond, all risks print alike
        ends = (np.array([-1, 1]) * math.log(999) - link.intercept) / link.slope
        first, last = np.sort(ends).clip(low, high).round().astype(int).tolist()
        low, high = (first, last) if last - first >= _MOST_TOTALS else (low, high)
    power = 10 ** math.floor(math.log10((high - low) / _MOST_STEPS))
    step = next(power * n for n in (1, 2, 5, 10) if high - low <= power * n * _MOST_STEPS)
    return np.arange(low // step * step, high + step, step)


def scale_text(model: PointsModel) -> str:
    """State a credit scale as its totals really are. Any other model has none."""
    link = model.link
    if not (model.higher_is_safer and isinstance(link, Logistic) and link.slope < 0):
        return ""
    pdo, base = -math.log(2) / link.slope, -(math.log(50) + link.intercept) / link.slope
    return f"The odds against are 50 to 1 at {base:.0f}, and double every {pdo:.4g} points."


def risk_text(risk: float) -> str:
    return "<0.1%" if risk < 0.001 else ">99.9%" if risk > 0.999 else f"{risk:.1%}"


def leak_text(leaks: Sequence[Name]) -> str:
    return (
        f"Likely leak: {', '.join(map(repr, leaks))} can predict the target almost perfectly. "
        "Leave out any column that is known only after the outcome."
    )
