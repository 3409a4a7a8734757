"""Surrogates: the same windows, with the source moved so that no information can flow from it.

A surrogate is a permutation that gives each window the source of a donor window. Surrogates come in
tapes: in lane k of a tape, a window's donor is `tape[start + k]`. The lanes of a window lie side by
side in memory, so a measure can work on many surrogates with one vector instruction.

Every random choice follows from the seed and the tape's number, never from the workers.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from coarsely.core.checks import as_seed, check_choice, check_int, refuse
from coarsely.core.errors import InputError
from coarsely.core.kernels import kernel
from coarsely.core.limits import MAX_SURROGATES
from coarsely.core.progress import listener, track
from coarsely.core.tasks import map_tasks
from coarsely.core.threads import check_jobs, spans
from coarsely.core.types import Floats, Ints
from coarsely.counts.states import Factor, joint
from coarsely.flow.embedding import Windows
from coarsely.flow.steadiness import Rhythm

Item = TypeVar("Item")
Result = TypeVar("Result")
Kind: TypeAlias = Literal["shift", "trials"]
Season: TypeAlias = int | Literal["auto"] | None

_LANES = 256
_GOLDEN = (math.sqrt(5) - 1) / 2
_FEW_RINGS = 8
_SHORT_BLOCK = 6
_FEWEST_TURNS = 4
_VARIETY = 1000
"""With this many possible surrogates for each one drawn, hardly any is the original."""


class Tape(NamedTuple):
    """Some surrogates. `donors` makes their tape, which is too large to keep for all at once."""

    donors: Callable[[], Ints]
    n_lanes: int
    kept: slice | Ints = slice(None)
    """The lanes that count as surrogates."""


class Permutations(NamedTuple):
    """The tapes of all surrogates, and where each window starts on any of them."""

    starts: Ints
    tapes: Sequence[Tape]
    rings: Factor
    """The groups of windows within which the source moves."""


@dataclass(frozen=True)
class Surrogates:
    """How a test draws its surrogates."""

    count: int
    seed: int
    kind: Kind = "shift"
    season: Season = "auto"
    n_jobs: int | None = None

    @classmethod
    def checked(
        cls, count: Any, random_state: Any, kind: Any, season: Any, n_jobs: Any
    ) -> "Surrogates":
        """Check a user's parameters. The seed is drawn even for a count of 0."""
        check_choice("surrogates", kind, ("shift", "trials"))
        check_jobs(n_jobs)
        if isinstance(season, str) and season != "auto":
            refuse("season", "'auto', None, or the length of a cycle in rows", season)
        if season is not None and not isinstance(season, str):
            season = check_int("season", season, 1)
        return cls(check_surrogates(count), as_seed(random_state), kind, season, n_jobs)

    def draw(self, windows: Windows, rhythm: Rhythm, strata: Factor | None = None) -> Permutations:
        """Draw the permutations. With `strata`, a window's donor is always of its own stratum."""
        if self.kind == "trials":
            return _exchanges(windows, strata, self.count, self.seed)
        blocks = _blocks(windows, rhythm, self.count)
        units = blocks if strata is None else joint([blocks, strata], len(windows))
        return _rotations(windows, units, rhythm.period, self.count, self.seed)

    def run(self, measure: Callable[[Tape], Floats], tapes: Sequence[Tape], work: float) -> Floats:
        """Measure each tape, as a row of lanes for each source, and join the lanes that count."""
        lanes = run_tasks(lambda tape: measure(tape)[:, tape.kept], tapes, self.n_jobs, work)
        return np.hstack(lanes)


