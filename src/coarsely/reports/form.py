"""What the form on a card's page needs to score one case: the schema's reading, and the rules."""

from typing import Any

from coarsely.data.levels import NUMBER_GAPS
from coarsely.data.schema import Schema, shown_name
from coarsely.export.documents.points import Requirement
from coarsely.points.conditions import Condition
from coarsely.points.model import PointsModel


def card_form(model: PointsModel) -> dict[str, Any]:
    """Return plain values for templates/form.html. Conditions are as the model file has them."""
    schema, notation = model.schema, model.schema.notation

    def condition(own: Condition) -> dict[str, Any]:
        document = Requirement.model_validate(Requirement.of(own)).model_dump(exclude={"column"})
        return document | {"field": model.columns.index(schema.position(own.column))}

    return {
        "fields": [_field(schema, j) for j in model.columns],
        "rules": [[list(map(condition, rule.conditions)), rule.points] for rule in model.rules],
        "refused": list(map(condition, model.refused)),
        "offset": model.offset,
        "gaps": sorted(NUMBER_GAPS),
        "missing": notation.missing,
        "decimal": notation.decimal,
        "dates": notation.dates,
        "separator": notation.separator,
    }


def _field(schema: Schema, column: int) -> dict[str, Any]:
    name, kind = schema.names[column], schema.kinds[column]
    choices: list[tuple[str, Any]] = [("False", 0), ("True", 1)] if kind == "boolean" else []
    if kind == "category":
        known = schema.levels[name].names if name in schema.levels else ()
        choices = [*zip(known, known, strict=True), ("(any other)", False)]  # equal to no level
    return {"name": shown_name(name), "kind": kind, "unit": schema.unit(name), "choices": choices}
