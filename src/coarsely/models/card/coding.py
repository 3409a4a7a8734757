"""Code each column into a few dozen slots, one byte a value, and count what the search needs."""

import operator
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from coarsely.binning.bins import ColumnBins, Encoder, NumberBins
from coarsely.binning.levels import bins_of_groups, is_rare
from coarsely.core.limits import check_limit
from coarsely.core.parts import Parts
from coarsely.core.threads import map_threads
from coarsely.core.types import Bytes, Floats, Ints
from coarsely.counts.cuts import Distinct, quantile_boundaries, short_decimals
from coarsely.counts.dataset import (
    SAMPLE_ROWS,
    Dataset,
    KeyedCounts,
    Part,
    rows_within,
    spread_rows,
)
from coarsely.counts.grid import Outcome, count_codes
from coarsely.data.categories import level_text
from coarsely.points.model import Card
from coarsely.points.rules import slots_within
from coarsely.screening.independence import is_identifier

_BINS, _LEVELS, _SLOTS = 32, 60, 256
_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|idx|index|row|rowid|rownames?|no|nr|number|unnamed\W*\d*)$)|[a-z]I[Dd]$|^$"
)


@dataclass(frozen=True)
class CodedPart:
    index: int
    codes: Bytes
    outcome: Outcome

    def __sizeof__(self) -> int:
        """Tell Dask what moving this part to disk would free."""
        columns = self.codes, self.outcome.labels, self.outcome.weights
        return sum(column.nbytes for column in columns if column is not None)


