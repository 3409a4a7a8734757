"""Files as people save them give the clean file's table, or one message."""

import csv
import gzip
import io
import sys
from contextlib import nullcontext
from datetime import date, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from coarsely import InputError, read_table
from coarsely.data.schema import Notation, Schema
from coarsely.files import delimited
from coarsely.files.options import ReadOptions
from coarsely.files.reading import TableFile

CLEAN = """\
name,amount,age,home
Zoë,1234.5,31,rent
Bob,20.25,,owner
Cy,15000.75,58,rent
Di,0.5,44,
"""
EXPECTED = pl.DataFrame(
    {
        "name": ["Zoë", "Bob", "Cy", "Di"],
        "amount": [1234.5, 20.25, 15000.75, 0.5],
        "age": [31, None, 58, 44],
        "home": ["rent", "owner", "rent", None],
    }
)
LINES = CLEAN.splitlines()


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


def each_line(change):
    return "".join(change(i, line) + "\n" for i, line in enumerate(LINES))


SAME = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip("\n"),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ë", "e\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Loans\n\n" + CLEAN,
    "title with a comma and a quote": 'Loans, 12" edition\nBy: Risk\n' + CLEAN,
    "padded titles": "Loans,,,\nYear,2024,,\n,,,\n" + CLEAN,
    "title as wide as the table": "Loans, by age, by home, final\n\n" + CLEAN,
    "title wider than the table": "a,b,c,d,e,f\n" + CLEAN,
    "comments": "# made by a, b, c, d, e\n# today\n" + CLEAN,
    "Excel's separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names": "Who,Money,,\n" + CLEAN,
    "empty rows": CLEAN.replace("Bob", "\n,,,\n  \nBob") + ",,,\n\n",
    "empty columns": each_line(lambda i, line: f",{line.replace(',', ',,', 1)},"),
    "a separator after each row": each_line(lambda i, line: line + "," * bool(i)),
    "a separator after the header": each_line(lambda i, line: line + "," * (not i)),
    "index": each_line(lambda i, line: f"{i - 1 if i else ''},{line}"),
    "index of text": each_line(lambda i, line: f"{f'r{i}' if i else ''},{line}"),
    "index read back by pandas": each_line(lambda i, line: f"{i or 'Unnamed: 0'},{line}"),
    "spaces": each_line(lambda i, line: " " + line.replace(",", " , ")),
    "quotes": each_line(lambda i, line: '"' + line.replace(",", '","') + '"'),
    "spaces around quotes": each_line(lambda i, line: '"' + line.replace(",", '" , "') + '"'),
    "totals": CLEAN + "Total,16256,133,\n",
    "totals and notes": CLEAN + "\nTotal,16256,133,\n\nSource: Risk, 2024\nConfidential\n",
    "notes below": "Loans\n" + CLEAN + "\n\nTotal lent: 123\nTotal owed: 0\n",
    "padded notes below": CLEAN + ",,,\nConfidential,,,\n",
    "a Markdown fence": "```csv\n" + CLEAN + "```\n",
    "a count of rows": CLEAN + "(4 rows)\n",
    "a second table": CLEAN + "\nLast year\n" + CLEAN + "\nCopyright 2024\n",
    "a narrower second table": CLEAN + "\nhome,share\nrent,0.5\n",
    "a wider second table": CLEAN + "\nBy home\n\na,b,c,d,e\n1,2,3,4,5\n",
    "double spacing": CLEAN.replace("\n", "\r\r\n"),
    "two files joined": CLEAN.replace("Cy", LINES[0] + "\nCy"),
    "placeholders above the names": "X1,X2,X3,Y\n" + CLEAN,
    "repeated group names": "Who,Money,Who,Who\n" + CLEAN,
    "units": CLEAN.replace("Zoë", "-,EUR,years,\nZoë"),
    "a row of dashes": CLEAN.replace("Zoë", "----,-,--,---\nZoë"),
    "NA": CLEAN.replace(",,", ",NA,").replace(",\n", ",NA\n"),
    **{word: CLEAN.replace(",,", f",{word},") for word in ["N/A", "NULL", "#N/A", "nan", "?"]},
    "whole numbers with a point": CLEAN.replace("31", "31.0"),
}


