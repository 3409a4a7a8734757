"""A scorecard from Parquet files on Dask workers of one thread and 2 GB each."""

import os
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import dask.dataframe as dd
import distributed
import numpy as np
import pandas as pd
import polars as pl
import psutil

import coarsely as co
from benchmarks.harness import Case, Timed, warm_seconds
from benchmarks.suites.commands import COARSELY, Processes

FILE_ROWS = 500_000


def write_book(folder, n_rows):
    """Write 16 columns of numbers, 4 of text, and the label."""
    folder.mkdir()
    words = pl.Series(["rent", "owner", "parents", "other", None])
    for number in range(n_rows // FILE_ROWS):
        chance = np.random.default_rng(number)
        columns = {f"x{j}": chance.normal(size=FILE_ROWS) for j in range(16)}
        columns |= {f"t{j}": words.gather(chance.integers(0, 5, FILE_ROWS)) for j in range(4)}
        risk = sum(columns[f"x{j}"] for j in range(6)) / 2 + chance.logistic(size=FILE_ROWS)
        bad = risk + columns["t0"].eq_missing("rent").to_numpy() > 2
        pl.DataFrame(columns | {"bad": bad}).write_parquet(folder / f"{number:03}.parquet")
    return folder


def fit(read, folder):
    rows = read(folder)
    return co.Scorecard().fit(rows.drop(columns="bad"), rows["bad"])


@contextmanager
def workers(count):
    with (
        patch.dict(os.environ),  # or Dask leaves OMP_NUM_THREADS=1 behind
        distributed.LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            memory_limit="2GB",
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def megabytes_to_client(client, job):
    """Add up the pickled size of every result that the client fetches."""
    sizes, gather = [], client.gather

    def counting(*arguments, **options):
        results = gather(*arguments, **options)
        sizes.append(len(distributed.protocol.pickle.dumps(results)))
        return results

    client.gather = counting
    job()
    del client.gather
    return sum(sizes) / 1e6


def worker_peak(client):
    def peak():
        status = Path(f"/proc/{psutil.Process().pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1e3

    return max(client.run(peak).values())


def cases():
    with tempfile.TemporaryDirectory() as name:
        small, large = (write_book(Path(name, f"{n}M"), n * 10**6) for n in (5, 50))
        fit_small, fit_large = (partial(fit, dd.read_parquet, folder) for folder in (small, large))
        with workers(1):
            fit_small()
            alone = warm_seconds(fit_large)
        with workers(2) as client:
            sent = [megabytes_to_client(client, job) for job in (fit_small, fit_large)]
            short, long = warm_seconds(fit_small), warm_seconds(fit_large)
            peak = worker_peak(client)
        whole = warm_seconds(partial(fit, pd.read_parquet, small))
        two, tenth = Timed(lambda: long), Timed(lambda: short)
        yield Case(
            "Scorecard.fit, 5M x 20, two workers",
            tenth,
            {"the same in memory, reading included": Timed(lambda: whole)},
            target=1 / 1.5,
            note=f"{sent[0]:.1f} MB reach the client",
        )
        note = f"{sent[1]:.1f} MB reach the client; a worker peaks at {peak:,.0f} MB"
        name50 = "Scorecard.fit, 50M x 20, two workers"
        yield Case(name50, two, {"the same on 5M rows": tenth}, target=1 / 12, note=note)
        yield Case(name50, two, {"one worker": Timed(lambda: alone)}, target=1.6)
        command = [*COARSELY, "fit", str(large), "--target", "bad"]
        yield Processes(Path(name)).once("`coarsely fit` on that folder", *command)
