"""`coarsely sql`: a saved model as a query."""

from typing import Annotated

from typer import Option

from coarsely.app.options import ModelFile
from coarsely.app.terminal import emit


def sql(
    model: ModelFile,
    dialect: Annotated[
        str, Option(metavar="NAME", help="duckdb, sqlite, postgres, or another of sqlglot's.")
    ] = "duckdb",
    table: Annotated[str, Option(metavar="NAME", help="The table to read.")] = "applicants",
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy a column across. Repeatable.")
    ] = None,
    reasons: Annotated[
        int, Option(min=0, metavar="N", help="Add the N main reasons for each row's score.")
    ] = 0,
) -> None:
    """Print a SELECT that gives each row's score and probability."""
    from coarsely.app.scoring import model_path
    from coarsely.export.model_file import load
    from coarsely.export.sql.select import to_sql

    emit(to_sql(load(model_path(model)), table, dialect, keep=keep or (), reasons=reasons) + "\n")