@dataclass(frozen=True)
class Coded:
    """The usable columns of a table as codes, which stay where the rows are."""

    bins: dict[int, ColumnBins]
    identifiers: Collection[int]
    parts: Parts[CodedPart]

    def sample(self) -> tuple[Bytes, Floats, Floats]:
        """Return the codes, labels and weights of all rows, or of a fixed number of them.

        A sample takes as many rows of each class as it can, since a rare class holds the evidence.
        """
        sizes = np.array(self.parts.reduce(_class_sizes, operator.add))
        totals = sizes.sum(axis=0)
        quotas = np.minimum(totals, np.maximum(SAMPLE_ROWS // 2, SAMPLE_ROWS - totals[::-1]))
        ranks = [spread_rows(total, quota) for total, quota in zip(totals, quotas, strict=True)]
        take = partial(_take, ranks=ranks, starts=sizes.cumsum(axis=0) - sizes)
        codes, labels, weights = zip(*self.parts.reduce(take, operator.add), strict=True)
        return np.hstack(codes), np.hstack(labels), np.hstack(weights)

    def count_totals(self, card: Card) -> tuple[Ints, Floats]:
        """Return the distinct totals that a card gives the rows, and their counts by class."""
        rows = {j: row for row, j in enumerate(self.bins)}
        points = {
            rows[j]: values[slots_within(self.bins[j], card.bins[j])]
            for j, values in card.slot_points.items()
        }
        counts = self.parts.reduce(partial(_count_totals, points=points), KeyedCounts.merged)
        return counts.keys + card.base_points, counts.table[:-1]


def code_columns(
    data: Dataset, wanted: Sequence[int], specials: Sequence[list[Any]], required: Collection[int]
) -> Coded:
    """Code the `wanted` columns, less any identifier that is not `required`."""
    bins: dict[int, ColumnBins] = {}
    identifiers, kinds, every_row = [], data.schema.kinds, min(data.n_rows, SAMPLE_ROWS)
    numbers, texts = data.survey(_round_quantiles, wanted)
    for j, (cuts, n_whole) in numbers.items():
        # A running number could be a real measurement, so its name must say that it is a key.
        named_as_key = _KEY_NAME.search(str(data.schema.names[j]))
        if named_as_key and n_whole >= max(10, 0.99 * every_row) and j not in required:
            identifiers.append(j)
            continue
        edges, kind = np.concatenate([[np.nan], cuts, [np.nan]]), kinds[j]
        assert kind != "category"
        counts = np.zeros((len(edges) + len(data.specials[j]), 2))
        bins[j] = NumberBins(kind, edges, np.array(data.specials[j]), counts)
    for j, levels in texts.items():
        sizes = levels.table.sum(axis=1)
        if is_identifier(sizes[:-1]) and j not in required:
            identifiers.append(j)
            continue
        special = set(map(level_text, specials[j])).intersection(levels.keys)
        common = [i for i in np.flatnonzero(~is_rare(sizes)) if levels.keys[i] not in special]
        common = sorted(common, key=lambda i: -sizes[i])[:_LEVELS]
        bins[j] = bins_of_groups(levels, [(levels.keys[i],) for i in common], special)

    bins = dict(sorted(bins.items()))
    n_slots = max((len(column.counts) for column in bins.values()), default=1)
    check_limit("A column's bins and special values", n_slots, _SLOTS, "Give fewer special values.")
    lookups = [np.arange(len(column.counts), dtype=np.uint8) for column in bins.values()]
    encoder = Encoder(bins, lookups, len(kinds), np.uint8)
    parts = data.parts.keep(partial(_code, encoder=encoder, n_jobs=data.n_jobs))
    tables = parts.reduce(partial(_count, n_slots=n_slots, n_jobs=data.n_jobs), operator.add)
    for (j, column), table in zip(bins.items(), tables, strict=True):
        bins[j] = replace(column, counts=table[: len(column.counts)])
    return Coded(bins, identifiers, parts)


def _round_quantiles(column: Distinct) -> tuple[Floats, int]:
    """Return cuts near the quantiles, and the number of distinct values if they are all whole.

    Each cut is the shortest decimal between the middles of its two bins. A value that fills a bin
    by itself stays alone.
    """
    values, opening = column.values, quantile_boundaries(column.weights, _BINS)
    n_whole = len(values) * bool((values == np.floor(values)).all())
    ends = np.concatenate([[0], opening, [len(values)]])
    middles, alone = (ends[:-1] + ends[1:] - 1) // 2, np.diff(ends) == 1
    exact = alone[:-1] | alone[1:]
    lows, highs = np.where(exact, opening - 1, middles[:-1]), np.where(exact, opening, middles[1:])
    cuts = short_decimals(values[lows], values[highs])
    # A float32 0.7 lies below the cut 0.7, which a reader would not expect. Step past such a value.
    above = values.searchsorted(cuts)
    with np.errstate(over="ignore"):
        unclear = values[above - 1] == cuts.astype(np.float32)
    cuts[unclear] = short_decimals(values[above[unclear] - 1], values[above[unclear]])
    return cuts, n_whole


def _code(part: Part, encoder: Encoder, n_jobs: int | None) -> CodedPart:
    return CodedPart(part.index, encoder(part.table.only(encoder.columns), n_jobs), part.outcome)


def _count(part: CodedPart, n_slots: int, n_jobs: int | None) -> Floats:
    count = partial(count_codes, n_levels=n_slots, outcome=part.outcome)
    return np.array(map_threads(count, list(part.codes), n_jobs, part.codes.size))


def _members(outcome: Outcome) -> list[Ints]:
    """Return the rows of each class that have any weight."""
    counted = True if outcome.weights is None else outcome.weights > 0
    return [np.flatnonzero((outcome.labels == label) & counted) for label in (0, 1)]


def _class_sizes(part: CodedPart) -> list[list[int]]:
    return [list(map(len, _members(part.outcome)))]


def _take(part: CodedPart, ranks: list[Ints], starts: Ints) -> list[tuple[Bytes, Floats, Floats]]:
    labels, weights = part.outcome.labels, part.outcome.weights
    assert labels is not None
    classes = zip(_members(part.outcome), ranks, starts[part.index], strict=True)
    chosen = [own[rows_within(wanted, start, start + len(own))] for own, wanted, start in classes]
    rows = np.sort(np.concatenate(chosen))
    kept = np.ones(len(rows)) if weights is None else weights[rows]
    return [(part.codes.take(rows, axis=1), labels[rows].astype(np.float64), kept)]


def _count_totals(part: CodedPart, points: dict[int, Ints]) -> KeyedCounts:
    lowest = sum(values.min() for values in points.values())
    totals = np.zeros(part.codes.shape[1], np.int32)
    for row, values in points.items():
        totals += (values - values.min()).astype(np.int32).take(part.codes[row])
    table = count_codes(totals, int(totals.max(initial=0)) + 1, part.outcome)
    seen = np.flatnonzero(table.any(axis=1))
    return KeyedCounts(seen + lowest, table[[*seen, -1]])
