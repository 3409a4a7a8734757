import csv
import errno
import io
import os

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from coarsely import InputError, read_table
from coarsely.files import writing
from coarsely.files.writing import (
    as_csv,
    atomic_file,
    check_not_input,
    check_output,
    write_batches,
    write_files,
    write_text,
)


def test_the_old_file_stays_whole_until_the_new_one_is(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_file(path) as stream:
        stream.write(b"half")
        stream.flush()
        assert path.read_text() == "old"
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("out.csv", "old")]


def test_a_full_disk_names_the_file_and_keeps_the_old_one(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*out'"):
        write_text(tmp_path / "out", "new")
    assert [p.read_text() for p in tmp_path.iterdir()] == ["old"]


def test_a_disk_that_fills_under_parquet_is_an_os_error(tmp_path, monkeypatch):
    class Full(io.RawIOBase):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(writing, "atomic_file", lambda _: Full())
    with pytest.raises(OSError, match="No space"):
        write_batches(tmp_path / "out.parquet", [pl.DataFrame({"x": range(100_000)})])


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_text(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_known_under_any_name(tmp_path, link):
    (tmp_path / "in").touch()
    link(tmp_path / "in", tmp_path / "out")
    with pytest.raises(InputError, match="replace an input"):
        check_not_input(tmp_path / "out", [tmp_path / "in"])


def test_formulas_stay_text_and_numbers_stay_numbers():
    texts = ["=1+1", "@SUM(A1)", "+cmd|x", "-2+3", " =A1", "\tx", "-2.5", "a=b"]
    frame = pl.DataFrame({"=name": texts, "n": [-1] * len(texts)})
    rows = list(csv.reader(io.StringIO(as_csv(frame))))
    assert rows[0] == ["'=name", "n"]
    assert rows[1:] == [["'" * (i < 6) + text, "-1"] for i, text in enumerate(texts)]


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a[1].parquet"])
def test_batches_make_one_table(tmp_path, name):
    frame = pl.DataFrame({"x": [0.1, 1 / 3, None], "word": ["a,b", "c", None], "n": [1, 2, 3]})
    write_batches(tmp_path / name, frame.iter_slices(2))
    assert_frame_equal(read_table(tmp_path / name), frame, check_exact=True)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def test_earlier_files_are_kept_together_unless_the_first_is_unchanged(tmp_path):
    for model, page in ["a1", "a2", "b3", "c4"]:
        write_files({tmp_path / "m.json": model, tmp_path / "r.html": page}, keep_earlier=True)
    assert contents(tmp_path) == {
        "m.1.json": "a", "r.1.html": "2", "m.2.json": "b", "r.2.html": "3",
        "m.json": "c", "r.html": "4",
    }  # fmt: skip


def test_a_disk_that_fills_at_the_second_file_changes_neither(tmp_path, monkeypatch):
    def room_for_one(descriptor):
        if os.fstat(descriptor).st_size > 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    write_files({tmp_path / "m": "old", tmp_path / "r": "old"})
    monkeypatch.setattr(os, "fsync", room_for_one)
    with pytest.raises(OSError, match=r"No space.*/r'"):
        write_files({tmp_path / "m": "new", tmp_path / "r": "long"}, keep_earlier=True)
    assert contents(tmp_path) == {"m": "old", "r": "old"}


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz", "a.parquet"])
def test_only_a_file_of_the_same_kind_is_replaced_unless_forced(tmp_path, name):
    write_batches(tmp_path / name, [pl.DataFrame({"x": [1], "y": [2]})])
    check_output(tmp_path / name, [], "x,y", force=False)
    check_output(tmp_path / name, [], "score", force=True)
    with pytest.raises(InputError, match=r"another kind.*--force"):
        check_output(tmp_path / name, [], "score", force=False)
