"""Where every command gets its table."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from coarsely.app.labels import tidy_labels
from coarsely.app.terminal import note
from coarsely.core.errors import InputError
from coarsely.io.options import Habits, ReadOptions
from coarsely.io.reading import TableFile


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
    *,
    only: Collection[str] | None = None,
    drop: Collection[str] = (),
) -> pl.DataFrame:
    """Read all columns or `only` some, less those to `drop`. Names match in any letter case."""
    with open_table(path, reading) as file:
        return file.read(only=only, drop=drop)


class Labelled(NamedTuple):
    features: pl.DataFrame
    labels: pl.Series
    habits: Habits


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
        table = file.read(only=texts or None, drop=drop, needed=[target], category=texts)
    labels = tidy_labels(table[target])
    if labels.null_count() == len(labels):
        raise InputError(f"The target {target!r} is empty in every row. Check --target.")
    if table.width == 1:
        raise InputError(f"The table has no column but the target {target!r}.")
    features = table.drop(target)
    if labels.has_nulls():
        note(f"Left out {labels.null_count():,} row(s) with no label in {target!r}.")
        features, labels = features.filter(labels.is_not_null()), labels.drop_nulls()
    return Labelled(features, labels, file.habits)
