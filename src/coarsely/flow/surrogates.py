"""Surrogates: the same series, rearranged so that no information can flow between them.

Every random choice is made before the work is shared out, so results never depend on the workers.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple, TypeVar

import numpy as np

from coarsely.core.checks import check_int, refuse
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_SURROGATES
from coarsely.core.progress import listener, track
from coarsely.core.tasks import map_tasks
from coarsely.core.threads import spans
from coarsely.core.types import Flags, Floats, Ints
from coarsely.counts.states import Digit
from coarsely.flow.coding import Symbols
from coarsely.flow.embedding import Embedding, Windows
from coarsely.flow.rescoring import ROUNDING, Context

Item = TypeVar("Item")
Result = TypeVar("Result")

_LANES = 256
_GOLDEN = (math.sqrt(5) - 1) / 2


class Tape(NamedTuple):
    """Some surrogates: in lane k, a window takes the source of window `make()[start + k]`."""

    make: Callable[[], Ints]
    kept: Flags
    """Which lanes count."""

    def measure(self, context: Context, sources: Sequence[Digit]) -> Floats:
        windows = self.make()
        lanes = [context.along(source.at(windows), len(self.kept)) for source in sources]
        return np.array(lanes)[:, self.kept]


@dataclass(frozen=True)
class Null:
    """The tapes, and where each window starts on them."""

    starts: Ints
    tapes: Sequence[Tape]

    def first(self, n_surrogates: int) -> "Null":
        tapes = []
        for make, kept in self.tapes:
            if n_surrogates > 0 and kept.any():
                tapes.append(Tape(make, kept[: kept.nonzero()[0][:n_surrogates][-1] + 1]))
                n_surrogates -= int(kept.sum())
        return Null(self.starts, tapes)

    def measure(self, context: Context, sources: Sequence[Digit]) -> Floats:
        """Return a row of surrogate values for each source. All sources move together."""
        return np.hstack([tape.measure(context, sources) for tape in self.tapes])


def circular_shifts(windows: Windows, n_surrogates: int, seed: int) -> Null:
    """Rotate the source within each trial, which keeps the memory of both series.

    Successive surrogates turn by about the golden section of the trial, from a random start. That
    spreads them evenly, and with the windows listed in steps of that turn they are adjacent lanes.
    """
    rng = np.random.default_rng(seed)
    sizes = windows.per_trial
    sizes = sizes[sizes > 0]
    turns = np.array([_golden_turn(size) for size in sizes.tolist()])
    n_lanes = _LANES if len(sizes) == 1 else int(min(_LANES, sizes.max()))
    trial = np.repeat(np.arange(len(sizes)), sizes + n_lanes)
    place = np.arange(len(trial)) - (np.cumsum(sizes + n_lanes) - sizes - n_lanes)[trial]
    firsts = (np.cumsum(sizes) - sizes)[trial]

    def tape(offsets: Ints) -> Ints:
        return np.asarray(firsts + (place + offsets[trial]) * turns[trial] % sizes[trial])

    starts = np.empty(len(windows), np.int64)
    first_lap = place < sizes[trial]
    starts[tape(0 * sizes)[first_lap]] = first_lap.nonzero()[0]

    # A slight shift leaves a real coupling in place, so it is no sample of the null.
    slight = np.minimum(np.maximum(2 * windows.reach + 2, sizes // 400), sizes // 8)
    tolerated = min(0.05 + 2 * (2 * slight + 1).sum() / len(windows), 0.99)
    too_few = len(sizes) == 1 and n_surrogates > sizes[0] - 2 * slight[0] - 1
    tapes, offsets, n_kept = [], rng.integers(sizes), 0
    while n_kept < n_surrogates:
        shifts = (offsets + np.arange(n_lanes)[:, None]) * turns % sizes
        is_slight = np.minimum(shifts, sizes - shifts) <= slight
        kept = (is_slight * sizes).sum(axis=1) <= tolerated * len(windows)
        if too_few or sizes.max() < 3:
            # Shifts must repeat. So does the series as it is, or p would be finer than they allow.
            kept |= ~shifts.any(axis=1)
        tapes.append(Tape(partial(tape, offsets), kept))
        offsets = offsets + n_lanes if len(sizes) == 1 else rng.integers(sizes)
        n_kept += int(kept.sum())
    return Null(starts, tapes).first(n_surrogates)


def trial_shuffles(windows: Windows, n_surrogates: int, seed: int) -> Null:
    """Give each trial the source of another, at the same time since the trial began."""
    if np.count_nonzero(windows.per_trial) < 2:
        raise InputError(
            "surrogates='trials' needs several trials: an array of trials x rows x columns, or a "
            "list of tables. For one recording use surrogates='shift'."
        )
    lengths = windows.lengths
    trial = np.repeat(np.arange(len(lengths)), windows.per_trial)
    first_rows = np.cumsum(lengths) - lengths
    time = windows.rows - first_rows[trial]
    n_times = len(windows) // len(lengths)
    if (windows.per_trial == n_times).all() and (time.reshape(-1, n_times) == time[:n_times]).all():
        return _whole_trial_shuffles(len(lengths), n_times, n_surrogates, seed)
    window_at = np.full(lengths.sum() + 1, -1)
    window_at[windows.rows] = np.arange(len(windows))

    def tape(replicate: int) -> Ints:
        partner = np.random.default_rng([seed, replicate]).permutation(len(lengths))
        donors, waiting, other = np.empty_like(trial), np.arange(len(trial)), trial
        while len(waiting):  # a trial with no window at that time passes on to its own partner
            other, at = partner[other], time[waiting]
            found = window_at[np.where(at < lengths[other], first_rows[other] + at, -1)]
            donors[waiting] = found
            waiting, other = waiting[found < 0], other[found < 0]
        return donors

    one_lane = np.ones(1, np.bool_)
    tapes = [Tape(partial(tape, replicate), one_lane) for replicate in range(n_surrogates)]
    return Null(np.arange(len(windows)), tapes)


def _whole_trial_shuffles(n_trials: int, n_times: int, n_surrogates: int, seed: int) -> Null:
    """Where all trials have the same windows, each rotation of a random order is a lane."""
    n_lanes, times = min(n_trials, _LANES), np.arange(n_times)

    def tape(number: int) -> Ints:
        order = np.random.default_rng([seed, number]).permutation(n_trials)
        return np.add.outer(times, np.resize(order, n_trials + n_lanes) * n_times).ravel()

    starts = np.add.outer(np.arange(n_trials), times * (n_trials + n_lanes)).ravel()
    every = np.ones(n_lanes, np.bool_)
    tapes = [Tape(partial(tape, i), every) for i in range(math.ceil(n_surrogates / n_lanes))]
    return Null(starts, tapes).first(n_surrogates)


NULLS = {"shift": circular_shifts, "trials": trial_shuffles}


def source_null(
    embedding: Embedding,
    symbols: Symbols,
    lengths: Ints,
    kind: str,
    n_surrogates: int,
    seed: int,
    n_jobs: int | None,
) -> Floats:
    """Return the information in each surrogate of the embedding's source."""
    windows = embedding.windows(symbols, lengths)
    null = NULLS[kind](windows, n_surrogates, seed)
    given, present = windows.state(embedding.given), windows.state(embedding.present)
    context = Context(given, present, null.starts)
    sources = [windows.state(embedding.source)]
    work = len(windows) * len(null.tapes) * min(sources[0].radix, 64) / 4
    parts = spread(lambda tape: tape.measure(context, sources)[0], null.tapes, n_jobs, work)
    return np.concatenate(parts)


