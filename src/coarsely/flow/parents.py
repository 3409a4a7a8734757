"""Find the past values that inform one target: a greedy search, then a retest of each find."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import frozen
from coarsely.core.types import Floats
from coarsely.counts.cuts import distinct_values, quantile_cuts
from coarsely.counts.grid import bin_codes
from coarsely.counts.states import Factor, joint
from coarsely.flow.embedding import Term, Terms, Windows
from coarsely.flow.forecast import Forecaster
from coarsely.flow.measures.coding import quantile_rows
from coarsely.flow.measures.discrete import DiscreteMeasure, compare
from coarsely.flow.significance import Significance
from coarsely.flow.surrogates import Rhythm, Surrogates

_HALVINGS = 5
_BIAS_SURROGATES = 32
_LEAK = 0.25
"""A leak is stopped if it could move the test by this many standard deviations of its null."""


class Finding(NamedTuple):
    term: Term
    information: float
    effective: float
    p_value: float


@dataclass(frozen=True)
class Series:
    """Everything that the search reads. Symbols have no values, and no finer bins."""

    measure: DiscreteMeasure
    windows: Windows
    c: int
    values: dict[int, Floats]
    halvings: dict[int, list[Factor]]
    """For each column, the bits that halve its bins again and again."""

    def symbols_at(self, term: Term) -> Factor:
        return self.state([term])

    def state(self, terms: Terms) -> Factor:
        return self.measure.state(self.windows, terms)

    def values_at(self, term: Term) -> Floats:
        return frozen(self.values[term.column][self.windows.back(term.lag)], np.float64)

    def halvings_at(self, term: Term) -> list[Factor]:
        rows = self.windows.back(term.lag)
        return [bit.at(rows) for bit in self.halvings.get(term.column, [])]


def ladder(values: Floats, c: int) -> list[Factor]:
    """Return `c` quantile bins, then which half of its bin each value is in, and so on."""
    distinct = distinct_values(values[quantile_rows(len(values))])
    n_halvings = sum(c * 2**k < len(distinct.values) for k in range(_HALVINGS))
    cuts = [quantile_cuts(distinct, c * 2**k) for k in range(n_halvings + 1)]
    finest = np.unique(np.concatenate(cuts))
    codes, lowest = bin_codes(values, finest), np.append(-np.inf, finest)
    levels = [level.searchsorted(lowest, "right").astype(np.int32) for level in cuts]
    halves = [Factor((level % 2).take(codes), 2) for level in levels[1:]]
    return [Factor(levels[0].take(codes), len(cuts[0]) + 1), *halves]


class ParentSearch:
    """The search for one target."""

    def __init__(self, series: Series, target: int, null: Surrogates, alpha: float) -> None:
        self.series, self.null, self.alpha = series, null, alpha
        self.n_windows = len(series.windows)
        self.target = Term(target, 0)
        self.present = series.symbols_at(self.target)
        self.few = replace(null, count=_BIAS_SURROGATES)
        self.forecaster: Forecaster | None = None

    def run(self, max_lag: int) -> list[Finding]:
        """Return the terms of other series that inform the target."""
        lags, columns = range(1, max_lag + 1), self.series.measure.columns
        own = self._grow([], [Term(self.target.column, lag) for lag in lags])
        others = [Term(j, lag) for j in columns if j != self.target.column for lag in lags]
        strong = self._grow(list(own), others)
        memory = list(own)[:1]
        weak = self._sweep(memory, [*own, *strong], [term for term in others if term not in strong])

        found, kept, findings = strong | weak, [*own, *strong, *weak], []
        if weak:
            self._learn(kept)
        for term in reversed(found):
            rest, earlier = [other for other in kept if other != term], kept[: kept.index(term)]
            finding = self._retest(term, memory, rest)
            if finding is None and term in strong and earlier != memory:
                finding = self._retest(term, earlier, rest)  # it may inform only beside those
            if finding is None:
                kept = rest
            else:
                findings.append(finding._replace(p_value=max(finding.p_value, found[term])))
        return sorted(findings)

    def _grow(self, given: Terms, candidates: Terms) -> dict[Term, float]:
        """Add the most informative candidate, given all so far, while it is significant."""
        chosen: dict[Term, float] = {}
        while left := [term for term in candidates if term not in chosen]:
            scores, p_values = self._search(self.series.state([*given, *chosen]), left)
            best = int(scores.argmax())
            if p_values[best] > self.alpha:
                break
            chosen[left[best]] = float(p_values[best])
        return chosen

    def _sweep(self, memory: Terms, chosen: Terms, candidates: Terms) -> dict[Term, float]:
        """Find the weak links that the many states of all chosen terms together drown out."""
        self._learn(chosen)
        if not candidates:
            return {}
        given = [*map(self.series.symbols_at, memory), *self._forecast(chosen)[:2]]
        scores, p_values = self._search(joint(given, self.n_windows), candidates)
        best: dict[int, int] = {}
        for i in np.argsort(-scores, kind="stable").tolist():
            if p_values[i] <= self.alpha:
                best.setdefault(candidates[i].column, i)
        return {candidates[i]: float(p_values[i]) for i in best.values()}

    def _search(self, given: Factor, candidates: Terms) -> tuple[Floats, Floats]:
        """Return scores and p-values. A target has two searches, so each p-value is doubled."""
        search = self._test(given, list(map(self.series.symbols_at, candidates)))
        return search.scores[:, 0], np.minimum(2 * search.p_values, 1.0)

    def _retest(self, term: Term, given: Terms, rest: Terms) -> Finding | None:
        """Test a term again, given as much of the rest as could explain it away."""
        source = self.series.symbols_at(term)
        search = self._test(self._stop_leaks(source, given, rest), [source])
        value, effective, p_value = search.values, search.effective, search.p_values
        finding = Finding(term, value.item(), effective.item(), p_value.item())
        return finding if finding.p_value <= self.alpha else None

    def _stop_leaks(self, source: Factor, given: Terms, rest: Terms) -> Factor:
        """Refine the given state until no more detail tells about both the source and the present.

        What a bin leaves unsaid about a common cause looks like a link. If a detail tells a nats
        about the source and b about the present, it lets about 2ab leak from one to the other.
        """
        n, state = self.n_windows, self.series.state(given)
        ladders = [self._forecast(rest)]
        for term in rest:
            coarsest = [] if term in given else [self.series.symbols_at(term)]
            ladders.append(coarsest + self.series.halvings_at(term))
        freedom = (source.radix - 1) * (self.present.radix - 1)
        while state.radix * source.radix * self.present.radix < n:
            if not (ladders := list(filter(None, ladders))):
                break
            steps = [details[0] for details in ladders]
            leaks = 2 * self._told(state, source, steps) * self._told(state, self.present, steps)
            if leaks.max() <= _LEAK * np.sqrt(freedom * state.radix / 2) / n:
                break
            state = joint([state, ladders[leaks.argmax()].pop(0)], n)
        return state

    def _told(self, given: Factor, about: Factor, details: Sequence[Factor]) -> Floats:
        """Return roughly what each detail tells, with the bias taken off."""
        told = compare(self.series.windows, given, details, about, self.few, Rhythm())
        return np.maximum(told.values - np.median(told.null, axis=1), 0.0)

    def _test(self, given: Factor, sources: Sequence[Factor]) -> Significance:
        return compare(self.series.windows, given, sources, self.present, self.null, Rhythm())

    def _learn(self, terms: Terms) -> None:
        """Prepare forecasts from any of these terms."""
        if self.series.values and len(terms) > 1:
            values = {term: self.series.values_at(term) for term in terms}
            self.forecaster = Forecaster(self.series.values_at(self.target), values)

    def _forecast(self, terms: Terms) -> list[Factor]:
        if self.forecaster is None or not terms:
            return []
        return ladder(self.forecaster.forecast(terms), self.series.c)
