"""Figures of a model's accuracy on held-out rows."""

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go

from coarsely.core.checks import check_choice
from coarsely.plots.style import BLUE, GREY, styled
from coarsely.validation.evaluation import Evaluation

_DIAGONAL = {"mode": "lines", "line": {"color": GREY, "dash": "dot", "width": 1}}
_DOTS = {"mode": "lines+markers", "line": {"color": BLUE}, "marker": {"size": 6}}
_BARS = {"thickness": 1.5, "width": 0, "color": GREY}


def draw_roc(result: Evaluation) -> go.Figure:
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
    return styled(
        _over_diagonal(curve, 1), "ROC curve", "False positive rate", "True positive rate"
    )


def draw_calibration(result: Evaluation) -> go.Figure:
    groups = result.calibration
    above, below = groups.high - groups.observed, groups.observed - groups.low
    curve = _DOTS | {
        "x": groups.predicted.tolist(),
        "y": groups.observed.tolist(),
        "error_y": _BARS | {"array": above.tolist(), "arrayminus": below.tolist()},
        "customdata": groups.rows.tolist(),
        "hovertemplate": "%{x:.1%} predicted, %{y:.1%} of %{customdata:,} rows<extra></extra>",
    }
    top = min(1.0, 1.1 * max(groups.predicted.max(), groups.high.max()))
    return styled(_over_diagonal(curve, top), "Calibration", "Predicted risk", "Observed rate")


def draw_length(result: Evaluation, terms: str = "terms") -> go.Figure:
    aucs = result.auc_by_length.tolist()
    curve = _DOTS | {
        "x": list(range(len(aucs))),
        "y": aucs,
        "error_y": _BARS | {"array": result.error_by_length.tolist()},
        "hovertemplate": "%{y:.3f} with %{x}<extra></extra>",
    }
    figure = go.Figure([curve], {"xaxis": {"dtick": 1 if len(aucs) < 13 else None}})
    return styled(figure, "Accuracy by length", f"Number of {terms}", "Held-out AUC")


def _over_diagonal(curve: dict[str, Any], top: float) -> go.Figure:
    diagonal = _DIAGONAL | {"x": [0, top], "y": [0, top], "hoverinfo": "skip"}
    axis = {"range": [-0.02 * top, 1.02 * top], "tickformat": ".3~%"}
    return go.Figure([diagonal, curve], {"xaxis": axis, "yaxis": axis, "showlegend": False})


_KINDS: dict[str, Callable[..., go.Figure]] = {
    "roc": draw_roc,
    "calibration": draw_calibration,
    "length": draw_length,
}


def draw_evaluation(result: Evaluation, kind: str = "roc") -> go.Figure:
    """Draw the "roc" curve, the "calibration", or the AUC by the model's "length"."""
    check_choice("kind", kind, _KINDS)
    return _KINDS[kind](result)


FIGURES: dict[type, Callable[..., go.Figure]] = {Evaluation: draw_evaluation}
