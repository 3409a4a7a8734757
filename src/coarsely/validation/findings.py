"""What the checks in `validation` find, and how they say it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coarsely.core.notebook import Shown, one_row
from coarsely.core.text import one_line
from coarsely.core.types import Floats, Ints
from coarsely.data.frames import result_frame

STABLE_SHARE = 0.6
"""The share of resamples from which a column counts as stable (Meinshausen and Bühlmann)."""

# In standard deviations of a single AUC under chance. Folds share their rows, and the best point
# of a path is the best of many, so both exceed the usual 1.645. They are set by simulation, so that
# noise passes about 1 time in 20 at most, from 40 x 30 and 100 x 200 to 600 x 10.
_HALVES_MARGIN = 1.8
_PATH_MARGIN = 3.7

_NOTHING = "No evidence of any signal"


@dataclass(frozen=True, eq=False)
class AucPath(Shown):
    """The mean AUC over folds after 1, 2, ... terms. A fold that stops early keeps its last.

    Attributes:
        training: The AUC on the rows that were fitted.
        held_out: The AUC on the other rows.
        standard_error: That of `held_out`, from the spread of the folds.
        chance_spread: The standard deviation of an AUC on this many rows of noise.
    """

    training: Floats
    held_out: Floats
    standard_error: Floats
    chance_spread: float

    @property
    def n_terms(self) -> Ints:
        """The number of terms at each point of the path."""
        return np.arange(1, len(self.held_out) + 1)

    @property
    def chance_limit(self) -> float:
        """The held-out AUC that noise seldom passes anywhere on its path."""
        return min(1.0, 0.5 + _PATH_MARGIN * self.chance_spread)

    @property
    def has_signal(self) -> bool:
        return bool((self.held_out > self.chance_limit).any())

    def table(self) -> Any:
        """Return a polars frame with a row for each number of terms."""
        names = "n_terms", "training", "held_out", "standard_error"
        return result_frame({name: getattr(self, name) for name in names})

    def _shown(self) -> list[Any]:
        return [str(self), self.table()]

    def __str__(self) -> str:
        if not len(self.held_out):
            return f"{_NOTHING}: no fold chose a single term."
        best = self.held_out.argmax()
        whole = (
            f"The whole model has an AUC of {self.training[-1]:.3f} in training "
            f"and {self.held_out[-1]:.3f} held out."
        )
        if not self.has_signal:
            return (
                f"{_NOTHING}: the held-out AUC is at most {self.held_out[best]:.3f}, and chance "
                f"alone can reach {self.chance_limit:.3f}.\n{whole}"
            )
        enough = np.argmax(self.held_out >= self.held_out[best] - self.standard_error[best])
        return (
            f"The held-out AUC peaks at {self.held_out[best]:.3f}, beyond chance "
            f"({self.chance_limit:.3f}), and is within a standard error of that after "
            f"{enough + 1} term{'s' if enough else ''}.\n{whole}"
        )


@dataclass(frozen=True, eq=False)
class SelectionFrequency(Shown):
    """How often each column was chosen, the most frequent first. Others were never chosen.

    Attributes:
        names: The columns, or words.
        positive: The share of resamples in which each spoke for `classes_[1]`.
        negative: The share in which it was chosen and did not.
        n_resamples: The number of fits.
        held_out_auc: Their mean AUC on the rows that they had not seen.
        chance_spread: The standard deviation of an AUC on this many rows of noise.
    """

    names: tuple[str, ...]
    positive: Floats
    negative: Floats
    n_resamples: int
    held_out_auc: float
    chance_spread: float

    @property
    def frequency(self) -> Floats:
        """The share of resamples that chose each column, with either sign."""
        return self.positive + self.negative

    @property
    def chance_limit(self) -> float:
        """The `held_out_auc` that noise seldom passes."""
        return min(1.0, 0.5 + _HALVES_MARGIN * self.chance_spread)

    @property
    def has_signal(self) -> bool:
        return self.held_out_auc > self.chance_limit

    @property
    def stable(self) -> tuple[str, ...]:
        """The columns chosen with one sign in at least 60% of resamples. None without a signal."""
        steady = np.maximum(self.positive, self.negative) >= STABLE_SHARE
        return tuple(self.names[j] for j in np.flatnonzero(steady & self.has_signal))

    def table(self) -> Any:
        """Return a polars frame with a row for each column that was ever chosen."""
        shares = {name: getattr(self, name) for name in ("frequency", "positive", "negative")}
        return result_frame({"column": self.names, **shares})

    def _shown(self) -> list[Any]:
        return [*str(self).splitlines()[:2], self.table()]

    def __str__(self) -> str:
        figures = (
            f"the held-out AUC is {self.held_out_auc:.3f}, "
            f"and chance alone can reach {self.chance_limit:.3f}"
        )
        if not self.has_signal:
            return f"{_NOTHING}: {figures}.\nNo column can be trusted, however often it was chosen."
        count = len(self.stable)
        lines = [
            f"There is a signal: {figures}.",
            f"Chosen with one sign in at least {STABLE_SHARE:.0%} of {self.n_resamples} "
            f"resamples: {count or 'no'} column{'' if count == 1 else 's'}.",
            "Positive  Negative  Column",
        ]
        for j, name in enumerate(self.names[: max(count, 10)]):
            lines.append(f"{self.positive[j]:8.0%}  {self.negative[j]:8.0%}  {one_line(name)}")
        return "\n".join(lines)


@dataclass(frozen=True, eq=False)
class PermutationTest(Shown):
    """A cross-validated AUC among those of shuffled labels.

    Attributes:
        auc: The mean held-out AUC with the real labels.
        null_distribution: The same for each shuffle.
    """

    auc: float
    null_distribution: Floats

    @property
    def p_value(self) -> float:
        """(1 + shuffles that do at least as well) / (1 + shuffles)."""
        as_good = np.count_nonzero(self.null_distribution >= self.auc - 1e-12)
        return (1 + int(as_good)) / (1 + len(self.null_distribution))

    @property
    def has_signal(self) -> bool:
        """Whether p is at most 0.05, which takes 19 shuffles or more."""
        return self.p_value <= 0.05

    def _shown(self) -> list[Any]:
        return [str(self), one_row(self, ["auc", "p_value", "has_signal"])]

    def __str__(self) -> str:
        count = len(self.null_distribution)
        verdict = "There is a signal" if self.has_signal else _NOTHING
        return (
            f"{verdict if count >= 19 else 'Too few shuffles to tell'}: p = {self.p_value:.3g}.\n"
            f"The held-out AUC is {self.auc:.3f}; {count} shuffles of the labels reach "
            f"{self.null_distribution.min():.3f} to {self.null_distribution.max():.3f}."
        )
