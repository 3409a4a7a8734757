"""What each column is taken for, and the values that it is given."""

import math
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coarsely import InputError
from coarsely.files.cells import LINE
from coarsely.files.column_types import ColumnTyper
from coarsely.files.options import ReadOptions


def column(cells, separator=",", beside=None, kind=None, **options):
    columns = {"x": cells} | ({"other": [beside] * len(cells)} if beside else {})
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    frame = frame.with_columns(pl.Series(LINE, range(2, len(cells) + 2)))
    typer = ColumnTyper(ReadOptions(**options), separator)
    return typer.convert(frame, {"x": kind} if kind else {})["x"].to_list()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "20"], [1234.5, 20]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["12,34,567", "5"], [1234567, 5]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1\u00a0234,5", "-7"], [1234.5, -7]),
        (["1'234.50"], [1234.5]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["$1,234", "-$20", "$-3", "($5)"], [1234, -20, -3, -5]),
        (["12,50 €", "7 €"], [12.5, 7]),
        (["12.3%", "5 %", "0"], [0.123, 0.05, 0]),
        (["70 kg", "81.5kg", "n/a"], [70, 81.5, None]),
        (["\u22125", "+3", "1e3", "1.5E-2"], [-5, 3, 1000, 0.015]),
        (["1.234,50-", "7", "\uff11\uff12"], [-1234.5, 7, 12]),
        (["1,5E-2", "3"], [0.015, 3]),
        (["inf", "-Inf", "NaN", "1,000.5"], [math.inf, -math.inf, None, 1000.5]),
        ([" 1 ", "-", ".", "None", "#DIV/0!"], [1, None, None, None, None]),
        (["0.5", "00.25", "0"], [0.5, 0.25, 0]),
        (["1e20", "9007199254740991"], [1e20, 2**53 - 1]),
        (["TRUE", "false", "NA"], [True, False, None]),
    ],
)
def test_numbers(cells, values):
    assert column(cells) == values


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "120"],
        ["01234", "20095", "20095", "N1 9GU"],
        ["9007199254740993", "9007199254740992", "5"],
        ["#1", "#2"],
        ["0", "1", "2", "3+"] * 10,
        ["1 year", "2 years", "3 years", "< 1 year"],
        ["1-", "1", "1+", "2-", "2", "2+"],
        ["1:10", "1:20", "1:160"],
        ["18-24", "25-34", "35-44"],
        ["1.2.10", "1.3.11"],
        ["A1", "B2", "3"],
        ["None", "Some", "?", "-"],
        ["NA", "DE", "FR"],
        ["NA", "EMEA", "APAC"],
        ["May", "June"],
        ["yes", "no"],
    ],
)
def test_text_stays_as_it_is(cells):
    assert column(cells) == cells


def test_na_is_missing_among_words():
    assert column(["rent", "NA", " own ", "NULL", ""]) == ["rent", None, "own", None, None]
    assert column(["NO", "NA", "YES"]) == ["NO", None, "YES"]


@pytest.mark.parametrize(
    "spelling",
    ["2024-03-14", "2024/3/14", "14/03/2024", "3/14/2024", "3/14/24", "14.03.2024", "14-03-2024",
     "14 Mar 2024", "14-Mar-24", "14MAR2024", "March 14, 2024", "Mar 14th 2024", "14 March 2024",
     "2024-03-14 00:00:00", "2024-03-14T01:00+01:00", "3/14/2024 12:00 AM"],
)  # fmt: skip
def test_dates(spelling):
    assert column([spelling, "NA"]) == [date(2024, 3, 14), None]


def test_times_of_day():
    cells = ["2024-03-14T13:05:09.25Z", "2024-03-14 1:05 pm", "2024-03-14 08:05-05:00", "2024-03"]
    moment = datetime(2024, 3, 14, 13, 5)
    later = moment.replace(second=9, microsecond=250_000)
    assert column(cells) == [later, moment, moment, datetime(2024, 3, 1)]


