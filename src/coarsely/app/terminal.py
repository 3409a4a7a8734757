"""Results go to standard output, and notes and progress to standard error.

Names and values come from users' files, so control characters are printed as escapes, and nothing
is read as markup.
"""

import io
import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from coarsely.core.progress import listener
from coarsely.core.text import one_line, printable

if TYPE_CHECKING:
    import polars as pl

CLOSED_PIPE = 141


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def note(text: str) -> None:
    """Tell the user something that is not part of the result."""
    print(printable(text), file=sys.stderr, flush=True)


def show(text: str) -> None:
    """Print a result for a person to read."""
    emit(printable(text) + "\n")


def emit(text: str) -> None:
    """Print a result for a program to read. It is exact, unless it lands on a terminal."""
    if isinstance(getattr(sys.stdout, "buffer", None), io.RawIOBase):
        # With PYTHONUNBUFFERED, Python drops in silence whatever one write does not take.
        old, raw = sys.stdout, io.FileIO(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), old.encoding, old.errors)
    try:
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
        sys.stdout.flush()
    except OSError as error:
        # Python would try the same bytes again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(CLOSED_PIPE)
        raise


def show_table(frame: "pl.DataFrame", format: Format = Format.table) -> None:
    """Print aligned columns with rounded numbers, or CSV or JSON with every digit."""
    if format is Format.csv:
        from coarsely.files.writing import as_csv

        emit(as_csv(frame))
    elif format is Format.json:
        records = [{k: _finite(v) for k, v in row.items()} for row in frame.iter_rows(named=True)]
        emit(json.dumps(records, indent=2, default=str) + "\n")
    else:
        columns = [_aligned(column) for column in frame]
        show("\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True)))


def _finite(value: object) -> object:
    """JSON has no NaN or infinity."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def _aligned(column: "pl.Series") -> list[str]:
    from rich.cells import cell_len

    name, *cells = (_cell(value) for value in [column.name, *column])
    width = max(map(cell_len, [name, *cells]))
    padded = [(text, " " * (width - cell_len(text))) for text in [name, "-" * width, *cells]]
    return [gap + text if column.dtype.is_numeric() else text + gap for text, gap in padded]


def _cell(value: object) -> str:
    if isinstance(value, float):
        return (
            ""
            if math.isnan(value)
            else f"{value:.0f}"
            if 1e3 <= abs(value) < 1e15
            else f"{value:.4g}"
        )
    return "" if value is None else one_line(str(value))


def warning_printer() -> Callable[..., None]:
    """Return a `warnings.showwarning` that says each thing once, with no source line."""
    said = set()

    def say(message: object, *_: object) -> None:
        if str(message) not in said:
            said.add(str(message))
            note(f"Warning: {message}")

    return say


@contextmanager
def progress_bars() -> Iterator[None]:
    """Draw a bar for the outermost long loop, if a person is watching."""
    token = listener.set(_bar if sys.stderr.isatty() else None)
    try:
        yield
    finally:
        listener.reset(token)


def _bar(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    listener.set(None)
    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
            yield from bars.track(items, total or None, description=escape(printable(description)))
    finally:
        listener.set(_bar)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Explain the wait when Numba finds no cached machine code."""
    from numba.core import event

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: object) -> None:
            if not self.said:
                self.said = True
                note("Compiling for this machine. Later runs skip this step.")

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
