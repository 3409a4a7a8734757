"""Put the rows of a frame in time order, one step a row, with a gap for each absent step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Ints
from coarsely.flow.clock import Clock

_JITTER = 0.2
_HOLIDAYS = 0.1
_SPARSEST = 10
"""With more steps than this for each row, a long gap starts a new trial and takes no memory."""
_LONG_GAP = 32


class Timeline(NamedTuple):
    """For each step the row that holds it, or -1. Trials lie end to end."""

    rows: Ints | None
    """None if the rows are the steps already."""
    lengths: Ints
    starts: Ints
    """The step at which each trial starts, which sets its place in a cycle."""
    notes: Sequence[str] = ()


def lay_out(clock: Clock | None, n_rows: int, trials: Sequence[Ints] | None) -> Timeline:
    """Lay out one recording, or trials that are each given by the numbers of their rows."""
    if trials is None and (clock is None or _is_even(clock.times)):
        return Timeline(None, np.array([n_rows]), np.zeros(1, np.int64))
    trials = [np.arange(n_rows)] if trials is None else trials
    if clock is None:
        return _row_by_row(trials, [])
    notes: list[str] = []
    trials = [_in_order(clock, rows, notes) for rows in trials]
    trials = [rows for rows in trials if len(rows)]
    times = [clock.times[rows] for rows in trials]
    differences = np.concatenate([np.diff(each) for each in times])
    if not len(differences):
        return _row_by_row(trials, notes)
    if np.mean(differences > 0) < 0.99:
        notes.append(
            f"Times repeat or are missing in {clock.label}, so each row is one step. If "
            "recordings are mixed, name the column that tells them apart (--trial COLUMN)."
        )
        return _row_by_row(trials, notes)
    ends = np.cumsum([len(rows) for rows in trials])[:-1]
    steps = _steps(np.concatenate(times), clock.unit == "day", differences)
    if steps is not None:
        jumps = np.diff(steps, prepend=steps[0])
        jumps[ends] = 0
        if jumps.sum() > _SPARSEST * len(steps):
            ends = np.union1d(ends, np.flatnonzero(jumps > _LONG_GAP))
            jumps[ends] = 0
    if (
        steps is None
        or jumps.sum() > _SPARSEST * len(steps)
        or len(ends) > len(steps) / 2 + len(trials)
    ):
        notes.append(f"The times in {clock.label} are unevenly spaced, so each row is one step.")
        return _row_by_row(trials, notes)
    places = np.maximum(jumps, 1).cumsum() - 1
    rows = np.full(places[-1] + 1, -1)
    rows[places] = np.concatenate(trials)
    if n_absent := len(rows) - len(places):
        notes.append(f"{n_absent:,} of {len(rows):,} steps are absent from {clock.label}: gaps.")
    firsts = np.append(0, ends)
    return Timeline(rows, np.diff(places[firsts], append=len(rows)), steps[firsts], notes)


def _is_even(times: Floats) -> bool:
    steps = np.diff(times)
    return len(steps) > 0 and bool(steps.min() > 0.9 * steps.max() > 0)


def _row_by_row(trials: Sequence[Ints], notes: Sequence[str]) -> Timeline:
    lengths = np.array([len(rows) for rows in trials])
    return Timeline(np.concatenate(trials), lengths, 0 * lengths, notes)


def _in_order(clock: Clock, rows: Ints, notes: list[str]) -> Ints:
    times = clock.times[rows]
    known = ~np.isnan(times)
    steps = np.diff(times[known])
    if (steps >= 0).all() and known.mean() < 0.9:
        return rows
    if not known.all():
        notes.append(f"Left out the rows with no time in {clock.label}.")
    if (steps >= 0).all():
        return rows[known]
    order = np.argsort(times, kind="stable")[: known.sum()]
    if known.mean() < 0.9 or np.mean(np.diff(times[order]) == 0) > 0.01:
        raise InputError(
            f"The times in {clock.label} are out of order, and many are repeated or missing, so "
            "the order of the rows is unclear. If they hold several recordings, name the column "
            "that tells them apart (--trial COLUMN). If the time is in other columns, name them "
            "(--time COLUMN). In Python, these are options of coarsely.Recording."
        )
    notes.append(f"Put the rows in the order of {clock.label}, the oldest first.")
    if (steps <= 0).all():
        return rows[known][::-1]
    # A clock that was set back an hour repeats a few times, in rows that are in order already.
    is_set_back = (
        np.mean(steps < 0) < 0.01 and (np.diff(times[order]) == 0).sum() >= (steps < 0).sum()
    )
    if is_set_back and clock.unit == "day" and steps.min() > -1.01 / 24:
        notes.pop()
        return rows[known]
    return rows[order]


def _steps(times: Floats, in_days: bool, differences: Floats) -> Ints | None:
    """Number the steps of the grid on which the times lie, or return None if there is none."""
    differences = differences[differences > 0]
    if not np.isfinite(times).all():
        return None
    shortest = np.quantile(differences[:: len(differences) // 10_000 + 1], 0.1)
    step = float(differences[abs(differences - shortest) <= 0.4 * shortest].mean())
    if np.mean(abs(differences / step - np.round(differences / step)) > _JITTER) > 0.1:
        return None
    if in_days and 27 < step < 370:  # months differ in length
        months = np.floor(times).astype(np.int64).astype("M8[D]").astype("M8[M]").view(np.int64)
        if (jumps := np.diff(months))[np.diff(times) > 0].all():
            return np.asarray(months // int(np.median(jumps[jumps > 0])))
    if in_days and step < 1.1 and (open_steps := _while_open(times, step)) is not None:
        return open_steps
    # Summing rounded differences keeps a slightly wrong step from drifting off the grid.
    moves = np.round(np.diff(times, prepend=times.min()) / step)
    return np.asarray(moves.cumsum(), np.int64) if abs(moves).sum() < 2**62 else None


def _while_open(times: Floats, step: float) -> Ints | None:
    """Number the steps without the weekdays and hours that never occur, as in a market's data."""
    per_day = round(1 / step)
    if abs(per_day * step - 1) > 0.01 or per_day > 86_400 or np.ptp(times) < 5:
        return None
    days, slots = np.divmod(np.floor(times * per_day + 0.25).astype(np.int64), per_day)
    weekdays = np.bincount(days % 7, minlength=7) > 0
    hours = np.bincount(slots, minlength=per_day) > 0
    if np.ptp(days) < 14:
        weekdays[:] = True
    if hours.mean() > 0.8:
        hours[:] = True
    if weekdays.all() and hours.all():
        return None
    days = days // 7 * weekdays.sum() + weekdays.cumsum()[days % 7]
    distinct, ranks = np.unique(days, return_inverse=True)
    if not weekdays.all() and len(distinct) > (1 - _HOLIDAYS) * np.ptp(days):
        days = ranks
    return np.asarray(days * hours.sum() + hours.cumsum()[slots])
