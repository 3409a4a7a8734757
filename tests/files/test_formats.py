"""The formats that store types: Parquet, workbooks, SAS, Stata and SPSS."""

import gzip
import sys
import uuid
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from coarsely import InputError, read_table
from coarsely.files.options import ReadOptions
from coarsely.files.reading import TableFile


def test_parquet_keeps_its_types(tmp_path):
    stored = {
        "zip": ["01234", "20095"],
        "n": [1, None],
        "long": [2**53 + 1, 5],
        "price": [Decimal("1.25"), None],
        "day": [date(2024, 3, 1), None],
        "home": pl.Series(["rent", None], dtype=pl.Categorical),
        "__index_level_0__": [7, 9],
    }
    pl.DataFrame(stored).write_parquet(tmp_path / "d[1].parquet")
    assert read_table(tmp_path / "d[1].parquet").rows() == [
        ("01234", 1, "9007199254740993", 1.25, date(2024, 3, 1), "rent"),
        ("20095", None, "5", None, None, None),
    ]


KEY = uuid.UUID("f47ac10b-58cc-4372-a567-0e02b2c3d479")
FAR = [datetime(1, 1, 1), datetime(9999, 12, 31)]


@pytest.mark.parametrize(
    ("column", "options", "values"),
    [
        (pa.array([KEY.bytes], pa.uuid()), {}, [str(KEY)]),
        (pa.array([b"rent", None]), {}, ["rent", None]),
        (pa.array([0], pa.timestamp("ns", "+05:30")), {}, [datetime(1970, 1, 1, tzinfo=UTC)]),
        (pa.array(FAR), {"use_deprecated_int96_timestamps": True, "store_schema": False}, FAR),
        (pa.array([time(10, 30)]), {}, [datetime(1899, 12, 31, 10, 30)]),
    ],
)
def test_what_a_stored_type_means(tmp_path, column, options, values):
    pq.write_table(pa.table({"x": column}), tmp_path / "t", **options)
    assert read_table(tmp_path / "t")["x"].to_list() == values


def test_a_column_that_cannot_be_read_is_harmless_unless_used(tmp_path):
    wide = pa.array([Decimal("1.5")], pa.decimal256(76, 38))
    pq.write_table(pa.table({"x": wide, "y": [7]}), tmp_path / "t")
    with pytest.raises(InputError, match=r"'x' holds decimals.*--drop"):
        read_table(tmp_path / "t")
    with TableFile(tmp_path / "t", ReadOptions()) as file:
        assert file.read(drop=["x"]).rows() == [(7,)]


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/0.json", "Delta"),
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/a", "Hudi"),
    ],
)
def test_a_table_with_a_log_is_refused_by_name(tmp_path, log, name):
    for folder in (tmp_path / log).parent, tmp_path / "data":
        folder.mkdir()
    (tmp_path / log).touch()
    pl.DataFrame({"x": [1]}).write_parquet(tmp_path / "data/a.parquet")
    for folder in tmp_path, tmp_path / "data":
        with pytest.raises(InputError, match=name):
            read_table(folder)


def test_a_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Notes").write(0, 0, "Read me")
        sheet = book.add_worksheet("Data")
        sheet.write(0, 1, "Loans")
        sheet.write_row(2, 1, ["tiny", "zip", "day", "late", "typed", "true"])
        sheet.write_row(3, 1, [1.23456789e-12, "007", datetime(2024, 3, 4), True, "1.234", 1.234])
        sheet.write_row(4, 1, [1 / 3, "120", None, False, "2,5", 2.345])
        words = book.add_worksheet("Words")
        words.write_column(0, 0, ["x", *range(2000), "oops"])
    assert read_table(path).rows() == [
        (1.23456789e-12, "007", date(2024, 3, 4), True, 1234.0, 1.234),
        (1 / 3, "120", None, False, 2.5, 2.345),
    ]
    assert_frame_equal(read_table(path, sheet="data"), read_table(path, sheet=2))
    with pytest.raises(InputError, match="'oops' on line 2002"):
        read_table(path, sheet="Words")
    with pytest.raises(InputError, match="'Notes', 'Data', 'Words'"):
        read_table(path, sheet="Dta")


@pytest.fixture
def sheet(tmp_path):
    """Read a small sheet after `change` has written to it, and `xml` has been replaced in it."""

    def sheet(change, xml=(b"", b"")):
        with xlsxwriter.Workbook(tmp_path / "made") as book:
            page = book.add_worksheet()
            for i, row in enumerate([("x", "y"), (1, 2), (3, 4)]):
                page.write_row(i, 0, row)
            change(page, lambda spelling: book.add_format({"num_format": spelling}))
        with (
            zipfile.ZipFile(tmp_path / "made") as made,
            zipfile.ZipFile(tmp_path / "t", "w") as new,
        ):
            for name in made.namelist():
                new.writestr(name, made.read(name).replace(*xml))
        return read_table(tmp_path / "t")["y"].to_list()

    return sheet


