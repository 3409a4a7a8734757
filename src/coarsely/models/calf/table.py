"""CALF on a raw table: screen the columns, bin them, and add or subtract a few of them."""

from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, Self

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, Encoder, schema_for
from coarsely.binning.chimerge import Chi2Binning
from coarsely.binning.cutting import Method, fit_columns
from coarsely.binning.levels import bins_of_groups, unlisted_levels
from coarsely.binning.tables import evidence
from coarsely.core.types import Floats, Name
from coarsely.counts.codes import isolated_codes
from coarsely.counts.cuts import Distinct
from coarsely.counts.dataset import Dataset, read_dataset
from coarsely.counts.grid import count_codes
from coarsely.data.specials import SpecialValues, special_lists, stated_columns
from coarsely.data.weighting import WeightingOption
from coarsely.models.calf.estimator import Calf
from coarsely.models.calibration import link_for_totals
from coarsely.models.card.estimator import CardModel
from coarsely.models.card.review import CONSTANT, IDENTIFIER, REDUNDANT, UNRELATED, find_leaks
from coarsely.models.card.turns import without_weak_turns
from coarsely.points.conditions import condition_of
from coarsely.points.links import Logistic
from coarsely.points.model import PointsModel
from coarsely.points.rules import Rule
from coarsely.points.training import Training
from coarsely.points.unknown import Unknown, check_unknown, with_unknown_points
from coarsely.screening.columns import screen

_POINTS_PER_UNIT = 10
_PRIOR_ROWS = 10
_UNUSABLE = {"constant": CONSTANT, "identifier": IDENTIFIER, None: UNRELATED}


