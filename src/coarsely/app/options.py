"""The arguments and options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from coarsely.app.cluster import dask_workers
from coarsely.app.terminal import Format, announcing_compilation

File = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="Text, a workbook, Parquet (or a folder of it), SAS, Stata or SPSS; - for a pipe.",
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model.json, or the folder it is in.")]
Time = Annotated[
    str | None, Option(metavar="COLUMN", help="The follow-up time, if the target is an event.")
]
Target = Annotated[str, Option(metavar="COLUMN", help="The column of labels.")]
Positive = Annotated[
    str | None,
    Option(metavar="LABEL", help="The class to predict. Default: yes, 1, bad or the rarer one."),
]
Drop = Annotated[list[str] | None, Option(metavar="COLUMN", help="Leave a column out. Repeatable.")]
Weight = Annotated[
    str | None, Option(metavar="COLUMN", help="The column of counts, or of sampling weights.")
]
WeightingChoice = Annotated[
    Literal["auto", "frequency", "sampling"],
    Option("--weighting", help="Whether a weight of 2 is two rows, or their scale means nothing."),
]
Groups = Annotated[
    str | None,
    Option(metavar="COLUMN", help="The patient or customer of repeated rows, or none."),
]
Threshold = Annotated[
    float | None,
    Option(metavar="NUMBER", help="Flag rows from this risk (between 0 and 1), or this total."),
]
Force = Annotated[bool, Option("--force", help="Let --out replace a file of another kind.")]
TableFormat = Annotated[Format, Option("--format", help="How to print the table.")]


def _reading_options(
    *,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
    header: Annotated[
        int | None, Option(metavar="LINE", help="The line of column names; 0 if there is none.")
    ] = None,
    separator: Annotated[
        str | None, Option(metavar="CHAR", help="What parts the cells: a character, tab or space.")
    ] = None,
    quote: Annotated[
        str | None, Option(metavar="CHAR", help="What encloses a cell: a character, or none.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="For text that is not UTF-8, UTF-16 or cp1252.")
    ] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, Option(help="The decimal mark, if 1,234 is unclear.")
    ] = None,
    dates: Annotated[
        Literal["dmy", "mdy"] | None, Option(help="The order, if 03/04/2025 is unclear.")
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="WORD", help="Read a word as missing. Repeatable.")
    ] = None,
    category: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Read a column as text. Repeatable.")
    ] = None,
    keep_empty_rows: Annotated[
        bool, Option("--keep-empty-rows", help="Read an empty row as missing values.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="The Dask cluster that reads a folder.")
    ] = None,
) -> None:
    """Only the signature is used: it has the fields of `ReadOptions`, and then the cluster."""


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading a file. It receives them as its `reading` argument."""
    signature, shared = inspect.signature(command), inspect.signature(_reading_options).parameters
    own = [parameter for name, parameter in signature.parameters.items() if name != "reading"]

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        from coarsely.files.options import ReadOptions

        given = {name: arguments.pop(name) for name in shared}
        given |= {name: tuple(given[name] or ()) for name in ("missing", "category")}
        scheduler = given.pop("scheduler")
        reading, spread = (
            ReadOptions(**given),
            scheduler or (arguments["file"] and arguments["file"].is_dir()),
        )
        with announcing_compilation(), dask_workers(scheduler) if spread else nullcontext():
            command(**arguments, reading=reading)

    parameters = [*own, *shared.values()]
    with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options
