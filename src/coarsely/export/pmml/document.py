"""A model as one PMML document: a Scorecard for a card, and a RegressionModel for CALF."""

from importlib.metadata import version
from typing import Any
from xml.etree.ElementTree import Element

from coarsely.core.errors import InputError
from coarsely.data.finite import LARGEST
from coarsely.export.exported import exported
from coarsely.export.pmml.elements import apply, as_text, element, field, looked_up
from coarsely.export.pmml.fields import Fields
from coarsely.export.pmml.scorecard import characteristics
from coarsely.points.links import Curve
from coarsely.points.model import PointsModel
from coarsely.points.parts import card_parts

_MOST_REASONS = 4


def to_pmml(model: Any) -> str:
    """Return a PMML 4.4 document that a decision engine can score rows with.

    Its output fields are `score`, `probability` and, for a card, `reason_1` to `reason_4`.

    Args:
        model: A card, or a CALF model (also behind a `StandardScaler`).

    Raises:
        InputError: If PMML cannot express the model exactly.

    Examples:
        >>> import polars as pl
        >>> from coarsely import Scorecard
        >>> card = Scorecard().fit(pl.DataFrame({"age": [20, 60] * 50}), [1, 0] * 40 + [0, 1] * 10)
        >>> '<Characteristic name="age"' in to_pmml(card)
        True
    """
    points = exported(model, "PMML").model
    outputs = _outputs(points)
    results = [output.attrib["name"] for output in outputs]
    fields = Fields(points.schema, results)
    if clashes := set(results).intersection(fields.names[j] for j in points.columns):
        raise InputError(
            f"Column {min(clashes)!r} has the name of a result, and the fields of PMML each need "
            "their own. Rename the column, and fit again."
        )
    body = characteristics(points, fields) if points.is_card else _regression_table(points, fields)
    total = fields.unused("total")
    inputs = [element("MiningField", name=each.attrib["name"]) for each in fields.declared]
    parts = [
        element("MiningSchema", *inputs, element("MiningField", name=total, usageType="target")),
        element("Output", *outputs),
        *[element("LocalTransformations", *fields.derived)] * bool(fields.derived),
        body,
    ]
    scorer = element(
        "Scorecard" if points.is_card else "RegressionModel", *parts, functionName="regression"
    )
    if points.is_card:
        scorer.set("initialScore", str(points.offset))
        scorer.set(
            "reasonCodeAlgorithm", "pointsBelow" if points.higher_is_safer else "pointsAbove"
        )
        scorer.set("baselineMethod", "other")
    maker = element("Application", name="coarsely", version=version("coarsely"))
    target = element("DataField", name=total, optype="continuous", dataType="double")
    root = element(
        "PMML",
        element("Header", maker, description=f"Points for {points.event}"),
        element("DataDictionary", *fields.declared, target),
        scorer,
        xmlns="http://www.dmg.org/PMML-4_4",
        version="4.4",
    )
    return as_text(root)


def _predictions(model: PointsModel) -> dict[str, Element]:
    """The link, from the field `score` to what it predicts."""
    return {curve.name: _curve(curve) for curve in model.link.curves}


def _curve(curve: Curve) -> Element:
    x = apply("+", apply("*", field("score"), curve.slope), curve.intercept)
    if curve.function == "hazard":
        return apply("-", 1, apply("exp", apply("*", -1, apply("exp", x))))
    if curve.function == "logistic":
        return apply("/", 1, apply("+", 1, apply("exp", apply("*", -1, x))))
    return x


def _outputs(model: PointsModel) -> list[Element]:
    def output(name: str, feature: str, *expression: Element) -> Element:
        kind = ("categorical", "string") if name.startswith("reason") else ("continuous", "double")
        return element(
            "OutputField", *expression, name=name, optype=kind[0], dataType=kind[1], feature=feature
        )

    outputs = [output("score", "predictedValue")]
    outputs += [output(name, "transformedValue", how) for name, how in _predictions(model).items()]
    for rank in range(1, _MOST_REASONS * model.is_card + 1):
        outputs.append(output(f"reason_{rank}", "reasonCode"))
        outputs[-1].set("rank", str(rank))
        for key in ("code", "text") if model.reason_codes else ():
            parts = [part for part in card_parts(model) if part.wording]
            words = looked_up(
                f"reason_{rank}", {each.name: getattr(each.wording, key) for each in parts}
            )
            outputs.append(output(f"reason_{rank}_{key}", "transformedValue", words))
    return outputs


def _regression_table(model: PointsModel, fields: Fields) -> Element:
    """Each term has Python's operations in Python's order, so the sum has its last bit too."""
    terms, values, predictors = model.terms or (), {}, []
    for j in model.columns:
        kind, name = model.schema.kinds[j], model.schema.names[j]
        if kind == "date":
            raise InputError(
                f"Column {name!r} holds dates, which PMML cannot add up exactly. Convert it to a "
                "number and fit again, or use TableCalf."
            )
        if kind == "category":
            values[name] = fields.level(
                j, {term.level or "" for term in terms if term.column == name}
            )
        else:
            values[name] = fields.boolean(j) if kind == "boolean" else fields.number(j, LARGEST)
    for term in terms:
        name = values[term.column]
        value = field(name)
        if term.level is not None:
            value = apply("if", apply("equal", value, term.level), 1, 0)
        standard = apply("/", apply("-", value, term.center), term.scale)
        if term.fills_gaps:
            standard = apply("if", apply("isMissing", field(name)), 0, standard)
        derived = fields.derive(f"{term} standardised", standard)
        predictors.append(element("NumericPredictor", name=derived, coefficient=term.weight))
    return element("RegressionTable", *predictors, intercept=0)
