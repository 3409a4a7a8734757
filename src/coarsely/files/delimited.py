"""The cells of a text file, a block at a time."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, starmap
from typing import IO

import numpy as np
import polars as pl

from coarsely.core.errors import InputError
from coarsely.files.cells import LINE, Row, refuse_ragged, trimmed_row
from coarsely.files.dialect import SAMPLE_CHARACTERS, find_separator
from coarsely.files.options import ReadOptions
from coarsely.files.sources import find_encoding, open_text

BLOCK_CHARACTERS = 8 * 2**20
_LONGEST_CELL = 2**24


class DelimitedCells:
    """polars splits the blocks that have one full row on each line, and `csv` splits the rest.

    polars is many times faster, but it pads a short row in silence and knows no line numbers.
    """

    separator: str | None

    def __init__(self, stream: IO[bytes], options: ReadOptions) -> None:
        self._stream = stream
        self.encoding = options.encoding or find_encoding(stream)
        with open_text(stream, self.encoding) as text:
            sample = text.read(SAMPLE_CHARACTERS)
        controls = set(re.findall("[\0-\x08\x0e-\x1a]", sample[:500]))
        if sample.count("\0") > len(sample) / 3 or len(controls) > 2:
            raise InputError(
                "This is not a text table, Parquet or a workbook. If it is text, name its "
                "encoding with --encoding."
            )
        self._quote = None if options.quote == "none" else options.quote or '"'
        self.separator = self._mark = options.delimiter or find_separator(sample, self._quote)
        escaped = self._quote and re.search(r'[^\\]\\"[^",;|\t\n]', sample)
        self._escape = "\\" if escaped else None
        if self._mark == self._quote:
            raise InputError("The separator and the quote must differ. See --separator.")
        # polars knows neither a space before an opening quote nor a backslash before a quote.
        mark, quote = (
            f"\\x{ord(character):02x}" for character in (self._mark, self._quote or "\0")
        )
        odd = [f"{mark} +{quote}", f"\n +{quote}", f"^ +{quote}"] + [r"\\"] * bool(self._escape)
        self._unusual_quoting = quote if self._mark == " " else "|".join(odd)
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))

    def head(self, n_rows: int) -> list[Row]:
        with open_text(self._stream, self.encoding) as text:
            # A title may hold a stray quote, so only the table itself is read strictly.
            records = self._records(text, 1, strict=False)
            rows = starmap(trimmed_row, records)
            filled = (row for row in rows if row.filled)
            first = list(islice(filled, 30))
            wide = any(len(row.cells) > 1000 for row in first)
            return first + list(islice(filled, 0 if wide and n_rows <= 1000 else n_rows - 30))

    def blocks(self, first_line: int, width: int, least: int) -> Iterator[pl.DataFrame]:
        schema = dict.fromkeys(map(str, range(width)), pl.String)
        with open_text(self._stream, self.encoding) as text:
            for _ in range(first_line - 1):
                text.readline()
            line = first_line
            while block := text.read(BLOCK_CHARACTERS) + text.readline():
                cells = self._split_regular(block, schema)
                if cells is None:
                    cells, line = self._split_any(block, text, line, width, least)
                else:
                    numbers = pl.int_range(line, line + cells.height, eager=True)
                    cells, line = cells.hstack([numbers.alias(LINE)]), line + cells.height
                yield cells

    def _split_regular(self, block: str, schema: dict[str, type[pl.String]]) -> pl.DataFrame | None:
        quoted = self._quote is not None and self._quote in block
        if quoted and pl.Series([block]).str.contains(self._unusual_quoting).item():
            return None
        if self._mark == " ":
            trimmed = pl.Series([block]).str.replace_all("(?m)^[ \t]+|[ \t]+$", "")
            block = trimmed.str.replace_all("[ \t]+", " ").item()
        content = (block if block.endswith("\n") else block + "\n").encode()

        def count(character: str) -> int:
            return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord(character)))

        try:
            cells = pl.read_csv(
                content,
                has_header=False,
                separator=self._mark,
                quote_char=self._quote,
                schema=schema,
            )
        except pl.exceptions.PolarsError:
            return None
        if cells.height != count("\n"):
            return None
        if cells.to_series(-1).has_nulls():  # empty cells, or short rows?
            within = pl.all().str.count_matches(self._mark, literal=True).sum()
            inside = sum(cells.select(within).row(0)) if quoted else 0
            if count(self._mark) - inside != cells.height * (cells.width - 1):
                return None
        return cells

    def _split_any(
        self, block: str, rest: IO[str], first_line: int, width: int, least: int
    ) -> tuple[pl.DataFrame, int]:
        """Return the cells and the next line's number. The last row may run on into `rest`."""
        lines = [line + "\n" for line in block.removesuffix("\n").split("\n")]
        rows, numbers, following = [], [], first_line
        for line, following, cells in self._records(chain(lines, rest), first_line, strict=True):
            if len(cells) != width:
                extent = trimmed_row(line, following, cells).extent
                if extent > width or (extent and len(cells) < least):
                    refuse_ragged(line, len(cells), width)
                cells = cells[:width] + [""] * (width - len(cells))
            rows.append(cells)
            numbers.append(line)
            if following >= first_line + len(lines):
                break
        columns = {str(i): column for i, column in enumerate(zip(*rows, strict=True))}
        frame = pl.DataFrame(columns).select(pl.all().replace("", None))
        return frame.hstack([pl.Series(LINE, numbers)]), following

    def _records(
        self, lines: Iterable[str], line: int, *, strict: bool
    ) -> Iterator[tuple[int, int, list[str]]]:
        """Yield each row's first line, the line after its last, and its cells."""
        if self._mark == " ":
            lines = (text.replace("\t", " ").strip(" \n") + "\n" for text in lines)
        elif self._quote:
            mark, quote = re.escape(self._mark), re.escape(self._quote)
            cell = f"{quote}(?:[^{quote}]|{quote}{quote})*+{quote}"
            padded = re.compile(f"(?<![^{mark}]) *({cell}) *(?={mark}|$)")
            lines = (padded.sub(r"\1", s) if f"{self._quote} " in s else s for s in lines)
        reader = csv.reader(
            lines,
            delimiter=self._mark,
            quotechar=self._quote,
            escapechar=self._escape,
            quoting=csv.QUOTE_MINIMAL if self._quote else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        first = line
        try:
            for cells in reader:
                yield line, first + reader.line_num, cells
                line = first + reader.line_num
        except csv.Error as error:
            raise InputError(
                f"Line {line} opens a quote that does not close at the end of a cell. Correct it, "
                "or give --quote none if quotes are ordinary characters in this file."
            ) from error
