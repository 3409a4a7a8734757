"""Take in the partitions of a Dask DataFrame, where they are."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import dask
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_CLASSES
from coarsely.core.parts import Parts
from coarsely.core.types import Array, Name
from coarsely.data.categories import factorize
from coarsely.data.outcome import TIME_TO_EVENT, Need, Outcome, Target, read_target
from coarsely.data.partitions import Partitions, zipped
from coarsely.data.repeats import find_repeated_unit, is_unit_name, unit_names, warn_of_repeats
from coarsely.data.rows import Part, Rows
from coarsely.data.schema import Schema, find_column
from coarsely.data.specials import SpecialValues, special_numbers
from coarsely.data.table import Source, Table
from coarsely.data.targets import as_classes, checked_weights
from coarsely.data.weighting import UNWEIGHTED, Design, WeightingOption, weigh

_Piece: TypeAlias = tuple[Any, Any, Any]
"""One partition of the table, of the labels and of the weights."""

_SPARE_SHARE = 0.25
"""Rows that take less of the workers' memory than this stay there for the length of a fit."""


class _Survey(NamedTuple):
    """What the first pass learns from the target and the weights."""

    lengths: list[int]
    labels: list[Any]
    """The distinct labels; past the limit on classes, just enough of them to tell."""
    name: Any

    def merged(self, other: "_Survey") -> "_Survey":
        labels = list(dict.fromkeys(self.labels + other.labels))[: MAX_CLASSES + 1]
        return _Survey(self.lengths + other.lengths, labels, self.name)


def read_partitions(
    X: Any,
    columns: tuple[Any, Any, Any],
    need: Need,
    option: WeightingOption,
    guidance: Name | None,
    specials: SpecialValues,
    unread: Collection[Name],
) -> Rows:
    """Read a Dask DataFrame, or `Partitions` of polars frames, with y, weights and groups."""
    y, sample_weight, groups = columns
    independent, groups = groups is False, None if groups is False else groups
    if isinstance(X, Partitions):
        example = X.map(lambda rows: rows.clear(1)).first()
    else:
        example = X._meta_nonempty
        if any(getattr(dtype, "ordered", False) for dtype in X.dtypes):
            example = _with_known_orders(example, X)
    source, without = Source(example), []
    if guidance is not None:
        without = [find_column(source.names, guidance)]
        y = X[X.columns[without[0]]]
    sample = source.read(without=without, unread=unread)
    check_partitions(X, {"y": y, "sample_weight": sample_weight, "groups": groups})
    # The labels alone tell the lengths, and are much less to read.
    labels = None if need == "survival" else y
    survey = together(X if y is None else y, labels, sample_weight).reduce(_survey, _Survey.merged)
    if not any(survey.lengths):
        raise InputError("The table is empty: it has no rows with any weight.")
    distinct = None if y is None else as_classes(survey.labels)
    target = TIME_TO_EVENT
    if need != "survival":
        target, _ = read_target(distinct, len(survey.labels), None, need)
    read = partial(_read_part, schema=sample.schema, wanted=sample.columns, target=target)
    given: Parts[Part] = together(X, y, sample_weight).numbered().map(read)
    n_bytes = 8 * sum(survey.lengths) * len(sample.columns)
    if not isinstance(X, Partitions) and n_bytes < _SPARE_SHARE * _workers_memory():
        given = given.keep(lambda part: part)  # so that each later pass need not read them again
    unit, found = None, UNWEIGHTED
    if not independent and any(map(is_unit_name, sample.schema.names)):
        unit = given.map(lambda part: find_repeated_unit(part.table, part.outcome)).first()
    tables = given.map(lambda part: (part.table, part.outcome))
    if unit is not None and groups is None:
        warn_of_repeats(sample.schema.names[unit])
        designs = given.keep(lambda part: Design(part.outcome, _unit_names(part, unit)))
        grouped = given.map(lambda part: (part.table, _unit_names(part, unit)))
        found = weigh(designs, option, tables, grouped, unit)
    elif sample_weight is not None or groups is not None:
        either = groups if sample_weight is None else sample_weight
        pieces = together(either, y, sample_weight, groups)
        grouped = together(X, groups).map(partial(_with_groups, like=sample))
        found = weigh(pieces.keep(partial(_design, target=target)), option, tables, grouped, unit)
    parts = given.map(lambda part: replace(part, outcome=found.applied(part.outcome)))
    numbers = special_numbers(sample, specials)
    return Rows(
        sample.schema,
        target,
        parts,
        survey.lengths,
        numbers,
        1,
        sample.declared,
        survey.name,
        found,
    )


