"""Code each column into slots, as a rule one byte a value, and count what the search needs."""

import operator
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, Encoder, NumberBins, schema_for
from coarsely.binning.levels import bins_of_groups, can_keep_rare_names, is_rare, unlisted_levels
from coarsely.core.limits import check_limit
from coarsely.core.parts import Parts
from coarsely.core.threads import map_threads
from coarsely.core.types import Array, Codes, Floats, Ints, Kind, Name
from coarsely.counts.dataset import SAMPLE_ROWS, Dataset, KeyedCounts, rows_within, spread_rows
from coarsely.counts.grid import count_codes
from coarsely.counts.identifiers import names_rows, running_numbers
from coarsely.data.categories import level_text
from coarsely.data.outcome import Outcome
from coarsely.data.rows import Part
from coarsely.data.schema import Schema
from coarsely.data.specials import SpecialValues, special_lists, stated_columns
from coarsely.models.card.cutting import Outline, cliff_cuts, outline, with_outer_cuts
from coarsely.models.card.problem import Column, Problem, Slots, as_two_classes, meeting, slot_sums
from coarsely.models.families import Family
from coarsely.points.conditions import Among, Condition, bins_for
from coarsely.points.model import PointsModel
from coarsely.points.rules import Rule

_MOST_LEVELS = 60_000


@dataclass(frozen=True)
class CodedPart:
    index: int
    codes: Array
    outcome: Outcome

    def __sizeof__(self) -> int:
        """Tell Dask what moving this part to disk would free."""
        own = self.outcome
        columns = self.codes, own.labels, own.weights, own.amounts, own.times
        return sum(column.nbytes for column in columns if column is not None)


class Sample(NamedTuple):
    """The rows that the search sees. The weights add up to their worth in independent rows."""

    codes: Array
    outcomes: Floats
    weights: Floats
    times: Floats
    """The follow-up times, or zeros."""
    stands_for: Floats
    """For each class, how many rows of the table each of its sampled rows stands for."""


