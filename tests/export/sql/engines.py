"""Databases that take a polars frame as a table, and answer a query with a list of rows."""

import datetime
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from decimal import Decimal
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
        rows = [
            [str(v) if isinstance(v, datetime.date | Decimal) else v for v in r]
            for r in frame.rows()
        ]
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
        if dtype == pl.Decimal:
            return f"numeric({dtype.precision}, {dtype.scale})"
        types = {pl.Float64: "float8", pl.Float32: "real", pl.Boolean: "boolean", pl.Date: "date"}
        return "bigint" if dtype.is_integer() else types.get(dtype.base_type(), "text")

    def run(self, query, frame, table="applicants"):
        def literal(value):
            return "NULL" if value is None else "'" + str(value).replace("'", "''") + "'"

        columns = ", ".join(f"{quoted(n)} {self.type_of(t)}" for n, t in frame.schema.items())
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in frame.rows())
        script = f"""SET TimeZone = '{ZONE}';
            CREATE COLLATION IF NOT EXISTS any_case
                (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
            CREATE TEMPORARY TABLE {quoted(table)} ({columns});
            INSERT INTO {quoted(table)} VALUES {values};
            SELECT json_agg(result) FROM ({query}) AS result;"""
        done = subprocess.run(self.psql, input=script.encode(), capture_output=True)
        assert not done.returncode, done.stderr.decode()
        return json.loads(done.stdout, object_pairs_hook=lambda row: tuple(v for _, v in row))


class MySQL:
    dialect = "mysql"

    def __init__(self, connection):
        self.connection = connection

    @staticmethod
    def type_of(dtype):
        if dtype == pl.Datetime:
            return "TIMESTAMP(6)" if dtype.time_zone else "DATETIME(6)"
        if dtype == pl.Decimal:
            return f"DECIMAL({dtype.precision}, {dtype.scale})"
        types = {pl.Float64: "DOUBLE", pl.Float32: "FLOAT", pl.Boolean: "BOOLEAN", pl.Date: "DATE"}
        return "BIGINT" if dtype.is_integer() else types.get(dtype.base_type(), "TEXT")

    def run(self, query, frame, table="applicants"):
        def name(text):
            return "`" + text.replace("`", "``") + "`"

        columns = ", ".join(f"{name(n)} {self.type_of(t)}" for n, t in frame.schema.items())
        frame = frame.fill_nan(None).with_columns(
            pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC")
        )
        with self.connection.cursor() as cursor:
            cursor.execute("SET time_zone = '+00:00'")
            cursor.execute(f"DROP TABLE IF EXISTS {name(table)}")
            cursor.execute(f"CREATE TABLE {name(table)} ({columns})")
            places = ", ".join(["%s"] * frame.width)
            cursor.executemany(f"INSERT INTO {name(table)} VALUES ({places})", frame.rows())
            cursor.execute("SET time_zone = '-05:00'")
            cursor.execute(query)
            return list(cursor.fetchall())


class ClickHouse:
    dialect = "clickhouse"

    def __init__(self, session, folder):
        self.session, self.file = session, Path(folder, "rows.parquet")

    def run(self, query, frame, table="applicants"):
        frame.write_parquet(self.file)
        name = '"' + table.replace('"', '""') + '"'
        source = f"SELECT * FROM file('{self.file}')"
        self.session.query(f"CREATE OR REPLACE TABLE {name} ENGINE = Memory AS {source}")
        return pl.read_parquet(self.session.query(query, "Parquet").bytes()).rows()


class Spark:
    dialect = "spark"

    def __init__(self, session, folder):
        self.session, self.folder = session, folder

    def run(self, query, frame, table="applicants"):
        file = Path(tempfile.mkdtemp(dir=self.folder), "rows.parquet")
        frame.write_parquet(file)
        self.session.read.parquet(str(file)).createOrReplaceTempView(f"`{table}`")
        return list(map(tuple, self.session.sql(query).collect()))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def postgres():
    """A real server of its own, on loopback, in a temporary folder."""
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(initdb).resolve().parent
    port = free_port()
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


@contextmanager
def mysql():
    """A real server of its own, which listens only on a socket in a temporary folder."""
    import pymysql

    with tempfile.TemporaryDirectory() as folder:
        command = [
            "mysqld",
            "--no-defaults",
            f"--datadir={folder}/data",
            f"--log-error={folder}/log",
        ]
        command += ["--user=root"] * (os.geteuid() == 0)
        subprocess.run([*command, "--initialize-insecure"], check=True)
        address = Path(folder, "socket")
        options = ["--skip-networking", "--mysqlx=OFF", "--skip-log-bin", f"--socket={address}"]
        with subprocess.Popen([*command, *options]) as server:
            try:
                while not address.exists():
                    assert server.poll() is None, Path(folder, "log").read_text()
                    time.sleep(0.2)
                with pymysql.connect(
                    unix_socket=str(address), user="root", autocommit=True
                ) as link:
                    link.query("CREATE DATABASE test")
                    link.select_db("test")
                    yield MySQL(link)
            finally:
                server.kill()


@contextmanager
def clickhouse():
    """The real engine, inside this process."""
    from chdb.session import Session

    with tempfile.TemporaryDirectory() as folder, closing(Session(folder)) as session:
        session.query(f"SET session_timezone = '{ZONE}', max_threads = 1")
        yield ClickHouse(session, folder)


@contextmanager
def spark():
    """A real driver with one thread, on loopback."""
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        settings = {
            "spark.master": "local[1]",
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.session.timeZone": ZONE,
            "spark.sql.warehouse.dir": folder,
        }
        with SparkSession.builder.config(map=settings).getOrCreate() as session:
            yield Spark(session, folder)


SERVERS = {"postgres": postgres, "mysql": mysql, "clickhouse": clickhouse, "spark": spark}
