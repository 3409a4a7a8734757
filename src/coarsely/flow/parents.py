"""Find the past values that inform one target: a greedy search, then a retest of each find."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from coarsely.core.kernels import frozen
from coarsely.core.types import Floats
from coarsely.counts.cuts import distinct_values, quantile_cuts
from coarsely.counts.grid import bin_codes
from coarsely.counts.states import Factor, joint
from coarsely.flow.embedding import Term, Terms, Windows
from coarsely.flow.forecast import Forecaster
from coarsely.flow.measures import Measure
from coarsely.flow.measures.coding import quantile_rows
from coarsely.flow.measures.discrete import DiscreteMeasure, compare, tied_strata
from coarsely.flow.significance import Significance, at_floor
from coarsely.flow.steadiness import Rhythm, drifts
from coarsely.flow.surrogates import Surrogates

_HALVINGS = 5
_BIAS_SURROGATES = 32
_LEAK = 0.25
"""A leak is stopped if it could move the test by this many standard deviations of its null."""


class Finding(NamedTuple):
    """What a search says of one lag of one source. The rest is as in `Edge`."""

    term: Term
    information: float
    effective: float
    p_value: float
    measure: str
    sign: int
    p_is_bound: bool


class ParentSearch:
    """The search for one target, by any measure. Columns from `n_series` on are known causes."""

    n_searches = 1

    def __init__(
        self,
        measure: Measure,
        windows: Windows,
        target: int,
        n_series: int,
        null: Surrogates,
        alpha: float,
    ) -> None:
        self.measure, self.windows, self.null, self.alpha = measure, windows, null, alpha
        self.target, lags = Term(target, 0), range(1, windows.reach + 1)
        self.own = [Term(target, lag) for lag in lags]
        self.causes = [Term(j, lag) for j in measure.columns[n_series:] for lag in (0, *lags)]
        self.others = [Term(j, lag) for j in range(n_series) if j != target for lag in lags]
        self.last: dict[Term, Finding] = {}
        """The latest test of each term."""

    def run(self) -> list[Finding]:
        """Return the latest test of every other series' lags. Links have p-values within alpha."""
        known = self._grow([], [*self.own, *self.causes])
        kept = [*known, *self._grow(known, self.others)]
        for term in kept[len(known) :][::-1]:
            rest = [other for other in kept if other != term]
            test = self._test(rest, [term])
            kept = kept if self._confirm(term, test, rest) else rest
        return self._findings(kept)

    def _findings(self, kept: Terms) -> list[Finding]:
        tested = [self.last[term] for term in self.others]
        return [each for each in tested if each.term in kept or each.p_value > self.alpha]

    def _grow(self, given: Terms, candidates: Terms) -> list[Term]:
        """Add the most informative candidate, given all so far, while it is significant."""
        chosen: list[Term] = []
        while left := [term for term in candidates if term not in chosen]:
            if not (passed := self._note(left, self._test([*given, *chosen], left))):
                break
            chosen.append(passed[0])
        return chosen

    def _test(self, given: Terms, sources: Terms) -> Significance:
        each = [[term] for term in sources]
        return self.measure.test(self.windows, given, each, [self.target], self.null)

    def _note(self, candidates: Terms, test: Significance) -> list[Term]:
        """Keep a search's results, and return the significant terms, the strongest first."""
        p_values, effective = test.p_values, test.effective
        is_bound = at_floor(p_values, self.null.count).tolist()
        p_values = np.minimum(self.n_searches * p_values, 1.0)
        for i, term in enumerate(candidates):
            numbers = float(test.values[i]), float(effective[i]), float(p_values[i])
            self.last[term] = Finding(term, *numbers, "", 0, is_bound[i])
        order = np.argsort(-test.scores[:, 0], kind="stable")
        return [candidates[i] for i in order if p_values[i] <= self.alpha]

    def _confirm(self, term: Term, test: Significance, rest: Terms) -> bool:
        """Keep the retest of a find, with the larger of its two p-values."""
        first, p_value, effective = self.last[term], test.p_values.item(), test.effective.item()
        self.last[term] = first._replace(
            information=test.values.item(),
            effective=effective,
            p_value=max(first.p_value, p_value),
            p_is_bound=first.p_is_bound and p_value <= first.p_value,
            sign=self._sign(term, rest, effective),
        )
        return p_value <= self.alpha

    def _sign(self, term: Term, rest: Terms, information: float) -> int:
        """Return the sign of the partial rank correlation, if that carries much of the link."""
        rows = np.array([self._values(each) for each in (self.target, term, *rest)])
        ranks = np.array([np.sort(row).searchsorted(row) for row in rows], float)
        precision = np.linalg.inv(np.cov(ranks) + 1e-6 * np.eye(len(ranks)))
        correlation = -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1])
        return int(np.sign(correlation)) if correlation**2 > min(information / 2, 0.25) else 0

    def _values(self, term: Term) -> Floats:
        return frozen(self.measure.series(term.column)[self.windows.back(term.lag)], np.float64)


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