class TableCalf(CardModel):
    """CALF for a raw table, with its whole preparation learned in `fit`.

    Columns that pass a chi-square test are binned by ChiMerge. Each bin stands for its weight of
    evidence in tenths, shrunk where it has few rows. `Calf` then adds or subtracts the columns
    that raise the AUC most. The result prints, and is exported, like a `Scorecard`.

    Args:
        max_features: The most columns to use.
        auc_tol: The least gain in training AUC for which a column is added.
        max_bins: The most bins of a column.
        alpha: The significance level of screening and of merging.
        special_values: Codes such as -999 that are not amounts: a list, or lists by column.
        n_jobs: Threads to use. None takes the available cores when the work is large enough.
        positive: The event, as for `Scorecard`.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".
        unknown: What a value earns that training gave no evidence about, as for `Scorecard`.

    Examples:
        >>> import polars as pl
        >>> frame = pl.DataFrame({"home": ["rent", "own"] * 100, "shoe": [8, 8, 9, 9] * 50})
        >>> TableCalf().fit(frame, [1, 0] * 60 + [0, 0] * 40).used_columns_
        ['home']
    """

    def __init__(
        self,
        max_features: int | None = None,
        auc_tol: float = 1e-3,
        max_bins: int = 5,
        alpha: float = 0.05,
        *,
        special_values: SpecialValues = None,
        n_jobs: int | None = None,
        positive: Any = None,
        weighting: WeightingOption = "auto",
        unknown: Unknown = "neutral",
    ) -> None:
        self.max_features = max_features
        self.auc_tol = auc_tol
        self.max_bins = max_bins
        self.alpha = alpha
        self.special_values = special_values
        self.n_jobs = n_jobs
        self.positive = positive
        self.weighting = weighting
        self.unknown = unknown

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Screen, bin and select."""
        binner = Chi2Binning(self.max_bins, 2, self.alpha, 20, "quantile")
        method = binner.method()
        check_unknown(self.unknown)
        data = read_dataset(
            X,
            y,
            sample_weight,
            "binary",
            groups=groups,
            weighting=self.weighting,
            special_values=self.special_values,
            n_jobs=self.n_jobs,
        )
        data, event = self._facing_event(data)
        schema, part, tests = data.schema, data.whole(), screen(data)
        effect = data.weighting.design_effect
        passed = [j for j, test in enumerate(tests) if test.p < self.alpha]
        bins, rare_levels = _fit_bins(data, method, self.special_values, passed)
        tenths = {j: _tenths(column, data) for j, column in bins.items()}
        encoder = Encoder(bins, list(tenths.values()), len(tests), np.float64)
        table = part.table.only(passed).under(schema_for(schema, bins))
        encoded = encoder(table, self.n_jobs) if passed else np.zeros((1, data.n_rows))
        calf = Calf(auc_tol=self.auc_tol, max_features=self.max_features, n_jobs=self.n_jobs)
        calf.fit(encoded.T, part.outcome.labels, part.outcome.weights)

        chosen = {
            passed[i]: sign for i, sign in zip(calf.feature_index_, calf.weights_, strict=True)
        }
        rules = tuple(
            Rule(
                (condition_of(schema.names[j], bins[j], slots),),
                int(sign * tenths[j][slots[0]]),
                step,
            )
            for step, (j, sign) in enumerate(chosen.items())
            for slots in _runs(bins[j], tenths[j])
            if tenths[j][slots[0]]
        )
        used = {j: bins[j] for j in chosen}
        model = PointsModel(schema_for(schema, used), event, Logistic(0.0, 0.0), rules)
        model = with_unknown_points(model, used, self.unknown, rare_levels, effect)
        used = {j: bins[j] for j in model.columns}
        scored = replace(model, refused=()).totals(table.only(model.columns), self.n_jobs)
        totals, places = np.unique(scored, return_inverse=True)
        counts = count_codes(places, len(totals), part.outcome)[:-1]
        totals, counts = totals[counts.any(axis=1)], counts[counts.any(axis=1)]
        left_out = {
            schema.names[j]: REDUNDANT if j in bins else _UNUSABLE[test.unusable]
            for j, test in enumerate(tests)
            if j not in used
        }
        model = replace(model, link=link_for_totals(totals, counts / effect))
        self._keep(
            model,
            Training(used, totals, counts, left_out, find_leaks(schema, bins, effect)),
            data,
            X,
        )
        return self


def _fit_bins(
    data: Dataset, method: Method, special_values: SpecialValues, columns: list[int]
) -> tuple[dict[int, ColumnBins], dict[Name, set[str] | None]]:
    """Bin the columns, with codes and unlisted levels apart. Also return those levels."""
    schema, specials = data.schema, list(data.specials)
    stated, lists = stated_columns(schema, special_values), special_lists(schema, special_values)
    numbers = [j for j in columns if schema.kinds[j] == "number" and j not in stated]
    exact = partial(_exact_values, effect=data.weighting.design_effect)
    for j, codes in data.map_sample(exact, numbers).items():
        specials[j] = codes
    bins = fit_columns(replace(data, specials=specials), method, lists, only=columns)
    texts = {j: own for j, own in bins.items() if isinstance(own, CategoryBins)}
    rare_levels = {}
    for j, levels in data.count_levels(
        texts, {j: own.specials for j, own in texts.items()}
    ).items():
        bins[j] = bins_of_groups(levels, list(filter(None, texts[j].groups)), texts[j].specials)
        rare_levels[schema.names[j]] = unlisted_levels(levels, texts[j])
    return bins, rare_levels


def _exact_values(column: Distinct, effect: float) -> Floats:
    """Return the values that get bins of their own: isolated codes, or those of a 0/1 column."""
    return (
        np.arange(2.0) if np.array_equal(column.values, [0, 1]) else isolated_codes(column, effect)
    )


def _tenths(bins: ColumnBins, data: Dataset) -> Floats:
    """Return each slot's shrunken weight of evidence, in tenths."""
    counts = bins.counts / data.weighting.design_effect
    sizes, n = counts.sum(axis=1), _n_ordered(bins)
    woe = evidence(bins, data.target)[0][:, 0] * sizes / (sizes + _PRIOR_ROWS)
    if n > 2:
        woe[:n] = without_weak_turns(woe[:n], 1 / (1 / (counts[:n] + 0.5)).sum(axis=1))
    tenths: Floats = np.rint(_POINTS_PER_UNIT * woe)
    return tenths


def _runs(bins: ColumnBins, points: Floats) -> list[list[int]]:
    """Part the slots into lines. Neighbouring ranges with equal points share one."""
    n = _n_ordered(bins)
    runs = [list(run) for _, run in groupby(range(n), points.__getitem__)]
    return runs + [[slot] for slot in range(n, len(points))]


def _n_ordered(bins: ColumnBins) -> int:
    if isinstance(bins, CategoryBins):
        return bins.other if bins.order else 0
    return bins.n_bins
