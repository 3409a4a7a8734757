"""From a path or standard input to bytes that can be read twice, and from those to text."""

import gzip
import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, TypeVar, cast

from coarsely.core.checks import refuse

Item = TypeVar("Item")

STANDARD_INPUT = "-"
PARQUET_ENDINGS = (".parquet", ".pq")

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE = 2**24


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, a pipe or "-", and unpack it if it is gzip."""
    with ExitStack() as stack:
        piped = str(path) == STANDARD_INPUT
        stream: IO[bytes] = sys.stdin.buffer if piped else stack.enter_context(path.open("rb"))
        if piped or not stream.seekable():
            pipe, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stream)
        stream.seek(0)
        if stream.read(2) == b"\x1f\x8b":
            stream.seek(0)
            stream = cast(IO[bytes], stack.enter_context(gzip.GzipFile(fileobj=stream, mode="rb")))
        yield stream


def read_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Make each item on another thread, while the caller is busy with the one before it."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item


def folder_files(folder: Path) -> list[Path]:
    """List the files at any depth, part.2 before part.10, without those hidden by _ or a dot."""

    def in_order(path: Path) -> list[str]:
        return [re.sub(r"\d+", lambda digits: digits[0].zfill(30), part) for part in path.parts]

    inside = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = [path for path in inside if not any(part[0] in "_." for part in path.parts)]
    return [folder / path for path in sorted(shown, key=in_order)]


def is_parquet(path: Path) -> bool:
    """A damaged file counts too, by its name, so that it is reported and not left out."""
    with path.open("rb") as stream:
        return path.suffix.lower() in PARQUET_ENDINGS or stream.read(4) == b"PAR1"


def find_encoding(stream: IO[bytes]) -> str:
    """Return the first of the usual encodings that the start of the stream is valid in."""
    from charset_normalizer import from_bytes

    stream.seek(0)
    sample = stream.read(_ENCODING_SAMPLE)
    if len(sample) == _ENCODING_SAMPLE:
        sample = sample.rstrip(bytes(range(128, 256)))  # do not end on half a character
    # A chunk of one character turns off the guessing by language, which a table would mislead.
    match = from_bytes(
        sample, 1, 1, threshold=100, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    return match.encoding if match else "utf_8"


@contextmanager
def open_text(stream: IO[bytes], encoding: str) -> Iterator[io.TextIOWrapper]:
    """Read from the start, past any byte-order mark, with every kind of line end as one."""
    stream.seek(0)
    try:
        text = io.TextIOWrapper(stream, encoding)
    except LookupError:
        refuse("encoding", "the name of a text encoding, such as 'cp1250'", encoding)
    try:
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text
    finally:
        if not stream.closed:
            text.detach()
