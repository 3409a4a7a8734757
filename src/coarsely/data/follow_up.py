"""Read a time to event: whether each row had the event, and how long it was followed."""

import re
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.kernels import frozen
from coarsely.core.types import Array, Codes, Floats
from coarsely.data.categories import level_text
from coarsely.data.events import Event

_TIME_NAME = re.compile("time|duration|follow|days|weeks|months|years", re.IGNORECASE)


class FollowUp(NamedTuple):
    """The event (1) or censoring (0) of each row, its time, and the names of those columns."""

    events: Codes
    times: Floats
    event_name: str | None
    time_name: str | None


def read_follow_up(y: Any, n_rows: int | None = None, event: Event | None = None) -> FollowUp:
    """Read a structured array, a frame or an array of two columns, in either order.

    A fitted model's `event` may say that 0 or False marks the event in its own column, as it does
    in a column named "censored".
    """
    (event_name, events), (time_name, times) = sorted(_two_columns(y), key=_likeness_to_time)
    if n_rows is not None and len(times) != n_rows:
        raise InputError(
            f"The table has {n_rows:,} rows but y has {len(times):,}: "
            "inconsistent numbers of samples."
        )
    if not _is_flag(events):
        raise InputError(
            f"The event column{_quoted(event_name)} must be True or 1 where the event happened, "
            "and False or 0 where follow-up ended without it. Recode it, and fill any gaps."
        )
    mark = 1
    if event and event.target == event_name:
        mark = int(level_text(event.label).casefold() not in ("0", "false"))
    marks = frozen(events == mark, np.int32)
    return FollowUp(marks, _checked_times(times, _quoted(time_name)), event_name, time_name)


def _two_columns(y: Any) -> list[tuple[str | None, Array]]:
    frame = nw.from_native(y, pass_through=True)
    columns: list[tuple[str | None, Array]] = []
    if isinstance(frame, nw.DataFrame):
        columns = [(str(name), frame.get_column(name).to_numpy()) for name in frame.columns]
    elif (array := np.asarray(y)).dtype.names:
        columns = [(name, array[name]) for name in array.dtype.names]
    elif array.ndim == 2:
        columns = [(None, column) for column in array.T]
    if len(columns) != 2 or columns[0][1].ndim != 1:
        raise InputError(
            "A time to event requires y to be two columns, the event and the follow-up time: "
            "give a frame of them, or a structured array."
        )
    return columns


def _likeness_to_time(column: tuple[str | None, Array]) -> tuple[bool, bool, bool]:
    """Types and names decide before values, so that every partition of a table agrees."""
    name, values = column
    return values.dtype.kind != "b", bool(_TIME_NAME.search(name or "")), not _is_flag(values)


def _is_flag(values: Array) -> bool:
    try:
        return values.dtype.kind in "biufO" and bool(((values == 0) | (values == 1)).all())
    except TypeError:  # pandas' NA is neither true nor false
        return False


def _checked_times(values: Array, name: str) -> Floats:
    if values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    try:
        times = frozen(values.astype(str) if values.dtype.kind == "M" else values, np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"The follow-up time{name} must hold numbers, such as the days from entry to the end."
        ) from None
    for wrong, what in (~np.isfinite(times), "missing or infinite"), (times < 0, "negative"):
        if wrong.any():
            raise InputError(
                f"The follow-up time{name} is {what} in {np.count_nonzero(wrong):,} row(s), first "
                f"in row {wrong.argmax()}. Correct those rows, or drop them."
            )
    return times


def _quoted(name: str | None) -> str:
    return f" {name!r}" if name else ""
