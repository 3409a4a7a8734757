"""The public estimators: each quantity of `flow.quantities`, by each measure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from coarsely.core.checks import check_choice
from coarsely.flow.embedding import Embedding
from coarsely.flow.measures import Measure
from coarsely.flow.measures.base import Estimate
from coarsely.flow.measures.chunks import ChunkedRecording
from coarsely.flow.measures.coding import Coding, Quantize
from coarsely.flow.measures.discrete import DiscreteMeasure
from coarsely.flow.measures.gaussian import GaussianMeasure
from coarsely.flow.measures.ksg import KSGMeasure
from coarsely.flow.quantities import (
    InformationEstimator,
    PartialTransferEntropy,
    SelfEntropy,
    TransferEntropy,
)
from coarsely.flow.recording import Recording, is_dask_array
from coarsely.flow.surrogates import Surrogates


@dataclass(eq=False, repr=False)
class DiscreteEstimator(InformationEstimator):
    """Measures by counting states."""

    c: int = 8
    quantize: Quantize = True

    def measure(self, recording: Recording, columns: Sequence[int]) -> Measure:
        coding = Coding.checked(self.quantize, self.c)
        return DiscreteMeasure(recording, columns, self.n_jobs, coding)

    def _read(self, X: Any) -> Recording:
        needs_rows = self.n_surrogates or self.local or isinstance(self.lags, str)
        return ChunkedRecording(X) if is_dask_array(X) and not needs_rows else super()._read(X)


class GaussianEstimator(InformationEstimator):
    """Measures by least squares."""

    def measure(self, recording: Recording, columns: Sequence[int]) -> Measure:
        return GaussianMeasure(recording, columns, self.n_jobs)


@dataclass(eq=False, repr=False)
class KSGEstimator(InformationEstimator):
    """Measures by nearest neighbours."""

    k: int = 4
    theiler: int = 0

    def measure(self, recording: Recording, columns: Sequence[int]) -> Measure:
        return KSGMeasure(recording, columns, self.n_jobs, self.k, self.theiler)


@dataclass(eq=False, repr=False)
class DiscreteTransferEntropy(DiscreteEstimator, TransferEntropy):
    """How much the drivers' past tells about the target's present, beyond the target's own past.

    `TE = H(Y | Y past) - H(Y | Y past, X past)`, in nats, from the frequencies of the states. A
    window that touches a missing value is skipped, and none crosses from one trial to the next.

    Args:
        driver_indices: Names or positions of the drivers. Several count jointly.
        target_indices: Names or positions of the targets. Several count jointly.
        lags: How many past values of each series make its state. "auto" takes the number, up to
            10, that tells most about the target's present.
        tau: The spacing of those values. The target's are `1 + i * tau` rows back.
        delay: The drivers' values are `delay + i * tau` rows back.
        c: The number of bins, or the length of an ordinal pattern.
        quantize: `True` for bins of equal width, "quantile" for bins of equal count, "ordinal"
            for the order of the last `c` values, or `False` if the values are symbols already.
        source_lags: How many past values of the drivers count, if not `lags`.
        n_surrogates: How many surrogates give the p-value and the effective value.
        surrogates: "shift" rotates the drivers within each trial. "trials" exchanges the drivers'
            trials, which allows for a stimulus that both series follow.
        season: The length in rows of a cycle that both series may follow, so that the drivers
            shift by whole cycles. "auto" looks for one in both, and None assumes none.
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
        lags_: The number of lags that was used.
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


@dataclass(eq=False, repr=False)
class DiscretePartialTransferEntropy(DiscreteEstimator, PartialTransferEntropy):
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


@dataclass(eq=False, repr=False)
class DiscreteSelfEntropy(DiscreteEstimator, SelfEntropy):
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

    marginal: Literal["embedded", "all"] = "embedded"

    def assess(
        self, measure: Measure, embedding: Embedding, surrogates: Surrogates, local: bool = False
    ) -> Estimate:
        check_choice("marginal", self.marginal, ("embedded", "all"))
        estimate = measure.assess(embedding, surrogates, local)
        if self.marginal == "embedded":
            return estimate
        assert isinstance(measure, DiscreteMeasure)
        every_row = Embedding([], [], embedding.present)
        return estimate.plus(
            measure.present_entropy(every_row) - measure.present_entropy(embedding)
        )


@dataclass(eq=False, repr=False)
class GaussianTransferEntropy(GaussianEstimator, TransferEntropy):
    """Transfer entropy as far as it is linear, which is Granger causality.

    The estimate is half the log of the ratio of two residual variances: that of a regression of
    the target on its own past, and that of one on the drivers' past too. It needs the fewest rows
    of the three estimators, and misses effects with no linear part.

    The arguments and attributes are those of `DiscreteTransferEntropy`, without `c` and `quantize`.
    There is always a `p_value_`. With `n_surrogates=0` it comes from the F test, widened if the
    errors have memory or an uneven variance. If the series cycle or drift, 999 surrogates give it.

    Examples:
        >>> import numpy as np
        >>> from coarsely import GaussianTransferEntropy
        >>> series = np.random.default_rng(0).normal(size=(5000, 2))
        >>> series[1:, 1] += series[:-1, 0]  # the true value is log(2) / 2
        >>> model = GaussianTransferEntropy([0], [1]).fit(series)
        >>> round(model.transfer_entropy_, 2), model.p_value_ < 1e-100
        (0.36, True)
    """


@dataclass(eq=False, repr=False)
class GaussianPartialTransferEntropy(GaussianEstimator, PartialTransferEntropy):
    """`GaussianTransferEntropy`, given the past of the series in `conditioning_indices` too."""


@dataclass(eq=False, repr=False)
class GaussianSelfEntropy(GaussianEstimator, SelfEntropy):
    """What a linear regression on a series' own past tells about its present, in `self_entropy_`.

    With `n_surrogates=0`, `p_value_` is that of the regression's F test.
    """


@dataclass(eq=False, repr=False)
class KSGTransferEntropy(KSGEstimator, TransferEntropy):
    """Transfer entropy of any shape, from the distances between windows, with no bins.

    This is algorithm 1 of Kraskov, Stögbauer and Grassberger, in the maximum norm. Each column is
    standardised as a whole, and a fixed noise of 1e-10 breaks its ties. The estimate has little
    bias, so it falls below 0 about half the time when nothing flows. The other arguments and the
    attributes are those of `DiscreteTransferEntropy`, without `c` and `quantize`.

    Args:
        k: How many neighbours set the scale around each window. More make the estimate steadier,
            and blur fine structure.
        theiler: Windows that are at most this many rows apart are never neighbours. For a smooth
            series, set it to about the length of its memory.

    Examples:
        >>> import numpy as np
        >>> from coarsely import KSGTransferEntropy
        >>> series = np.random.default_rng(0).normal(size=(500, 2))
        >>> series[1:, 1] += series[:-1, 0] ** 2  # no straight line sees this
        >>> KSGTransferEntropy([0], [1], n_surrogates=99).fit(series).p_value_
        0.01
    """


@dataclass(eq=False, repr=False)
class KSGPartialTransferEntropy(KSGEstimator, PartialTransferEntropy):
    """`KSGTransferEntropy`, given the past of the series in `conditioning_indices` too."""


@dataclass(eq=False, repr=False)
class KSGSelfEntropy(KSGEstimator, SelfEntropy):
    """What a series' own past tells about its present, in `self_entropy_`, by nearest neighbours.

    `k` and `theiler` are as in `KSGTransferEntropy`, and the rest as in `DiscreteSelfEntropy`.
    """
