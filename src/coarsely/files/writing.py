"""Write files whole or not at all, and tables that a spreadsheet can open safely."""

import errno
import gzip
import os
import re
import secrets
import shutil
import stat
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING

from coarsely.core.errors import InputError
from coarsely.files.formats import find_format
from coarsely.files.sources import PARQUET_ENDINGS, folder_files, is_parquet, open_bytes

if TYPE_CHECKING:
    import polars as pl

_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"))
_FORMULA = r"^\s*[=+\-@\t\r]"
_SIGNED_NUMBER = r"^\s*[-+][\d.,]*\d([eE][-+]?\d+)?%?\s*$"


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of `path` only once it is complete and on disk."""
    if path.exists() and not _is_ordinary(path):
        with path.open("ab") as stream:  # a pipe, or /dev/stdout, is not ours to replace
            yield stream
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            _sync(stream)
        draft.replace(target)
    except OSError as error:
        name = path if error.filename in (None, str(draft)) else error.filename
        raise OSError(error.errno, error.strerror or str(error), str(name)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_files({path: text})


def write_files(contents: Mapping[Path, str | bytes], *, keep_earlier: bool = False) -> list[Path]:
    """Write all of the files or, if any cannot be written, none.

    With `keep_earlier`, and unless the first file is unchanged, those that stand in the way are
    renamed together (model.json to model.1.json). Their new names are returned.
    """
    encoded = {path: c.encode() if isinstance(c, str) else c for path, c in contents.items()}
    first = next(iter(encoded))
    changed = keep_earlier and not (first.is_file() and first.read_bytes() == encoded[first])
    earlier = [path for path in encoded if changed and path.is_file()]
    with ExitStack() as drafts:
        for path, content in encoded.items():
            stream = drafts.enter_context(atomic_file(path))
            stream.write(content)
            _sync(stream)
        number = next(n for n in count(1) if not any(_numbered(p, n).exists() for p in encoded))
        return [Path(shutil.move(path.resolve(), _numbered(path, number))) for path in earlier]


def check_not_input(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input under any name, or is what standard input reads."""
    for source in inputs:
        real = Path("/dev/stdin") if str(source) == "-" else source
        files = filter(is_parquet, folder_files(real)) if real.is_dir() else [real]
        if output.is_file() and any(file.exists() and output.samefile(file) for file in files):
            raise InputError(f"Writing {output} would replace an input. Give --out another path.")
        if output.suffix.lower() in PARQUET_ENDINGS and real.resolve() in output.resolve().parents:
            raise InputError(f"{output} would become part of the table. Give --out another folder.")


def check_output(output: Path, inputs: Iterable[Path], own: str, *, force: bool) -> None:
    """Refuse to replace an input, or a file of another kind unless forced.

    `own` is a pattern that is found in the start of each file of the kind to be written. Whatever
    its format, a table starts with its column names, with commas between them.
    """
    check_not_input(output, inputs)
    at_stake = not force and _is_ordinary(output) and output.stat().st_size
    if at_stake and not re.search(own, _start_of(output)):
        raise InputError(
            f"{output} is another kind of file than this command writes. Give --out another "
            "path, or --force to replace it."
        )


def _is_ordinary(path: Path) -> bool:
    return path.is_file() and path.parent not in _DEVICE_FOLDERS


def _sync(stream: IO[bytes]) -> None:
    stream.flush()
    if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
        os.fsync(stream.fileno())


def _numbered(path: Path, number: int) -> Path:
    return path.with_suffix(f".{number}{path.suffix}")


def _start_of(path: Path) -> str:
    import polars as pl

    with suppress(pl.exceptions.PolarsError, EOFError, zlib.error), open_bytes(path) as stream:
        if find_format(stream) == "Parquet":
            return ",".join(pl.read_parquet_schema(stream))
        return stream.read(2**16).decode(errors="replace").replace("\t", ",")
    return ""


def as_csv(frame: "pl.DataFrame", *, header: bool = True, separator: str = ",") -> str:
    """Return CSV in which text that a spreadsheet would run as a formula has a leading '."""
    import polars as pl

    def guarded(texts: pl.Series) -> pl.Series:
        risky = texts.str.contains(_FORMULA).fill_null(False)
        if not risky.any():
            return texts
        risky &= ~texts.str.contains(_SIGNED_NUMBER).fill_null(False)
        return ("'" + texts).zip_with(risky, texts).alias(texts.name)

    def flat(column: pl.Series) -> pl.Series:
        if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Date, pl.Datetime):
            return column
        if not isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum):
            texts = [None if value is None else str(value) for value in column.to_list()]
            column = pl.Series(column.name, texts, pl.String)
        return guarded(column.cast(pl.String))

    names = pl.DataFrame([guarded(pl.Series(frame.columns)).to_list()], orient="row")
    parts = [names] * header + [pl.DataFrame(map(flat, frame))]
    return "".join(part.write_csv(include_header=False, separator=separator) for part in parts)


def write_batches(path: Path, batches: Iterable["pl.DataFrame"]) -> None:
    """Write CSV, TSV (either of them gzipped) or Parquet, by the path's ending."""
    name = path.name.lower()
    if name.endswith((".xlsx", ".xls", ".json")):
        raise InputError(f"Cannot write {path}. Give --out a .csv, .tsv, .csv.gz or .parquet file.")
    with atomic_file(path) as stream:
        if name.endswith(PARQUET_ENDINGS):
            _write_parquet(stream, batches)
            return
        separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        for i, batch in enumerate(batches):
            content = as_csv(batch, header=i == 0, separator=separator).encode()
            stream.write(gzip.compress(content, 3, mtime=0) if name.endswith(".gz") else content)


def _write_parquet(stream: IO[bytes], batches: Iterable["pl.DataFrame"]) -> None:
    import polars as pl

    # polars cannot append to Parquet, so the batches wait on disk and not in memory.
    with tempfile.TemporaryDirectory() as folder:
        parts = []
        for i, batch in enumerate(batches):
            parts.append(Path(folder, f"{i}.arrow"))
            with parts[-1].open("wb") as part:
                part.write(batch.write_ipc(None, compression="lz4").getbuffer())
        try:
            pl.scan_ipc(parts, glob=False).sink_parquet(stream)
        except pl.exceptions.ComputeError as error:  # polars' name for a full disk
            raise OSError(errno.EIO, str(error)) from error
