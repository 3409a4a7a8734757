"""A fitted model as the plain values that its report shows, and that the form scores with."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from coarsely.binning.bins import CategoryBins, ColumnBins
from coarsely.binning.tables import bin_table, slots_in_use
from coarsely.counts.target import Target
from coarsely.models.calf.text import TextCalf
from coarsely.models.card.estimator import CardModel
from coarsely.points.printing import leak_text, printed_totals, risk_text


def card_parts(model: CardModel, dropped: Sequence[str]) -> dict[str, Any]:
    card, target = model.card_, Target("classes", model.classes_)
    columns = [
        {
            "name": name,
            "field": _field(bins),
            "rules": [rule for rule in card.rules if rule.column == name],
            "bins": _bin_rows(bins, card.slot_points[j].tolist(), target),
        }
        for name, (j, bins) in zip(model.used_columns_, card.bins.items(), strict=True)
    ]
    left_out: dict[str, list[Any]] = {}
    for name, why in (model.left_out_ | dict.fromkeys(dropped, "left out with --drop")).items():
        left_out.setdefault(why, []).append(name)
    return {
        "length": len({rule.step for rule in card.rules}),
        "columns": columns,
        "risks": _risks(model, printed_totals(card).tolist()),
        "left_out": left_out,
        "warnings": [leak_text(model.leaks_)] if model.leaks_ else [],
    }


def word_parts(model: TextCalf) -> dict[str, Any]:
    words = list(zip(model.words_, model.weights_.tolist(), model.idf_.tolist(), strict=True))
    return {"length": len(words), "words": words, "warnings": []}


def _risks(model: CardModel, totals: list[int]) -> list[tuple[int, float, str]]:
    risks = expit(model.slope_ * np.array(totals) + model.intercept_).tolist()
    return [(total, risk, risk_text(risk)) for total, risk in zip(totals, risks, strict=True)]


def _bin_rows(bins: ColumnBins, points: list[int], target: Target) -> list[dict[str, Any]]:
    table = bin_table(bins, target) | {"points": np.compress(slots_in_use(bins), points).tolist()}
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def _field(bins: ColumnBins) -> dict[str, Any]:
    """Describe a column's input: a list of choices with their slots, or a number to be binned."""
    missing = len(bins.counts) - 1
    if isinstance(bins, CategoryBins):
        choices = [*sorted(bins.slot_of.items()), ("(any other)", bins.other)]
    elif bins.kind == "boolean":
        choices = [(str(v), int(bins.cuts.searchsorted(v, side="right"))) for v in (False, True)]
    else:
        marks = np.append(bins.cuts, bins.specials)
        whole_days = bins.kind == "date" and not (marks % 1).any()
        return {
            "type": "number"
            if bins.kind == "number"
            else "date"
            if whole_days
            else "datetime-local",
            # As text, since a special value can be infinite, and JSON's numbers cannot.
            "cuts": list(map(json.dumps, bins.cuts.tolist())),
            "specials": list(map(json.dumps, bins.specials.tolist())),
        }
    return {"choices": [("(missing)", missing), *choices]}
