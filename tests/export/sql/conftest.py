"""DuckDB and SQLite always run. COARSELY_TEST_ENGINES=postgres,mysql names others to start."""

import os

import pytest

from tests.export.sql.engines import SERVERS, DuckDB, SQLite

WANTED = os.environ.get("COARSELY_TEST_ENGINES", "").replace(",", " ").split()


@pytest.fixture(scope="session", params=["duckdb", "sqlite", *WANTED])
def database(request):
    if request.param in ("duckdb", "sqlite"):
        yield {"duckdb": DuckDB, "sqlite": SQLite}[request.param]()
        return
    with SERVERS[request.param]() as server:
        yield server
