"""A command gives for a folder of Parquet files what it gives for the same rows in one file."""

import datetime
import json
import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import polars as pl
import psutil
import pytest

import coarsely as co
from coarsely.app import cluster, fitting
from coarsely.app.main import run
from coarsely.files import parquet
from coarsely.files.options import ReadOptions
from coarsely.files.reading import TableFile


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        capsys.readouterr()
        found, (out, err) = run(line.split()), capsys.readouterr()
        assert found == status, err
        return err if status else out

    return command


@pytest.fixture
def book(tmp_path, monkeypatch):
    """Eleven files, of which some are empty, have no labels, or store a column in another way."""
    rng, n = np.random.default_rng(0), 2000
    debt, home = rng.poisson(5, n), rng.choice(["rent", "own", " own", "NULL"], n)
    bad = debt / 2 + (home == "rent") + rng.logistic(size=n) > 4
    labels = np.where(bad, rng.choice(["Bad", "bad"], n, p=[0.1, 0.9]), "good").astype(object)
    labels[:100], home[-30:] = None, "boat"
    rows = pl.DataFrame({"debt": debt, "home": home, "y": labels.tolist(), "x": rng.random(n)})
    rows.write_parquet(tmp_path / "book.parquet")
    (folder := tmp_path / "book[1]").mkdir()
    for i, (first, stop) in enumerate(pairwise([0, 0, 100, *range(400, 2001, 200)])):
        part = rows[first:stop].with_columns(pl.col("debt").cast(pl.Int8 if i < 3 else pl.Int64))
        part.select(part.columns[:: -1 if i % 2 else 1]).write_parquet(folder / f"part.{i}.parquet")
    (folder / "_SUCCESS").touch()
    (folder / "notes.txt").write_text("An export")
    monkeypatch.setattr(parquet, "_BLOCK_CELLS", 1000)
    monkeypatch.setattr(fitting, "_VALIDATED_ROWS", 700)
    return rows


@pytest.mark.parametrize(
    "line",
    [
        "screen {} --target Y --format csv",
        "bin {} --target y --method optimal --format csv",
        "bin {} --method equal-frequency --drop x --format csv",
        "fit {} --target y --model binned-calf",
    ],
)
def test_a_folder_reads_as_one_file(line, book, command):
    assert command(line.format("book[1]")) == command(line.format("book.parquet"))


@pytest.mark.parametrize("remote", [False, True])
def test_fit_score_and_drift(remote, book, command, request, tmp_path):
    where = "book[1]"
    if remote:
        where += f" --scheduler {request.getfixturevalue('dask_cluster').scheduler_address}"
    printed = command(f"fit {where} --target y --out spread")
    assert printed == command("fit book.parquet --target y --out whole")
    assert "debt" in printed
    assert "sample of 700 rows" in printed
    assert "sample of 700 rows" in (tmp_path / "spread/report.html").read_text()
    saved = [
        json.loads((tmp_path / name / "model.json").read_text()) for name in ("spread", "whole")
    ]
    assert saved[0] == saved[1]
    for line in "score whole {} --keep x --reasons 1", "drift whole {} --format csv":
        assert command(line.format(where)) == command(line.format("book.parquet"))


def test_subfolders_name_a_column(tmp_path):
    rows = pl.DataFrame({"town": ["a/b", "a/b", "c", None], "n": [1, 2, 3, 4], "year": 2025})
    for name, part in {
        "a%2Fb": rows[:2],
        "c": rows[2],
        "__HIVE_DEFAULT_PARTITION__": rows[3],
    }.items():
        (folder := tmp_path / f"town={name}" / "year=2025").mkdir(parents=True)
        part.select("n").write_parquet(folder / "000")
    assert co.read_table(tmp_path).sort("n").select(rows.columns).rows() == rows.rows()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows, path: rows.drop("x").write_parquet(path), "'x' is absent in z.parquet"),
        (lambda rows, path: rows.cast({"x": str}).write_parquet(path), "'x' is String in z.parq"),
        (lambda rows, path: path.write_bytes(b"PAR1 and no more"), "z.parquet is damaged"),
    ],
)
def test_a_file_that_does_not_belong_is_named(spoil, message, book, tmp_path):
    spoil(book, tmp_path / "book[1]" / "z.parquet")
    with pytest.raises(co.InputError, match=message):
        co.read_table(tmp_path / "book[1]")


def test_errors(book, command, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    assert "holds no Parquet file" in command("screen empty --target y", 2)
    assert "no column but" in command(
        "screen book[1] --target y --drop x --drop debt --drop home", 2
    )
    assert "replace an input" in command("bin book[1] --target y --out book[1]/part.3.parquet", 2)
    assert "part of the table" in command("bin book[1] --target y --out book[1]/new.parquet", 2)
    assert "No Dask scheduler" in command("screen book[1] --target y --scheduler nothing://", 2)
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    assert "coarsely[dask]" in command("fit book[1] --target y", 2)


def test_the_workers_that_we_start_listen_on_loopback_only():
    script = (
        "from coarsely.app.cluster import dask_workers\n"
        "with dask_workers(None):\n    print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with psutil.Popen([sys.executable, "-c", script], **pipes) as process:
        assert process.stdout.readline()
        sockets = process.net_connections()
        process.communicate(b"\n")
    assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


def test_files_agree_on_what_is_a_code(command, tmp_path):
    (tmp_path / "ids").mkdir()
    for name, first, level in ("a", 0, "x"), ("b", 2**60, "y"):
        rows = {"id": range(first, first + 40), "y": [0, 1] * 20}
        rows["kind"] = pl.Series([level] * 40, dtype=pl.Enum([level]))
        pl.DataFrame(rows).write_parquet(tmp_path / "ids" / f"{name}.parquet")
    assert "identifier" in command("screen ids --target y")


def test_any_stored_type_can_be_a_category(tmp_path):
    day = datetime.date(2025, 3, 14)
    rows = {"z": pl.Series([0.3, 2, None], dtype=pl.Float32), "b": [True, False, None]}
    frame = pl.DataFrame(rows | {"d": [day, day, None]})
    frame.write_parquet(tmp_path / "t.parquet")
    assert co.read_table(tmp_path / "t.parquet", category=frame.columns).rows() == [
        ("0.3", "True", "2025-03-14"),
        ("2", "False", "2025-03-14"),
        (None, None, None),
    ]


def test_scoring_reads_stored_booleans_as_the_levels_of_a_text_file(command):
    rows = pl.DataFrame({"b": [True, False] * 50, "y": [1, 0] * 40 + [0, 0] * 10})
    rows = rows.with_columns(score=1, input_score=2)
    rows.write_csv("t.csv")
    rows.write_parquet("t.parquet")
    command("fit t.csv --target y --category b --out m")
    scores = command("score m t.parquet --keep score --keep input_score")
    assert scores == command("score m t.csv --keep score --keep input_score")
    assert scores.startswith("input_input_score,input_score,score,")


def test_a_block_keeps_no_rows_once_it_is_read(tmp_path):
    pl.DataFrame({"x": np.arange(50_000) / 7}).write_parquet(tmp_path / "a.parquet")
    [block] = TableFile(tmp_path, ReadOptions()).split()
    assert block.read().height == 50_000
    assert len(pickle.dumps(block)) < 10_000
