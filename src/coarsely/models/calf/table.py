"""CALF on a raw table: screen the columns, bin them, and add or subtract a few of them."""

from typing import Any, Self

import numpy as np

from coarsely.binning.bins import Encoder, schema_for
from coarsely.binning.chimerge import Chi2Binning
from coarsely.binning.cutting import fit_columns
from coarsely.binning.tables import evidence
from coarsely.counts.dataset import read_dataset
from coarsely.counts.grid import count_codes
from coarsely.data.specials import SpecialValues, special_lists
from coarsely.data.weighting import WeightingOption
from coarsely.models.calf.estimator import Calf
from coarsely.models.calibration import link_for_totals
from coarsely.models.card.estimator import CardModel
from coarsely.models.card.review import CONSTANT, IDENTIFIER, REDUNDANT, UNRELATED, find_leaks
from coarsely.points.conditions import condition_of
from coarsely.points.model import PointsModel
from coarsely.points.rules import Rule
from coarsely.points.training import Training
from coarsely.screening.selector import screen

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
    ) -> None:
        self.max_features = max_features
        self.auc_tol = auc_tol
        self.max_bins = max_bins
        self.alpha = alpha
        self.special_values = special_values
        self.n_jobs = n_jobs
        self.positive = positive
        self.weighting = weighting

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Screen, bin and select."""
        binner = Chi2Binning(self.max_bins, 2, self.alpha, 20, "quantile")
        method = binner.method()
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
        bins = fit_columns(data, method, special_lists(schema, self.special_values), only=passed)
        tenths = {}
        for j, column in bins.items():
            sizes, woe = column.counts.sum(axis=1), evidence(column, data.target)[0][:, 0]
            tenths[j] = np.rint(_POINTS_PER_UNIT * woe * sizes / (sizes + _PRIOR_ROWS * effect))
        encoder = Encoder(bins, list(tenths.values()), len(tests), np.float64)
        table = part.table.only(passed).under(schema_for(schema, bins))
        encoded = encoder(table, self.n_jobs) if passed else np.zeros((1, data.n_rows))
        calf = Calf(auc_tol=self.auc_tol, max_features=self.max_features, n_jobs=self.n_jobs)
        calf.fit(encoded.T, part.outcome.labels, part.outcome.weights)

        chosen = {
            passed[i]: sign for i, sign in zip(calf.feature_index_, calf.weights_, strict=True)
        }
        rules = tuple(
            Rule((condition_of(schema.names[j], bins[j], [slot]),), int(sign * points), step)
            for step, (j, sign) in enumerate(chosen.items())
            for slot, points in enumerate(tenths[j])
            if points
        )
        used = {j: bins[j] for j in chosen}
        totals, places = np.unique(calf.points(encoded.T).astype(np.int64), return_inverse=True)
        counts = count_codes(places, len(totals), part.outcome)[:-1]
        totals, counts = totals[counts.any(axis=1)], counts[counts.any(axis=1)]
        left_out = {
            schema.names[j]: REDUNDANT if j in bins else _UNUSABLE[test.unusable]
            for j, test in enumerate(tests)
            if j not in chosen
        }
        model = PointsModel(
            schema_for(schema, used), event, link_for_totals(totals, counts / effect), rules
        )
        self._keep(
            model, Training(used, totals, counts, left_out, find_leaks(schema, bins)), data, X
        )
        return self
