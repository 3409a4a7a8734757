"""Write a model as the source of a module, with a card's lines as `if` statements."""

import builtins
import keyword
import math
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import StrictUndefined, Template

from coarsely.core.text import one_line
from coarsely.data.finite import LARGEST
from coarsely.data.levels import BLANKS, NUMBER_GAPS, TEXT_GAPS, TRUTHS, Levels, without_zeros
from coarsely.data.precision import at_both_widths
from coarsely.data.schema import input_names
from coarsely.data.written_dates import DAY_OF_TIMES
from coarsely.data.written_numbers import TYPESET
from coarsely.export import notation
from coarsely.export.exported import Names, exported
from coarsely.points.conditions import Among, Condition, Equals, Missing
from coarsely.points.links import LARGEST_LOG_HAZARD
from coarsely.points.model import PointsModel
from coarsely.points.parts import CardPart, card_parts
from coarsely.points.terms import Term

_OWN_NAMES = ["row", "points", "total", "score", "inf", "nan", "isnan", "exp", "re", "log_odds"]


def to_python(model: Any) -> str:
    """Return the source of a module that scores one case, and needs only the standard library.

    Its `score(row)` takes a mapping from column names to values. It returns a dict with `score`,
    `probability` and, for a card, `reasons`. It raises a `ValueError` for a value that it cannot
    read, or that the model refuses.

    Args:
        model: A card, or a CALF model (also behind a `StandardScaler`).

    Examples:
        >>> import polars as pl
        >>> from coarsely import Scorecard
        >>> card = Scorecard().fit(pl.DataFrame({"age": [20, 60] * 50}), [1, 0] * 40 + [0, 1] * 10)
        >>> module = {}
        >>> exec(to_python(card), module)
        >>> module["score"]({"age": 25})["reasons"][0]["column"]
        'age'
    """
    source = _Source(exported(model, "Python module").model)
    text = files(__package__).joinpath("module.py.jinja").read_text("utf-8")
    options: dict[str, Any] = {"trim_blocks": True, "lstrip_blocks": True}
    template = Template(text, undefined=StrictUndefined, keep_trailing_newline=True, **options)
    return str(template.render(source.parts()))


