"""The series in a file: which columns are series at all, in what order, and free of trends."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from coarsely.app.tables import open_table
from coarsely.core.errors import InputError
from coarsely.files.options import ReadOptions
from coarsely.flow.trends import Change, changes_of, steadying_changes

_TIME = (
    r"t|ts|time|timestamp|date|datetime|epoch|year|yr|quarter|month|week|day|hour|minute|seconds?"
)
_COUNTER = r"index|idx|id|row|rownames?|sample|step|frame|tick|period|obs|ms|sec"
_CALENDAR = r"year|quarter|month|week|day|weekday|dayofweek|hour|minute"
_CHANGES: dict[Change, str] = {"difference": "differences", "log-return": "log returns"}


@dataclass(frozen=True)
class Series:
    """A frame of numbers for each trial, and what was done to get them."""

    trials: list[pl.DataFrame]
    notes: list[str]

    def transformed(self, transform: str) -> "Series":
        """Take the named change of every column or, for "auto", what each needs to be steady."""
        trials, taken = [trial.to_dict() for trial in self.trials], dict[str, list[str]]()
        for name in self.trials[0].columns:
            parts = [trial[name].to_numpy() for trial in trials]
            steps: list[Change] = [step for step in _CHANGES if step == transform]
            for step in (steps := steadying_changes(parts) if transform == "auto" else steps):
                parts = [changes_of(values, step, name) for values in parts]
            for trial, values in zip(trials, parts, strict=True):
                trial[name] = pl.Series(name, values)
            if steps:
                taken.setdefault(" of ".join(map(_CHANGES.__getitem__, steps[::-1])), []).append(
                    name
                )
        reason = ", because of a trend" if transform == "auto" else ""
        notes = [
            f"Took {changes} of {_listing(names)}{reason}." for changes, names in taken.items()
        ]
        return Series(list(map(pl.DataFrame, trials)), self.notes + notes)


def get_series(
    path: Path,
    reading: ReadOptions,
    only: Sequence[str],
    drop: Sequence[str],
    time: str | None,
    trial: str | None,
    n_bins: int,
) -> Series:
    """Read the rows in time order. A column in `only` is a series, whatever it looks like."""
    with open_table(path, reading) as file:
        only = list(dict.fromkeys(map(file.find, only)))
        time, trial = (name and file.find(name) for name in (time, trial))
        table = file.read(drop=drop, needed=[*only, *filter(None, [time, trial])])
    if lost := [name for name in (*only, time, trial) if name and name not in table]:
        raise InputError(f"{lost[0]!r} is given to --drop and to another option. Choose one.")
    if table.is_empty():
        raise InputError("The table has no rows.")
    trials = table.partition_by(trial, maintain_order=True) if trial else [table]
    names = [name for name in table.columns if name != trial]
    longest = max(trials, key=len)
    clocks = [name for name in names if _is_clock(longest[name], name == names[0])]
    clocks = [name for name in clocks if name not in only or table[name].dtype.is_temporal()]
    notes: list[str] = []
    if time := time or _ordering(longest, clocks):
        trials = [_in_order(rows, time, notes) for rows in trials]

    left_out: dict[str, list[str]] = {}
    series = []
    for name in only or names:
        column = table[name].drop_nulls()
        if name in (time, trial, *clocks):
            left_out.setdefault("a time or an index", []).append(name)
        elif column.n_unique() < 2:
            left_out.setdefault("constant or empty", []).append(name)
        elif column.dtype.is_numeric() or column.dtype == pl.Boolean:
            series.append(pl.selectors.by_name(name).cast(pl.Float64))
        elif column.n_unique() <= n_bins:
            levels = pl.Enum(column.cast(pl.String).unique().sort())
            codes = pl.selectors.by_name(name).cast(pl.String).cast(levels).to_physical()
            series.append(codes.cast(pl.Float64))
        else:
            left_out.setdefault("text with more values than --bins", []).append(name)
    notes += [f"Left out {_listing(names)}: {reason}." for reason, names in left_out.items()]
    if len(series) < 2:
        found = f"Flow needs at least two series, and there is {'one' if series else 'none'}."
        raise InputError(" ".join([found, *notes]))
    return Series([rows.select(series) for rows in trials], list(dict.fromkeys(notes)))


def _is_clock(column: pl.Series, is_first: bool) -> bool:
    """Whether a column holds dates, parts of dates, or numbers that only count the rows off."""
    if column.dtype.is_temporal() and column.dtype != pl.Duration:
        return True
    if not (column.dtype.is_numeric() or column.dtype == pl.Duration):
        return False
    values = column.to_physical().cast(pl.Float64).to_numpy()
    values = values[np.isfinite(values)]
    if re.fullmatch(_CALENDAR, column.name.lower()) and (values == values.round()).all():
        return True
    steps = np.diff(values)
    if not steps.any() or not ((steps >= 0).all() or (steps <= 0).all()):
        return False
    is_even = steps.all() and np.ptp(steps) <= 0.1 * abs(steps.mean())
    return bool(is_even or (is_first and steps.all()) or _says(column.name, f"{_TIME}|{_COUNTER}"))


def _says(name: str, words: str) -> bool:
    parts = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", name)
    return any(re.fullmatch(words, part.lower()) for part in parts)


def _ordering(table: pl.DataFrame, clocks: Sequence[str]) -> str | None:
    """Choose the clock that may reorder the rows. A row number or a month's number may not."""
    dates = [name for name in clocks if table[name].dtype in (pl.Date, pl.Datetime)]
    times = [name for name in clocks if _says(name, _TIME) and _runs_one_way(table[name])]
    return next(iter(dates + times), None)


def _runs_one_way(times: pl.Series) -> bool:
    known = times.drop_nulls()
    return known.is_sorted() or known.is_sorted(descending=True)


def _in_order(rows: pl.DataFrame, time: str, notes: list[str]) -> pl.DataFrame:
    times = rows[time].drop_nulls()
    if not (times.dtype.is_numeric() or times.dtype.is_temporal() or times.is_sorted()):
        raise InputError(f"{time!r} is text, which cannot order the rows. Sort the file first.")
    repeats = times.n_unique() < len(times)
    if not _runs_one_way(times) and (repeats or len(times) < len(rows)):
        raise InputError(
            f"The times in {time!r} are out of order, and some are repeated or missing. If the "
            "file holds several recordings, give --trial COLUMN. If this is not the rows' time, "
            f"give --time COLUMN or --drop {time!r}."
        )
    if repeats:
        notes.append(f"Times repeat in {time!r}. If recordings are mixed, give --trial COLUMN.")
    if times.is_sorted():
        return rows
    notes.append(f"Put the rows in the order of {time!r}, the oldest first.")
    return rows.reverse() if _runs_one_way(times) else rows[rows[time].arg_sort()]


def _listing(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names))
