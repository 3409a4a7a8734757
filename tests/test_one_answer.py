"""One model gives one answer, whatever form the rows are saved in and whatever reads them."""

import os

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import coarsely
from coarsely.app.main import run
from tests.export.runners import pmml_results, python_score
from tests.export.sql.engines import SQLite
from tests.saved_tables import make_case

MODELS = ["--max-rules 14", "--model woe", "--model calf", "--max-rules 16 --max-conditions 2"]
MODELS += ["--max-rules 14 --amount", "--max-rules 14 --time days --horizon 200"]
N_CASES = int(os.environ.get("COARSELY_ONE_ANSWER_CASES", "6"))


@pytest.fixture(scope="module", params=range(N_CASES))
def case(request, tmp_path_factory):
    seed = request.param
    options = MODELS[seed % len(MODELS)].split()
    case = make_case(seed, tmp_path_factory.mktemp("case"), *options)
    assert len(case.model.model_.columns) >= 6
    return case


def as_doubles(case, frame):
    """Give single precision to a reader that has none, as the value that it stands for."""
    singles = pl.col(pl.Float32)
    is_card = case.model.model_.is_card
    return frame.with_columns((singles.cast(pl.String) if is_card else singles).cast(pl.Float64))


def test_the_file_was_read_as_it_was_meant(case):
    schema = case.model.schema_
    kinds = {name: schema.kind(name) for name in ("amount", "share", "years", "home", "opened")}
    assert list(kinds.values()) == ["number", "number", "number", "category", "date"]
    assert 1000 < schema.largest.get("amount", 5000) < 10_000
    assert schema.largest.get("share", 1) <= 1


def test_python(case, tmp_path):
    separator = case.form.separator
    as_it_comes = pd.read_csv(case.path, sep=separator) if separator else pd.read_parquet(case.path)
    coarsely.save(case.model, tmp_path / "again.json")
    for model in case.model, coarsely.load(tmp_path / "again.json"):
        for rows in as_it_comes, case.cells, coarsely.read_table(case.path, **case.form.reading):
            assert model.points(rows).tolist() == case.totals
    alone = [case.model.points(row).item() for row in case.cells[-12:].iter_slices(1)]
    assert alone == case.totals[-12:]


def test_the_command(case, tmp_path):
    out = tmp_path / "scores.parquet"
    assert run(["score", str(case.folder), str(case.path), "--out", str(out)]) == 0
    assert pl.read_parquet(out)["score"].to_list() == case.totals


def test_duckdb(case):
    with duckdb.connect() as database:
        as_text = [f"read_csv('{case.path}', all_varchar = true)"] * bool(case.form.separator)
        for source in f"'{case.path}'", *as_text:
            database.execute(f"CREATE OR REPLACE VIEW applicants AS FROM {source}")
            scores = database.execute(coarsely.to_sql(case.model)).fetchall()
            assert [score for score, _ in scores] == case.totals


def test_sqlite(case):
    scores = SQLite().run(
        coarsely.to_sql(case.model, dialect="sqlite"), as_doubles(case, case.cells)
    )
    assert [score for score, _ in scores] == case.totals


def test_the_exported_module(case):
    score = python_score(case.model)
    for frame in case.cells, case.clean:
        rows = frame.to_dicts()
        for row in rows if frame["share"].dtype == pl.Float32 else ():
            row["share"] = row["share"] and np.float32(row["share"])
        assert [score(row)["score"] for row in rows] == case.totals


def test_pmml(case):
    """An engine is given numbers and dates as such, and categories as the file has them."""
    model = case.model.model_
    if not model.is_card and "opened" in {term.column for term in model.terms}:
        terms = tuple(term for term in model.terms if term.column != "opened")
        model = type(model)(model.schema, model.event, model.link, terms=terms)
    rows = case.clean.with_columns(
        *case.cells["home", "late", "years"], case.cells["branch"].cast(pl.String)
    )
    results = pmml_results(model, as_doubles(case, rows))
    assert [row["score"] for row in results] == model.points(case.clean).tolist()
