"""Numbers, dates and Booleans that a database holds as text: Python's reading, or no result."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from coarsely import InputError, ManualBinning, to_sql
from coarsely.data.schema import Notation

GAPS = [None, "", " ", "NA", "?", "n.a.", "\\N", "-", "None"]
JUNK = ["abc", "12abc3", "1..2", "1_000", "0x10", "1e", "--1", "(1", "1 2", "#", "(-)", "1$2"]


def results(database, binner, texts):
    """Return each text's bin in Python (None if refused) and in the database."""
    frame = pl.DataFrame({"x": texts}, {"x": pl.String}).with_row_index("id")
    rows = sorted(database.run(to_sql(binner, dialect=database.dialect, keep=["id"]), frame))

    def alone(row):
        try:
            return binner.transform(row.drop("id")).item()
        except InputError:
            return None

    return list(map(alone, frame.iter_slices(1))), [found for _, found in rows]


def binner_of(values, notation):
    """Each of the values has a bin to itself, so a reading that is off by a hair shows."""
    frame = pl.DataFrame({"x": values})
    if frame["x"].dtype == pl.Datetime:
        after = [value + dt.timedelta(microseconds=2) for value in values]
    else:
        after = np.nextafter(values, np.inf).tolist()
    binner = ManualBinning(bin_edges={"x": [None, *sorted([*values, *after]), None]}).fit(frame)
    binner.written_as(notation)
    return binner


def assert_read(database, binner, readable, others):
    python, sql = results(database, binner, readable + others)
    assert None not in python[: len(readable)]
    for i, text in enumerate(readable + others):
        assert sql[i] == python[i] or (i >= len(readable) and sql[i] is None), text


@pytest.mark.parametrize(
    ("notation", "readable", "others"),
    [
        (Notation(), ["1.5", " +1.50\t", "-131", "15e2", ".123", "inf", "-Infinity"], ["1,500"]),
        (
            Notation("point", missing=("99999", "x"), separator=","),
            [
                "1,500",
                "1,500.25",
                "1 500",
                "(131)",
                "-131",
                "1.500",
                "99999",
                "99999.0",
                "x",
                "inf",
            ],
            ["1,5", "15,00", "1.500,25", "1,500.2,5", "12.3%", "0,123", "1,50,025"],
        ),
        (
            Notation("comma", separator=";"),
            ["1.500", "1.500,25", "1\u202f500,25", "1,5", "\u2212131", "0,123", "1,500"],
            ["1.5", "1,500.25", "1.50"],
        ),
        (Notation(separator=","), ["1500", "1.500", "(131)", "131-"], ["1,500", "1,5"]),
        (
            Notation("point", units={"x": "$"}, separator=","),
            ["$1,500.25", "-$131", "$-131", "($131)", "$ 1.5", "1500"],
            ["€1.5", "1.5 kg", "1.5%", "$$1.5"],
        ),
        (Notation("comma", units={"x": "kg"}), ["1,5 kg", "1,5kg", "1,5"], ["1,5 g", "kg 1,5"]),
        (Notation("point", units={"x": "%"}), ["12.3%", "150 %", "0.123"], ["9999", "%12.3", "$1"]),
    ],
)
def test_numbers(database, notation, readable, others):
    binner = binner_of([-131.0, 0.123, 1.5, 1500.0, 1500.25], notation)
    assert_read(database, binner, readable + GAPS, others + JUNK)


def test_a_percentage_that_lost_its_sign_gets_no_result(database):
    binner = binner_of([0.1, 0.2], Notation(units={"x": "%"}))
    query = to_sql(binner, dialect=database.dialect)
    assert database.run(query, pl.DataFrame({"x": [12.5]})) == [(None,)]
    assert database.run(query, pl.DataFrame({"x": [0.15]})) == [(2,)]


@pytest.mark.parametrize("order", ["dmy", "mdy", None])
def test_dates(database, order):
    days = [(2024, 3, 4), (2024, 4, 3), (2024, 3, 14), (2024, 3, 1), (1999, 3, 4), (2024, 9, 4)]
    moments = [dt.datetime(*day) for day in [*days, (2024, 3, 4, 13, 5), (1899, 12, 31, 9, 30)]]
    moments.append(dt.datetime(2024, 3, 4, 0, 5, 6, 250000))
    iso = ["2024-03-04", " 2024-03-04 13:05:00", "2024-03-04T00:05:06.25", *GAPS]
    spelled = ["2024/3/4", "4.3.2024", "04MAR2024", "4 March 2024", "4-Mar-99", "Mar 4, 2024"]
    spelled += ["Sept 4 2024", "March 2024", "2024-03", "9:30", "2024-03-04 1:05 PM"]
    spelled += ["2024-03-04 12:05:06.25 am", "2024-03-04T18:35+05:30", "2024-03-04 08:05:00-05"]
    spelled += ["2024-03-04 13:05Z", "4 Mar 2024, 13:05 UTC", "2024-03-04 14:05:00+0100"]
    by_order = {"dmy": "14/3/2024", "mdy": "3/14/2024"}
    spelled += ["03/04/2024", "3-4-24 13:05", by_order[order]] if order else by_order.values()
    others = ["4/3/45", "2024-03-04 25:00", "2024-03-04 13:05 EST", "45000", "4 Foo 2024", "1:2:3"]
    others += ["03/04/2024", "4th March 2024", "2024-03-04 x", "3/4", *by_order.values(), *JUNK]
    if database.dialect in ("duckdb", "sqlite"):
        iso, spelled = [*iso, *spelled], ["2024-02-30", "2024-13-01"]
    assert_read(database, binner_of(moments, Notation(dates=order)), iso, spelled + others)


def test_booleans(database):
    binner = ManualBinning(bin_edges={"x": [0, 1, 1]}).fit(pl.DataFrame({"x": [True, False]}))
    binner.schema_ = replace(binner.schema_, notation=Notation(missing=("-9",)))
    texts = ["yes", " NO ", "T", "f", "Y", "True", "1", "0", "1.0", "0.00", "-9", *GAPS]
    assert_read(database, binner, texts, ["maybe", "2", "10", "1.5"])
