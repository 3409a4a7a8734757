"""A fitted model or binner as one SELECT, which gives the same results as Python."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted
from sqlglot import exp

from coarsely.binning.base import Binner
from coarsely.binning.bins import ColumnBins, slot_codes
from coarsely.binning.encodings import ENCODINGS
from coarsely.binning.tables import evidence, slots_in_use
from coarsely.core.checks import check_choice, refuse
from coarsely.core.errors import InputError
from coarsely.core.types import MICROSECONDS_PER_DAY
from coarsely.data.schema import Schema
from coarsely.export.sql.bins import Result, look_up
from coarsely.export.sql.dialects import Dialect, find_dialect
from coarsely.export.sql.query import check_distinct, column, stored, write_query
from coarsely.export.sql.values import case, chain, fill, number, read, unused_name
from coarsely.points.model import PointsModel
from coarsely.points.training import PointsEstimator, as_fitted

Columns = dict[str, exp.Expr]
Steps = dict[str, Columns]

_LARGEST_TERM = 1e100
_LARGEST_EXPONENT = 700
"""Past this, EXP overflows or underflows, which is an error in most databases."""


def to_sql(
    obj: Any, table: str = "applicants", dialect: str = "duckdb", *, keep: Sequence[str] = ()
) -> str:
    """Return a SELECT that scores, or bins, each row of a table.

    A model gives `score`, which is `points(X)`, and `probability`, which is `risk(X)`. A binner
    gives the columns of `transform`.

    Args:
        obj: A fitted `Scorecard`, `TableCalf`, `Calf`, `CalfCV` or binner.
        table: The table or view to read. Dots part a catalog and a schema from its name.
        dialect: "duckdb", "sqlite", "postgres", or any other that sqlglot writes.
        keep: Columns to copy into the result, such as an id.

    Examples:
        >>> import duckdb, polars as pl
        >>> from coarsely import Scorecard
        >>> frame = pl.DataFrame({"age": [20, 60] * 50})
        >>> model = Scorecard().fit(frame, [1, 0] * 40 + [0, 1] * 10)
        >>> database = duckdb.connect().execute("CREATE TABLE applicants AS SELECT 25 AS age")
        >>> age, score, probability = database.execute(to_sql(model, keep=["age"])).fetchone()
        >>> age, round(probability, 2)
        (25, 0.79)
    """
    target = find_dialect(dialect)
    kept = [keep] if isinstance(keep, str) else keep
    if not isinstance(kept, list | tuple) or not all(isinstance(name, str) for name in kept):
        refuse("keep", "a list of column names", keep)
    if isinstance(obj, Binner):
        check_is_fitted(obj)
        steps = _bin_steps(obj, target)
    elif (
        isinstance(obj, PointsModel | PointsEstimator)
        and (model := as_fitted(obj, "SQL").model).words is None
    ):
        steps = (_card_steps if model.is_card else _calf_steps)(model, target)
    else:
        raise InputError(
            f"There is no SQL for a {type(obj).__name__}. Give a Scorecard, TableCalf, Calf, "
            "CalfCV or a binner."
        )
    steps = {name: columns for name, columns in steps.items() if columns}
    return write_query(table, steps, list(dict.fromkeys(kept)), target)


def _card_steps(card: PointsModel, dialect: Dialect) -> Steps:
    if card.joint_rules:
        raise InputError("There is no SQL for a line of two conditions.")
    names = _names(card.schema, card.bins, dialect)
    points = {
        name: look_up(column(name), card.bins[j], card.slot_points[j].tolist(), dialect)
        for j, name in names.items()
    }
    inputs = _inputs(card.schema, names, card.bins, dialect)
    reach = abs(card.link.slope) * max(map(abs, card.lowest_and_highest))
    return {"inputs": inputs} | _scoring(card, points, card.offset, reach, dialect)


def _calf_steps(model: PointsModel, dialect: Dialect) -> Steps:
    """Each term has Python's operations in Python's order, so the sum has its last bit too."""
    names = _names(model.schema, model.columns, dialect)
    inputs, points = {}, {}
    for (j, name), (weight, center, scale) in zip(
        names.items(), model.formula.tolist(), strict=True
    ):
        inputs[name] = _as_double(name, model.schema.kinds[j], dialect)
        term: exp.Expr = column(name)
        if center or scale != 1:
            apart = exp.paren(term - number(center, dialect))
            term = exp.Div(this=apart, expression=number(scale, dialect), typed=True)
        # Python refuses a row with an infinity. A query cannot, so the row's score is NULL.
        is_finite = exp.Abs(this=column(name)) <= number(_LARGEST_TERM, dialect)
        points[name] = case([(is_finite, number(weight, dialect) * term)], exp.null())
    return {"inputs": inputs} | _scoring(model, points, 0, np.inf, dialect)


def _bin_steps(binner: Any, dialect: Dialect) -> Steps:
    check_choice("encode", binner.encode, ENCODINGS)
    every = dict(enumerate(binner.bins_.columns))
    names = _names(binner.schema_, every, dialect)
    encoded = [
        look_up(column(names[j]), bins, results, dialect)
        for j, bins in every.items()
        for results in _slot_results(binner, bins)
    ]
    outputs = binner.bins_.output_names(list(names.values()), binner.encode)
    inputs = _inputs(binner.schema_, names, every, dialect)
    return {"inputs": inputs, "bins": dict(zip(outputs, encoded, strict=True))}


def _slot_results(binner: Binner, bins: ColumnBins) -> list[Sequence[Result]]:
    """Return, for each output column that comes of these bins, the result of each slot."""
    if binner.encode == "label":
        return [bins.labels()]
    if binner.encode == "woe":
        if binner.bins_.target.task == "none":
            raise InputError('encode="woe" needs a target. Pass y to fit.')
        return list(evidence(bins, binner.bins_.target)[0].T.tolist())
    codes = slot_codes(bins)
    if binner.encode == "onehot":
        return [(codes == code).astype(int).tolist() for code in codes[slots_in_use(bins)]]
    return [codes.tolist()]


def _names(schema: Schema, used: Iterable[int], dialect: Dialect) -> dict[int, str]:
    """Name the used columns, by position. An array's are x0, x1 and so on."""
    every = [str(name) if schema.named else f"x{name}" for name in schema.names]
    names = {j: every[j] for j in used}
    check_distinct(names.values(), every, dialect)
    return names


