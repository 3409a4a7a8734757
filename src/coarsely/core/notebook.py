"""Results as HTML tables for a notebook. All text is escaped here."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import narwhals as nw
import numpy as np

_MOST_ROWS = 100


class Shown:
    """A result that a notebook shows as tables."""

    def _shown(self) -> list[Any]:
        """Return what to show, as `as_html` takes it."""
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return as_html(self._shown())


def as_html(parts: Iterable[Any]) -> str:
    """Write each text as a paragraph, and each frame or dict of columns as a table."""
    pieces = (_paragraph(part) if isinstance(part, str) else _table(part) for part in parts)
    return f'<div style="overflow-x: auto">{"".join(pieces)}</div>'


def one_row(source: object, names: Iterable[str]) -> dict[str, list[Any]]:
    """Lay out some attributes as a table, less those that are None."""
    return {name: [value] for name in names if (value := getattr(source, name, None)) is not None}


def _paragraph(text: str) -> str:
    return f"<p>{'<br>'.join(map(_text, text.splitlines()))}</p>"


def _table(table: Any) -> str:
    columns: Mapping[str, Sequence[Any]] = (
        table if isinstance(table, Mapping) else nw.from_native(table).to_dict(as_series=False)
    )
    n_rows = max(map(len, columns.values()))
    if not n_rows:
        return ""
    cells = []
    for name, values in columns.items():
        shown = list(map(_text, values[:_MOST_ROWS]))
        is_figure = all(text.lstrip("&lgt;+-")[:1] in "0123456789" for text in shown)
        style = f'style="text-align: {"right" if is_figure else "left"}"'
        cells.append([f"<th {style}>{_text(name)}</th>", *(f"<td {style}>{t}</td>" for t in shown)])
    head, *body = (f"<tr>{''.join(row)}</tr>" for row in zip(*cells, strict=True))
    rest = _paragraph(f"The first {_MOST_ROWS} of {n_rows:,} rows.") if n_rows > _MOST_ROWS else ""
    return f"<table><thead>{head}</thead><tbody>{''.join(body)}</tbody></table>{rest}"


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        value = "" if np.isnan(value) else format(value, ".4g" if -1e3 < value < 1e3 else ",.0f")
    # Notebooks read what stands between two dollar signs as mathematics, unless tags part them.
    return escape("" if value is None else str(value)).replace("$", "<span>$</span>")
