"""What `coarsely flow` prints, and its HTML report."""

import warnings
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
import polars as pl

from coarsely.app.series import Series
from coarsely.core.errors import CoarselyWarning
from coarsely.flow.estimators import DiscreteTransferEntropy
from coarsely.flow.matrix import transfer_entropy_matrix
from coarsely.flow.network import InformationNetwork
from coarsely.flow.scans import bin_sensitivity
from coarsely.plots.dispatch import plot
from coarsely.reports.pages import render

_SHOWN = 4
_SIDE_BY_SIDE = 16  # series up to which a matrix is legible at half the page's width
_LINKS: dict[str, type] = {"source": str, "target": str, "lag": int}
_LINKS |= dict.fromkeys(["transfer_entropy", "effective", "p_value"], float)


def links_of(network: InformationNetwork) -> pl.DataFrame:
    return pl.DataFrame(list(map(astuple, network.edges_)), _LINKS, orient="row")


def summary(network: InformationNetwork) -> str:
    count = len(network.edges_)
    links = {0: "No significant links", 1: "1 link"}.get(count, f"{count:,} links")
    return f"{links} among {network.n_features_in_:,} series, in {network.n_windows_:,} windows."


def report(name: str, series: Series, network: InformationNetwork, cautions: Sequence[str]) -> str:
    links = [(edge.source, edge.target, edge.lag) for edge in network.edges_]
    lags = list(dict.fromkeys(lag for _, _, lag in links)) or [1]
    lags = sorted(lags[: _SHOWN if network.n_features_in_ <= _SIDE_BY_SIDE else 1])
    shared: dict[str, Any] = {
        "c": network.c,
        "quantize": "quantile",
        "random_state": network.random_state,
    }
    with warnings.catch_warnings(action="ignore", category=CoarselyWarning):  # said already
        matrices = [transfer_entropy_matrix(series.trials, delay=lag, **shared) for lag in lags]
    if not links:
        first = matrices[0]
        source, target = divmod(int(np.nanargmax(first.effective_values)), len(first.names))
        links = [(first.names[source], first.names[target], 1)]
    sensitivities = [
        plot(
            bin_sensitivity(
                DiscreteTransferEntropy(source, target, delay=lag, **shared), series.trials
            ),
            f"{source} → {target}, lag {lag}",
        )
        for source, target, lag in links[:_SHOWN]
    ]
    return render(
        "flow.html",
        file=name,
        summary=summary(network),
        notes=series.notes,
        warnings=cautions,
        network=network,
        graph=plot(network),
        links=links_of(network).rename(lambda column: column.replace("_", " ")),
        matrices=[plot(each, f"At lag {lag}") for each, lag in zip(matrices, lags, strict=True)],
        sensitivities=sensitivities,
    )
