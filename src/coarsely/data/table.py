"""Arrays and frames as one kind of table, with its columns matched by name."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.threads import map_threads
from coarsely.core.types import EXACT_INTEGERS, Array, Ints, Kind, Name
from coarsely.data.categories import Categories
from coarsely.data.columns import check_exact, read_column, stored_kind
from coarsely.data.frames import frame_of_records, in_memory, is_records, is_sparse
from coarsely.data.levels import is_amount
from coarsely.data.numbers import Block, Numbers
from coarsely.data.orders import declared_order
from coarsely.data.schema import Schema, find_column, listing

_DECLARED = nw.Categorical | nw.Enum
_SHORT_FRAME = 20_000
"""Rows up to which copying a frame's numbers into one array beats visiting each column."""


@dataclass(frozen=True)
class Table:
    """Typed columns, each known by its position in `schema`."""

    schema: Schema
    numbers: Numbers
    categories: Mapping[int, Categories]
    declared: Mapping[int, tuple[str, ...]] = field(default_factory=dict)
    """The category columns whose type lists their levels, each with their order if it has one."""

    @property
    def n_rows(self) -> int:
        return self.numbers.n_rows

    def values(self, j: int, rows: Ints) -> Array:
        """Return some rows of a column: as floats, or as the names of levels with None for gaps."""
        if (column := self.categories.get(j)) is None:
            return self.numbers.column(j)[rows].astype(np.float64)
        names: Array = np.array([*column.levels, None], object)[column.codes[rows]]
        return names

    @property
    def columns(self) -> list[int]:
        """The positions of the columns that were read."""
        return sorted(
            [*self.categories, *(j for b in self.numbers.blocks for j in b.columns.tolist())]
        )

    def only(self, columns: Sequence[int]) -> "Table":
        categories = {j: self.categories[j] for j in columns if j in self.categories}
        return Table(self.schema, self.numbers.only(columns), categories)

    def under(self, schema: Schema) -> "Table":
        """Apply what a model's schema says of levels, missing codes and units."""
        categories, numbers, notation = dict(self.categories), self.numbers, schema.notation
        for j, column in categories.items():
            if (known := schema.levels.get(schema.names[j])) is not None:
                categories[j] = column.renamed(known.read(column.levels, notation.missing))
        if notation.missing_numbers:
            amounts = [j for j in self.columns if schema.kinds[j] in ("number", "boolean")]
            numbers = numbers.blanked(amounts, notation.missing_numbers)
        for j in self.columns if notation.units else ():
            if (limit := schema.largest_fraction(schema.names[j])) is not None:
                _check_fractions(numbers.column(j), limit, schema.names[j])
        return Table(schema, numbers, categories)


