"""Tell a table of counts, with a row for each combination of values and class, from a sample."""

import operator
from collections import Counter
from typing import Any

import numpy as np

from coarsely.core.parts import Parts
from coarsely.data.frames import is_sparse
from coarsely.data.outcome import Outcome
from coarsely.data.table import Source, Table

MOST_CELLS = 10_000
"""A longer table is not looked at. If it holds counts, it has ones and twos among them."""

_MOST_COLUMNS = 50
_PAIRED_SHARE = 0.1


def is_tabulated(parts: Parts[tuple[Any, Outcome]]) -> bool:
    """Whether many rows differ only in their class, and yet no two rows are wholly alike."""
    cells = parts.reduce(_cells, operator.add)
    patterns = Counter(values for values, _ in cells)
    paired = sum(n for n in patterns.values() if n > 1)
    return len(set(cells)) == len(cells) and paired > _PAIRED_SHARE * len(cells)


def as_table(X: Any) -> Table | None:
    """Read a table to learn of its design. Texts, or a pipeline's own kind of input, give None."""
    if X is None or is_sparse(X):
        return None
    try:
        return X if isinstance(X, Table) else Source(X).read()
    except (ValueError, TypeError):
        return None


def _cells(part: tuple[Any, Outcome]) -> list[tuple[Any, int]]:
    """Return the values and the class of each row that has any weight."""
    table, outcome = part
    if outcome.labels is None or outcome.weights is None:
        return []
    if (table := as_table(table)) is None or len(table.columns) > _MOST_COLUMNS:
        return []
    rows = np.flatnonzero(outcome.weights)
    columns = [table.values(j, rows).astype(str).tolist() for j in table.columns]
    return list(zip(zip(*columns, strict=True), outcome.labels[rows].tolist(), strict=True))
