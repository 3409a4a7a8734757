"""A fitted model as the plain values that its report shows."""

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np

from coarsely.binning.bins import ColumnBins
from coarsely.binning.tables import bin_table, slots_in_use
from coarsely.data.outcome import Target
from coarsely.points.model import PointsModel
from coarsely.points.printing import leak_text, printed_totals, risk_text
from coarsely.points.training import Training
from coarsely.reports.form import card_form


def card_parts(model: PointsModel, training: Training, dropped: Sequence[str]) -> dict[str, Any]:
    target, columns = Target("classes", np.array([False, True])), []
    for j, bins in training.bins.items():
        name = model.schema.names[j]
        rules = [(place, rule) for place, rule in enumerate(model.rules) if rule.column == name]
        rows = _bin_rows(bins, model.points_in(j, bins).tolist(), target)
        columns.append({"name": name, "rules": rules, "bins": rows})
    left_out: dict[str, list[Any]] = {}
    unused = [*training.left_out.items(), *((name, "left out with --drop") for name in dropped)]
    for name, why in unused:
        left_out.setdefault(why, []).append(name)
    totals = printed_totals(model)
    risks = zip(totals.tolist(), model.link(totals).tolist(), strict=True)
    return {
        "length": len({rule.step for rule in model.rules}),
        "columns": columns,
        "form": card_form(model),
        "risks": [(total, risk, risk_text(risk)) for total, risk in risks],
        "left_out": left_out,
        "warnings": [leak_text(training.leaks)] if training.leaks else [],
    }


def word_parts(model: PointsModel) -> dict[str, Any]:
    words = list(map(astuple, model.words or ()))
    return {"length": len(words), "words": words, "warnings": []}


def _bin_rows(bins: ColumnBins, points: list[int], target: Target) -> list[dict[str, Any]]:
    table = bin_table(bins, target) | {"points": np.compress(slots_in_use(bins), points).tolist()}
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]
