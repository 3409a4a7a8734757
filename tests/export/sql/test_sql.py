"""The query, run in a real database, against the same object in Python."""

import datetime as dt
import sqlite3
from itertools import cycle

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sqlglot import exp

import coarsely
from coarsely import (
    Calf,
    CalfCV,
    Chi2Binning,
    EqualFrequencyBinning,
    InputError,
    ManualBinning,
    Scorecard,
    StandardizedCalf,
    TableCalf,
    TextCalf,
    to_sql,
)
from coarsely.app.main import run
from coarsely.binning.encodings import ENCODINGS
from coarsely.data.schema import Notation
from coarsely.export.sql.dialects import NAMES
from coarsely.points.reasons import find_reasons
from tests.export.tables import (
    NAME,
    ODD,
    X,
    Y,
    awkward_rows,
    card_rows,
    refusing,
    with_joint_rules,
    with_wording,
)

BINNERS = [name for name in coarsely.__all__ if name.endswith("Binning") and name[:6] != "Manual"]


def storable(database, frame):
    """MySQL has no infinity."""
    floats = pl.selectors.float()
    return (
        frame.with_columns(floats.replace([np.inf, -np.inf], None))
        if database.dialect == "mysql"
        else frame
    )


def assert_scores(database, model, frame):
    frame = storable(database, frame)
    score, probability = zip(
        *database.run(to_sql(model, dialect=database.dialect), frame), strict=True
    )
    assert list(score) == model.points(frame).tolist()
    np.testing.assert_allclose(probability, model.risk(frame), 1e-14, 1e-300)


def assert_bins(database, binner, frame):
    frame = storable(database, frame)
    rows = database.run(to_sql(binner, dialect=database.dialect), frame)
    assert list(map(list, rows)) == binner.transform(frame).tolist()


@pytest.fixture(scope="module")
def card():
    return Scorecard(25, special_values=[-999]).fit(X, Y)


@pytest.mark.parametrize(
    "model",
    [Scorecard(25, special_values=[-999]), Scorecard(25, pdo=20), TableCalf(special_values=[-999])],
    ids=["scorecard", "credit scale", "calf"],
)
def test_cards_give_pythons_points(database, model):
    model.fit(X, Y)
    assert set(model.used_columns_) == set(X.columns)
    assert_scores(database, model, card_rows(model.model_))


@pytest.mark.parametrize(("kind", "encode"), list(zip(BINNERS, cycle(ENCODINGS))))
def test_binners_give_pythons_bins(database, kind, encode):
    specials = [-999, np.inf, -np.inf, "pad", dt.date(2020, 2, 1)]
    binner = getattr(coarsely, kind)(encode=encode, special_values=specials).fit(X, Y)
    rows = awkward_rows({name: binner.bins_of(name) for name in X.columns})
    rows[-1, "opened"] = dt.date(2020, 2, 1)
    if (database.dialect, encode) == ("spark", "onehot"):  # a level would give ${x} to a name
        with pytest.raises(InputError, match="spark cannot name"):
            to_sql(binner, dialect="spark")
        return
    assert_bins(database, binner, rows)


def test_woe_of_three_classes_and_output_names():
    binner = Chi2Binning(encode="woe").fit(X, Y + (X["amount"].fill_null(0) > 1).to_numpy())
    applicants = X.to_arrow()  # noqa: F841
    result = duckdb.sql(to_sql(binner)).pl()
    assert result.columns == binner.get_feature_names_out().tolist()
    assert np.array_equal(result.to_numpy(), binner.transform(X))


def test_cuts_of_any_length_and_size_are_read_exactly(database):
    chance = np.random.default_rng(0)
    long = chance.normal(size=1500) * 10.0 ** chance.integers(-20, 20, 1500)
    short = [float(f"{cut:.{k % 15}e}") for k, cut in enumerate(long)]
    cuts = np.unique([*long, *short, 1e-280, 1e300, 662690.903899981, 2.0**53 + 2, 0.1 + 0.2])
    frame = pl.DataFrame({"x": np.hstack([cuts, np.nextafter(cuts, -np.inf)])})
    assert_bins(
        database, ManualBinning(bin_edges={"x": [-np.inf, *cuts, np.inf]}).fit(frame), frame
    )


