"""Every rule about which lines a card may have. The search knows only what they gain.

- A line is a run of its column's scale, or one slot that stands alone. Levels without an order of
  their own are put in the order of their effects.
- At each cut the points step in the column's direction: the user's, or else that of the evidence.
  So only a column that turns can have a line with two ends.
- Two lines of one column are nested or apart, so that they read as one scale.
- A line of two conditions joins columns that interact. It keeps any direction that the user gave,
  and that of the evidence except at a cut where an interaction was found.
- The owner's lines stay, and so does a line on each required column.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from coarsely.core.types import Flags, Floats, Ints
from coarsely.models.card.moves import Runs
from coarsely.models.card.problem import Column, Problem, Slots
from coarsely.models.card.smoothing import Smoothed
from coarsely.models.card.turns import scale_and_steps

_JOINED_VALUES = 600_000
"""One call of `join` adds about this many codes, or as many columns as the table has."""


class Line(NamedTuple):
    """One line of a card before it has points."""

    conditions: Sequence[Slots]
    run: int | None = None
    """Its number among the possible runs. The owner's lines have none."""
    locked: int = 0
    """The points that the owner gave it, toward risk, or 0 to have them fitted."""

    @property
    def column(self) -> int:
        return self.conditions[0].column


@dataclass(frozen=True)
class Wishes:
    """What the user asks of the card. Columns go by their row of the codes."""

    max_rules: int
    max_points: int | None
    """None leaves the coefficients unrounded, for a scale on which a point has a set worth."""
    point_worth: float | None = None
    """That worth, in the linear predictor."""
    directions: Mapping[int, int] = field(default_factory=dict)
    """1 if risk may only rise along a column, -1 if only fall, and 0 if it may not turn."""
    required: Sequence[int] = ()
    lines: Sequence[Line] = ()
    closed: Collection[int] = ()
    """Columns on which the search may add nothing."""
    max_conditions: int = 1


