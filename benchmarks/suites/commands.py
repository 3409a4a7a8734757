"""Reading files, and whole commands timed as processes, start-up included."""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import psutil

from benchmarks.harness import Case, Timed
from coarsely import read_table

COARSELY = ["-m", "coarsely"]
PEER_SCRIPT = """
import pickle, pandas as pd
card = pickle.load(open("card.pickle", "rb"))
rows = pd.read_csv("rows.csv")
probability = card.predict_proba(rows)[:, 1]
scores = {"score": card.score(rows), "probability": probability, "prediction": probability > 0.5}
pd.DataFrame(scores).to_csv("peer.csv", index=False)
"""
EVERY_CELL = "also checks each cell for codes, gaps and ambiguity"


def applicants(n_rows):
    chance = np.random.default_rng(0)
    numbers = {f"x{j}": chance.normal(size=n_rows).round(4) for j in range(10)}
    counts = {f"n{j}": chance.poisson(20, n_rows) for j in range(5)}
    words = pl.Series(["rent", "owner", "parents", "other", None])
    texts = {f"t{j}": words.gather(chance.integers(0, 5, n_rows)) for j in range(5)}
    risk = sum(numbers[f"x{j}"] for j in range(4)) / 2 + (counts["n0"] - 20) / 8
    risk += texts["t0"].eq_missing("rent").to_numpy() + chance.logistic(size=n_rows)
    return pl.DataFrame(numbers | counts | texts | {"bad": (risk > 1).astype(int)})


class Processes:
    """Runs Python in a folder, with bytecode cached as it is after an ordinary install."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = os.environ | {
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
        }

    def start(self, *arguments, **variables):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        environment = self.environment | variables
        return psutil.Popen([sys.executable, *arguments], cwd=self.folder, env=environment, **quiet)

    def run(self, *arguments, **variables):
        if self.start(*arguments, **variables).wait():
            raise RuntimeError(f"{arguments} failed")

    def peak_megabytes(self, *arguments):
        process, peak = self.start(*arguments), 0
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
        if process.returncode:
            raise RuntimeError(f"{arguments} failed")
        return peak / 1e6

    def once(self, name, *arguments):
        """Return a case from one run of a long command."""
        start = time.perf_counter()
        note = f"the process peaks at {self.peak_megabytes(*arguments):,.0f} MB"
        seconds = time.perf_counter() - start
        return Case(name, Timed(lambda: seconds), note=note)


def cases():
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), applicants(1_000_000)
        python = Processes(folder)
        yield from start_up(python)
        table.write_csv(folder / "rows.csv")
        yield from reading(folder, table)
        yield from scoring(python, table.head(20_000))


def start_up(python):
    yield Case("`coarsely --help`", partial(python.run, *COARSELY, "--help"), note="aim: 0.3 s")
    baseline = {"importing scikit-learn": partial(python.run, "-c", "import sklearn.linear_model")}
    yield Case("`coarsely demo`", partial(python.run, *COARSELY, "demo"), baseline, target=1 / 3)
    caches = (str(python.folder / f"kernels{number}") for number in count())
    yield Case(
        "`coarsely demo`, first run",
        lambda: python.run(*COARSELY, "demo", NUMBA_CACHE_DIR=next(caches)),
        baseline,
        target=1 / 10,
    )


def reading(folder, table):
    def case(name, frame, written=None, **options):
        frame.write_csv(path := folder / "read.csv", **options, **(written or {}))
        options |= {"null_values": "NA"} if written else {}
        ours, peer = partial(read_table, path), partial(pl.read_csv, path, **options)
        return Case(f"`read_table`, {name}", ours, {"polars": peer}, target=0.5, note=EVERY_CELL)

    chance = np.random.default_rng(0)
    yield case("1M x 21", table)
    yield case("1M x 20 numbers", pl.DataFrame(chance.normal(size=(1_000_000, 20)).round(4)))
    towns = pl.Series([f"Town {number}" for number in range(1000)])
    texts = {f"town{j}": towns.gather(chance.integers(0, 1000, len(table))) for j in range(10)}
    yield case("1M x 21, mostly text", table[:, 10:].with_columns(**texts))
    commas = {"separator": ";", "decimal_comma": True}
    yield case("1M x 21 with decimal commas", table, {"null_value": "NA"}, **commas)
    yield case("200 x 20,000", pl.DataFrame(chance.normal(size=(200, 20_000)).round(3)))


def scoring(python, training):
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    folder, X = python.folder, training.drop("bad").to_pandas()
    training.write_csv(folder / "training.csv")
    python.run(*COARSELY, "fit", "training.csv", "--target", "bad", "--out", "model")
    texts = [name for name in X if name.startswith("t")]
    binning = BinningProcess(list(X), categorical_variables=texts)
    card = Scorecard(binning, LogisticRegression()).fit(X, training["bad"].to_numpy())
    (folder / "card.pickle").write_bytes(pickle.dumps(card))

    header, _, body = (folder / "rows.csv").read_bytes().partition(b"\n")
    with (folder / "ten.csv").open("wb") as stream:
        stream.writelines([header + b"\n", *[body] * 10])
    score = [*COARSELY, "score", "model", "--out", "scores.csv"]
    peaks = [python.peak_megabytes(*score, name) for name in ("rows.csv", "ten.csv")]
    yield Case(
        "`coarsely score`, 1M x 21",
        partial(python.run, *score, "rows.csv"),
        {"pandas and optbinning": partial(python.run, "-c", PEER_SCRIPT)},
        target=10,
        note="the process peaks at {:,.0f} MB, and at {:,.0f} MB on 10M rows".format(*peaks),
    )
    training.head(1000).write_csv(folder / "thousand.csv")
    yield Case(
        "`coarsely score`, 1,000 rows",
        partial(python.run, *score, "thousand.csv"),
        {"importing scikit-learn": partial(python.run, "-c", "import sklearn.linear_model")},
        target=1.5,
    )
