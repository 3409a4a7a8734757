"""Why each row scored as it did: the columns where it lost the most against their baselines."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, value_text
from coarsely.core.checks import check_int
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_REASONS
from coarsely.core.types import Array, Floats, Ints
from coarsely.data.frames import frame_like, result_frame
from coarsely.data.precision import as_printed
from coarsely.data.table import Source, Table
from coarsely.points.conditions import amount_slots
from coarsely.points.model import PointsModel
from coarsely.points.parts import card_parts

_COMMON_SHARE = 0.05


def find_reasons(model: PointsModel, X: Any, n: int, n_jobs: int | None = None) -> Any:
    """Return a frame of each row's `n` worst columns: name, value, and points lost.

    The lines that join two columns are one more reason, named `a and b`. A model that has
    `reason_codes` also gives each reason's code and text.
    """
    n = check_int("n", n, 1, MAX_REASONS)
    if not model.is_card:
        raise InputError("Only a card gives reasons, and this is a CALF model.")
    source = Source(X)
    table = model.read(source, n_jobs)
    parts, earned = card_parts(model), list(model.column_points(table, n_jobs))
    if pairs := parts[len(earned) :]:
        slots = model.slots(table, n_jobs)
        earned += [sum(r.points * model.meets(r, slots) for r in pair.rules) for pair in pairs]
    lost = np.zeros((len(parts) + 1, table.n_rows), np.int32)  # the last row is "no reason"
    for place, part in enumerate(parts):
        lost[place] = model.direction * (earned[place] - part.baseline)
    stated = [" and ".join(str(model.schema.names[j]) for j in part.columns) for part in parts]
    names, worded = np.array([*stated, None], object), [p.wording or (None, None) for p in parts]
    codes, texts = np.array([*worded, (None, None)], object).T
    every, columns = np.arange(table.n_rows), dict[str, Any]()
    for rank in range(1, n + 1):
        worst = lost.argmax(axis=0)
        points = np.maximum(lost[worst, every], 0)
        lost[worst, every], worst[points == 0] = 0, -1
        values = np.full(table.n_rows, None)
        for place, part in enumerate(parts):
            rows = np.flatnonzero(worst == place)
            first, *others = (_as_text(table, j, rows) for j in part.columns)
            values[rows] = first + " and " + others[0] if others else first
        stem = f"reason_{rank}"
        columns |= {stem: names[worst], f"{stem}_value": values, f"{stem}_points": points}
        if model.reason_codes:
            columns |= {f"{stem}_code": codes[worst], f"{stem}_text": texts[worst]}
    if source.named:
        return frame_like(source.data, columns)
    return result_frame({name: values.tolist() for name, values in columns.items()})


def with_baselines(model: PointsModel, bins: Mapping[int, ColumnBins]) -> PointsModel:
    """Measure each column's reasons against the safest points that ordinary rows commonly reach.

    Nobody can be told that they should have left a field blank, so missing values, special values
    and unlisted levels are never the reference. Nor are points that under 5% of the others reach.
    """
    baselines = {}
    for j in model.columns:
        risks, sizes = model.direction * model.points_in(j, bins[j]), _ordinary_sizes(bins[j])
        order = np.argsort(risks, kind="stable")
        common = sizes[order].cumsum() >= _COMMON_SHARE * sizes.sum()
        baselines[model.schema.names[j]] = model.direction * int(risks[order][common][0])
    return replace(model, baselines=baselines)


def _ordinary_sizes(bins: ColumnBins) -> Floats:
    """Return the training rows in each slot, or 0 where it cannot be the reference."""
    sizes = bins.counts.sum(axis=1)
    if isinstance(bins, CategoryBins):
        ordinary = np.arange(len(sizes)) < bins.n_bins
        ordinary[bins.other] = bool(bins.groups[bins.other])
    else:
        ordinary = amount_slots(bins)
    kept: Floats = sizes * ordinary if sizes[ordinary].any() else sizes
    return kept


def _as_text(table: Table, column: int, rows: Ints) -> Array:
    if column in table.categories:
        found = table.categories[column]
        return np.array([*found.levels, "missing"], object)[found.codes[rows]]
    stored = table.numbers.only([column]).blocks[0].stored(slice(None))[rows, 0]
    distinct, places = np.unique(stored, return_inverse=True)
    kind, values = table.schema.kinds[column], as_printed(distinct).tolist()
    texts = ["missing" if value != value else value_text(value, kind) for value in values]
    return np.array(texts, object)[places]
