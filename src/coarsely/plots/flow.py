"""Figures of information flow."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import plotly.graph_objects as go

from coarsely.core.errors import InputError
from coarsely.core.types import Ints, Name
from coarsely.flow.matrix import FlowMatrix
from coarsely.flow.network import Edge, InformationNetwork
from coarsely.flow.quantities import InformationEstimator
from coarsely.flow.scans import BinSensitivity, DelayScan, Scan, title_of
from coarsely.flow.significance import p_text
from coarsely.plots.style import BLUE, GREY, ORANGE, PALE, as_text, styled

_LEVEL = 0.05
_LABELLED_EDGES = 40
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
    test = p_text(result.p_value, result.n_surrogates)
    title = title or f"Strongest at delay {result.best_delay} ({test})"
    return styled(figure, title, "Delay (rows)", f"{result.measure} (nats)")


def _bars_over_null(scan: Scan, settings: Ints, null_name: str) -> go.Figure:
    bars = go.Bar(
        x=settings.tolist(),
        y=scan.values.tolist(),
        name=scan.measure,
        showlegend=False,
        marker_color=np.where(scan.p_values <= _LEVEL, BLUE, PALE).tolist(),
        customdata=np.column_stack([scan.effective_values, scan.p_values]).tolist(),
        hovertemplate="%{y:.3g} nats<br>effective %{customdata[0]:.3g}<br>"
        "p = %{customdata[1]:.2g}<extra></extra>",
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
    shown = matrix.effective_values if is_tested else matrix.values
    names, places = list(map(as_text, matrix.names)), list(range(len(matrix.names)))

    def describe(i: int, j: int) -> str:
        test = f"<br>adjusted p = {matrix.adjusted_p_values[i, j]:.2g}" if is_tested else ""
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
        name="significant at a 5% false discovery rate",
        marker={"color": ORANGE, "size": 8 if len(names) <= 20 else 4},
        hoverinfo="skip",
    )
    figure = go.Figure([cells, dots], {"legend": _LEGEND, "showlegend": is_tested})
    figure.update_layout(height=min(max(420, 22 * len(names) + 160), 1100))
    ticks = {"tickvals": places, "ticktext": names, "showgrid": False, "zeroline": False}
    figure.update_xaxes(**ticks, range=[-0.5, len(names) - 0.5])
    figure.update_yaxes(**ticks, range=[len(names) - 0.5, -0.5])
    title = title or ("Effective transfer entropy" if is_tested else "Transfer entropy")
    return styled(figure, title, "Target", "Source")


def network_figure(network: InformationNetwork, title: str | None = None) -> go.Figure:
    """Draw the series on a circle, with an arrow for each linked pair, labelled with its lags."""
    network._require_fitted()
    names = network.series_
    points = np.exp(1j * (np.pi - 2 * np.pi * np.arange(len(names)) / len(names)))
    place = dict(zip(names, points, strict=True))
    pairs: dict[tuple[Name, Name], list[Edge]] = {}
    for edge in network.edges_:
        pairs.setdefault((edge.source, edge.target), []).append(edge)
    strongest = max((edge.effective_transfer_entropy for edge in network.edges_), default=0)
    arrows, marks, labels, hovers = [], [], [], []
    for (source, target), edges in pairs.items():
        start, step = place[source], place[target] - place[source]
        if (target, source) in pairs:
            start += 0.035j * step / abs(step)  # arrows in both directions lie side by side
        share = max(edges[0].effective_transfer_entropy, 0) / max(strongest, 1e-12)
        arrows.append(_arrow(start, start + step, 1 + 2.5 * share**0.5))
        marks.append(start + 0.62 * step)
        labels.append(",".join(map(str, sorted(edge.lag for edge in edges))))
        hovers.append("<br>".join(map(_describe, edges)))
    is_labelled = len(pairs) <= _LABELLED_EDGES
    lags = _dots(marks, text=labels, hovertext=hovers, hoverinfo="text")
    lags.update(
        mode="markers+text" if is_labelled else "markers",
        marker={"size": 17 if is_labelled else 6, "color": "white", "opacity": int(is_labelled)},
    )
    nodes = _dots(points, text=list(map(as_text, names)), hoverinfo="text", mode="markers+text")
    nodes.update(marker={"size": 18, "color": BLUE}, textposition=list(map(_outward, points)))
    figure = go.Figure([*arrows, lags, nodes], {"showlegend": False, "meta": {"min_width": 0}})
    figure.update_layout(height=480 if len(names) <= 6 else 620 if len(names) <= 20 else 900)
    figure.update_xaxes(visible=False, range=[-1.5, 1.5])
    figure.update_yaxes(visible=False, range=[-1.2, 1.2], scaleanchor="x")
    default = "Links, labelled with their lags" if is_labelled else "Links"
    return styled(figure, title or (default if pairs else "No significant links"))


def _dots(points: Collection[complex], **options: Any) -> go.Scatter:
    x, y = [point.real for point in points], [point.imag for point in points]
    return go.Scatter(x=x, y=y, cliponaxis=False, **options)


def _arrow(start: complex, end: complex, width: float) -> go.Scatter:
    gap = min(0.06 / abs(end - start), 0.2) * (end - start)
    head = {"symbol": "arrow", "angleref": "previous", "size": [0, 9 + 2 * width], "opacity": 1}
    return _dots(
        [start + gap, end - gap],
        mode="lines+markers",
        line={"color": GREY, "width": width},
        marker=head,
        hoverinfo="skip",
    )


def _outward(point: complex) -> str:
    height = "top" if point.imag > 0.3 else "bottom" if point.imag < -0.3 else "middle"
    side = "right" if point.real > 0.2 else "left" if point.real < -0.2 else "center"
    return f"{height} {side}"


def _describe(edge: Edge) -> str:
    return (
        f"{as_text(edge.source)} → {as_text(edge.target)} at lag {edge.lag}: "
        f"{edge.effective_transfer_entropy:.3g} nats, p = {edge.p_value:.2g}"
    )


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
    FlowMatrix: matrix_figure,
    InformationNetwork: network_figure,
    InformationEstimator: null_figure,
}