@pytest.mark.parametrize(
    ("fitted", "stored"),
    [
        (["1", "2", "30", "2.5"], pl.Series([1, 2, 30, 4, None])),
        (
            ["1", "2", "30", "2.5"],
            pl.Series([1.0, 2.5, 30.0, 4.0, 2.5000000000000004, np.nan, None]),
        ),
        (["1", "2", "30", "2.5"], pl.Series([1.0, 2.5, np.nan], dtype=pl.Float32)),
        (["1", "2", "30", "other"], pl.Series(["1", "1.0", "nan", "other", None])),
        (["True", "False"], pl.Series([True, False, None])),
        (["yes", "no"], pl.Series([True, False, None])),
        (["yes", "no"], pl.Series([1.0, 0.0, np.nan])),
        (["1", "2.5", "20000000"], pl.Series([1.0, 2e7, 3e7])),
        (["1", "2.5", "30"], pl.Series(["1", "2.5", "30", "3", None]).cast(pl.Decimal(10, 2))),
        (
            ["2.5", "2.50", "1.0.0", "1"],
            pl.Series(["2.50", "2.500", "1.0.0", "1.0", "1..0", "1.0.00"]),
        ),
        (
            ["rent", "Aa", "AA"],
            pl.Series(["RENT  ", "\u00a0Rent\r", "rEnt", "aa", "Aa", "AA", " NA"]),
        ),
        (["True", "False"], pl.Series(["True", "true", "1", "False"])),
    ],
)
def test_categories_match_however_they_are_stored(database, fitted, stored):
    binner = ManualBinning(bin_edges={"x": [[level] for level in fitted]})
    assert_bins(database, binner.fit(pl.DataFrame({"x": fitted * 30})), pl.DataFrame({"x": stored}))


def test_a_decimal_on_a_cut(database):
    texts = [f"{value:.12f}" for value in np.random.default_rng(0).lognormal(5, 5, 100)]
    frame = pl.DataFrame({"x": texts}).cast(pl.Decimal(38, 12))
    cuts = np.unique([[float(text), np.nextafter(float(text), np.inf)] for text in texts])
    binner = ManualBinning(bin_edges={"x": [None, *cuts, None]}).fit(frame)
    assert_bins(
        database, binner, frame.cast(str).cast(float) if database.dialect == "sqlite" else frame
    )


def test_a_collation_that_ignores_letter_case(database):
    frame = pl.DataFrame({"x": ["Aa", "AA", "aa"]})
    binner = ManualBinning(bin_edges={"x": [["Aa"], ["AA"]]}).fit(frame)
    collation = {
        "duckdb": "NOCASE",
        "sqlite": "NOCASE",
        "spark": "UTF8_LCASE",
        "postgres": "any_case",
    }
    if database.dialect not in collation:
        pytest.skip("this is its default, or it has none")
    query = to_sql(binner, "blind", database.dialect).removeprefix("WITH ")
    blind = f"WITH blind AS (SELECT x COLLATE {collation[database.dialect]} AS x FROM applicants),"
    assert list(map(list, database.run(blind + query, frame))) == binner.transform(frame).tolist()


def test_a_level_with_a_nul(database):
    frame = pl.DataFrame({"x": ["a\0b", "a", "ab"] * 30})
    binner = ManualBinning(bin_edges={"x": [["a\0b"], ["a"], ["ab"]]}).fit(frame)
    assert_bins(database, binner, frame[1:3] if database.dialect == "postgres" else frame)


@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
@pytest.mark.parametrize("year", [1931, 2024, 9000])
def test_timestamps_to_the_microsecond(database, year, zone):
    if year != 2024 and (database.dialect, zone) == ("mysql", "Asia/Kolkata"):
        pytest.skip("its TIMESTAMP cannot hold that year")
    ticks = [dt.datetime(year, 6, 1) + dt.timedelta(microseconds=k) for k in range(-150, 150)]
    moments = pl.Series("t", ticks)
    if zone:
        moments = moments.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    binner = EqualFrequencyBinning(7, special_values=[dt.date(year, 6, 1)]).fit(moments.to_frame())
    assert binner.bins_of("t").n_bins > 2
    assert_bins(database, binner, moments.to_frame())


