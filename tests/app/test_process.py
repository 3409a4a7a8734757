"""What only a real process shows: imports, pipes, signals and the locale."""

import os
import signal
import subprocess
import sys
import time

import pytest

import coarsely

COARSELY = [sys.executable, "-m", "coarsely"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, loans):
    folder = tmp_path_factory.mktemp("process")
    model = coarsely.Calf().fit(loans.select("debt"), loans["status"])
    coarsely.save(model, folder / "model.json")
    (folder / "long.csv").write_text("debt,name\n" + "1.5,Zoë\n" * 3_000_000, "utf-8")
    return folder


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "coarsely", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "duckdb", "pydantic", "rich", "sklearn", "numba"}


def test_a_closed_pipe_is_quiet_even_in_an_ascii_locale(folder):
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [*COARSELY, "score", "model.json", "-", "--keep", "name"]
    with (
        (folder / "long.csv").open() as rows,
        subprocess.Popen(command, cwd=folder, stdin=rows, env=ascii_only, **PIPES) as process,
    ):
        assert process.stdout.readline() == b"name,score,probability,prediction\n"
        assert process.stdout.readline().decode().startswith("Zoë,")
        process.stdout.close()
        complaints = [line for line in process.stderr if not line.startswith(b"Compiling")]
    assert (process.returncode, complaints) == (141, [])


def test_output_that_runs_out_of_room_is_an_error_even_unbuffered(folder):
    (folder / "short.csv").write_text("debt\n" + "1.5\n" * 100_000)
    limited = ["sh", "-c", 'ulimit -f 1000; exec "$@" > cut.csv', "sh", *COARSELY]
    result = subprocess.run(
        [*limited, "score", "model.json", "short.csv"],
        cwd=folder,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
        **PIPES,
    )
    assert (result.returncode, b"too large" in result.stderr) == (2, True)


def test_the_reader_loads_nothing_heavy():
    code = "import sys, coarsely.files.reading, coarsely.files.writing; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], check=True, **PIPES).stdout.split()
    assert b"polars" in loaded
    assert not {b"sklearn", b"scipy", b"numba"}.intersection(loaded)


def test_ctrl_c_leaves_the_old_output_and_no_draft(folder):
    (folder / "scores.csv").write_text("old")
    command = [*COARSELY, "score", "model.json", "long.csv", "--out", "scores.csv", "--force"]
    with subprocess.Popen(command, cwd=folder, **PIPES) as process:
        while not list(folder.glob(".scores.csv.*")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.002)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate()
    assert process.returncode == 130
    assert b"Traceback" not in errors
    assert (folder / "scores.csv").read_text() == "old"
    assert not list(folder.glob(".scores.csv.*"))
