"""The regression behind a WoE scorecard, as a validator reads it. It changes no score."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from coarsely.binning.bins import ColumnBins
from coarsely.core.text import aligned
from coarsely.core.types import Name
from coarsely.data.schema import shown_name

_MOST_LEFT_OUT = 30


class Coefficient(NamedTuple):
    """A column of the regression.

    Attributes:
        column: Its name.
        iv: Its information value.
        value: The log-odds of the event that one unit of its WoE adds.
        std_error: The standard error of that, given the bins.
        vif: How many times the other columns inflate its variance.
        bins: Its bins, with their training counts.
        woe: The WoE that each slot of the bins had in the regression.
    """

    column: Name
    iv: float
    value: float
    std_error: float
    vif: float
    bins: ColumnBins
    woe: tuple[float, ...]


class Exclusion(NamedTuple):
    """A column that is not in the regression, and the one that took its place if any did."""

    column: Name
    iv: float | None
    why: str
    displaced_by: Name | None = None


@dataclass(frozen=True, eq=False)
class RegressionTable:
    intercept: float
    intercept_error: float
    coefficients: tuple[Coefficient, ...]
    exclusions: tuple[Exclusion, ...]

    def columns(self) -> dict[str, list[Any]]:
        """Return a row for the intercept, and one for each column on the card."""
        rows: list[tuple[Any, ...]] = [
            ("(intercept)", None, self.intercept, self.intercept_error, None)
        ]
        rows += [(shown_name(each.column), *each[1:5]) for each in self.coefficients]
        return _by_key(["column", "iv", "coefficient", "std_error", "vif"], rows)

    def excluded_columns(self) -> dict[str, list[Any]]:
        """Return a row for each column that was left out, the most informative first."""
        rows = [
            (shown_name(name), iv, None if by is None else shown_name(by), why)
            for name, iv, why, by in sorted(self.exclusions, key=lambda each: -(each.iv or 0))
        ]
        return _by_key(["column", "iv", "displaced_by", "why"], rows)

    def as_text(self) -> tuple[list[Any], list[Any]]:
        """Return the rows of both tables as they are printed, each under its titles."""
        kept = [("Column", "IV", "Coefficient", "Std. error", "VIF")]
        kept += [
            (name, _figure(iv, 3), _figure(value, 3), _figure(error, 3), _figure(vif, 2))
            for name, iv, value, error, vif in zip(*self.columns().values(), strict=True)
        ]
        left = [
            (name, _figure(iv, 3), why)
            for name, iv, _, why in zip(*self.excluded_columns().values(), strict=True)
        ]
        return kept, [("Left out", "IV", "Why"), *left]

    def __str__(self) -> str:
        kept, (titles, *left) = self.as_text()
        if (n_more := len(left) - _MOST_LEFT_OUT) > 1:
            left[_MOST_LEFT_OUT:] = [(f"{n_more:,} more", "", "")]
        parts = [aligned(kept, "<>>>>"), aligned([titles, *left], "<><")]
        return "\n\n".join(parts if left else parts[:1])


def _by_key(keys: list[str], rows: list[Any]) -> dict[str, list[Any]]:
    return {key: [row[i] for row in rows] for i, key in enumerate(keys)}


def _figure(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"
