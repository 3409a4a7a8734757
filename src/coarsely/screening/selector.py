"""Test every column against the target, and keep those that matter."""

import operator
from typing import Any, Literal, Self, TypeAlias, get_args

import narwhals as nw
import numpy as np
from scipy.stats import false_discovery_control
from sklearn.base import TransformerMixin

from coarsely.core.checks import as_seed, check_choice, check_flag, check_int, check_real, refuse
from coarsely.core.types import Array, Flags, Floats
from coarsely.counts.dataset import read_dataset
from coarsely.data.estimator import TableEstimator
from coarsely.data.events import choose_event
from coarsely.data.frames import library_of, result_frame
from coarsely.data.lazy import lazily
from coarsely.data.table import Source
from coarsely.data.weighting import WeightingOption
from coarsely.screening.columns import screen
from coarsely.screening.independence import Independence

Correction: TypeAlias = Literal["bh", "holm", "bonferroni", "none"]


class Chi2Selector(TransformerMixin, TableEstimator):
    """Keep the columns that a chi-square test of independence finds related to the target.

    Missing is a level. Numbers with many values are cut at quantiles, without the target's help.
    Where expected counts are too small for the chi-square law, the p-value is exact or simulated.
    Rows that are not independent, such as one patient's, need their `groups` given to `fit`.

    Args:
        k: Keep the `k` columns of lowest p-value. With None, keep those significant at `alpha`.
            Constant columns and identifiers are never kept.
        alpha: The level that the adjusted p-value must be below.
        correction: The adjustment for testing many columns: "bh" (Benjamini-Hochberg), "holm",
            "bonferroni" or "none".
        test: "chi-square" finds any kind of association. "trend" tests ordered columns by their
            ranks instead, which needs fewer rows to find a rise or a fall, and misses a U shape.
        positive: The event, whose rate the directions speak of. It is chosen as a card's is.
        yates: Apply Yates' continuity correction to 2 x 2 tables.
        random_state: The seed of the Monte Carlo test.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".
        n_jobs: Threads to use. None takes the available cores when the work is large enough.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> Chi2Selector(k=2).fit(*load_iris(return_X_y=True)).get_support()
        array([False, False,  True,  True])
    """

    tests_: tuple[Independence, ...]
    adjusted_p_: Floats
    support_: Flags
    library_: str | None

    def __init__(
        self,
        k: int | None = None,
        alpha: float = 0.05,
        correction: Correction | None = "bh",
        *,
        test: Literal["chi-square", "trend"] = "chi-square",
        positive: Any = None,
        yates: bool = True,
        random_state: Any = 0,
        weighting: WeightingOption = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.alpha = alpha
        self.correction = correction
        self.test = test
        self.positive = positive
        self.yates = yates
        self.random_state = random_state
        self.weighting = weighting
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Test each column of `X` against the labels `y`."""
        k = None if self.k is None else check_int("k", self.k, 1)
        alpha = check_real("alpha", self.alpha, 0, 1, strict=True)
        check_choice("correction", self.correction, [*get_args(Correction), None])
        check_choice("test", self.test, ["chi-square", "trend"])
        yates, seed = check_flag("yates", self.yates), as_seed(self.random_state)
        data = read_dataset(
            X,
            y,
            sample_weight,
            "classes",
            groups=groups,
            weighting=self.weighting,
            n_jobs=self.n_jobs,
        )
        self._keep_weighting(data.weighting)
        classes, event = data.target.classes.tolist(), None
        if len(classes) == 2:
            event = choose_event(classes, self.positive, data.totals).position
        elif self.positive is not None:
            refuse("positive", "None for a target of more than two classes", self.positive)
        self.tests_ = screen(data, yates=yates, seed=seed, trend=self.test == "trend", event=event)
        self.adjusted_p_ = adjusted_p(self.tests_, self.correction or "none")
        self.support_ = self.adjusted_p_ < alpha
        if k is not None:
            best = [j for j in self._ranking() if not self.tests_[j].unusable][:k]
            self.support_ = np.isin(np.arange(len(self.tests_)), best)
        self.schema_, self.library_ = data.schema, library_of(X)
        return self

    @property
    def results_(self) -> Any:
        """A frame with a row for each column, in the table's order; `rank` 1 is the strongest."""
        tests, adjusted = self.tests_, self.adjusted_p_.tolist()
        fields = ["statistic", "dof", "p", "log_p"]
        columns: dict[str, Any] = {"column": list(self.schema_.names)}
        columns |= {field: list(map(operator.attrgetter(field), tests)) for field in fields}
        columns |= {
            "p_adjusted": adjusted,
            "cramers_v": [test.cramers_v for test in tests],
            "direction": [test.direction for test in tests],
            "test": [test.test for test in tests],
            "rank": np.argsort(self._ranking()) + 1,
            "important": self.adjusted_p_ < self.alpha,
            "selected": self.support_,
            "reason": [test.reason(p, self.alpha) for test, p in zip(tests, adjusted, strict=True)],
        }
        return result_frame(columns, self.library_)

    def get_support(self, indices: bool = False) -> Array:
        """Mark the kept columns, or with `indices` list their positions."""
        self._require_fitted()
        return np.flatnonzero(self.support_) if indices else self.support_.copy()

    @lazily
    def transform(self, X: Any) -> Any:
        """Return the kept columns, unchanged: a frame for a frame, and an array for an array."""
        kept = self.get_support(indices=True).tolist()
        source = Source(X)
        picks = list(source.match(self.schema_, type(self).__name__, kept).values())
        if library_of(X) == "pandas":
            return X.iloc[:, picks]
        return source.data[:, picks].to_native() if source.named else source.data[:, picks]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the kept columns."""
        return np.array(self._input_names(input_features), object)[self.support_]

    def _shown(self) -> list[Any]:
        results = nw.from_native(self.results_).sort("rank")
        return [results.drop("log_p", "rank", "important", "reason").to_native()]

    def _ranking(self) -> list[int]:
        keys = [(test.log_p, test.unusable is not None, -test.cramers_v) for test in self.tests_]
        return sorted(range(len(keys)), key=keys.__getitem__)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def chi2_independence(X: Any, y: Any) -> tuple[Floats, Floats]:
    """Test each column against the labels, as a score function for `SelectKBest`.

    Returns:
        The scores and the p-values. A score is -2 ln p: the chi-square that would give the same
        p-value at two degrees of freedom, so that columns with different numbers of levels compare.

    Examples:
        >>> scores, _ = chi2_independence([[0]] * 10 + [[2]] * 10 + [[1]] * 20, [0] * 20 + [1] * 20)
        >>> scores.round(6)
        array([40.])
    """
    log_p = np.array([test.log_p for test in screen(read_dataset(X, y, None, "classes"))])
    return 0 - 2 * log_p, np.exp(log_p)


def adjusted_p(tests: tuple[Independence, ...], correction: Correction) -> Floats:
    """Adjust for the number of columns that were really tested."""
    adjusted = np.ones(len(tests))
    tested = [j for j, test in enumerate(tests) if not test.unusable]
    adjusted[tested] = adjust(np.array([tests[j].p for j in tested]), correction)
    return adjusted


def adjust(p: Floats, correction: Correction) -> Floats:
    if correction == "bh":
        return np.asarray(false_discovery_control(p))
    if correction == "holm":
        order = np.argsort(p)
        p = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))[np.argsort(order)]
    return np.minimum(p * len(p) if correction == "bonferroni" else p, 1)
