"""Why each row scored as it did: the columns where it lost the most against the best case."""

from typing import Any

import numpy as np

from coarsely.binning.bins import value_text
from coarsely.core.checks import check_int
from coarsely.core.limits import MAX_REASONS
from coarsely.core.types import Array, Ints
from coarsely.data.frames import frame_like, result_frame
from coarsely.data.table import Source, Table
from coarsely.points.model import Card


def find_reasons(card: Card, toward_risk: int, X: Any, n: int, n_jobs: int | None) -> Any:
    n = check_int("n", n, 1, MAX_REASONS)
    source = Source(X)
    table = source.read_like(card.schema, "The card", only=card.bins, n_jobs=n_jobs)
    lost = np.zeros((len(card.bins) + 1, table.n_rows), np.int32)  # the last row is "no reason"
    lost[:-1] = toward_risk * card.to_points(table, n_jobs)
    lost[:-1] -= np.array([_best_case(card, j, toward_risk) for j in card.bins], np.int32)[:, None]
    names = np.array([*(str(card.schema.names[j]) for j in card.bins), None], object)
    every, columns = np.arange(table.n_rows), dict[str, Any]()
    for rank in range(1, n + 1):
        worst = lost.argmax(axis=0)
        points = np.maximum(lost[worst, every], 0)
        lost[worst, every], worst[points == 0] = 0, -1
        values = np.full(table.n_rows, None)
        for place, j in enumerate(card.bins):
            rows = np.flatnonzero(worst == place)
            values[rows] = _as_text(table, j, rows)
        stem = f"reason_{rank}"
        columns |= {stem: names[worst], f"{stem}_value": values, f"{stem}_points": points}
    if source.named:
        return frame_like(source.data, columns)
    return result_frame({name: values.tolist() for name, values in columns.items()})


def _best_case(card: Card, column: int, toward_risk: int) -> int:
    """Return the lowest risk points among the slots that real rows have been in."""
    seen = card.bins[column].counts.any(axis=1)
    return int((toward_risk * card.slot_points[column])[seen].min())


def _as_text(table: Table, column: int, rows: Ints) -> Array:
    if column in table.categories:
        found = table.categories[column]
        return np.array([*found.levels, "missing"], object)[found.codes[rows]]
    values, places = np.unique(table.numbers.column(column)[rows], return_inverse=True)
    kind = table.schema.kinds[column]
    texts = ["missing" if value != value else value_text(value, kind) for value in values.tolist()]
    return np.array(texts, object)[places]
