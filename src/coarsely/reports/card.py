"""A fitted model as the plain values that its page shows."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from coarsely.core.types import Ints
from coarsely.data.outcome import Target
from coarsely.data.schema import shown_name
from coarsely.points.by_column import column_card, joined_by_rules
from coarsely.points.links import Curve
from coarsely.points.model import PointsModel
from coarsely.points.printing import (
    FALLBACK_HEADING,
    HEADING,
    amount_decimals,
    card_notes,
    leak_text,
    prediction_texts,
    printed_totals,
    scale_text,
)
from coarsely.points.regression import RegressionTable
from coarsely.points.training import Training
from coarsely.reports.bins import bin_rows
from coarsely.reports.form import card_form
from coarsely.validation.frozen import Frozen

_MOST_TOTALS = 1000
_TWO_CLASSES = Target("classes", np.array([False, True]))


@dataclass(frozen=True)
class Origin:
    """What a command knows beyond the model and the results.

    Attributes:
        file: The name of the training file.
        counts: Its rows, and their events.
        dropped: The columns that were never read.
        notes: Sentences on where the results come from.
        saved: The text of the model's file, if it has one.
    """

    file: str | None = None
    counts: tuple[int, int] | None = None
    dropped: Sequence[str] = ()
    notes: Sequence[str] = ()
    saved: str | bytes | None = None


def model_parts(frozen: Frozen, origin: Origin) -> tuple[str, dict[str, Any]]:
    """Return the template that suits a model, and its values."""
    model, training, steps = frozen
    parts: dict[str, Any]
    if model.is_card:
        template, kind, parts = "card.html", "Scorecard", _card_parts(model, training, origin)
        length, noun = sum(not rule.fallback for rule in model.rules), "rule"
        if training and training.regression:
            kind, length, noun = "WoE scorecard", len(model.columns), "column"
    elif model.words is not None:
        template, kind, parts = "words.html", "Word list", {"words": map(astuple, model.words)}
        length, noun = len(model.words), "word"
    else:
        template, kind, parts = "terms.html", "CALF model", {}
        length, noun = len(model.formula), "term"
    summary = [f"{length:,} {noun}{'s' * (length != 1)}{_fitted_on(model, training, origin)}."]
    if steps:
        names = ", then ".join(type(step).__name__ for step in steps)
        summary.append(f"Rows first go through {names}, and the columns here are what comes out.")
    title, text = f"{kind} for {model.event}", " ".join([*summary, *origin.notes])
    return template, parts | {
        "model": model,
        "heading": title,
        "summary": text,
        "decimals": amount_decimals(model.link.curves[-1]),
    }


def _fitted_on(model: PointsModel, training: Training | None, origin: Origin) -> str:
    if origin.counts is not None:
        rows, events = origin.counts
    elif training is not None:
        counts = next((bins.counts for bins in training.bins.values()), training.counts)
        rows, events = counts.sum(), counts[:, 1].sum()
    else:
        return ""
    file = f" of {origin.file}" if origin.file else ""
    if not model.event.classes:
        return f", fitted on {rows:,.0f} rows{file}"
    return (
        f", fitted on {rows:,.0f} rows{file}, of which {events:,.0f} ({events / rows:.1%}) have "
        "this outcome"
    )


def _card_parts(model: PointsModel, training: Training | None, origin: Origin) -> dict[str, Any]:
    lines: dict[str, dict[Any, list[Any]]] = {HEADING: {}}
    for place, rule in enumerate(model.rules):
        by_column = lines.setdefault(FALLBACK_HEADING if rule.fallback else HEADING, {})
        by_column.setdefault(None if rule.fallback else rule.column, []).append((place, rule))
    low, high = model.lowest_and_highest
    totals = np.arange(low, high + 1) if high - low < _MOST_TOTALS else printed_totals(model)
    leak = training and leak_text(training.leaks)  # it stands among the warnings
    return {
        "lines": lines,
        "notes": [note for note in card_notes(model, training) if note != leak],
        "form": card_form(model),
        "scale": scale_text(model),
        "predictions": [(curve, _by_total(curve, totals)) for curve in model.link.curves],
        "has_every_total": high - low < _MOST_TOTALS,
        "by_column": column_card(model),
        "training": training,
        "regression": training and training.regression and _regression_parts(training.regression),
        "columns": _binned_columns(model, training) if training else [],
        "left_out": _left_out(training, origin.dropped) if training else {},
    }


def _by_total(curve: Curve, totals: Ints) -> list[tuple[int, float, str]]:
    """Return each total, the depth of its shade from 0 to 1, and what it predicts."""
    shades = curve(totals)
    if curve.function == "identity":
        shades = np.linspace(0, 0.8, len(totals))
    return list(zip(totals.tolist(), shades.tolist(), prediction_texts(curve, totals), strict=True))


def _binned_columns(model: PointsModel, training: Training) -> list[dict[str, Any]]:
    columns = []
    weighed = (
        {c.column: c.bins for c in training.regression.coefficients} if training.regression else {}
    )
    for j, fine in training.bins.items():
        bins = weighed.get(model.schema.names[j]) or joined_by_rules(model, j, fine)
        rows = bin_rows(
            bins, _TWO_CLASSES, points=model.points_in(j, bins), mean=training.means(bins.counts)
        )
        seen = [row for row in rows if row["count"]]
        columns.append({"name": shown_name(model.schema.names[j]), "bins": seen})
    return columns


def _regression_parts(table: RegressionTable) -> dict[str, dict[str, list[str]]]:
    """Return the coefficients and the columns left out, each as columns by their titles."""
    return {
        key: {title: list(cells) for title, *cells in zip(*rows, strict=True)}
        for key, rows in zip(("kept", "left_out"), table.as_text(), strict=True)
    }


def _left_out(training: Training, dropped: Sequence[str]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    listed = {} if training.regression else training.left_out  # a regression has its own table
    for name, why in [*listed.items(), *((n, "left out with --drop") for n in dropped)]:
        names.setdefault(why, []).append(shown_name(name))
    return names
