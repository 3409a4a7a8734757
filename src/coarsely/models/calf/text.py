"""CALF on the words of a text column."""

import unicodedata
from array import array
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, Self

import narwhals as nw
import numpy as np
from scipy import sparse

from coarsely.core.checks import check_int
from coarsely.core.errors import InputError
from coarsely.core.progress import track
from coarsely.core.types import Floats, Name
from coarsely.data.categories import as_categories, factorize
from coarsely.data.table import Schema, Source, find_column
from coarsely.data.targets import read_labels, read_weights
from coarsely.models.calf.estimator import CalfModel, read_settings
from coarsely.models.calf.search.sample import arrange
from coarsely.points.terms import TermColumns


class TextCalf(CalfModel):
    """A short list of words that count for a class or against it.

    A word's value in a text is its TF-IDF, (1 + ln count) * idf / sqrt(words in the text), with
    idf = 1 + ln((1 + texts) / (1 + texts with the word)). `Calf`'s search then picks words and
    their signs. Dividing by the text's length, not by the norm of its whole TF-IDF vector, means
    that scoring needs only the chosen words, and the model keeps no others.

    Words are runs of letters and digits, in lower case. A missing text has no words.

    Args:
        column: The text column of a frame. None is for a list of texts, or a single column.
        grid: The integer weights to try.
        auc_tol: The least gain in training AUC that is worth a word.
        max_features: The most words to choose.
        min_df: The fewest texts that a word must be in to be chosen.
        n_jobs: Threads to use. None uses all cores when the work is large enough.

    Attributes:
        words_: The chosen words, in the order of their choice.
        weights_: The weight of each.
        idf_: The inverse document frequency of each.
        auc_: The training AUC after each word.

    Examples:
        >>> from coarsely import TextCalf
        >>> texts = ["Great tea", "A great buy", "Fresh tea", "Stale tea", "Stale, bad buy", "Tea"]
        >>> model = TextCalf().fit(texts, [1, 1, 1, 0, 0, 0])
        >>> print(model)
        Weight  Term   Training AUC
            +1  great         0.833
            -1  stale         0.944
            -1  tea           1.000
        >>> model.predict(["great coffee", "stale coffee"])
        array([1, 0])
    """

    words_: tuple[str, ...]
    idf_: Floats

    def __init__(
        self,
        column: Name | None = None,
        grid: Sequence[int] | int = (-1, 1),
        auc_tol: float = 1e-3,
        max_features: int | None = None,
        min_df: int = 2,
        n_jobs: int | None = None,
    ) -> None:
        self.column = column
        self.grid = grid
        self.auc_tol = auc_tol
        self.max_features = max_features
        self.min_df = min_df
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the words, then calibrate their sum. A weight of 2 counts as two texts."""
        settings = read_settings(self.grid, self.auc_tol, True, "auc", self.max_features)
        min_df = check_int("min_df", self.min_df, 1)
        name, texts = _read_texts(X, self.column)
        weights = read_weights(sample_weight, len(texts))
        labels = read_labels(y, len(texts), binary=True, weights=weights)

        vocabulary = sorted(set(chain.from_iterable(map(_words, texts))))
        frequencies = _term_frequencies(track(texts, "Counting words", len(texts)), vocabulary)
        present = frequencies.astype(bool)
        common = np.flatnonzero(present.sum(axis=0) >= min_df)
        if not len(common):
            raise InputError(
                f"No word is in {min_df} or more texts. Check the column, or lower min_df."
            )
        counted = np.ones(len(texts)) if weights is None else weights
        idf = 1 + np.log((1 + counted.sum()) / (1 + (counted @ present)[common]))
        features = _weighted(frequencies[:, common], idf)
        self._learn(arrange(features, labels.codes, weights, self.n_jobs), settings)

        self.words_ = tuple(vocabulary[j] for j in common[self.feature_index_])
        self.idf_, self.feature_index_ = idf[self.feature_index_], np.arange(len(self.words_))
        self.classes_ = labels.classes
        self.schema_ = Schema((0 if name is None else name,), ("category",), name is not None)
        return self

    @property
    def coef_(self) -> Floats:
        """The weight of each of `words_`."""
        return self.weights_.astype(np.float64)

    def term_names(self) -> list[str]:
        self._require_fitted()
        return list(self.words_)

    def _term_columns(self, X: Any) -> TermColumns:
        self._require_fitted()
        _, texts = _read_texts(X, self.schema_.names[0] if self.schema_.named else self.column)
        features = _weighted(_term_frequencies(texts, self.words_), self.idf_)
        return TermColumns(features, self.feature_index_, self.schema_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


class _Letters(dict[int, int]):
    """For `str.translate`: letters, digits and their accents stay, and all else is a space."""

    def __missing__(self, code: int) -> int:
        self[code] = code if unicodedata.category(chr(code))[0] in "LMN" else ord(" ")
        return self[code]


_LETTERS = _Letters()


def _words(text: str) -> list[str]:
    return unicodedata.normalize("NFKC", text).lower().translate(_LETTERS).split()


def _term_frequencies(texts: Iterable[str], vocabulary: Sequence[str]) -> Any:
    """Return a CSR array of (1 + ln count) / sqrt(words in the text)."""
    numbers = {word: number for number, word in enumerate(vocabulary, start=1)}
    found, ends, lengths = array("i"), [0], []
    for words in map(_words, texts):
        found.extend(filter(None, map(numbers.get, words)))
        ends.append(len(found))
        lengths.append(len(words))
    parts = np.ones(len(found)), np.asarray(found) - 1, ends
    counts = sparse.csr_array(parts, shape=(len(lengths), len(vocabulary)))
    counts.sum_duplicates()
    counts.data = (1 + np.log(counts.data)) / np.repeat(np.sqrt(lengths), np.diff(counts.indptr))
    return counts


def _weighted(frequencies: Any, idf: Floats) -> Any:
    frequencies.data *= idf[frequencies.indices]
    return frequencies


def _read_texts(X: Any, column: Name | None) -> tuple[Name | None, list[str]]:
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
