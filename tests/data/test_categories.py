"""Every route from a column to codes gives each cell's own value back."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from coarsely.data.categories import factorize

WRAPPERS = {
    "array": lambda cells: cells,
    "strided": lambda cells: np.column_stack([cells, cells])[:, 0],
    "pandas": lambda cells: pd.Series(cells, dtype=object),
    "polars": lambda cells: pl.Series(cells.tolist()),
    "own categories": lambda cells: pl.Series(cells.tolist()).cast(
        pl.Categorical(pl.Categories.random())
    ),
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
@pytest.mark.parametrize("n_singles", [0, 100, 3000, 30_000])
def test_long_text_with_shared_and_separate_objects(wrap, n_singles):
    rng = np.random.default_rng(0)
    cells = np.array(["rent", "own", None, "".join(["re", "nt"])], object)
    cells = cells[rng.integers(0, 4, 30_000)]
    cells[rng.permutation(len(cells))[:n_singles]] = [f"code {i // 2}" for i in range(n_singles)]
    codes, values = factorize(wrap(cells))
    assert [None if code < 0 else values[code] for code in codes] == cells.tolist()
    assert len(values) == len(set(cells) - {None})