class Source:
    """A user's array or frame, not yet converted."""

    def __init__(self, X: Any) -> None:
        self.data: Any = _as_frame(X)
        self.named = self.data is not None
        if self.named:
            self._own_names = self.data.columns
            self.names = list(map(_plain_name, self._own_names))
        else:
            self.data = _as_matrix(X)
            self.names = list(range(self.data.shape[1]))
        self.n_rows = len(self.data)

    def column(self, position: int) -> Any:
        """Return a NumPy vector or a narwhals series."""
        if self.named:
            return self.data.get_column(self._own_names[position])
        return self.data[:, position]

    def without(self, position: int) -> "Source":
        others = self.data[:, [i for i in range(len(self.names)) if i != position]]
        return Source(nw.to_native(others, pass_through=True))

    def read(
        self,
        *,
        without: Collection[int] = (),
        unread: Collection[Name] = (),
        n_jobs: int | None = None,
    ) -> Table:
        """Read the columns for fitting, finding the kind of each. Those `unread` keep a place."""
        picks = [i for i in range(len(self.names)) if i not in without]
        if not self.n_rows or not picks:
            empty = "sample" if picks else "feature"
            raise InputError(
                f"The table is empty: it has 0 {empty}(s) (shape=({self.n_rows}, {len(picks)})) "
                "while a minimum of 1 is required."
            )
        names = tuple(self.names[i] for i in picks)
        skipped = {find_column(names, name) for name in unread}
        wanted = {j: i for j, i in enumerate(picks) if j not in skipped}
        kinds, numbers, categories = self._convert(wanted, None, n_jobs)
        schema = Schema(names, tuple(kinds.get(j, "number") for j in range(len(picks))), self.named)
        texts = {j: self.column(wanted[j]) for j in categories}
        declared = {
            j: declared_order(c) for j, c in texts.items() if isinstance(c.dtype, _DECLARED)
        }
        return Table(schema, numbers, categories, declared)

    def read_like(
        self,
        schema: Schema,
        owner: str,
        *,
        only: Collection[int] | None = None,
        n_jobs: int | None = None,
    ) -> Table:
        """Read the columns of `schema`, or `only` some of them, as they were read in fitting."""
        wanted = range(len(schema.names)) if only is None else only
        _, numbers, categories = self._convert(self.match(schema, owner, wanted), schema, n_jobs)
        table = Table(schema, numbers, categories).under(schema)
        if schema.named and not self.named:
            _check_order(table)
        return table

    def match(self, schema: Schema, owner: str, wanted: Collection[int]) -> dict[int, int]:
        """Map positions in `schema` to positions here: by name if both sides have names."""
        if self.named and schema.named:
            here = {name: position for position, name in enumerate(self.names)}
            absent = [schema.names[j] for j in wanted if schema.names[j] not in here]
            if absent:
                raise InputError(
                    f"{owner} needs the column(s) {listing(absent)}, which the table lacks. "
                    f"It has {listing(self.names)}."
                )
            return {j: here[schema.names[j]] for j in wanted}
        if len(self.names) != len(schema.names):
            raise InputError(
                f"X has {len(self.names)} features, but {owner} is expecting "
                f"{len(schema.names)} features as input."
            )
        if schema.named and isinstance(schema.names[0], str):
            message = f"X does not have valid feature names, but {owner} was fitted with feature"
            warnings.warn(f"{message} names. Columns are taken by position.", stacklevel=5)
        return {j: j for j in wanted}

    def _convert(
        self, picks: dict[int, int], schema: Schema | None, n_jobs: int | None
    ) -> tuple[dict[int, Kind], Numbers, dict[int, Categories]]:
        plain = {j: i for j, i in picks.items() if schema is None or schema.kinds[j] == "number"}
        blocks = self._shared_block(plain)
        kinds: dict[int, Kind] = {j: "number" for block in blocks for j in block.columns.tolist()}
        rest = [(j, self.column(i), self.names[i]) for j, i in picks.items() if j not in kinds]

        def read(item: tuple[int, Any, Name]) -> tuple[Kind, Array | Categories]:
            j, column, name = item
            name = schema.names[j] if schema else name
            return read_column(column, name, schema.kinds[j] if schema else None, schema)

        categories = {}
        results = map_threads(read, rest, n_jobs, self.n_rows * len(rest))
        for (j, _, _), (kinds[j], values) in zip(rest, results, strict=True):
            if isinstance(values, Categories):
                categories[j] = values
            else:
                blocks.append(Block(values[:, None], np.zeros(1, np.int64), np.array([j])))
        return kinds, Numbers(blocks, self.n_rows), categories

    def _shared_block(self, picks: dict[int, int]) -> list[Block]:
        """Take in one piece the columns that need no conversion of their own."""
        if not self.named:
            if stored_kind(self.data.dtype) != "number" or self.data.dtype.kind == "m" or not picks:
                return []
            if self.data.dtype.kind != "f" and np.abs(_extremes(self.data)).max() >= EXACT_INTEGERS:
                for i in picks.values():
                    check_exact(self.data[:, i], i)
            return [Block(self.data, np.array(list(picks.values())), np.array(list(picks)))]
        if self.n_rows > _SHORT_FRAME or len(picks) < 2:
            return []
        native, places, blocks = self.data.to_native(), np.array(list(picks.items())), []
        # narwhals would work out the type of each column, which takes longer than reading it.
        stored = (
            native.schema.types if self.data.implementation.is_pyarrow() else list(native.dtypes)
        )
        together: dict[Any, list[int]] = {}
        for place, i in enumerate(picks.values()):
            together.setdefault(stored[i], []).append(place)
        for own in together.values():
            columns, positions = places[own].T.copy()
            if len(own) > 1 and (matrix := self._as_numbers(positions.tolist())) is not None:
                blocks.append(Block(matrix, np.arange(len(own)), columns))
        return blocks

    def _as_numbers(self, positions: list[int]) -> Array | None:
        """Return columns of one type as a matrix, if floats can hold them exactly."""
        dtype = self.column(positions[0]).dtype
        if not (dtype.is_float() or dtype.is_integer()):
            return None
        part = _columns_at(self.data, positions)
        if part.implementation.is_pandas():
            width = np.float32 if isinstance(dtype, nw.Float32) else np.float64
            matrix: Array = part.to_native().to_numpy(width, na_value=np.nan)
        else:
            matrix = part.to_numpy()
        is_exact = dtype.is_float() or not (np.abs(matrix) >= EXACT_INTEGERS).any()
        return matrix if is_exact else None