def test_a_stray_cell_far_from_the_table(sheet):
    with pytest.raises(InputError, match="XFD1048576"):
        sheet(lambda page, _: page.write("XFD1048576", " "))
    assert sheet(lambda page, style: page.write_blank("XFD1048576", None, style("0"))) == [2, 4]


def test_formulas_without_a_value(sheet):
    def formula(value):
        return lambda page, _: page.write_formula("B3", "=A1", None, value)

    with pytest.raises(InputError, match="B3 holds a formula"):
        sheet(formula(""))
    assert sheet(formula("#REF!"), (b"#REF!", b"#SPILL!")) == [2, None]
    assert sheet(formula("blank"), (b"blank", b"")) == [2, None]


def test_times_of_day_are_alike_in_text_and_in_a_sheet(sheet, tmp_path):
    (tmp_path / "text").write_text("x,y\n1,6:00\n3,18:00\n")
    times = sheet(lambda page, style: page.write_column("B2", [0.25, 0.75], style("hh:mm")))
    assert read_table(tmp_path / "text")["y"].to_list() == times
    assert [each.time() for each in times] == [time(6), time(18)]


def test_durations_are_alike_in_text_and_in_a_sheet(sheet, tmp_path):
    (tmp_path / "text").write_text("x,y\n1,6:00:00\n3,36:00:00\n")
    spans = sheet(lambda page, style: page.write_column("B2", [0.25, 1.5], style("[h]:mm:ss")))
    assert read_table(tmp_path / "text")["y"].to_list() == spans
    assert spans == [timedelta(hours=6), timedelta(hours=36)]


SURVEY = {"home": [1.0, 2.0, None], "age": [31.0, 99.0, 58.0], "name": ["Zoe", "", "Cy"]}
LABELS = {"home": {1: "rent", 2: "owner"}, "age": {99: "refused"}}
DAYS = [date(2024, 3, 1), date(1950, 1, 31), None]


@pytest.mark.parametrize("ending", ["sav", "dta", "xport", "por"])
def test_the_formats_of_statistics_packages(tmp_path, ending):
    frame = pd.DataFrame(SURVEY | {"day": DAYS})
    getattr(pyreadstat, f"write_{ending}")(frame, str(tmp_path / "t"))
    (tmp_path / "t.gz").write_bytes(gzip.compress((tmp_path / "t").read_bytes()))
    rows = [(1, 31, "Zoe", DAYS[0]), (2, 99, None, DAYS[1]), (None, 58, "Cy", None)]
    assert read_table(tmp_path / "t").rows() == read_table(tmp_path / "t.gz").rows() == rows


def test_value_labels_and_declared_missing_values(tmp_path):
    path, frame = tmp_path / "t", pd.DataFrame(SURVEY)
    pyreadstat.write_sav(frame, path, variable_value_labels=LABELS, missing_ranges={"age": [99]})
    assert read_table(path)["home", "age"].rows() == [("rent", 31), ("owner", None), (None, 58)]
    pyreadstat.write_dta(frame, path, variable_value_labels=LABELS)
    with TableFile(path, ReadOptions()) as file:
        assert file.read()["home", "age"].rows() == [("rent", 31), ("owner", 99), (None, 58)]
    assert "99 for 'refused'" in file.notes[0]
    assert read_table(path, category="age")["age"].to_list() == ["31", "refused", "58"]


def test_single_precision_stays_single(tmp_path):
    pd.DataFrame({"x": [5.1]}, dtype="float32").to_stata(tmp_path / "t", write_index=False)
    assert read_table(tmp_path / "t").dtypes == [pl.Float32]


def test_statas_own_missing_values_and_an_empty_column(tmp_path):
    frame = pd.DataFrame({"x": [1.5, "a"], "y": [None, None]}).astype({"y": float})
    pyreadstat.write_dta(frame, tmp_path / "t", missing_user_values={"x": ["a"]})
    assert read_table(tmp_path / "t").rows() == [(1.5, None), (None, None)]


def test_ordered_levels_keep_their_order(tmp_path):
    path, frame = tmp_path / "t", pd.DataFrame(SURVEY)
    measures = {"home": "ordinal"}
    pyreadstat.write_sav(frame, path, variable_value_labels=LABELS, variable_measure=measures)
    read_table(path).write_parquet(path)
    homes = read_table(path, missing="owner")["home"]
    assert (homes.dtype, homes.to_list()) == (pl.Enum(["rent", "owner"]), ["rent", None, None])


def test_a_format_is_named_when_it_is_damaged_or_its_library_is_absent(tmp_path, monkeypatch):
    (tmp_path / "t").write_bytes(bytes(12) + b"\xc2\xea\x81\x60" + bytes(99))
    with pytest.raises(InputError, match="This SAS file cannot be read"):
        read_table(tmp_path / "t")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"SAS file.*coarsely\[readstat\]"):
        read_table(tmp_path / "t")
