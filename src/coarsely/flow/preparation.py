"""Make a recording fit for a search: numbers, with no sensor codes, trends or shared cycles."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Ints, Name
from coarsely.data.columns import read_column
from coarsely.flow.measures.coding import Coding
from coarsely.flow.recording import Recording
from coarsely.flow.seasons import find_cycles, group_means, shares_time_course, without_cycles
from coarsely.flow.surrogates import Season
from coarsely.flow.trends import Change, changed, shared_levels, steadying_changes, trend_of

Transform: TypeAlias = Literal["auto", "none", "difference", "log-return"]

_MOST_GIVEN_LEVELS = 50
_CHANGES = {
    "difference": "differences",
    "log-return": "log returns",
    "detrend": "deviations from the slope",
}


@dataclass
class Prepared:
    """A row of values for each series, then for each known cause. Trials lie end to end."""

    values: Floats
    names: list[Name]
    n_series: int
    lengths: Ints
    steps: Ints
    """Each row's place in time, for cycles."""
    notes: list[str]
    symbolic: set[int]
    """The rows whose values only name symbols."""
    cautions: list[str] = field(default_factory=list)
    cycles: list[float] = field(default_factory=list)
    swings: Floats | float = 0.0
    """The sine waves that were taken off, for cycles of no whole length."""
    n_absorbed: int = 0
    """How many means were estimated and taken off each series."""

    def trials(self) -> list[Floats]:
        """Return a table of rows x columns for each trial."""
        return np.split(self.values.T, self.lengths.cumsum()[:-1])

    def frames(self) -> list[Any]:
        """Return a polars frame of the series alone for each trial."""
        import polars as pl

        names = list(map(str, self.names[: self.n_series]))
        return [pl.DataFrame(rows[:, : len(names)], names, orient="row") for rows in self.trials()]


def read_series(recording: Recording, given: Sequence[int], most_symbols: int | None) -> Prepared:
    """Read the series and the known causes as numbers. Text is coded, if it has few values.

    With `most_symbols` None, every value is a symbol.
    """
    names, columns = recording.schema.names, recording.series_columns
    left_out = {"a time, an index or a trial": [j for j in range(len(names)) if j not in columns]}
    rows: list[tuple[Name, Floats, bool]] = []
    n_series = 0
    for j in [*(j for j in columns if j not in given), *given]:
        is_symbolic = most_symbols is None or _is_text(recording, j)
        values = _symbols(recording, j) if is_symbolic else recording.values(j)
        highest = np.fmax.reduce(values)
        if j in given and is_symbolic and most_symbols is not None:
            if highest >= _MOST_GIVEN_LEVELS:
                raise InputError(
                    f"The given column {names[j]!r} is text with {highest + 1:,.0f} values, and "
                    f"the limit is {_MOST_GIVEN_LEVELS}. Group them."
                )
            flags = [np.minimum(abs(values - level), 1) for level in np.unique(values[values > 0])]
            rows += [(names[j], flag, True) for flag in flags]
        elif j in given:
            rows.append((names[j], values, is_symbolic))
        elif not np.fmin.reduce(values) < highest:
            left_out.setdefault("constant or empty", []).append(j)
        elif is_symbolic and most_symbols is not None and highest >= most_symbols:
            left_out.setdefault("text with more values than there are bins", []).append(j)
        else:
            rows.append((names[j], values, is_symbolic))
            n_series += 1
    notes = recording.notes + [
        f"Left out {listing([names[j] for j in dropped])}: {reason}."
        for reason, some in left_out.items()
        if (dropped := [j for j in some if j not in given])
    ]
    if n_series < 2:
        found = f"Flow needs at least two series, and there is {'one' if n_series else 'none'}"
        raise InputError(" ".join([f"{found} in {recording.n_rows:,} sample(s).", *notes]))
    lengths = recording.lengths
    steps = np.arange(recording.n_rows) + np.repeat(
        recording.starts - lengths.cumsum() + lengths, lengths
    )
    values, kept = np.array([row[1] for row in rows]), [row[0] for row in rows]
    symbolic = {i for i, row in enumerate(rows) if row[2]}
    return Prepared(values, kept, n_series, lengths, steps, notes, symbolic)


def blank_sensor_codes(prepared: Prepared) -> None:
    """Make gaps of a value such as -200 or 9999 that recurs far outside a series' other values."""
    found: dict[float, list[Name]] = {}
    codes = {code for values in prepared.values for code in _isolated_extremes(values)}
    for name, values in zip(prepared.names, prepared.values, strict=True):
        for code in codes & {np.fmin.reduce(values), np.fmax.reduce(values)}:
            if _stands_apart(code, values):
                values[values == code] = np.nan
                found.setdefault(code, []).append(name)
    prepared.cautions += [
        f"The value {code:g} recurs far from all others in {listing(names)}, as a sensor's code "
        "for no reading does, and was taken as missing. If it is real, give --transform none "
        "(detrend='none')."
        for code, names in found.items()
    ]