@pytest.mark.parametrize("block", [1, 40, 10**6])
@pytest.mark.parametrize("form", SAME)
def test_the_same_table_in_another_form(read, form, block, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block)
    with pytest.warns(match="another table") if "second table" in form else nullcontext():
        assert_frame_equal(read(SAME[form]), EXPECTED, check_exact=True)


def test_a_file_name_is_not_a_pattern(read):
    read("other\n1\n", "d1 é.csv")
    assert_frame_equal(read(CLEAN, "d[1] é.csv"), EXPECTED)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert_frame_equal(read_table("-"), EXPECTED)


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("% Two series, by A, B\n%\n1.5 20 \r\n2.5 30 \r\n", ["column_1", "column_2"]),
        ("  x      y\n  1.5   20\n  2.5\t30\n", ["x", "y"]),
        ("# x y\n1.5 20\n2.5 30\n", ["x", "y"]),
        ('"x" "y z"\n"1" 1.5 20\n"2" 2.5 30\n', ["x", "y z"]),
        ("1.5,20\n2.5,30\n", ["column_1", "column_2"]),
        ("1,5;20\n2,5;30\n", ["column_1", "column_2"]),
        ("0,1\n1.5,20\n2.5,30\n", ["0", "1"]),
    ],
)
def test_tables_of_numbers_with_and_without_names(read, content, names):
    table = read(content)
    assert (table.columns, table.rows()) == (names, [(1.5, 20), (2.5, 30)])


def test_a_first_row_whose_words_recur_is_data(read):
    assert read("5.1,setosa\n4.9,setosa\n7.0,other\n").height == 3
    assert read("p,x\ne,x\np,b\n").height == 3


def test_years_are_names(read):
    assert read("land,2019,2020\nFiji,1.5,2\nPeru,3,4\n").columns == ["land", "2019", "2020"]
    assert read("1850,1860,1870\n1.5,2,3\n4,5,6\n").columns == ["1850", "1860", "1870"]


@pytest.mark.parametrize("mark", ",;\t")
def test_long_texts_over_many_lines(read, mark):
    text = "One, two, three; four.\n\n" * 90 + "# End"
    table = read(f"n{mark}text\n" + f'1{mark}"{text}"\n' * 30)
    assert table.rows() == [(1, text)] * 30


@pytest.mark.parametrize("row", ["1;a, b, c", "1,a;b;c", "1,a|b|c", "1\ta, b; c"])
def test_the_header_shows_which_mark_is_the_separator(read, row):
    assert read(f"n{row[1]}text\n" + f"{row}\n" * 30).row(0) == (1, row[2:])


def test_a_header_under_many_titles_and_one_with_gaps(read):
    assert read("note,,\n" * 12 + "x,y,z\n1,a,3\n2,b,4\n").columns == ["x", "y", "z"]
    assert read("a,,,d\n" + "1,2,3,4\n" * 9).columns == ["a", "column_2", "column_3", "d"]


def test_a_column_of_phrases_is_one_column(read):
    assert read("answer\nDid try\nNot sure\nDid try\n").shape == (3, 1)
    assert read("when\n2024-01-31 10:00\n").item() == datetime(2024, 1, 31, 10)


def test_two_columns_of_decimal_commas(read):
    content = "Prices, net\n\na, kg;b, cm\n" + "1,5;2,25\n" * 30
    assert read(content).unique().to_dicts() == [{"a, kg": 1.5, "b, cm": 2.25}]


def test_a_single_column_keeps_its_gaps(read):
    assert read("x\n1\n\n3\n\n")["x"].to_list() == [1, None, 3]
    assert read('x\n0.5\n""\n')["x"].to_list() == [0.5, None]


def test_empty_rows_can_be_kept_as_gaps(read):
    table = read("x,y\n,\n1,2\n\n3,4\n,\n", keep_empty_rows=True)
    assert table["x"].to_list() == [None, 1, None, 3, None]


