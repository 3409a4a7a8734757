"""The cells of a text file, a block at a time."""

import csv
import io
import re
from codecs import BOM_UTF8
from collections.abc import Generator, Iterator
from itertools import islice
from typing import IO, Any, NoReturn, cast

import numpy as np
import polars as pl

from coarsely.core.errors import InputError
from coarsely.core.types import Array
from coarsely.files.cells import LINE, N_CELLS, Row, Types
from coarsely.files.options import ReadOptions
from coarsely.files.separator import find_separator
from coarsely.files.sources import find_encoding, open_text, read_ahead

BLOCK_BYTES = 2**22
_CACHED_BYTES = 2**18
_LONGEST_ROW = 2**24
_CONTROLS = set(map(chr, [*range(9), *range(14, 27)]))


class TextGrid:
    """polars splits the cells. It pads short rows and knows no lines, so those are counted here."""

    separator: str | None

    def __init__(self, stream: IO[bytes], options: ReadOptions) -> None:
        self._stream, self._encoding = stream, options.encoding or find_encoding(stream)
        guessed = options.encoding is None and self._encoding == "cp1252"
        self.notes = ["Read the text as cp1252. --encoding names another encoding."] * guessed
        with open_text(stream, self._encoding) as text:
            sample = text.read(2**16)
            one_line_end = text.newlines in ("\n", "\r\n")
        if sample.count("\0") > len(sample) / 3 or len(set(sample[:500]) & _CONTROLS) > 2:
            raise InputError(
                "This is not a text table, or another format that can be read. If it is text, "
                "name its encoding with --encoding."
            )
        self._quote = None if options.quote == "none" else options.quote or '"'
        self.separator = self._mark = options.delimiter or find_separator(sample, self._quote)
        if self._mark == self._quote:
            raise InputError("The separator and the quote must differ. See --separator.")
        self._escaped = self._quote == '"' and re.search(r'[^\\]\\"[^",;|\t\n]', sample)
        # Most files need no decoding, and so can go to polars byte for byte.
        self._as_it_is = self._encoding == "utf_8" and one_line_end and not self._escaped
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))

    def rows(self) -> Generator[Row]:
        with open_text(self._stream, self._encoding) as text:
            spaced = (line.replace("\t", " ").strip(" \n") + "\n" for line in text)
            reader = csv.reader(
                spaced if self._mark == " " else text,
                delimiter=self._mark,
                quotechar=self._quote,
                escapechar="\\" if self._escaped else None,
                quoting=csv.QUOTE_MINIMAL if self._quote else csv.QUOTE_NONE,
                skipinitialspace=True,
            )
            line = 1
            try:
                for cells in reader:
                    yield Row(line, line := reader.line_num + 1, cells)
            except csv.Error:
                _refuse_quote(line)

    def blocks(self, first_line: int, types: Types) -> Iterator[pl.DataFrame]:
        for content, shape in read_ahead(self._measured_blocks(first_line, len(types))):
            if pl.Int64 in types and _has_leading_zeros(content, self._mark):
                types = [pl.String if each == pl.Int64 else each for each in types]
            try:
                cells = self._split(content, types)
            except pl.exceptions.ComputeError:
                content.decode()  # raises the clearer error, if the encoding is the cause
                types = [pl.String] * len(types)
                cells = self._split(content, types)
            yield cells.hstack(shape)

    def _split(self, content: bytes, types: Types) -> pl.DataFrame:
        return pl.read_csv(
            content,
            separator=self._mark,
            quote_char=self._quote,
            schema={str(i): each for i, each in enumerate(types)},
            truncate_ragged_lines=True,
        )

    def _measured_blocks(self, line: int, width: int) -> Iterator[tuple[bytes, pl.DataFrame]]:
        """Yield whole rows in standard CSV under a stand-in header, with LINE and N_CELLS."""
        header, rest = self._mark.join(map(str, range(width))).encode() + b"\n", b""
        for lines in self._whole_lines(line):
            content = b"".join([header, rest, *lines])
            if self._mark == " ":
                content = _single_spaced(content, self._quote)
            if not (found := _find_rows(content, self._mark, self._quote)):
                content = self._requoted(content.decode(), line - 1).encode()
                found = _find_rows(content, self._mark, self._quote) or _refuse_quote(line)
            ends, n_lines, n_cells = found
            for i in np.flatnonzero(n_cells > width):  # empty cells at a row's end do no harm
                row = content[ends[i] : ends[i + 1]].translate(None, b" \r\n")
                n_cells[i] -= min(
                    n_cells[i] - width, len(row) - len(row.rstrip(self._mark.encode()))
                )
            content, rest = content[: ends[-1]], content[ends[-1] :]
            if n_lines[-1] > len(n_cells):  # a line break in a cell is the same on any system
                content = content.replace(b"\r\n", b"\n")
            yield content, pl.DataFrame({LINE: line + n_lines[:-1], N_CELLS: n_cells})
            line += int(n_lines[-1])
            if len(rest) > _LONGEST_ROW:
                break
        if rest:
            _refuse_quote(line)

    def _whole_lines(self, first_line: int) -> Iterator[list[Any]]:
        """Yield runs of lines in UTF-8, each as pieces to be joined before the next is read."""
        with open_text(self._stream, self._encoding) as text:
            if not self._as_it_is:
                lines = islice(text, first_line - 1, None)
                while run := "".join(islice(lines, 1)) + text.read(BLOCK_BYTES) + text.readline():
                    run = re.sub(r'(\\)\\|\\(")', r"\1\2\2", run) if self._escaped else run
                    yield [run.removesuffix("\n").encode(), b"\n"]
                return
            stream = cast(io.BufferedIOBase, self._stream)
            buffer = memoryview(bytearray(BLOCK_BYTES))  # one for all, to spare fresh memory
            stream.seek(0)
            stream.seek(len(BOM_UTF8) * (stream.read(len(BOM_UTF8)) == BOM_UTF8))
            for _ in range(first_line - 1):
                stream.readline()
            while size := stream.readinto(buffer):
                end = stream.readline()
                yield [buffer[:size], end, b"\n" * ((end or buffer[:size])[-1] != ord("\n"))]

    def _requoted(self, text: str, first_line: int) -> str:
        """Remove the spaces around quoted cells, and quote the cells with a quote inside: 5'10"."""
        mark, quote = re.escape(self._mark), re.escape(self._quote or "")
        inner = f"{quote}(?:[^{quote}]++|{quote}{quote})*+"
        pattern = (
            f"(?<![^{mark}\n]) *+(?:({inner}{quote}) *(?=[{mark}\r\n])|({inner}\\Z)|({quote})|"
            f"([^{mark}\n{quote}]*+{quote}[^{mark}\r\n]*))"
        )

        def standard(cell: re.Match[str]) -> str:
            quoted, unfinished, broken, bare = cell.groups()
            if broken:
                _refuse_quote(first_line + text.count("\n", 0, cell.start()))
            mark = self._quote or ""
            return quoted or unfinished or mark + bare.replace(mark, 2 * mark) + mark

        return re.sub(pattern, standard, text)


