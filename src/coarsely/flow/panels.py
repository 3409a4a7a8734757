"""Read one frame as a recording: with its index, as a panel of trials, or as a long table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_TABLE_CELLS, check_limit
from coarsely.core.types import Ints, Name
from coarsely.data.categories import factorize
from coarsely.data.columns import read_column, stored_kind
from coarsely.data.schema import find_column
from coarsely.data.table import Source
from coarsely.flow.clock import (
    INDEX,
    Clock,
    Columns,
    find_clock,
    named_clock,
    names_a_time,
    runs_one_way,
)
from coarsely.flow.timeline import Timeline, lay_out


class Roles(NamedTuple):
    """The columns that the user has named. See `Recording`."""

    time: Name | Sequence[Name] | None
    trial: Name | None
    series: Name | None
    value: Name | None


class Frame(NamedTuple):
    source: Source
    timeline: Timeline
    keys: Sequence[Name]
    """The columns of the time and the trial."""
    trial: Name | None


def read_frame(source: Source, roles: Roles) -> Frame:
    if roles == (None,) * 4 and _has_even_index(source):
        return Frame(source, lay_out(None, source.n_rows, None), (), None)
    columns = _index_of(source) | {name: source.column(j) for j, name in enumerate(source.names)}
    names = list(columns)
    time = [roles.time] if isinstance(roles.time, str | int) else roles.time or []
    time = [names[find_column(names, name)] for name in time]
    trial, series, value = (n if n is None else names[find_column(names, n)] for n in roles[1:])
    rest = {name: columns[name] for name in names if name not in (trial, series, value)}
    clock = named_clock({name: columns[name] for name in time}) if time else find_clock(rest)
    notes = []
    if clock and trial is None and series is None and (trial := _find_trial(clock, rest)):
        notes.append(
            f"Took each value of {trial!r} as a trial, since the times in {clock.label} repeat. "
            f"To find links between them, give --series {trial} and --value COLUMN."
        )
    trials = None if trial is None else _codes(columns[trial], trial)[0]
    if clock and not clock.is_certain and not _orders(clock, trials, series is not None):
        clock = None
    keys = [*(clock.names if clock else ()), *([] if trial is None else [trial])]
    if series is not None or value is not None:
        if clock is None or series is None or value is None:
            raise InputError(
                "A long table needs the column that names each row's series (--series), the "
                "column of values (--value), and a time (--time, if it is not found)."
            )
        source, clock, trials = _widen(columns, clock, trials, series, value)
        notes, keys, trial = [f"Took {value!r} as a series for each value of {series!r}."], [], None
    timeline = lay_out(clock, source.n_rows, None if trials is None else _groups(trials))
    return Frame(source, timeline._replace(notes=[*notes, *timeline.notes]), keys, trial)


def _has_even_index(source: Source) -> bool:
    """Whether pandas vouches that the rows are evenly spaced and in order, which spares a look."""
    index = nw.maybe_get_index(source.data)
    return (
        getattr(getattr(index, "freq", None), "n", 0) > 0 and type(index).__name__ != "PeriodIndex"
    )


def _index_of(source: Source) -> dict[Name, Any]:
    """Return the levels of a pandas index, unless it only numbers the rows."""
    index = nw.maybe_get_index(source.data)
    if index is None or (index.names == [None] and index.dtype.kind in "iu"):
        return {}
    unnamed = [INDEX] if index.nlevels == 1 else [f"index {i}" for i in range(index.nlevels)]
    return {
        unnamed[i] if name is None else str(name): nw.from_native(
            index.get_level_values(i).to_series(range(len(index))), series_only=True
        )
        for i, name in enumerate(index.names)
    }


def _find_trial(clock: Clock, columns: Columns) -> Name | None:
    """Find the column that tells apart the rows of one time: the state, the patient, the ticker."""
    known = ~np.isnan(clock.times)
    steps = np.diff(clock.times[known])
    if (steps > 0).all() or (steps < 0).all():
        return None
    distinct, moments = np.unique(clock.times[known], return_inverse=True)
    if not 3 <= len(distinct) <= 0.75 * len(moments):
        return None
    for name, column in columns.items():
        if name in clock.names or stored_kind(column.dtype) == "date":
            continue
        codes = factorize(column.to_native())[0][known].astype(np.int64)
        if codes.min() < 0 or 3 * codes.max() >= len(codes):
            continue
        if len(np.unique(codes * len(distinct) + moments)) < len(codes):
            continue
        counts = column.dtype.is_numeric() and runs_one_way(clock.times) and column.min() <= 1
        # Dates of birth repeat once for each visit, and the visits are no trials.
        if counts or (clock.unit == "day" and names_a_time(name)):
            raise InputError(
                f"The times in {clock.label} repeat, once for each value of {name!r}. If that "
                f"tells recordings apart, give --trial {name}. If it counts steps within a time, "
                f"give --time {clock.names[0]} --time {name}. If it is the time itself, give "
                f"--time {name} alone. In Python, these are options of coarsely.Recording."
            )
        return name
    return None


def _orders(clock: Clock, trials: Ints | None, may_repeat: bool) -> bool:
    """Whether a column that is only named like a time also behaves like one."""
    distinct, moments = np.unique(clock.times, return_inverse=True)
    if may_repeat or runs_one_way(clock.times):
        return True
    if trials is not None:
        return len(np.unique(trials * len(distinct) + moments)) == len(moments)
    steps = np.diff(distinct)
    is_grid = len(distinct) == len(moments) > 2 and np.mean(steps < 1.01 * steps.min()) > 0.5
    # A year that starts again, with nothing to tell the runs apart, is an error later on.
    starts_again = len(distinct) > 31 or distinct[0] > 1000
    return bool(is_grid or (starts_again and abs(np.sign(np.diff(clock.times)).mean()) > 0.7))


def _codes(column: Any, name: Name) -> tuple[Ints, list[Any]]:
    codes, labels = factorize(column.to_native())
    if codes.min() < 0:
        raise InputError(f"{name!r} is missing in row {codes.argmin() + 1:,}. Fill it in.")
    return codes.astype(np.int64), labels


def _groups(codes: Ints) -> list[Ints]:
    """Return the rows of each code, in the order in which the codes first occur."""
    groups = np.split(np.argsort(codes, kind="stable"), np.bincount(codes).cumsum()[:-1])
    return sorted(filter(len, groups), key=lambda rows: rows[0])


def _widen(
    columns: Columns, clock: Clock, trials: Ints | None, series: Name, value: Name
) -> tuple[Source, Clock, Ints | None]:
    """Turn a long table into a column for each series, with a row for each trial and time."""
    import polars as pl

    kind, values = read_column(columns[value], value, None)
    if kind == "category":
        raise InputError(f"{value!r} holds text, and the values of a long table must be numbers.")
    known, (codes, labels) = ~np.isnan(clock.times), _codes(columns[series], series)
    distinct, moments = np.unique(clock.times[known], return_inverse=True)
    moments = moments if trials is None else trials[known] * len(distinct) + moments
    cells, rows = np.unique(moments, return_inverse=True)
    remedy = f"Check that {series!r} names the series, and that they share their times."
    check_limit(
        "The number of series times steps", len(labels) * len(cells), MAX_TABLE_CELLS, remedy
    )
    if (counts := np.bincount(codes[known] * len(cells) + rows)).max() > 1:
        raise InputError(
            f"The series {labels[counts.argmax() // len(cells)]!r} has several rows for one time "
            f"in {clock.label}. Name the column that tells them apart (--trial), or remove them."
        )
    wide = np.full((len(labels), len(cells)), np.nan)
    wide[codes[known], rows] = np.asarray(values)[known]
    frame = pl.DataFrame({str(labels[j]): wide[j] for j in np.argsort(list(map(str, labels)))})
    clock = clock._replace(times=distinct[cells % len(distinct)])
    return Source(frame), clock, None if trials is None else cells // len(distinct)