def _blocks(windows: Windows, rhythm: Rhythm, n_surrogates: int) -> Factor:
    """Cut the trials into the blocks within which the source rotates.

    Long blocks keep the source's memory best, so there are only as many as it takes to have
    enough different surrogates. Under a drift they are short, which keeps the drift in place.
    """
    sizes, period = windows.per_trial[windows.per_trial > 0], rhythm.period
    needed, cuts = math.log(_VARIETY * n_surrogates), np.ones_like(sizes)
    if rhythm.drifts:
        cuts = np.maximum(sizes // max(_SHORT_BLOCK, _FEWEST_TURNS * period), 1)
    while True:
        variety = (cuts * np.log(np.maximum(sizes / (cuts * period), 1))).sum()
        can_split = sizes >= (cuts + 1) * period * _FEWEST_TURNS
        if variety >= needed or not can_split.any():
            break
        cuts += can_split
    counts, sizes = cuts.repeat(cuts), sizes.repeat(cuts)
    place = np.arange(len(counts)) - (np.cumsum(cuts) - cuts).repeat(cuts)
    lengths = (place + 1) * sizes // counts - place * sizes // counts
    blocks = Factor(np.arange(len(lengths), dtype=np.int32).repeat(lengths), len(lengths))
    if variety >= needed or period == 1:
        return blocks
    n_arcs = min(math.ceil(needed / max(variety, 0.1)), period)  # few cycles: cut those up too
    return joint([blocks, Factor(windows.times % period * n_arcs // period, n_arcs)], len(windows))


def _rotations(windows: Windows, units: Factor, period: int, count: int, seed: int) -> Permutations:
    """Rotate the source within each unit by a random share of its length, in whole cycles.

    The windows of one unit and one phase of the cycle make a ring. From lane to lane, a ring turns
    on by about the golden section of its length, which spreads the lanes evenly around it, or
    else by one cycle.
    """
    rings = units
    if period > 1:
        rings = joint([units, Factor(windows.times % period, period)], len(windows))
    members, sizes = rings.order(), np.bincount(rings.codes)
    unit_of_ring = units.codes[members[np.cumsum(sizes) - sizes]]
    n_lanes = min(_LANES, count + _FEW_RINGS, len(windows) // len(sizes))
    # The phases of a unit must turn together, though their rings may differ in length.
    steps = _golden_steps(sizes) if period == 1 else np.minimum(sizes - 1, 1)

    def offsets(number: int) -> Ints:
        shares = np.random.default_rng([seed, number]).random(units.radix)[unit_of_ring]
        return np.asarray(shares * sizes, np.int64)

    def tape(number: int) -> Ints:
        return _unroll(members, sizes, steps, offsets(number), n_lanes - 1)

    starts = np.empty_like(members)
    laps = np.arange(len(members)) + (np.arange(len(sizes)) * (n_lanes - 1)).repeat(sizes)
    starts[_unroll(members, sizes, steps, 0 * sizes, 0)] = laps
    if len(sizes) > _FEW_RINGS or period > 1:
        return Permutations(starts, _tapes(tape, n_lanes, count), rings)
    # A slight turn of a long ring only moves a real link to another lag, where a search finds it.
    slight, tapes = np.minimum(windows.reach, sizes // 100 - 1), list[Tape]()
    for number in itertools.count():
        turns = (offsets(number) + np.arange(n_lanes)[:, None] * steps) % sizes
        kept = np.flatnonzero((np.minimum(turns, sizes - turns) > slight).all(axis=1))[:count]
        if len(kept):
            tapes.append(Tape(partial(tape, number), int(kept[-1]) + 1, kept))
        if not (count := count - len(kept)):
            break
    return Permutations(starts, tapes, rings)


def _golden_steps(sizes: Ints) -> Ints:
    """Return for each ring a step that visits every place before it repeats one."""
    steps = np.rint(sizes * _GOLDEN).astype(np.int64)
    while (repeats := np.gcd(steps, sizes) > 1).any():
        steps += repeats
    return np.asarray(steps)


@kernel
def _unroll(members: Ints, sizes: Ints, steps: Ints, offsets: Ints, extra: int) -> Ints:
    """List each ring's members in its steps, from its offset, for one lap and `extra` steps."""
    tape = np.empty(len(members) + extra * len(sizes), np.int64)
    first = filled = 0
    for ring in range(len(sizes)):
        size, step, place = sizes[ring], steps[ring], offsets[ring]
        for i in range(filled, filled + size + extra):
            tape[np.uint64(i)] = members[np.uint64(first + place)]
            place += step if place + step < size else step - size
        first, filled = first + size, filled + size + extra
    return tape


def _exchanges(windows: Windows, strata: Factor | None, count: int, seed: int) -> Permutations:
    """Give each trial the source of another, at the same time since the trial began."""
    if np.count_nonzero(windows.per_trial) < 2:
        raise InputError(
            "surrogates='trials' needs several trials: an array of trials x rows x columns, or a "
            "list of tables. For one recording use surrogates='shift'."
        )
    lengths, times = windows.lengths, windows.times
    n_times = len(windows) // len(lengths)
    is_even = (windows.per_trial == n_times).all()
    if strata is None and is_even and (times.reshape(-1, n_times) == times[:n_times]).all():
        return _whole_exchanges(len(lengths), n_times, count, seed)
    trial = np.repeat(np.arange(len(lengths)), windows.per_trial)
    moments = Factor(times, int(lengths.max()))
    rings = joint([moments] if strata is None else [moments, strata], len(windows))
    sizes, firsts = np.bincount(rings.codes), np.cumsum(lengths) - lengths
    window_at = np.full(lengths.sum() + 1, -1)
    window_at[windows.rows] = np.arange(len(windows))
    movable = np.flatnonzero(sizes[rings.codes] > 1)

    def tape(number: int) -> Ints:
        partner = np.random.default_rng([seed, number]).permutation(len(lengths))
        donors, waiting, other = np.arange(len(trial)), movable, trial[movable]
        while len(waiting):  # a trial with no such window passes on to its own partner
            other, at = partner[other], times[waiting]
            found = window_at[np.where(at < lengths[other], firsts[other] + at, -1)]
            donors[waiting] = found
            lacking = (found < 0) | (rings.codes[found] != rings.codes[waiting])
            waiting, other = waiting[lacking], other[lacking]
        return donors

    return Permutations(np.arange(len(windows)), _tapes(tape, 1, count), rings)


def _whole_exchanges(n_trials: int, n_times: int, count: int, seed: int) -> Permutations:
    """Where all trials have the same windows, each rotation of a random order is a lane."""
    n_lanes, times = min(n_trials, _LANES), np.arange(n_times)

    def tape(number: int) -> Ints:
        order = np.random.default_rng([seed, number]).permutation(n_trials)
        return np.add.outer(times, np.resize(order, n_trials + n_lanes) * n_times).ravel()

    starts = np.add.outer(np.arange(n_trials), times * (n_trials + n_lanes)).ravel()
    rings = Factor(np.tile(times, n_trials), n_times)
    return Permutations(starts, _tapes(tape, n_lanes, count), rings)


def _tapes(make: Callable[[int], Ints], n_lanes: int, count: int) -> list[Tape]:
    lanes = enumerate(spans(count, n_lanes))
    return [Tape(partial(make, number), span.stop - span.start) for number, span in lanes]


def shuffled_rows(lengths: Ints, movable: Ints, seed: int, batch: slice) -> Ints:
    """Return an order of all rows for each surrogate of a batch, shuffled within each trial."""
    shape = batch.stop - batch.start, len(movable)
    draws = np.random.default_rng([seed, batch.start]).random(shape)
    return _shuffle(int(lengths.sum()), movable, movable.searchsorted(np.cumsum(lengths)), draws)


@kernel
def _shuffle(n_rows: int, rows: Ints, ends: Ints, draws: Floats) -> Ints:
    """Return an order for each row of draws: Fisher and Yates' shuffle of each trial's `rows`."""
    orders = np.empty((len(draws), n_rows), np.int64)
    for k in range(len(draws)):
        order, start = orders[k], 0
        for i in range(n_rows):
            order[i] = i
        for end in ends:
            for i in range(start, end):
                other = np.uint64(start + int(draws[k, i] * (i - start + 1)))
                here, there = np.uint64(rows[i]), np.uint64(rows[other])
                order[here], order[there] = order[there], order[here]
            start = end
    return orders


def run_tasks(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    work: float,
    description: str = "Surrogates",
) -> list[Result]:
    """Run tasks on threads or a cluster, in batches if a progress bar is counting them."""
    batches = spans(len(items), max(8, len(items) // 20) if listener.get() else len(items))
    return [
        result
        for batch in track(batches, description, len(batches))
        for result in map_tasks(function, items[batch], n_jobs, work / len(batches))
    ]


def check_surrogates(n_surrogates: Any, least: int = 0) -> int:
    return check_int("n_surrogates", n_surrogates, least, MAX_SURROGATES)
