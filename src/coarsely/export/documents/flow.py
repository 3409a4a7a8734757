"""The documents of information flow."""

from dataclasses import astuple
from typing import Any

import numpy as np
from pydantic import Field

from coarsely.core.types import Name
from coarsely.export.documents.inputs import OnTable
from coarsely.export.documents.values import Document, Real


class Entropy(OnTable):
    """An estimate of transfer, partial transfer or self entropy, in nats."""

    windows: int
    lags: int | None = None
    estimate: Real
    effective: Real | None = None
    p_value: Real | None = None
    null_distribution: list[Real] | None = None
    local_values: list[Real] | None = None

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        attributes = _attributes(estimator).items()
        return super().state(estimator) | {key: getattr(estimator, own) for key, own in attributes}

    def restore(self, estimator: Any) -> None:
        super().restore(estimator)
        for key, own in _attributes(estimator).items():
            value = getattr(self, key)
            setattr(estimator, own, np.array(value) if isinstance(value, list) else value)
        estimator.lags_ = self.lags or estimator.lags  # version 1 had no lags="auto"


def _attributes(estimator: Any) -> dict[str, str]:
    return {
        "windows": "n_windows_",
        "lags": "lags_",
        "estimate": estimator.quantity,
        "effective": f"effective_{estimator.quantity}",
        "p_value": "p_value_",
        "null_distribution": "null_distribution_",
        "local_values": "local_values_",
    }


class Edge(Document):
    """A link from one series to another."""

    source: Name
    target: Name
    lag: int
    transfer_entropy: Real
    effective: Real
    p_value: Real
    measure: str = "discrete"
    sign: int = 0
    p_is_bound: bool = False


class Network(OnTable):
    """The links among a table's series."""

    windows: int
    edges: list[Edge]
    near_misses: list[Edge] = Field(default_factory=list)
    series: list[Name] | None = None
    notes: list[str] = Field(default_factory=list)

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        return super().state(estimator) | {
            "windows": estimator.n_windows_,
            "edges": list(map(_edge, estimator.edges_)),
            "near_misses": list(map(_edge, estimator.near_misses_)),
            "series": estimator.series_,
            "notes": estimator.notes_,
        }

    def restore(self, estimator: Any) -> None:
        from coarsely.flow import network

        super().restore(estimator)
        estimator.n_windows_ = self.windows
        estimator.edges_, estimator.near_misses_ = (
            [network.Edge(*dict(edge).values()) for edge in edges]
            for edges in (self.edges, self.near_misses)
        )
        estimator.series_ = self.series or list(estimator.schema_.names)
        estimator.notes_ = self.notes


def _edge(edge: Any) -> dict[str, Any]:
    return dict(zip(Edge.model_fields, astuple(edge), strict=True))
