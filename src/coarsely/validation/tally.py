"""New rows, counted by level, total and outcome. Counts of separate rows add up."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_LEVELS, check_limit
from coarsely.core.parts import Several
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Codes, Floats, Ints
from coarsely.data.categories import factorize, level_text
from coarsely.data.columns import read_column, stored_kind
from coarsely.data.events import Event, find_label
from coarsely.data.frames import in_memory
from coarsely.data.levels import TRUTHS
from coarsely.data.outcome import Outcome
from coarsely.data.schema import listing
from coarsely.data.tabulated import MOST_CELLS
from coarsely.data.targets import as_vector, checked_weights, sort_labels
from coarsely.data.weighting import (
    Design,
    WeightingOption,
    WeightKind,
    WeightSummary,
    group_codes,
    summarize,
)
from coarsely.points.model import PointsModel
from coarsely.validation.drift import Bands
from coarsely.validation.frozen import Frozen, rows_of, sliceable
from coarsely.validation.intervals import Members, Sample

_CHUNK_ROWS, _STRIPE_ROWS = 65_536, 262_144
_EXACT_ROWS, _FINEST, _MOST_STEPS = 250_000, 1 / 256, 2**50
"""Past so many rows, a CALF model's totals are counted in steps of at most this, in log-odds."""


class NewRows(NamedTuple):
    """A table, and the columns that go with it."""

    X: Any
    y: Any
    sample_weight: Any = None
    groups: Any = None
    by: Any = None