def _find_rows(content: bytes, separator: str, quote: str | None) -> tuple[Array, ...]:
    """Measure the rows below the first, or return nothing if a quote is not at a cell's edge.

    Returns the bytes and the lines that come before each row (and before what follows the last
    whole row), and the number of cells in each row.
    """
    codes = np.frombuffer(content, np.uint8)
    parts, breaks = codes == ord(separator), codes == ord("\n")
    line_ends = np.flatnonzero(breaks)
    n_lines = np.arange(len(line_ends))
    if quote and quote.encode() in content:
        # Each bit of these words stands for a byte, so 64 bytes are dealt with at once.
        quotes, marks = _packed(codes == ord(quote)), _packed(parts)
        inside = quotes.copy()  # becomes the running parity of the quotes
        for shift in (1, 2, 4, 8, 16, 32):
            inside ^= inside << shift
        inside[1:] ^= -np.bitwise_xor.accumulate(inside >> 63)[:-1]
        beside = quotes << 1 | quotes >> 1 | np.roll(quotes >> 63, 1) | np.roll(quotes << 63, -1)
        if (beside & ~(inside | quotes | marks | _packed(breaks | (codes == ord("\r"))))).any():
            return ()
        parts = np.unpackbits((marks & ~inside).view(np.uint8), bitorder="little")
        in_cell = inside[line_ends // 64] >> (line_ends % 64).view(np.uint64) & 1
        n_lines = np.flatnonzero(in_cell == 0)
    ends = line_ends[n_lines] + 1
    counter = np.uint16 if np.diff(ends).max(initial=0) < 2**16 else np.uint32
    n_parts = np.add.reduceat(parts[: ends[-1]].view(np.uint8), ends[:-1], dtype=counter)
    return ends, n_lines, n_parts.astype(np.int64) + 1


def _packed(flags: Array) -> Array:
    octets = np.packbits(flags, bitorder="little")
    return np.pad(octets, (0, -len(octets) % 8)).view("<u8")


def _has_leading_zeros(content: bytes, separator: str) -> bool:
    """Tell whether any cell may be a code such as 007."""
    for start in range(0, len(content), _CACHED_BYTES):
        codes = np.frombuffer(content, np.uint8)[start : start + _CACHED_BYTES + 2]
        edges = (codes == ord(separator)) | (codes <= ord('"'))
        if (edges[:-2] & (codes[1:-1] == ord("0")) & (codes[2:] - ord("0") < 10)).any():
            return True
    return False


def _single_spaced(content: bytes, quote: str | None) -> bytes:
    mark = f"\\x{ord(quote or chr(0)):02x}"
    spaces = f"(?m)({mark}[^{mark}]*{mark})|^ +| +\r?$|( ) +"
    text = pl.Series([content.decode().replace("\t", " ")]).str.replace_all(spaces, "$1$2")
    return str(text.item()).encode()


def _refuse_quote(line: int) -> NoReturn:
    raise InputError(
        f"Line {line} opens a quote that does not close at the end of a cell. Correct it, "
        "or give --quote none if quotes are ordinary characters in this file."
    )
