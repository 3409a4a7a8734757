"""What every estimator's document starts with: its method, its settings and its input columns."""

from typing import Any, Literal

from pydantic import Field

from coarsely.core.types import DateOrder, DecimalMark, Kind, Name
from coarsely.data.levels import Levels
from coarsely.data.schema import Notation, Schema
from coarsely.export.documents.values import Document, Finite, require

Library = Literal["pandas", "polars", "pyarrow"] | None


class Estimator(Document):
    """A method with its settings. By itself, it is one that has not been fitted."""

    kind: str
    method: str | None = Field(description="The public name of the estimator.")
    settings: dict[str, Any] = Field(description="Its parameters, by name.")
    output: Literal["default", "pandas", "polars"] = "default"

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        """Return the fields that hold what fitting learned."""
        return {}

    def restore(self, estimator: Any) -> None:
        """Check those fields, and give their content to a new estimator."""


class Input(Document):
    """One column, and how its values are read."""

    name: Name
    kind: Kind
    unit: str | None = None
    largest: Finite | None = None
    levels: list[str] | None = None
    ordered: bool = False


class Writing(Document):
    """How the training file wrote its values."""

    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    missing: list[str] = Field(default=[])
    separator: str | None = None


class OnTable(Estimator):
    """An estimator that was fitted on a table."""

    inputs: list[Input | int] = Field(description="A bare position is a column of plain numbers.")
    named: bool
    notation: Writing = Writing()
    weighting: Literal["frequency", "sampling"] | None = None
    design_effect: Finite = Field(
        default=1.0, gt=0, description="Counted rows per independent row."
    )

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        return input_fields(estimator.schema_)

    def restore(self, estimator: Any) -> None:
        estimator.schema_ = self.read_schema()

    def read_schema(self) -> Schema:
        require(self.inputs, "there are no columns")
        full = [each for each in self.inputs if isinstance(each, Input)]
        names = tuple(each if isinstance(each, int) else each.name for each in self.inputs)
        kinds = tuple("number" if isinstance(each, int) else each.kind for each in self.inputs)
        units = {str(each.name): each.unit for each in full if each.unit is not None}
        own = self.notation
        return Schema(
            names,
            kinds,
            self.named,
            Notation(own.decimal, own.dates, tuple(own.missing), units, own.separator),
            {e.name: Levels(tuple(e.levels), e.ordered) for e in full if e.levels is not None},
            {each.name: each.largest for each in full if each.largest is not None},
        )


def input_fields(schema: Schema) -> dict[str, Any]:
    inputs = [
        _input(name, kind, schema) for name, kind in zip(schema.names, schema.kinds, strict=True)
    ]
    return {"inputs": inputs, "named": schema.named, "notation": schema.notation}


def _input(name: Name, kind: Kind, schema: Schema) -> Input | int:
    unit, largest, known = schema.unit(name), schema.largest.get(name), schema.levels.get(name)
    if isinstance(name, int) and (kind, unit, largest) == ("number", None, None):
        return name  # a sparse matrix can have a million of these
    levels, ordered = (None, False) if known is None else (list(known.names), known.ordered)
    return Input(name=name, kind=kind, unit=unit, largest=largest, levels=levels, ordered=ordered)
