"""Render a report: one HTML file that needs no network, in which users' text stays text.

A template extends `base.html`. It shows a Plotly figure as `{{ figure | chart }}`, and a number
as `{{ value | cell }}`. Every text is escaped, and its right-to-left runs are isolated.
"""

import math
import re
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import plotly.graph_objects as go
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from coarsely.plots.style import PAGE_CONFIG, isolated

_FIGURE = re.compile(r"([-+<>\d.,%() ]|to|none|e[-+])*")


def render(template: str, **context: Any) -> str:
    pages = Environment(
        loader=PackageLoader("coarsely.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: isolated(value) if type(value) is str else value,
    )
    pages.filters |= {"chart": _chart, "cell": _cell, "isolated": isolated, "side": _side}
    pages.filters["rows"] = lambda columns: zip(*columns.values(), strict=True)
    pages.globals |= {"plotly": Markup(get_plotlyjs()), "config": PAGE_CONFIG}
    return pages.get_template(template).render(version=version("coarsely"), **context)


def _chart(figure: go.Figure) -> Markup:
    """The figure travels as an escaped attribute, so that nothing in it can become a script."""
    return Markup('<div class="chart" data-figure="{}"></div>').format(figure.to_json())


def _side(values: Sequence[object]) -> str:
    """Return the class of a column: figures, also those written as text, are set to the right."""
    is_figure = (not isinstance(value, str) or _FIGURE.fullmatch(value) for value in values)
    return "number" if all(is_figure) else ""


def _cell(value: object) -> object:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else value
