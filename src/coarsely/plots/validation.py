"""Figures of a fitted model on new rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import plotly.graph_objects as go

from coarsely.core.checks import check_choice
from coarsely.core.errors import InputError
from coarsely.plots.evaluation import (
    ERROR_BARS,
    draw_calibration,
    draw_decision_curve,
    draw_roc,
    over_diagonal,
)
from coarsely.plots.style import BLUE, GREY, as_label, as_text, styled
from coarsely.validation.risk_result import FIGURES as MEASURES
from coarsely.validation.risk_result import Validation
from coarsely.validation.risk_validator import level_name

_MOST_TICKS = 24


def draw_gains(result: Validation) -> go.Figure:
    gains = result.tables["gains"]
    curve = {
        "x": [0, *gains["cumulative_rows"].tolist()],
        "y": [0, *gains["cumulative_events"].tolist()],
        "mode": "lines+markers",
        "line": {"color": BLUE},
        "hovertemplate": "%{y:.1%} of events in %{x:.1%} of rows<extra></extra>",
    }
    return styled(over_diagonal(curve, 1), "Gains", "Rows, riskiest first", "Events caught")


def draw_by(result: Validation, name: str = "auc") -> go.Figure:
    """One figure at each level, beside a line at its ideal, or else at its value for all rows."""
    check_choice("name", name, MEASURES)
    if "by" not in result.tables:
        raise InputError("This validation has no levels to draw. Give validate a column as by.")
    table, measure = result.tables["by"], MEASURES[name]
    values, lows, highs = (np.array(table[name + end]) for end in ("", "_low", "_high"))
    names = list(map(level_name, table["level"]))
    places = list(range(len(names)))
    figure = go.Figure()
    figure.add_scatter(
        x=places,
        y=values.tolist(),
        mode="markers",
        marker={"color": BLUE, "size": 7},
        error_y=ERROR_BARS | {"array": list(highs - values), "arrayminus": list(values - lows)},
        customdata=list(map(as_text, names)),
        hovertemplate=f"%{{customdata}}: %{{y:{measure.format}}}<extra></extra>",
    )
    mark = getattr(result, name) if measure.ideal is None else measure.ideal
    figure.add_hline(mark, line={"color": GREY, "dash": "dot", "width": 1})
    ticks = slice(None, None, -(-len(names) // _MOST_TICKS))
    labels = list(map(as_label, names[ticks]))
    figure.update_xaxes(
        tickvals=places[ticks],
        ticktext=labels,
        ticklabeloverflow="allow",
        range=[-0.5, len(names) - 0.5],
        automargin=True,
        zeroline=False,
        showgrid=False,
    )
    figure.update_yaxes(tickformat=".3~%" if measure.format.endswith("%") else None)
    return styled(figure, measure.title)


_KINDS: dict[str, Callable[..., go.Figure]] = {
    "roc": draw_roc,
    "calibration": draw_calibration,
    "gains": draw_gains,
    "decision": draw_decision_curve,
    "by": draw_by,
}


def draw_validation(result: Validation, kind: str = "roc", *args: Any, **options: Any) -> go.Figure:
    """Draw the "roc", "calibration", "gains" or "decision" curve, or a figure "by" level."""
    check_choice("kind", kind, _KINDS)
    return _KINDS[kind](result, *args, **options)


FIGURES: dict[type, Callable[..., go.Figure]] = {Validation: draw_validation}
