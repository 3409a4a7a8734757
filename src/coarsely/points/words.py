"""The terms of a model of text: words, and their TF-IDF in each text."""

import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Name
from coarsely.data.categories import as_categories, factorize
from coarsely.data.schema import find_column
from coarsely.data.table import Source


@dataclass(frozen=True)
class Word:
    """A word that adds `weight * idf * (1 + ln count) / sqrt(words in the text)` to the total."""

    word: str
    weight: int
    idf: float


class _Letters(dict[int, int]):
    """For `str.translate`: letters, digits and their accents stay, and all else is a space."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")
        return self[code]


_LETTERS = _Letters()


def words_in(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).lower().translate(_LETTERS).split()


def term_frequencies(texts: Iterable[str], vocabulary: Sequence[str]) -> Any:
    """Return a CSR array of (1 + ln count) / sqrt(words in the text)."""
    from scipy import sparse

    numbers = {word: number for number, word in enumerate(vocabulary, start=1)}
    found, ends, lengths = array("i"), [0], []
    for words in map(words_in, texts):
        found.extend(filter(None, map(numbers.get, words)))
        ends.append(len(found))
        lengths.append(len(words))
    parts = np.ones(len(found)), np.asarray(found) - 1, ends
    counts = sparse.csr_array(parts, shape=(len(lengths), len(vocabulary)))
    counts.sum_duplicates()
    counts.data = (1 + np.log(counts.data)) / np.repeat(np.sqrt(lengths), np.diff(counts.indptr))
    return counts


def tf_idf(frequencies: Any, idf: Floats) -> Any:
    frequencies.data *= idf[frequencies.indices]
    return frequencies


def read_texts(X: Any, column: Name | None) -> tuple[Name | None, list[str]]:
    """Return the column's name, if it has one, and its texts."""
    if isinstance(X, str | bytes):
        raise InputError("Expected a list of texts or a frame, got one text. Put it in a list.")
    name, values = None, nw.from_native(X, pass_through=True, allow_series=True)
    if isinstance(values, list | tuple):
        values = np.array(values, dtype=object)
    if not isinstance(values, nw.Series) and getattr(values, "ndim", None) != 1:
        source = Source(nw.to_native(values, pass_through=True))
        is_only = len(source.names) == 1 and (column is None or not source.named)
        if column is None and not is_only:
            raise InputError(
                f"The table has {len(source.names)} columns. Name the one with the text: "
                "TextCalf(column=...)."
            )
        position = 0 if is_only else find_column(source.names, column)
        name, values = source.names[position] if source.named else None, source.column(position)
    distinct = as_categories(*factorize(nw.to_native(values, pass_through=True)))
    levels = [*distinct.levels, ""]  # a missing text has the code -1
    return name, [levels[code] for code in distinct.codes.tolist()]
