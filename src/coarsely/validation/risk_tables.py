"""The tables of a validation as columns of text, alike on the page and in the terminal."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np

from coarsely.core.text import aligned
from coarsely.validation.intervals import Estimate
from coarsely.validation.risk_result import FIGURES, Figure, Validation
from coarsely.validation.risk_validator import level_name
from coarsely.validation.thresholds import ScoreCounts

Texts: TypeAlias = dict[str, list[str]]

_MOST_CUT_OFFS = 25
_WORDS = {"Totals", "Column", "Shift", "Most moved bin", "Level"}


def tables_text(result: Validation) -> str:
    tables = {"Gains": gains_texts(result)}
    if "drift" in result.tables:
        tables["Drift against training"] = drift_texts(result)
    if "by" in result.tables:
        tables["Accuracy by level"] = accuracy_by_texts(result)
        tables["Approvals by level"] = approval_by_texts(result)
    parts = []
    for title, texts in tables.items():
        sides = "".join("<" if name in _WORDS else ">" for name in texts)
        rows = [tuple(texts), *zip(*texts.values(), strict=True)]
        parts.append(f"{title}\n{aligned(rows, sides)}")
    return "\n\n".join(parts)


def gains_texts(result: Validation) -> Texts:
    gains = result.tables["gains"]
    ends = zip(_totals(gains["lowest_total"]), _totals(gains["highest_total"]), strict=True)
    return {
        "Totals": [low if low == high else f"{low} to {high}" for low, high in ends],
        "Rows": _texts(gains["rows"], ",.0f"),
        "Events": _texts(gains["events"], ",.0f"),
        "Mean risk": _texts(gains["mean_risk"], ".2%"),
        **_with_interval(gains, "event_rate"),
        "Lift": _texts(gains["lift"], ".2f"),
        "Rows so far": _texts(gains["cumulative_rows"], ".1%"),
        "Events so far": _texts(gains["cumulative_events"], ".1%"),
    }


def drift_texts(result: Validation) -> Texts:
    drift = result.tables["drift"]
    return {
        "Column": drift["column"],
        "PSI": _texts(drift["psi"], ".3f"),
        "Shift": drift["shift"],
        "Most moved bin": drift["most_moved_bin"],
        "Before": _texts(drift["share_before"], ".1%"),
        "Now": _texts(drift["share_now"], ".1%"),
    }


def accuracy_by_texts(result: Validation) -> Texts:
    table = result.tables["by"]
    texts = {
        "Level": list(map(level_name, table["level"])),
        "Rows": _texts(table["rows"], ",.0f"),
        "Events": _texts(table["events"], ",.0f"),
        **_with_interval(table, "auc"),
        "KS": _texts(table["ks"], ".3f"),
        "Slope": _texts(table["calibration_slope"], ".2f"),
        **_with_interval(table, "observed_over_expected"),
    }
    return texts | ({"PSI": _texts(table["psi"], ".3f")} if "psi" in table else {})


def approval_by_texts(result: Validation) -> Texts:
    table = result.tables["by"]
    return {
        "Level": list(map(level_name, table["level"])),
        **_with_interval(table, "approval_rate"),
        "Of the highest": _texts(table["approval_ratio"], ".2f"),
        **_with_interval(table, "sensitivity"),
        **_with_interval(table, "specificity"),
    }


def cut_off_texts(scores: ScoreCounts) -> Texts:
    """List every cut-off or, if they are many, those nearest to even shares of the rows."""
    table = scores.columns()
    places = np.arange(len(scores.risks))
    if len(places) > _MOST_CUT_OFFS:
        shares = np.append(np.arange(100, 0, -5), [4, 3, 2, 1]) / 100
        places = np.unique(np.searchsorted(-table["flagged"], -shares).clip(0, places[-1]))
    shown = {name: values[places[::-1]] for name, values in table.items()}
    rates = {"Flagged": "flagged", "Sensitivity": "sensitivity", "Specificity": "specificity"}
    rates |= {"PPV": "ppv", "NPV": "npv"}
    return {
        **({"Total": _totals(shown["total"])} if "total" in shown else {}),
        "Risk": _texts(shown["risk"], ".2%"),
        **{title: _texts(shown[name], ".1%") for title, name in rates.items()},
        "Net benefit": _texts(shown["net_benefit"], ".4f"),
    }


def _texts(values: Iterable[float], format: str) -> list[str]:
    return list(map(Figure("", format).text, values))


def _totals(totals: Any) -> list[str]:
    return _texts(totals, ".0f" if totals.dtype.kind == "i" else ".4g")


def _with_interval(table: Mapping[str, Any], name: str) -> Texts:
    figure = FIGURES[name]
    estimates = map(Estimate, *(table[name + end] for end in ("", "_low", "_high")))
    cells = [f"{figure.text(each.value)} ({figure.range_text(each)})" for each in estimates]
    return {figure.title: [cell.removesuffix(" ()") for cell in cells]}
