"""The report of `coarsely fit`: one page on which a reviewer can check a model and sign it off."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from coarsely.app.labels import Classes
from coarsely.core.errors import CoarselyWarning, InputError
from coarsely.plots.evaluation import draw_calibration, draw_length, draw_roc
from coarsely.reports.card import card_parts, word_parts
from coarsely.reports.pages import render
from coarsely.validation.evaluation import Evaluation, evaluate

_FOLDS = 5
_CHART = {
    "height": 290,
    "margin": {"l": 55, "r": 15, "t": 35, "b": 45},
    "title": {"font": {"size": 15}},
}
_WORDING = {
    "Scorecard": ("Scorecard", "rules"),
    "TableCalf": ("CALF model", "columns"),
    "TextCalf": ("Word list", "words"),
}


@dataclass(frozen=True)
class Fitting:
    """What the command knows beyond the model."""

    file: str
    classes: Classes
    n_validated: int
    dropped: Sequence[str]
    model_text: str


def held_out(model: Any, features: pl.DataFrame, y: pl.Series, **options: Any) -> Evaluation | str:
    """Cross-validate the model, or say why that cannot be done."""
    n_folds = min(_FOLDS, *y.unique_counts()) if y.n_unique() == 2 else 0
    if n_folds < 2:
        return "No cross-validated AUC: one class has a single row."
    try:
        with warnings.catch_warnings(action="ignore", category=CoarselyWarning):  # said already
            return evaluate(model, features, y, cv=n_folds, **options)
    except InputError as error:
        return f"No cross-validated AUC: the fit fails without one of the folds. {error}"


def report(model: Any, accuracy: Evaluation | str, fitting: Fitting) -> str:
    kind, terms = _WORDING[type(model).__name__]
    value, training = model.fitted()
    parts = word_parts(value) if training is None else card_parts(value, training, fitting.dropped)
    figures = []
    if isinstance(accuracy, Evaluation):
        figures = [draw_roc(accuracy), draw_calibration(accuracy), draw_length(accuracy, terms)]
    return render(
        "card.html" if value.is_card else "words.html",
        kind=kind,
        terms=terms,
        file=fitting.file,
        checksum=json.loads(fitting.model_text)["checksum"],
        outcome=str(value.event),
        n_rows=fitting.classes.n_rows,
        n_events=fitting.classes.n_events,
        n_validated=fitting.n_validated,
        model=value,
        accuracy=accuracy,
        figures=[figure.update_layout(_CHART) for figure in figures],
        **parts,
    )
