"""Figures of bins and of screening."""

from collections.abc import Callable
from textwrap import TextWrapper

import numpy as np
import plotly.graph_objects as go

from coarsely.binning.base import Binner
from coarsely.binning.bins import ColumnBins
from coarsely.binning.tables import bin_table, summary_row
from coarsely.core.types import Name
from coarsely.data.outcome import Target
from coarsely.plots.style import BLUE, PALE, as_label, as_text, styled
from coarsely.screening.selector import Chi2Selector

_MOST_BARS = 30
_LINES = TextWrapper(20, max_lines=4, break_long_words=False, break_on_hyphens=False)


def bins_figure(name: Name, bins: ColumnBins, target: Target) -> go.Figure:
    """Draw a column's counts as bars, and its event rate (or mean) as points."""
    table = bin_table(bins, target)
    places, whole = np.arange(len(table["bin"])), list(map(as_text, table["bin"]))
    labels = ["<br>".join(map(as_label, _LINES.wrap(label))) for label in table["bin"]]
    figure = go.Figure(go.Bar(x=places, y=table["count"], name="rows", marker_color=PALE))
    figure.update_traces(customdata=whole, hovertemplate="%{customdata}: %{y:,}")
    # A line joins only the bins that have an order.
    joined = sum(0 <= code < bins.n_bins for code in table["code"]) * (bins.kind != "category")
    rates = [key for key in table if key in ("event_rate", "mean") or key.startswith("rate_")]
    for key in rates:
        figure.add_scatter(
            x=[*places[:joined], *(x for place in places[joined:] for x in (None, place))],
            y=[*table[key][:joined], *(y for rate in table[key][joined:] for y in (None, rate))],
            name=as_text(key.replace("_", " ", 1)),
            mode="lines+markers",
            marker={"size": 9} | ({"color": BLUE} if len(rates) == 1 else {}),
            yaxis="y2",
            cliponaxis=False,
        )
    is_rate = target.task == "classes"
    figure.update_layout(
        xaxis={"tickvals": places, "ticktext": labels, "automargin": True},
        yaxis={"showgrid": False},
        yaxis2={
            "overlaying": "y",
            "side": "right",
            "title": "Rate" if is_rate else "Mean",
            "automargin": True,
            "tickmode": "auto",
        }
        | ({"tickformat": ".0%", "rangemode": "tozero"} if is_rate else {}),
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1.02, "yanchor": "bottom"},
    )
    return styled(figure, str(name), "", "Rows")


def binner_figure(binner: Binner, column: Name | None = None) -> go.Figure:
    """Draw one column's bins; by default, those of the most informative column."""
    binner.bins_of(-1)
    target = binner.bins_.target
    if column is None:
        values = [summary_row(bins, target).get("iv", 0) for bins in binner.bins_.columns]
        column = binner.schema_.names[int(np.argmax(values))]
    return bins_figure(column, binner.bins_of(column), target)


def screening_figure(selector: Chi2Selector) -> go.Figure:
    """Draw the strength of the columns with the lowest p-values. Kept columns are dark."""
    kept, tests = selector.get_support(), selector.tests_
    usable = [j for j, test in enumerate(tests) if not test.unusable]
    shown = sorted(usable, key=lambda j: tests[j].log_p)[:_MOST_BARS][::-1]
    bars = go.Bar(
        x=[tests[j].cramers_v for j in shown],
        y=np.arange(len(shown)),
        orientation="h",
        marker_color=[BLUE if kept[j] else PALE for j in shown],
    )
    figure = go.Figure(bars, {"height": 140 + 22 * len(shown)})
    names = [as_label(selector.schema_.names[j]) for j in shown]
    figure.update_yaxes(tickvals=bars.y, ticktext=names, ticklabelstandoff=6, automargin=True)
    return styled(figure, "Columns by p-value, lowest first; dark ones are kept", "Cramér's V")


FIGURES: dict[type, Callable[..., go.Figure]] = {
    Binner: binner_figure,
    Chi2Selector: screening_figure,
}
