"""Data in one piece or in many. An algorithm maps and reduces, and does not care which."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item", covariant=True)
Result = TypeVar("Result")


class Parts(ABC, Generic[Item]):
    @abstractmethod
    def map(self, function: Callable[[Item], Result]) -> "Parts[Result]":
        """Apply `function` to each part, perhaps anew each time that the result is used."""

    @abstractmethod
    def numbered(self) -> "Parts[tuple[int, Item]]":
        """Pair each part with its place, from 0."""

    @abstractmethod
    def reduce(
        self, function: Callable[[Item], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        """Apply `function` to each part, and combine the results in the parts' order."""

    @abstractmethod
    def first(self) -> Item:
        """Bring the first part here."""

    def keep(self, function: Callable[[Item], Result]) -> "Parts[Result]":
        """Apply `function` to each part once, and hold the results where they are made."""
        return self.map(function)


@dataclass(frozen=True)
class Several(Parts[Item]):
    """Pieces of data in this process's memory."""

    items: Sequence[Item]

    def map(self, function: Callable[[Item], Result]) -> Parts[Result]:
        return Several(list(map(function, self.items)))

    def first(self) -> Item:
        return self.items[0]

    def numbered(self) -> Parts[tuple[int, Item]]:
        return Several(list(enumerate(self.items)))

    def reduce(
        self, function: Callable[[Item], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        return functools.reduce(combine, map(function, self.items))


@dataclass(frozen=True)
class Whole(Parts[Item]):
    """Data in this process's memory."""

    item: Item

    def map(self, function: Callable[[Item], Result]) -> Parts[Result]:
        return Whole(function(self.item))

    def first(self) -> Item:
        return self.item

    def numbered(self) -> Parts[tuple[int, Item]]:
        return Whole((0, self.item))

    def reduce(
        self, function: Callable[[Item], Result], combine: Callable[[Result, Result], Result]
    ) -> Result:
        return function(self.item)
