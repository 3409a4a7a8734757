import io
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from coarsely.app.main import run


class Result(NamedTuple):
    status: int
    out: str
    err: str

    def table(self):
        assert self.status == 0, self.err
        return pl.read_csv(io.StringIO(self.out))


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def command(line, *more):
        capsys.readouterr()
        status = run([*line.split(), *map(str, more)])
        return Result(status, *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def loans():
    """Renting and debt raise the risk, and income lowers it."""
    chance, n = np.random.default_rng(0), 400
    home = chance.choice(["rent", "own", "family"], n)
    income, debt = chance.normal(50, 15, n).round(1), chance.exponential(3, n).round(2)
    risk = 2 * (home == "rent") + debt / 2 - income / 12 + chance.logistic(size=n)
    return pl.DataFrame(
        {
            "id": [f"{i:05d}" for i in range(n)],
            "income": pl.Series(income).scatter(np.arange(0, n, 25), None),
            "debt": debt,
            "home": home,
            "noise": chance.integers(0, 100, n),
            "status": np.where(risk > -1, "bad", "good"),
        }
    )