def p_values(observed: Any, null: Floats) -> Floats:
    """Return (b + 1) / (n + 1), where b of the n surrogates along the last axis are no smaller."""
    reached = (null >= np.asarray(observed)[..., None] - ROUNDING).sum(axis=-1)
    return np.asarray((reached + 1) / (null.shape[-1] + 1))


class Search(NamedTuple):
    """Several candidates, each judged against the best of all of them in every surrogate."""

    values: Floats
    null: Floats

    @property
    def effective(self) -> Floats:
        return np.asarray(self.values - self.null.mean(axis=1))

    @property
    def scores(self) -> Floats:
        """Each candidate's value, then its surrogates, in units of its own spread."""
        excess = np.column_stack([self.values, self.null]) - self.null.mean(axis=1, keepdims=True)
        excess[np.abs(excess) < ROUNDING] = 0.0
        return np.asarray(excess / self._spreads[:, None])

    @property
    def p_values(self) -> Floats:
        scores = self.scores
        return p_values(scores[:, 0], scores[:, 1:].max(axis=0))

    def levels(self, share: float) -> Floats:
        """Return the value at which each candidate would beat this share of the surrogates."""
        score = np.quantile(self.scores[:, 1:].max(axis=0), share, method="higher")
        return np.asarray(self.null.mean(axis=1) + score * self._spreads)

    @property
    def _spreads(self) -> Floats:
        return np.asarray(np.maximum(self.null.std(axis=1), 1e-9))


def spread(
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


def draw_seed(random_state: Any) -> int:
    """Return the one seed from which every surrogate's own is derived."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**63))
    if isinstance(random_state, bool) or not isinstance(random_state, Integral) or random_state < 0:
        refuse("random_state", "None, an integer of at least 0 or a generator", random_state)
    return int(random_state)


def _golden_turn(size: int) -> int:
    """Return a turn that visits every shift before it repeats one."""
    turn = round(size * _GOLDEN)
    while math.gcd(turn, size) != 1:
        turn += 1
    return turn