class _Source:
    """The pieces of the module. Users' text enters it only through `repr`."""

    def __init__(self, model: PointsModel) -> None:
        self._model, self._schema, self._names = model, model.schema, input_names(model.schema)
        names = Names([*keyword.kwlist, *dir(builtins), *_OWN_NAMES])
        self._variables = {j: names.variable(self._names[j]) for j in model.columns}
        self._parts = card_parts(model) if model.is_card else []

    def parts(self) -> dict[str, Any]:
        model, written = self._model, self._schema.notation
        units = {self._schema.unit(self._schema.names[j]) or "" for j in model.columns}
        constants = {
            "event": str(model.event),
            "blanks": BLANKS,
            "gaps": sorted(NUMBER_GAPS),
            "text_gaps": sorted(
                TEXT_GAPS.union(written.missing, map(without_zeros, written.missing))
            ),
            "codes": written.missing,
            "truths": {word: int(truth) for word, truth in TRUTHS.items()},
            "typeset": TYPESET,
            "around": notation.AROUND_DIGITS,
            "digits": notation.GROUPED_DIGITS,
            "marks": notation.to_decimal_point(written),
            "signs": {
                k: v for unit in sorted(units) for k, v in notation.signs_by_shape(unit).items()
            },
            "day_of_times": str(DAY_OF_TIMES.date()),
            "largest": LARGEST,
        }
        return {name: repr(value) for name, value in constants.items()} | {
            "is_card": model.is_card,
            "direction": model.direction,
            "kinds": {self._schema.kinds[j] for j in model.columns},
            "missing_numbers": _listed(written.missing_numbers),
            "orders": [written.dates] if written.dates else ["dmy", "mdy"],
            "levels": self._spellings(),
            "parts": [(repr(part.name), self._about(part)) for part in self._parts],
            "body": [*map(self._reading, model.columns), "", *self._total(), *self._predictions()],
        }

    def _about(self, part: CardPart) -> str:
        """Write a part's baseline, the columns that it reads, and any wording of its reason."""
        wording = part.wording._asdict() if part.wording else dict.fromkeys(["code", "text"])
        columns = [self._names[j] for j in part.columns]
        return repr((part.baseline, columns, wording if self._model.reason_codes else {}))

    def _reading(self, column: int) -> str:
        name, kind = self._schema.names[column], self._schema.kinds[column]
        options = {"unit": self._schema.unit(name), "most": self._schema.largest_fraction(name)}
        given = "".join(f", {k}={v!r}" for k, v in options.items() if v and kind == "number")
        return f"{self._variables[column]} = _{kind}(row, {self._names[column]!r}{given})"

    def _spellings(self) -> dict[str, list[str]]:
        """Return the items of each category's look-up, with a line for each level."""
        found = {}
        for j in self._model.columns:
            if self._schema.kinds[j] == "category":
                levels = self._schema.levels.get(self._schema.names[j], Levels(()))
                lines: dict[str | None, list[str]] = {}
                for text, level in levels.readings(self._schema.notation.missing).items():
                    lines.setdefault(level, []).append(f"{text!r}: {level!r},")
                found[repr(self._names[j])] = [
                    " ".join(v) for k, v in lines.items() if k is not None
                ]
        return found

    def _total(self) -> list[str]:
        model = self._model
        if not model.is_card:
            return [
                "total = 0.0",
                *(line for term in model.terms or () for line in self._term(term)),
            ]
        lines = []
        for condition in model.refused:
            message = f"The model refuses a value that training never saw: {condition}."
            lines += [f"if {self._test(condition)}:", f"    raise ValueError({message!r})"]
        lines.append(f"total, points = {model.offset}, dict.fromkeys(PARTS, 0)")
        for part, rule in [(each, rule) for each in self._parts for rule in each.rules]:
            has_dates = any(self._schema.kind(each.column) == "date" for each in rule.conditions)
            note = f"  # {one_line(rule.text)}" * has_dates
            lines.append(f"if {' and '.join(map(self._test, rule.conditions))}:{note}")
            change = f"{'-' if rule.points < 0 else '+'}= {abs(rule.points)}"
            lines.append(f"    points[{part.name!r}] {change}")
        return [*lines, "total += sum(points.values())"]

    def _predictions(self) -> list[str]:
        """The link, from a total to what it predicts."""
        steps, results = [""], ['"score": total']
        for curve in self._model.link.curves:
            x = f"total * {float(curve.slope)!r} + {float(curve.intercept)!r}"
            if curve.function == "logistic":
                steps.append(f"log_odds = {x}")
                x = "1 / (1 + exp(-log_odds)) if log_odds > -700 else 0.0"
            elif curve.function == "hazard":
                x = f"1 - exp(-exp(min({x}, {LARGEST_LOG_HAZARD})))"
            results.append(f'"{curve.name}": {x}')
        results += ['"reasons": _reasons(row, points)'] * self._model.is_card
        return [*steps, "return {", *(f"    {result}," for result in results), "}"]

    def _test(self, condition: Condition) -> str:
        j = self._schema.position(condition.column)
        value = self._variables[j]
        if isinstance(condition, Missing):
            return f"{value} is None" if self._schema.kinds[j] == "category" else f"isnan({value})"
        if isinstance(condition, Among):
            levels = (*condition.levels, None) if condition.negated else condition.levels
            return (
                f"{value} {'not in' if condition.negated else 'in'} {{{repr(list(levels))[1:-1]}}}"
            )
        if isinstance(condition, Equals):
            return f"{value} in {_listed(at_both_widths(np.array(condition.values, float)))}"
        low, high = _number(condition.low), _number(condition.high)
        test = f"{value} >= {low}"
        if condition.high < math.inf:
            test = f"{low} <= " * math.isfinite(condition.low) + f"{value} < {high}"
        left_out = _listed(at_both_widths(np.array(condition.but_not, float)))
        return test + f" and {value} not in {left_out}" * bool(condition.but_not)

    def _term(self, term: Term) -> list[str]:
        """A term has the library's operations in its order, so the sum has its last bit too."""
        j = self._schema.position(term.column)
        variable, name = self._variables[j], self._names[j]
        value, is_there = f"_finite({variable}, {name!r})", f"not isnan({variable})"
        if term.level is not None:
            value, is_there = f"({variable} == {term.level!r})", f"{variable} is not None"
            if not term.fills_gaps:
                value = f"_finite({value} if {is_there} else nan, {name!r})"
        if term.center or term.scale != 1:
            value = f"(({value} - {_number(term.center)}) / {_number(term.scale)})"
        line = f"total += {term.weight} * {value}"
        return [f"if {is_there}:", f"    {line}"] if term.fills_gaps else [line]


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _listed(values: Iterable[float]) -> str:
    return f"[{', '.join(dict.fromkeys(map(_number, values)))}]"