class BinnedSearch(ParentSearch):
    """The search on bins, whose joint states drown weak links and let common causes leak."""

    n_searches = 2
    measure: DiscreteMeasure
    forecaster: Forecaster | None = None

    def run(self) -> list[Finding]:
        self.present = self._state([self.target])
        self.ladders: dict[int, list[Factor]] = {}
        period = self.measure.period([self.target], self.null)
        self.rhythm = Rhythm(
            period, self.null.kind == "shift" and drifts(self._values(self.target))
        )
        known = self._grow([], [*self.own, *self.causes])
        strong = self._grow(known, self.others)
        memory = [term for term in known if term in self.causes or term == known[0]]
        weak = self._sweep(memory, [*known, *strong])
        kept = [*known, *strong, *weak]
        if weak:
            self._learn(kept)
        for term in [*strong, *weak][::-1]:
            rest, earlier = [other for other in kept if other != term], kept[: kept.index(term)]
            test = self._retest(term, memory, rest)
            if test.p_values.item() > self.alpha and term in strong and earlier != memory:
                test = self._retest(term, earlier, rest)  # it may inform only beside those
            kept = kept if self._confirm(term, test, rest) else rest
        return self._findings(kept)

    def _test(self, given: Terms, sources: Terms) -> Significance:
        return self._compare(self._state(given), [self._state([term]) for term in sources])

    def _compare(
        self, given: Factor, sources: Sequence[Factor], strata: Factor | None = None
    ) -> Significance:
        states = self.windows, given, sources, self.present
        return self.rhythm.strictest(lambda rhythm: compare(*states, self.null, rhythm, strata))

    def _state(self, terms: Terms) -> Factor:
        return self.measure.state(self.windows, terms)

    def _sweep(self, memory: Terms, chosen: Terms) -> list[Term]:
        """Find the weak links that the many states of all chosen terms together drown out."""
        self._learn(chosen)
        if not (candidates := [term for term in self.others if term not in chosen]):
            return []
        given = joint([self._state(memory), *self._forecast(chosen)[:2]], len(self.windows))
        best: dict[int, Term] = {}
        for term in self._note(
            candidates, self._compare(given, [self._state([term]) for term in candidates])
        ):
            best.setdefault(term.column, term)
        return list(best.values())

    def _retest(self, term: Term, given: Terms, rest: Terms) -> Significance:
        """Test a term again, given as much of the rest as could explain it away."""
        source = [self._state([term])]
        state = self._stop_leaks(source[0], given, rest)
        strata = tied_strata(self.windows, [state], source, self.null, self.rhythm)
        return self._compare(state, source, strata)

    def _stop_leaks(self, source: Factor, given: Terms, rest: Terms) -> Factor:
        """Refine the given state until no more detail tells about both the source and the present.

        What a bin leaves unsaid about a common cause looks like a link. If a detail tells a nats
        about the source and b about the present, it lets about 2ab leak from one to the other.
        """
        n, state = len(self.windows), self._state(given)
        ladders = [self._forecast(rest)]
        for term in rest:
            coarsest = [] if term in given else [self._state([term])]
            ladders.append(coarsest + self._halvings(term))
        freedom = (source.radix - 1) * (self.present.radix - 1)
        while state.radix * source.radix * self.present.radix < n:
            if not (ladders := list(filter(None, ladders))):
                break
            steps = [details[0] for details in ladders]
            leaks = 2 * self._information(state, source, steps)
            leaks *= self._information(state, self.present, steps)
            if leaks.max() <= _LEAK * np.sqrt(freedom * state.radix / 2) / n:
                break
            state = joint([state, ladders[leaks.argmax()].pop(0)], n)
        return state

    def _information(self, given: Factor, about: Factor, details: Sequence[Factor]) -> Floats:
        """Estimate each detail's conditional mutual information with `about`, less its bias."""
        few = replace(self.null, count=_BIAS_SURROGATES)
        found = compare(self.windows, given, details, about, few, Rhythm())
        return np.maximum(found.values - np.median(found.null, axis=1), 0.0)

    def _learn(self, terms: Terms) -> None:
        """Fit a forecast of the target from these terms, unless the series are categories."""
        if self.measure.coding.quantize and len(terms) > 1:
            values = {term: self._values(term) for term in terms}
            self.forecaster = Forecaster(self._values(self.target), values)

    def _forecast(self, terms: Terms) -> list[Factor]:
        if self.forecaster is None or not terms:
            return []
        return ladder(self.forecaster.forecast(terms), self.measure.coding.c)

    def _halvings(self, term: Term) -> list[Factor]:
        """Return the bits that halve a term's bins again and again."""
        if self.measure.coding.quantize and term.column not in self.ladders:
            values = frozen(self.measure.series(term.column), np.float64)
            self.ladders[term.column] = ladder(values, self.measure.coding.c)[1:]
        return [bit.at(self.windows.back(term.lag)) for bit in self.ladders.get(term.column, [])]
