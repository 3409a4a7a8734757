"""Where every command gets its table."""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

import polars as pl

from coarsely.app.cluster import in_order
from coarsely.app.labels import Counts, common_spellings, count_labels, merged
from coarsely.app.terminal import note
from coarsely.core.errors import InputError
from coarsely.core.parts import Parts, Whole
from coarsely.core.types import Ints
from coarsely.counts.dataset import rows_within, spread_rows
from coarsely.data.outcome import read_target
from coarsely.data.repeats import find_repeated_unit, is_unit_name, unit_names, warn_of_repeats
from coarsely.data.schema import Notation
from coarsely.data.table import Source
from coarsely.files.options import ReadOptions
from coarsely.files.reading import TableFile

Result = TypeVar("Result")


@contextmanager
def open_table(path: Path, reading: ReadOptions) -> Iterator[TableFile]:
    """Open a file, and pass on what the reader left out or took for granted."""
    with TableFile(path, reading) as file:
        yield file
    for text in file.notes:
        note(text)


def get_table(
    path: Path,
    reading: ReadOptions,
    drop: Collection[str] = (),
    weight: str | None = None,
) -> tuple[Parts[pl.DataFrame], Parts[pl.Series] | None, Notation]:
    """Read all columns but those to `drop`, and the weights. Names match in any letter case."""
    with open_table(path, reading) as file:
        needed = [file.find(weight)] if weight else []
        drop = [name for name in drop if file.find(name) not in needed]
        table = _readers(path, file).map(partial(TableFile.read, drop=drop, needed=needed))
    weights = table.map(partial(weight_column, name=needed[0])) if needed else None
    return table.map(lambda part: part.drop(needed)), weights, file.notation


def _readers(path: Path, file: TableFile) -> Parts[TableFile]:
    """A file is read here and now. A folder is read by the workers, each time that it is used."""
    if not path.is_dir():
        return Whole(file)
    from coarsely.data.partitions import Partitions

    return Partitions(file.split())


def map_parts(
    function: Callable[[TableFile], Iterable[Result]], path: Path, file: TableFile
) -> Iterator[Result]:
    """Yield what `function` yields for a file, or for each block of a folder in turn."""
    if not path.is_dir():
        return iter(function(file))
    return chain.from_iterable(in_order(lambda part: list(function(part)), file.split()))


class Labelled(NamedTuple):
    """The rows that have a label."""

    target: str
    features: Parts[pl.DataFrame]
    labels: Parts[pl.Series]
    counts: Counts
    lengths: list[int]
    notation: Notation
    weights: Parts[pl.Series] | None = None
    groups: Parts[pl.Series] | Literal[False] | None = None
    time: str | None = None
    follow_up: Parts[pl.DataFrame] | None = None
    """With a column of `time`, the labels beside it."""

    @property
    def design(self) -> dict[str, Any]:
        """The weights and the groups, as keyword arguments of a `fit` on `features`."""
        return {"sample_weight": self.weights, "groups": self.groups}

    def sample_design(self, most: int | None = None) -> dict[str, Any]:
        """Return `design` for the rows of `sample`."""
        return {name: parts and self._sampled(parts, most) for name, parts in self.design.items()}

    def sample(self, most: int | None = None) -> tuple[pl.DataFrame, pl.Series]:
        """Bring all rows here, or `most` of them that are the same however the rows are parted."""
        return self._sampled(self.features, most), self._sampled(self.labels, most)

    def gathered(self) -> "Labelled":
        """Bring all rows here, so that a folder is not read again."""
        own = {name: parts for name, parts in self._asdict().items() if isinstance(parts, Parts)}
        whole: dict[str, Any] = {name: Whole(self._sampled(p, None)) for name, p in own.items()}
        return self._replace(lengths=[sum(self.lengths)], **whole)

    def _sampled(self, parts: Parts[Any], most: int | None) -> Any:
        n_rows = sum(self.lengths)
        rows = None if most is None or n_rows <= most else spread_rows(n_rows, most)
        take = partial(_take, rows=rows, starts=[0, *accumulate(self.lengths)])
        return pl.concat(parts.numbered().reduce(take, operator.add))


