"""Figures of a model's selection of columns."""

from collections.abc import Callable

import plotly.graph_objects as go

FIGURES: dict[type, Callable[..., go.Figure]] = {}
