"""The discrete estimator: conditional mutual information from the frequencies of symbols."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from coarsely.core.types import Flags, Floats, Ints
from coarsely.counts.entropy import entropy
from coarsely.counts.states import Factor, StateCounts, is_dense, joint
from coarsely.flow.embedding import Embedding, Term, Terms, Windows
from coarsely.flow.measures.base import Estimate, Measure, schwarz_charge
from coarsely.flow.measures.chunks import ChunkedRecording
from coarsely.flow.measures.coding import Coding, Symbols, patterns
from coarsely.flow.measures.lanes import SortedWindows
from coarsely.flow.measures.tables import StateCounter, too_many_states
from coarsely.flow.recording import Recording
from coarsely.flow.significance import ROUNDING, Significance
from coarsely.flow.steadiness import Rhythm
from coarsely.flow.surrogates import Surrogates

_TIE_SURROGATES = 32
_TIE_SCORE = 3.0
_ORDER = -1  # the position of a column that no recording has


class DiscreteMeasure(Measure):
    """Codes each series in a few symbols, and counts their joint states."""

    def __init__(
        self, recording: Recording, columns: Sequence[int], n_jobs: int | None, coding: Coding
    ) -> None:
        super().__init__(recording, columns, n_jobs)
        self.coding, self.memory = coding, coding.memory

    @cached_property
    def symbols(self) -> Symbols:
        return self.coding.apply(self.recording, self.columns, self.n_jobs)

    def state(self, windows: Windows, terms: Terms) -> Factor:
        """Return each window's joint state in these terms."""
        return joint([self.symbols[j].at(windows.back(lag)) for j, lag in terms], len(windows))

    def estimate(self, embedding: Embedding, local: bool = False) -> Estimate:
        counter, counted = self._count(embedding)
        table, values = counter.table(counted), None
        if local and is_dense(counter.n_states, self.recording.n_rows):
            values = counter.look_up(counted, table.local)
        elif local:
            windows, values = self.windows(embedding), np.full(self.recording.n_rows, np.nan)
            values[windows.back(0)] = table.local.take(self.state(windows, embedding.terms).codes)
        return Estimate(table.information, table.n_windows, values, table.is_undersampled)

    def present_entropy(self, embedding: Embedding) -> float:
        """Return the entropy of the present, over the embedding's windows."""
        counter, counted = self._count(embedding)
        counts = np.bincount(counter.table(counted).present, counted.counts)
        return entropy(counts[counts > 0])

    def shuffled_null(self, embedding: Embedding, surrogates: Surrogates) -> Floats:
        null = super().shuffled_null(embedding, surrogates)
        return null + self.present_entropy(embedding) if self.memory else null

    def is_undersampled(self, windows: Windows, *parts: Terms) -> bool:
        return too_many_states(len(windows), *(self.state(windows, part).radix for part in parts))

    def series(self, column: int) -> Floats:
        if self.coding.quantize is False:
            codes = self.symbols[column].codes
            return np.where(codes < 0, np.nan, codes)
        values = self.recording.values(column)
        return np.nan_to_num(values, True, np.nan, 0, 0) if np.isinf(values).any() else values

    def _on(self, recording: Recording, columns: Sequence[int]) -> Measure:
        if self.coding.quantize is False:  # symbols have no means to take off
            return self
        return DiscreteMeasure(recording, columns, self.n_jobs, self.coding)

    def _known(self, column: int) -> Flags | None:
        codes = self.symbols[column].codes
        return codes >= 0 if codes[self.memory :].min() < 0 else None

    def _count(self, embedding: Embedding) -> tuple[StateCounter, StateCounts]:
        embedding = self.check_length(embedding)
        if isinstance(self.recording, ChunkedRecording):
            symbols, counted = self.recording.count(self.coding, embedding)
            return StateCounter(embedding, symbols, self.lengths), counted
        counter = StateCounter(embedding, self.symbols, self.lengths)
        return counter, counter.count(self.n_jobs)

    def _test(
        self,
        windows: Windows,
        given: Terms,
        sources: Sequence[Terms],
        present: Terms,
        surrogates: Surrogates,
        rhythm: Rhythm,
    ) -> Significance:
        known, target, *drivers = (self.state(windows, part) for part in (given, present, *sources))
        strata = None
        if surrogates.count:
            terms = [self.state(windows, [term]) for term in given] if len(given) > 1 else [known]
            strata = tied_strata(windows, terms, drivers, surrogates, rhythm)
        return compare(windows, known, drivers, target, surrogates, rhythm, strata)

    def _reordered(self, embedding: Embedding, orders: Ints) -> Floats:
        """Count all orders at once, as trials, with the number of the order as what is given."""
        (size, n_rows), order = orders.shape, orders.ravel()
        symbols = {_ORDER: Factor(np.arange(size, dtype=np.int32).repeat(n_rows), size)}
        for j in embedding.columns:
            if self.memory:  # neighbouring patterns share values, in a shuffled series too
                symbols[j] = patterns(self.recording.values(j).take(order), self.coding.c)
            else:
                symbols[j] = self.symbols[j].at(order)
        embedding = replace(embedding, given=[Term(_ORDER, 0)], memory=self.memory)
        counter = StateCounter(embedding, symbols, np.tile(self.lengths, size))
        table = counter.table(counter.count())
        n_windows = table.n_windows // size
        values = np.maximum(np.bincount(table.given, table.counts * table.local) / n_windows, 0)
        if not self.memory:
            return np.asarray(values)
        # Shuffling makes patterns more varied, which alone would raise H(Y) - H(Y | past) above a
        # smooth series' value. So H(Y) is taken off, and `shuffled_null` adds the series' own.
        _, pairs = np.unique(table.present * size + table.given, return_inverse=True)
        surprises = np.log(n_windows / np.bincount(pairs, table.counts)[pairs])
        return np.asarray(values - np.bincount(table.given, table.counts * surprises) / n_windows)

    def _charge(self, windows: Windows, source: Terms, present: Terms) -> float:
        """Count a parameter for each free cell of the table."""
        n_sources, n_presents = (self.state(windows, terms).radix for terms in (source, present))
        return schwarz_charge((n_sources - 1) * (n_presents - 1), len(windows))


