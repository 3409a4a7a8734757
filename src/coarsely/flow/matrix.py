"""Transfer entropy between every ordered pair of series."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from coarsely.core.checks import check_choice
from coarsely.core.limits import MAX_PAIRS, check_limit
from coarsely.core.notebook import Shown
from coarsely.core.types import Floats, Ints, Name
from coarsely.data.frames import library_of, result_frame
from coarsely.flow.embedding import TooFewWindowsError
from coarsely.flow.estimators import (
    DiscreteTransferEntropy,
    GaussianTransferEntropy,
    KSGTransferEntropy,
)
from coarsely.flow.measures import MeasureName
from coarsely.flow.measures.coding import Quantize
from coarsely.flow.quantities import Lags, TransferEntropy
from coarsely.flow.recording import Recording
from coarsely.flow.scans import DEFAULT_SURROGATES, repeat_tests
from coarsely.flow.significance import adjusted, at_floor
from coarsely.flow.surrogates import Kind, Season


@dataclass(frozen=True)
class FlowMatrix(Shown):
    """Transfer entropy from the series of each row to that of each column, NaN on the diagonal.

    Attributes:
        names: The series, in the order of the rows and columns.
        values: The estimates, in nats.
        effective_values: The estimates less their surrogates' mean.
        p_values: Each pair's own p-value.
        adjusted_p_values: Benjamini and Hochberg's adjustment over all pairs.
        n_surrogates: How many surrogates each pair took, or 0 if its p-value is analytic.
    """

    names: tuple[Name, ...]
    values: Floats
    effective_values: Floats
    p_values: Floats
    adjusted_p_values: Floats
    n_surrogates: Ints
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
            "p_at_floor": at_floor(self.p_values[pairs], self.n_surrogates[pairs]),
        }
        return result_frame(columns, self.library)

    def _shown(self) -> list[Any]:
        return ["Transfer entropy in nats, for each ordered pair", self.table()]


def transfer_entropy_matrix(
    X: Any,
    lags: Lags = 1,
    tau: int = 1,
    delay: int = 1,
    c: int = 8,
    quantize: Quantize = True,
    *,
    estimator: MeasureName = "discrete",
    k: int = 4,
    theiler: int = 0,
    source_lags: int | None = None,
    n_surrogates: int | None = None,
    surrogates: Kind = "shift",
    season: Season = "auto",
    random_state: Any = None,
    n_jobs: int | None = None,
) -> FlowMatrix:
    """Measure every ordered pair of columns, as a transfer entropy estimator would.

    A pair knows nothing of the other series, so indirect links and common drivers show up too;
    `InformationNetwork` tells them apart. The other arguments are the estimator's.

    Args:
        estimator: "discrete", "gaussian" or "ksg".
        n_surrogates: How many surrogates each pair takes at first: by default 199, or none for the
            Gaussian F test. A pair that beats them all takes more, so that it can stay significant
            among many pairs. With 0, the other estimators give `values` alone.

    Examples:
        >>> import numpy as np
        >>> from coarsely import transfer_entropy_matrix
        >>> series = np.random.default_rng(0).normal(size=(2000, 3))
        >>> series[1:, 2] += series[:-1, 0]
        >>> matrix = transfer_entropy_matrix(series, c=3, random_state=0)
        >>> np.argwhere(matrix.adjusted_p_values < 0.05).tolist()
        [[0, 2]]
    """
    pair = _pair_estimator(estimator, c, quantize, k, theiler)
    if n_surrogates is None:
        n_surrogates = 0 if estimator == "gaussian" else DEFAULT_SURROGATES
    pair.set_params(lags=lags, tau=tau, delay=delay, source_lags=source_lags, n_jobs=n_jobs)
    pair.set_params(n_surrogates=n_surrogates, surrogates=surrogates, season=season)
    plan = pair.set_params(random_state=random_state).surrogate_plan()
    recording = Recording.of_several(X)
    columns = recording.series_columns
    names = tuple(recording.schema.names[j] for j in columns)
    check_limit("The number of pairs", len(names) ** 2, MAX_PAIRS, "Choose fewer columns.")
    measure = pair.measure(recording, columns)
    lags_of = [pair.target_lags(measure, [j]) for j in columns]
    measure.check_length(pair.embedding(min(lags_of), [0], [1]))

    def assess(count: int, ends: tuple[int, int]) -> tuple[float | None, ...]:
        embedding = pair.embedding(lags_of[ends[1]], [columns[ends[1]]], [columns[ends[0]]])
        try:
            found = measure.assess(embedding, replace(plan, count=count))
        except TooFewWindowsError:  # the two were hardly ever recorded together
            return None, 0, None, None, 0
        taken, too_few = 0 if found.null is None else len(found.null), found.undersampled
        return found.p_value, taken, found.value, found.effective, too_few * found.n_windows

    pairs, work = list(permutations(range(len(names)), 2)), partial(measure.work, recording.n_rows)
    results = np.full((5, len(names), len(names)), np.nan)
    results[:, ~np.eye(len(names), dtype=bool)] = repeat_tests(assess, pairs, plan, work, "Pairs")
    tests, taken, values, effective, too_few = results
    if np.nanmax(too_few):
        pair.warn_undersampled(int(np.nanmax(too_few)))
    taken = np.nan_to_num(taken).astype(np.int64)
    return FlowMatrix(names, values, effective, tests, adjusted(tests), taken, library_of(X))


def _pair_estimator(name: Any, c: Any, quantize: Any, k: Any, theiler: Any) -> TransferEntropy:
    estimators: dict[str, TransferEntropy] = {
        "discrete": DiscreteTransferEntropy(0, 1, c=c, quantize=quantize),
        "gaussian": GaussianTransferEntropy(0, 1),
        "ksg": KSGTransferEntropy(0, 1, k=k, theiler=theiler),
    }
    check_choice("estimator", name, estimators)
    return estimators[name]
