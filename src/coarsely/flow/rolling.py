"""Follow a transfer entropy through time."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from coarsely.core.checks import check_int, refuse
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_STRETCHES, check_limit
from coarsely.core.types import Floats, Ints
from coarsely.data.frames import library_of
from coarsely.flow.embedding import TooFewWindowsError
from coarsely.flow.quantities import DirectedEntropy
from coarsely.flow.recording import Recording
from coarsely.flow.scans import ALPHA, DEFAULT_SURROGATES, Scan, repeat_tests, title_of
from coarsely.flow.significance import adjusted

_WIDTHS = 8
_LEAST_WIDTH = 100


@dataclass(frozen=True)
class RollingScan(Scan):
    """A `Scan` over stretches of time. A stretch that gaps leave too empty has NaN.

    Attributes:
        starts: The first row of each stretch, counted in time order from the start of a trial.
        window: The rows in a stretch.
        adjusted_p_values: Benjamini and Hochberg's adjustment over all stretches.
    """

    starts: Ints
    window: int
    adjusted_p_values: Floats
    library: str | None

    def table(self) -> Any:
        """Return a frame with a row for each stretch, from row `start` up to `stop`."""
        rows = {"start": self.starts, "stop": self.starts + self.window}
        return self._frame(rows, self.library, adjusted_p_value=self.adjusted_p_values)

    def _shown(self) -> list[Any]:
        return [f"{self.measure} in nats, in stretches of {self.window:,} rows", self.table()]


def rolling_scan(
    estimator: DirectedEntropy, X: Any, window: int | None = None, step: int | None = None
) -> RollingScan:
    """Measure and test a link in each stretch of time, to see when it is there.

    Bins, scales and `lags="auto"` come from the whole recording, so the stretches can be compared.
    Trials are pooled: a stretch takes the same rows of each.

    Args:
        estimator: Any transfer entropy estimator. With no `n_surrogates` of its own it takes 199.
        X: The series.
        window: The rows in a stretch. The default is an eighth of them, and at least 100 windows.
        step: The rows from one stretch's start to the next. The default is a quarter of `window`.

    Examples:
        >>> import numpy as np
        >>> from coarsely import GaussianTransferEntropy, rolling_scan
        >>> series = np.random.default_rng(0).normal(size=(2000, 2))
        >>> series[1000:, 1] += series[999:-1, 0]
        >>> scan = rolling_scan(GaussianTransferEntropy(0, 1, random_state=0), series, 500, 500)
        >>> scan.starts[scan.adjusted_p_values <= 0.05].tolist()
        [1000, 1500]
    """
    if not isinstance(estimator, DirectedEntropy):
        refuse("estimator", "a transfer entropy estimator, partial or not", estimator)
    recording, surrogates = Recording.of(X), estimator.surrogate_plan(DEFAULT_SURROGATES)
    starts, window = _stretches(recording.lengths, window, step)
    measure, embedding = estimator.prepare(recording)
    windows = measure.windows(embedding)
    by_time = windows.times.argsort(kind="stable")
    bounds = windows.times[by_time].searchsorted([starts, starts + window]).T
    terms = embedding.given, [embedding.source], embedding.present

    def assess(count: int, ends: Ints) -> tuple[float, ...]:
        try:
            stretch = windows.only(np.sort(by_time[ends[0] : ends[1]]))
            found = measure.test(stretch, *terms, replace(surrogates, count=count))
        except TooFewWindowsError:
            return np.nan, 0, np.nan, np.nan, np.nan
        return found.p_values[0], count, found.values[0], found.effective[0], found.levels(ALPHA)[0]

    fullest = windows.only(np.sort(by_time[slice(*bounds[np.diff(bounds).argmax()])]))
    if measure.is_undersampled(fullest, embedding.given, embedding.source, embedding.present):
        estimator.warn_undersampled(len(fullest))
    work = partial(measure.work, len(fullest))
    results = repeat_tests(assess, list(bounds), surrogates, work, "Stretches")
    tests, taken, values, effective, levels = results
    if np.isnan(tests).all():
        raise InputError(
            f"No stretch of {window:,} rows has enough complete windows. Raise window."
        )
    measured = title_of(estimator), values, effective, levels, tests, taken.astype(np.int64)
    return RollingScan(*measured, starts, window, adjusted(tests), library_of(X))


def _stretches(lengths: Ints, window: Any, step: Any) -> tuple[Ints, int]:
    n_rows = int(lengths.max())
    if window is None:
        window = min(max(n_rows // _WIDTHS, _LEAST_WIDTH // len(lengths), 2), n_rows)
    window = check_int("window", window, 1)
    if window > n_rows:
        refuse("window", f"at most the length of the series, {n_rows:,} rows", window)
    step = max(window // 4, 1) if step is None else check_int("step", step, 1)
    starts = range(0, n_rows - window + 1, step)
    check_limit("The number of stretches", len(starts), MAX_STRETCHES, "Raise step.")
    return np.array(starts), window
