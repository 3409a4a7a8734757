"""Where every command gets its table."""

import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import polars as pl

from coarsely.app.cluster import in_order
from coarsely.app.labels import Counts, common_spellings, count_labels, merged
from coarsely.app.terminal import note
from coarsely.core.errors import InputError
from coarsely.core.parts import Parts, Whole
from coarsely.core.types import Ints
from coarsely.counts.dataset import rows_within, spread_rows
from coarsely.data.schema import Notation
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
    path: Path, reading: ReadOptions, drop: Collection[str] = ()
) -> tuple[Parts[pl.DataFrame], Notation]:
    """Read all columns but those to `drop`. Names match in any letter case."""
    with open_table(path, reading) as file:
        return _readers(path, file).map(partial(TableFile.read, drop=drop)), file.notation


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

    def sample(self, most: int | None = None) -> tuple[pl.DataFrame, pl.Series]:
        """Bring all rows here, or `most` of them that are the same however the rows are parted."""
        n_rows = sum(self.lengths)
        rows = None if most is None or n_rows <= most else spread_rows(n_rows, most)
        take = partial(_take, rows=rows, starts=[0, *accumulate(self.lengths)])
        features, labels = (
            pl.concat(parts.numbered().reduce(take, operator.add))
            for parts in (self.features, self.labels)
        )
        return features, labels


def get_labelled(
    path: Path,
    reading: ReadOptions,
    target: str,
    drop: Collection[str] = (),
    text: str | None = None,
) -> Labelled:
    """Read the rows that have a label. With `text`, that column is the only feature."""
    with open_table(path, reading) as file:
        target, texts = file.find(target), [] if text is None else [file.find(text)]
        if target in [*map(file.find, drop), *texts]:
            raise InputError(f"{target!r} is the target, so it cannot go to --drop or --text.")
        readers = _readers(path, file)
        table = readers.map(
            partial(TableFile.read, only=texts or None, drop=drop, needed=[target], category=texts)
        )
    # Parquet can give one column without reading the rest.
    alone = readers.map(partial(TableFile.read, only=[target])) if path.is_dir() else table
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
    features = table.map(partial(_features, target=target))
    return Labelled(target, features, labels, counts, lengths, file.notation)


def _labels(table: pl.DataFrame, target: str) -> pl.Series:
    return table[target].fill_nan(None) if table[target].dtype.is_float() else table[target]


def _features(table: pl.DataFrame, target: str) -> pl.DataFrame:
    if table.width == 1:
        raise InputError(f"The table has no column but the target {target!r}.")
    labels, features = _labels(table, target), table.drop(target)
    return features.filter(labels.is_not_null()) if labels.has_nulls() else features


def _take(part: tuple[int, Any], rows: Ints | None, starts: list[int]) -> list[Any]:
    index, values = part
    return [values if rows is None else values[rows_within(rows, *starts[index : index + 2])]]