def _inputs(
    schema: Schema, names: dict[int, str], bins: dict[int, ColumnBins], dialect: Dialect
) -> Columns:
    return {
        name: read(stored(name), schema.kinds[j], getattr(bins[j], "slot_of", ()), dialect)
        for j, name in names.items()
    }


def _as_double(name: str, kind: Any, dialect: Dialect) -> exp.Expr:
    if kind != "date":
        value = read(stored(name), kind, (), dialect)
        return exp.cast(value, "DOUBLE") if kind == "boolean" else value
    if dialect.microseconds is None:
        raise InputError(
            f"Column {name!r} holds dates, which cannot be added up in {dialect.name}. Convert it "
            "to a number and fit again, or use TableCalf."
        )
    ticks = exp.cast(fill(dialect.microseconds, stored(name), dialect), "DOUBLE")
    return exp.Div(this=ticks, expression=number(MICROSECONDS_PER_DAY, dialect), typed=True)


def _scoring(
    model: PointsModel, points: Columns, start: int, reach: float, dialect: Dialect
) -> Steps:
    """Add up the points, and turn them into a probability. `reach` bounds slope * score."""
    if start or not points:
        points = {unused_name("start", points): number(start, dialect)} | points
    score = column("score")
    scaled = exp.cast(score, "DOUBLE") * number(model.link.slope, dialect)
    shift = exp.Sub if model.link.intercept < 0 else exp.Add
    log_odds = shift(this=scaled, expression=number(abs(model.link.intercept), dialect))
    odds_against = exp.Exp(this=exp.Neg(this=exp.paren(log_odds)))
    one = exp.convert(1)
    probability: exp.Expr = exp.Div(this=one, expression=exp.paren(one + odds_against), typed=True)
    if reach + abs(model.link.intercept) > _LARGEST_EXPONENT:
        ends = [(log_odds < -_LARGEST_EXPONENT, 0), (log_odds > _LARGEST_EXPONENT, 1)]
        probability = case([(beyond, exp.convert(end)) for beyond, end in ends], probability)
    return {
        "points": points,
        "totals": {"score": chain(exp.Add, map(column, points))},
        "scores": {"score": score, "probability": probability},
    }