def test_sqlite_reads_a_table_that_was_imported_as_text():
    frame = X.select("amount", "score", "seen")
    binner = EqualFrequencyBinning().fit(frame)
    texts = frame.cast(pl.String).with_columns(pl.col("seen").str.replace(" ", "T") + "Z")
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE applicants (amount TEXT, score TEXT, seen TEXT)")
    database.executemany("INSERT INTO applicants VALUES (?, ?, ?)", texts.fill_null("").rows())
    rows = database.execute(to_sql(binner, dialect="sqlite")).fetchall()
    database.close()
    assert list(map(list, rows)) == binner.transform(frame).tolist()


@pytest.mark.parametrize("model", [Calf(grid=(-2, -1, 1, 2), auc_tol=0), CalfCV()], ids=repr)
def test_calf_gives_pythons_sum_to_the_last_bit(database, model):
    whole = X.drop(NAME, "branch").with_columns(y=Y).drop_nulls().filter(pl.col("amount") > -999)
    frame = whole.drop("y")
    if database.dialect == "sqlite":  # it has only doubles
        frame = frame.cast({pl.Float32: pl.Float64})
    assert len(model.fit(frame, whole["y"]).weights_) >= 3
    assert_scores(database, model, frame)
    assert_scores(database, model, frame[:2].with_columns(amount=pl.Series([-1e50, 1e50])))
    refused = storable(database, frame[:3].with_columns(amount=pl.Series([None, np.nan, np.inf])))
    assert database.run(to_sql(model, dialect=database.dialect), refused) == [(None, None)] * 3


def test_calf_on_a_raw_table(database):
    table = X.drop("select")
    model = StandardizedCalf().fit(table, Y)
    assert {term.level is None for term in model.model_.terms} == {True, False}
    assert_scores(database, model, table[:200])


@pytest.mark.parametrize("scaler", [StandardScaler(), StandardScaler(with_mean=False)], ids=repr)
def test_calf_behind_a_scaler(database, scaler):
    frame = pl.DataFrame(np.random.default_rng(0).lognormal(size=(200, 3)), ["a", "b", "c"])
    pipeline = make_pipeline(scaler, Calf()).fit(frame, frame["c"] > frame["a"])
    score, probability = zip(
        *database.run(to_sql(pipeline, dialect=database.dialect), frame), strict=True
    )
    assert list(score) == pipeline[1].points(scaler.transform(frame)).tolist()
    np.testing.assert_allclose(probability, pipeline.predict_proba(frame)[:, 1], 1e-14)


@pytest.mark.parametrize("pdo", [None, 20])
def test_reasons(database, pdo):
    card, rows = with_wording(with_joint_rules(Scorecard(12, pdo=pdo).fit(X, Y).model_)), X[:200]
    expected = find_reasons(card, rows, 8).select(pl.exclude("^.*_value$"))
    found = database.run(to_sql(card, dialect=database.dialect, reasons=8), rows)
    assert [row[2:] for row in found] == expected.rows()


def test_rules_of_two_conditions_and_refused_values(database, card):
    model, rows = with_joint_rules(card.model_), X[:200]
    assert_scores(database, model, rows)
    strict = refusing(model, "branch is missing")
    found = database.run(to_sql(strict, dialect=database.dialect), rows)
    assert [score is None for score, _ in found] == rows["branch"].is_null().to_list()


def test_an_arrays_columns_are_x0_and_so_on(database):
    values = np.random.default_rng(0).integers(-9, 9, (200, 3))
    model = Calf().fit(values, values[:, 0] > values[:, 2])
    assert_scores(database, model, pl.DataFrame(values, ["x0", "x1", "x2"]))


@pytest.mark.parametrize("model", [Scorecard(), TableCalf(), Calf()], ids=repr)
def test_a_model_with_no_terms(database, model):
    frame = pl.DataFrame({"x": [1.0] * 30})
    assert_scores(database, model.fit(frame, [0, 0, 1] * 10), frame)


@pytest.mark.parametrize("table", ["inputs", "Points", "order", 'a "b"; c\'s'])
def test_kept_columns_and_table_names(database, card, table):
    frame = X[:50].with_row_index("id")
    query = to_sql(card, table, database.dialect, keep=["id", "branch", "score"])
    expected = frame.select("id", "branch", "score", total=card.points(frame)).rows()
    assert [row[:4] for row in database.run(query, frame, table)] == expected
    names = sqlglot.parse_one(query, dialect=database.dialect).named_selects
    assert names == ["id", "branch", "input_score", "score", "probability"]


def test_dots_part_a_schema_from_its_table(card):
    assert 'FROM "risk"."a.b" AS t' in to_sql(card, 'risk."a.b"')


