"""Transfer, partial transfer and self entropy, written once over any measure.

These classes say which terms a window has. Those in `flow.estimators` add how they are measured.
Parameters are dataclass fields, so that the two halves add up to one explicit constructor.
"""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, ClassVar, Literal, Self, TypeAlias

from coarsely.core.checks import check_flag, check_int, refuse
from coarsely.core.errors import CoarselyWarning, InputError, ParameterError
from coarsely.core.limits import MAX_LAGS
from coarsely.core.notebook import one_row
from coarsely.core.types import Floats, Name
from coarsely.data.estimator import TableEstimator
from coarsely.data.schema import Schema
from coarsely.flow.embedding import Embedding, past
from coarsely.flow.measures import Measure
from coarsely.flow.measures.base import Estimate
from coarsely.flow.measures.tables import SAMPLES_PER_STATE
from coarsely.flow.recording import Recording
from coarsely.flow.significance import p_text
from coarsely.flow.surrogates import Kind, Season, Surrogates

Columns: TypeAlias = Name | Sequence[Name]
Lags: TypeAlias = int | Literal["auto"]


class SeriesEstimator(TableEstimator):
    """An estimator whose rows are moments in time."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.three_d_array = True
        return tags


class InformationEstimator(SeriesEstimator):
    """Estimates I(source; present | given), and tests it."""

    lags_: int
    n_windows_: int
    local_values_: Floats | None
    null_distribution_: Floats | None
    p_value_: float | None

    quantity: ClassVar[str]
    """The name of the fitted attribute that holds the estimate."""
    lags: Lags
    tau: int
    n_surrogates: int
    local: bool
    random_state: Any

    def fit(self, X: Any, y: None = None) -> Self:
        """Measure the series in `X`.

        Args:
            X: A table with time running down its rows, an array of trials x rows x columns, a
                list of tables (trials of any lengths), or a Dask array.
            y: Ignored.
        """
        recording, surrogates = self._read(X), self.surrogate_plan()
        measure, embedding = self.prepare(recording)
        estimate = self.assess(measure, embedding, surrogates, check_flag("local", self.local))
        self.lags_ = len({term.lag for term in embedding.given or embedding.source})
        if estimate.undersampled:
            self.warn_undersampled(estimate.n_windows)
        local = None if estimate.local is None else recording.restore(estimate.local)
        if local is not None and getattr(X, "ndim", 2) == 3:
            local = local.reshape(len(recording.lengths), -1)
        self.schema_, self.n_windows_ = recording.schema, estimate.n_windows
        self.local_values_ = local
        self.null_distribution_, self.p_value_ = estimate.null, estimate.p_value
        setattr(self, self.quantity, estimate.value)
        setattr(self, f"effective_{self.quantity}", estimate.effective)
        return self

    def prepare(self, recording: Recording) -> tuple[Measure, Embedding]:
        """Check the parameters against a recording. Return its measure, and a window's terms."""
        roles = find_roles(recording.schema, self._roles())
        measure = self.measure(recording, sorted(j for role in roles for j in role))
        return measure, self.embedding(self.target_lags(measure, roles[0]), *roles)

    def target_lags(self, measure: Measure, targets: Sequence[int]) -> int:
        """Return the length of the targets' past, as given or as chosen from their values."""
        tau = check_int("tau", self.tau, 1)
        if not isinstance(self.lags, str):
            return check_int("lags", self.lags, 1, MAX_LAGS)
        if self.lags != "auto":
            refuse("lags", "an integer of at least 1, or 'auto'", self.lags)
        return measure.choose_lags(targets, tau)

    def surrogate_plan(self, default_count: int = 0) -> Surrogates:
        """Check how surrogates are to be drawn. The default stands in for a count of 0."""
        kind, season = getattr(self, "surrogates", "shift"), getattr(self, "season", None)
        count = check_int("n_surrogates", self.n_surrogates, 0) or default_count
        return Surrogates.checked(count, self.random_state, kind, season, self.n_jobs)

    def assess(
        self, measure: Measure, embedding: Embedding, surrogates: Surrogates, local: bool = False
    ) -> Estimate:
        """Do the work of `fit`, but keep nothing and warn of nothing."""
        return measure.assess(embedding, surrogates, local)

    def measure(self, recording: Recording, columns: Sequence[int]) -> Measure:
        """Prepare this estimator's measure on some columns."""
        raise NotImplementedError

    def embedding(self, lags: int, targets: Sequence[int], *others: Sequence[int]) -> Embedding:
        """Return the terms of a window, from the columns of each role."""
        raise NotImplementedError

    def warn_undersampled(self, n_windows: int, stacklevel: int = 3) -> None:
        c = getattr(self, "c", 0) if getattr(self, "quantize", False) else 0
        options = [
            f"lower {name} (now {now})"
            for name, now, least in (("c", c, 2), ("lags", self.lags, 1))
            if now != "auto" and int(now) > least
        ]
        warnings.warn(
            f"The states are undersampled: {n_windows:,} windows leave fewer than "
            f"{SAMPLES_PER_STATE} for each, so much of the estimate is bias. To have fewer states, "
            f"{' or '.join(options) or 'use fewer columns or symbols'}. With n_surrogates, the "
            "effective value takes the bias off. The Gaussian and KSG estimators need fewer rows.",
            CoarselyWarning,
            stacklevel=stacklevel,
        )

    def p_text(self) -> str:
        """Write the fitted p-value, as "p ≤ ..." if it is the lowest that the test can give."""
        if self.p_value_ is None:
            return "no test"
        return p_text(
            self.p_value_, 0 if self.null_distribution_ is None else len(self.null_distribution_)
        )

    def _read(self, X: Any) -> Recording:
        return Recording.of(X)

    def _roles(self) -> dict[str, Columns]:
        """Return the parameters that name columns, the targets first."""
        raise NotImplementedError

    def _shown(self) -> list[Any]:
        row = one_row(self, [self.quantity, f"effective_{self.quantity}", "n_windows_"])
        return [row if self.p_value_ is None else row | {"p_value_": [self.p_text()]}]