@pytest.mark.parametrize("block", [500, 10**6])
@pytest.mark.parametrize(
    ("usual", "late", "values"),
    [
        ("20", "007", ["20", "007"]),
        ("20", str(2**53 + 1), ["20", str(2**53 + 1)]),
        ("20", "20.5", [20, 20.5]),
        ("20", "NA", [20, None]),
        ("20", "1 234", [20, 1234]),
        ("20", "50-", [20, -50]),
        ("0.50", "7 kg", [0.5, 7]),
        ("0.50", "NaN", [0.5, None]),
        ("0.50", '"1,234.5"', [0.5, 1234.5]),
    ],
)
def test_a_column_that_starts_as_plain_numbers(read, monkeypatch, block, usual, late, values):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block)
    table = read("x,y\n" + f"{usual},1\n" * 300 + f"{late},1\n" + f"{usual},1\n" * 300)
    assert table["x"].to_list() == [values[0]] * 300 + [values[1]] + [values[0]] * 300


def test_late_surprises(read):
    rows = ["20,007,a"] * 60_000
    rows[50_000] = "20.7,#12,café"
    table = read(("x,code,word\n" + "\n".join(rows)).encode("cp1252"))
    assert table.height == 60_000
    assert table.row(50_000) == (20.7, "#12", "café")
    assert table.row(0) == (20.0, "007", "a")


@pytest.mark.parametrize(
    ("content", "options", "words"),
    [
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", {}, "Line 3 has 2 cell.*--separator"),
        ("a;b;c\n1;2;3\n\n4;5;6;7\n6;7;8\n", {}, "Line 4 has 4 cell"),
        ('a,b,c\n1,"x,y",3\n4,5\n6,z,\n', {}, "Line 3 has 2 cell"),
        ('a,b\n1,"x\ny"\n2,z\n3,z,9\n', {}, "Line 5 has 3 cell"),
        ("a,b,c\n1,2\n3,4\n5,6\n", {}, "Line 2 has 2 cell"),
        ("a,b\n1,2,3\n3,4,5\n5,6,7\n", {}, "Line 2 has 3 cell"),
        ("a\n1,5\n2,5\n3,5\n", {}, "Line 2 has 2 cell"),
        ('a,b\n1,"x\n2,y\n3,z\n', {}, "Line 2 opens a quote.*--quote none"),
        ("a,b\n1,2\n3,4\n\nNorth\n5,6\n", {}, "Line 5 has 1 cell"),
        ("a,b\nAnn,2\nBob,4\nCy de Young, Jr,5\n", {}, "Line 4 has 3 cell"),
        ("a,b\nAnn,2\nBob,4\nCy", {}, "Line 4 has 1 cell"),
        ("a,b\n1,2\n3,4\n\na,b\n5,6\n", {}, "Line 5 repeats the header"),
        ("a,b\nAnn,lots\nBob,2\nCy,4\nDi,5\n", {}, "'lots' on line 2"),
        ("% Loans\n@RELATION loans\n@attribute a real\n@data\n1\n", {}, "format is ARFF"),
        ('[\n {"a": 1, "b": 2}]', {}, "format is JSON"),
        (b"ARROW1\0\0", {}, "format is Arrow"),
        ("Ann,1.5,7\nBob,2.5,3\n", {}, "names or data.*--header 1, or --header 0"),
        ("", {}, "empty"),
        (" \n,,\n", {}, "empty"),
        ("a,b\n", {}, "no rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01", {}, "not a text table"),
        (b"PK\x03\x04junk", {}, "not a workbook"),
        (b"PAR1junk", {}, "damaged"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {}, "cut short"),
        (CLEAN.encode() + b"\x81,1,2,y\n", {}, "--encoding"),
        (CLEAN, {"encoding": "klingon"}, "encoding must be"),
        (CLEAN, {"separator": "::"}, "separator must be"),
        (CLEAN, {"header": 40}, "Line 40 is empty"),
        (CLEAN, {"category": "nmae"}, "Did you mean 'name'"),
    ],
    ids=lambda value: repr(value)[:25],
)
def test_one_clear_message(read, content, options, words):
    with pytest.raises(InputError, match=f"(table.csv: .*)?{words}"):
        read(content, **options)


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")