def test_a_column_that_the_table_lacks_is_an_error(database, card):
    with pytest.raises(Exception, match="branch"):
        database.run(to_sql(card, dialect=database.dialect), X[:5].drop("branch"))


@pytest.fixture(scope="module")
def one_of_each():
    numbers = X.select("amount", "select", "score").fill_null(strategy="zero")
    table = X.rename({NAME: "home"})
    card = Scorecard(25, special_values=[-999]).fit(table, Y)
    card.written_as(Notation("comma", "dmy", ("-1",), {"amount": "%"}, ";"))
    return card, Chi2Binning(encode="label").fit(table, Y), CalfCV().fit(numbers, Y)


@pytest.mark.parametrize("dialect", NAMES)
def test_every_dialect_parses_its_own_output(one_of_each, dialect, caplog):
    for obj in one_of_each:
        (tree,) = sqlglot.parse(to_sql(obj, dialect=dialect, keep=["id"]), dialect=dialect)
        assert tree.named_selects[0] == "id"
        assert {"amount", "select"} <= {found.name for found in tree.find_all(exp.Column)}
    assert not [record for record in caplog.records if record.name.startswith("sqlglot")]


@pytest.mark.parametrize("dialect", NAMES)
def test_names_and_levels_stay_text_in_every_dialect(dialect):
    texts = [text for text in [*ODD, "a]b", "a\\`b", "a\\'b", "#a"] if text.isprintable()]
    texts = [
        text for text in texts if text == text.strip() and text not in ("", "Pad", "nan", "${x}")
    ]
    frame = pl.DataFrame({name: [name, "z"] for name in texts})
    if dialect in ("bigquery", "oracle"):  # their names cannot hold quotes
        frame.columns = [f"x{j}" for j in range(frame.width)]
    edges = {column.name: [[column[0]], ["z"]] for column in frame}
    query = to_sql(ManualBinning(bin_edges=edges).fit(frame), dialect=dialect)
    (tree,) = sqlglot.parse(query, dialect=dialect)
    assert tree.named_selects == frame.columns
    written = {found.name for found in tree.find_all(exp.Literal, exp.National)}
    assert {piece for text in texts for piece in text.split("\\") if piece} <= written


def test_tsql_text_is_unicode():
    binner = ManualBinning(bin_edges={"x": [["家"], ["b"]]}).fit(pl.DataFrame({"x": ["家", "b"]}))
    assert "N'家'" in to_sql(binner, dialect="tsql")


def test_refusals(card):
    texts = TextCalf().fit(["good tea", "bad tea"] * 3, [1, 0] * 3)
    twins = EqualFrequencyBinning().fit(pl.DataFrame({"age": [1, 2], "Age": [2, 1]}))
    long_names = EqualFrequencyBinning().fit(pl.DataFrame({"é" * 32 + end: [1, 2] for end in "ab"}))
    unnamed = EqualFrequencyBinning().fit(pl.DataFrame({"": [1, 2]}))
    for arguments, options, message in [
        ([texts], {}, "no SQL for a model of text"),
        ([make_pipeline(StandardScaler(), card)], {}, "Only one StandardScaler before Calf"),
        ([twins], {"reasons": 1}, "Only a card gives reasons"),
        ([long_names], {"dialect": "postgres"}, "only after 63 bytes"),
        ([card], {"dialect": "bigquery"}, "bigquery cannot name"),
        ([twins], {}, "letter case"),
        ([unnamed], {}, "cannot name"),
        ([card], {"dialect": "db9"}, "dialect must be one of"),
        ([card], {"table": "a..b"}, "table must be"),
        ([card], {"keep": [3]}, "keep must be"),
    ]:
        with pytest.raises(InputError, match=message):
            to_sql(*arguments, **options)
    with pytest.raises(NotFittedError):
        to_sql(Scorecard())


def test_the_command(card, tmp_path, capsys):
    coarsely.save(card, tmp_path / "model.json")
    assert run(["sql", str(tmp_path), "--dialect", "sqlite", "--table", "new", "--keep", "id"]) == 0
    assert capsys.readouterr().out == to_sql(card, "new", "sqlite", keep=["id"]) + "\n"
    assert run(["sql", str(tmp_path), "--dialect", "db9"]) == 2
    assert "'postgres'" in capsys.readouterr().err
