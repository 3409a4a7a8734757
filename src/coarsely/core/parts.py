"""Data in one piece or in many. An algorithm maps and reduces, and does not care which."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

Item = TypeVar("Item", covariant=True)
Result = TypeVar("Result")
Kept = TypeVar("Kept")


class Parts(Protocol[Item]):
    def reduce(
        self, function: Callable[[Item], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        """Apply `function` to each part, and combine the results in the parts' order."""

    def keep(self, function: Callable[[Item], Kept]) -> "Parts[Kept]":
        """Apply `function` to each part, and hold the results where they are made."""


@dataclass(frozen=True)
class Whole(Generic[Item]):
    """Data in this process's memory."""

    item: Item

    def reduce(
        self, function: Callable[[Item], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        return function(self.item)

    def keep(self, function: Callable[[Item], Kept]) -> "Parts[Kept]":
        return Whole(function(self.item))
