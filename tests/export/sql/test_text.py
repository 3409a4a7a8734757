"""Numbers, dates and Booleans that a database holds as text: Python's reading, or no result."""

import polars as pl
import pytest

from coarsely import InputError, to_sql
from coarsely.data.schema import Notation
from tests.export.written import CASES, Case, binner_for


def in_python(binner, row):
    try:
        return binner.transform(row.drop("id")).item()
    except InputError:
        return None


@pytest.mark.parametrize("case", CASES)
def test_text_is_read_as_python_reads_it_or_gets_no_result(database, case):
    binner, needed, others = binner_for(case), case.readable, case.spelled + case.others
    if database.dialect in ("duckdb", "sqlite"):
        needed, others = needed + case.spelled, [*case.others, "2024-02-30", "2024-13-01"]
    frame = pl.DataFrame({"x": needed + others}, {"x": pl.String}).with_row_index("id")
    rows = sorted(database.run(to_sql(binner, dialect=database.dialect, keep=["id"]), frame))
    for (i, found), row in zip(rows, frame.iter_slices(1), strict=True):
        if found is not None or i < len(needed):
            assert found is not None and found == in_python(binner, row), row["x"].item()


def test_a_percentage_that_lost_its_sign_gets_no_result(database):
    binner = binner_for(Case([0.1, 0.2], Notation(units={"x": "%"}), [], [], []))
    query = to_sql(binner, dialect=database.dialect)
    assert database.run(query, pl.DataFrame({"x": [12.5]})) == [(None,)]
    assert database.run(query, pl.DataFrame({"x": [0.15]})) == [(2,)]
