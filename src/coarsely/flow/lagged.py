"""Least squares on curves and products of lagged series, without ever storing the lagged copies.

A search looks at thousands of candidate terms and keeps a few. Only those few are made into
columns. Their inner products with all candidates are kept, so any model of them is cheap to score.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg.lapack import dpotrf, dtrtri

from coarsely.core.types import Flags, Floats, Ints
from coarsely.flow.embedding import Term

_OUTLIER = 30.0
"""A value further from the median than this many central 98% ranges is pulled in."""
_WAVES = np.array([1, 3, 4, 5, 6])
LINE, RANK, N_CURVES = 0, 3, 3 + len(_WAVES)
_LONGEST_RUN = 8
_COLLINEAR = 1e-9
_EXACT = 1e-11
"""The share of a series' variance that is left by rounding alone."""


def curves(values: Floats) -> Floats:
    """Return z, |z|, z^2 and waves in the rank of z, each standardised, with 0 in gaps."""
    result, known = np.zeros((N_CURVES, len(values))), ~np.isnan(values)
    order = np.argsort(values)[: known.sum()]
    ranked = values[order]
    if not len(ranked) or ranked[0] == ranked[-1]:
        return result
    middle = (ranked.searchsorted(ranked) + ranked.searchsorted(ranked, "right")) / 2
    finite = ranked[np.isfinite(ranked)]
    low, high = finite[[len(finite) // 100, -1 - len(finite) // 100]] if len(finite) else (0, 0)
    if low == high:
        z = middle
    else:
        z = np.clip(ranked, low - _OUTLIER * (high - low), high + _OUTLIER * (high - low))
        z = (z - low) / (high - low)
    z = (z - z.mean()) / z.std()
    waves = np.cos(np.outer(_WAVES, middle * np.pi / len(z)).astype(np.float32))
    shapes = np.vstack([z, np.abs(z), z * z, -waves])
    shapes -= shapes.mean(axis=1, keepdims=True)
    spreads = shapes.std(axis=1, keepdims=True)
    result[:, order] = shapes / np.where(spreads > 1e-6, spreads, np.inf)
    return result


class Lagged:
    """Curves of every series. An atom is one curve of one series at one lag.

    Atoms are numbered by curve, then series, then lag, so the plain lags come first.
    """

    def __init__(self, shapes: Floats, max_lag: int) -> None:
        """`shapes` is curves x series x rows."""
        n_curves, self.n_series, self.n_rows = shapes.shape
        self.rows, self.max_lag = shapes.reshape(-1, self.n_rows), max_lag
        self.n_plain = self.n_series * max_lag
        self.curve, self.series, lag = np.indices((n_curves, self.n_series, max_lag)).reshape(3, -1)
        self.lag = lag + 1

    def atom(self, curve: int, lag: Term) -> int:
        return int(curve * self.n_plain + lag.column * self.max_lag + lag.lag - 1)

    def column(self, atom: int) -> Floats:
        row, lag = atom // self.max_lag, self.lag[atom]
        return np.concatenate([np.zeros(lag), self.rows[row, :-lag]])

    def dots(self, vectors: Floats, plain: bool, squared: bool = False) -> Floats:
        """Return the inner product of each vector with each atom, or with each plain lag."""
        rows = self.rows[: self.n_series if plain else None]
        stop = self.n_rows - self.max_lag
        total = np.zeros((self.max_lag, len(rows), len(vectors)))
        for first in range(0, stop, 4096):  # a stretch stays in the cache for all its lags
            last = min(first + 4096, stop)
            later = vectors[:, first + self.max_lag : last + self.max_lag].T
            part = rows[:, first : last + self.max_lag]
            part = part**2 if squared else part
            for lag, shift in enumerate(range(self.max_lag - 1, -1, -1)):
                total[lag] += part[:, shift : shift + last - first] @ later
        return total.transpose(2, 1, 0).reshape(len(vectors), -1)


class Design:
    """One response, its candidate terms, and the inner products among those tried so far.

    A candidate is an atom, times a plain lag if its `partner` is not -1. Fixed columns, such as the
    constant, have negative numbers.
    """

    def __init__(self, lagged: Lagged, response: Floats, used: Flags, n: int) -> None:
        """Only the `used` rows count, and they are worth `n` free values."""
        self.lagged, self.mask, self.n = lagged, used.astype(float), n
        self.atom = np.arange(len(lagged.lag))
        self.partner = np.full(len(self.atom), -1)
        self.norms = lagged.dots(self.mask[None], False, True)[0]
        self.partners: dict[int, int] = {}
        """Where the products with each partner start among the candidates."""
        self._factors = np.empty((0, lagged.n_rows))
        self._places: dict[int, int] = {}
        self.columns = np.empty((16, lagged.n_rows))
        self.gram = np.empty((16, 16))
        self.dots = np.empty((16, len(self.atom)))
        self.fix(response)

    @cached_property
    def run_grams(self) -> Floats:
        """For each series, the inner products among its first few lags."""
        lagged, size = self.lagged, min(self.lagged.max_lag, _LONGEST_RUN)
        grams = np.empty((lagged.n_series, size, size))
        for series, gram in enumerate(grams):
            lags = sliding_window_view(lagged.rows[series, :-1], lagged.n_rows - size)[::-1]
            gram[:] = (lags * self.mask[size:]) @ lags.T
        return grams

    def fix(self, *columns: Floats) -> list[int]:
        """Take in columns that are no candidates, and return their numbers."""
        terms = [-1 - len(self._places) - i for i in range(len(columns))]
        self._keep(terms, np.array(columns))
        return terms

    def multiply_by(self, partner: int) -> None:
        """Add the products of every plain lag with this one to the candidates."""
        if partner in self.partners:
            return
        lagged, factor, k = self.lagged, self.lagged.column(partner) * self.mask, len(self._places)
        self.partners[partner] = len(self.atom)
        self._factors = np.vstack([self._factors, factor])
        self.atom = np.append(self.atom, np.arange(lagged.n_plain))
        self.partner = np.append(self.partner, np.full(lagged.n_plain, partner))
        self.norms = np.append(self.norms, lagged.dots(factor[None] ** 2, True, True))
        self.dots = np.hstack([self.dots, np.empty((len(self.dots), lagged.n_plain))])
        self.dots[:k, -lagged.n_plain :] = lagged.dots(self.columns[:k] * factor, True)

    def places(self, terms: Sequence[int]) -> Ints:
        if new := [term for term in terms if term not in self._places]:
            columns = np.array([self.lagged.column(self.atom[term]) for term in new])
            for column, partner in zip(columns, self.partner[new], strict=True):
                if partner >= 0:
                    column *= self.lagged.column(partner)
            self._keep(new, columns)
        return np.array([self._places[term] for term in terms])

    def _keep(self, terms: Sequence[int], columns: Floats) -> None:
        first, stop = len(self._places), len(self._places) + len(terms)
        if stop > len(self.gram):
            more = (0, stop // 2 + stop - len(self.gram))
            self.gram = np.pad(self.gram, more)
            self.columns, self.dots = (np.pad(a, [more, (0, 0)]) for a in (self.columns, self.dots))
        self._places |= dict(zip(terms, range(first, stop), strict=True))
        self.columns[first:stop] = columns = columns * self.mask
        self.gram[first:stop, :stop] = columns @ self.columns[:stop].T
        self.gram[:stop, first:stop] = self.gram[first:stop, :stop].T
        n_atoms = len(self.lagged.lag)
        self.dots[first:stop, :n_atoms] = self.lagged.dots(columns, False)
        if self.partners:
            products = (columns[:, None] * self._factors).reshape(-1, columns.shape[1])
            self.dots[first:stop, n_atoms:] = self.lagged.dots(products, True).reshape(
                len(terms), -1
            )


class Fit:
    """The least-squares fit of some terms. One that adds nothing to those before it is left out."""

    def __init__(self, design: Design, terms: Sequence[int]) -> None:
        self.design, self.terms = design, list(terms)
        while True:
            self.places = design.places(self.terms)
            gram = design.gram[self.places[:, None], self.places]
            factor, failed = dpotrf(gram, lower=True)
            idle = factor.diagonal() ** 2 <= _COLLINEAR * gram.diagonal()
            if failed:
                idle[failed - 1] = True
            elif not idle.any():
                break
            del self.terms[idle.argmax()]
        self.whitener: Floats = dtrtri(factor, lower=True)[0]
        self.loads: Floats = self.whitener @ design.gram[0, self.places]
        floor = _EXACT * max(design.n, 1)
        self.rss = max(float(design.gram[0, 0] - self.loads @ self.loads), floor)
        self.spare = self.rss - floor
        self.freedom = design.n - len(self.terms)

    @cached_property
    def weights(self) -> Floats:
        return self.loads @ self.whitener

    @cached_property
    def residuals(self) -> Floats:
        weights = np.zeros(self.places.max() + 1)
        weights[self.places], weights[0] = -self.weights, 1.0
        return weights @ self.design.columns[: len(weights)]

    def basis(self) -> Floats:
        """Return orthonormal columns: what each term adds to those before it."""
        return self.whitener @ self.design.columns[self.places]

    def gains(self, among: Ints) -> Floats:
        """Return how far each of these candidates would lower the residual sum of squares."""
        along, with_residuals = self._project(among)
        norms = self.design.norms.take(among)
        left = norms - np.einsum("ij,ij->j", along, along)
        return self._capped(with_residuals**2, left, norms)

    def run_gains(self, series: Ints) -> Floats:
        """Return the gains of each series' first 1, 2, ... lags: jointly, then as their sum."""
        grams, max_lag = self.design.run_grams[series], self.design.lagged.max_lag
        lags = np.arange(grams.shape[1])
        along, with_residuals = self._project((series[:, None] * max_lag + lags).ravel())
        along = along.T.reshape(len(series), len(lags), -1)
        with_residuals = with_residuals.reshape(len(series), -1)
        left = grams - along @ along.transpose(0, 2, 1)
        norms = grams[:, lags, lags]
        of_sum = left.cumsum(axis=1).cumsum(axis=2)[:, lags, lags]
        summed = self._capped(with_residuals.cumsum(axis=1) ** 2, of_sum, norms.cumsum(axis=1))
        ridge = 1e-6 * self.design.n * np.eye(len(lags))
        steps = np.linalg.solve(np.linalg.cholesky(left + ridge), with_residuals[..., None])
        return np.array([np.minimum((steps[..., 0] ** 2).cumsum(axis=1), self.spare), summed])

    def losses(self) -> Floats:
        """Return how far the residual sum of squares would rise without each term."""
        return np.asarray(self.weights**2 / np.einsum("ij,ij->j", self.whitener, self.whitener))

    def _project(self, among: Ints) -> tuple[Floats, Floats]:
        """Return the candidates' coordinates in `basis`, and their products with the residuals."""
        dots = self.design.dots
        along = self.whitener @ dots[self.places].take(among, axis=1)
        return along, dots[0].take(among) - self.loads @ along

    def _capped(self, squares: Floats, left: Floats, norms: Floats) -> Floats:
        gains = squares / np.where(left > 10 * _COLLINEAR * norms, left, np.inf)
        return np.asarray(np.minimum(gains, self.spare))
