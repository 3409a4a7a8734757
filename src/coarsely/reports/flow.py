"""The page of a fitted network, with any pairwise results beside it."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from coarsely.flow.network import InformationNetwork, printed
from coarsely.plots.dispatch import plot
from coarsely.reports.pages import render

_NEAR_MISSES = 20
_SECTIONS = {"FlowMatrix": "matrices", "BinSensitivity": "bins"}


def summary(network: InformationNetwork) -> str:
    count = len(network.edges_)
    links = {0: "No significant links", 1: "1 link"}.get(count, f"{count:,} links")
    return f"{links} among {len(network.series_):,} series, in {network.n_windows_:,} windows."


def flow_page(network: InformationNetwork, results: Sequence[Any] = (), name: str = "") -> str:
    """Return the page. A result is anything that `plot` draws, or a pair of that and a caption."""
    graph = plot(network)
    figures: dict[str, list[Any]] = {"matrices": [], "bins": [], "others": []}
    for result in results:
        result, caption = result if type(result) is tuple else (result, "")
        figures[_SECTIONS.get(type(result).__name__, "others")].append((plot(result), caption))
    linked = {series for edge in network.edges_ for series in (edge.source, edge.target)}
    return render(
        "flow.html",
        name=name,
        network=network,
        summary=summary(network),
        graph=graph,
        links=pl.DataFrame(printed(network.edges_)),
        near_misses=pl.DataFrame(printed(network.near_misses_[:_NEAR_MISSES])),
        unlinked=[str(series) for series in network.series_ if series not in linked],
        **figures,
    )
