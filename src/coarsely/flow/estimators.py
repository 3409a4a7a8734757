"""Transfer entropy, partial transfer entropy and self entropy, from counts of states."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from coarsely.core.checks import check_choice, check_flag, check_int, refuse
from coarsely.core.errors import CoarselyWarning, InputError, ParameterError
from coarsely.core.limits import MAX_LAGS
from coarsely.core.notebook import one_row
from coarsely.core.threads import check_jobs
from coarsely.core.types import Floats, Name
from coarsely.counts.entropy import entropy
from coarsely.counts.states import StateCounts
from coarsely.data.estimator import TableEstimator
from coarsely.data.table import Schema
from coarsely.flow.chunks import ChunkedRecording
from coarsely.flow.coding import Coding, Quantize, Symbols
from coarsely.flow.embedding import SAMPLES_PER_STATE, Cells, Embedding, past
from coarsely.flow.recording import Recording, is_dask_array
from coarsely.flow.shuffling import Shuffler
from coarsely.flow.surrogates import NULLS, check_surrogates, draw_seed, p_values, source_null

Columns: TypeAlias = Name | Sequence[Name]


class Measurement(NamedTuple):
    value: float
    null: Floats | None
    local: Floats | None
    n_windows: int
    undersampled: bool


class SeriesEstimator(TableEstimator):
    """An estimator whose rows are moments in time."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.input_tags.three_d_array = True
        return tags


class InformationEstimator(SeriesEstimator):
    """Estimates I(source; present | given). Subclasses say which terms those are."""

    n_windows_: int
    local_values_: Floats | None
    null_distribution_: Floats | None
    p_value_: float | None

    lags: int
    tau: int
    c: int
    quantize: Quantize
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
        in_chunks = is_dask_array(X) and not (self.n_surrogates or self.local)
        recording = ChunkedRecording(X) if in_chunks else Recording(X)
        value, null, local, n_windows, undersampled = self.measure(recording)
        if undersampled:
            warn_undersampled(n_windows, Coding.checked(self.quantize, self.c), self.lags)
        if local is not None and getattr(X, "ndim", 2) == 3:
            local = local.reshape(len(recording.lengths), -1)
        self.schema_, self.n_windows_ = recording.schema, n_windows
        self.local_values_, self.null_distribution_ = local, null
        self.p_value_ = None if null is None else float(p_values(value, null))
        self._keep(value, None if null is None else value - float(null.mean()))
        return self

    def measure(self, recording: Recording | ChunkedRecording) -> Measurement:
        """Do the work of `fit`, but keep nothing and warn of nothing."""
        coding = Coding.checked(self.quantize, self.c)
        n_surrogates, wants_local = (
            check_surrogates(self.n_surrogates),
            check_flag("local", self.local),
        )
        check_jobs(self.n_jobs)
        embedding = self.embedding(recording.schema, coding)
        embedding.check_length(int(recording.lengths.max()))
        counted = [embedding, *self._also_counted(embedding)]
        if isinstance(recording, ChunkedRecording):
            symbols, tables = recording.count(coding, counted)
        else:
            symbols = coding.apply(recording, embedding.columns, self.n_jobs)
            tables = [each.count(symbols, recording.lengths, self.n_jobs) for each in counted]
        cells = embedding.cells(tables[0], symbols)
        offset, null, local = self._offset(cells, tables[1:]), None, None
        if n_surrogates and isinstance(recording, Recording):
            null = self._null(recording, coding, symbols, embedding) + offset
        if wants_local:
            local = embedding.local_values(
                tables[0], cells.local + offset, symbols, recording.lengths
            )
        value = cells.information + offset
        return Measurement(value, null, local, cells.n_windows, cells.is_undersampled)

    def embedding(self, schema: Schema, coding: Coding) -> Embedding:
        """Check the parameters against these columns, and return the terms of a window."""
        raise NotImplementedError

    def _null(
        self, recording: Recording, coding: Coding, symbols: Symbols, embedding: Embedding
    ) -> Floats:
        raise NotImplementedError

    def _keep(self, value: float, effective: float | None) -> None:
        raise NotImplementedError

    def _also_counted(self, embedding: Embedding) -> list[Embedding]:
        return []

    def _offset(self, cells: Cells, others: Sequence[StateCounts]) -> float:
        return 0.0

    def _shown(self) -> list[Any]:
        measures = [name for name in vars(self) if name.endswith("entropy_")]
        return [one_row(self, [*measures, "p_value_", "n_windows_"])]

    def _spacing(self) -> tuple[int, int]:
        return check_int("lags", self.lags, 1, MAX_LAGS), check_int("tau", self.tau, 1)


