"""The `coarsely` command. Each command imports its libraries when it runs, so --help is instant."""

import gc
import io
import os
import signal
import sys
import threading
import warnings
from collections.abc import Sequence
from typing import Annotated, NoReturn

import typer

from coarsely.app import card, demo, explore, export, fit, flow, score, sql, terminal, validate
from coarsely.core.errors import InputError

BAD_INPUT = 2
_SECONDS_TO_TIDY_UP = 0.5

app = typer.Typer(
    name="coarsely",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(demo.demo)
app.command()(fit.fit)
app.command()(card.card)
app.command()(score.score)
app.command()(validate.validate)
app.command()(validate.recalibrate)
app.command()(score.drift)
app.command()(sql.sql)
app.command()(export.export)
app.command()(explore.screen)
app.command("bin")(explore.bin_columns)
app.command()(flow.flow)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        terminal.show(f"coarsely {version('coarsely')}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Bin and screen a table, build a model that adds up by hand, and score new rows."""


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    try:
        with warnings.catch_warnings(), terminal.progress_bars():
            warnings.showwarning = terminal.warning_printer()
            app(arguments, prog_name="coarsely")
    except SystemExit as end:
        return int(end.code or 0)
    except InputError as error:
        terminal.note(f"Error: {error}")
        return BAD_INPUT
    except OSError as error:
        terminal.note(f"Error: {error.filename or 'output'}: {error.strerror or error}.")
        return BAD_INPUT
    except MemoryError:
        terminal.note("Error: there is not enough memory. Use fewer rows or columns.")
        return 1
    return 0


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(
                encoding=None if stream.isatty() else "utf-8", errors="backslashreplace"
            )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    # Imports make a great many long-lived objects. Sweeping them costs a sixth of a short command.
    gc.set_threshold(500_000)
    status = run()
    gc.freeze()
    sys.exit(status)


def _stop(number: int, _frame: object) -> NoReturn:
    """Unwind, which removes half-written files, but do not wait long for busy threads."""
    deadline = threading.Timer(_SECONDS_TO_TIDY_UP, os._exit, [128 + number])
    deadline.daemon = True
    deadline.start()
    sys.exit(128 + number)
