"""The one rule for identifiers: columns that name rows, and so cannot predict anything."""

import re
from collections.abc import Iterable

import numpy as np

from coarsely.core.types import Floats
from coarsely.counts.cuts import Distinct
from coarsely.counts.dataset import SAMPLE_ROWS, Dataset

_KEY_NAME = re.compile(
    r"(?i:(^|[\W_])(id|key|idx|index|row|rowid|rownames?|no|nr|number|unnamed\W*\d*)$)|[a-z]I[Dd]$|^$"
)
_FEW, _MOST_RARE_LEVELS = 10, 100


def names_rows(level_sizes: Floats) -> bool:
    """Whether a text column has many levels, and most rows in levels of one or two."""
    few = level_sizes[(level_sizes > 0) & (level_sizes <= 2)]
    return len(few) >= _FEW and bool(few.sum() > level_sizes.sum() / 2)


def may_name_people(rare_sizes: Floats) -> bool:
    """Whether the rare levels of a column may be identifiers, whatever its common ones are.

    They may if they are very many, or if they alone pass `names_rows`. The patients of repeated
    rows are given the size 0.
    """
    return len(rare_sizes) > _MOST_RARE_LEVELS or names_rows(rare_sizes) or not rare_sizes.all()


def running_numbers(data: Dataset, columns: Iterable[int]) -> list[int]:
    """Return the columns of whole numbers that differ in nearly every row, and are named as keys.

    The name must say so, since such numbers could also be real measurements. A column that
    the intake found to name the patients of repeated rows is returned too.
    """
    names, kinds = data.schema.names, data.schema.kinds
    columns = list(columns)
    keys = [j for j in columns if isinstance(name := names[j], str) and _KEY_NAME.search(name)]
    counts = data.map_sample(_count_whole, [j for j in keys if kinds[j] == "number"])
    least = max(_FEW, 0.99 * min(data.n_rows, SAMPLE_ROWS))
    return [j for j in columns if counts.get(j, 0) >= least or j == data.weighting.unit]


def _count_whole(column: Distinct) -> int:
    return len(column.values) * bool((column.values == np.floor(column.values)).all())
