"""A model as a workbook for those who review it: its card, its bins and its risk table."""

import io
import math
import zipfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xlsxwriter

from coarsely.binning.tables import bin_table, slots_in_use
from coarsely.core.errors import InputError
from coarsely.core.types import Array
from coarsely.data.outcome import Target
from coarsely.data.schema import input_names
from coarsely.export.exported import exported
from coarsely.files.writing import write_files
from coarsely.points.by_column import START, joined_by_rules
from coarsely.points.links import Logistic
from coarsely.points.model import PointsModel
from coarsely.points.parts import card_parts
from coarsely.points.printing import (
    HEADING,
    MISSING_NOTE,
    card_notes,
    printed_totals,
    scale_text,
)
from coarsely.points.training import Fitted, Training

Sheet = Mapping[str, Sequence[Any]]

_MOST_TOTALS, _WIDEST = 10_000, 60
_FORMATS = {"Share": "0.0%", "Event rate": "0.0%", "Risk": "0.00%", "WoE": "0.000", "IV": "0.000"}
_BIN_COLUMNS = {"bin": "Bin", "count": "Rows", "share": "Share", "events": "Events"}
_BIN_COLUMNS |= {"event_rate": "Event rate", "woe": "WoE", "iv": "IV"}


def to_xlsx(model: Any, path: str | PathLike[str]) -> None:
    """Write a workbook with a card's lines, its training bins and the risk at each total.

    For a CALF model it has the terms. Every cell is a plain value, and never a formula.

    Args:
        model: A card, or a CALF model (also behind a `StandardScaler`).
        path: The file to write, which is replaced whole or not at all.

    Examples:
        >>> import pathlib, tempfile, polars as pl
        >>> from coarsely import Scorecard
        >>> card = Scorecard().fit(pl.DataFrame({"age": [20, 60] * 50}), [1, 0] * 40 + [0, 1] * 10)
        >>> path = pathlib.Path(tempfile.mkdtemp(), "card.xlsx")
        >>> to_xlsx(card, path)
        >>> list(pl.read_excel(path, sheet_id=0))
        ['Card', 'Bins', 'Risk', 'Notes']
    """
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        for title, sheet in _sheets(exported(model, "workbook")).items():
            _write(book, title, sheet)
    with zipfile.ZipFile(content, "a") as archive:
        archive.comment = b"coarsely export"  # a spreadsheet drops this when it saves any edits
    write_files({Path(path): content.getvalue()})


def _sheets(fitted: Fitted) -> dict[str, Sheet]:
    model, training = fitted
    if model.is_card:
        lines = [(START, model.offset)] * bool(model.offset)
        lines += [(rule.text, rule.points) for rule in model.rules]
        sheets: dict[str, Sheet] = {
            "Card": {HEADING: [t for t, _ in lines], "Points": [p for _, p in lines]}
        }
        sheets |= {"Bins": _bins(model, training)} if training else {}
        low, high = model.lowest_and_highest
        totals: Array = (
            np.arange(low, high + 1) if high - low < _MOST_TOTALS else printed_totals(model)
        )
        notes = [*filter(None, [scale_text(model)]), MISSING_NOTE, *card_notes(model, training)]
        if worded := [(p.name, *p.wording) for p in card_parts(model) if p.wording]:
            columns = zip(*worded, strict=True)
            sheets["Reasons"] = dict(zip(["Column", "Code", "Text"], columns, strict=True))
    else:
        terms = model.terms or ()
        weights, centers, scales = model.formula.T.tolist()
        sheets = {
            "Terms": {
                "Term": list(map(str, terms)),
                "Weight": weights,
                "Center": centers,
                "Scale": scales,
            }
        }
        totals = np.arange(-4 * len(terms), 4 * len(terms) + 1) / 2
        notes = ["Each term adds Weight * (value - Center) / Scale to the total."]
        notes += ["A missing value adds nothing."] * any(term.fills_gaps for term in terms)
    predictions, formula = _predictions(model, totals)
    return sheets | {
        "Risk" if model.event.classes else "Mean": {"Total": totals.tolist(), **predictions},
        "Notes": {"Note": [formula, *notes]},
    }


def _predictions(model: PointsModel, totals: Array) -> tuple[Sheet, str]:
    """The link: what it predicts at these totals, and its formula in words."""
    curves, subject = model.link.curves, "risk of" if model.event.classes else "mean"
    formulas = [f"The {subject} {model.event}{each.when} is {each.formula}." for each in curves]
    titles = [f"Risk{each.when}" if model.event.classes else "Mean" for each in curves]
    columns = {title: each(totals).tolist() for title, each in zip(titles, curves, strict=True)}
    return columns, " ".join(formulas)


def _bins(model: PointsModel, training: Training) -> Sheet:
    target, names = Target("classes", np.array([False, True])), input_names(model.schema)
    titles = _BIN_COLUMNS
    if not isinstance(model.link, Logistic):
        own = {"events": "Events"} if model.event.classes else {"mean": "Mean"}
        titles = {key: titles[key] for key in ("bin", "count", "share")} | own
    sheet: dict[str, list[Any]] = {title: [] for title in ["Column", *titles.values(), "Points"]}
    coefficients = training.regression.coefficients if training.regression else ()
    weighed = {each.column: each.bins for each in coefficients}
    for j, fine in training.bins.items():
        bins = weighed.get(model.schema.names[j]) or joined_by_rules(model, j, fine)
        means = training.means(bins.counts)[slots_in_use(bins)].tolist()
        table = bin_table(bins, target) | {"mean": means}
        sheet["Column"] += [names[j]] * len(table["bin"])
        sheet["Points"] += model.points_in(j, bins)[slots_in_use(bins)].tolist()
        for key, title in titles.items():
            sheet[title] += table[key]
    return sheet


def _write(book: Any, title: str, columns: Sheet) -> None:
    sheet, bold = book.add_worksheet(title), book.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    for j, (heading, cells) in enumerate(columns.items()):
        widest = max(len(text) for text in [heading, *cells] if isinstance(text, str))
        style = book.add_format(
            {"num_format": _FORMATS.get(heading.partition(" by ")[0], "General")}
        )
        sheet.set_column(j, j, min(max(widest, 9), _WIDEST) + 2, style)
        sheet.write_string(0, j, heading, bold)
        for i, cell in enumerate(cells, 1):
            if not isinstance(cell, str):
                if math.isfinite(cell):
                    sheet.write_number(i, j, cell)
            elif sheet.write_string(i, j, cell):  # it returns a code if it had to cut the text
                raise InputError(
                    f"A workbook's cell cannot hold {cell[:40]!r}..., which has {len(cell):,} "
                    "characters. Export the model in another format."
                )
