"""Series side by side, recorded in one run or in several trials."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Array, Floats, Ints, Name
from coarsely.data.categories import Categories
from coarsely.data.columns import read_column, stored_kind
from coarsely.data.schema import Schema
from coarsely.data.table import Source
from coarsely.flow.clock import counts_rows
from coarsely.flow.panels import Roles, read_frame


class Recording:
    """Series in time order. Every flow estimator reads its input through this class.

    The time of a frame is found among its index and its columns. Rows are sorted by it, and absent
    steps become gaps. Where times repeat, a column that tells their rows apart makes trials of a
    panel, or series of a long table. Build a `Recording` yourself to name any of these, and pass
    it to `fit`.

    Args:
        X: One series, a table with time running down its rows, an array of trials x rows x
            columns, or a list of tables.
        time: The column that orders the rows, or several, such as a date and an hour.
        trial: The column that tells separate recordings apart.
        series: In a long table, the column that names the series of each row.
        value: In a long table, the column that holds the values.
        columns: The series of a network or a matrix, whatever they look like. By default, these
            are all but times and row numbers.

    Attributes:
        notes: Sentences that say how the rows were arranged.

    Examples:
        >>> import polars as pl
        >>> from coarsely import Recording
        >>> frame = pl.DataFrame({"year": [2004, 2003, 2001, 2000], "sales": [4, 3, 1, 0]})
        >>> Recording(frame).values(1).tolist()
        [0.0, 1.0, nan, 3.0, 4.0]
    """

    _rows: Ints | None = None
    """For each step the row that holds it, or -1 for a gap. None if the rows are the steps."""

    def __init__(
        self,
        X: Any,
        *,
        time: Name | Sequence[Name] | None = None,
        trial: Name | None = None,
        series: Name | None = None,
        value: Name | None = None,
        columns: Sequence[Name] | None = None,
    ) -> None:
        X = X.compute() if is_dask_array(X) else X
        if isinstance(X, np.ndarray) and X.ndim == 3:
            self.sources = [Source(X.reshape(X.shape[0] * X.shape[1], X.shape[2]))]
            self.lengths: Ints = np.full(X.shape[0], X.shape[1])
        else:
            is_trials = isinstance(X, list | tuple) and len(X) and _is_table(X[0])
            self.sources = [Source(table) for table in (X if is_trials else [_as_table(X)])]
            self.lengths = np.array([source.n_rows for source in self.sources])
        if not self.lengths.any() or not self.sources[0].names:
            self.sources[0].read()  # raises, and says what is lacking
        self.notes: list[str] = []
        self.starts, self._columns = 0 * self.lengths, columns
        self._keys: Sequence[Name] = ()
        self._trial: Name | None = None
        if all(source.named for source in self.sources):
            self._read_time(Roles(time, trial, series, value))
        elif any(name is not None for name in (time, trial, series, value)):
            raise InputError("time, trial, series and value name columns, so they need a frame.")
        self.n_rows = int(self.lengths.sum())
        self.schema = schema_of(self.sources[0])

    @classmethod
    def of(cls, X: Any) -> "Recording":
        return X if isinstance(X, Recording) else cls(X)

    @classmethod
    def of_several(cls, X: Any) -> "Recording":
        """Read two series or more. A panel with one column of values is a long table."""
        recording = cls.of(X)
        columns, trial = recording.series_columns, recording._trial
        if len(columns) == 1 and trial is not None and len(recording.sources) == 1:
            frame, value = recording.sources[0].data.to_native(), recording.schema.names[columns[0]]
            time = [name for name in recording._keys if name != trial]
            recording = cls(frame, time=time, series=trial, value=value)
        if len(columns := recording.series_columns) < 2:
            raise InputError(
                f"The table has {len(columns)} feature(s) beside its times, and flow needs at "
                "least two series."
            )
        return recording

    @cached_property
    def series_columns(self) -> list[int]:
        """The positions of the columns that are neither times, nor row numbers, nor trials."""
        names = self.schema.names
        if self._columns is not None:
            return list(dict.fromkeys(map(self.schema.position, self._columns)))
        if not self.schema.named:
            return list(range(len(names)))
        longest = max(self.sources, key=lambda source: source.n_rows)
        rows = None
        if len(self.sources) == 1 and (self._rows is not None or len(self.lengths) > 1):
            rows = self.arrange(np.arange(longest.n_rows), -1)
            rows = np.split(rows, self.lengths.cumsum())[self.lengths.argmax()]
            rows = rows[rows >= 0]

        def is_series(j: int) -> bool:
            column = longest.column(longest.match(self.schema, "Every trial", [j])[j])
            return not counts_rows(column if rows is None else column[rows], names[j], j == 0)

        return [j for j, name in enumerate(names) if name not in self._keys and is_series(j)]

    def values(self, column: int) -> Floats:
        """Return a column as read-only numbers in time order, with no copy if it is stored so."""
        vectors = [self._vector(part, column) for part in self.parts(column)]
        values = np.asarray(vectors[0] if len(vectors) == 1 else np.concatenate(vectors), float)
        values = self.arrange(values, np.nan).view()
        values.flags.writeable = False
        return values

    def parts(self, column: int) -> list[Any]:
        """Return a column of each table as it is stored, as NumPy vectors or narwhals series."""
        if len(self.sources) == 1:
            return [self.sources[0].column(column)]
        return [
            source.column(source.match(self.schema, "Every trial", [column])[column])
            for source in self.sources
            if source.n_rows
        ]

    def arrange(self, by_row: Array, gap: float) -> Array:
        """Put a value for each row of the tables in time order."""
        return (
            by_row if self._rows is None else np.append(by_row, by_row.dtype.type(gap))[self._rows]
        )

    def restore(self, by_step: Floats) -> Floats:
        """Undo `arrange`: give each row of the tables the value of its step."""
        if self._rows is None:
            return by_step
        by_row = np.full(sum(source.n_rows for source in self.sources) + 1, np.nan)
        by_row[self._rows] = by_step
        return by_row[:-1]

    def _read_time(self, roles: Roles) -> None:
        frames = [read_frame(source, roles) for source in self.sources if source.n_rows]
        self.sources = [frame.source for frame in frames]
        self._keys, self._trial = frames[0].keys, frames[0].trial
        timelines = [frame.timeline for frame in frames]
        self.lengths = np.concatenate([timeline.lengths for timeline in timelines])
        self.starts = np.concatenate([timeline.starts for timeline in timelines])
        self.notes = list(dict.fromkeys(note for each in timelines for note in each.notes))
        if any(timeline.rows is not None for timeline in timelines):
            parts, first = [], 0
            for source, timeline in zip(self.sources, timelines, strict=True):
                rows = np.arange(source.n_rows) if timeline.rows is None else timeline.rows
                parts.append(np.where(rows < 0, -1, rows + first))
                first += source.n_rows
            self._rows = np.concatenate(parts)

    def _vector(self, part: Any, column: int) -> Array:
        name = self.schema.names[column]
        _, values = read_column(part, name, None)
        if not isinstance(values, Categories):
            return values
        if (values.codes >= 0).any():
            raise InputError(
                f"Column {name!r} holds text or categories, which cannot be cut into bins or "
                "measured. Leave the column out, or give a discrete estimator quantize=False to "
                "take the values as symbols."
            )
        return np.full(len(part), np.nan)


def is_dask_array(X: Any) -> bool:
    return type(X).__module__.startswith("dask.array")


def schema_of(source: Source) -> Schema:
    """Describe the columns by their dtypes alone, since most of them may never be read."""
    if source.named:
        kinds = [stored_kind(dtype) or "category" for dtype in source.data.schema.dtypes()]
    else:
        kinds = [stored_kind(source.data.dtype) or "category"] * len(source.names)
    return Schema(tuple(source.names), tuple(kinds), source.named)


def _is_table(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return len(item) > 0 and isinstance(item[0], list | tuple | np.ndarray)
    return len(getattr(item, "shape", ())) == 2


def _as_table(X: Any) -> Any:
    """Take a lone series as a table of one column."""
    if isinstance(X, np.ndarray):
        return X[:, None] if X.ndim == 1 else X
    if isinstance(X, list | tuple):
        return X if not X or np.ndim(X[0]) else [[value] for value in X]
    series = nw.from_native(X, pass_through=True, allow_series=True)
    return series.to_frame().to_native() if isinstance(series, nw.Series) else X
