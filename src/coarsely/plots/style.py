"""The look that all figures share, and the one way that users' text enters them."""

import html

import plotly.graph_objects as go

BLUE, ORANGE, GREY, PALE = "#2b6cb0", "#c05621", "#718096", "#cbd5e0"
_MORE_COLOURS = ["#2f855a", "#805ad5", "#b7791f", "#b83280", "#00a3c4", "#1a202c", "#e53e3e"]
_LABEL_LENGTH = 40

PAGE_CONFIG = {"displaylogo": False, "showSendToCloud": False, "responsive": True}
"""Plotly's options for a figure inside one of our pages."""


def as_text(value: object) -> str:
    """Escape a name, since Plotly renders tags in labels and fills in `%{...}` in hover text."""
    return html.escape(str(value), quote=False).replace("%{", "%&#123;")


def as_label(value: object) -> str:
    """Escape a name for an axis, and cut it short: long ones leave no room for the figure."""
    text = str(value)
    return as_text(text if len(text) <= _LABEL_LENGTH else text[:_LABEL_LENGTH] + "…")


def styled(figure: go.Figure, title: str, x_title: str = "", y_title: str = "") -> go.Figure:
    """Finish a figure. The titles are escaped here."""
    figure.update_layout(
        title=as_text(title),
        xaxis_title=as_text(x_title),
        yaxis_title=as_text(y_title),
        template="plotly_white",
        colorway=[BLUE, ORANGE, GREY, *_MORE_COLOURS],
        height=figure.layout.height or 420,
        margin={"l": 60, "r": 30, "t": 60, "b": 50},
    )
    return figure
