"""The look that all figures share, and the one way that users' text enters them."""

import html
import re

import plotly.graph_objects as go

BLUE, ORANGE, GREY, PALE = "#2b6cb0", "#c05621", "#718096", "#cbd5e0"
_MORE_COLOURS = ["#2f855a", "#805ad5", "#b7791f", "#b83280", "#00a3c4", "#1a202c", "#e53e3e"]
_LABEL_LENGTH = 40
_RIGHT_TO_LEFT = "\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
_RUN = re.compile(rf"[{_RIGHT_TO_LEFT}](?:[\d_ ./'\u200c-]*[{_RIGHT_TO_LEFT}])*(?:[_ ]?\d+\b)?")
_BIDI_CONTROLS = re.compile("[\u202a-\u202e\u2066-\u2069]")

PAGE_CONFIG = {"displaylogo": False, "showSendToCloud": False, "responsive": True}
"""Plotly's options for a figure inside one of our pages."""


def isolated(text: str) -> str:
    """Fence in each run of Arabic or Hebrew, so that it cannot reorder the text around it.

    Otherwise `67 <= NAME < 100` and `A → B` are displayed backwards. Other text is unchanged.
    """
    return text if text.isascii() else _RUN.sub("\u2067\\g<0>\u2069", _BIDI_CONTROLS.sub("", text))


def as_text(value: object) -> str:
    """Escape a name, since Plotly renders tags in labels and fills in `%{...}` in hover text."""
    return html.escape(isolated(str(value)), quote=False).replace("%{", "%&#123;")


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