def _workers_memory() -> int:
    """Return the bytes that the open client's workers may use, or 0 if there is none."""
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    if client is None or not hasattr(client, "scheduler_info"):
        return 0
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return sum(worker["memory_limit"] or 0 for worker in workers)


def _with_known_orders(example: Any, X: Any) -> Any:
    """Dask knows the levels of a column that it reads from files only by looking at a partition."""
    unknown = [
        name
        for name, dtype in X.dtypes.items()
        if getattr(dtype, "ordered", False) and not X[name].cat.known
    ]
    if not unknown:
        return example
    first = X[unknown].get_partition(0).compute().iloc[:0]
    return (
        example.drop(columns=unknown)
        .reset_index(drop=True)
        .join(first.reset_index(drop=True))[example.columns]
    )


def check_partitions(X: Any, columns: dict[str, Any]) -> None:
    for name, column in columns.items():
        if column is not None and getattr(column, "npartitions", None) != X.npartitions:
            raise InputError(
                f"With a Dask DataFrame, {name} must be a Dask Series with the same partitions, "
                "such as one of its columns."
            )


def together(rows: Any, *columns: Any) -> Partitions[Any]:
    """Pair the partitions inside one graph. Apart, each would get a shuffle of its own."""
    if isinstance(rows, Partitions):
        absent = Partitions[None]([None] * rows.npartitions)
        return zipped([rows, *(column or absent for column in columns)])
    options = {"meta": rows._meta, "enforce_metadata": False, "align_dataframes": False}
    # Dask would join small files where few columns are read, and so change the partitions.
    with dask.config.set({"optimization.tune.active": False}):
        pieces = rows.map_partitions(lambda *piece: piece, *columns, **options)
        return Partitions(pieces.to_delayed())


def _survey(piece: _Piece) -> _Survey:
    rows, y, sample_weight = piece
    codes, values = (np.empty(0, int), []) if y is None else factorize(y)
    present = np.flatnonzero(np.bincount(codes[codes >= 0]))[: MAX_CLASSES + 1]
    labels = [values[i] for i in present] + [None] * bool((codes < 0).any())
    name = getattr(y, "name", None)
    if sample_weight is None:
        return _Survey([len(rows)], labels, name)
    weights = checked_weights(sample_weight, len(rows))
    return _Survey([int(np.count_nonzero(weights))], labels, name)


def _unit_names(part: Part, column: int) -> Array:
    return unit_names(part.table.values(column, np.arange(part.table.n_rows)), part.index)


def _with_groups(piece: tuple[Any, Any], like: Table) -> tuple[Table, Any]:
    return _read_table(piece[0], like.schema, like.columns), piece[1]


def _read_table(frame: Any, schema: Schema, wanted: list[int]) -> Table:
    return Source(frame).read_like(schema, "The first partition", only=wanted, n_jobs=1)


def _design(piece: tuple[Any, Any, Any, Any], target: Target) -> Design:
    rows, y, sample_weight, groups = piece
    return Design(_outcome(len(rows), y, sample_weight, target), groups)


def _outcome(n_rows: int, y: Any, sample_weight: Any, target: Target) -> Outcome:
    weights = None if sample_weight is None else checked_weights(sample_weight, n_rows)
    return target.outcome(y, n_rows, weights)


def _read_part(
    numbered: tuple[int, _Piece],
    schema: Schema,
    wanted: list[int],
    target: Target,
) -> Part:
    index, (frame, y, sample_weight) = numbered
    table = _read_table(frame, schema, wanted)
    return Part(index, table, _outcome(len(frame), y, sample_weight, target))
