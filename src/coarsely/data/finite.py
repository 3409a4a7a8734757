"""Read the finite numbers that CALF needs, dense or sparse."""

from itertools import chain
from typing import Any, NoReturn

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_ENTRIES, check_limit
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Flags, Ints, Name
from coarsely.data.columns import stored_kind
from coarsely.data.frames import is_sparse
from coarsely.data.numbers import Block, Numbers
from coarsely.data.schema import Notation, Schema
from coarsely.data.table import Source

TILE_VALUES = 262_144
LARGEST = 1e100
"""Up to this size, sums of values and of their squares cannot overflow."""


class NotNumberError(InputError, TypeError):
    """A column holds text. scikit-learn expects a TypeError here."""


def read_training(X: Any, n_jobs: int | None) -> tuple[Schema, Any]:
    """Return the schema, and the values as `Numbers`, or a CSR or CSC matrix."""
    if is_sparse(X):
        matrix = _sparse_table(X)
        if 0 in matrix.shape:
            raise InputError(f"The table is empty: its shape is {matrix.shape}.")
        check_limit("The number of stored entries", matrix.nnz, MAX_ENTRIES, "Fit on fewer rows.")
        n_columns = matrix.shape[1]
        return Schema(tuple(range(n_columns)), ("number",) * n_columns, False), matrix
    table = Source(X).read(n_jobs=n_jobs)
    if texts := [j for j, column in table.categories.items() if column.codes.max() >= 0]:
        name = table.schema.names[min(texts)]
        raise NotNumberError(
            f"Column {name!r} holds text or categories, but the argument must be a table with no "
            "string, only numbers. Encode the column, or use TableCalf."
        )
    numbers = table.numbers.zeroed([*table.categories, *_empty_columns(table.numbers)])

    def check(rows: slice) -> None:
        for block in numbers.blocks:
            check_block(block, rows, table.schema)

    map_threads(check, row_tiles(numbers), n_jobs, numbers.size / 8)
    return table.schema, numbers


def _empty_columns(numbers: Numbers) -> list[int]:
    """Find the columns with no value at all. Made constant, they are never chosen."""
    suspects = [b.columns[np.isnan(b.read(slice(0, 1))[:, 0])].tolist() for b in numbers.blocks]
    return [j for j in chain(*suspects) if np.isnan(numbers.column(j)).all()]


def read_scoring(X: Any, schema: Schema, columns: Ints, owner: str, n_jobs: int | None) -> Any:
    """Return `Numbers`, or a CSR or CSC matrix. Of a frame, only `columns` are needed."""
    if is_sparse(X):
        matrix = _sparse_table(X)
        if matrix.shape[1] != len(schema.names):
            raise InputError(
                f"X has {matrix.shape[1]} features, but {owner} is expecting "
                f"{len(schema.names)} features as input."
            )
        return matrix
    source = Source(X)
    if not source.named and source.data.dtype.kind == "f" and schema.notation == Notation():
        source.match(schema, owner, ())
        return Numbers.of(source.data)
    return source.read_like(schema, owner, only=columns.tolist(), n_jobs=n_jobs).numbers


def count_rows(data: Any) -> int:
    return data.n_rows if isinstance(data, Numbers) else int(data.shape[0])


def row_tiles(numbers: Numbers) -> list[slice]:
    """Cut the rows into runs that stay in the cache between their check and their use."""
    width = sum(len(block.columns) for block in numbers.blocks)
    return spans(numbers.n_rows, TILE_VALUES // max(width, 8) + 1)


def check_block(block: Block, rows: slice, schema: Schema, unused: Flags | bool = False) -> None:
    """Refuse gaps and infinities. An `unused` column may be wholly empty."""
    if not _is_usable(block.matrix[rows]):
        values = block.read(rows)
        excused = np.asarray(unused & np.isnan(values).all(axis=1))
        for j, i in np.argwhere(~(np.abs(values) <= LARGEST) & ~excused[:, None])[:1]:
            _refuse(schema.names[block.columns[j]], rows.start + i, values[j, i])


def check_usable(values: Array, name: Name) -> None:
    for row in np.flatnonzero(~(np.abs(values) <= LARGEST))[:1]:
        _refuse(name, int(row), values[row])


def _sparse_table(X: Any) -> Any:
    if X.ndim != 2:
        raise InputError(f"Expected a table of rows and columns, got {X.ndim} dimension(s).")
    stored_kind(X.dtype)  # refuses complex numbers
    matrix = X if X.format in ("csr", "csc") else X.tocsr()
    if not all(_is_usable(matrix.data[run]) for run in spans(matrix.nnz, TILE_VALUES)):
        entries = matrix.tocoo()
        bad = np.argmin(np.abs(entries.data, dtype=np.float64) <= LARGEST)
        _refuse(int(entries.col[bad]), entries.row[bad], entries.data[bad])
    return matrix


def _is_usable(values: Array) -> bool:
    if values.dtype.kind != "f" or not values.size:
        return True
    return float(values.min()) >= -LARGEST and float(values.max()) <= LARGEST


def _refuse(name: Name, row: int, value: float) -> NoReturn:
    if np.isnan(value):
        what, remedy = "a missing value (NaN)", "Fill it in, or use TableCalf, which bins it"
    elif np.isinf(value):
        what, remedy = "infinity", "Correct it, or use TableCalf, which bins it"
    else:
        what, remedy = f"{value:g}, too large to add up,", "Rescale the column"
    raise InputError(f"Column {name!r} has {what} in row {row}. {remedy}.")
