"""Stepwise regression that says, with a p-value, which series inform a response.

Every term has a prior share of its series' chance of a false find. A p-value is divided by the
share of the terms that gave it, and multiplied by the number of series that could have been found.
This weighted Bonferroni bound pays for the search, with no surrogates.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, special

from coarsely.core.types import Flags, Floats, Ints
from coarsely.flow.embedding import Term
from coarsely.flow.lagged import RANK, Design, Fit

PRODUCT = -1
"""The kind of a product, beside the kinds of the curves."""
_KINDS = np.array([0.512, 0.064, 0.064, 0.064, 0.024, 0.024, 0.024, 0.024, 0.2])
_SIZES = (0.7, 0.2, 0.06, 0.03, 0.01)
"""The prior that a source acts through one term, two, and so on."""
_RUNS = 0.3
"""The prior that it acts through all of its first few lags."""
_PARTNERS = 6
_CELL_ROWS = 20
_BEYOND_DOUBT = 1e-20
_MARGIN = 2.0
"""A term enters above its cost by this much, and a new source below it, to be tested later."""


def default_prior(max_lag: int) -> Floats:
    """Return the share of each kind of term at each lag."""
    lags = np.arange(1.0, max_lag + 1) ** -1.5
    return np.outer(_KINDS, lags / lags.sum())


class Verdict(NamedTuple):
    """The test of one series: the fit without it, and the fit with its best terms."""

    p_value: float
    without: Fit
    fit: Fit


class Stepwise:
    """The search among `sources`. The terms of all other series may enter untested."""

    def __init__(
        self, design: Design, forced: Sequence[int], sources: Flags, prior: Floats
    ) -> None:
        self.design, self.lagged, self.prior = design, design.lagged, prior
        self.kept = set(forced)
        self.free = np.append(~sources, True)  # the last place stands for "no partner"
        self.n_sources = int(sources.sum())
        self._describe()

    def grow(self, fit: Fit, only: Sequence[int] | None = None) -> Fit:
        """Add the best term, and drop those it makes idle, while one pays for its prior.

        With `only`, no series enters but those sources.
        """
        for_new_source = 2 * math.log(max(self.n_sources, 1)) - _MARGIN
        for _ in range(self.design.n // 3):
            inside = self._inside(self.sources_in(fit) if only is None else only)
            among = np.flatnonzero(inside[self.second] & (inside[self.first] | (only is None)))
            entry = np.where(inside[self.first[among]], _MARGIN, for_new_source)
            net = _ratio(fit, fit.gains(among)) - self.costs[among] - entry
            if net.max() <= 0 or 2 * fit.freedom < self.design.n:
                break
            term = int(among[net.argmax()])
            self.pair_with(int(self.design.atom[term]) % self.lagged.n_plain)
            fit, before = self._trim(Fit(self.design, [*fit.terms, term])), fit
            if fit.terms == before.terms:
                break
        return fit

    def pair_with(self, plain_lag: int) -> None:
        """Let terms multiply this lag, if there is room for another partner."""
        if len(self.design.partners) < _PARTNERS and plain_lag not in self.design.partners:
            self.design.multiply_by(plain_lag)
            self._describe()

    def settle(self, fit: Fit, alpha: float) -> tuple[Fit, dict[int, Verdict]]:
        """Drop the sources that fail their tests, weakest first, and add those that pass."""
        added: set[int] = set()
        while True:
            verdicts = {}
            strongest = dict.fromkeys(lag.column for lag, _ in self._strengths(fit).most_common())
            for j in (j for j in reversed(strongest) if not self.free[j]):
                verdicts[j] = self._test(fit, j)
                if verdicts[j].p_value > alpha:
                    fit = verdicts[j].without
                    break
            if any(verdict.p_value > alpha for verdict in verdicts.values()):
                continue
            outside = {j: self._test(fit, j) for j in self._promising(fit) if j not in added}
            best = min(outside, key=lambda j: outside[j].p_value, default=None)
            if best is None or outside[best].p_value > alpha:
                return fit, verdicts | outside
            added.add(best)
            self.kept |= set(outside[best].fit.terms) - set(fit.terms)
            fit = self.grow(outside[best].fit, self.sources_in(outside[best].fit))

    def lags_of(self, term: int) -> set[Term]:
        """Return the lags of series that a term reads."""
        atoms = (self.design.atom[term], self.design.partner[term]) if term >= 0 else ()
        return {Term(int(self.lagged.series[a]), int(self.lagged.lag[a])) for a in atoms if a >= 0}

    def sources_in(self, fit: Fit) -> list[int]:
        terms = [term for term in fit.terms if term >= 0]
        series = dict.fromkeys(self.first[terms].tolist() + self.second[terms].tolist())
        return [j for j in series if not self.free[j]]

    def _describe(self) -> None:
        """Note the two series of each candidate, and twice the log of one over its prior."""
        atom, partner, lagged = self.design.atom, self.design.partner, self.lagged
        self.first = lagged.series[atom]
        self.second = np.where(partner < 0, -1, lagged.series[partner])
        self.kinds = np.where(partner < 0, lagged.curve[atom], PRODUCT)
        shares = self.prior[self.kinds, lagged.lag[atom] - 1]
        self.costs = -2 * np.log(np.where(partner < 0, shares, shares / _PARTNERS))

    def _inside(self, sources: Sequence[int]) -> Flags:
        inside = self.free.copy()
        inside[list(sources)] = True
        return inside

    def _trim(self, fit: Fit) -> Fit:
        while True:
            net = (fit.freedom + 1) * np.log1p(fit.losses() / fit.rss)
            net -= self.costs[np.maximum(fit.terms, 0)]
            net[[term in self.kept for term in fit.terms]] = np.inf
            if net.min() >= 0:
                return fit
            fit = Fit(self.design, np.delete(fit.terms, net.argmin()).tolist())

    def _promising(self, fit: Fit) -> list[int]:
        """Return the sources outside the fit whose p-value may be under 1."""
        inside = self._inside(self.sources_in(fit))
        outside, among = (
            (~inside).nonzero()[0],
            (~inside[self.first] & inside[self.second]).nonzero()[0],
        )
        if not len(outside) or fit.freedom < 2:
            return []
        singles = _tail(fit, fit.gains(among), 1) * np.exp(self.costs[among] / 2)
        runs = self._runs(fit, outside).min(axis=(0, 2), initial=1.0)
        bar = 0.5 / self.n_sources
        return sorted({*self.first[among[singles < bar]].tolist(), *outside[runs < bar].tolist()})

    def _runs(self, fit: Fit, series: Ints) -> Floats:
        """Return the weighted p-values of the first 2, 3, ... lags: jointly, then as their sum."""
        joint, summed = fit.run_gains(series)[..., 1:]
        sizes = np.arange(2, joint.shape[1] + 2)
        tails = np.array([_tail(fit, joint, sizes), _tail(fit, summed, 1)])
        return np.asarray(tails * 2 * len(sizes) / _RUNS)

    def _test(self, fit: Fit, source: int) -> Verdict:
        """Test a series, given the best fit that the other sources can make without it."""
        involved = (self.first == source) | (self.second == source)
        others = [j for j in self.sources_in(fit) if j != source]
        without, rest = fit, [term for term in fit.terms if term < 0 or not involved[term]]
        if rest != fit.terms:
            held = [term for term in fit.terms if term not in rest]
            without, whole = Fit(self.design, rest), Fit(self.design, [*rest, *held])
            weight = np.exp(self.costs[held].sum() / 2) * self.n_sources / _SIZES[-1]
            if (p_value := robust_p_value(without, whole) * float(weight)) < _BEYOND_DOUBT:
                return Verdict(p_value, without, whole)
            without = self.grow(without, others)
        inside = self._inside([*others, source])
        own = (self.first == source) | (self.second == source)
        among = (own & inside[self.first] & inside[self.second]).nonzero()[0]
        options, chosen, share = [], without, 1 - _RUNS
        for size, size_share in enumerate(_SIZES, 1):
            gains = chosen.gains(among)
            net = _ratio(chosen, gains) - self.costs[among]
            if size > 1 and net.max() < 0:
                break
            term = int(among[net.argmax()])
            share *= size * math.exp(-self.costs[term] / 2)  # the order of the terms is immaterial
            chosen = Fit(self.design, [*chosen.terms, term])
            plain = float(_tail(without, without.rss - chosen.rss, size)) / (share * size_share)
            options.append((plain, share * size_share, chosen.terms[len(without.terms) :], False))
        runs = self._runs(without, np.array([source]))[:, 0]
        for summed, p_values in enumerate(runs if runs.size else ()):
            first = source * self.lagged.max_lag
            lags = list(range(first, first + int(p_values.argmin()) + 2))
            options.append((p_values.min(), _RUNS / runs.size, lags, bool(summed)))

        best, weight = Verdict(1.0, without, without), 1.0
        n_tests = self.n_sources - len(others)  # as in Holm's method
        for plain, share, terms, is_sum in sorted(options):
            # A robust p-value is never the smaller.
            if plain * n_tests >= best.p_value or best.p_value < _BEYOND_DOUBT:
                break
            tested = larger = Fit(self.design, [*without.terms, *terms])
            if is_sum:
                total = self.design.fix(np.sum(list(map(self.lagged.column, terms)), axis=0))
                tested = Fit(self.design, [*without.terms, *total])
            p_value = robust_p_value(without, tested) / share * n_tests
            if p_value < best.p_value:
                best, weight = Verdict(p_value, without, larger), n_tests / share
        if _BEYOND_DOUBT < best.p_value < 1 and others and (bends := self._bends(without)):
            added = best.fit.terms[len(without.terms) :]
            bent = Fit(self.design, [*without.terms, *bends])
            p_value = robust_p_value(bent, Fit(self.design, [*bent.terms, *added])) * weight
            best = best._replace(p_value=max(best.p_value, p_value))
        return best

    def _strengths(self, fit: Fit) -> Counter[Term]:
        """Add up, for each lag, what the fit would lose without each term that reads it."""
        strengths = Counter[Term]()
        for term, loss in zip(fit.terms, fit.losses().tolist(), strict=True):
            for lag in self.lags_of(term):
                strengths[lag] += loss
        return strengths

    def _bends(self, fit: Fit) -> list[int]:
        """Return what the fit misses of its strongest lags jointly, if it clearly misses any.

        That would pass to any series that resembles them. It is the mean residual of the other
        rows in a row's cell, on a grid of the two or the three strongest lags.
        """
        lagged, used, bends = self.lagged, self.design.mask > 0, []
        atoms = [lagged.atom(RANK, lag) for lag, _ in self._strengths(fit).most_common(3)]
        ranks = np.array([lagged.column(atom) for atom in atoms])
        for size in range(2, len(atoms) + 1):
            n_bins = int((self.design.n / _CELL_ROWS) ** (1 / size))
            bins = (np.arccos(np.clip(ranks[:size] / 2**0.5, -1, 0.999)) / 3.15 * n_bins).astype(
                int
            )
            cells = n_bins ** np.arange(size) @ bins
            sums, counts = (
                np.bincount(cells, each)[cells] - each for each in (fit.residuals, used)
            )
            means = sums / (counts + _CELL_ROWS / 2) * used
            if means @ fit.residuals > 5 * math.sqrt(means @ means * fit.rss / fit.freedom):
                bends.append(means)
        return self.design.fix(*bends) if bends else []


def robust_p_value(smaller: Fit, larger: Fit) -> float:
    """Return the F test of the terms that `larger` adds, never bolder than the residuals allow.

    With g the change in the forecast and e the residuals, the test rests on the sum of g * e. Its
    variance is raised where g and e are large together (the leave-one-out sandwich, HC3), and
    where they share their memory (Bartlett's formula). If few rows carry g, so few are the
    degrees of freedom (after Satterthwaite).
    """
    n_added, n = len(larger.terms) - len(smaller.terms), larger.design.n
    if n_added < 1 or larger.freedom < 2 or larger.rss >= smaller.rss:
        return 1.0
    basis, residuals = larger.basis(), larger.residuals
    change = larger.loads[-n_added:] @ basis[-n_added:]
    squares, leverage = change**2, np.einsum("ij,ij->j", basis, basis)
    explained, variance = squares.sum(), larger.rss / larger.freedom
    left_out = residuals / np.maximum(1 - leverage, 1e-6)
    spread = squares @ left_out**2 / explained / variance * larger.freedom / n
    size = fft.next_fast_len(len(change), True)
    power = np.abs(fft.rfft([change, residuals], size)) ** 2
    memories = fft.irfft(power, size)[:, 1 : 1 + int(2 * math.sqrt(n))]
    memory = 1 + 2 * (memories[0] @ memories[1]) / explained / larger.rss
    statistic = explained / n_added / variance / max(spread, 1) / max(memory, 1)
    freedom = min(larger.freedom, 3 * explained**2 / (squares @ squares))
    return float(special.fdtrc(n_added, freedom, statistic))


def _ratio(fit: Fit, gains: Floats) -> Floats:
    """Return the likelihood-ratio statistics of these gains."""
    return np.asarray(-fit.freedom * np.log1p(-gains / fit.rss))


def _tail(fit: Fit, gains: Floats | float, n_terms: Ints | int) -> Floats:
    """Return the p-values of the classical F test."""
    freedom = np.maximum(fit.freedom - n_terms, 1)
    return np.asarray(
        special.fdtrc(n_terms, freedom, gains / (fit.rss - gains) * freedom / n_terms)
    )
