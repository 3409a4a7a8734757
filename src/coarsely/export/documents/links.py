"""The documents of what a model predicts, and of the step from its total to that."""

from dataclasses import asdict
from typing import Annotated, Any, Literal, TypeAlias

from pydantic import Field

from coarsely.export.documents.values import Document, Finite, TypedArray
from coarsely.points import links


class Outcome(Document):
    """What the model gives the risk of. An amount has no classes."""

    classes: TypedArray
    event: Literal[0, 1] = Field(description="The place of the event among the classes.")
    target: str | None = None


class Link(Document):
    """The log-odds of the event are slope * total + intercept."""

    function: Literal["logistic"]
    slope: Finite
    intercept: Finite
    prevalence: Finite | None = Field(
        default=None, gt=0, lt=1, description="The share of events that it was calibrated to."
    )


class LinearLink(Document):
    """The expected amount is slope * total + intercept."""

    function: Literal["linear"]
    slope: Finite
    intercept: Finite


class HazardLink(Document):
    """The risk by a time is 1 - exp(-baseline * exp(slope * total + intercept))."""

    function: Literal["hazard"]
    slope: Finite
    intercept: Finite
    times: list[Finite]
    baseline: list[Finite] = Field(description="The cumulative hazard, linear between the times.")
    horizons: list[Finite] = Field(description="The times by which risks are given.")
    time_name: str | None = None


AnyLink: TypeAlias = Annotated[Link | LinearLink | HazardLink, Field(discriminator="function")]
_LINKS: dict[str, Any] = {
    "logistic": links.Logistic,
    "linear": links.Linear,
    "hazard": links.Hazard,
}


def link_document(link: links.Link) -> dict[str, Any]:
    function = next(name for name, kind in _LINKS.items() if isinstance(link, kind))
    return {"function": function, **asdict(link)}


def read_link(document: AnyLink) -> links.Link:
    fields = {key: tuple(own) if isinstance(own, list) else own for key, own in document}
    link: links.Link = _LINKS[str(fields.pop("function"))](**fields)
    return link
