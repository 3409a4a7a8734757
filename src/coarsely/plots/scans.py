"""Figures of an estimate among its surrogates, and of scans over bins, delays, time and pairs."""

from collections.abc import Callable

import numpy as np
import plotly.graph_objects as go

from coarsely.core.errors import InputError
from coarsely.core.types import Ints
from coarsely.flow.matrix import FlowMatrix
from coarsely.flow.quantities import InformationEstimator
from coarsely.flow.rolling import RollingScan
from coarsely.flow.scans import BinSensitivity, DelayScan, Scan, title_of
from coarsely.flow.significance import at_floor, p_text
from coarsely.plots.style import BLUE, GREY, ORANGE, PALE, as_label, as_text, styled

_LEVEL = 0.05
_DISCOVERED = "significant at a 5% false discovery rate"
_LEGEND = {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"}


def sensitivity_figure(result: BinSensitivity, title: str | None = None) -> go.Figure:
    figure = _bars_over_null(result, result.bins, "5% null level")
    stars = np.where(result.undersampled, "*", "").tolist()
    figure.data[0].update(text=stars, textposition="outside", cliponaxis=False)
    axis = "Number of bins c" + (" (* undersampled)" if result.undersampled.any() else "")
    title = title or f"{result.measure} by number of bins"
    return styled(figure, title, axis, f"{result.measure} (nats)")


def delay_figure(result: DelayScan, title: str | None = None) -> go.Figure:
    figure = _bars_over_null(result, result.delays, "5% null level, over all delays")
    test = p_text(result.p_value, result.n_surrogates[0])
    title = title or f"Strongest at delay {result.best_delay} ({test})"
    return styled(figure, title, "Delay (rows)", f"{result.measure} (nats)")


def rolling_figure(scan: RollingScan, title: str | None = None) -> go.Figure:
    """Draw each stretch at its middle row, with a dot where the link is significant."""
    middles, found = scan.starts + scan.window / 2, scan.adjusted_p_values <= _LEVEL
    tests = map(p_text, scan.p_values, scan.n_surrogates)
    hovers = [
        f"rows {start:,} to {start + scan.window - 1:,}<br>{value:.3g} nats<br>{test}"
        for start, value, test in zip(scan.starts, scan.values, tests, strict=True)
    ]
    line = go.Scatter(
        x=middles.tolist(), y=scan.values.tolist(), hovertext=hovers, hoverinfo="text"
    )
    line.update(mode="lines" if len(middles) > 1 else "markers", line_color=BLUE, showlegend=False)
    null = go.Scatter(x=middles.tolist(), y=scan.null_levels.tolist(), name="5% null level")
    null.update(mode="lines", line={"color": ORANGE, "dash": "dot"}, hoverinfo="skip")
    dots = go.Scatter(x=middles[found].tolist(), y=scan.values[found].tolist(), name=_DISCOVERED)
    dots.update(mode="markers", marker={"color": BLUE, "size": 8}, hoverinfo="skip")
    figure = go.Figure([line, null, dots], {"legend": _LEGEND, "showlegend": True})
    title = title or f"{scan.measure} in stretches of {scan.window:,} rows"
    return styled(figure, title, "Middle row of the stretch", f"{scan.measure} (nats)")


def _bars_over_null(scan: Scan, settings: Ints, null_name: str) -> go.Figure:
    bars = go.Bar(
        x=settings.tolist(),
        y=scan.values.tolist(),
        name=scan.measure,
        showlegend=False,
        marker_color=np.where(scan.p_values <= _LEVEL, BLUE, PALE).tolist(),
        customdata=scan.effective_values.tolist(),
        hovertext=list(map(p_text, scan.p_values, scan.n_surrogates)),
        hovertemplate="%{y:.3g} nats<br>effective %{customdata:.3g}<br>%{hovertext}<extra></extra>",
    )
    order = np.argsort(settings)
    null = go.Scatter(
        x=settings[order].tolist(),
        y=scan.null_levels[order].tolist(),
        name=null_name,
        mode="lines+markers",
        line={"color": ORANGE, "dash": "dot"},
    )
    figure = go.Figure([bars, null], {"legend": _LEGEND, "showlegend": True})
    return figure.update_xaxes(tickvals=settings.tolist() if len(settings) <= 25 else None)


def matrix_figure(matrix: FlowMatrix, title: str | None = None) -> go.Figure:
    is_tested = not np.isnan(matrix.p_values).all()
    is_effective = (
        is_tested and (np.isnan(matrix.effective_values) == np.isnan(matrix.values)).all()
    )
    shown = matrix.effective_values if is_effective else matrix.values
    names, places = list(map(as_text, matrix.names)), list(range(len(matrix.names)))
    labels = list(map(as_label, matrix.names))

    def describe(i: int, j: int) -> str:
        sign = "≤" if at_floor(matrix.p_values[i, j], matrix.n_surrogates[i, j]) else "="
        test = f"<br>adjusted p {sign} {matrix.adjusted_p_values[i, j]:.2g}" if is_tested else ""
        return f"{names[i]} → {names[j]}<br>{shown[i, j]:.3g} nats{test}"

    cells = go.Heatmap(
        z=shown,
        zmin=0,
        zmax=max(np.nanmax(shown, initial=0), 1e-3),
        colorscale=["#f7fafc", BLUE],
        colorbar={"title": "nats", "thickness": 12},
        text=[[describe(i, j) for j in places] for i in places],
        hoverinfo="text",
        hoverongaps=False,
        xgap=1,
        ygap=1,
    )
    sources, targets = np.nonzero(matrix.adjusted_p_values <= _LEVEL)
    dots = go.Scatter(
        x=targets.tolist(),
        y=sources.tolist(),
        mode="markers",
        name=_DISCOVERED,
        marker={"color": ORANGE, "size": 8 if len(names) <= 20 else 4},
        hoverinfo="skip",
    )
    figure = go.Figure([cells, dots], {"legend": _LEGEND, "showlegend": is_tested})
    figure.update_layout(height=min(max(420, 22 * len(names) + 160), 1100))
    ticks = {"tickvals": places, "ticktext": labels, "showgrid": False, "zeroline": False}
    figure.update_xaxes(**ticks, range=[-0.5, len(names) - 0.5])
    figure.update_yaxes(**ticks, range=[len(names) - 0.5, -0.5])
    title = title or ("Effective transfer entropy" if is_effective else "Transfer entropy")
    return styled(figure, title, "Target", "Source")


def null_figure(estimator: InformationEstimator, title: str | None = None) -> go.Figure:
    """Draw the surrogates' values, and the estimate among them."""
    estimator._require_fitted()
    if estimator.null_distribution_ is None:
        raise InputError("This figure shows the surrogates. Fit with n_surrogates=199 or more.")
    measure, value = title_of(estimator), getattr(estimator, estimator.quantity)
    figure = go.Figure(go.Histogram(x=estimator.null_distribution_.tolist(), marker_color=GREY))
    figure.add_vline(value, line_color=ORANGE, annotation_text="estimate")
    title = title or f"{measure} against its surrogates ({estimator.p_text()})"
    return styled(figure, title, f"{measure} (nats)", "Surrogates")


FIGURES: dict[type, Callable[..., go.Figure]] = {
    BinSensitivity: sensitivity_figure,
    DelayScan: delay_figure,
    RollingScan: rolling_figure,
    FlowMatrix: matrix_figure,
    InformationEstimator: null_figure,
}
