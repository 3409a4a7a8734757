"""A card as banks and journals print it: each column's ranges, and the points of each.

The lines of a card may overlap. These ranges never do, so a row takes one from each column.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins, levels_text, value_text
from coarsely.core.errors import InputError
from coarsely.core.text import aligned
from coarsely.core.types import Array
from coarsely.data.frames import frame_like, result_frame
from coarsely.data.levels import Levels
from coarsely.data.schema import shown_name
from coarsely.data.table import Source, Table
from coarsely.points.conditions import Interval
from coarsely.points.model import PointsModel

START, ANY_OTHER = "Start from", "any other"


class Range(NamedTuple):
    """Some values of a column and their points, or None if the card refuses such a row."""

    text: str
    points: int | None


class ColumnCard(NamedTuple):
    name: str
    ranges: list[Range]


def column_card(model: PointsModel) -> list[ColumnCard]:
    """List the ranges of each column. A line of two conditions follows as a column of its own."""
    _require_card(model)
    cards = []
    for j, bins in model.bins.items():
        name, points = model.schema.names[j], model.slot_points[j].astype(object)
        for condition in model.refused:
            if condition.column == name:
                points[condition.holds(bins)] = None
        if isinstance(bins, CategoryBins):
            ranges = _level_ranges(bins, points, model.schema.levels.get(name, Levels(())))
        else:
            ranges = _number_ranges(bins, points)
        if any(points != 0) or not model.joint_rules:
            cards.append(ColumnCard(shown_name(name), [*ranges, Range("missing", points[-1])]))
    both = [(r.text, [Range("yes", r.points), Range("no", 0)]) for r in model.joint_rules]
    return cards + [ColumnCard(*each) for each in both]


def column_table(model: PointsModel) -> dict[str, list[Any]]:
    """Lay the ranges out as the columns of a table, after the points that every row starts from."""
    rows = [(START, "", model.offset)] if model.offset else []
    rows += [(card.name, *each) for card in column_card(model) for each in card.ranges]  # type: ignore[misc]
    return {key: [row[i] for row in rows] for i, key in enumerate(["column", "range", "points"])}


def column_text(model: PointsModel) -> str:
    rows = [("Column", "Range", "Points")]
    rows += [(START, "", str(model.offset))] * bool(model.offset)
    for card in column_card(model):
        for place, (text, points) in enumerate(card.ranges):
            shown = "refused" if points is None else f"{points:+d}" if points else "0"
            rows.append(("" if place else card.name, text, shown))
    return aligned(rows, "<<>")


def points_by_column(model: PointsModel, X: Any, n_jobs: int | None = None) -> Any:
    """Return a frame of what each column gives each row. With the offset, they add to its total."""
    _require_card(model)
    source = Source(X)
    columns = column_points(model, model.read(source, n_jobs), n_jobs)
    return frame_like(source.data, columns) if source.named else result_frame(columns)


def column_points(model: PointsModel, table: Table, n_jobs: int | None = None) -> dict[str, Array]:
    """Return those points by name. Each line of two conditions goes by its text."""
    names = [shown_name(model.schema.names[j]) for j in model.columns]
    columns = dict(zip(names, model.column_points(table, n_jobs), strict=True))
    slots = model.slots(table, n_jobs) if model.joint_rules else np.empty(0, np.int32)
    for rule in model.joint_rules:
        earned = model.meets(rule, slots) * np.int32(rule.points)
        columns[rule.text] = columns.get(rule.text, 0) + earned
    return columns


def joined_by_rules(model: PointsModel, column: int, bins: ColumnBins) -> ColumnBins:
    """Join the bins that a card does not tell apart. Training keeps finer ones, for drift."""
    name = model.schema.names[column]
    conditions = [own for rule in model.rules for own in rule.conditions if own.column == name]
    met = np.array([own.holds(bins) for own in conditions]).T
    if isinstance(bins, NumberBins):
        starts = np.flatnonzero(np.r_[True, np.diff(met[: bins.n_bins], axis=0).any(axis=1)])
        counts = np.add.reduceat(bins.counts, np.r_[starts, bins.n_bins : len(bins.counts)])
        return replace(bins, edges=bins.edges[[*starts, -1]], counts=counts, joined=())
    alike: dict[bytes | None, list[int]] = {}
    for slot in range(bins.n_bins):
        alike.setdefault(None if slot == bins.other else met[slot].tobytes(), []).append(slot)
    groups = tuple(sum((bins.groups[slot] for slot in own), ()) for own in alike.values())
    sums = [bins.counts[own].sum(axis=0) for own in alike.values()]
    counts = np.vstack([*sums, bins.counts[bins.n_bins :]])
    return CategoryBins(groups, list(alike).index(None), bins.specials, counts, bins.order)


def _require_card(model: PointsModel) -> None:
    if not model.is_card:
        raise InputError("Only a card has points by column, and this is a CALF model.")


def _number_ranges(bins: NumberBins, points: Array) -> list[Range]:
    if bins.kind == "boolean":
        false, true = np.searchsorted(bins.cuts, [0, 1], side="right")
        return [Range("False", points[false]), Range("True", points[true])]
    ends, ranges, start = [-math.inf, *bins.cuts.tolist(), math.inf], [], 0
    for earned, run in groupby(points[: bins.n_bins]):
        stop = start + len(list(run))
        ranges.append(Range(_span(ends[start], ends[stop], bins), earned))
        start = stop
    values = [f"= {value_text(value, bins.kind)}" for value in bins.specials]
    exact = [
        Range(text.replace(", = ", ", "), earned)
        for text, earned in _gathered(values, points[bins.n_bins : -1], in_runs=False)
    ]
    if exact and len(ranges) == 1:
        return [*exact, Range(ANY_OTHER, ranges[0].points)]
    return ranges + exact


def _span(low: float, high: float, bins: NumberBins) -> str:
    """Write a range without the column's name: `< 25`, `25 to < 40` or `>= 40`."""
    above = str(Interval("x", low=low, kind=bins.kind)).removeprefix("x ")
    below = str(Interval("x", high=high, kind=bins.kind)).removeprefix("x ")
    if math.isinf(low):
        return "any value" if math.isinf(high) else below
    return above if math.isinf(high) else f"{above.removeprefix('>= ')} to {below}"


def _level_ranges(bins: CategoryBins, points: Array, known: Levels) -> list[Range]:
    earned = points[bins.level_slots(known.names)[:-1]]
    texts = [
        repr(level) if level in ("missing", ANY_OTHER) else levels_text([level])[1:-1]
        for level in known.names
    ]
    ranges = list(_gathered(texts, earned, in_runs=known.ordered))
    if not known.ordered:
        ranges.sort(key=lambda each: math.inf if each.points is None else each.points)
    return [*ranges, Range(ANY_OTHER, points[bins.other])]


def _gathered(texts: Sequence[str], points: Array, *, in_runs: bool) -> Iterator[Range]:
    """List together the values that earn the same: all of them, or only neighbours."""
    groups: dict[tuple[int, int | None], list[str]] = {}
    runs = np.append(0, (points[1:] != points[:-1]).cumsum() * in_runs)
    for text, earned, run in zip(texts, points, runs.tolist(), strict=False):
        groups.setdefault((run, earned), []).append(text)
    return (Range(", ".join(own), earned) for (_, earned), own in groups.items())
