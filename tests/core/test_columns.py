"""A column gives the same values whichever library holds it."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import coarsely as co


@pytest.mark.parametrize(
    "hold",
    [
        lambda t: t,
        pl.from_arrow,
        pa.Table.to_pandas,
        lambda t: t.to_pandas(types_mapper=pd.ArrowDtype),
    ],
    ids=["pyarrow", "polars", "pandas", "pandas on Arrow"],
)
def test_a_decimal_on_a_cut_opens_its_bin(hold):
    cents = np.arange(-300, 300)
    table = pa.table({"d": [*(Decimal(int(cent)).scaleb(-2) for cent in cents), None]})
    binner = co.ManualBinning({"d": [None, *(cents / 100), None]})
    assert binner.fit_transform(hold(table))[:, 0].tolist() == [*range(1, 601), -1]


def test_lists_in_pandas_are_levels():
    frame = pd.DataFrame({"tags": [["a"], ["b", "c"]] * 20})
    assert co.Chi2Selector().fit(frame, [0, 1] * 20).get_support().tolist() == [True]
