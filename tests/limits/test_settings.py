"""Fits are right wherever they run: on threads, after a fork, in workers, with nothing writable."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from threadpoolctl import threadpool_info

import coarsely as co
from coarsely.app.main import run
from coarsely.core.blas import one_blas_thread


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
def test_many_threads_at_once_and_then_a_fork():
    assert python(Path(__file__).with_name("fits.py")).split() == ["threads", "forks"]


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (co.Chi2Binning(encode="woe"), "transform"),
        (co.Calf(), "points"),
        (co.Scorecard(), "points"),
    ],
)
def test_a_fitted_model_is_shared_between_threads(model, method):
    X = np.random.default_rng(0).normal(size=(8000, 3))
    apply = getattr(model.fit(X, X[:, 0] > X[:, 1]), method)
    with ThreadPoolExecutor(8) as threads:
        parts = list(threads.map(apply, np.split(X, 80)))
    np.testing.assert_array_equal(np.concatenate(parts), apply(X))


def test_overlapping_fits_give_blas_its_threads_back():
    before = threadpool_info()
    first, second = one_blas_thread(), one_blas_thread()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)
    assert threadpool_info() == before


def test_a_grid_search_in_worker_processes():
    chance = np.random.default_rng(0)
    X = chance.normal(size=(600, 6))
    y = X[:, 0] - X[:, 1] ** 2 + chance.logistic(size=600) > -1
    steps = [("bin", co.Chi2Binning(encode="woe")), ("keep", co.Chi2Selector(3)), ("fit", None)]
    grid = {"bin__max_bins": [2, 5], "fit": [co.Calf(), co.Scorecard(max_rules=3)]}

    def scores(n_jobs):
        search = GridSearchCV(
            Pipeline(steps), grid, scoring="neg_log_loss", cv=2, n_jobs=n_jobs, error_score="raise"
        )
        return search.fit(X, y).cv_results_["mean_test_score"]

    alone = scores(1)
    assert len(set(alone)) == 4
    np.testing.assert_allclose(scores(-1), alone, rtol=1e-9)


def test_a_read_only_install_with_no_home(tmp_path, capsys):
    # Root ignores file modes, so a file stands wherever a cache folder would be made.
    install, home, data = tmp_path / "site" / "coarsely", tmp_path / "home", tmp_path / "rows.csv"
    shutil.copytree(Path(co.__file__).parent, install, ignore=shutil.ignore_patterns("__pycache__"))
    for module in install.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    home.touch()
    data.write_text("x,y\n" + "".join(f"{i},{int(i >= 50)}\n" for i in range(100)))
    before = set(tmp_path.rglob("*"))

    settings = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
    settings |= dict.fromkeys(["HOME", "LOCALAPPDATA"], str(home))
    settings["PYTHONPATH"] = str(install.parent)
    script = (
        "from coarsely import *; import coarsely.app.main as m; print(m.__file__); exit(m.run({}))"
    )
    command = ["bin", str(data), "--target", "y", "--format", "csv"]
    source, table = python("-c", script.format(command), cwd=tmp_path, env=settings).split("\n", 1)

    assert Path(source).is_relative_to(install)
    assert run(command) == 0
    assert table == capsys.readouterr().out
    assert "[-inf, 49.5)" in table
    assert set(tmp_path.rglob("*")) == before
