"""What a page shows of each kind of result. A new kind registers its own `sections_of`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch
from typing import Any, NamedTuple

import narwhals as nw
import plotly.graph_objects as go

from coarsely.core.errors import InputError
from coarsely.plots.dispatch import plot
from coarsely.plots.evaluation import draw_decision_curve
from coarsely.validation import risk_tables
from coarsely.validation.evaluation import Evaluation
from coarsely.validation.outcomes.folds import OutcomeEvaluation
from coarsely.validation.outcomes.results import TITLES, OutcomeValidation
from coarsely.validation.risk_result import FIGURES, Validation

_SMALL_CHART = {
    "height": 290,
    "margin": {"l": 55, "r": 15, "t": 35, "b": 45},
    "title": {"font": {"size": 15}},
}
_CUT_OFFS = (
    "A cut-off flags the rows at its risk or above. PPV is the event rate among them, and NPV the "
    "share of the others that have no event. Net benefit is the events caught, less the false "
    "alarms at the odds of the cut-off's risk, for each row."
)


class Headline(NamedTuple):
    """A figure for the top of the page."""

    name: str
    title: str
    value: str
    beside: str


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    figures: Sequence[go.Figure] = ()
    tables: Sequence[Mapping[str, Sequence[Any]]] = ()
    note: str = ""
    headlines: Sequence[Headline] = ()


@singledispatch
def sections_of(result: Any) -> list[Section]:
    """Show a frame as a table, and any other result as its figure and its printed text."""
    frame = nw.from_native(result, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        columns = frame.to_dict(as_series=False)
        return [Section("Drift" if "psi" in columns else "Table", tables=[columns])]
    try:
        figure = plot(result)
    except InputError:
        raise InputError(
            f"A report cannot show a {type(result).__name__}. Give it what validate, evaluate, "
            "drift and the other checks return, or a frame."
        ) from None
    title = re.sub("(?<=.)(?=[A-Z])", " ", type(result).__name__).capitalize().replace("Auc", "AUC")
    return [Section(title, str(result), [figure])]


@sections_of.register
def _no_result(result: str) -> list[Section]:
    """A text stands among the warnings."""
    return []


@sections_of.register
def _validation(result: Validation) -> list[Section]:
    headlines = [
        Headline(
            name,
            f"{FIGURES[name].title} on new rows",
            FIGURES[name].text(getattr(result, name)) or "none",
            FIGURES[name].range_text(result.estimates[name]),
        )
        for name in ("auc", "ks", "observed_over_expected", "calibration_slope")
    ]
    sections = [
        Section(
            "Accuracy on new rows",
            result.summary(),
            small([plot(result, kind) for kind in ("roc", "calibration", "gains")]),
            [result.figure_texts()],
            f"The model was not fitted again. All intervals are at 95%. {result.cut_off} Other "
            "rows are approved. For right risks, the intercept is 0, and the slope and observed / "
            "expected are 1.",
            headlines,
        ),
        Section("Gains", tables=[risk_tables.gains_texts(result)]),
    ]
    if "by" in result.tables:
        names = "auc", "observed_over_expected", "approval_rate"
        figures = small([plot(result, "by", name) for name in names])
        tables = risk_tables.accuracy_by_texts(result), risk_tables.approval_by_texts(result)
        note = f"{result.cut_off} The cut-off is the same at every level."
        sections.append(Section("By level", "", figures, tables, note))
    if "drift" in result.tables:
        note = (
            "PSI is the population stability index against the training rows. Under 0.1 is a small "
            "shift, and over 0.25 a large one. It is unclear if chance alone could give it."
        )
        sections.append(Section("Drift", tables=[risk_tables.drift_texts(result)], note=note))
    return [*sections, _cut_offs(result, "new")]


@sections_of.register
def _outcome_validation(result: OutcomeValidation) -> list[Section]:
    texts = result.figure_texts()
    figures = zip(result.estimates, *texts.values(), strict=True)
    headlines = [
        Headline(name, title, value or "none", ends) for name, title, value, ends in figures
    ]
    kinds = ["curves"] * ("curves" in result.tables) + ["calibration"]
    charts, note = small([plot(result, kind) for kind in kinds]), "The model was not fitted again."
    first = Section("Accuracy on new rows", result.summary(), charts, [texts], note, headlines[:3])
    return [first, *(Section(head, tables=[own]) for head, own in result.table_texts().items())]


@sections_of.register
def _outcome_evaluation(result: OutcomeEvaluation) -> list[Section]:
    title, beside = f"{TITLES[result.figure]} on held-out rows", f"{len(result.fold_scores)} folds"
    note = "The whole fit was repeated without each fold, and that fold was then scored."
    headline = Headline(result.figure, title, f"{result.score:z.3f}", beside)
    return [Section("Accuracy on held-out rows", str(result), note=note, headlines=[headline])]


@sections_of.register
def _evaluation(result: Evaluation) -> list[Section]:
    low, high = result.auc_interval
    figures = [plot(result, "roc"), plot(result, "calibration"), plot(result, "length")]
    headlines = [
        ("auc", "AUC", result.auc, f"95% interval {low:.3f} to {high:.3f}"),
        ("ks", "KS", result.ks, "widest class gap"),
        ("brier", "Brier score", result.brier, f"{result.baseline_brier:.3f} with no model"),
    ]
    times = f", cut {result.repeats} times over" if result.repeats > 1 else ""
    note = (
        "The whole fit, with every choice that it makes, was repeated without each of "
        f"{len(result.fold_aucs) // result.repeats} folds{times}, and that fold was then scored. "
        "Their AUCs run from "
        f"{result.fold_aucs.min():.3f} to {result.fold_aucs.max():.3f}. Calibration bars are 95% "
        "intervals, and length bars are one standard error. A length keeps the first terms that "
        "each fold's model chose, with their final points: a model fitted at that length may do a "
        "little better."
    )
    accuracy = Section(
        "Accuracy on held-out rows",
        str(result.baseline or ""),
        small(figures),
        note=note,
        headlines=[
            Headline(name, f"Cross-validated {title}", f"{value:.3f}", beside)
            for name, title, value, beside in headlines
        ],
    )
    return [accuracy, _cut_offs(result, "held-out")]


def small(figures: Sequence[go.Figure]) -> list[go.Figure]:
    return [figure.update_layout(_SMALL_CHART) for figure in figures]


def _cut_offs(result: Any, rows: str) -> Section:
    figures, table = small([draw_decision_curve(result)]), risk_tables.cut_off_texts(result.scores)
    return Section(f"Cut-offs on {rows} rows", "", figures, [table], _CUT_OFFS)