@dataclass(frozen=True)
class Coded:
    """The usable columns of a table as codes, which stay where the rows are."""

    bins: dict[int, ColumnBins]
    identifiers: Collection[int]
    rare_levels: Mapping[Name, Collection[str] | None]
    parts: Parts[CodedPart]
    design_effect: float

    @cached_property
    def row_of(self) -> dict[int, int]:
        """The row of the codes that holds each column of the table."""
        return {j: row for row, j in enumerate(self.bins)}

    def slots_of(self, rule: Rule, schema: Schema) -> list[Slots]:
        """Return the slots in which each condition of a rule holds."""
        placed = ((schema.position(each.column), each) for each in rule.conditions)
        return [Slots(self.row_of[j], each.holds(self.bins[j])) for j, each in placed]

    def sample(self) -> Sample:
        """Gather all rows for the search, or a fixed number of them.

        A sample takes as many rows of each class as it can, since a rare class holds the evidence.
        """
        sizes = np.array(self.parts.reduce(_class_sizes, operator.add))
        totals = sizes.sum(axis=0)
        quotas = np.minimum(totals, np.maximum(SAMPLE_ROWS // 2, SAMPLE_ROWS - totals[::-1]))
        ranks = [spread_rows(total, quota) for total, quota in zip(totals, quotas, strict=True)]
        take = partial(_take, ranks=ranks, starts=sizes.cumsum(axis=0) - sizes)
        codes, outcomes, weights, times = map(
            np.hstack, zip(*self.parts.reduce(take, operator.add), strict=True)
        )
        weights /= self.design_effect
        return Sample(codes, outcomes, weights, times, totals / np.maximum(quotas, 1))

    def problem(self, family: Family, sample: Sample, n_jobs: int | None) -> Problem:
        codes, weights = sample.codes, sample.weights
        columns = [
            Column.of(bins, slot_sums(slots, weights, len(bins.counts)), self.design_effect)
            for slots, bins in zip(codes, self.bins.values(), strict=True)
        ]
        return Problem(family, codes, weights, sample.outcomes * weights, columns, n_jobs)

    def count_totals(self, model: PointsModel) -> tuple[Ints, Floats]:
        """Return the distinct totals that a card gives the rows, and their counts by class."""
        counts = self.scored(model).reduce(_count_totals, KeyedCounts.merged)
        return counts.keys + model.offset, counts.table[:-1]

    def scored(self, model: PointsModel) -> Parts[tuple[Codes, Outcome]]:
        """Pair the outcome with each row's total, less the offset."""
        points = {self.row_of[j]: model.points_in(j, self.bins[j]) for j in model.columns}
        joint = [(self.slots_of(rule, model.schema), rule.points) for rule in model.joint_rules]
        return self.parts.map(partial(_score, points=points, joint=joint))


def code_columns(
    data: Dataset,
    wanted: Sequence[int],
    special_values: SpecialValues,
    required: Collection[int],
    conditions: Sequence[Condition] = (),
) -> Coded:
    """Code the `wanted` columns, in bins that also tell where the owner's `conditions` hold.

    An identifier is left out, unless it is `required` or has such a condition.
    """
    schema, specials = data.schema, special_lists(data.schema, special_values)
    asked: dict[int, list[Condition]] = {}
    for condition in conditions:
        asked.setdefault(schema.position(condition.column), []).append(condition)
    optional = set(wanted).difference(required, asked)
    named = {j: set(map(level_text, specials[j])) for j in wanted if schema.kinds[j] == "category"}
    identifiers = running_numbers(data, sorted(optional))
    columns = sorted({*wanted} - {*identifiers})
    look = partial(outline, design_effect=data.weighting.design_effect)
    outlines, texts = data.survey(look, columns, named)
    stated = stated_columns(schema, special_values)
    again = [j for j, own in outlines.items() if len(own.codes) and j in stated]
    outlines |= data.map_sample(partial(look, find_codes=False), again)
    mixed = [j for j, own in outlines.items() if own.n_values > len(own.cuts) + 1]
    outlines |= with_outer_cuts({j: o for j, o in outlines.items() if schema.kinds[j] == "number"})

    bins: dict[int, ColumnBins] = {}
    rare_levels: dict[Name, set[str] | None] = {}
    for j, own in outlines.items():
        bins[j] = _number_bins(schema.kinds[j], own, data.specials[j], asked.get(j, []))
    for j, levels in texts.items():
        if names_rows(levels.rows[:-1]) and j in optional:
            identifiers.append(j)
            continue
        bins[j] = listed = _level_bins(levels, named[j], asked.get(j, []))
        rare_levels[schema.names[j]] = unlisted_levels(levels, listed)

    bins, parts = counted(data, dict(sorted(bins.items())))
    if cliffs := cliff_cuts(data, {j: bins[j] for j in mixed}):
        for j, cuts in cliffs.items():
            finer = outlines[j]._replace(cuts=np.union1d(outlines[j].cuts, cuts))
            bins[j] = _number_bins(schema.kinds[j], finer, data.specials[j], asked.get(j, []))
        bins, parts = counted(data, bins)
    return Coded(bins, identifiers, rare_levels, parts, data.weighting.design_effect)


def _number_bins(kind: Kind, seen: Outline, specials: Floats, asked: list[Condition]) -> NumberBins:
    assert kind != "category"
    cuts = seen.cuts
    if kind == "number" and len(seen.codes):
        specials = np.union1d(specials, seen.codes)
    own = bins_for(asked, kind) if asked else None
    if kind == "number" and seen.is_flag and (own is None or own.n_bins == 1):
        cuts, specials = cuts[:0], np.union1d(specials, seen.ends)
    if isinstance(own, NumberBins):
        cuts, specials = np.union1d(cuts, own.cuts), np.union1d(specials, own.specials)
    edges = np.concatenate([seen.ends[:1], cuts, seen.ends[1:]])
    return NumberBins(kind, edges, specials, np.zeros((len(edges) + len(specials), 2)))


def _level_bins(levels: KeyedCounts, named: set[str], asked: list[Condition]) -> CategoryBins:
    """Give a slot to each level that is common, or has a place in an order, or is asked for."""
    sizes, special = levels.rows, named.intersection(levels.keys)
    kept = {level for each in asked if isinstance(each, Among) for level in each.levels}
    common = np.flatnonzero(~is_rare(sizes))
    common = common[np.argsort(-sizes[common], kind="stable")][:_MOST_LEVELS]
    chosen, keeps_rare = (
        dict.fromkeys([*levels.keys[common], *sorted(kept)]),
        can_keep_rare_names(levels),
    )
    listed = dict.fromkeys(each for each in levels.order if keeps_rare or each in chosen) | chosen
    return bins_of_groups(levels, [(level,) for level in listed if level not in special], special)


def counted(
    data: Dataset, bins: dict[int, ColumnBins]
) -> tuple[dict[int, ColumnBins], Parts[CodedPart]]:
    """Code the rows, and return the bins with their counts."""
    sizes = [len(column.counts) for column in bins.values()]
    n_slots = max(sizes, default=1)
    check_limit("A column's number of bins", n_slots, 2**16, "Join some of its levels.")
    dtype = np.uint8 if n_slots <= 2**8 else np.uint16
    lookups = [np.arange(size, dtype=dtype) for size in sizes]
    encoder = Encoder(bins, lookups, len(data.schema.kinds), dtype)
    schema = schema_for(data.schema, bins)
    parts = data.parts.keep(partial(_code, schema=schema, encoder=encoder, n_jobs=data.n_jobs))
    tables = parts.reduce(partial(_count, n_slots=n_slots, n_jobs=data.n_jobs), operator.add)
    pairs = zip(bins.items(), tables, strict=True)
    return {j: replace(own, counts=table[: len(own.counts)]) for (j, own), table in pairs}, parts


def _code(part: Part, schema: Schema, encoder: Encoder, n_jobs: int | None) -> CodedPart:
    table = part.table.only(encoder.columns).under(schema)
    return CodedPart(part.index, encoder(table, n_jobs), part.outcome)


def _count(part: CodedPart, n_slots: int, n_jobs: int | None) -> Floats:
    count = partial(count_codes, n_levels=n_slots, outcome=part.outcome)
    tables = np.array(map_threads(count, list(part.codes), n_jobs, part.codes.size))
    return as_two_classes(tables) if len(tables) and part.outcome.amounts is not None else tables


def _members(outcome: Outcome) -> list[Ints]:
    """Return the rows of each class that have any weight. Amounts are all of one class."""
    counted = True if outcome.weights is None else outcome.weights > 0
    labels: Any = outcome.labels if outcome.amounts is None else np.zeros(len(outcome.amounts))
    return [np.flatnonzero((labels == label) & counted) for label in (0, 1)]


def _class_sizes(part: CodedPart) -> list[list[int]]:
    return [list(map(len, _members(part.outcome)))]


def _take(part: CodedPart, ranks: list[Ints], starts: Ints) -> list[tuple[Array, ...]]:
    own, weights = part.outcome, part.outcome.weights
    outcomes, times = own.amounts if own.labels is None else own.labels, own.times
    assert outcomes is not None
    classes = zip(_members(part.outcome), ranks, starts[part.index], strict=True)
    chosen = [own[rows_within(wanted, start, start + len(own))] for own, wanted, start in classes]
    rows = np.sort(np.concatenate(chosen))
    kept = np.ones(len(rows)) if weights is None else weights[rows]
    followed = np.zeros(len(rows)) if times is None else times[rows]
    return [(part.codes.take(rows, axis=1), outcomes[rows].astype(np.float64), kept, followed)]


def _score(
    part: CodedPart, points: dict[int, Ints], joint: list[tuple[list[Slots], int]]
) -> tuple[Codes, Outcome]:
    totals = np.zeros(part.codes.shape[1], np.int32)
    for row, values in points.items():
        totals += values.astype(np.int32).take(part.codes[row])
    for conditions, worth in joint:
        totals[meeting(part.codes, conditions)] += worth
    return totals, part.outcome


def _count_totals(scored: tuple[Codes, Outcome]) -> KeyedCounts:
    totals, outcome = scored
    lowest = int(totals.min(initial=0))
    table = count_codes(totals - lowest, int(totals.max(initial=0)) - lowest + 1, outcome)
    table = table if outcome.amounts is None else as_two_classes(table)
    seen = np.flatnonzero(table.any(axis=1))
    return KeyedCounts(seen + lowest, table[[*seen, -1]])
