"""Tables of bins for a page, each bin named in full."""

from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from coarsely.binning.base import Binner
from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins
from coarsely.binning.tables import bin_table, slots_in_use
from coarsely.core.types import Array
from coarsely.data.outcome import Target
from coarsely.data.schema import shown_name
from coarsely.plots.bins import bins_figure
from coarsely.points.model import PointsModel
from coarsely.reports.sections import Section, small

_MOST_CHARTS = 24
_FORMATS = {"count": ",.0f", "events": ",.0f", "share": ".1%", "woe": "z.3f", "iv": ".4f"}
_TITLES = {"count": "Rows", "woe": "WoE", "iv": "IV"}


def bin_rows(bins: ColumnBins, target: Target, **by_slot: Array) -> list[dict[str, Any]]:
    """Return a row for each bin of `bin_table`, with any further values given for each slot."""
    by_slot["bin"], used = np.array(bins.labels(None), object), slots_in_use(bins)
    table = bin_table(bins, target) | {name: own[used].tolist() for name, own in by_slot.items()}
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


def joined_by_rules(model: PointsModel, column: int, bins: ColumnBins) -> ColumnBins:
    """Join the bins that a card does not tell apart. Training keeps finer ones, for drift."""
    name = model.schema.names[column]
    conditions = [own for rule in model.rules for own in rule.conditions if own.column == name]
    met = np.array([own.holds(bins) for own in conditions]).T
    if isinstance(bins, NumberBins):
        starts = np.flatnonzero(np.r_[True, np.diff(met[: bins.n_bins], axis=0).any(axis=1)])
        counts = np.add.reduceat(bins.counts, np.r_[starts, bins.n_bins : len(bins.counts)])
        return replace(bins, edges=bins.edges[[*starts, -1]], counts=counts, joined=())
    alike: dict[bytes | None, list[int]] = {}
    for slot in range(bins.n_bins):
        alike.setdefault(None if slot == bins.other else met[slot].tobytes(), []).append(slot)
    groups = tuple(sum((bins.groups[slot] for slot in own), ()) for own in alike.values())
    sums = [bins.counts[own].sum(axis=0) for own in alike.values()]
    counts = np.vstack([*sums, bins.counts[bins.n_bins :]])
    return CategoryBins(groups, list(alike).index(None), bins.specials, counts, bins.order)


def binner_parts(binner: Binner) -> dict[str, Any]:
    """Return the values of a binner's page: a summary, and each column, the strongest first."""
    overview = nw.from_native(binner.summary()).to_dict(as_series=False)
    target, columns = binner.bins_.target, []
    for place, name in enumerate(overview["column"]):
        bins = binner.bins_of(name)
        figures = [bins_figure("", bins, target)] if place < _MOST_CHARTS else []
        rows = bin_rows(bins, target)
        table = {_title(key): _cells(key, rows) for key in rows[0] if key != "code"}
        columns.append(Section(shown_name(name), "", small(figures), [table]))
    overview["column"] = list(map(shown_name, overview["column"]))
    n_rows = target.weights(binner.bins_.columns[0].counts).sum()
    rates = f" Events are {target.classes[1]}." if len(target.classes) == 2 else ""
    return {
        "heading": f"Bins of {len(columns):,} column{'s' * (len(columns) != 1)}",
        "summary": f"Found by {type(binner).__name__} on {n_rows:,.0f} rows.{rates}",
        "overview": {_title(key): values for key, values in overview.items()},
        "columns": columns,
    }


def _title(key: str) -> str:
    first, *rest = key.split("_", 1)
    return " ".join([_TITLES.get(first, first.capitalize()), *rest])


def _cells(key: str, rows: list[dict[str, Any]]) -> list[Any]:
    first = key.split("_")[0]
    style = ".1%" if first in ("event", "rate") else _FORMATS.get(first)
    values = [row[key] for row in rows]
    return values if style is None else [format(v, style) if v == v else "" for v in values]
