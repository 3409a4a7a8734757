"""The default search: what predicts each target's mean, and then what predicts its errors' shape.

Half the log of the ratio of two residual variances is the Gaussian transfer entropy, here taken
over curves and products of the lags as well as the lags themselves.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from coarsely.core.types import Flags, Floats
from coarsely.flow.embedding import Term, TooFewWindowsError, inside_trials
from coarsely.flow.lagged import LINE, N_CURVES, RANK, Design, Fit, Lagged, curves
from coarsely.flow.parents import Finding
from coarsely.flow.preparation import Prepared
from coarsely.flow.seasons import sine_waves
from coarsely.flow.stepwise import Stepwise, Verdict, default_prior, robust_p_value

_FEWEST_WINDOWS = 9
_SHAPE_WINDOWS = 200
_HEAVY_TAILS = 8  # kurtosis
_PRIOR_TERMS = 8
"""The default prior weighs as much as this many terms found for other targets."""
_CROWD = 8
_FORCED_LAGS = 12
_SMALLEST_P = 1e-300


class Shape(NamedTuple):
    """A curve of the errors, as weights of the waves in their rank, and its share of alpha."""

    weights: Floats
    share: float


class Regressions:
    """What the searches of all targets share."""

    def __init__(self, prepared: Prepared, max_lag: int, alpha: float) -> None:
        self.n_series, self.max_lag, self.alpha = prepared.n_series, max_lag, alpha
        causes = prepared.values[self.n_series :]
        # A known cause also acts within the step: moved a row ahead, its present is a lag.
        values = [*(prepared.values + prepared.swings), *np.roll(causes, -1, axis=1)]
        # A sine wave costs two terms. As terms, waves leave the curves and products as they were.
        self.fixed = [np.ones(len(prepared.steps))]
        self.fixed += [
            w for c in prepared.cycles if c % 1 for w in sine_waves(prepared.steps, 1 / c)
        ]
        factors = _common_factors(prepared.values[: self.n_series])
        shapes = np.empty((N_CURVES, len(values) + len(factors), len(prepared.steps)))
        for j, row in enumerate([*values, *factors]):
            shapes[:, j] = curves(row)
        self.lagged = Lagged(shapes, max_lag)
        self.gaps = {j: np.isnan(row) for j, row in enumerate(values) if np.isnan(row).any()}
        self.inside = inside_trials(prepared.lengths, max_lag)
        self.free_share = max(1 - prepared.n_absorbed / len(self.inside), 0.0)
        self.symbolic = prepared.symbolic

    def survey(self, target: int) -> Floats:
        """Count the kinds and lags of the terms that a first search finds for a target."""
        counts = 0 * (prior := default_prior(self.max_lag))
        if start := self._start(target, self._known(self.inside, [Term(target, 0)]), prior):
            search, fit = start
            for term in search.grow(fit).terms:
                if any(not search.free[lag.column] for lag in search.lags_of(term)):
                    counts[search.kinds[term], self.lagged.lag[search.design.atom[term]] - 1] += 1
        return counts

    def search(self, target: int, elsewhere: Floats) -> tuple[list[Finding], int]:
        """Return the tests of a target's likely sources, and the number of windows they rest on.

        The terms that were counted `elsewhere` make their kinds and lags likelier here. A missing
        value first stands as its series' mean. The search is then repeated on the windows in which
        all that it found is known, so a gap in an unrelated series costs nothing.
        """
        prior = _PRIOR_TERMS * default_prior(self.max_lag) + elsewhere
        used = self._known(self.inside, [Term(target, 0)])
        while start := self._start(target, used, prior / prior.sum()):
            search, fit = start
            fit = search.grow(fit)
            shapes = _shapes_to_try(search, fit, target, used)
            share = 1 - sum(shape.share for shape in shapes)
            fit, verdicts = search.settle(fit, self.alpha * share)
            read = [lag for term in fit.terms for lag in search.lags_of(term)]
            if (complete := self._known(used, read)).sum() < used.sum():
                used = complete
                continue
            findings = self._findings(search, fit, verdicts, share)
            for shape in shapes:
                findings += self._shape_findings(search, fit, used, shape, findings)
            return findings, int(used.sum())
        return [], 0

    def _known(self, used: Flags, lags: Sequence[Term]) -> Flags:
        for column, lag in set(lags):
            if column in self.gaps:
                used = used & ~np.roll(self.gaps[column], lag)
        return used

    def _start(self, target: int, used: Flags, prior: Floats) -> tuple[Stepwise, Fit] | None:
        """Fit the target's own past and the known causes, as far as gaps and length allow."""
        max_lag, n = self.max_lag, int(used.sum() * self.free_share)
        if n < _FEWEST_WINDOWS:
            return None
        design = Design(self.lagged, self.lagged.rows[target], used, n)
        sources = np.arange(self.lagged.n_series) < self.n_series
        sources[target] = False
        forced, complete = design.fix(*self.fixed), used
        half = self._known(self.inside, [Term(target, 0)]).sum() / 2
        for lag in range(1, min(max_lag, _FORCED_LAGS) + 1):
            for column in [target, *range(self.n_series, self.lagged.n_series)]:
                fewer = self._known(complete, [Term(column, lag)])
                if fewer.sum() >= half and len(forced) <= n / 5:
                    forced.append(column * max_lag + lag - 1)
                    complete = fewer
        search = Stepwise(design, forced, sources, prior)
        search.pair_with(target * max_lag)
        return search, Fit(design, forced)

    def _shape_findings(
        self, means: Stepwise, mean_fit: Fit, used: Flags, shape: Shape, earlier: Sequence[Finding]
    ) -> list[Finding]:
        """Search the series that are not yet sources for an effect on a curve of the errors."""
        sources, errors = ~means.free[:-1], mean_fit.residuals
        sources[[each.term.column for each in earlier if each.p_value <= self.alpha]] = False
        if not sources.any() or mean_fit.spare < 1e-6 * means.design.n:
            return []
        response, forecast = shape.weights @ _waves(errors, used), means.design.columns[0] - errors
        design = Design(self.lagged, response, used, means.design.n)
        slow = _surrounding_mean(response, used)
        forced = design.fix(np.ones(len(used)), slow, *curves(forecast)[: RANK + 1])
        prior = default_prior(self.max_lag)
        search = Stepwise(design, forced, sources, (prior + prior.mean(axis=0)) / 2)
        fit, verdicts = search.settle(search.grow(Fit(design, forced)), self.alpha * shape.share)
        for source, verdict in verdicts.items():
            p_value = (
                _beyond_slow_changes(verdict, used) * search.n_sources * N_CURVES * self.max_lag
            )
            verdicts[source] = verdict._replace(p_value=max(verdict.p_value, p_value))
        findings = self._findings(search, fit, verdicts, shape.share)
        if shape.weights[0]:
            return [finding._replace(measure="nonlinear") for finding in findings]
        return [finding._replace(sign=0, measure="spread") for finding in findings]

    def _findings(
        self, search: Stepwise, final: Fit, verdicts: dict[int, Verdict], share: float
    ) -> list[Finding]:
        """Describe each source's strongest lag, and any other that is significant by itself."""
        findings, inside = [], search.sources_in(final)
        for source, verdict in verdicts.items():
            if (p_source := verdict.p_value / share) >= 1:
                continue
            fit, tests = final if source in inside else verdict.fit, []
            reads = {term: search.lags_of(term) for term in fit.terms}
            for lag in sorted(
                {lag for lags in reads.values() for lag in lags if lag.column == source}
            ):
                own = [term for term in fit.terms if lag in reads[term]]
                without = Fit(fit.design, [term for term in fit.terms if term not in own])
                tests.append((without.rss, lag, own, without))
            for rank, (rss, lag, own, without) in enumerate(sorted(tests, key=lambda t: -t[0])):
                whole, p_value = Fit(fit.design, [*without.terms, *own]), p_source
                if rank:
                    p_value = max(
                        p_source,
                        robust_p_value(without, whole) * N_CURVES * self.max_lag * search.n_sources,
                    )
                    if p_value > self.alpha:
                        continue
                information = math.log(rss / whole.rss) / 2
                effective = information - len(own) / (2 * max(whole.freedom, 1))
                is_linear = max(own) < self.lagged.n_plain
                sign = 0 if source in self.symbolic else self._sign(without, whole, lag)
                numbers = information, effective, max(p_value, _SMALLEST_P)
                measure = "gaussian" if is_linear else "nonlinear"
                findings.append(Finding(lag, *numbers, measure, sign, p_value < _SMALLEST_P))
        return findings

    def _sign(self, without: Fit, whole: Fit, lag: Term) -> int:
        """Return the sign of the slope, if the lag's value or rank has over half of its effect."""
        for curve in (LINE, RANK):
            line = Fit(without.design, [*without.terms, self.lagged.atom(curve, lag)])
            if without.rss - line.rss > (without.rss - whole.rss) / 2:
                return int(np.sign(line.weights[-1]))
        return 0


