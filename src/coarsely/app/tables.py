"""Where every command gets its table."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from coarsely.app.terminal import note
from coarsely.io.options import ReadOptions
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
