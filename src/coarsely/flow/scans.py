"""Repeat a measurement over bin counts, over delays, or over all pairs of series."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice, permutations
from typing import Any, Literal

import numpy as np
from scipy.stats import false_discovery_control
from sklearn.base import clone

from coarsely.core.checks import check_int, refuse
from coarsely.core.errors import LimitError, ParameterError
from coarsely.core.limits import MAX_BINS, MAX_PAIRS, MAX_SETTINGS, MAX_TABLE_CELLS, check_limit
from coarsely.core.notebook import Shown
from coarsely.core.progress import track
from coarsely.core.types import Flags, Floats, Ints, Name
from coarsely.data.frames import library_of, result_frame
from coarsely.data.table import Schema
from coarsely.flow.coding import Coding, Quantize
from coarsely.flow.embedding import Embedding, Term, too_many_states
from coarsely.flow.estimators import (
    DiscreteSelfEntropy,
    DiscreteTransferEntropy,
    InformationEstimator,
    warn_undersampled,
)
from coarsely.flow.recording import Recording
from coarsely.flow.rescoring import Context
from coarsely.flow.surrogates import (
    NULLS,
    Search,
    check_surrogates,
    draw_seed,
    p_values,
    source_null,
    spread,
)

DEFAULT_SURROGATES = 199
NULL_LEVEL = 0.95


@dataclass(frozen=True)
class Scan(Shown):
    """One measurement for each setting.

    Attributes:
        values: The estimates, in nats.
        effective_values: The estimates less their surrogates' mean.
        null_levels: What an estimate must pass to be significant at 5%.
        p_values: Each estimate's p-value.
    """

    measure: str
    values: Floats
    effective_values: Floats
    null_levels: Floats
    p_values: Floats

    def _frame(self, settings: dict[str, Any], library: str | None) -> Any:
        results = {"value": self.values, "effective_value": self.effective_values}
        tests = {"null_level": self.null_levels, "p_value": self.p_values}
        return result_frame(settings | results | tests, library)


@dataclass(frozen=True)
class BinSensitivity(Scan):
    """A `Scan` over `bins`, with a flag for each count at which the states are `undersampled`."""

    bins: Ints
    undersampled: Flags
    library: str | None

    def table(self) -> Any:
        """Return a frame with a row for each number of bins."""
        return self._frame({"c": self.bins, "undersampled": self.undersampled}, self.library)

    def _shown(self) -> list[Any]:
        return [f"{self.measure} in nats, by number of bins", self.table()]


@dataclass(frozen=True)
class DelayScan(Scan):
    """A `Scan` over `delays`. Its p-values and null levels allow for having tried them all."""

    delays: Ints
    best_delay: int
    p_value: float
    library: str | None

    def table(self) -> Any:
        """Return a frame with a row for each delay."""
        return self._frame({"delay": self.delays}, self.library)

    def _shown(self) -> list[Any]:
        best = f"The best delay is {self.best_delay}, with p = {self.p_value:.3g}."
        return [f"{self.measure} in nats, by delay. {best}", self.table()]


@dataclass(frozen=True)
class FlowMatrix(Shown):
    """Transfer entropy from the series of each row to that of each column, NaN on the diagonal.

    Attributes:
        names: The series, in the order of the rows and columns.
        values: The estimates, in nats.
        effective_values: The estimates less their surrogates' mean.
        p_values: Each pair's own p-value.
        adjusted_p_values: Benjamini and Hochberg's adjustment over all pairs.
    """

    names: tuple[Name, ...]
    values: Floats
    effective_values: Floats
    p_values: Floats
    adjusted_p_values: Floats
    library: str | None

    def table(self) -> Any:
        """Return a frame with a row for each ordered pair."""
        pairs = sources, targets = np.nonzero(~np.eye(len(self.names), dtype=bool))
        columns = {
            "source": [self.names[i] for i in sources],
            "target": [self.names[i] for i in targets],
            "value": self.values[pairs],
            "effective_value": self.effective_values[pairs],
            "p_value": self.p_values[pairs],
            "adjusted_p_value": self.adjusted_p_values[pairs],
        }
        return result_frame(columns, self.library)

    def _shown(self) -> list[Any]:
        return ["Transfer entropy in nats, for each ordered pair", self.table()]


def bin_sensitivity(
    estimator: InformationEstimator, X: Any, bins: Iterable[int] = (2, 3, 4, 5, 6, 8, 10, 12)
) -> BinSensitivity:
    """Fit a copy of the estimator with each number of bins, and test each fit.

    The raw estimate rises with the bins even for noise. A real link stays above its null level.

    Args:
        estimator: Any of the three estimators. With no `n_surrogates` of its own it takes 199.
        X: The series.
        bins: The values of `c` to try.

    Examples:
        >>> import numpy as np
        >>> from coarsely import DiscreteTransferEntropy, bin_sensitivity
        >>> series = np.random.default_rng(0).normal(size=(2000, 2))
        >>> series[1:, 1] += series[:-1, 0]
        >>> bin_sensitivity(DiscreteTransferEntropy([0], [1]), series, [3, 4]).p_values
        array([0.005, 0.005])
    """
    if not isinstance(estimator, InformationEstimator):
        refuse("estimator", "one of the three entropy estimators", estimator)
    if not Coding.checked(estimator.quantize, 2).quantize:
        raise ParameterError("With quantize=False there are no bins to vary. Choose a coding.")
    counts = _settings("bins", bins, 2, MAX_BINS)
    fixed = {"n_surrogates": estimator.n_surrogates or DEFAULT_SURROGATES, "local": False}
    recording, rows = Recording(X), []
    for c in track(counts.tolist(), "Bins", len(counts)):
        result = clone(estimator).set_params(c=c, **fixed).measure(recording)
        assert result.null is not None
        level = np.quantile(result.null, NULL_LEVEL, method="higher")
        effective, p_value = result.value - result.null.mean(), p_values(result.value, result.null)
        rows.append((result.value, effective, level, p_value, result.undersampled))
    values, effective, levels, tests, undersampled = map(np.array, zip(*rows, strict=True))
    name = "Self entropy" if isinstance(estimator, DiscreteSelfEntropy) else "Transfer entropy"
    return BinSensitivity(
        name, values, effective, levels, tests, counts, undersampled, library_of(X)
    )


def delay_scan(
    estimator: DiscreteTransferEntropy, X: Any, delays: Iterable[int] = range(1, 11)
) -> DelayScan:
    """Find the delay at which the drivers tell most about the target.

    All delays are measured on the same windows, those of the longest. Each is tested against the
    best of all delays in every surrogate, so the p-values allow for the search.

    Args:
        estimator: A transfer entropy estimator. With no `n_surrogates` of its own it takes 199.
        X: The series.
        delays: The values of `delay` to try.

    Examples:
        >>> import numpy as np
        >>> from coarsely import DiscreteTransferEntropy, delay_scan
        >>> series = np.random.default_rng(0).normal(size=(2000, 2))
        >>> series[4:, 1] += series[:-4, 0]
        >>> scan = delay_scan(DiscreteTransferEntropy([0], [1], c=3), series)
        >>> scan.best_delay, scan.p_value
        (4, 0.005)
    """
    if not isinstance(estimator, DiscreteTransferEntropy):
        refuse("estimator", "a transfer entropy estimator, partial or not", estimator)
    tried = _settings("delays", delays, 1, 2**31)
    n_surrogates = check_surrogates(estimator.n_surrogates) or DEFAULT_SURROGATES
    n_values, remedy = len(tried) * n_surrogates, "Try fewer delays or surrogates."
    check_limit("The number of surrogate values", n_values, MAX_TABLE_CELLS, remedy)
    recording, coding = Recording(X), Coding.checked(estimator.quantize, estimator.c)
    first = clone(estimator).set_params(delay=1).embedding(recording.schema, coding)
    sources = [[Term(j, lag + d - 1) for j, lag in first.source] for d in tried.tolist()]
    every_source = sorted({term for source in sources for term in source})
    widest = Embedding(first.given, every_source, first.present, first.memory)
    widest.check_length(int(recording.lengths.max()))
    symbols = coding.apply(recording, widest.columns, estimator.n_jobs)
    windows = widest.windows(symbols, recording.lengths)
    null = NULLS[estimator.surrogates](windows, n_surrogates, draw_seed(estimator.random_state))
    given, present = windows.state(first.given), windows.state(first.present)
    context = Context(given, present, null.starts)

    def measure(terms: list[Term]) -> tuple[float, Floats]:
        source = windows.state(terms)
        return context.information(source), null.measure(context, [source])[0]

    work = len(windows) * n_values / 256
    results = spread(measure, sources, estimator.n_jobs, work, "Delays")
    search = Search(*map(np.array, zip(*results, strict=True)))
    if too_many_states(len(windows), given.radix, present.radix, windows.state(first.source).radix):
        warn_undersampled(len(windows), coding, estimator.lags)
    best, tests = int(search.scores[:, 0].argmax()), search.p_values
    measured = search.values, search.effective, search.levels(NULL_LEVEL), tests
    return DelayScan(
        "Transfer entropy", *measured, tried, int(tried[best]), float(tests[best]), library_of(X)
    )


def transfer_entropy_matrix(
    X: Any,
    lags: int = 1,
    tau: int = 1,
    delay: int = 1,
    c: int = 8,
    quantize: Quantize = True,
    *,
    n_surrogates: int = DEFAULT_SURROGATES,
    surrogates: Literal["shift", "trials"] = "shift",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> FlowMatrix:
    """Measure every ordered pair of columns, as `DiscreteTransferEntropy` would.

    A pair knows nothing of the other series, so indirect links and common drivers show up too;
    `InformationNetwork` tells them apart. With `n_surrogates=0`, all but `values` is NaN.

    Examples:
        >>> import numpy as np
        >>> from coarsely import transfer_entropy_matrix
        >>> series = np.random.default_rng(0).normal(size=(2000, 3))
        >>> series[1:, 2] += series[:-1, 0]
        >>> matrix = transfer_entropy_matrix(series, c=3, random_state=0)
        >>> float(matrix.p_values[0, 2])
        0.005
    """
    coding, recording = Coding.checked(quantize, c), Recording(X)
    check_surrogates(n_surrogates)
    names = recording.several_names()
    check_limit("The number of pairs", len(names) ** 2, MAX_PAIRS, "Choose fewer columns.")
    pair = DiscreteTransferEntropy([0], [1], lags, tau, delay, surrogates=surrogates)
    template = pair.embedding(Schema((0, 1), ("number", "number"), False), coding)
    template.check_length(int(recording.lengths.max()))
    symbols, lengths = coding.apply(recording, range(len(names)), n_jobs), recording.lengths
    seed = draw_seed(random_state)

    def measure(ends: tuple[int, int]) -> tuple[float, float, float, int]:
        both = {0: symbols[ends[0]], 1: symbols[ends[1]]}
        table = template.count(both, lengths, 1)
        if not len(table.counts):  # the two were never recorded together
            return np.nan, np.nan, np.nan, 0
        cells = template.cells(table, both)
        value, too_few = cells.information, cells.n_windows * cells.is_undersampled
        if not n_surrogates:
            return value, np.nan, np.nan, too_few
        null = source_null(template, both, lengths, surrogates, n_surrogates, seed, 1)
        return value, value - null.mean(), float(p_values(value, null)), too_few

    pairs = list(permutations(range(len(names)), 2))
    work = recording.n_rows * len(pairs) * (1 + n_surrogates / 64) * (recording.n_rows > 30_000)
    *measured, too_few = np.transpose(spread(measure, pairs, n_jobs, work, "Pairs"))
    if too_few.any():
        warn_undersampled(int(too_few.max()), coding, lags)
    matrices = np.full((4, len(names), len(names)), np.nan)
    matrices[:3, ~np.eye(len(names), dtype=bool)] = measured
    tested = ~np.isnan(matrices[2])
    matrices[3, tested] = false_discovery_control(matrices[2, tested])
    values, effective, tests, adjusted = matrices
    return FlowMatrix(names, values, effective, tests, adjusted, library_of(X))


def _settings(name: str, given: Any, least: int, limit: int) -> Ints:
    values = list(islice(given, MAX_SETTINGS + 1)) if isinstance(given, Iterable) else []
    if not values:
        refuse(name, "a list of integers", given)
    if len(values) > MAX_SETTINGS:
        raise LimitError(f"There are more {name} than the limit of {MAX_SETTINGS:,}. Try fewer.")
    return np.array([check_int(f"Each of {name}", v, least, limit) for v in values])
