"""Figures of a model's accuracy on held-out rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import plotly.graph_objects as go

from coarsely.core.checks import check_choice, check_real
from coarsely.plots.style import BLUE, GREY, ORANGE, styled
from coarsely.validation.evaluation import Evaluation
from coarsely.validation.risk_result import Validation

_DECISIONS = 101
_DIAGONAL = {"mode": "lines", "line": {"color": GREY, "dash": "dot", "width": 1}}
_DOTS = {"mode": "lines+markers", "line": {"color": BLUE}, "marker": {"size": 6}}
ERROR_BARS = {"thickness": 1.5, "width": 0, "color": GREY}


def draw_roc(result: Evaluation | Validation) -> go.Figure:
    false, true = (rates.round(4).tolist() for rates in result.roc)
    curve = {
        "x": false,
        "y": true,
        "mode": "lines",
        "line": {"color": BLUE},
        "fill": "tonexty",
        "fillcolor": "rgba(43, 108, 176, 0.08)",
        "hovertemplate": "%{y:.1%} of positives, %{x:.1%} of negatives<extra></extra>",
    }
    return styled(over_diagonal(curve, 1), "ROC curve", "False positive rate", "True positive rate")


def draw_calibration(result: Evaluation | Validation) -> go.Figure:
    groups = result.calibration
    above, below = groups.high - groups.observed, groups.observed - groups.low
    curve = _DOTS | {
        "x": groups.predicted.tolist(),
        "y": groups.observed.tolist(),
        "error_y": ERROR_BARS | {"array": above.tolist(), "arrayminus": below.tolist()},
        "customdata": groups.rows.tolist(),
        "hovertemplate": "%{x:.1%} predicted, %{y:.1%} of %{customdata:,} rows<extra></extra>",
    }
    top = min(1.0, 1.1 * max(groups.predicted.max(), np.fmax(groups.high, groups.observed).max()))
    return styled(over_diagonal(curve, top), "Calibration", "Predicted risk", "Observed rate")


def draw_decision_curve(result: Evaluation | Validation, up_to: float | None = None) -> go.Figure:
    """The net benefit of acting from each risk, beside that of acting on all rows, or on none.

    By default the curve ends at the risk that only 1 row in 50 passes.
    """
    scores = result.scores
    if up_to is None:
        passing = scores.flagged[:-1].sum(axis=1) / scores.counts.sum()
        up_to = np.clip(1.1 * scores.risks[passing >= 0.02][-1], 0.001, 0.95)
    risks = np.linspace(0, check_real("up_to", up_to, 0, 1, strict=True), _DECISIONS)
    table, figure = scores.columns(risks), go.Figure()
    for name, benefits, line in [
        ("Act on none", 0 * risks, {"color": GREY, "dash": "dot", "width": 1}),
        ("Act on all", table["net_benefit_all"], {"color": ORANGE, "width": 1.5}),
        ("Use the model", table["net_benefit"], {"color": BLUE}),
    ]:
        values = {"x": risks.round(6).tolist(), "y": benefits.round(6).tolist()}
        figure.add_scatter(**values, name=name, mode="lines", line=line, hovertemplate="%{y:.4f}")
    most = table["net_benefit"][0]
    figure.update_layout(
        xaxis={"tickformat": ".3~%"},
        yaxis={"range": [-0.15 * most, 1.1 * most], "zeroline": False},
        hovermode="x unified",
        legend={"x": 1, "xanchor": "right", "traceorder": "reversed", "bgcolor": "rgba(0,0,0,0)"},
    )
    return styled(figure, "Decision curve", "Risk from which to act", "Net benefit")


def draw_length(result: Evaluation) -> go.Figure:
    aucs = result.auc_by_length.tolist()
    curve = _DOTS | {
        "x": list(range(len(aucs))),
        "y": aucs,
        "error_y": ERROR_BARS | {"array": result.error_by_length.tolist()},
        "hovertemplate": "%{y:.3f} with %{x}<extra></extra>",
    }
    figure = go.Figure([curve], {"xaxis": {"dtick": 1 if len(aucs) < 13 else None}})
    return styled(figure, "Accuracy by length", "Number of terms", "Held-out AUC")


def over_diagonal(curve: dict[str, Any], top: float) -> go.Figure:
    diagonal = _DIAGONAL | {"x": [0, top], "y": [0, top], "hoverinfo": "skip"}
    axis = {"range": [-0.02 * top, 1.02 * top], "tickformat": ".3~%"}
    return go.Figure([diagonal, curve], {"xaxis": axis, "yaxis": axis, "showlegend": False})


_KINDS: dict[str, Callable[..., go.Figure]] = {
    "roc": draw_roc,
    "calibration": draw_calibration,
    "length": draw_length,
    "decision": draw_decision_curve,
}


def draw_evaluation(result: Evaluation, kind: str = "roc", **options: Any) -> go.Figure:
    """Draw the "roc", "calibration" or "decision" curve, or the AUC by the model's "length"."""
    check_choice("kind", kind, _KINDS)
    return _KINDS[kind](result, **options)


FIGURES: dict[type, Callable[..., go.Figure]] = {Evaluation: draw_evaluation}
