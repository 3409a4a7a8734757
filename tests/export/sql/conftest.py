"""Databases that take a polars frame as a table, and answer a query with a list of rows."""

import datetime
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import polars as pl
import pytest

ZONE = "America/New_York"  # results must not depend on the session's time zone


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class DuckDB:
    dialect = "duckdb"

    def run(self, query, frame, table="applicants"):
        with duckdb.connect() as database:
            database.execute(f"SET TimeZone = '{ZONE}'")
            database.register("given", frame.to_arrow())
            database.execute(f"CREATE TABLE {quoted(table)} AS SELECT * FROM given")
            return database.execute(query).fetchall()


class SQLite:
    dialect = "sqlite"

    def run(self, query, frame, table="applicants"):
        frame = frame.with_columns(pl.col(pl.Float32).cast(pl.String).cast(pl.Float64))
        rows = [[str(v) if isinstance(v, datetime.date) else v for v in r] for r in frame.rows()]
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute(
                f"CREATE TABLE {quoted(table)} ({', '.join(map(quoted, frame.columns))})"
            )
            places = ", ".join("?" * frame.width)
            database.executemany(f"INSERT INTO {quoted(table)} VALUES ({places})", rows)
            return database.execute(query).fetchall()


class Postgres:
    dialect = "postgres"

    def __init__(self, psql):
        self.psql = psql

    @staticmethod
    def type_of(dtype):
        if dtype == pl.Datetime:
            return "timestamptz" if dtype.time_zone else "timestamp"
        types = {pl.Float64: "float8", pl.Float32: "real", pl.Boolean: "boolean", pl.Date: "date"}
        return "bigint" if dtype.is_integer() else types.get(dtype.base_type(), "text")

    def run(self, query, frame, table="applicants"):
        def literal(value):
            return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"

        columns = ", ".join(f"{quoted(n)} {self.type_of(t)}" for n, t in frame.schema.items())
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in frame.rows())
        script = f"""SET TimeZone = '{ZONE}';
            CREATE TEMPORARY TABLE {quoted(table)} ({columns});
            INSERT INTO {quoted(table)} VALUES {values};
            SELECT json_agg(result) FROM ({query}) AS result;"""
        done = subprocess.run(self.psql, input=script.encode(), capture_output=True)
        assert not done.returncode, done.stderr.decode()
        return json.loads(done.stdout, object_pairs_hook=lambda row: tuple(v for _, v in row))


@pytest.fixture(scope="session")
def postgres():
    """A real server of its own, on loopback, in a temporary folder."""
    if not os.environ.get("COARSELY_TEST_POSTGRES"):
        pytest.skip("set COARSELY_TEST_POSTGRES=1 to start PostgreSQL")
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(initdb).resolve().parent
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    owner = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if owner:
            shutil.chown(folder, owner)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--auth=trust", "--username=test", "--encoding=UTF8", "--no-locale", "-N")
        options = f"-h 127.0.0.1 -p {port} -k '' -F -c jit=off"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            address = f"host=127.0.0.1 port={port} user=test dbname=postgres client_encoding=UTF8"
            yield Postgres([programs / "psql", "-XqAt", "-v", "ON_ERROR_STOP=1", address])
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def database(request):
    if request.param == "postgres":
        return request.getfixturevalue("postgres")
    return {"duckdb": DuckDB, "sqlite": SQLite}[request.param]()