class Cells(NamedTuple):
    """Sets of rows that are alike. With groups, each row is a cell by itself.

    `sums` has a row for the number of rows and, if they have weights, one each for the sum of the
    weights, of their squares and of their fourth powers.
    """

    levels: Array
    totals: Array
    events: Array
    sums: Floats
    groups: Array | None

    def merged(self, step: float, n_rows: int) -> "Cells":
        """Add up equal cells. In many rows, totals that are not whole are rounded to `step`."""
        is_whole = self.totals.dtype.kind == "i"
        if not len(self.totals) or (not is_whole and n_rows <= _EXACT_ROWS):
            return self
        steps = self.totals
        if not is_whole:
            steps = np.rint(np.clip(self.totals / step, -_MOST_STEPS, _MOST_STEPS)).astype(np.int64)
        if self.groups is not None:
            return self if is_whole else self._replace(totals=steps * step)
        n_levels = int(self.levels.max()) + 1
        places, keys = _distinct((steps * n_levels + self.levels) * 2 + self.events)
        steps, levels = np.divmod(keys // 2, n_levels)
        sums = np.array([np.bincount(places, each) for each in self.sums], np.float64)
        totals = steps if is_whole else steps * step
        return Cells(levels.astype(np.int16), totals, (keys % 2).astype(np.int8), sums, None)

    def only(self, chosen: Array) -> "Cells":
        return Cells._make(None if each is None else each.take(chosen, -1) for each in self)


@dataclass(frozen=True, eq=False)
class Tally:
    """What validation keeps of some rows.

    Attributes:
        levels: The values of `by`. None stands for a missing one, or for all rows without `by`.
        cells: The rows.
        binned: For each level, the weight in each bin that drift is measured on.
        weights: What decides the kind of the weights, if there are any.
        short_tables: Weighted rows themselves, while they are few: they may be a table of counts.
        has_by: Whether `by` was given.
        is_ordered: Whether its levels came in an order of their own.
        step: What totals that are not whole are rounded to, if the rows are many.
        n_rows: The number of rows.
    """

    levels: list[Any]
    cells: Cells
    binned: Floats
    weights: WeightSummary | None
    short_tables: list[tuple[Any, Outcome]]
    has_by: bool
    is_ordered: bool
    step: float
    n_rows: int

    @classmethod
    def joined(cls, parts: Sequence["Tally"]) -> "Tally":
        if len(parts) == 1:
            return parts[0]
        levels = list(dict.fromkeys(level for part in parts for level in part.levels))
        _check_levels(levels)
        binned, pieces = np.zeros((len(levels), parts[0].binned.shape[1])), []
        place_of = {level: place for place, level in enumerate(levels)}
        for part in parts:
            places = np.array([place_of[level] for level in part.levels], np.int16)
            np.add.at(binned, places, part.binned)
            pieces.append(part.cells._replace(levels=places.take(part.cells.levels)))
        fields = zip(*pieces, strict=True)
        cells = Cells._make(None if own[0] is None else np.concatenate(own, -1) for own in fields)
        summaries = [part.weights for part in parts if part.weights]
        weights = reduce(WeightSummary.merged, summaries) if summaries else None
        is_short = weights and weights.n_rows <= MOST_CELLS
        tables = [table for part in parts for table in part.short_tables] if is_short else []
        step, n_rows = parts[0].step, sum(part.n_rows for part in parts)
        cells = cells.merged(step, n_rows)
        by = parts[0].has_by, parts[0].is_ordered
        return cls(levels, cells, binned, weights, tables, *by, step, n_rows)

    def __add__(self, other: "Tally") -> "Tally":
        return self.joined([self, other])

    def weighed(self, option: WeightingOption) -> tuple["Tally", WeightKind | None]:
        """Decide what the weights are, and make `sums` those of independent units."""
        sums = self.cells.sums
        if not sums.any():
            raise InputError("There are no rows with any weight, so there is nothing to measure.")
        if self.weights is None:
            return self, None
        kind = self.weights.kind(option, Several(self.short_tables))
        if kind == "frequency":
            return replace(self, cells=self.cells._replace(sums=sums[1:2])), kind
        mean = sums[1].sum() / sums[0].sum()
        cells = self.cells._replace(sums=sums / mean ** np.array([[0], [1], [2], [4]]))
        return replace(self, cells=cells, binned=self.binned / mean), kind

    def by_level(self) -> Iterator[tuple[Any, Cells, Floats]]:
        """Yield each level that has rows, in order, with its cells and its row of `binned`."""
        order = np.argsort(self.cells.levels.astype(np.int16), kind="stable")
        sizes = np.bincount(self.cells.levels, minlength=len(self.levels))
        chosen = np.split(order, sizes.cumsum()[:-1])
        named = [place for place, level in enumerate(self.levels) if level is not None]
        missing = [place for place, level in enumerate(self.levels) if level is None]
        for place in (named if self.is_ordered else sort_labels(self.levels, named)) + missing:
            if sizes[place]:
                yield self.levels[place], self.cells.only(chosen[place]), self.binned[place]


def as_sample(cells: Cells, direction: int) -> Sample:
    """Lay out cells that were `weighed` by rising risk."""
    places, totals = _distinct(direction * cells.totals)
    slots = 2 * places + cells.events
    tables: list[Any] = [
        np.bincount(slots, each, 2 * len(totals)).reshape(-1, 2) for each in cells.sums
    ]
    rows, counts, squares, fourths = tables * (4 // len(tables))
    if cells.groups is None:
        return Sample(direction * totals, rows, counts, squares, fourths, float(rows.sum()))
    groups, names = _distinct(cells.groups)
    members = Members(groups, slots, cells.sums[min(1, len(tables) - 1)])
    return Sample(direction * totals, rows, counts, squares, fourths, len(names), members)


class Counter:
    """Scores rows and counts them, so few at a time that memory does not grow with them."""

    def __init__(self, frozen: Frozen) -> None:
        self.frozen = frozen
        self.bands = None if frozen.training is None else Bands(frozen)

    def __call__(self, rows: NewRows) -> Tally:
        X, n_rows = sliceable(rows.X)
        if rows.y is None:
            raise InputError("Give y, the outcome of each row. Without it, see coarsely.drift.")
        columns = [
            None if column is None else in_memory(as_vector(column, n_rows, name))
            for name, column in zip(rows._fields[1:], rows[1:], strict=True)
        ]

        def count(stripe: slice) -> Tally:
            chunks = spans(stripe.stop, _CHUNK_ROWS, stripe.start) or [stripe]
            pieces = (NewRows(*(rows_of(each, own) for each in (X, *columns))) for own in chunks)
            return Tally.joined([self._count(piece, n_rows) for piece in pieces])

        stripes = spans(n_rows, _STRIPE_ROWS) or [slice(0, 0)]
        return Tally.joined(map_threads(count, stripes, None, 4 * n_rows))

    def _count(self, rows: NewRows, n_all_rows: int) -> Tally:
        model, n_rows = self.frozen.model, len(rows.y)
        events = read_events(model.event, rows.y)
        codes, levels = (
            (np.zeros(n_rows, np.int32), [None]) if rows.by is None else level_codes(rows.by)
        )
        weights, summary, tables, sums = None, None, [], np.ones((1, n_rows))
        if rows.sample_weight is not None:
            weights = checked_weights(rows.sample_weight, n_rows)
            outcome = Outcome(2, events, weights)
            summary = summarize(Design(outcome, None))
            tables = [(rows.X, outcome)] if summary.n_rows <= MOST_CELLS else []
            sums = np.array([sums[0], weights, weights**2, np.square(weights**2)])
        X = self.frozen.prepared(rows.X)
        if self.bands is None:
            totals, binned = model.points(X), np.zeros((len(levels), 0))
        else:
            totals, binned = self.bands.score_and_count(X, Outcome(len(levels), codes, weights))
        groups = None if rows.groups is None else group_keys(rows.groups)
        cells = Cells(codes.astype(np.int16), totals, events.astype(np.int8), sums, groups)
        if weights is not None and not weights.all():
            cells = cells.only(weights.nonzero()[0])
        step = _total_step(model)
        cells = cells.merged(step, n_all_rows)
        by = rows.by is not None, bool(_declared_order(rows.by))
        return Tally(levels, cells, binned, summary, tables, *by, step, n_rows)


def read_events(event: Event, y: Any) -> Codes:
    """Mark the events with 1. A label may differ from the model's in letter case or in type."""
    codes, labels = _factorize(y)
    if len(codes) and codes.min() < 0:
        raise InputError("The target is missing (NaN) in some rows. Drop those, or fill them in.")
    other = event.classes[1 - event.position]
    is_against_rest = other == f"not {level_text(event.label)}"
    truths = list(map(_truth, event.classes))
    marks, unknown = np.zeros(len(labels), np.int32), []
    for code in np.flatnonzero(np.bincount(codes)).tolist():
        place = find_label(event.classes, labels[code])
        if place is None and set(truths) == {False, True} and _truth(labels[code]) is not None:
            place = truths.index(_truth(labels[code]))
        marks[code] = place == event.position
        if place is None and not is_against_rest:
            unknown.append(level_text(labels[code]))
            if len(unknown) > 3:
                break
    if unknown:
        raise InputError(
            f"The target has labels that the model does not know, such as {listing(unknown)}. It "
            f"was fitted on {level_text(event.label)!r} (the event) and {level_text(other)!r}. "
            "Recode the labels to those two, or leave out the other rows."
        )
    return marks.take(codes)


def _truth(label: Any) -> Any:
    """Read yes and no, or T and F, as Booleans. Any other label gives None."""
    return TRUTHS.get(level_text(label).strip().lower())


def level_codes(column: Any) -> tuple[Codes, list[Any]]:
    """Code the levels of `by`. Dates count by calendar month."""
    wrapped = in_memory(column)
    if stored_kind(wrapped.dtype) == "date":
        if getattr(wrapped.dtype, "time_zone", None):
            wrapped = wrapped.dt.replace_time_zone(None)  # the month on the local calendar
        days: Any = read_column(wrapped, "by")[1]
        codes, values = factorize(np.floor(days))
        values = np.array(values, np.int64).astype("M8[D]").astype("M8[M]").astype(str).tolist()
    else:
        codes, values = _factorize(column)
        values = [f"{own:%Y-%m}" if isinstance(own, datetime.date) else own for own in values]
    values.append(None)  # where the code -1 points
    used = np.flatnonzero(np.bincount(codes.astype(np.intp) + 1)) - 1
    places = np.zeros(len(values), np.int32)
    levels = {level: place for place, level in enumerate(_declared_order(column))}
    places[used] = [levels.setdefault(values[code], len(levels)) for code in used.tolist()]
    _check_levels(list(levels))
    return places.take(codes), list(levels) or [None]


def _declared_order(column: Any) -> list[Any]:
    """Return the levels of an ordered categorical, such as Jan, Feb, Mar."""
    dtype: Any = getattr(column, "dtype", None)
    is_ordered = getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum"
    return list(dtype.categories) if is_ordered else []


def _factorize(column: Any) -> tuple[Array, list[Any]]:
    is_plain = nw.dependencies.is_pandas_series(column) and isinstance(column.dtype, np.dtype)
    return factorize(column.to_numpy() if is_plain and column.dtype.kind in "biu" else column)


def _check_levels(levels: list[Any]) -> None:
    remedy = "Give a column of a few groups, or of dates, or cut it into bands first."
    check_limit("The number of levels of by", len(levels), MAX_LEVELS, remedy)


def group_keys(groups: Any) -> Ints:
    """Hash the groups' names, so that a group has one key in every part of the table."""
    import polars as pl

    codes, names = group_codes(groups)
    texts = pl.Series(list(map(level_text, names)), dtype=pl.String)
    keys: Ints = texts.hash().to_numpy().view(np.int64).take(codes)
    return keys


def _total_step(model: PointsModel) -> float:
    """Return a power of 2, so that rounding again changes nothing, whatever the order of parts."""
    return float(2 ** np.floor(np.log2(_FINEST / max(abs(model.link.slope), 1.0))))


def _distinct(values: Array) -> tuple[Array, Array]:
    """Return each value's place among the distinct values, and those, rising."""
    if values.dtype.kind != "i" or int(values.max()) - int(low := values.min()) > 8 * len(values):
        return np.unique(values, return_inverse=True)[::-1]
    shifted = values - low
    present = np.flatnonzero(np.bincount(shifted))
    places = np.zeros(present[-1] + 1, np.intp)
    places[present] = np.arange(len(present))
    return places.take(shifted), present + low
