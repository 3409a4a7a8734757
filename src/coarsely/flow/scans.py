"""Repeat a measurement over numbers of bins, or over delays."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from sklearn.base import clone

from coarsely.core.checks import check_int, refuse
from coarsely.core.errors import LimitError, ParameterError
from coarsely.core.limits import (
    MAX_BINS,
    MAX_SETTINGS,
    MAX_SURROGATES,
    MAX_TABLE_CELLS,
    check_limit,
)
from coarsely.core.notebook import Shown
from coarsely.core.progress import track
from coarsely.core.types import Flags, Floats, Ints
from coarsely.data.frames import library_of, result_frame
from coarsely.flow.embedding import Embedding, Term
from coarsely.flow.estimators import DiscreteEstimator
from coarsely.flow.measures.coding import Coding
from coarsely.flow.quantities import DirectedEntropy, InformationEstimator
from coarsely.flow.recording import Recording
from coarsely.flow.significance import Significance, at_floor, p_text
from coarsely.flow.surrogates import Surrogates, run_tasks

Case = TypeVar("Case")

DEFAULT_SURROGATES = 199
ALPHA = 0.05
_LOWEST_ADJUSTED = 0.01


@dataclass(frozen=True)
class Scan(Shown):
    """One measurement for each setting.

    Attributes:
        values: The estimates, in nats.
        effective_values: The estimates less their surrogates' mean.
        null_levels: What an estimate must pass to be significant at 5%.
        p_values: Each estimate's p-value.
        n_surrogates: How many surrogates each test took. No p is below `1 / (n_surrogates + 1)`.
    """

    measure: str
    values: Floats
    effective_values: Floats
    null_levels: Floats
    p_values: Floats
    n_surrogates: Ints

    def _frame(self, settings: dict[str, Any], library: str | None, **more: Any) -> Any:
        results = {"value": self.values, "effective_value": self.effective_values}
        tests = {"null_level": self.null_levels, "p_value": self.p_values}
        more["p_at_floor"] = at_floor(self.p_values, self.n_surrogates)
        return result_frame(settings | results | tests | more, library)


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
        test = p_text(self.p_value, self.n_surrogates[0])
        best = f"The best delay is {self.best_delay}, with {test}."
        return [f"{self.measure} in nats, by delay. {best}", self.table()]


def bin_sensitivity(
    estimator: DiscreteEstimator, X: Any, bins: Iterable[int] = (2, 3, 4, 5, 6, 8, 10, 12)
) -> BinSensitivity:
    """Fit a copy of the estimator with each number of bins, and test each fit.

    The raw estimate rises with the bins even for noise. A real link stays above its null level.

    Args:
        estimator: Any discrete estimator. With no `n_surrogates` of its own it takes 199.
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
    if not isinstance(estimator, DiscreteEstimator):
        refuse("estimator", "a discrete estimator, since the others have no bins", estimator)
    if not Coding.checked(estimator.quantize, 2).quantize:
        raise ParameterError("With quantize=False there are no bins to vary. Choose a coding.")
    counts = _settings("bins", bins, 2, MAX_BINS)
    recording, surrogates, rows = Recording.of(X), estimator.surrogate_plan(DEFAULT_SURROGATES), []
    for c in track(counts.tolist(), "Bins", len(counts)):
        recoded = clone(estimator).set_params(c=c)
        result = recoded.assess(*recoded.prepare(recording), surrogates)
        level = Significance(np.array([result.value]), np.array([result.null])).levels(ALPHA)[0]
        rows.append((result.value, result.effective, level, result.p_value, result.undersampled))
    values, effective, levels, tests, undersampled = map(np.array, zip(*rows, strict=True))
    taken = np.full(len(counts), surrogates.count)
    measured = title_of(estimator), values, effective, levels, tests, taken
    return BinSensitivity(*measured, counts, undersampled, library_of(X))


def delay_scan(
    estimator: DirectedEntropy, X: Any, delays: Iterable[int] = range(1, 11)
) -> DelayScan:
    """Find the delay at which the drivers tell most about the target.

    All delays are measured on the same windows, those of the longest. Each is tested against the
    best of all delays in every surrogate, so the p-values allow for the search.

    Args:
        estimator: Any transfer entropy estimator. With no `n_surrogates` of its own it takes 199.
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
    if not isinstance(estimator, DirectedEntropy):
        refuse("estimator", "a transfer entropy estimator, partial or not", estimator)
    tried = _settings("delays", delays, 1, 2**31)
    surrogates = estimator.surrogate_plan(DEFAULT_SURROGATES)
    n_values, remedy = len(tried) * surrogates.count, "Try fewer delays or surrogates."
    check_limit("The number of surrogate values", n_values, MAX_TABLE_CELLS, remedy)
    measure, first = clone(estimator).set_params(delay=1).prepare(Recording.of(X))
    sources = [[Term(j, lag + d - 1) for j, lag in first.source] for d in tried.tolist()]
    every_source = sorted({term for source in sources for term in source})
    windows = measure.windows(Embedding(first.given, every_source, first.present))
    result = measure.test(windows, first.given, sources, first.present, surrogates)
    if measure.is_undersampled(windows, first.given, sources[0], first.present):
        estimator.warn_undersampled(len(windows))
    tests = result.p_values
    best = int(np.lexsort([-result.effective, tests])[0])  # strong delays all have the lowest p
    taken = np.full(len(tried), surrogates.count)
    measured = result.values, result.effective, result.levels(ALPHA), tests, taken
    return DelayScan(
        title_of(estimator), *measured, tried, int(tried[best]), float(tests[best]), library_of(X)
    )


def repeat_tests(
    test: Callable[[int, Case], Sequence[float | None]],
    cases: Sequence[Case],
    surrogates: Surrogates,
    work: Callable[[int], float],
    description: str,
) -> Floats:
    """Run many tests whose p-values will be adjusted, and return a column of results for each.

    `test` takes a number of surrogates and a case. Its results start with the p-value and the
    number of surrogates taken. A case that beats them all is tested again with more, since its
    p-value could otherwise never survive the adjustment.
    """

    def run(count: int, chosen: Sequence[Case]) -> Floats:
        size = work(count) * len(chosen)
        rows = run_tasks(partial(test, count), chosen, surrogates.n_jobs, size, description)
        return np.array(rows, float).T

    results = run(surrogates.count, cases)
    while (floored := at_floor(results[0], results[1])).any():
        count = min(math.ceil(len(cases) / (_LOWEST_ADJUSTED * floored.sum())), MAX_SURROGATES)
        if not len(again := np.flatnonzero(floored & (results[1] < count))):
            break
        results[:, again] = run(count, [cases[i] for i in again.tolist()])
    return results


def title_of(estimator: InformationEstimator) -> str:
    return estimator.quantity.replace("_", " ").strip().capitalize()


def _settings(name: str, given: Any, least: int, limit: int) -> Ints:
    values = list(islice(given, MAX_SETTINGS + 1)) if isinstance(given, Iterable) else []
    if not values:
        refuse(name, "a list of integers", given)
    if len(values) > MAX_SETTINGS:
        raise LimitError(f"There are more {name} than the limit of {MAX_SETTINGS:,}. Try fewer.")
    return np.array([check_int(f"Each of {name}", v, least, limit) for v in values])