def test_options_settle_what_the_messages_name(read):
    assert read("Ann,1.5,7\nBob,2.5,3\n", header=0).height == 2
    assert read("Ann,1.5,7\nBob,2.5,3\n", header=1).columns == ["Ann", "1.5", "7"]
    assert read("a\n1,5\n2,5\n", separator=";")["a"].to_list() == [1.5, 2.5]
    assert read('a\tb\n1\t"x" y\n2\t"z\n', quote="none")["b"].to_list() == ['"x" y', '"z']
    assert read("a,b\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["a"].item() == "Łódź"


def test_quotes_inside_a_cell_are_characters(read):
    assert read("a,b\n1,5'10\"\n2,x\n3,6'1\"\n")["b"].to_list() == ["5'10\"", "x", "6'1\""]
    assert read('a,b\n1,"say \\"hi\\""\n2,x\n')["b"].to_list() == ['say "hi"', "x"]


def test_an_apostrophe_is_no_quote_unless_named(read):
    assert read("a,b\n'80s',1\n\"x, y\",2\n")["a"].to_list() == ["'80s'", "x, y"]
    assert read("a,b\n'x, y',1\nz,2\n", quote="'")["a"].to_list() == ["x, y", "z"]


@pytest.mark.parametrize("block", [1, 10**6])
def test_spaces_inside_a_cell_of_several_lines_stay(read, block, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block)
    table = read('n,text\r\n1, "a\r\n  """" , b" \r\n2,5\'10"\r\n')
    assert table["text"].to_list() == ['a\n  "" , b', "5'10\""]


def test_a_name_used_twice_is_numbered(tmp_path):
    (tmp_path / "t").write_text("a,b,a ,a_2\n1,2,3,4\n")
    with TableFile(tmp_path / "t", ReadOptions()) as file:
        assert file.read().to_dicts() == [{"a": 1, "b": 2, "a_2_": 3, "a_2": 4}]
    assert "'a' is used again" in file.notes[0]


@pytest.mark.parametrize(
    ("levels", "names"),
    [
        ("Price,Close,Close,Close\nTicker,A,B,C\n", ["A", "B", "C"]),
        ("Price,Close,High,Low\nTicker,A,A,A\n", ["Close", "High", "Low"]),
        ("Price,Close,Close,Low\nTicker,A,B,A\n", ["Close A", "Close B", "Low A"]),
        (",Close,Close,Low\n,A,B,A\n", ["Close A", "Close B", "Low A"]),
    ],
)
def test_a_header_of_two_levels_as_pandas_writes_it(read, levels, names):
    table = read(levels + "Date,,,\n" + "2020-01-01,1.5,2,3\n" * 9)
    assert (table.columns, table.height) == (["Date", *names], 9)


def test_rows_of_little_data_are_no_footer(read):
    assert read("id,x,y\nA,1,2\nB,3,4\nCy Young,,\n").height == 3
    assert read("text,y\nHello,1\nSale,0\nRe: sale,\n").height == 3
    assert read("id,x\nA,1\n\nB,3\n\nC,\n").height == 3
    assert read("id,x\nA,1\nTotal,3\nB,3\nTotal,7\n").height == 4
    assert read("id,x\nA,1\nB,3\n\nC,4\nD,5\n").height == 4


def test_names_that_look_like_patterns(read):
    table = read("*,^a.*$,ab,line,count\n1,x,2,3,4\n5,-9,6,7,8\n", missing="-9")
    assert table.rows() == [(1, "x", 2, 3, 4), (5, None, 6, 7, 8)]


@given(
    st.lists(st.lists(st.text('xy ,;"\n', max_size=4), min_size=2, max_size=2), min_size=1),
    st.sampled_from([1, 20, 10**6]),
)
def test_any_text_that_csv_writes_comes_back(tmp_path_factory, rows, block):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([["n", "a", "b"], *([i, *row] for i, row in enumerate(rows))])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", block)
        table = read_table(path, separator=",")
    assert table.rows() == [(i, *(t.strip() or None for t in row)) for i, row in enumerate(rows)]


def test_a_number_that_stands_for_missing_in_any_spelling(read, tmp_path):
    assert read("x;y\n-999,0;-999\n1,5;2\n", missing="-999").rows() == [(None, None), (1.5, 2)]
    pl.DataFrame({"x": [-999.0, 1.5], "y": [-999, 2]}).write_parquet(tmp_path / "t")
    assert read_table(tmp_path / "t", missing="-999").rows() == [(None, None), (1.5, 2)]


class TestBatches:
    @pytest.fixture
    def batches(self, tmp_path, monkeypatch):
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 30)

        def batches(content, kinds, **notation):
            schema = Schema(tuple(kinds), tuple(kinds.values()), True, Notation(**notation))
            (tmp_path / "new.csv").write_text(content)
            with TableFile(tmp_path / "new.csv", ReadOptions()) as file:
                return [batch.typed for batch in file.batches(schema, range(len(kinds)))]

        return batches

    def test_columns_take_the_models_names_and_kinds(self, batches):
        kinds = {"zip": "category", "x": "number", "late": "boolean", "day": "date"}
        parts = batches("ZIP,unused,x,late,day\n" + "120,?!,007,1,\n" * 9, kinds)
        assert len(parts) > 2
        assert pl.concat(parts).rows() == [("120", 7, True, None)] * 9

    def test_a_kept_column_stays_as_it_was_written(self, tmp_path):
        (tmp_path / "new.csv").write_text("x,y\n0.50,1\n")
        with TableFile(tmp_path / "new.csv", ReadOptions()) as file:
            [batch] = file.batches(Schema(("x",), ("number",), True), [0], ["x"])
        assert (batch.typed.item(), batch.verbatim.item()) == (0.5, "0.50")

    def test_an_absent_column_is_named(self, batches):
        with pytest.raises(InputError, match=r"needs the column\(s\) 'x'.*has 'a', 'b'"):
            batches("a,b\n1,2\n", {"x": "number"})

    def test_a_word_among_numbers_is_never_a_category(self, batches):
        with pytest.raises(InputError, match="'low' on line 2"):
            batches("x,y\nlow,1\nhigh,2\n", {"x": "number"})

    def test_one_row_is_read_as_in_fitting(self, batches):
        notation = {"separator": ";", "decimal": "comma", "dates": "dmy", "missing": ("unknown",)}
        kinds = {"x": "number", "day": "date", "y": "number", "land": "category"}
        [part] = batches("x;day;y;land\n1.234;03/04/2025;unknown;NA\n", kinds, **notation)
        assert part.rows() == [(1234, date(2025, 4, 3), None, "NA")]

    def test_a_notation_does_not_carry_over_to_another_kind_of_file(self, batches):
        [part] = batches("x,y\n1.234,a\n", {"x": "number"}, separator=";", decimal="comma")
        assert part.item() == 1.234

    def test_a_later_batch_may_not_contradict_an_earlier_one(self, batches):
        content = "day,y\n" + "03/04/2025,1\n" * 9 + "04/30/2025,1\n"
        with pytest.raises(InputError, match="--dates mdy"):
            batches(content, {"day": "date"}, separator=",", dates="dmy")

    def test_another_unit_is_refused(self, batches):
        with pytest.raises(InputError, match=r"'150 lb' on line 2.*'kg'"):
            batches("w,y\n150 lb,1\n", {"w": "number"}, units={"w": "kg"})

    def test_a_column_off_the_card_may_have_shown_the_decimal_mark(self, batches):
        [part] = batches("x\ty\n1.500\t2,5\n", {"x": "number"}, separator="\t", decimal="comma")
        assert part.item() == 1500