def get_labelled(
    path: Path,
    reading: ReadOptions,
    target: str,
    drop: Collection[str] = (),
    text: str | None = None,
    *,
    weight: str | None = None,
    groups: str | None = None,
    time: str | None = None,
) -> Labelled:
    """Read the rows that have a label. With `text`, that column is the only feature.

    The columns of `weight`, `groups` and `time` are no features. Groups of "none" mean independent
    rows.
    """
    with open_table(path, reading) as file:
        target, texts = file.find(target), [] if text is None else [file.find(text)]
        if target in [*map(file.find, drop), *texts]:
            raise InputError(f"{target!r} is the target, so it cannot go to --drop or --text.")
        independent = groups == "none"
        weight, groups = (
            weight and file.find(weight),
            None if independent else groups and file.find(groups),
        )
        if target in (weight, groups):
            raise InputError(f"{target!r} is the target, so it cannot go to --weight or --groups.")
        if (time := time and file.find(time)) == target:
            raise InputError(
                f"{target!r} is the target. Give --target the event, and --time the time."
            )
        needed = [name for name in (target, weight, groups, time) if name is not None]
        # A key that is dropped can still show that rows repeat.
        keys = [name for name in map(file.find, drop) if is_unit_name(name)]
        needed += [] if groups or independent else keys
        drop = [name for name in drop if file.find(name) not in needed]
        readers = _readers(path, file)
        table = readers.map(
            partial(TableFile.read, only=texts or None, drop=drop, needed=needed, category=texts)
        )
    # Parquet can give one column without reading the rest.
    alone = readers.map(partial(TableFile.read, only=needed)) if path.is_dir() else table
    labels = alone.map(partial(_labels, target=target))
    surveys = labels.reduce(lambda part: [(len(part), count_labels(part))], operator.add)
    counts = merged(counts for _, counts in surveys)
    if not counts:
        raise InputError(f"The target {target!r} is empty in every row. Check --target.")
    lengths = [sum(counts.values()) for _, counts in surveys]
    if unlabelled := sum(length for length, _ in surveys) - sum(lengths):
        note(f"Left out {unlabelled:,} row(s) with no label in {target!r}.")
    spellings, counts = common_spellings(counts)
    labels = labels.map(lambda part: part.drop_nulls().replace(spellings))
    features = table.map(partial(_features, target=target, without=needed))
    alone = alone.map(partial(_with_label, target=target))
    if keys and not (groups or independent):
        groups = table.map(partial(_repeated_key, target=target, keys=keys)).first()
        if groups is not None:
            warn_of_repeats(groups)
            alone = alone.numbered().map(partial(_with_gaps_named, key=groups))
    weights = alone.map(partial(weight_column, name=weight)) if weight else None
    units = alone.map(partial(complete_column, name=groups, option="--groups")) if groups else None
    design: Any = weights, False if independent else units
    if time:
        design += (
            time,
            alone.map(partial(_follow_up, target=target, time=time, spellings=spellings)),
        )
    return Labelled(target, features, labels, counts, lengths, file.notation, *design)


def _follow_up(
    table: pl.DataFrame, target: str, time: str, spellings: dict[str, str]
) -> pl.DataFrame:
    return pl.DataFrame([table[target].replace(spellings), complete_column(table, time, "--time")])


def note_weighting(estimator: Any, weight: str | None) -> None:
    """Say how a fit took the column of weights."""
    if estimator.weighting_ == "frequency":
        note(f"Took {weight!r} for counts of rows. Give --weighting sampling if it is not.")
    elif estimator.weighting_ == "sampling":
        note(f"Took {weight!r} for sampling weights. Give --weighting frequency if it counts rows.")


def _repeated_key(table: pl.DataFrame, target: str, keys: list[str]) -> str | None:
    rows = _with_label(table, target)
    if all(rows[key].drop_nulls().is_unique().all() for key in keys):
        return None
    features = Source(rows.drop(target)).read()
    unit = find_repeated_unit(features, read_target(rows[target], len(rows), None, "optional")[1])
    name = None if unit is None else str(features.schema.names[unit])
    return name if name in keys else None


def _with_gaps_named(part: tuple[int, pl.DataFrame], key: str) -> pl.DataFrame:
    index, table = part
    return table.with_columns(pl.Series(key, unit_names(table[key], index).tolist(), pl.String))


def complete_column(table: pl.DataFrame, name: str, option: str) -> pl.Series:
    if n_absent := (column := _labels(table, name)).null_count():
        raise InputError(
            f"The {option} column {name!r} is empty in {n_absent:,} row(s). Fill or remove them."
        )
    return column


def weight_column(table: pl.DataFrame, name: str) -> pl.Series:
    column = complete_column(table, name, "--weight")
    if len(column) and not (column.dtype.is_numeric() and column.is_between(0, 1e300).all()):
        raise InputError(f"The --weight column {name!r} must hold numbers, and none below 0.")
    return column.cast(pl.Float64)


def _labels(table: pl.DataFrame, target: str) -> pl.Series:
    return table[target].fill_nan(None) if table[target].dtype.is_float() else table[target]


def _with_label(table: pl.DataFrame, target: str) -> pl.DataFrame:
    labels = _labels(table, target)
    return table.filter(labels.is_not_null()) if labels.has_nulls() else table


def _features(table: pl.DataFrame, target: str, without: list[str]) -> pl.DataFrame:
    if table.width == len(set(without)):
        raise InputError(f"The table has no column but the target {target!r}.")
    return _with_label(table, target).drop(set(without))


def _take(part: tuple[int, Any], rows: Ints | None, starts: list[int]) -> list[Any]:
    index, values = part
    return [values if rows is None else values[rows_within(rows, *starts[index : index + 2])]]
