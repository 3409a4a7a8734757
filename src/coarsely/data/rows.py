"""Training rows as the intake leaves them: typed, with their target, in one part or in many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.kernels import frozen
from coarsely.core.parts import Parts, Whole
from coarsely.core.types import Floats
from coarsely.data.outcome import Outcome, Target
from coarsely.data.schema import Schema
from coarsely.data.table import Table
from coarsely.data.weighting import UNWEIGHTED, Weighting


@dataclass(frozen=True)
class Part:
    index: int
    table: Table
    outcome: Outcome

    def __sizeof__(self) -> int:
        """Tell Dask about what moving this part to disk would free."""
        return 8 * self.table.n_rows * len(self.table.columns)


@dataclass(frozen=True)
class Rows:
    schema: Schema
    target: Target
    parts: Parts[Part]
    lengths: Sequence[int]
    """The rows of each part, less any of weight 0: those must not use up the sample."""
    specials: Sequence[Floats]
    """For each column, the numbers that are codes and not measurements."""
    n_jobs: int | None
    declared: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The category columns whose type lists their levels, each with their order if it has one."""
    target_name: Any = None
    weighting: Weighting = UNWEIGHTED
    focus: Sequence[int] | None = None
    """The only columns that `numeric` lists, if a fit needs no others."""

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)

    @property
    def numeric(self) -> list[int]:
        columns = range(len(self.schema.kinds)) if self.focus is None else self.focus
        return [j for j in columns if self.schema.kinds[j] != "category"]

    def with_labels_swapped(self) -> Self:
        """Return the rows with their two classes in the other order."""
        target = Target("classes", self.target.classes[::-1])
        return replace(self, target=target, parts=self.parts.map(_swapped))

    def whole(self) -> Part:
        """Return the rows themselves, which must be in this process's memory."""
        if not isinstance(self.parts, Whole):
            raise InputError("This needs the rows in memory. Compute the Dask DataFrame first.")
        part: Part = self.parts.item
        return part


def _swapped(part: Part) -> Part:
    assert part.outcome.labels is not None
    labels = frozen(1 - part.outcome.labels, np.int32)
    return replace(part, outcome=replace(part.outcome, labels=labels))
