"""The documents of bins, of binners and of screening."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from pydantic import Field

from coarsely.binning.bins import CategoryBins, ColumnBins, Joined, NumberBins, schema_for
from coarsely.binning.encodings import BinnedColumns
from coarsely.core.types import Kind, Name
from coarsely.data.outcome import Target
from coarsely.export.documents.inputs import Library, OnTable, input_fields
from coarsely.export.documents.values import (
    Document,
    Real,
    TypedArray,
    dump_array,
    load_array,
    require,
)

_JOINED: Any = Field(
    default=[], description="Rows of the counts that share a bin, each with that bin's first row."
)


def _pairs(joined: list[list[int]]) -> Joined:
    return tuple((slot, host) for slot, host in joined)


class Ranges(Document):
    """The bins of numbers, dates or Booleans. Counts go by bin, special value, then missing."""

    edges: list[Real] = Field(description="The lowest value, the cuts, and the highest value.")
    specials: list[Real]
    counts: list[list[Real]]
    joined: list[list[int]] = _JOINED

    def read(self, kind: Kind) -> ColumnBins:
        require(kind != "category", "a column's bins are of another kind")
        edges, specials = np.array(self.edges, float), np.array(self.specials, float)
        cuts = edges[1:-1]
        rising = len(edges) >= 2 and not np.isnan(cuts).any() and (cuts[1:] > cuts[:-1]).all()
        require(rising, "a column's cuts do not rise")
        return NumberBins(kind, edges, specials, np.array(self.counts, float), _pairs(self.joined))  # type: ignore[arg-type]


class Groups(Document):
    """The bins of a category. Counts go by group, special value, then missing."""

    groups: list[list[str]]
    other: int = Field(description="The group that takes every level that is not listed.")
    specials: list[str]
    counts: list[list[Real]]
    order: list[str] = Field(default=[], description="The levels in their order, if they have one.")
    joined: list[list[int]] = _JOINED

    def read(self, kind: Kind) -> ColumnBins:
        require(kind == "category", "a column's bins are of another kind")
        groups, counts = tuple(map(tuple, self.groups)), np.array(self.counts, float)
        return CategoryBins(
            groups, self.other, tuple(self.specials), counts, tuple(self.order), _pairs(self.joined)
        )


def bins_document(bins: ColumnBins) -> Ranges | Groups:
    return (Ranges if isinstance(bins, NumberBins) else Groups).model_validate(bins)


class Guidance(Document):
    """The column of the table that held the target."""

    name: Name
    position: int


class Binning(OnTable):
    """A fitted binner."""

    bins: list[Ranges | Groups]
    target: Literal["none", "classes", "continuous"]
    classes: TypedArray
    guidance: Guidance | None = None
    library: Library = None

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        bins, guide = estimator.bins_, estimator.guidance_
        # The bins have the levels and the sizes already.
        return input_fields(replace(estimator.schema_, levels={}, largest={})) | {
            "bins": list(map(bins_document, bins.columns)),
            "target": bins.target.task,
            "classes": dump_array(bins.target.classes),
            "guidance": guide and Guidance(name=guide[0], position=guide[1]),
            "library": estimator.library_,
        }

    def restore(self, estimator: Any) -> None:
        schema, guide = self.read_schema(), self.guidance
        columns = tuple(own.read(kind) for own, kind in zip(self.bins, schema.kinds, strict=True))
        require(guide is None or 0 <= guide.position <= len(columns), "guidance is out of range")
        target = Target(self.target, load_array(dict(self.classes)).ravel())
        estimator.schema_ = schema_for(schema, dict(enumerate(columns)))
        estimator.bins_, estimator.library_ = BinnedColumns(columns, target), self.library
        estimator.guidance_ = guide and (guide.name, guide.position)


class Test(Document):
    """One column's test of independence."""

    statistic: Real
    dof: int
    log_p: Real
    cramers_v: Real
    test: str
    unusable: Literal["constant", "identifier"] | None = None
    direction: str = ""


class Screening(OnTable):
    """A fitted selector. Each list has an item for each input."""

    tests: list[Test]
    adjusted_p: list[Real]
    selected: list[bool]
    library: Library = None

    @classmethod
    def state(cls, estimator: Any) -> dict[str, Any]:
        return super().state(estimator) | {
            "tests": estimator.tests_,
            "adjusted_p": estimator.adjusted_p_,
            "selected": estimator.support_.tolist(),
            "library": estimator.library_,
        }

    def restore(self, estimator: Any) -> None:
        from coarsely.screening.independence import Independence

        super().restore(estimator)
        lengths = {len(self.inputs), len(self.tests), len(self.adjusted_p), len(self.selected)}
        require(len(lengths) == 1, "the columns and their tests differ in length")
        estimator.tests_ = tuple(Independence(**dict(test)) for test in self.tests)
        estimator.adjusted_p_, estimator.support_ = map(np.array, (self.adjusted_p, self.selected))
        estimator.library_ = self.library
