import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import coarsely
from coarsely.app.orders import parse_orders, with_orders
from coarsely.data.levels import Levels
from coarsely.data.orders import level_order

SIZES = ["tiny", "small", "medium", "large", "unused"]
RANKS = np.append(np.arange(900) % 3 + 1, [0, 0, 0])
EVENTS = np.random.default_rng(0).random(len(RANKS)) < RANKS / 4
FRAME = pd.DataFrame({"size": pd.Categorical.from_codes(RANKS, SIZES, ordered=True), "y": EVENTS})


def parquet_on_dask(folder):
    dd.from_pandas(FRAME, npartitions=3).to_parquet(folder)
    return dd.read_parquet(folder)


@pytest.mark.parametrize("estimator", [coarsely.Scorecard, coarsely.OptimalBinning])
@pytest.mark.parametrize(
    "stored",
    [
        lambda _: FRAME,
        lambda _: pl.from_pandas(FRAME).cast({"size": pl.Enum(SIZES)}),
        lambda _: with_orders(
            pl.from_pandas(FRAME.astype({"size": str})), parse_orders([f"size={', '.join(SIZES)}"])
        ),
        lambda _: pa.table(FRAME),
        lambda _: pa.table(FRAME).to_pandas(types_mapper=pd.ArrowDtype),
        lambda _: dd.from_pandas(FRAME, npartitions=3),
        parquet_on_dask,
    ],
)
def test_a_declared_order_is_saved(estimator, stored, tmp_path):
    table = stored(tmp_path / "parts")
    X = table.select(["size"]) if isinstance(table, pa.Table) else table[["size"]]
    coarsely.save(estimator().fit(X, table["y"]), path := tmp_path / "model.json")
    # A binner drops the name of a rare level. A scorecard keeps it, to score it in its place.
    kept = SIZES[:4] if estimator is coarsely.Scorecard else SIZES[1:4]
    assert coarsely.load(path).schema_.levels["size"] == Levels(tuple(kept), True)
    assert [size for size in SIZES if f'"{size}"' in path.read_text()] == kept


@pytest.mark.parametrize(
    "order",
    [
        ["0-39g/day", "40-79", "80-119", "120+"],
        ["< 1 year", "1 year", "2 years", "10+ years"],
        ["under 9", "9 to 17", "18\N{EN DASH}64", "65 or older"],
        ["$500-$999", "$1,000-$4,999", "$5k-$10k", "10-20k", ">$20k"],
        ["(-inf, -2.5]", "(-2.5, 3.0]", "(3.0, inf]"],
    ],
)
def test_bands_of_numbers_have_an_order(order):
    assert level_order("x", sorted(order), ()) == tuple(order)


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "10"],
        ["2019-01", "2019-02"],
        ["1-2", "1-3", "2-3"],
        ["6 months", "1-2 years"],
        ["10-20", "none"],
        ["A1", "A2", "B1"],
    ],
)
def test_other_text_has_none(levels):
    assert level_order("x", levels, ()) == ()


def test_letters_are_in_order_where_they_are_named_as_grades():
    assert level_order("sub_grade", ["B1", "A2", "A1"], ()) == ("A1", "A2", "B1")
    assert level_order("rating", ["AA", "A", "B"], ()) == ()


def test_a_stated_order_must_list_every_level():
    with pytest.raises(ValueError, match="also holds 'c'"):
        with_orders(pl.DataFrame({"x": ["a", "b", "c", None]}), {"x": ["b", "a"]})