def _check_fractions(values: Array, limit: float, name: Name) -> None:
    """One value past the limit may be a real outlier, but not one in ten."""
    beyond = values[np.isfinite(values) & (np.abs(values) > limit)]
    if len(beyond) > np.count_nonzero(~np.isnan(values)) / 10:
        raise InputError(
            f"Column {name!r} held percentages in fitting, with 12% read as 0.12, but now holds "
            f"{beyond[0]:g}. Write the '%' sign, or divide the column by 100."
        )


def _are_amounts(levels: Sequence[str]) -> bool:
    return bool(levels) and all(map(is_amount, levels))


def _check_order(table: Table) -> None:
    """Refuse an array that has numbers in the place of a column of words."""
    for j, column in table.categories.items():
        name = table.schema.names[j]
        known = table.schema.levels[name].names if name in table.schema.levels else ()
        if known and not any(map(is_amount, known)) and _are_amounts(column.levels):
            raise InputError(
                f"Column {j} of the array holds numbers, but in fitting it was {name!r}, which "
                "held text. Give a frame, or put the columns in their fitted order."
            )


def _columns_at(frame: Any, positions: list[int]) -> Any:
    return frame if positions == list(range(frame.shape[1])) else frame[:, positions]


def _plain_name(name: object) -> Name:
    return int(name) if not isinstance(name, str) and isinstance(name, Integral) else str(name)


def _extremes(matrix: Array) -> Array:
    return np.array([matrix.min(initial=0), matrix.max(initial=0)], np.float64)


def _as_frame(X: Any) -> Any:
    if isinstance(X, np.ndarray):
        return None
    if is_records(X):
        return nw.from_native(frame_of_records(X))
    if nw.dependencies.is_pandas_dataframe(X) and not X.columns.is_unique:
        repeated = [name for name, count in Counter(X.columns).items() if count > 1]
        raise InputError(f"The column name {repeated[0]!r} is used more than once. Rename one.")
    frame = in_memory(X)
    return frame if isinstance(frame, nw.DataFrame) else None


def _as_matrix(X: Any) -> Array:
    if is_sparse(X):
        raise InputError("This does not take sparse input. Convert it with .toarray() first.")
    if isinstance(X, np.ma.MaskedArray):
        X = X.filled(np.nan) if X.dtype.kind == "f" else np.array(X.tolist(), dtype=object)
    try:
        matrix = np.asarray(X)
    except ValueError as error:
        raise InputError("The rows of the table have different lengths.") from error
    if matrix.dtype.kind in "US" and not isinstance(X, np.ndarray):
        matrix = np.asarray(X, dtype=object)  # keep the numbers that stand beside text
    if matrix.ndim != 2:
        raise InputError(
            f"Expected a table of rows and columns, got {matrix.ndim} dimension(s). Reshape your "
            "data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    return matrix
