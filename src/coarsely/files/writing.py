"""Write files whole or not at all, and tables that a spreadsheet can open safely."""

import errno
import gzip
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

from coarsely.core.errors import InputError
from coarsely.files.sources import PARQUET_ENDINGS, folder_files, is_parquet

if TYPE_CHECKING:
    import polars as pl

_DEVICE_FOLDERS = (Path("/dev"), Path("/dev/fd"))
_FORMULA = r"^\s*[=+\-@\t\r]"
_SIGNED_NUMBER = r"^\s*[-+][\d.,]*\d([eE][-+]?\d+)?%?\s*$"


@contextmanager
def atomic_file(path: Path) -> Iterator[IO[bytes]]:
    """Yield a new file that takes the place of `path` only once it is complete and on disk."""
    if path.exists() and (not path.is_file() or path.parent in _DEVICE_FOLDERS):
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
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as stream:
        stream.write(text.encode())


def check_not_input(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input under any name, or is what standard input reads."""
    for source in inputs:
        real = Path("/dev/stdin") if str(source) == "-" else source
        files = filter(is_parquet, folder_files(real)) if real.is_dir() else [real]
        if output.is_file() and any(file.exists() and output.samefile(file) for file in files):
            raise InputError(f"Writing {output} would replace an input. Give --out another path.")
        if output.suffix.lower() in PARQUET_ENDINGS and real.resolve() in output.resolve().parents:
            raise InputError(f"{output} would become part of the table. Give --out another folder.")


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
