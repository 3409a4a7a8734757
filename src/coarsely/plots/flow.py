"""Figures of information flow."""

from collections.abc import Callable

import plotly.graph_objects as go

FIGURES: dict[type, Callable[..., go.Figure]] = {}
