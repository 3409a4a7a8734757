"""Read finite numbers for CALF, dense or sparse, and add up a model's terms."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from coarsely.core.columns import stored_kind
from coarsely.core.errors import InputError
from coarsely.core.kernels import kernel
from coarsely.core.limits import check_limit
from coarsely.core.numbers import Block, Numbers
from coarsely.core.table import Schema, Source
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import Array, Floats, Ints, Name

_LARGEST = 1e100
"""Up to this size, sums of values and of their squares cannot overflow."""
_TILE_VALUES = 262_144


class NotNumberError(InputError, TypeError):
    """A column holds text. scikit-learn expects a TypeError here."""


@dataclass(frozen=True)
class Terms:
    """points = sum of `weights[k] * (X[:, columns[k]] - centers[k]) / scales[k]`, in this order."""

    columns: Ints
    weights: Ints
    centers: Floats
    scales: Floats


def read_training(X: Any, n_jobs: int | None) -> tuple[Schema, Any, int]:
    """Return the schema, the values (as `Numbers` or a CSR array) and the number of rows."""
    if sparse.issparse(X):
        matrix = _as_csr(X)
        n_rows, n_columns = matrix.shape
        if not n_rows or not n_columns:
            raise InputError(f"The table is empty: its shape is {matrix.shape}.")
        check_limit("The number of stored entries", matrix.nnz, 2**31 - 1, "Fit on fewer rows.")
        schema = Schema(tuple(range(n_columns)), ("number",) * n_columns, False)
        _check_sparse(matrix, schema)
        return schema, matrix, n_rows
    table = Source(X).read(n_jobs=n_jobs)
    for column in table.categories:
        raise NotNumberError(
            f"Column {table.schema.names[column]!r} holds text or categories, but the argument "
            "must be a table with no string, only numbers. Encode the column, or use TableCalf."
        )
    numbers = table.numbers

    def check(rows: slice) -> None:
        for block in numbers.blocks:
            _check_block(block, rows, table.schema)

    map_threads(check, _row_spans(numbers), n_jobs, numbers.size / 16)
    return table.schema, numbers, table.n_rows


def read_scoring(X: Any, schema: Schema, terms: Terms, owner: str, n_jobs: int | None) -> Any:
    """Return `Numbers` or a CSR array. Of a frame with names, only the terms' columns are read."""
    if not sparse.issparse(X):
        source = Source(X)
        only = terms.columns.tolist() if source.named else None
        return source.read_like(schema, owner, only=only, n_jobs=n_jobs).numbers
    matrix = _as_csr(X)
    if matrix.shape[1] != len(schema.names):
        raise InputError(
            f"X has {matrix.shape[1]} features, but {owner} is expecting "
            f"{len(schema.names)} features as input."
        )
    _check_sparse(matrix, schema)
    return matrix


def term_values(data: Any, rows: slice, terms: Terms, schema: Schema) -> Floats:
    """Return a row of values for each term."""
    if not isinstance(data, Numbers):
        return np.ascontiguousarray(data[rows][:, terms.columns].toarray().T, np.float64)
    values = np.empty((len(terms.columns), rows.stop - rows.start))
    places = np.full(len(schema.names), -1)
    places[terms.columns] = np.arange(len(terms.columns))
    for block in data.blocks:
        _check_block(block, rows, schema)
        used = places[block.columns] >= 0
        values[places[block.columns[used]]] = block.matrix[rows].T[block.picks[used]]
    return values


def add_up(data: Any, terms: Terms, schema: Schema, n_jobs: int | None) -> Floats:
    """Return each row's points."""
    if isinstance(data, Numbers):
        tiles, work = _row_spans(data), data.size / 4
    else:
        tiles, work = spans(data.shape[0], _TILE_VALUES // (len(terms.columns) + 1) + 1), data.nnz
    points = np.zeros(tiles[-1].stop if tiles else 0)

    def add(rows: slice) -> None:
        add_terms(
            term_values(data, rows, terms, schema),
            terms.weights * 1.0,
            terms.centers * 1.0,
            terms.scales * 1.0,
            points[rows],
        )

    map_threads(add, tiles, n_jobs, work)
    return points


@kernel
def add_terms(
    values: Floats, weights: Floats, centers: Floats, scales: Floats, points: Floats
) -> None:
    for k in range(len(weights)):
        for i in range(len(points)):
            points[i] += weights[k] * ((values[k, i] - centers[k]) / scales[k])


def _row_spans(numbers: Numbers) -> list[slice]:
    widest = max((len(block.columns) for block in numbers.blocks), default=1)
    return spans(numbers.n_rows, min(_TILE_VALUES // widest + 1, 65_536))


def _as_csr(X: Any) -> Any:
    if X.ndim != 2:
        raise InputError(f"Expected a table of rows and columns, got {X.ndim} dimension(s).")
    stored_kind(X.dtype)  # refuses complex numbers
    matrix = sparse.csr_array(X)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _is_usable(values: Array) -> bool:
    if values.dtype.kind != "f" or not values.size:
        return True
    return float(values.min()) >= -_LARGEST and float(values.max()) <= _LARGEST


def _check_block(block: Block, rows: slice, schema: Schema) -> None:
    if not _is_usable(block.matrix[rows]):
        values = block.read(rows)
        for j, i in np.argwhere(~(np.abs(values) <= _LARGEST))[:1]:
            _refuse(schema.names[block.columns[j]], rows.start + i, values[j, i])


def _check_sparse(matrix: Any, schema: Schema) -> None:
    if not _is_usable(matrix.data):
        entry = np.argmin(np.abs(matrix.data, dtype=np.float64) <= _LARGEST)
        row = matrix.indptr.searchsorted(entry, side="right") - 1
        _refuse(schema.names[matrix.indices[entry]], row, matrix.data[entry])


def _refuse(name: Name, row: int, value: float) -> NoReturn:
    if np.isnan(value):
        what, remedy = "a missing value (NaN)", "Fill it in, or use TableCalf, which bins it"
    elif np.isinf(value):
        what, remedy = "infinity", "Correct it, or use TableCalf, which bins it"
    else:
        what, remedy = f"{value:g}, too large to add up,", "Rescale the column"
    raise InputError(f"Column {name!r} has {what} in row {row}. {remedy}.")