def check_windows(n_windows: Sequence[int]) -> int:
    """Return the fewest windows of any target that could be searched."""
    if not any(n_windows):
        raise TooFewWindowsError(
            f"No series has {_FEWEST_WINDOWS} complete windows, which is the fewest samples that a "
            "search needs. Give longer series, fill their gaps, or lower max_lag."
        )
    return min(filter(None, n_windows))


def _common_factors(series: Floats) -> Floats:
    """Return the principal components that many series follow together, as stocks do the market.

    Given these, a series speaks only for itself. They count if the first stands for three series or
    more, and each only if it is well clear of what noise gives (the Marchenko-Pastur edge).
    """
    n_series, n_rows = series.shape
    if n_series < _CROWD or n_rows < 2 * n_series:
        return series[:0]
    standard = np.array([curves(row)[LINE] for row in series])
    variances, directions = np.linalg.eigh(standard @ standard.T / n_rows)
    edge = (1 + math.sqrt(n_series / n_rows)) ** 2
    noise = variances.cumsum() / np.arange(1, n_series + 1)
    is_clear = np.minimum.accumulate((variances > 1.5 * edge * noise)[::-1])[::-1]
    is_clear[: -(n_series // _CROWD + 1)] = False
    return np.asarray(directions[:, is_clear & (variances[-1] > 3 * edge)].T @ standard)


def _shapes_to_try(means: Stepwise, fit: Fit, target: int, used: Flags) -> list[Shape]:
    """Choose the curves of the errors that may show what their mean does not.

    Heavy tails drown the mean, and the rank stands in for it. The other curve is the errors' size,
    unless the target's last value clearly predicts another (by canonical correlation).
    """
    errors, n, each = fit.residuals, fit.design.n, np.eye(6)
    shapes = (
        [Shape(each[0], 0.4)] if n * (errors**2 @ errors**2) > _HEAVY_TAILS * fit.rss**2 else []
    )
    if n < _SHAPE_WINDOWS:
        return shapes
    waves = _waves(errors, used)[1:]
    last = means.lagged.rows[target :: means.lagged.n_series, :-1] * used[1:]
    first, second = (_whitener(rows @ rows.T) for rows in (waves, last))
    left, correlations, _ = np.linalg.svd(first @ (waves[:, 1:] @ last.T) @ second.T)
    if correlations[0] ** 2 * n < 50:  # chance gives about 20
        return [*shapes, Shape(each[1], 0.1)]
    return [*shapes, Shape(np.append(0, left[:, 0] @ first * math.sqrt(n)), 0.2)]


def _waves(errors: Floats, used: Flags) -> Floats:
    """Return 1 to 6 half waves in the rank of the errors. The first rises all the way."""
    ranks = np.zeros(len(errors), np.float32)
    _, codes, counts = np.unique(errors[used], return_inverse=True, return_counts=True)
    ranks[used] = (counts.cumsum() - counts / 2)[codes] / len(codes)
    waves = -np.cos(np.pi * np.arange(1, 7, dtype=np.float32)[:, None] * ranks) * used
    return np.asarray((waves - waves.sum(axis=1, keepdims=True) / used.sum()) * used, float)


def _whitener(gram: Floats) -> Floats:
    return np.linalg.inv(np.linalg.cholesky(gram + (1e-4 * gram.max() + 1e-9) * np.eye(len(gram))))


def _surrounding_mean(values: Floats, used: Flags) -> Floats:
    """Return the mean of each row's neighbours, which follows slow changes."""
    sums, counts = (
        ndimage.uniform_filter1d(each, 41, mode="constant") * 41 - each
        for each in (values, used.astype(float))
    )
    return np.asarray(sums / np.maximum(counts, 1))


def _beyond_slow_changes(verdict: Verdict, used: Flags) -> float:
    """Test that a source tells more at its own lag than it does a few rows earlier.

    Volatility that two series share makes all lags tell alike.
    """
    errors = verdict.without.residuals
    first = len(verdict.without.terms)
    change = verdict.fit.weights[first:] @ verdict.fit.design.columns[verdict.fit.places[first:]]
    products = (change - sum(np.roll(change, back) for back in range(1, 5)) / 4) * errors * used
    return float(special.ndtr(-products.sum() / math.sqrt(products @ products + 1e-300)))