@pytest.mark.parametrize(
    ("cells", "separator", "words"),
    [
        (["5", "1,234"], ",", "'1,234' on line 3.*two ways.*--decimal point or --decimal comma"),
        (["5", "1.234"], ";", "'1.234' on line 3.*two ways"),
        (["03/04/2025"], ",", "'03/04/2025' on line 2.*--dates dmy or --dates mdy"),
        (["1.5", "2,5"], ";", "'2,5' on line 3, but line 2 has '1.5'"),
        (["13/04/2025", "04/13/2025"], ",", "in one way"),
        (["1", "2.5", "lots", "4"], ",", "'lots' on line 4.*--missing 'lots'.*--category 'x'"),
        ([*map(str, range(1, 99)), *["refused"] * 200], ",", "'refused' on line 100"),
        (["2024-01-31", "2024-02-31", "2024-03-31"], ",", "'2024-02-31' on line 3 among dates"),
        (["$5", "€6"], ",", "one unit"),
        (["5%", "6"], ",", "'6' on line 3 among percentages"),
        (["25/12/55"], ",", "century"),
    ],
)
def test_what_cannot_be_told_is_refused(cells, separator, words):
    with pytest.raises(InputError, match=f"Column 'x' has .*{words}"):
        column(cells, separator)


def test_options_and_other_columns_settle_it():
    assert column(["1,234"], decimal="comma") == column(["1,234"], beside="0,5") == [1.234]
    assert column(["1,234"], decimal="point") == column(["1,234"], beside="0.5") == [1234]
    assert column(["1.234"], decimal="comma") == column(["1.234"], beside="0,5") == [1234]
    assert column(["03/04/2025"], dates="mdy") == [date(2025, 3, 4)]
    assert column(["03/04/2025"], beside="30/04/2025") == [date(2025, 4, 3)]
    assert column(["1", "lots", "-999"], missing=("lots", "-999")) == [1, None, None]
    assert column(["1", "2", "lots"], kind="category") == ["1", "2", "lots"]


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.integers(0, 4),
    st.sampled_from([("", "."), (",", "."), (" ", "."), ("", ","), (".", ","), (" ", ",")]),
    st.sampled_from(["{}", "{} €", " {} "]),
)
def test_a_number_is_read_exactly_or_refused(wholes, places, marks, frame):
    values = [whole / 10**places for whole in wholes]
    spelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    cells = [frame.format(f"{value:,.{places}f}".translate(spelling)) for value in values]
    assert column(cells, ";", decimal="point" if marks[1] == "." else "comma") == values
    try:
        assert column(cells, ";") == values
    except InputError as error:
        assert "two ways" in str(error)


@given(
    st.lists(st.dates(date(1900, 1, 1), date(2200, 1, 1)), min_size=1, max_size=4),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]),
)
def test_a_date_is_read_exactly_or_refused(days, spelling):
    try:
        assert column([day.strftime(spelling) for day in days]) == days
    except InputError as error:
        assert "two ways" in str(error)
        assert all(day.day <= 12 for day in days)


@given(
    st.lists(st.none() | st.text("0123456789.,-/:%$ eNAmar(", max_size=10), min_size=1, max_size=6),
    st.sampled_from([None, "number", "date", "boolean", "category"]),
)
def test_any_cells_give_a_value_each_or_a_message(cells, kind):
    try:
        values = column(cells, kind=kind)
    except InputError as error:
        assert "Column 'x'" in str(error)
        return
    types = {"number": int | float, "boolean": int | float, "date": date, "category": str}
    for cell, value in zip(cells, values, strict=True):
        if value is None:
            assert not any(character.isdigit() for character in cell or "")
        else:
            assert isinstance(value, types.get(kind, object))


def test_a_word_is_one_level_in_any_letter_case():
    words = ["rent", "Rent ", "RENT", "rent", "No", "no", "No", "null", "NULL"]
    assert column(words)[:7] == ["rent"] * 4 + ["No"] * 3
    assert column(words)[-1] is None
    assert column(words, kind="category")[:3] == ["rent", "Rent", "RENT"]
    codes = ["AA", "Aa", "aa", "Aaa", "AAA", "AaBbCc", "AABbCc"]
    assert column(codes) == codes
