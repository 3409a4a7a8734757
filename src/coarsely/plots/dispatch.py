"""`coarsely.plot`: choose the figure that suits an object."""

from collections.abc import Callable
from typing import Any

import plotly.graph_objects as go

from coarsely.core.errors import InputError
from coarsely.plots import bins, evaluation, flow, outcomes, scans, selection, validation

_FIGURES: dict[type, Callable[..., go.Figure]] = (
    bins.FIGURES
    | evaluation.FIGURES
    | flow.FIGURES
    | outcomes.FIGURES
    | scans.FIGURES
    | selection.FIGURES
    | validation.FIGURES
)


def plot(obj: object, *args: Any, **options: Any) -> go.Figure:
    """Return a Plotly figure of a fitted object or a result."""
    for kind, draw in _FIGURES.items():
        if isinstance(obj, kind):
            return draw(obj, *args, **options)
    known = ", ".join(kind.__name__ for kind in _FIGURES)
    raise InputError(f"There is no figure for a {type(obj).__name__}. plot takes: {known}.")
