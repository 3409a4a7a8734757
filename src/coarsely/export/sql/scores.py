"""The steps from a model's inputs to its total, its prediction and its reasons."""

from itertools import product

from coarsely.binning.bins import CategoryBins, ColumnBins
from coarsely.core.errors import InputError
from coarsely.core.types import MICROSECONDS_PER_DAY
from coarsely.data.finite import LARGEST
from coarsely.export.sql.bins import look_up
from coarsely.export.sql.inputs import Inputs
from coarsely.export.sql.query import Query
from coarsely.export.sql.syntax import case
from coarsely.points.conditions import Condition
from coarsely.points.links import LARGEST_LOG_HAZARD, Curve
from coarsely.points.model import PointsModel
from coarsely.points.parts import CardPart, card_parts

_LARGEST_EXPONENT = 700
"""Past this, EXP overflows or underflows, which is an error in most databases."""


def model_results(query: Query, model: PointsModel, n_reasons: int) -> dict[str, str]:
    """Add a model's steps to a query, and return the expression for each column of the result."""
    inputs = Inputs(query, model.schema)
    if model.is_card:
        card = _Card(query, model, inputs)
        parts = card.points
    else:
        parts = _terms(query, model, inputs)
    total = " + ".join([str(model.offset)] * bool(model.offset or not parts) + parts)
    guard = inputs.guard()
    score = query.add("totals", "total", "score", case([(guard, total)]) if guard else total)
    results = {"score": score} | _predictions(query, model, score)
    return results | card.reasons(n_reasons, score) if n_reasons else results


def read_for(inputs: Inputs, column: int, bins: ColumnBins) -> str:
    """Read a column well enough to find each value's slot."""
    if isinstance(bins, CategoryBins):
        return inputs.read(column, levels=bins.slot_of)
    return inputs.read(column, cuts=bins.cuts.tolist())


def _predictions(query: Query, model: PointsModel, score: str) -> dict[str, str]:
    """The link, from a total to what it predicts."""
    reach = max(map(abs, model.lowest_and_highest)) if model.is_card else LARGEST
    return {curve.name: _curve(query, curve, score, reach) for curve in model.link.curves}


def _curve(query: Query, curve: Curve, score: str, reach: float) -> str:
    x = f"{query.double(score)} * {query.number(curve.slope)} {query.plus(curve.intercept)}"
    if curve.function == "identity":
        return x
    risk, highest = f"1 / (1 + EXP(-({x})))", float(_LARGEST_EXPONENT)
    if curve.function == "hazard":
        risk, highest = f"1 - EXP(-EXP({x}))", LARGEST_LOG_HAZARD
    ends = [(f"{x} < -{_LARGEST_EXPONENT}", "0"), (f"{x} > {highest:g}", "1")]
    return case(ends * (abs(curve.slope) * reach + abs(curve.intercept) > highest), risk)


class _Card:
    """The points of each part of a card."""

    def __init__(self, query: Query, model: PointsModel, inputs: Inputs) -> None:
        self._query, self._model, self._names = query, model, inputs.names
        self._values = {j: read_for(inputs, j, bins) for j, bins in model.bins.items()}
        self._parts = card_parts(model)
        self.points = [
            query.add("points", each.name, "points", self._points(each)) for each in self._parts
        ]
        for condition in model.refused:
            inputs.refuse(self._holds(condition))

    def reasons(self, n: int, score: str) -> dict[str, str]:
        """Rank the parts by the points that they lost. Of two that tie, the earlier leads."""
        query, parts, losses, ranks = self._query, self._parts, [], []
        query.is_deep = True
        for part, points in zip(parts, self.points, strict=True):
            above = f"{points} {query.plus(-part.baseline)}"
            loss = f"{part.baseline} - {points}" if self._model.higher_is_safer else above
            losses.append(query.add("losses", part.name, "lost", loss))
        for place, own in enumerate(losses):
            ahead = [f"{other} >= {own}" for other in losses[:place]]
            ahead += [f"{other} > {own}" for other in losses[place + 1 :]]
            rank = "\0  + ".join(["1", *(case([(is_ahead, "1")], "0") for is_ahead in ahead)])
            ranks.append(
                query.add("ranks", parts[place].name, "rank", case([(f"{own} > 0", rank)]))
            )
        details = {"": [query.text(part.name) for part in parts], "_points": losses}
        for field in ("code", "text") if self._model.reason_codes else ():
            details[f"_{field}"] = [
                query.text(getattr(part.wording, field)) if part.wording else "NULL"
                for part in parts
            ]
        results = {}
        for k, (ending, values) in product(range(1, n + 1), details.items()):
            ranked = [(f"{rank} = {k}", value) for rank, value in zip(ranks, values, strict=True)]
            found = case(ranked, "0" if ending == "_points" else "NULL")
            results[f"reason_{k}{ending}"] = case([(f"{score} IS NOT NULL", found)])
        return results

    def _points(self, part: CardPart) -> str:
        if len(part.columns) == 1 and not any(rule.conditions[1:] for rule in part.rules):
            return self._look_up(part.columns[0], self._model.slot_points[part.columns[0]].tolist())
        met = (
            (" AND ".join(map(self._holds, rule.conditions)), rule.points) for rule in part.rules
        )
        return "\0  + ".join(case([(test, str(points))], "0") for test, points in met)

    def _look_up(self, column: int, results: list[int]) -> str:
        return look_up(self._query, self._values[column], self._model.bins[column], results)

    def _holds(self, condition: Condition) -> str:
        j = self._model.schema.position(condition.column)
        met = self._look_up(j, condition.holds(self._model.bins[j]).astype(int).tolist())
        return self._query.add("conditions", self._names[j], "meets", met) + " = 1"


def _terms(query: Query, model: PointsModel, inputs: Inputs) -> list[str]:
    """Each term has Python's operations in Python's order, so the sum has its last bit too."""
    terms, parts = model.terms or (), []
    levels = {term.level for term in terms if term.level is not None}
    values = {j: inputs.read(j, levels=levels) for j in model.columns}
    for term in terms:
        j = model.schema.position(term.column)
        name, kind, stored = inputs.names[j], model.schema.kinds[j], values[j]
        if term.level is not None:
            has_level = [(query.among(stored, [term.level]), "1"), (f"{stored} IS NOT NULL", "0")]
            value = query.add("conditions", str(term), "value", query.double(case(has_level)))
        elif kind == "date":
            value = f"({query.double(_microseconds(query, name, stored))} / {MICROSECONDS_PER_DAY})"
        else:
            value = query.double(stored) if kind == "boolean" else stored
        standard = value
        if term.center or term.scale != 1:
            standard = f"(({value} {query.plus(-term.center)}) / {query.number(term.scale)})"
        branches = [(f"{stored} IS NULL", "0")] * term.fills_gaps
        branches += [(f"ABS({value}) <= {query.number(LARGEST)}", f"{term.weight} * {standard}")]
        parts.append(query.add("points", str(term), "points", case(branches)))
    return parts


def _microseconds(query: Query, name: str, moment: str) -> str:
    if query.dialect.microseconds is None:
        raise InputError(
            f"Column {name!r} holds dates, which cannot be added up in {query.dialect.name}. "
            "Convert it to a number and fit again, or use TableCalf."
        )
    return query.fill(query.dialect.microseconds, moment)
