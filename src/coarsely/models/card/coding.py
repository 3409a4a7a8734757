"""Code each column into a few dozen slots, one byte a value, and count what the search needs."""

import operator
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from coarsely.binning.bins import ColumnBins, Encoder, NumberBins, schema_for
from coarsely.binning.levels import bins_of_groups, is_rare
from coarsely.core.limits import check_limit
from coarsely.core.parts import Parts
from coarsely.core.threads import map_threads
from coarsely.core.types import Bytes, Floats, Ints
from coarsely.counts.cuts import Distinct, quantile_boundaries, short_decimals
from coarsely.counts.dataset import SAMPLE_ROWS, Dataset, KeyedCounts, rows_within, spread_rows
from coarsely.counts.grid import count_codes
from coarsely.counts.identifiers import names_rows, running_numbers
from coarsely.data.categories import level_text
from coarsely.data.outcome import Outcome
from coarsely.data.rows import Part
from coarsely.data.schema import Schema
from coarsely.points.model import PointsModel

_BINS, _LEVELS, _SLOTS = 32, 60, 256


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
    design_effect: float

    def sample(self) -> tuple[Bytes, Floats, Floats]:
        """Return the codes, labels and weights of all rows, or of a fixed number of them.

        A sample takes as many rows of each class as it can, since a rare class holds the evidence.
        The weights add up to the independent rows that the sample is worth.
        """
        sizes = np.array(self.parts.reduce(_class_sizes, operator.add))
        totals = sizes.sum(axis=0)
        quotas = np.minimum(totals, np.maximum(SAMPLE_ROWS // 2, SAMPLE_ROWS - totals[::-1]))
        ranks = [spread_rows(total, quota) for total, quota in zip(totals, quotas, strict=True)]
        take = partial(_take, ranks=ranks, starts=sizes.cumsum(axis=0) - sizes)
        codes, labels, weights = zip(*self.parts.reduce(take, operator.add), strict=True)
        return np.hstack(codes), np.hstack(labels), np.hstack(weights) / self.design_effect

    def count_totals(self, model: PointsModel) -> tuple[Ints, Floats]:
        """Return the distinct totals that a card gives the rows, and their counts by class."""
        rows = {j: row for row, j in enumerate(self.bins)}
        points = {rows[j]: model.points_in(j, self.bins[j]) for j in model.columns}
        counts = self.parts.reduce(partial(_count_totals, points=points), KeyedCounts.merged)
        return counts.keys + model.offset, counts.table[:-1]


def code_columns(
    data: Dataset, wanted: Sequence[int], specials: Sequence[list[Any]], required: Collection[int]
) -> Coded:
    """Code the `wanted` columns, less any identifier that is not `required`."""
    bins: dict[int, ColumnBins] = {}
    kinds, optional = data.schema.kinds, set(wanted).difference(required)
    named = {j: set(map(level_text, specials[j])) for j in wanted if kinds[j] == "category"}
    identifiers = running_numbers(data, sorted(optional))
    numbers, texts = data.survey(_round_quantiles, sorted({*wanted} - {*identifiers}), named)
    for j, (cuts, ends) in numbers.items():
        edges, kind = np.concatenate([ends[:1], cuts, ends[1:]]), kinds[j]
        assert kind != "category"
        counts = np.zeros((len(edges) + len(data.specials[j]), 2))
        bins[j] = NumberBins(kind, edges, np.array(data.specials[j]), counts)
    for j, levels in texts.items():
        sizes = levels.rows
        if names_rows(sizes[:-1]) and j in optional:
            identifiers.append(j)
            continue
        special = named[j].intersection(levels.keys)
        common = [i for i in np.flatnonzero(~is_rare(sizes)) if levels.keys[i] not in special]
        common = sorted(common, key=lambda i: -sizes[i])[:_LEVELS]
        bins[j] = bins_of_groups(levels, [(levels.keys[i],) for i in common], special)

    bins = dict(sorted(bins.items()))
    n_slots = max((len(column.counts) for column in bins.values()), default=1)
    check_limit("A column's bins and special values", n_slots, _SLOTS, "Give fewer special values.")
    lookups = [np.arange(len(column.counts), dtype=np.uint8) for column in bins.values()]
    encoder = Encoder(bins, lookups, len(kinds), np.uint8)
    schema = schema_for(data.schema, bins)
    parts = data.parts.keep(partial(_code, schema=schema, encoder=encoder, n_jobs=data.n_jobs))
    tables = parts.reduce(partial(_count, n_slots=n_slots, n_jobs=data.n_jobs), operator.add)
    for (j, column), table in zip(bins.items(), tables, strict=True):
        bins[j] = replace(column, counts=table[: len(column.counts)])
    return Coded(bins, identifiers, parts, data.weighting.design_effect)


def _round_quantiles(column: Distinct) -> tuple[Floats, Floats]:
    """Return cuts near the quantiles, and the lowest and the highest value.

    Each cut is the shortest decimal between the middles of its two bins. A value that fills a bin
    by itself stays alone.
    """
    values, opening = column.values, quantile_boundaries(column.weights, _BINS)
    ends = np.concatenate([[0], opening, [len(values)]])
    middles, alone = (ends[:-1] + ends[1:] - 1) // 2, np.diff(ends) == 1
    exact = alone[:-1] | alone[1:]
    lows, highs = np.where(exact, opening - 1, middles[:-1]), np.where(exact, opening, middles[1:])
    extremes = values[[0, -1]] if len(values) else np.full(2, np.nan)
    return short_decimals(values[lows], values[highs]), extremes


def _code(part: Part, schema: Schema, encoder: Encoder, n_jobs: int | None) -> CodedPart:
    table = part.table.only(encoder.columns).under(schema)
    return CodedPart(part.index, encoder(table, n_jobs), part.outcome)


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
