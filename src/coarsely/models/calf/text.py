"""CALF on the words of a text column."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Self

import numpy as np

from coarsely.core.checks import check_int
from coarsely.core.errors import InputError
from coarsely.core.progress import track
from coarsely.core.types import Floats, Ints, Name
from coarsely.data.schema import Schema
from coarsely.data.weighting import WeightingOption
from coarsely.models.calf.estimator import CalfModel, read_settings
from coarsely.models.calf.search.sample import arrange
from coarsely.points.model import PointsModel
from coarsely.points.words import Word, read_texts, term_frequencies, tf_idf, words_in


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
        positive: As for `Calf`.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".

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

    def __init__(
        self,
        column: Name | None = None,
        grid: Sequence[int] | int = (-1, 1),
        auc_tol: float = 1e-3,
        max_features: int | None = None,
        min_df: int = 2,
        n_jobs: int | None = None,
        *,
        positive: Any = None,
        weighting: WeightingOption = "auto",
    ) -> None:
        self.column = column
        self.grid = grid
        self.auc_tol = auc_tol
        self.max_features = max_features
        self.min_df = min_df
        self.n_jobs = n_jobs
        self.positive = positive
        self.weighting = weighting

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the words, then calibrate their sum. `groups` names each row's patient."""
        settings = read_settings(self.grid, self.auc_tol, True, "auc", self.max_features)
        min_df = check_int("min_df", self.min_df, 1)
        name, texts = read_texts(X, self.column)
        labels = self._read_labels(None, y, len(texts), sample_weight, groups)
        weights = labels.weights

        vocabulary = sorted(set(chain.from_iterable(map(words_in, texts))))
        frequencies = term_frequencies(track(texts, "Counting words", len(texts)), vocabulary)
        present = frequencies.astype(bool)
        common = np.flatnonzero(present.sum(axis=0) >= min_df)
        if not len(common):
            raise InputError(
                f"No word is in {min_df} or more texts. Check the column, or lower min_df."
            )
        counted = np.ones(len(texts)) if weights is None else weights
        idf = 1 + np.log((1 + counted.sum()) / (1 + (counted @ present)[common]))
        features = tf_idf(frequencies[:, common], idf)
        sample = arrange(features, labels.codes, weights, self.n_jobs)
        path, link = self._search(sample, settings, labels)
        words = tuple(
            Word(vocabulary[common[j]], weight, float(idf[j]))
            for j, weight in zip(path.columns.tolist(), path.weights.tolist(), strict=True)
        )
        column = name if name is not None else 0 if self.column is None else self.column
        schema = Schema((column,), ("category",), name is not None)
        safer = labels.higher_is_safer
        self.model_ = PointsModel(schema, labels.event, link, words=words, higher_is_safer=safer)
        return self

    @property
    def words_(self) -> tuple[str, ...]:
        return tuple(self.term_names())

    @property
    def idf_(self) -> Floats:
        return np.array([word.idf for word in self.model_.words or ()])

    @property
    def feature_index_(self) -> Ints:
        return np.arange(len(self.words_))

    @property
    def coef_(self) -> Floats:
        """The weight of each of `words_`."""
        return self.weights_.astype(np.float64)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
