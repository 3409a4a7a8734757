"""Figures of information flow."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import plotly.graph_objects as go

from coarsely.core.types import Name
from coarsely.flow.network import Edge, InformationNetwork
from coarsely.plots.style import BLUE, GREY, as_text, styled

_LABELLED_EDGES = 40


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


FIGURES: dict[type, Callable[..., go.Figure]] = {InformationNetwork: network_figure}
