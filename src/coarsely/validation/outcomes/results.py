"""What `validate` returns for an amount, and for a time to event."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from coarsely.core.errors import InputError
from coarsely.core.text import aligned
from coarsely.data.frames import result_frame
from coarsely.data.weighting import WeightKind
from coarsely.validation.intervals import Estimate

TITLES = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "Mean absolute error",
    "mean_error": "Mean of observed - predicted",
    "calibration_slope": "Calibration slope",
    "c_index": "Harrell's C",
    "observed_over_expected": "Observed / expected",
    "psi": "PSI",
}
_SHARES = {
    "share_before",
    "share_now",
    "risk",
    "kaplan_meier",
    "kaplan_meier_low",
    "kaplan_meier_high",
}
_HEADINGS = {"calibration": "Calibration", "by": "By level", "drift": "Drift"}


@dataclass(frozen=True, eq=False, repr=False)
class OutcomeValidation:
    """How a model did on new rows.

    Attributes:
        subject: What the model predicts.
        n_rows: The number of rows, counting a frequency weight as so many.
        estimates: Each figure with its 95% interval.
        tables: The columns of each table, by name.
        warnings: Sentences on what is amiss.
        weighting: How the weights were taken, if there were any.
    """

    subject: str
    n_rows: float
    estimates: Mapping[str, Estimate]
    tables: Mapping[str, Mapping[str, Sequence[Any]]]
    warnings: tuple[str, ...]
    weighting: WeightKind | None
    library: str | None

    level_warnings: ClassVar[tuple[str, ...]] = ()

    def table(self) -> Any:
        """Return a frame of the figures, each with its 95% interval."""
        value, low, high = map(list, zip(*self.estimates.values(), strict=True))
        columns = {"figure": list(self.estimates), "value": value, "low": low, "high": high}
        return result_frame(columns, self.library)

    @property
    def calibration(self) -> Any:
        """A frame of what was predicted and what was seen, in bands of totals."""
        return self._frame("calibration")

    @property
    def by(self) -> Any:
        """A frame of the figures at each level of `by`, or None."""
        return self._frame("by")

    @property
    def drift(self) -> Any:
        """A frame of how far the score and each column moved from training, or None."""
        return self._frame("drift")

    def summary(self) -> str:
        weighted = f", with {self.weighting} weights" if self.weighting else ""
        return f"{self.subject}, on {self.n_rows:,.0f} new rows{weighted}."

    def figure_texts(self) -> dict[str, list[str]]:
        """Return the figures as columns of text."""
        found = self.estimates.values()
        return {
            "Figure": [TITLES[name] for name in self.estimates],
            "Value": [_text(each.value) for each in found],
            "95% interval": [
                " to ".join(map(_text, each[1:])) * math.isfinite(each.low) for each in found
            ],
        }

    def table_texts(self) -> dict[str, dict[str, list[str]]]:
        """Return each table that is fit to print, by its heading, as columns of text."""
        return {
            heading: {_title(key): [_cell(key, v) for v in own] for key, own in table.items()}
            for name, heading in _HEADINGS.items()
            if (table := self.tables.get(name))
        }

    def text_with_tables(self) -> str:
        tables = (f"{head}\n{_aligned(own)}" for head, own in self.table_texts().items())
        return "\n\n".join([str(self), *tables])

    def __repr__(self) -> str:
        return f"{self.summary()}\n{_aligned(self.figure_texts())}"

    def _frame(self, name: str) -> Any:
        return result_frame(self.tables[name], self.library) if name in self.tables else None


def _value_of(name: str, meaning: str) -> Any:
    return property(lambda self: self.estimates[name].value, doc=meaning)


def _interval_of(name: str) -> Any:
    return property(lambda self: tuple(self.estimates[name][1:]), doc="Its 95% interval.")


class AmountValidation(OutcomeValidation):
    """How a model of an amount did on new rows."""

    r2 = _value_of("r2", "The share of the variance that the predictions remove.")
    r2_interval = _interval_of("r2")
    rmse = _value_of("rmse", "The root of the mean squared error.")
    mae = _value_of("mae", "The mean absolute error.")
    mean_error = _value_of("mean_error", "The mean of the amount less its prediction.")
    calibration_slope = _value_of("calibration_slope", "The amount's slope on the prediction.")


class SurvivalValidation(OutcomeValidation):
    """How a model of a time to event did on new rows."""

    c_index = _value_of("c_index", "Harrell's C.")
    c_index_interval = _interval_of("c_index")
    observed_over_expected = _value_of(
        "observed_over_expected", "The Kaplan-Meier risk by the last horizon, over the mean risk."
    )

    @property
    def curves(self) -> Any:
        """A frame of each band's predicted and Kaplan-Meier risk, over time."""
        return self._frame("curves")


def refuse_threshold(threshold: float | None) -> None:
    if threshold is not None:
        raise InputError("Only a model of yes or no has a cut-off. Leave out threshold.")


def _title(key: str) -> str:
    if key.endswith(("_low", "_high")):
        return f"95% {key.rpartition('_')[2]}"
    return TITLES.get(key, key.replace("_", " ").capitalize().replace(" meier", "-Meier"))


def _cell(key: str, value: Any) -> str:
    if value is None or isinstance(value, str):
        return "(missing)" if value is None else value
    if key in _SHARES:
        return f"{value:.1%}" * math.isfinite(value)
    if key == "psi":
        return f"{value:.3f}"
    if key in ("rows", "events"):
        return f"{value:,.0f}"
    return f"{value:g}" if key == "horizon" else str(value) if key == "level" else _text(value)


def _text(value: float) -> str:
    if not math.isfinite(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:#.{3 + (abs(value) >= 1)}g}"


def _aligned(columns: Mapping[str, Sequence[str]]) -> str:
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return aligned(rows, "<" + ">" * (len(columns) - 1))
