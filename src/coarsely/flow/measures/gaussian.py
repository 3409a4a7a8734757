"""The Gaussian estimator: conditional mutual information from least squares.

If e is what a regression on the given terms leaves of the present, and f is what is left once the
source is added, the information is `log(det cov(e) / det cov(f)) / 2`. For transfer entropy that is
half of Geweke's measure of Granger causality (Barnett, Barrett and Seth 2009).
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from coarsely.core.kernels import kernel
from coarsely.core.types import Floats, Ints
from coarsely.flow.embedding import Embedding, Terms, Windows
from coarsely.flow.measures.base import ContinuousMeasure, Estimate, check_enough
from coarsely.flow.significance import ROUNDING, Significance
from coarsely.flow.surrogates import Rhythm, Surrogates, Tape

_EXACT = 1e-12
"""A term is explained exactly if less than this share of its variance is left."""
_FALLBACK_SURROGATES = 999
_CORRELATED_LAGS = 8
_TOLERATED_INFLATION = 1.1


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
        """If no surrogates are asked for, use the F test, unless the errors cycle or drift."""
        if surrogates.count:
            return super().assess(embedding, surrogates, local)
        windows, fit = self._fit(embedding)
        estimate, inflation = self._estimate(windows, fit, local), 1.0
        if not estimate.value:
            return estimate._replace(p_value=1.0)
        if embedding.given and math.exp(-2 * estimate.value) > 2 * _EXACT:
            errors = fit.errors
            rhythm = max(surrogates.rhythm(error, windows) for error in errors)
            if rhythm != Rhythm() or surrogates.kind == "trials":
                terms = embedding.given, [embedding.source], embedding.present
                many = replace(surrogates, count=_FALLBACK_SURROGATES)
                return estimate.against(self._test(windows, *terms, many, rhythm).null[0])
            inflation = _variance_inflation(fit.source, errors)
        inflation = inflation if inflation > _TOLERATED_INFLATION else 1.0
        return estimate._replace(p_value=_f_test(fit, estimate.value, inflation))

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
        starts, tapes = surrogates.draw(windows, rhythm)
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
        """Schwarz's charge, that of the Bayesian information criterion."""
        return len(source) * len(present) * math.log(len(windows)) / (2 * len(windows))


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


def _variance_inflation(sources: Floats, errors: Floats) -> float:
    """Estimate how much more the slopes vary than the F test assumes.

    They do if large errors come with large sources (White's factor), and if errors and sources both
    have memory (Bartlett's factor).
    """
    n_windows = errors.shape[1]
    errors = errors / np.sqrt(np.einsum("ij,ij->i", errors, errors))[:, None]
    white = n_windows * np.einsum("ij,ij,kj,kj->", sources, sources, errors, errors)
    bartlett = 1.0
    for lag in range(1, min(_CORRELATED_LAGS, n_windows // 20) + 1):
        first, second = (np.mean([r[lag:] @ r[:-lag] for r in rows]) for rows in (sources, errors))
        bartlett += 2 * first * second
    return float(white / (len(sources) * len(errors)) * bartlett)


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
