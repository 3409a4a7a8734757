"""The columns that a model takes, and how their values are read."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from numbers import Integral

from coarsely.core.errors import InputError
from coarsely.core.types import DateOrder, DecimalMark, Kind, Name
from coarsely.data.levels import Levels

_HEADROOM = 3
"""How many times the largest training value a share may be, and still pass for one."""


@dataclass(frozen=True)
class Notation:
    """How the training file wrote its values. Later text is read in the same way.

    Attributes:
        decimal: The decimal mark, if the file showed one.
        dates: The order of day and month, if the file showed one.
        missing: The user's own codes for a missing value.
        units: The currency, percent sign or unit beside a column's numbers.
        separator: What parted the cells. A file with another one may follow other customs too.
    """

    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    missing: tuple[str, ...] = ()
    units: Mapping[str, str] = field(default_factory=dict)
    separator: str | None = None

    @cached_property
    def missing_numbers(self) -> list[float]:
        """The codes that are numbers. They also match in a column that is stored as numbers."""
        found = []
        for code in self.missing:
            try:
                found.append(float(code))
            except ValueError:
                continue
        return found


@dataclass(frozen=True)
class Schema:
    """The columns that a model was fitted on. Every consumer of the model reads values by it.

    Attributes:
        names: The name of each column.
        kinds: What each holds.
        named: Whether the names came from a frame. Otherwise they are positions.
        notation: How values that arrive as text are written.
        levels: The known levels of the category columns that the model uses.
        largest: The size of the largest training value of the number columns that it uses.
    """

    names: tuple[Name, ...]
    kinds: tuple[Kind, ...]
    named: bool
    notation: Notation = field(default_factory=Notation)
    levels: Mapping[Name, Levels] = field(default_factory=dict)
    largest: Mapping[Name, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not len(self.names) == len(self.kinds) == len(self._positions):
            raise InputError("Each column needs one kind and a name of its own.")

    @cached_property
    def _positions(self) -> dict[object, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    def position(self, name: Name) -> int:
        known = type(name) in (str, int) and name in self._positions
        return self._positions[name] if known else find_column(self.names, name)

    def kind(self, name: Name) -> Kind:
        return self.kinds[self.position(name)]

    def for_columns(self, used: Collection[Name]) -> "Schema":
        """Forget the levels and the sizes of the columns that a model does not use."""
        levels = {name: own for name, own in self.levels.items() if name in used}
        largest = {name: own for name, own in self.largest.items() if name in used}
        return replace(self, levels=levels, largest=largest)

    def unit(self, name: Name) -> str | None:
        return self.notation.units.get(str(name))

    def takes_unit(self, name: Name, unit: str) -> bool:
        """Whether a number may come with this unit. 12% is 0.12, so it needs a column of shares."""
        if (own := self.unit(name)) is not None:
            return unit == own
        # A frame may hold percentages that were read before, which can pass 1. A file shows them.
        return unit != "%" or self.largest.get(name, 0) <= (
            1 if self.notation.separator else _HEADROOM
        )

    def largest_fraction(self, name: Name) -> float | None:
        """In a column of percentages, a bare number past this has lost its percent sign."""
        if self.unit(name) != "%" or name not in self.largest:
            return None
        return max(1.0, _HEADROOM * self.largest[name])


def input_names(schema: Schema) -> list[str]:
    """Name each column as an export does. An array's are x0, x1 and so on."""
    return [str(name) if schema.named else f"x{name}" for name in schema.names]


def shown_name(name: Name) -> str:
    """Name a column for a reader. Those of an array are x0, x1 and so on."""
    return name if isinstance(name, str) else f"x{name}"


def find_column(names: Sequence[Name], name: object) -> int:
    """Return the position of a column given by name, or else by position (-1 is the last)."""
    if isinstance(name, str | Integral) and not isinstance(name, bool):
        if name in names:
            return names.index(name)
        by_position = isinstance(name, Integral) and (int(name) < 0 or isinstance(names[0], str))
        if by_position and -len(names) <= int(name) < len(names):
            return int(name) % len(names)
    close = get_close_matches(str(name), map(str, names), n=1) if isinstance(name, str) else []
    hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listing(names)}."
    raise InputError(f"There is no column {name!r}. {hint}")


def listing(names: Sequence[Name]) -> str:
    more = f" and {len(names) - 12:,} more" if len(names) > 12 else ""
    return ", ".join(map(repr, names[:12])) + more