class Constraints:
    """The possible runs, and what each may be used for.

    Attributes:
        runs: Every line that the search may add.
        signs: The sign that each run's points must have, or 0 for either.
    """

    def __init__(self, problem: Problem, smoothed: Smoothed, wishes: Wishes) -> None:
        self._columns = problem.columns
        self._wishes, self._own_signs = wishes, np.zeros(len(wishes.lines), np.int64)
        self._scales: dict[int, tuple[Ints, Ints]] = {}
        self._joined: set[tuple[int, bytes, int]] = set()
        self._anchors: list[tuple[Slots, int]] = []
        self._reversible: set[tuple[int, int, int]] = set()
        lineups, tables = [], []
        for j, (column, effect) in enumerate(zip(problem.columns, smoothed.effects, strict=True)):
            scale, steps = scale_and_steps(problem, smoothed, j, wishes.directions.get(j))
            table = _possible_runs(column, scale, steps)
            if wishes.directions.get(j):
                table = table[:, _borne_out(table, column.sizes[scale], effect.smooth[scale])]
            if j in wishes.closed or not self._fit_in_own_lines(j, scale, steps):
                table = table[:, :0]
            else:
                self._scales[j] = scale, steps
            lineups.append(_lineup(column, scale))
            tables.append(table)
        self._lineups, self._tables = lineups, tables
        self._list_runs()

    @property
    def open_scales(self) -> dict[int, Ints]:
        """The scale, in order, of each column on which the search may add a line."""
        return {j: scale for j, (scale, _) in self._scales.items()}

    def allow_reversals(self, pairs: Iterable[tuple[Slots, Slots]]) -> None:
        """Let the cuts of these interactions step either way, each beside its partner's column."""
        for one, other in (own for pair in pairs for own in (pair, pair[::-1])):
            cuts = np.diff(one.holds[self._scales[one.column][0]]).nonzero()[0]
            self._reversible |= {(one.column, other.column, cut) for cut in cuts.tolist()}

    def _steps_beside(self, j: int, partner: int) -> Ints:
        """Return the sign that a joined line must step by at each cut of column j, or 0."""
        steps = self._scales[j][1]
        if j in self._wishes.directions:
            return steps
        free = [(j, partner, cut) in self._reversible for cut in range(len(steps))]
        return np.where(free, 0, steps) * self._columns[j].is_ordered

    def join(self, problem: Problem, pairs: Iterable[tuple[Slots, Slots]]) -> Problem:
        """Allow lines of two conditions, and return the problem with a column for each kind.

        The pairs come best first. Either condition of one, or its opposite, may anchor any run of
        the other's column. That is a plain run of a new column, which has the rows outside the
        anchor in one more slot.
        """
        codes, seen = [problem.codes], self._joined
        room = max(_JOINED_VALUES // problem.codes.shape[1], len(self._columns))
        for one, other in (own for pair in pairs for own in (pair, pair[::-1])):
            j, column = other.column, self._columns[other.column]
            (scale, steps), outside = self._scales[j], len(column.sizes)
            for anchor, sign in self._both_sides(one, j):
                key = anchor.column, anchor.holds.tobytes(), j
                if key in seen or len(codes) > room or outside > np.iinfo(problem.codes.dtype).max:
                    continue
                seen.add(key)
                table = _possible_runs(column, scale, steps, both_sides=True)
                ends = np.pad(self._steps_beside(j, anchor.column), (1, len(column.lone) + 1))
                table[2] = np.sign(ends[table[0]] - ends[table[1]])
                table = table[:, table[2] * sign >= 0]
                table[2] = np.sign(table[2] + sign)
                self._tables.append(table)
                self._lineups.append(np.append(self._lineups[j], outside + 1))
                self._anchors.append((anchor, j))
                inside = anchor.holds.take(problem.codes[anchor.column])
                codes.append(
                    np.where(inside, problem.codes[j], outside).astype(codes[0].dtype)[None]
                )
        self._list_runs()
        return replace(problem, codes=np.concatenate(codes))

    def _both_sides(self, condition: Slots, partner: int) -> Iterator[tuple[Slots, int]]:
        """Yield a condition and the rest of its scale, each with the sign of its direction."""
        j = condition.column
        scale, steps = self._scales[j][0], self._steps_beside(j, partner)
        rest = np.zeros(len(condition.holds), bool)
        rest[scale] = ~condition.holds[scale]
        for holds in condition.holds, rest[self._columns[j].leaders]:
            sign = int(np.diff(holds[scale].astype(int)) @ steps)
            if holds.any():
                yield Slots(j, holds), sign

    def _list_runs(self) -> None:
        lineups, tables, wishes = self._lineups, self._tables, self._wishes
        starts = np.cumsum([0, *map(len, lineups)])
        owners = np.repeat(np.arange(len(tables)), [table.shape[1] for table in tables])
        firsts, stops, self.signs = np.concatenate(tables, axis=1)
        ends = firsts + starts[owners], stops + starts[owners]
        self.runs = Runs(np.concatenate(lineups), starts, owners, *ends)
        is_directed = np.isin(owners, [j for j, way in wishes.directions.items() if way])
        self._stands_for_column = ~is_directed | (self.signs != 0)

    def line(self, run: int) -> Line:
        runs, column = self.runs, int(self.runs.columns[run])
        holds = np.zeros(runs.starts[column + 1] - runs.starts[column] - 1, bool)
        holds[runs.lineup[runs.firsts[run] : runs.stops[run]]] = True
        anchors = []
        if column >= len(self._columns):
            anchor, column = self._anchors[column - len(self._columns)]
            anchors = [anchor]
        return Line([*anchors, Slots(column, holds[self._columns[column].leaders])], run)

    def meeting_requirement(self, column: int) -> Flags:
        """Mark the runs that put a column on the card. With a direction, only a cut does."""
        marked: Flags = (self.runs.columns == column) & self._stands_for_column
        return marked

    def allowed(self, lines: Sequence[Line], chosen: Ints) -> tuple[Flags, Flags]:
        """Mark which of the chosen runs may be added, and which may replace each line."""
        crossing = np.zeros((len(chosen), len(lines)), bool)
        columns = self.runs.columns[chosen]
        for place, line in enumerate(lines):
            if len(line.conditions) == 1 and len(own := (columns == line.column).nonzero()[0]):
                crossing[own, place] = self._crosses(line.conditions[0], chosen[own])
        n_crossed = crossing.sum(axis=1)
        replaces = crossing == n_crossed[:, None]
        replaces[:, : len(self._wishes.lines)] = False
        for column in self._wishes.required:
            meets = self.meeting_requirement(column)
            places = [
                place
                for place, line in enumerate(lines)
                if line.column == column and (line.run is None or meets[line.run])
            ]
            if len(places) == 1:
                replaces[:, places[0]] &= meets[chosen]
        return (n_crossed == 0) & (len(lines) < self._wishes.max_rules), replaces

    def signs_hold(self, lines: Sequence[Line], points: Floats | Ints) -> bool:
        """Whether every column to which the search added a line keeps its directions."""
        searched = {line.column for line in lines if line.run is not None}
        return all(
            points[i] * (self._own_signs[i] if line.run is None else self.signs[line.run]) >= 0
            for i, line in enumerate(lines)
            if line.column in searched
        )

    def _crosses(self, condition: Slots, chosen: Ints) -> Flags:
        """Mark the runs that share some slots with a condition, where neither has all of them."""
        start, stop = self.runs.starts[condition.column : condition.column + 2]
        inside = np.zeros(stop - start, np.int64)
        condition.holds[self.runs.lineup[start : stop - 1]].cumsum(out=inside[1:])
        firsts, stops = self.runs.firsts[chosen] - start, self.runs.stops[chosen] - start
        common = inside[stops] - inside[firsts]
        column = self._columns[condition.column]
        in_use = inside[len(column.scale) + len(column.lone)]
        crosses: Flags = (common > 0) & (common < np.minimum(stops - firsts, in_use))
        return crosses

    def _fit_in_own_lines(self, column: int, scale: Ints, steps: Ints) -> bool:
        """Note the signs that the owner's lines on a column need, and say if they can have them."""
        for i, line in enumerate(self._wishes.lines):
            if line.column == column and len(line.conditions) == 1:
                needed = set(np.diff(line.conditions[0].holds[scale].astype(int)) * steps)
                needed = (needed | {np.sign(line.locked)}) - {0}
                if len(needed) > 1:
                    return False
                self._own_signs[i] = sum(needed)
        return True


def _lineup(column: Column, scale: Ints) -> Ints:
    """Line up the scale, the slots that stand alone, the unusable ones, and a spare place."""
    unusable = np.ones(len(column.sizes) + 1, bool)
    unusable[scale] = unusable[column.lone] = False
    return np.concatenate([scale, column.lone, unusable.nonzero()[0]])


def _possible_runs(column: Column, scale: Ints, steps: Ints, both_sides: bool = False) -> Ints:
    """Return three rows: where each run starts and stops in the lineup, and its sign."""
    n, n_lone = len(scale), len(column.lone)
    cuts = np.arange(1, n)
    below, above = np.array([0 * cuts, cuts, -steps]), np.array([cuts, 0 * cuts + n, steps])
    if not (n_lone or both_sides):  # either side of a cut says the same, so say it of the smaller
        sizes = column.sizes[scale]
        tables = [np.where(sizes.cumsum()[:-1] <= sizes.sum() / 2, below, above)]
    else:
        lone = np.arange(n, n + n_lone)
        tables = [below, above, np.array([lone, lone + 1, 0 * lone])]
        tables += [np.array([[0], [n], [0]])] * (n > 0 and n_lone > 1)
    if not steps.all():
        first, last = np.triu(steps[:, None] != steps).nonzero()
        tables.append(np.array([first + 1, last + 1, np.sign(steps[first] - steps[last])]))
    return np.concatenate(tables, axis=1)


def _borne_out(runs: Ints, sizes: Floats, effect: Floats) -> Flags:
    """Mark the runs whose sign holds on the scale itself, and not only against special values."""
    firsts, stops, signs = runs
    excess = np.append(0, (sizes * (effect - sizes @ effect / (sizes.sum() or 1))).cumsum())
    inside = excess.take(stops, mode="clip") - excess.take(firsts, mode="clip")
    holds: Flags = signs * inside >= 0
    return holds
