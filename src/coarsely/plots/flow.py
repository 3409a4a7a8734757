"""The figure of a network."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import plotly.graph_objects as go
from scipy.sparse import coo_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from coarsely.core.types import Name
from coarsely.flow.network import Edge, InformationNetwork
from coarsely.plots.style import BLUE, GREY, ORANGE, as_label, as_text, styled

Pairs: TypeAlias = Mapping[tuple[Name, Name], Sequence[Edge]]
"""The edges of each linked pair, the strongest first."""

_ON_A_CIRCLE, _SHORT_NAME = 6, 10
_ROW, _LANE, _LETTER = 30, 16, 5.8  # in pixels
_SIGNS = {1: ("same way", BLUE), -1: ("opposite way", ORANGE), 0: ("neither", GREY)}
_INK = "#1a202c"


def network_figure(network: InformationNetwork, title: str | None = None) -> go.Figure:
    """Draw an arrow for each linked pair, labelled with its lags and coloured by its sign.

    A few series with short names lie on a circle. Otherwise each linked series has a row, and each
    source a lane of its own, so that no arrowhead covers another.
    """
    network._require_fitted()
    pairs: dict[tuple[Name, Name], list[Edge]] = {}
    for edge in network.edges_:
        pairs.setdefault((edge.source, edge.target), []).append(edge)
    names = network.series_
    is_small = len(names) <= _ON_A_CIRCLE and max(len(str(name)) for name in names) <= _SHORT_NAME
    figure = _circle(names, pairs) if is_small else _lanes(names, pairs)
    for sign in sorted({edges[0].sign for edges in pairs.values()}, reverse=True):
        name, colour = _SIGNS[sign]
        figure.add_scatter(x=[None], y=[None], mode="lines", name=name, line_color=colour)
    legend = {"orientation": "h", "x": 0.5, "xanchor": "center", "y": 0, "yanchor": "top"}
    figure.update_layout(
        showlegend=True, legend=legend | {"itemclick": False, "itemdoubleclick": False}
    )
    figure = styled(figure, title or ("Links and their lags" if pairs else "No significant links"))
    return figure.update_layout(margin={"l": 4, "r": 4})


def _circle(names: Sequence[Name], pairs: Pairs) -> go.Figure:
    points = np.exp(
        1j * (np.pi - 2 * np.pi * (np.arange(len(names)) + 0.5 * (len(names) > 2)) / len(names))
    )
    place = dict(zip(names, points, strict=True))
    strongest = max((edges[0].effective_transfer_entropy for edges in pairs.values()), default=0)
    arrows, marks = [], []
    for (source, target), edges in pairs.items():
        start, step = place[source], place[target] - place[source]
        unit = step / abs(step)
        start += 0.06j * unit * ((target, source) in pairs)  # opposite arrows lie side by side
        width = (
            1 + 2.5 * (max(edges[0].effective_transfer_entropy, 0) / max(strongest, 1e-12)) ** 0.5
        )
        head = {"symbol": "arrow", "angleref": "previous", "size": [0, 9 + 2 * width], "opacity": 1}
        line = {"color": _SIGNS[edges[0].sign][1], "width": width}
        ends = [start + 0.12 * unit, start + step - 0.12 * unit]
        arrows.append(_dots(ends, mode="lines+markers", line=line, marker=head, hoverinfo="skip"))
        marks.append(start + 0.6 * step)
    lags = _labelled(marks, list(pairs.values()), marker={"size": 16, "color": "white"})
    nodes = _dots(points, text=list(map(as_text, names)), hoverinfo="text", mode="markers+text")
    sides = ["top center" if point.imag > -0.1 else "bottom center" for point in points]
    nodes.update(marker={"size": 14, "color": _INK}, textposition=sides)
    figure = go.Figure([*arrows, lags, nodes], {"height": 440, "meta": {"min_width": 0}})
    figure.update_xaxes(visible=False, range=[-1.3, 1.3])
    return figure.update_yaxes(visible=False, range=[-1.2, 1.2], scaleanchor="x")


def _lanes(names: Sequence[Name], pairs: Pairs) -> go.Figure:
    """From a source's dot, a line runs up and down to an arrowhead in each target's row."""
    rows = _rows(names, pairs)
    reaches: dict[Name, list[int]] = {}
    for source, target in pairs:
        reaches.setdefault(source, [rows[source]]).append(rows[target])
    lanes: dict[Name, int] = {}
    lane_ends: list[int] = []
    for source, reach in sorted(reaches.items(), key=lambda item: min(item[1])):
        lanes[source] = next(
            (k for k, end in enumerate(lane_ends) if end < min(reach)), len(lane_ends)
        )
        lane_ends[lanes[source] : lanes[source] + 1] = [max(reach)]
    gap = complex(np.nan, np.nan)
    ends = [
        p
        for s, k in lanes.items()
        for p in (k + 1j * min(reaches[s]), k + 1j * max(reaches[s]), gap)
    ]
    lines = _dots(ends, mode="lines", line={"color": _INK, "width": 1}, hoverinfo="skip")
    starts = [lane + 1j * rows[source] for source, lane in lanes.items()]
    dots = _dots(starts, mode="markers", text=list(map(as_text, lanes)), hoverinfo="text")
    dots.update(marker={"size": 8, "color": _INK})
    heads = {
        "symbol": [f"triangle-{'down' if rows[t] > rows[s] else 'up'}" for s, t in pairs],
        "color": [_SIGNS[edges[0].sign][1] for edges in pairs.values()],
        "size": 10,
    }
    tips = [lanes[source] + 1j * rows[target] for source, target in pairs]
    tails = [f"{'top' if rows[t] > rows[s] else 'bottom'} right" for s, t in pairs]
    arrowheads = _labelled(tips, list(pairs.values()), marker=heads, textposition=tails)
    arrowheads.update(textfont_size=9)
    labels = list(map(as_label, rows))
    longest = max((min(len(str(name)), 41) for name in rows), default=0)
    lane = _LANE + 9 * (min(max(map(len, pairs.values()), default=1), 3) - 1)
    width = round(_LETTER * longest + lane * len(lane_ends) + 14)
    layout = {"height": 130 + _ROW * max(len(rows), 1), "meta": {"min_width": width}}
    figure = go.Figure([lines, dots, arrowheads], layout)
    figure.update_xaxes(visible=False, range=[-0.5, len(lane_ends)])
    ticks = {"tickvals": list(rows.values()), "ticktext": labels, "tickfont_size": 11}
    return figure.update_yaxes(**ticks, range=[len(rows) - 0.5, -0.5], zeroline=False)


def _rows(names: Sequence[Name], pairs: Pairs) -> dict[Name, int]:
    """Number the linked series so that the two ends of a link lie close together."""
    if not pairs:
        return {}
    number = {name: j for j, name in enumerate(names)}
    ends = np.array([(number[source], number[target]) for source, target in pairs], np.int32).T
    graph = coo_array((np.ones(len(pairs)), tuple(ends)), shape=(len(names), len(names)))
    order = [j for j in reverse_cuthill_mckee(graph.tocsr())[::-1] if j in ends]
    return {names[j]: row for row, j in enumerate(order)}


def _dots(points: Collection[complex], **options: Any) -> go.Scatter:
    x, y = [point.real for point in points], [point.imag for point in points]
    return go.Scatter(x=x, y=y, cliponaxis=False, showlegend=False, **options)


def _labelled(
    points: Sequence[complex], links: Sequence[Sequence[Edge]], **options: Any
) -> go.Scatter:
    """Mark each pair with its strongest lags, and say the rest on hovering."""
    lags = [",".join(map(str, sorted(edge.lag for edge in edges[:3]))) for edges in links]
    hovers = ["<br>".join(map(_describe, edges)) for edges in links]
    return _dots(
        points, mode="markers+text", text=lags, hovertext=hovers, hoverinfo="text", **options
    )


def _describe(edge: Edge) -> str:
    p_value = edge.p_text if edge.p_is_bound else f"= {edge.p_text}"
    return (
        f"{as_text(edge.source)} → {as_text(edge.target)} at lag {edge.lag}: "
        f"{edge.effective_transfer_entropy:.3g} nats, p {p_value}"
    )


FIGURES: dict[type, Callable[..., go.Figure]] = {InformationNetwork: network_figure}
