"""Measure I(source; present | given) of symbols, for many surrogates at once.

The windows are sorted once into cells of one given state and one present. The lanes of a tape (see
`flow.surrogates`) lie side by side, so one vector instruction counts a window into 32 surrogates.

With f(n) = n log n, N times the information is
`sum f(given, present, source) - sum f(given, source) - sum f(given, present) + sum f(given)`,
and only the first two sums change from lane to lane.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from coarsely.core.kernels import kernel
from coarsely.core.threads import spans
from coarsely.core.types import Bytes, Codes, Floats, Ints
from coarsely.counts.states import Factor, joint
from coarsely.flow.significance import ROUNDING
from coarsely.flow.surrogates import Tape

_STEPS_PER_CALL = 100_000_000  # keeps a kernel call short enough for Ctrl-C


class SortedWindows:
    """The windows, sorted by their given state and present, ready to measure any source."""

    def __init__(self, given: Factor, present: Factor) -> None:
        self.n_windows = len(present.codes)
        cells = joint([given, present], self.n_windows)
        self.order = cells.order()
        in_cells, in_groups = np.bincount(cells.codes), np.bincount(given.codes)
        self.bounds = np.append(0, np.cumsum(in_cells))
        self.groups = self.bounds.searchsorted(np.append(0, np.cumsum(in_groups)))
        counts = np.arange(in_groups.max() + 1.0)
        self.f = counts * np.log(np.maximum(counts, 1))
        self.constant = self.f[in_groups].sum() - self.f[in_cells].sum()

    def information(self, source: Factor) -> float:
        """Measure the source as it was recorded."""
        return float(self._measure(self.order, source, 1)[0])

    def along(self, tape: Tape, starts: Ints, sources: Sequence[Factor]) -> Floats:
        """Measure each source in each lane. `starts` lists the windows as `order` does."""
        donors = tape.donors()
        return np.array([self._measure(starts, each.at(donors), tape.n_lanes) for each in sources])

    def _measure(self, starts: Ints, tape: Factor, n_lanes: int) -> Floats:
        # The cost of a lane, in windows counted one by one.
        steps = tape.radix * (self.n_windows // min(4 * n_lanes, 128) + len(self.bounds)) // 2
        side_by_side = n_lanes > 1 and tape.radix <= 256 and steps < self.n_windows
        add: Callable[..., None] = _add_side_by_side if side_by_side else _add_one_by_one
        codes = tape.codes.astype(np.uint8 if side_by_side else np.int32)
        steps = max(steps, 1) if side_by_side else self.n_windows
        sums = np.full(n_lanes, self.constant)
        for lanes in spans(n_lanes, max(1, _STEPS_PER_CALL // steps)):
            layout = starts, self.bounds, self.groups
            add(layout, codes[lanes.start :], tape.radix, self.f, sums[lanes])
        sums /= self.n_windows
        sums[sums < ROUNDING] = 0.0
        return sums


@kernel
def _add_one_by_one(
    layout: tuple[Ints, Ints, Ints], tape: Codes, radix: int, f: Floats, sums: Floats
) -> None:
    """Take time in proportion to the windows, however many states there are."""
    starts, bounds, groups = layout
    in_cell, in_group = np.zeros(radix, np.uint32), np.zeros(radix, np.uint32)
    cell_states, group_states = np.empty(radix + 1, np.uint32), np.empty(radix + 1, np.uint32)
    for lane in range(len(sums)):
        states, total = tape[lane:], 0.0
        for group in range(len(groups) - 1):
            if groups[group + 1] - groups[group] < 2:
                continue  # with one present, both sums gain the same
            n_in_group = 0
            for cell in range(groups[group], groups[group + 1]):
                n_in_cell = 0
                for i in range(np.uint64(bounds[cell]), np.uint64(bounds[cell + 1])):
                    state = np.uint32(states[np.uint64(starts[i])])
                    cell_states[np.uint64(n_in_cell)] = state
                    n_in_cell += in_cell[state] == 0
                    in_cell[state] += 1
                for j in range(n_in_cell):
                    state = cell_states[j]
                    group_states[np.uint64(n_in_group)] = state
                    n_in_group += in_group[state] == 0
                    in_group[state] += in_cell[state]
                    total += f[in_cell[state]]
                    in_cell[state] = 0
            for j in range(n_in_group):
                total -= f[in_group[group_states[j]]]
                in_group[group_states[j]] = 0
        sums[lane] += total


@kernel
def _add_side_by_side(
    layout: tuple[Ints, Ints, Ints], tape: Bytes, radix: int, f: Floats, sums: Floats
) -> None:
    """Count one state at a time into all lanes. The last state has what the others leave."""
    starts, bounds, groups = layout
    n_lanes = len(sums)
    in_group = np.zeros((radix, n_lanes), np.uint32)
    in_cell, left = np.empty(n_lanes, np.uint32), np.empty(n_lanes, np.uint32)
    matches = np.empty(n_lanes, np.uint8)
    for group in range(len(groups) - 1):
        if groups[group + 1] - groups[group] < 2:
            continue
        for cell in range(groups[group], groups[group + 1]):
            start, stop = bounds[cell], bounds[cell + 1]
            for k in range(n_lanes):
                left[k] = stop - start
            for state in range(radix):
                is_last = state == radix - 1
                for k in range(n_lanes):
                    in_cell[k] = left[k] if is_last else 0
                for first in range(start, start if is_last else stop, 252):  # a byte counts to 255
                    _match(starts[first : min(first + 252, stop)], tape, np.uint8(state), matches)
                    for k in range(n_lanes):
                        in_cell[k] += matches[k]
                for k in range(n_lanes):
                    left[k] -= in_cell[k]
                    in_group[state, k] += in_cell[k]
                for k in range(n_lanes):
                    sums[k] += f[in_cell[k]]
        for state in range(radix):
            for k in range(n_lanes):
                sums[k] -= f[in_group[state, k]]
                in_group[state, k] = 0


@kernel
def _match(starts: Ints, tape: Bytes, state: Any, matches: Bytes) -> None:
    """Count in each lane the windows that read `state`, four at a time."""
    n_lanes, n_fours = np.uint64(len(matches)), len(starts) // 4 * 4
    for k in range(n_lanes):
        matches[k] = 0
    for i in range(0, n_fours, 4):
        a, b = np.uint64(starts[i]), np.uint64(starts[i + 1])
        c, d = np.uint64(starts[i + 2]), np.uint64(starts[i + 3])
        for k in range(n_lanes):
            pair = (tape[a + k] == state) + (tape[b + k] == state)
            matches[k] += pair + (tape[c + k] == state) + (tape[d + k] == state)
    for i in range(n_fours, len(starts)):
        a = np.uint64(starts[i])
        for k in range(n_lanes):
            matches[k] += tape[a + k] == state
