"""The rows of the table in a text file or a sheet, down to where it ends."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from typing import Any

import numpy as np
import polars as pl

from coarsely.core.errors import InputError
from coarsely.core.types import Array
from coarsely.data.levels import BLANKS
from coarsely.files.cells import COMMENT_MARKS, LINE, N_CELLS, Grid, Row, Types, is_word
from coarsely.files.header import distinct_names, find_layout
from coarsely.files.options import ReadOptions
from coarsely.files.plain import plain_type

ANOTHER_TABLE = "another table"

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_BYTES_PER_INTEGER, _LONGEST_FOOTER = 30, 20

# Each row is given a letter, so that a pattern can say where the table ends:
#   d  data      e  empty      t  totals      r  too many or too few cells
#   n  names     s  a sentence, which is a note wherever it is
#   h  header    w  a few words, which are a note if they follow an empty row
_NEXT_TABLE = re.compile(r"t?(?:e+[ws][ews]*[nh]|(?<!ed)e+n(?=e*[dr]))")
_FOOTER = re.compile(r"e*(?:t|s|(?<=[^e][^e]e)w|(?<=ee)w)[ewsn]*$")


class GridRows:
    """A table without its titles, its empty rows, and the totals, notes and tables below it."""

    def __init__(self, grid: Grid, options: ReadOptions) -> None:
        self._grid, self.separator, self._keep_empty = grid, grid.separator, options.keep_empty_rows
        with closing(grid.rows()) as rows:
            self._layout = find_layout(rows, options.header)
        self.names, renamed = distinct_names(self._layout.names)
        self.notes = dict.fromkeys(grid.notes + self._layout.notes + renamed)
        named = [i for i, name in enumerate(self._layout.names, 1) if name]
        self._fewest_cells = max(named, default=len(self.names))

    def blocks(self, only: Collection[str], as_text: Collection[str]) -> Iterator[pl.DataFrame]:
        """Yield every column. Those of plain numbers may come as numbers, unless `as_text`."""
        waiting, before, left_out = pl.DataFrame(), "", Counter[str]()
        types = self._types(set(only).difference(as_text) if self.names[1:] else set())
        for cells in self._grid.blocks(self._layout.first_line, types):
            cells.columns = [*self.names, LINE, N_CELLS]
            # Rows wait until later ones show that the table goes on.
            cells = pl.concat([waiting, cells], how="vertical_relaxed") if waiting.height else cells
            letters = self._letters(cells)
            end = "e" in letters and _NEXT_TABLE.search(before + letters, len(before))
            tail = letters[len(letters.rstrip("ewsnth")) :]
            unsettled = tail if "e" in before else tail.lstrip("w")
            n_rows = end.start() - len(before) if end else len(letters) - len(unsettled)
            yield self._checked(cells[:n_rows], letters[:n_rows], left_out)
            waiting, before = cells[n_rows:], (before + letters[:n_rows])[-2:]
            if end:
                self._note_end(waiting, letters[n_rows:], ANOTHER_TABLE)
                break
        else:
            letters = self._letters(waiting) if waiting.height else ""
            n_rows = len(letters if self._keep_empty else letters.rstrip("e"))
            if end := _FOOTER.search(before + letters, len(before)):
                n_rows = end.start() - len(before)
                self._note_end(waiting[n_rows:], letters[n_rows:], "totals or notes")
            if n_rows:
                yield self._checked(waiting[:n_rows], letters[:n_rows], left_out)
        if count := left_out["e"]:
            remedy = "--keep-empty-rows reads them as missing values."
            self.notes[f"Left out {count:,} empty row(s). {remedy}"] = None
        if count := left_out["h"]:
            self.notes[f"Left out {count:,} row(s) that repeat the header."] = None

    def spare_columns(self, cells: pl.DataFrame) -> list[str]:
        """Name the columns with no name of their own that are empty, or are the index."""
        unnamed = [n for n, own in zip(self.names, self._layout.names, strict=True) if not own]
        empty = [name for name in unnamed if not _is_filled(cells[name]).any()]
        first = next((name for name in self.names if name not in empty), None)
        if self._layout.header and first in unnamed:
            self.notes[f"Left out {first}, an index with no name."] = None
            return [*empty, first]
        return empty

    def _types(self, wanted: set[str]) -> Types:
        """Spare the columns that start with plain numbers the slower reading as text."""
        rows = [row.cells for row in self._layout.sample if len(row.cells) == len(self.names)]
        samples = ["\n".join(cells) + "\n" for cells in zip(*rows, strict=True)]
        types: Types = [pl.String] * len(self.names)
        for i, sample in enumerate(samples):
            types[i] = plain_type(sample) if self.names[i] in wanted else pl.String
        # Integers need a search of all bytes for leading zeros, which a few do not repay.
        few = _BYTES_PER_INTEGER * types.count(pl.Int64) * len(rows) < sum(map(len, samples))
        return [pl.String if few and each == pl.Int64 else each for each in types]

    def _letters(self, cells: pl.DataFrame) -> str:
        """Give each row its letter. Only the few that may not be data are looked at one by one."""
        width, n_cells = len(self.names), cells[N_CELLS].to_numpy()
        n_filled = np.zeros(cells.height, np.int32)
        for name in self.names:
            n_filled += _is_filled(cells[name])
            if n_filled.all():  # with no empty row, a row of one cell matters only at the end
                n_filled[:] = width
                break
        empty = (n_filled == 0) & (n_cells <= width)
        odd = (n_filled < min(width, 2)) | (n_cells > width) | (n_cells < self._fewest_cells)
        # Names follow such a row, and totals come before one, or last.
        suspect = odd | np.roll(odd, 1) | np.roll(odd, -1)
        last_is_data = cells.height and self._letter(*cells.row(-1)) == "d"
        suspect[-_LONGEST_FOOTER:] |= not last_is_data
        if width == 1:
            empty &= cells.to_series().is_null().to_numpy()  # a gap is written as "", so it is text
        elif self._layout.header and cells.dtypes[0] == pl.String:
            suspect |= cells.to_series().eq_missing(self._layout.header[0]).to_numpy()
        letters = np.full(cells.height, b"d")
        letters[empty] = b"e"
        chosen = np.flatnonzero(suspect & ~empty)
        letters[chosen] = [self._letter(*row) for row in map(cells.row, chosen.tolist())]
        for i in np.flatnonzero(letters == b"t"):  # a label that recurs is a level
            column = next(column for column in cells if _is_filled(column[i : i + 1])[0])
            letters[i] = b"t" if (column == column[int(i)]).sum() == 1 else b"d"
        return letters.tobytes().decode()

    def _letter(self, *values: Any) -> str:
        row, n_cells = Row(0, 0, ["" if v is None else str(v) for v in values[:-2]]), values[-1]
        texts = [row.cells[i] for i in row.filled]
        fits = self._fewest_cells <= n_cells <= len(self.names)
        if len(self.names) == 1 or not texts:
            return "d" if fits else "r"
        header = self._layout.header[: max(row.extent, self._fewest_cells)]
        if row.cells[: row.extent] == header and any(map(is_word, texts)):
            return "h"
        label, misplaced = texts[0], not fits or row.words_in(self._layout.numeric)
        is_alone = len(texts) == 1 and (misplaced or len(self.names) > 2)
        if (is_alone or not fits) and (
            ": " in label or (misplaced and label.startswith(COMMENT_MARKS))
        ):
            return "s"
        if not is_word(label):
            return "d" if fits else "r"
        if len(texts) == 1:
            return "s" if misplaced and " " in label else "w"
        if _TOTAL.fullmatch(label) and all(re.search(r"\d", text) for text in texts[1:]):
            return "t" if fits else "s"
        if misplaced and not row.has_values:
            return "n"
        return "d" if fits else "w" if " " in label else "r"

    def _checked(self, cells: pl.DataFrame, letters: str, left_out: Counter[str]) -> pl.DataFrame:
        """Refuse ragged rows in the table, and drop those that are empty or repeat the header."""
        width, codes = len(self.names), np.frombuffer(letters.encode(), "S1")
        n_cells = cells[N_CELLS].to_numpy()
        ragged = (n_cells > width) | ((n_cells < self._fewest_cells) & (codes != b"e"))
        if ragged.any():
            line, found = cells.row(int(ragged.argmax()))[-2:]
            remedy = "Quote a cell that holds the separator" if found > width else "Fill it up"
            raise InputError(
                f"Line {line} has {found} cell(s), but the table has {width} column(s). {remedy}, "
                "or give --separator or --header LINE if the table was misjudged."
            )
        if "eh" in letters:
            raise InputError(
                f"Line {cells[LINE][letters.index('eh') + 1]} repeats the header after an empty "
                "row. Remove the empty row if the table goes on, or else all that follows."
            )
        spare = "h" if self._keep_empty or width == 1 else "eh"  # one column's gaps are empty rows
        for letter in spare:
            left_out[letter] += letters.count(letter)
        if any(letter in letters for letter in spare):
            cells = cells.filter(~np.isin(codes, [letter.encode() for letter in spare]))
        cells.drop_in_place(N_CELLS)
        return cells

    def _note_end(self, below: pl.DataFrame, letters: str, what: str) -> None:
        line = below[LINE][len(letters) - len(letters.lstrip("e"))]
        self.notes[f"Left out everything from line {line} on, as {what}."] = None


def _is_filled(cells: pl.Series) -> Array:
    if cells.dtype != pl.String:
        return cells.is_not_null().to_numpy()
    return (cells.str.strip_chars_start(BLANKS) != "").fill_null(False).to_numpy()
