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


def test_a_word_among_numbers_is_named():
    frame = pd.DataFrame({"income": [*np.arange(99) / 4, "n/a"]})
    with pytest.raises(co.InputError, match="'income' holds numbers, and also 'n/a'"):
        co.Scorecard().fit(frame, [0, 1] * 50)


def test_special_values_may_be_written_as_text():
    days = pd.to_datetime(["1900-01-01", "2020-01-01", "2021-01-01"])
    frame = pd.DataFrame({"x": [-999, 1, 2], "d": days})
    binner = co.EqualFrequencyBinning(special_values={"x": ["-999"], "d": ["1900-01-01"]})
    assert binner.fit_transform(frame).tolist() == [[2, 2], [0, 0], [1, 1]]
    with pytest.raises(co.ParameterError, match="special_values"):
        binner.set_params(special_values={"d": [-999]}).fit(frame)
