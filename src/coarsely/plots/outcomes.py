"""Figures of how a model of an amount, or of a time to event, did on new rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import sample_colorscale

from coarsely.core.checks import check_choice
from coarsely.plots.style import BLUE, ORANGE, PALE, as_text, styled
from coarsely.points.links import time_text
from coarsely.validation.outcomes.results import AmountValidation, SurvivalValidation


def draw_amounts(result: AmountValidation, kind: str = "calibration") -> go.Figure:
    check_choice("kind", kind, ["calibration"])
    figure = _against(result.tables["calibration"], "predicted", "observed")
    return styled(figure, "Calibration", "Predicted", "Observed mean")


def draw_survival(result: SurvivalValidation, kind: str = "curves") -> go.Figure:
    check_choice("kind", kind, ["curves", "calibration"])
    if kind == "curves":
        return _curves(result.tables["curves"])
    table = result.tables["calibration"]
    horizon = table["horizon"][-1]
    figure = _against(
        {k: own[table["horizon"].index(horizon) :] for k, own in table.items()},
        "risk",
        "kaplan_meier",
    )
    figure.update_layout(xaxis_tickformat=".0%", yaxis_tickformat=".0%")
    return styled(figure, f"Calibration by {time_text(horizon)}", "Predicted risk", "Kaplan-Meier")


def _against(table: Mapping[str, Sequence[Any]], predicted: str, observed: str) -> go.Figure:
    keys = predicted, observed, f"{observed}_low", f"{observed}_high"
    x, y, low, high = (np.array(table[key]) for key in keys)
    ends, bars = [x.min(), x.max()], {"array": high - y, "arrayminus": y - low, "thickness": 1}
    line = go.Scatter(x=ends, y=ends, mode="lines", line={"color": PALE}, hoverinfo="skip")
    points = go.Scatter(x=x, y=y, error_y=bars, mode="markers", marker={"color": BLUE}, name="")
    return go.Figure([line, points], layout={"showlegend": False})


def _curves(table: Mapping[str, Sequence[Any]]) -> go.Figure:
    figure, bands = go.Figure(), list(dict.fromkeys(table["totals"]))
    scale = [f"rgb{tuple(bytes.fromhex(own[1:]))}" for own in (BLUE, "#a0aec0", ORANGE)]
    for band, colour in zip(
        bands, sample_colorscale(scale, np.linspace(0, 1, len(bands)).tolist()), strict=True
    ):
        own = np.array(table["totals"]) == band
        times, risks, seen = (
            np.append(0, np.array(table[k])[own]) for k in ("time", "risk", "kaplan_meier")
        )
        shared = {"x": times, "mode": "lines", "name": as_text(band), "legendgroup": band}
        figure.add_scatter(y=seen, line={"color": colour, "shape": "hv"}, **shared)
        figure.add_scatter(
            y=risks, line={"color": colour, "dash": "dot"}, showlegend=False, **shared
        )
    figure.update_layout(
        yaxis_tickformat=".0%", legend={"title": "Totals", "traceorder": "reversed"}
    )
    return styled(figure, "Kaplan-Meier, and the card (dotted)", "Time", "Risk")


FIGURES: dict[type, Callable[..., go.Figure]] = {
    AmountValidation: draw_amounts,
    SurvivalValidation: draw_survival,
}
