"""A card as a PMML Scorecard, with a characteristic for each column, or pair of columns."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from xml.etree.ElementTree import Element

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins
from coarsely.data.precision import at_both_widths
from coarsely.export.exported import first_moment
from coarsely.export.pmml.elements import compare, element, joined
from coarsely.export.pmml.fields import Fields
from coarsely.points.model import PointsModel
from coarsely.points.parts import CardPart, card_parts, pair_points

Attributes = Sequence[tuple[Element, int]]

_MARGIN = 0.5
"""Engines list a characteristic that is level with its baseline. This keeps it off the reasons."""


def characteristics(model: PointsModel, fields: Fields) -> Element:
    """A value that the model refuses meets no attribute, which makes the result invalid."""
    columns = {j: _Column(fields, j, bins) for j, bins in model.bins.items()}
    margin, found = _MARGIN * model.direction, []
    for part in card_parts(model):
        is_joint = any(rule.conditions[1:] for rule in part.rules)
        attributes = (_of_pair if is_joint else _of_column)(model, part, columns)
        found.append(_characteristic(part.name, part.baseline + margin, attributes))
    constant = _characteristic("none", margin, [(element("True"), 0)])
    return element("Characteristics", *found or [constant])


def _of_column(model: PointsModel, part: CardPart, columns: Mapping[int, "_Column"]) -> Attributes:
    (j,) = part.columns
    refused = np.zeros(len(model.slot_points[j]), bool)
    for condition in model.refused:
        if model.schema.position(condition.column) == j:
            refused |= condition.holds(model.bins[j])
    tests = columns[j].tests(np.ma.masked_array(model.slot_points[j], refused).tolist())
    return [(test, points) for test, points in tests if points is not None]


def _of_pair(model: PointsModel, part: CardPart, columns: Mapping[int, "_Column"]) -> Attributes:
    """Split the first column where its row of points changes, and then the second."""
    rows = pair_points(model, part.columns, part.rules).tolist()
    return [
        (joined("and", [first, second]), points)
        for first, row in columns[part.columns[0]].tests(list(map(rows.index, rows)))
        for second, points in columns[part.columns[-1]].tests(rows[row or 0])
        if points
    ] + [(element("True"), 0)]


def _characteristic(name: str, start: float, attributes: Attributes) -> Element:
    lines = (element("Attribute", test, partialScore=points) for test, points in attributes)
    return element("Characteristic", *lines, name=name, reasonCode=name, baselineScore=start)


class _Column:
    """One column of a card, whose slots can be told apart by predicates."""

    def __init__(self, fields: Fields, column: int, bins: ColumnBins) -> None:
        self.bins = bins
        if isinstance(bins, CategoryBins):
            self._field = fields.level(column, bins.slot_of)
        else:
            self._field = getattr(fields, bins.kind)(column)

    def tests(self, results: Sequence[int | None]) -> Iterator[tuple[Element, int | None]]:
        """Yield predicates that do not overlap, each with the result of its slots."""
        yield element("SimplePredicate", field=self._field, operator="isMissing"), results[-1]
        if isinstance(self.bins, CategoryBins):
            yield from self._by_level(self.bins, results)
        else:
            yield from self._by_size(self.bins, results)

    def _by_level(
        self, bins: CategoryBins, results: Sequence[int | None]
    ) -> Iterator[tuple[Element, int | None]]:
        groups: dict[int | None, list[str]] = {}
        for level, slot in bins.slot_of.items():
            if results[slot] != results[bins.other]:
                groups.setdefault(results[slot], []).append(level)
        for result, levels in groups.items():
            yield joined("or", [compare(self._field, "equal", level) for level in levels]), result
        others = [compare(self._field, "notEqual", each) for own in groups.values() for each in own]
        yield self._all_of(others), results[bins.other]

    def _by_size(
        self, bins: NumberBins, results: Sequence[int | None]
    ) -> Iterator[tuple[Element, int | None]]:
        specials = bins.specials.tolist()
        for special, result in zip(specials, results[bins.n_bins : -1], strict=True):
            yield joined("or", list(self._exactly(special, "equal"))), result
        ends = [-math.inf, *bins.cuts.tolist(), math.inf]
        for result, run in groupby(range(bins.n_bins), results.__getitem__):
            slots = list(run)
            low, high = ends[slots[0]], ends[slots[-1] + 1]
            bounds = [("greaterOrEqual", low), ("lessThan", high)]
            tests = [
                compare(self._field, way, self._value(end))
                for way, end in bounds
                if math.isfinite(end)
            ]
            inside = (special for special in specials if low <= special <= high)
            tests += [test for special in inside for test in self._exactly(special, "notEqual")]
            yield self._all_of(tests), result

    def _all_of(self, tests: Sequence[Element]) -> Element:
        if tests:
            return joined("and", tests)
        return element("SimplePredicate", field=self._field, operator="isNotMissing")

    def _exactly(self, special: float, operator: str) -> Iterator[Element]:
        widths = at_both_widths(np.array([special])).tolist()
        for value in dict.fromkeys(map(self._value, widths)):
            yield compare(self._field, operator, value)

    def _value(self, value: float) -> float | str:
        is_date = isinstance(self.bins, NumberBins) and self.bins.kind == "date"
        return first_moment(value) if is_date else value
