"""A `Dataset` whose parts are the partitions of a Dask DataFrame. Only small tables travel."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import dask
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_CLASSES
from coarsely.core.types import Floats, Name
from coarsely.counts.cuts import distinct_values, quantile_boundaries, quantile_cuts, short_decimals
from coarsely.counts.dataset import Dataset, Part
from coarsely.counts.specials import SpecialValues, special_numbers
from coarsely.counts.target import Need, Target, read_target
from coarsely.data.categories import factorize
from coarsely.data.partitions import Partitions, zipped
from coarsely.data.table import Schema, Source, find_column
from coarsely.data.targets import as_classes, as_frequencies, check_classes, checked_weights

_Piece: TypeAlias = tuple[Any, Any, Any]
"""One partition of the table, of the labels and of the weights."""

_FIRST_CELLS, _ZOOM = 1024, 256


class ClusterDataset(Dataset):
    def exact_quantiles(self, n_bins: int) -> dict[int, Floats]:
        """Find the cuts that a global sort would, by counting ever finer cells around each."""
        ranges, found = self.ranges(), {}
        grids = self.map_sample(partial(quantile_cuts, n_bins=_FIRST_CELLS), self.numeric)
        while grids:
            survey = partial(_survey_cells, grids=grids, specials=self.specials, ranges=ranges)
            finer = {}
            for j, cells in self.parts.reduce(survey, _combine_cells).items():
                weights, lows, highs = cells[:, cells[0] > 0]
                opening = quantile_boundaries(weights.copy(), n_bins)
                beside = np.union1d(opening - 1, opening) if len(opening) else range(len(weights))
                mixed = [i for i in beside if lows[i] < highs[i] and n_bins > 1]
                steps = np.linspace(0, 1, _ZOOM)[1:]
                if mixed:
                    zoom = [lows[i] * (1 - steps) + highs[i] * steps for i in mixed]
                    finer[j] = np.union1d(grids[j], np.concatenate(zoom))
                found[j] = short_decimals(highs[opening - 1], lows[opening])
            grids = finer
        return found


def _survey_cells(
    part: Part, grids: dict[int, Floats], specials: Sequence[Floats], ranges: Floats
) -> dict[int, Floats]:
    """Return each cell's weight, lowest value and highest value, as three rows."""
    found = {}
    for j, cuts in grids.items():
        column = part.table.numbers.column(j)
        beyond = np.isinf(column) & ~np.isin(column, specials[j])
        column = np.where(beyond, column.clip(*ranges[:, j]), column)
        values, weights = distinct_values(column, part.outcome.weights, specials[j])
        ends = np.concatenate([[0], np.searchsorted(values, cuts), [len(values)]])
        filled = np.flatnonzero(np.diff(ends))
        found[j] = np.repeat([[0], [np.inf], [-np.inf]], len(cuts) + 1, axis=1)
        starts, lasts = ends[filled], ends[filled + 1] - 1
        found[j][:, filled] = np.add.reduceat(weights, starts), values[starts], values[lasts]
    return found


def _combine_cells(first: dict[int, Floats], second: dict[int, Floats]) -> dict[int, Floats]:
    return {
        j: np.array([a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2])])
        for j, a in first.items()
        for b in [second[j]]
    }


class _Survey(NamedTuple):
    """What the first pass learns from the target and the weights."""

    lengths: list[int]
    labels: list[Any]
    """The distinct labels; past the limit on classes, just enough of them to tell."""
    weight: float

    def merged(self, other: "_Survey") -> "_Survey":
        labels = list(dict.fromkeys(self.labels + other.labels))[: MAX_CLASSES + 1]
        return _Survey(self.lengths + other.lengths, labels, self.weight + other.weight)


def read_partitions(
    X: Any,
    y: Any,
    sample_weight: Any,
    need: Need,
    guidance: Name | None,
    specials: SpecialValues,
    unread: Collection[Name],
) -> Dataset:
    """Read a Dask DataFrame, or `Partitions` of polars frames."""
    if isinstance(X, Partitions):
        example = X.map(lambda rows: rows.clear(1)).first()
    else:
        example = X._meta_nonempty
    source, without = Source(example), []
    if guidance is not None:
        without = [find_column(source.names, guidance)]
        y = X[X.columns[without[0]]]
    sample = source.read(without=without, unread=unread)
    for name, column in ("y", y), ("sample_weight", sample_weight):
        if column is not None and getattr(column, "npartitions", None) != X.npartitions:
            raise InputError(
                f"With a Dask DataFrame, {name} must be a Dask Series with the same partitions, "
                "such as one of its columns."
            )
    # The labels alone tell the lengths, and are much less to read.
    survey = _together(X if y is None else y, y, sample_weight).reduce(_survey, _Survey.merged)
    if not any(survey.lengths):
        raise InputError("The table is empty: it has no rows with any weight.")
    distinct = None if y is None else as_classes(survey.labels)
    target, _ = read_target(distinct, len(survey.labels), None, need)
    read = partial(
        _read_part, schema=sample.schema, wanted=sample.columns, target=target, survey=survey
    )
    parts = _together(X, y, sample_weight).numbered().map(read)
    numbers = special_numbers(sample, specials)
    data = ClusterDataset(sample.schema, target, parts, survey.lengths, numbers, n_jobs=1)
    if sample_weight is not None and target.task == "classes" and need != "optional":
        check_classes(target.classes[data.totals() > 0])
    return data


def _together(rows: Any, y: Any, sample_weight: Any) -> Partitions[_Piece]:
    """Pair the partitions inside one graph. Apart, each would get a shuffle of its own."""
    if isinstance(rows, Partitions):
        absent = Partitions[None]([None] * rows.npartitions)
        return zipped([rows, y or absent, sample_weight or absent])
    options = {"meta": rows._meta, "enforce_metadata": False, "align_dataframes": False}
    # Dask would join small files where few columns are read, and so change the partitions.
    with dask.config.set({"optimization.tune.active": False}):
        pieces = rows.map_partitions(lambda *piece: piece, y, sample_weight, **options)
        return Partitions(pieces.to_delayed())


def _survey(piece: _Piece) -> _Survey:
    rows, y, sample_weight = piece
    codes, values = (np.empty(0, int), []) if y is None else factorize(y)
    present = np.flatnonzero(np.bincount(codes[codes >= 0]))[: MAX_CLASSES + 1]
    labels = [values[i] for i in present] + [None] * bool((codes < 0).any())
    if sample_weight is None:
        return _Survey([len(rows)], labels, len(rows))
    weights = checked_weights(sample_weight, len(rows))
    return _Survey([int(np.count_nonzero(weights))], labels, float(weights.sum()))


def _read_part(
    numbered: tuple[int, _Piece], schema: Schema, wanted: list[int], target: Target, survey: _Survey
) -> Part:
    index, (frame, y, sample_weight) = numbered
    table = Source(frame).read_like(schema, "The first partition", only=wanted, n_jobs=1)
    weights = None
    if sample_weight is not None:
        given = checked_weights(sample_weight, len(frame))
        weights = as_frequencies(given, survey.weight, sum(survey.lengths))
    return Part(index, table, target.outcome(y, len(frame), weights))
