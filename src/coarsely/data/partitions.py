"""Parts that Dask holds, or has yet to make."""

import functools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import dask

from coarsely.core.parts import Parts
from coarsely.core.threads import spans

Item = TypeVar("Item")
Result = TypeVar("Result")

_FAN_IN = 8


@dataclass(frozen=True)
class Partitions(Parts[Item]):
    """Each part is `step(source)`. A source is a plain object or a delayed one.

    Steps are joined into one task for each part. As separate tasks, Dask may read far ahead, and
    fill the memory with rows.
    """

    sources: Sequence[Any]
    step: Callable[[Any], Item] = lambda source: source

    @property
    def npartitions(self) -> int:
        return len(self.sources)

    def map(self, function: Callable[[Item], Result]) -> "Partitions[Result]":
        step = self.step
        return Partitions(self.sources, lambda source: function(step(source)))

    def numbered(self) -> "Partitions[tuple[int, Item]]":
        step = self.step
        return Partitions(list(enumerate(self.sources)), lambda pair: (pair[0], step(pair[1])))

    def reduce(
        self, function: Callable[[Item], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        results = self.map(function)._tasks()
        fold = dask.delayed(functools.partial(functools.reduce, combine))
        while len(results) > 1:
            results = [fold(results[span]) for span in spans(len(results), _FAN_IN)]
        combined: Result = results[0].compute()
        return combined

    def keep(self, function: Callable[[Item], Result]) -> Parts[Result]:
        return Partitions(dask.persist(*self.map(function)._tasks()))

    def first(self) -> Item:
        part: Item = Partitions(self.sources[:1], self.step)._tasks()[0].compute()
        return part

    def _tasks(self) -> list[Any]:
        shared = dask.delayed(self.step, traverse=False)  # sent once, not once for each part
        return [dask.delayed(operator.call)(shared, source) for source in self.sources]


def zipped(columns: Sequence[Partitions[Any]]) -> Partitions[Any]:
    """Make a tuple of the parts in each place."""
    sources = list(zip(*(each.sources for each in columns), strict=True))
    steps = [each.step for each in columns]
    return Partitions(sources, lambda own: tuple(map(operator.call, steps, own)))