def steady(prepared: Prepared, transform: Transform, season: Season, by_trial: bool) -> None:
    """Take off trends, then shared cycles, then shared shifts of level, and note what was done.

    With `by_trial`, the trials' common course since their start is taken off, shown or not.
    """
    series = [i for i in range(prepared.n_series) if i not in prepared.symbolic]
    if not series:
        return
    _add_changes_of_causes(prepared, _take_trends(prepared, series, transform, season))
    values, lengths = prepared.values, prepared.lengths
    causes = list(range(prepared.n_series, len(values)))
    if prepared.cycles:
        rows, steps = series + causes, prepared.steps
        values[rows] = without_cycles(
            values[rows], steps, [c for c in prepared.cycles if not c % 1]
        )
        before = values.copy()
        values[rows] = without_cycles(values[rows], steps, [c for c in prepared.cycles if c % 1])
        prepared.swings = np.subtract(
            before, values, where=np.isfinite(values), out=np.zeros(values.shape)
        )
        prepared.n_absorbed += sum(int(cycle) for cycle in prepared.cycles if not cycle % 1)
        sizes = ", ".join(f"{cycle:,.5g}" for cycle in prepared.cycles)
        prepared.notes.append(f"Allowed for shared cycles of {sizes} steps.")
    times = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    moments = times if by_trial else np.unique(prepared.steps, return_inverse=True)[1]
    if by_trial or (season == "auto" and shares_time_course(values[series], moments)):
        values[series + causes] = without_cycles(
            values[series + causes], moments, [moments.max() + 1]
        )
        prepared.n_absorbed += int(moments.max())
        prepared.notes.append("Allowed for what all trials have in common at each time.")
    if transform == "auto":
        stretches, shifting = shared_levels(values[series], lengths)
        for i in [series[k] for k in shifting] + causes if shifting else ():
            values[i] -= group_means(values[i], stretches)
        if shifting:
            prepared.n_absorbed += int(stretches[-1])
            prepared.notes.append(
                f"Allowed for shared shifts of level, between {stretches[-1] + 1:,} stretches."
            )


def _take_trends(
    prepared: Prepared, series: list[int], transform: Transform, season: Season
) -> set[Change]:
    """Change the series that need it, twice at most, and find the cycles of the result.

    Returns the kinds of change that were made.
    """
    ends, values = prepared.lengths.cumsum()[:-1], prepared.values

    def cycles() -> list[float]:
        if isinstance(season, str):
            return find_cycles(values[series], prepared.steps) if len(series) > 1 else []
        return [season] if season and season > 1 else []

    taken: dict[int, list[Change]] = {}
    prepared.cycles = cycles()
    for _ in range({"auto": 2, "none": 0}.get(transform, 1)):
        changes: Sequence[Any] = [transform] * len(series)
        if transform == "auto":  # a smooth cycle can pass for wandering
            judged = without_cycles(values[series], prepared.steps, prepared.cycles)
            changes = steadying_changes([np.split(row, ends) for row in judged], values[series])
        if not any(changes):
            break
        for i, chosen in zip(series, changes, strict=True):
            change: Any = "difference" if i in taken and chosen == "log-return" else chosen
            if change:
                trials = [
                    changed(part, change, prepared.names[i]) for part in np.split(values[i], ends)
                ]
                values[i] = np.concatenate(trials)
                taken.setdefault(i, []).append(change)
        prepared.cycles = cycles()
    reason = ", because of a trend" if transform == "auto" else ""
    for steps in dict.fromkeys(map(tuple, taken.values())):
        names = listing([prepared.names[i] for i in taken if tuple(taken[i]) == steps])
        words = " of ".join(_CHANGES[change] for change in reversed(steps))
        prepared.notes.append(f"Took {words} of {names}{reason}.")
    return {change for steps in taken.values() for change in steps}


def _add_changes_of_causes(prepared: Prepared, made: set[Change]) -> None:
    """Give each known cause that wanders the change that the series took, as one more cause.

    The returns of shares follow the market's returns, which its level does not explain.
    """
    if made <= {"detrend"}:
        return
    for i in sorted(set(range(prepared.n_series, len(prepared.values))) - prepared.symbolic):
        name, trials = (
            prepared.names[i],
            np.split(prepared.values[i], prepared.lengths.cumsum()[:-1]),
        )
        if trend_of(max(trials, key=len)) == "difference":
            in_logs = "log-return" in made and not (prepared.values[i] <= 0).any()
            change: Change = "log-return" if in_logs else "difference"
            row = np.concatenate([changed(part, change, name) for part in trials])
            prepared.values = np.vstack([prepared.values, row])
            prepared.names.append(name)


def listing(names: Sequence[Name]) -> str:
    return ", ".join(map(repr, names))


def _is_text(recording: Recording, column: int) -> bool:
    if recording.schema.kinds[column] != "category":
        return False
    name = recording.schema.names[column]
    return any(read_column(part, name, None)[0] == "category" for part in recording.parts(column))


def _symbols(recording: Recording, column: int) -> Floats:
    codes = Coding(False, 0).code(recording, column).codes
    return np.where(codes < 0, np.nan, codes)


def _stands_apart(code: float, values: Floats) -> bool:
    """Whether a value is further from the others than they are from each other.

    A code of one series, such as -1, can be an ordinary value of another.
    """
    others = np.unique(values[np.isfinite(values) & (values != code)])
    return len(others) > 1 and bool(abs(others - code).min() > 1.5 * np.median(np.diff(others)))


def _isolated_extremes(values: Floats) -> list[float]:
    """Return the lowest or the highest value, if it recurs and looks like a code."""
    found = []
    for sign in (1, -1):
        extreme = np.fmin.reduce(sign * values)
        rest = sign * values[sign * values > extreme]
        if not 1 <= abs(extreme) < np.inf or (sign * values == extreme).sum() < 3:
            continue
        is_round = extreme % 1 == 0 or set(f"{abs(extreme):g}") == {"9", "."}
        if is_round and len(np.unique(rest[:10_000])) > 20:
            low, middle, high = np.quantile(rest, [0, 0.5, 0.99], method="lower")
            is_sole_negative = sign == 1 and extreme < 0 <= low
            if low - extreme > ((middle - low) / 2 if is_sole_negative else high - low):
                found.append(float(sign * extreme))
    return found
