"""The rows of the table in a text file or a sheet, down to where it ends."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import closing
from typing import Any

import numpy as np
import polars as pl

from coarsely.core.errors import InputError
from coarsely.core.types import Array, Kind
from coarsely.data.levels import BLANKS
from coarsely.files.cells import LINE, N_CELLS, Grid, Row, is_word
from coarsely.files.header import distinct_names, find_layout
from coarsely.files.options import ReadOptions

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)

# Each row is given a letter, so that a pattern can say where the table ends:
#   d  data                  e  empty                 t  totals
#   w  one word              s  a sentence, or another note that cannot be data
#   n  names                 h  the header again      r  too many or too few cells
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
        self._left_out = {"e": 0, "h": 0}

    def blocks(self, only: Collection[str] | None = None) -> Iterator[pl.DataFrame]:
        """Yield every column as text. Rows wait until later ones show that the table goes on."""
        waiting, before = pl.DataFrame(), ""
        for cells in self._grid.blocks(self._layout.first_line, len(self.names)):
            cells.columns = [*self.names, LINE, N_CELLS]
            cells = pl.concat([waiting, cells]) if waiting.height else cells
            letters = self._letters(cells)
            end = _NEXT_TABLE.search(before + letters, len(before))
            unsettled = letters[len(letters.rstrip("ewsnth")) :].lstrip(
                "" if "e" in before else "w"
            )
            n_rows = end.start() - len(before) if end else len(letters) - len(unsettled)
            yield self._checked(cells[:n_rows], letters[:n_rows])
            waiting, before = cells[n_rows:], (before + letters[:n_rows])[-2:]
            if end:
                self._note_end(waiting, letters[n_rows:], "another table")
                break
        else:
            letters = self._letters(waiting) if waiting.height else ""
            end = _FOOTER.search(before + letters, len(before))
            n_rows = len(letters if self._keep_empty else letters.rstrip("e"))
            if end:
                n_rows = end.start() - len(before)
                self._note_end(waiting[n_rows:], letters[n_rows:], "totals or notes")
            if n_rows:
                yield self._checked(waiting[:n_rows], letters[:n_rows])
        if count := self._left_out["e"]:
            remedy = "--keep-empty-rows reads them as missing values."
            self.notes[f"Left out {count:,} empty row(s). {remedy}"] = None
        if count := self._left_out["h"]:
            self.notes[f"Left out {count:,} row(s) that repeat the header."] = None

    def typed(
        self, cells: pl.DataFrame, kinds: Mapping[str, Kind]
    ) -> tuple[pl.DataFrame, Mapping[str, Kind]]:
        """Text stores no types, so there are none to apply."""
        return cells, kinds

    def spare_columns(self, cells: pl.DataFrame) -> list[str]:
        """Name the columns with no name of their own that are empty, or are the index."""
        unnamed = [n for n, own in zip(self.names, self._layout.names, strict=True) if not own]
        empty = [name for name in unnamed if not _is_filled(cells[name]).any()]
        first = next((name for name in self.names if name not in empty), None)
        if self._layout.header and first in unnamed:
            self.notes[f"Left out {first}, an index with no name."] = None
            return [*empty, first]
        return empty

    def _letters(self, cells: pl.DataFrame) -> str:
        """Give each row its letter. Only the few that may not be data are looked at one by one."""
        width, n_cells = len(self.names), cells[N_CELLS].to_numpy()
        n_filled = np.zeros(cells.height, np.int32)
        for name in self.names:
            n_filled += _is_filled(cells[name])
            if n_filled.min(initial=2) > 1:
                break
        empty = (n_filled == 0) & (n_cells <= width)
        odd = (n_filled < min(width, 2)) | (n_cells > width) | (n_cells < self._fewest_cells)
        # Names follow such a row, and totals come before one, or last.
        suspect = odd | np.roll(odd, 1) | np.roll(odd, -1)
        suspect[-1:] = True
        if self._layout.header:
            suspect |= cells.to_series().eq_missing(self._layout.header[0]).to_numpy()
        letters = np.where(empty, b"e", b"d")
        chosen = np.flatnonzero(suspect & ~empty)
        letters[chosen] = [self._letter(*row) for row in cells[chosen].iter_rows()]
        for i in np.flatnonzero(letters == b"t"):  # a label that recurs is a level
            column = next(column for column in cells if (column[int(i)] or "").strip(BLANKS))
            letters[i] = b"t" if (column == column[int(i)]).sum() == 1 else b"d"
        return letters.tobytes().decode()

    def _letter(self, *values: Any) -> str:
        row, n_cells = Row(0, 0, values[:-2]), values[-1]
        texts = [row.cells[i] for i in row.filled]
        fits = self._fewest_cells <= n_cells <= len(self.names)
        if len(self.names) == 1 or not texts:
            return "d" if fits else "r"
        if row.cells[: row.extent] == self._layout.header[: max(row.extent, self._fewest_cells)]:
            return "h"
        if not is_word(texts[0]):
            return "d" if fits else "r"
        if _TOTAL.fullmatch(texts[0]) and texts[1:] and all(re.search(r"\d", t) for t in texts[1:]):
            return "t" if fits else "s"
        misplaced = not fits or row.words_in(self._layout.numeric)
        if len(texts) == 1:
            return "s" if (misplaced and " " in texts[0]) or ": " in texts[0] else "w"
        if misplaced and not row.has_values:
            return "n"
        return "d" if fits else "s" if texts[0].count(" ") > 1 or ":" in texts[0] else "r"

    def _checked(self, cells: pl.DataFrame, letters: str) -> pl.DataFrame:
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
            self._left_out[letter] += letters.count(letter)
        if any(letter in letters for letter in spare):
            cells = cells.filter(~np.isin(codes, [letter.encode() for letter in spare]))
        return cells.drop(N_CELLS)

    def _note_end(self, below: pl.DataFrame, letters: str, what: str) -> None:
        line = below[LINE][len(letters) - len(letters.lstrip("e"))]
        self.notes[f"Left out everything from line {line} on, as {what}."] = None


def _is_filled(cells: pl.Series) -> Array:
    return (cells.str.strip_chars_start(BLANKS) != "").fill_null(False).to_numpy()