class DiscreteTransferEntropy(InformationEstimator):
    """How much the drivers' past tells about the target's present, beyond the target's own past.

    `TE = H(Y | Y past) - H(Y | Y past, X past)`, in nats, from the frequencies of the states. A
    window that touches a missing value is skipped, and none crosses from one trial to the next.

    Args:
        driver_indices: Names or positions of the drivers. Several count jointly.
        target_indices: Names or positions of the targets. Several count jointly.
        lags: How many past values of each series make its state.
        tau: The spacing of those values. The target's are `1 + i * tau` rows back.
        delay: The drivers' values are `delay + i * tau` rows back.
        c: The number of bins, or the length of an ordinal pattern.
        quantize: `True` for bins of equal width, "quantile" for bins of equal count, "ordinal"
            for the order of the last `c` values, or `False` if the values are symbols already.
        n_surrogates: How many surrogates give the p-value and the effective value.
        surrogates: "shift" rotates the drivers within each trial. "trials" exchanges the drivers'
            trials, which allows for a stimulus that both series follow.
        local: Whether to keep each window's own value.
        random_state: Seeds the surrogates.
        n_jobs: The most threads to use. Results do not depend on it.

    Attributes:
        transfer_entropy_: The estimate. It is biased upward, the more so with more states.
        effective_transfer_entropy_: The estimate less the surrogates' mean, or None without them.
        p_value_: `(b + 1) / (n + 1)`, where b of the n surrogates reach the estimate, or None.
        null_distribution_: The surrogates' values, or None.
        local_values_: With `local=True`, a value for each input row, NaN where no window ends.
            Their mean is the estimate.
        n_windows_: How many windows were counted.

    Examples:
        >>> import numpy as np
        >>> from coarsely import DiscreteTransferEntropy
        >>> x = np.random.default_rng(0).integers(2, size=5000)
        >>> copied = np.column_stack([x, np.roll(x, 1)])
        >>> model = DiscreteTransferEntropy([0], [1], quantize=False, n_surrogates=99).fit(copied)
        >>> round(model.transfer_entropy_, 2), model.p_value_
        (0.69, 0.01)
    """

    transfer_entropy_: float
    effective_transfer_entropy_: float | None

    def __init__(
        self,
        driver_indices: Columns,
        target_indices: Columns,
        lags: int = 1,
        tau: int = 1,
        delay: int = 1,
        c: int = 8,
        quantize: Quantize = True,
        *,
        n_surrogates: int = 0,
        surrogates: Literal["shift", "trials"] = "shift",
        local: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.driver_indices = driver_indices
        self.target_indices = target_indices
        self.lags = lags
        self.tau = tau
        self.delay = delay
        self.c = c
        self.quantize = quantize
        self.n_surrogates = n_surrogates
        self.surrogates = surrogates
        self.local = local
        self.random_state = random_state
        self.n_jobs = n_jobs

    def embedding(self, schema: Schema, coding: Coding) -> Embedding:
        check_choice("surrogates", self.surrogates, NULLS)
        lags, tau = self._spacing()
        drivers, targets, *others = find_roles(schema, self._roles())
        given = past([*targets, *(column for role in others for column in role)], 1, lags, tau)
        source = past(drivers, check_int("delay", self.delay, 1), lags, tau)
        return Embedding(given, source, past(targets, 0, 1, 1), coding.memory)

    def _roles(self) -> dict[str, Columns]:
        return {"driver_indices": self.driver_indices, "target_indices": self.target_indices}

    def _null(
        self, recording: Recording, coding: Coding, symbols: Symbols, embedding: Embedding
    ) -> Floats:
        plan = self.surrogates, self.n_surrogates, draw_seed(self.random_state)
        return source_null(embedding, symbols, recording.lengths, *plan, self.n_jobs)

    def _keep(self, value: float, effective: float | None) -> None:
        self.transfer_entropy_, self.effective_transfer_entropy_ = value, effective


class DiscretePartialTransferEntropy(DiscreteTransferEntropy):
    """Transfer entropy that is left once the past of other series is known too.

    `PTE = H(Y | Y past, Z past) - H(Y | Y past, Z past, X past)`, in nats. The other arguments,
    and the attributes, are those of `DiscreteTransferEntropy`.

    Args:
        conditioning_indices: Names or positions of the series Z. Their past is taken at the same
            offsets as the target's.

    Examples:
        >>> import numpy as np
        >>> from coarsely import DiscretePartialTransferEntropy
        >>> z = np.random.default_rng(0).integers(2, size=5000)
        >>> series = np.column_stack([z, np.roll(z, 1), z])  # the driver only repeats z
        >>> DiscretePartialTransferEntropy([0], [1], [2], c=2).fit(series).transfer_entropy_
        0.0
    """

    def __init__(
        self,
        driver_indices: Columns,
        target_indices: Columns,
        conditioning_indices: Columns,
        lags: int = 1,
        tau: int = 1,
        delay: int = 1,
        c: int = 8,
        quantize: Quantize = True,
        *,
        n_surrogates: int = 0,
        surrogates: Literal["shift", "trials"] = "shift",
        local: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(driver_indices, target_indices, lags, tau, delay, c, quantize)
        self.conditioning_indices = conditioning_indices
        self.n_surrogates = n_surrogates
        self.surrogates = surrogates
        self.local = local
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _roles(self) -> dict[str, Columns]:
        return super()._roles() | {"conditioning_indices": self.conditioning_indices}


class DiscreteSelfEntropy(InformationEstimator):
    """How much a series' own past tells about its present.

    `SE = H(Y) - H(Y | Y past)`, in nats. Its surrogates shuffle the rows of each trial, since a
    rotation would keep the very memory that is measured. Ordinal patterns are coded anew after each
    shuffle, and only H(Y | Y past) is taken from the surrogate. The other arguments and attributes
    are those of `DiscreteTransferEntropy`.

    Args:
        marginal: "embedded" takes H(Y) over the rows at which a window ends, so the result is
            never negative. "all" takes it over every row, as the ITS toolbox does.

    Attributes:
        self_entropy_: The estimate.
        effective_self_entropy_: The estimate less the surrogates' mean, or None without them.

    Examples:
        >>> from coarsely import DiscreteSelfEntropy
        >>> days = ["work", "rest"] * 100
        >>> round(DiscreteSelfEntropy([0], quantize=False).fit(days).self_entropy_, 2)
        0.69
    """

    self_entropy_: float
    effective_self_entropy_: float | None

    def __init__(
        self,
        target_indices: Columns,
        lags: int = 1,
        tau: int = 1,
        c: int = 8,
        quantize: Quantize = True,
        marginal: Literal["embedded", "all"] = "embedded",
        *,
        n_surrogates: int = 0,
        local: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.target_indices = target_indices
        self.lags = lags
        self.tau = tau
        self.c = c
        self.quantize = quantize
        self.marginal = marginal
        self.n_surrogates = n_surrogates
        self.local = local
        self.random_state = random_state
        self.n_jobs = n_jobs

    def embedding(self, schema: Schema, coding: Coding) -> Embedding:
        check_choice("marginal", self.marginal, ("embedded", "all"))
        (targets,) = find_roles(schema, {"target_indices": self.target_indices})
        source = past(targets, 1, *self._spacing())
        return Embedding([], source, past(targets, 0, 1, 1), coding.memory)

    def _also_counted(self, embedding: Embedding) -> list[Embedding]:
        every_row = Embedding([], [], embedding.present, embedding.memory)
        return [every_row] if self.marginal == "all" else []

    def _offset(self, cells: Cells, others: Sequence[StateCounts]) -> float:
        if not others:
            return 0.0
        embedded = np.bincount(cells.present, cells.counts)
        return entropy(others[0].counts) - entropy(embedded[embedded > 0])

    def _null(
        self, recording: Recording, coding: Coding, symbols: Symbols, embedding: Embedding
    ) -> Floats:
        shuffler = Shuffler(recording, coding, symbols, embedding)
        return shuffler.null(self.n_surrogates, draw_seed(self.random_state), self.n_jobs)

    def _keep(self, value: float, effective: float | None) -> None:
        self.self_entropy_, self.effective_self_entropy_ = value, effective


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
                    f"Column {schema.names[column]!r} is in {taken[column]} and again in {role}. "
                    "Name it once. DiscreteSelfEntropy measures what a series tells about itself."
                )
            taken[column] = role
    return [[column for column in taken if taken[column] == role] for role in roles]


def warn_undersampled(n_windows: int, coding: Coding, lags: int) -> None:
    options = [
        f"lower {name} (now {now})"
        for name, now, least in (("c", coding.c, 2), ("lags", lags, 1))
        if now > least
    ]
    remedy = " or ".join(options) or "use fewer columns or symbols"
    warnings.warn(
        f"The states are undersampled: {n_windows:,} windows leave fewer than {SAMPLES_PER_STATE} "
        f"for each, so much of the estimate is bias. To have fewer states, {remedy}. With "
        "n_surrogates, the effective value takes the bias off.",
        CoarselyWarning,
        stacklevel=3,
    )
