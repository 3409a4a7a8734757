"""What `validate` finds of a model of risk, and how it says so."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from coarsely.core.notebook import Shown
from coarsely.core.text import aligned
from coarsely.core.types import Array
from coarsely.data.frames import result_frame
from coarsely.validation.intervals import Calibration, Estimate
from coarsely.validation.thresholds import ScoreCounts


class Figure(NamedTuple):
    """How a figure is shown: its title, its format, and its value for a perfect model."""

    title: str
    format: str = ".3f"
    ideal: float | None = None

    def text(self, value: float) -> str:
        return "" if np.isnan(value) else format(value, f"z{self.format}")

    def range_text(self, estimate: Estimate) -> str:
        ends = self.text(estimate.low), self.text(estimate.high)
        return " to ".join(ends) if all(ends) else ""


FIGURES = {
    "auc": Figure("AUC"),
    "gini": Figure("Gini"),
    "ks": Figure("KS"),
    "brier": Figure("Brier score", ".4f"),
    "calibration_slope": Figure("Calibration slope", ".2f", 1),
    "calibration_intercept": Figure("Calibration intercept", ".2f", 0),
    "observed_over_expected": Figure("Observed / expected", ".2f", 1),
    "event_rate": Figure("Event rate", ".2%"),
    "approval_rate": Figure("Approval rate", ".1%"),
    "sensitivity": Figure("Sensitivity", ".1%"),
    "specificity": Figure("Specificity", ".1%"),
}


@dataclass(frozen=True, eq=False)
class Validation(Shown):
    """What `validate` finds. It holds counts, and no rows.

    Each of these figures is an attribute, and has a 95% interval such as `auc_interval`: `auc`,
    `gini`, `ks`, `brier`, `calibration_slope`, `calibration_intercept`, `observed_over_expected`,
    `event_rate` and, at the cut-off, `approval_rate`, `sensitivity` and `specificity`.

    Attributes:
        estimates: Each figure by name, as its value and the ends of its interval.
        n_rows: The number of rows, in which a frequency weight of 2 is two.
        n_events: How many of them have the event.
        n_groups: The number of groups, if any were given.
        weighting: "frequency" or "sampling", or None if there were no weights.
        mean_risk: The mean predicted risk.
        threshold: The risk from which a row is flagged, and so not approved.
        cut_off: That rule in words.
        scores: The non-events and the events at each total.
        calibration: Predicted against observed risk, in the bands of `gains`.
        tables: The columns of `gains`, `drift` and `by`.
        model_warnings: What is wrong with the model on these rows.
        level_warnings: Which levels of `by` lack figures, and why.
        library: The library of the frames.
    """

    estimates: Mapping[str, Estimate]
    n_rows: int
    n_events: int
    n_groups: int | None
    weighting: str | None
    mean_risk: float
    threshold: float
    cut_off: str
    scores: ScoreCounts
    calibration: Calibration
    tables: Mapping[str, Mapping[str, Any]]
    model_warnings: tuple[str, ...]
    level_warnings: tuple[str, ...]
    library: str | None

    def __getattr__(self, name: str) -> Any:
        if (figure := name.removesuffix("_interval")) not in FIGURES:
            raise AttributeError(f"A Validation has no {name!r}.")
        value, low, high = self.estimates[figure]
        return value if figure == name else (low, high)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *FIGURES, *(f"{name}_interval" for name in FIGURES)]

    @property
    def gains(self) -> Any:
        """A frame of up to ten bands of totals, the riskiest first, with the events they catch."""
        return self._frame("gains")

    @property
    def drift(self) -> Any:
        """What `coarsely.drift` gives for these rows, or None without training counts."""
        return self._frame("drift")

    @property
    def by(self) -> Any:
        """A frame of the figures at each level of `by`, or None if there was no `by`."""
        return self._frame("by")

    @property
    def warnings(self) -> list[str]:
        """What a reviewer should not miss, in sentences."""
        return [*self.model_warnings, *self.level_warnings]

    @property
    def roc(self) -> tuple[Array, Array]:
        """False and true positive rates, at 101 even steps along the curve."""
        return self.scores.roc

    def thresholds(self, at: Any = None) -> Any:
        """Return a frame of what flagging each total, and all riskier ones, would do.

        Args:
            at: Risks to use as cut-offs, in place of the totals.
        """
        return self.scores.thresholds(at, self.library)

    def table(self) -> Any:
        """Return a frame of every figure, with the ends of its interval."""
        columns = dict(zip(Estimate._fields, np.array([*self.estimates.values()]).T, strict=True))
        return result_frame({"figure": list(self.estimates), **columns}, self.library)

    def summary(self) -> str:
        """Say in a sentence which rows these are."""
        groups = f" in {self.n_groups:,} groups" if self.n_groups else ""
        weights = f" The weights are taken as {self.weighting} weights." if self.weighting else ""
        return f"Validated on {self.n_rows:,} rows{groups}, with {self.n_events:,} events.{weights}"

    def figure_texts(self) -> dict[str, list[str]]:
        """Return the figures as columns of text."""
        pairs = [(FIGURES[name], estimate) for name, estimate in self.estimates.items()]
        return {
            "Figure": [figure.title for figure, _ in pairs],
            "Value": [figure.text(estimate.value) or "none" for figure, estimate in pairs],
            "95% interval": [figure.range_text(estimate) for figure, estimate in pairs],
        }

    def figures_text(self) -> str:
        """Return what `print` shows, less the warnings."""
        rows = zip(*([name, *cells] for name, cells in self.figure_texts().items()), strict=True)
        return "\n".join([self.summary(), aligned(list(rows), "<><"), self.cut_off])

    def text_with_tables(self) -> str:
        """Return the figures, the gains, the drift and the levels, as the command prints them."""
        from coarsely.validation.risk_tables import tables_text

        return f"{self.figures_text()}\n\n{tables_text(self)}"

    def __str__(self) -> str:
        return "\n".join([self.figures_text(), *(f"Warning: {text}" for text in self.warnings)])

    def __repr__(self) -> str:
        return f"<Validation: AUC {self.auc:.3f} on {self.n_rows:,} rows>"

    def _shown(self) -> list[Any]:
        tables = [part for name, own in self.tables.items() for part in (name.capitalize(), own)]
        return [self.summary(), *self.warnings, self.figure_texts(), self.cut_off, *tables]

    def _frame(self, name: str) -> Any:
        return result_frame(self.tables[name], self.library) if name in self.tables else None
