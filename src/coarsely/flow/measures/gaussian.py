"""The Gaussian estimator: conditional mutual information from least squares.

If e is what a regression on the given terms leaves of the present, and f is what is left once the
source is added, the information is `log(det cov(e) / det cov(f)) / 2`. For transfer entropy that is
half of Geweke's measure of Granger causality (Barnett, Barrett and Seth 2009).
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from coarsely.core.kernels import kernel
from coarsely.core.types import Floats, Ints
from coarsely.counts.states import Factor
from coarsely.flow.embedding import Embedding, Terms, Windows
from coarsely.flow.measures.base import (
    ContinuousMeasure,
    Estimate,
    Measure,
    check_enough,
    schwarz_charge,
)
from coarsely.flow.recording import Recording
from coarsely.flow.significance import ROUNDING, Significance
from coarsely.flow.steadiness import Rhythm, drifts
from coarsely.flow.surrogates import Surrogates, Tape

_EXACT = 1e-12
"""A term is explained exactly if less than this share of its variance is left."""
_FALLBACK_SURROGATES = 999
_CORRELATED_LAGS = 8
_LONG_MEMORY = 0.2
_SHORT_WEIGHT = 8
_TOLERATED_INFLATION = 1.05


class Regression(NamedTuple):
    """Orthonormal bases of the given terms, and of what they leave of the source and present."""

    given: Floats
    source: Floats
    present: Floats

    @property
    def slopes(self) -> Floats:
        return np.asarray(self.present @ self.source.T)

    @property
    def errors(self) -> Floats:
        """What the given terms and the source together leave of the present."""
        return np.asarray(self.present - np.dot(self.slopes, self.source))


class GaussianMeasure(ContinuousMeasure):
    """Sees linear effects only, and needs few rows for them."""

    def estimate(self, embedding: Embedding, local: bool = False) -> Estimate:
        return self._estimate(*self._fit(embedding), local)

    def assess(self, embedding: Embedding, surrogates: Surrogates, local: bool = False) -> Estimate:
        """If no surrogates are asked for, use the F test, unless the series cycle or drift."""
        if surrogates.count:
            return super().assess(embedding, surrogates, local)
        windows, fit = self._fit(embedding)
        estimate, inflation = self._estimate(windows, fit, local), 1.0
        if not estimate.value:
            return estimate._replace(p_value=1.0)
        if embedding.given and math.exp(-2 * estimate.value) > 2 * _EXACT:
            errors = fit.errors
            if self._needs_surrogates(windows, embedding, fit.source, errors, surrogates):
                terms = embedding.given, [embedding.source], embedding.present
                many = replace(surrogates, count=_FALLBACK_SURROGATES)
                return estimate.against(self.test(windows, *terms, many).null[0])
            inflation = _variance_inflation(fit, errors)
        inflation = inflation if inflation > _TOLERATED_INFLATION else 1.0
        return estimate._replace(p_value=_f_test(fit, estimate.value, inflation))

    def _needs_surrogates(
        self,
        windows: Windows,
        embedding: Embedding,
        source: Floats,
        errors: Floats,
        plan: Surrogates,
    ) -> bool:
        """Whether the source and the present may share a stimulus, a cycle or a drift in level."""
        if plan.kind == "trials" or self.period([*embedding.present, *embedding.source], plan) > 1:
            return True

        def any_drifts(series: Iterable[Floats]) -> bool:
            return any(drifts(values, in_volatility=False) for values in series)

        def read(terms: Terms) -> Iterable[Floats]:
            return (self.series(j)[windows.back(lag)] for j, lag in dict(terms).items())

        if any_drifts(read(embedding.source)):  # it may have taken the drift out of the errors
            return any_drifts(read(embedding.present))
        return _memory(source, _CORRELATED_LAGS).max() > _LONG_MEMORY and any_drifts(errors)

    def _estimate(self, windows: Windows, fit: Regression, local: bool) -> Estimate:
        value = float(_information(fit.slopes))
        if not local:
            return Estimate(value, len(windows))
        # The log ratio of the two Gaussian densities of the present, with and without the source.
        variances, axes = np.linalg.eigh(np.eye(len(fit.present)) - fit.slopes @ fit.slopes.T)
        scaled = axes.T @ fit.errors / np.sqrt(np.maximum(variances, _EXACT))[:, None]
        gains = (fit.present**2).sum(axis=0) - (scaled**2).sum(axis=0)
        values = value + (gains - gains.mean()) * len(windows) / 2
        return Estimate(value, len(windows), self._by_row(windows, values))

    def _on(self, recording: Recording, columns: Sequence[int]) -> Measure:
        return GaussianMeasure(recording, columns, self.n_jobs)

    def _fit(self, embedding: Embedding) -> tuple[Windows, Regression]:
        windows = self.windows(embedding)
        check_enough(windows, len(embedding.terms) + 2, "lags")
        given = orthonormal(self.matrix(windows, embedding.given))
        source, present = (
            orthonormal(self.matrix(windows, terms), given)
            for terms in (embedding.source, embedding.present)
        )
        return windows, Regression(given, source, present)

    def _test(
        self,
        windows: Windows,
        given: Terms,
        sources: Sequence[Terms],
        present: Terms,
        surrogates: Surrogates,
        rhythm: Rhythm,
    ) -> Significance:
        """Move only what the given terms leave of each source, which keeps its tie to them."""
        check_enough(windows, len(given) + max(map(len, sources)) + len(present) + 2, "lags")
        basis = orthonormal(self.matrix(windows, given))
        target = orthonormal(self.matrix(windows, present), basis)
        residuals = [orthonormal(self.matrix(windows, terms), basis) for terms in sources]
        values = np.array([_information(target @ source.T) for source in residuals])
        if not surrogates.count:
            return Significance(values, np.empty((len(values), 0)))
        starts, tapes, rings = surrogates.draw(windows, rhythm)
        drivers = [self.matrix(windows, terms) for terms in sources]
        residuals = list(map(orthonormal, untied(drivers, basis, rings)))
        fixed = np.ascontiguousarray(np.concatenate([basis, target]).T)

        def measure(tape: Tape) -> Floats:
            donors, rows = tape.donors(), []
            for source in residuals:
                products = _lane_products(fixed, source.take(donors, 1), starts, tape.n_lanes).T
                # By the chain rule, since a moved source is no longer orthogonal to the basis.
                rows.append(_information(products) - _information(products[:, : len(basis)]))
            return np.maximum(rows, 0.0)

        work = fixed.size * surrogates.count * sum(map(len, sources)) / 16
        return Significance(values, surrogates.run(measure, tapes, work))

    def _charge(self, windows: Windows, source: Terms, present: Terms) -> float:
        return schwarz_charge(len(source) * len(present), len(windows))


def orthonormal(rows: Floats, basis: Floats | None = None) -> Floats:
    """Centre the rows, take off what a basis explains, and make them orthonormal, in place.

    This is Gram and Schmidt's process. A row that the earlier ones explain exactly is left out.
    """
    kept = 0
    for row in rows:
        size = row @ row
        row -= row.mean()
        for earlier in (basis, rows[:kept]):
            if earlier is not None and len(earlier):
                row -= np.dot(earlier @ row, earlier)
        if (left := row @ row) > _EXACT * size:
            np.multiply(row, 1 / math.sqrt(left), out=rows[kept])
            kept += 1
    return rows[:kept]


def untied(sources: Sequence[Floats], basis: Floats, rings: Factor) -> list[Floats]:
    """Take off each source what the basis explains of it within the rings.

    A cycle or drift that both follow lies between the rings. It would bend the slopes, and leave
    some of the target's own past in what is moved.
    """
    sizes, within = np.bincount(rings.codes), basis.copy()
    for row in within:
        row -= (np.bincount(rings.codes, row) / sizes).take(rings.codes)
    inverse = np.linalg.pinv(within @ within.T, 1e-9, hermitian=True)
    return [source - np.dot(source @ within.T @ inverse, basis) for source in sources]


def _information(products: Floats) -> Floats:
    """Return the information between two orthonormal sets, from their canonical correlations."""
    squares = np.linalg.eigvalsh(products.swapaxes(-1, -2) @ products)
    values = -np.log(np.maximum(1 - squares, _EXACT)).sum(axis=-1) / 2
    return np.where(values < ROUNDING, 0.0, values)


def _f_test(fit: Regression, information: float, inflation: float) -> float:
    """Rao's F test of Wilks' lambda. For one target it is the F test of Granger causality."""
    (n_sources, n_windows), n_targets = fit.source.shape, len(fit.present)
    spread, freedom = n_sources**2 + n_targets**2 - 5, n_sources * n_targets
    power = math.sqrt((freedom**2 - 4) / spread) if spread > 0 else 1.0
    left = n_windows - len(fit.given) - 1 - (n_sources + n_targets + 1) / 2
    left = left * power - freedom / 2 + 1
    ratio = math.expm1(2 * information / power) * left / freedom
    return float(fdtrc(freedom, left, ratio / inflation))


def _variance_inflation(fit: Regression, errors: Floats) -> float:
    """Estimate how much more the slopes vary than the F test assumes.

    They do if large errors come with large sources (White's factor), if errors and sources both
    have memory (Bartlett's factor), and if the series are short beside their memory. The weight of
    that last factor was found by simulation, and holds up to random walks.
    """
    sources, n_windows = fit.source, errors.shape[1]
    errors /= np.sqrt([[row @ row] for row in errors])
    scores = (source * error for source in sources for error in errors)
    white = n_windows * np.mean([score @ score for score in scores])
    lags = range(1, min(_CORRELATED_LAGS, n_windows // 20) + 1)
    bartlett = 1 + 2 * sum(
        _memory(sources, lag).mean() * _memory(errors, lag).mean() for lag in lags
    )
    shared = max(_memory(sources, 1).max() * _memory(fit.given, 1).max(initial=0), 0)
    return float(white * bartlett * (1 + _SHORT_WEIGHT * shared / (1 - shared) / n_windows))


def _memory(rows: Floats, lag: int) -> Floats:
    """Return the autocorrelation of each row, which has a mean of 0 and a length of 1."""
    return np.array([row[lag:] @ row[:-lag] for row in rows])


@kernel
def _lane_products(fixed: Floats, tapes: Floats, starts: Ints, n_lanes: int) -> Floats:
    """Return the product of each moved source with each fixed column, in each lane."""
    products = np.zeros((len(tapes), fixed.shape[1], n_lanes))
    for source in range(len(tapes)):
        for window in range(len(starts)):
            start = np.uint64(starts[window])
            for column in range(fixed.shape[1]):
                value = fixed[window, column]
                for lane in range(np.uint64(n_lanes)):
                    products[source, column, lane] += value * tapes[source, start + lane]
    return products
