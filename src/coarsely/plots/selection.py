"""Figures of a model's selection of columns."""

from collections.abc import Callable, Sequence

import numpy as np
import plotly.graph_objects as go

from coarsely.core.checks import check_int
from coarsely.models.calf.estimator import CalfModel
from coarsely.plots.style import BLUE, GREY, ORANGE, PALE, as_label, as_text, styled
from coarsely.validation.findings import STABLE_SHARE, AucPath, PermutationTest, SelectionFrequency

_LEGEND_BELOW = {"orientation": "h", "y": 0, "yref": "container", "yanchor": "bottom"}


def draw_terms(model: CalfModel) -> go.Figure:
    """The training AUC as each term is added."""
    terms = [f"{w:+d} {name}" for name, w in zip(model.term_names(), model.weights_, strict=True)]
    figure = go.Figure()
    figure.add_scatter(
        x=model.auc_,
        y=np.arange(len(terms)),
        mode="lines+markers",
        line_color=PALE,
        marker={"size": 10, "color": [BLUE if w > 0 else ORANGE for w in model.weights_]},
        hovertemplate="%{x:.3f}<extra></extra>",
    )
    _label_rows(figure, terms)
    return styled(figure, "Terms, in the order of their choice", "Training AUC")


def draw_auc_path(path: AucPath) -> go.Figure:
    """Training beside held-out AUC, over the band that chance alone covers."""
    terms, hover = path.n_terms, "%{y:.3f} after %{x} terms"
    figure = go.Figure()
    figure.add_scatter(x=terms, y=path.training, name="Training", line_color=GREY)
    errors = {"array": path.standard_error, "thickness": 1, "width": 0}
    figure.add_scatter(
        x=terms, y=path.held_out, error_y=errors, name="Held out, ± standard error", line_color=BLUE
    )
    figure.update_traces(mode="lines+markers", marker_size=5, hovertemplate=hover)
    figure.add_hrect(
        1 - path.chance_limit,
        path.chance_limit,
        fillcolor=PALE,
        opacity=0.5,
        line_width=0,
        layer="below",
        name="Within reach of chance",
        showlegend=True,
    )
    lowest = (path.held_out - path.standard_error).min(initial=1.0 if path.has_signal else 0.5)
    figure.update_yaxes(range=[lowest - (1 - lowest) / 10, 1.003 + (1 - lowest) / 30])
    figure.update_xaxes(dtick=1 if len(terms) < 12 else None)
    figure.update_layout(legend=_LEGEND_BELOW)
    return styled(figure, _title("AUC path", path.has_signal), "Terms", "AUC")


def draw_selection_frequency(result: SelectionFrequency, top: int = 20) -> go.Figure:
    """The `top` most often chosen columns, split by the sign that they were given."""
    names = result.names[: check_int("top", top, 1)]
    places, figure = np.arange(len(names)), go.Figure()
    sides = ("Positive", result.positive, BLUE), ("Negative", result.negative, ORANGE)
    for sign, shares, colour in sides:
        figure.add_bar(
            x=shares[places],
            y=places,
            name=sign,
            orientation="h",
            marker={"color": colour, "opacity": 1 if result.has_signal else 0.4},
            customdata=list(map(as_text, names)),
            hovertemplate="%{customdata}: %{x:.0%}",
        )
    if result.has_signal:
        figure.add_vline(
            STABLE_SHARE,
            line={"dash": "dot", "color": GREY},
            name="Stable from here",
            showlegend=True,
        )
    _label_rows(figure, names)
    figure.update_xaxes(range=[0, 1], tickformat=".0%")
    legend = {**_LEGEND_BELOW, "traceorder": "normal"}
    figure.update_layout(barmode="stack", legend=legend)
    title = _title("Selection frequency", result.has_signal)
    return styled(figure, title, f"Share of {result.n_resamples} resamples")


def draw_permutation_test(test: PermutationTest) -> go.Figure:
    """The AUC with the real labels, against a histogram of the shuffles."""
    figure = go.Figure(
        go.Histogram(x=test.null_distribution, marker_color=PALE, name="Shuffled labels")
    )
    figure.add_vline(
        test.auc, line={"color": BLUE, "width": 3}, name="Real labels", showlegend=True
    )
    figure.update_layout(showlegend=True, legend=_LEGEND_BELOW, bargap=0.05)
    title = _title(f"Permutation test, p = {test.p_value:.3g}", test.has_signal)
    return styled(figure, title, "Held-out AUC", "Shuffles")


def _label_rows(figure: go.Figure, names: Sequence[str]) -> None:
    figure.update_yaxes(
        tickvals=np.arange(len(names)),
        ticktext=list(map(as_label, names)),
        ticklabelstandoff=6,
        range=[len(names) - 0.4, -0.6],
        zeroline=False,
    )
    figure.update_layout(height=200 + 20 * len(names))


def _title(subject: str, has_signal: bool) -> str:
    return subject if has_signal else f"{subject}: no evidence of any signal"


FIGURES: dict[type, Callable[..., go.Figure]] = {
    CalfModel: draw_terms,
    AucPath: draw_auc_path,
    SelectionFrequency: draw_selection_frequency,
    PermutationTest: draw_permutation_test,
}
