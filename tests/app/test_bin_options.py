import numpy as np
import polars as pl
import pytest

import coarsely

BIN = "bin t.csv --target status --drop id --format csv --out bins.json"


@pytest.fixture(autouse=True)
def table(command, loans):
    codes = pl.Series("months", np.resize([-9, -8, -7, 1, 2, 3, 4, 5], len(loans)))
    loans.with_columns(codes).write_csv("t.csv")


def labels(table, column):
    return table.filter(pl.col("column") == column)["bin"].to_list()


def test_options_shape_the_bins(command):
    table = command(
        f"{BIN} --method optimal --special -9 --special Months=-8,-7 --cuts debt=1,2.5"
        " --merge-missing income=1000 --order home=own,rent,family --direction home=increasing"
        " --direction noise=decreasing --min-events 15 --min-bin-size 0.1"
    ).table()
    assert labels(table, "months")[-2:] == ["'= -9", "'= -8 or -7"]  # text, for a spreadsheet
    assert labels(table, "debt") == ["[-inf, 1)", "[1, 2.5)", "[2.5, inf)"]
    assert labels(table, "income")[-1].endswith("inf) or missing")
    assert labels(table, "home") == ["{own}", "{rent, family}"]
    saved = coarsely.load("bins.json")
    assert (saved.min_events, saved.min_bin_size) == (15, 0.1)
    assert saved.monotonic == {"home": "increasing", "noise": "decreasing"}


@pytest.mark.parametrize("method", ["chi2", "tree", "isotonic"])
def test_one_direction_serves_all_columns(command, method):
    table = command(f"{BIN} --method {method} --direction increasing --cuts home=own|rent").table()
    assert len(labels(table, "debt")) > 2
    assert labels(table, "home") == ["{own, rent}", "other"]
    assert (table.filter(column="noise")["event_rate"].diff().drop_nulls() > 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method kmeans --min-events 5", "does not take --min-events"),
        ("--direction dept=increasing", "Did you mean 'debt'"),
        ("--direction debt=up", "'increasing'"),
        ("--cuts 1,2", "names no column"),
        ("--merge-missing home=castle", "a common value"),
    ],
)
def test_bad_options_are_named(command, options, message):
    result = command(f"{BIN} {options}")
    assert result.status == 2 and message in result.err
