"""Tables of bins for a page, each bin named in full."""

from typing import Any

import narwhals as nw
import numpy as np

from coarsely.binning.base import Binner
from coarsely.binning.bins import ColumnBins
from coarsely.binning.tables import bin_table, slots_in_use
from coarsely.core.types import Array
from coarsely.data.outcome import Target
from coarsely.data.schema import shown_name
from coarsely.plots.bins import bins_figure
from coarsely.reports.sections import Section, small

_MOST_CHARTS = 24
_FORMATS = {"count": ",.0f", "events": ",.0f", "share": ".1%", "woe": "z.3f", "iv": ".4f"}
_TITLES = {"count": "Rows", "woe": "WoE", "iv": "IV"}


def bin_rows(bins: ColumnBins, target: Target, **by_slot: Array) -> list[dict[str, Any]]:
    """Return a row for each bin of `bin_table`, with any further values given for each slot."""
    by_slot["bin"], used = np.array(bins.labels(None), object), slots_in_use(bins)
    table = bin_table(bins, target) | {name: own[used].tolist() for name, own in by_slot.items()}
    return [dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)]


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