def tied_strata(
    windows: Windows,
    given: Sequence[Factor],
    sources: Sequence[Factor],
    surrogates: Surrogates,
    rhythm: Rhythm,
) -> Factor | None:
    """Return the joint state of the given terms to which a source is tied, if there are any.

    Moved freely, a tied source would fill more cells of the table than it does, and have another
    bias. So it moves only within these strata. They break up its memory, so they take in one term
    at a time, and only while a source tells clearly more about the rest than its surrogates do.
    """
    left, few = list(given), replace(surrogates, count=_TIE_SURROGATES)
    everything, known, strata = joint(given, len(windows)), joint([], len(windows)), None
    while known.radix < everything.radix:
        tie = compare(windows, known, sources, everything, few, rhythm, strata)
        excess = tie.effective - _TIE_SCORE * tie.null.std(axis=1)
        if excess.max() <= ROUNDING:
            break
        told = SortedWindows(known, sources[excess.argmax()])
        strongest = left.pop(int(np.argmax([told.information(term) for term in left])))
        known = strata = joint([known, strongest], len(windows))
    return strata


def compare(
    windows: Windows,
    given: Factor,
    sources: Sequence[Factor],
    present: Factor,
    surrogates: Surrogates,
    rhythm: Rhythm,
    strata: Factor | None = None,
) -> Significance:
    """Measure each source and its surrogates, from states that have a code for each window."""
    sorted_windows = SortedWindows(given, present)
    values = np.array([sorted_windows.information(source) for source in sources])
    if not surrogates.count:
        return Significance(values, np.empty((len(values), 0)))
    starts, tapes, _ = surrogates.draw(windows, rhythm, strata)
    starts = starts[sorted_windows.order]
    work = len(windows) * surrogates.count * sum(min(source.radix, 64) for source in sources) / 1000
    null = surrogates.run(lambda tape: sorted_windows.along(tape, starts, sources), tapes, work)
    return Significance(values, null)