@dataclass(eq=False, repr=False, kw_only=True)
class _Options:
    n_surrogates: int = 0
    local: bool = False
    random_state: Any = None
    n_jobs: int | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class _SourceOptions(_Options):
    source_lags: int | None = None
    surrogates: Kind = "shift"
    season: Season = "auto"


class DirectedEntropy(_SourceOptions, InformationEstimator):
    """What the drivers' past tells about the targets' present, given other pasts."""

    transfer_entropy_: float
    effective_transfer_entropy_: float | None

    quantity = "transfer_entropy_"
    driver_indices: Columns
    target_indices: Columns
    delay: int

    def embedding(self, lags: int, targets: Sequence[int], *others: Sequence[int]) -> Embedding:
        drivers, *conditioners = others
        given = [*targets, *(column for role in conditioners for column in role)]
        length = lags if self.source_lags is None else self.source_lags
        length = check_int("source_lags", length, 1, MAX_LAGS)
        delay = check_int("delay", self.delay, 1)
        source = past(drivers, delay, length, int(self.tau))
        return Embedding(past(given, 1, lags, int(self.tau)), source, past(targets, 0, 1, 1))

    def _roles(self) -> dict[str, Columns]:
        return {"target_indices": self.target_indices, "driver_indices": self.driver_indices}


@dataclass(eq=False, repr=False)
class TransferEntropy(DirectedEntropy):
    """`H(Y | Y past) - H(Y | Y past, X past)`."""

    driver_indices: Columns
    target_indices: Columns
    lags: Lags = 1
    tau: int = 1
    delay: int = 1


@dataclass(eq=False, repr=False)
class PartialTransferEntropy(DirectedEntropy):
    """`H(Y | Y past, Z past) - H(Y | Y past, Z past, X past)`."""

    driver_indices: Columns
    target_indices: Columns
    conditioning_indices: Columns
    lags: Lags = 1
    tau: int = 1
    delay: int = 1

    def _roles(self) -> dict[str, Columns]:
        return super()._roles() | {"conditioning_indices": self.conditioning_indices}


class _Storage(_Options, InformationEstimator):
    self_entropy_: float
    effective_self_entropy_: float | None


@dataclass(eq=False, repr=False)
class SelfEntropy(_Storage):
    """`H(Y) - H(Y | Y past)`, which is also called active information storage."""

    quantity = "self_entropy_"
    target_indices: Columns
    lags: Lags = 1
    tau: int = 1

    def embedding(self, lags: int, targets: Sequence[int], *others: Sequence[int]) -> Embedding:
        return Embedding([], past(targets, 1, lags, int(self.tau)), past(targets, 0, 1, 1))

    def _roles(self) -> dict[str, Columns]:
        return {"target_indices": self.target_indices}


def find_roles(schema: Schema, roles: dict[str, Any]) -> list[list[int]]:
    """Return the positions of the columns that each parameter names. None may serve twice."""
    taken: dict[int, str] = {}
    for role, given in roles.items():
        names: Any = [given] if isinstance(given, str | Integral) else given
        optional = role == "conditioning_indices"
        if not hasattr(names, "__len__") or not (len(names) or optional):
            refuse(role, "a column's name or position, or a list of them", given)
        for name in names:
            try:
                column = schema.position(name)
            except InputError as error:
                raise InputError(f"{role}, in {len(schema.names)} feature(s): {error}") from None
            if column in taken:
                raise ParameterError(
                    f"Column {schema.names[column]!r} is in {role} and again in {taken[column]}. "
                    "Name it once. Self entropy measures what a series tells about itself."
                )
            taken[column] = role
    return [[column for column in taken if taken[column] == role] for role in roles]
