"""Choose the columns of a WoE scorecard: by their own evidence, by correlation, and in the fit."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import logit, ndtri

from coarsely.core.errors import InputError
from coarsely.core.types import Flags, Floats
from coarsely.counts.dataset import Dataset
from coarsely.data.schema import shown_name
from coarsely.models.card.coding import Coded
from coarsely.models.card.review import CONSTANT, UNRELATED
from coarsely.models.newton import Prior, newton
from coarsely.models.woe.columns import WoeColumn
from coarsely.models.woe.design import DesignMatrix

MOST_COLUMNS = 500
_CARD_LEVEL = 0.01
"""The chance that a table of pure noise gets a card."""
_FLAT = 1e-9
_TOLERANCE = 1e-3
_ROWS_FOR_A_START = 30_000


@dataclass(frozen=True)
class Criteria:
    """What a column must meet. One that is `required` need only have the right sign."""

    min_iv: float
    max_correlation: float
    alpha: float | None
    penalty: float
    max_columns: int | None
    required: Collection[int]
    point_worth: float
    """The log-odds of one point. A column must span at least that."""


class Selection(NamedTuple):
    """The columns in the regression, the most informative first, and the others.

    The coefficients and their standard errors start with the intercept. Each column that was left
    out has a reason, and perhaps a column that displaced it.
    """

    columns: list[int]
    coef: Floats
    errors: Floats
    vif: Floats
    left_out: dict[int, tuple[str, int | None]]


def select(
    data: Dataset, coded: Coded, columns: Mapping[int, WoeColumn], criteria: Criteria
) -> Selection:
    """Drop weak and correlated columns, then fit, dropping columns until every sign is right."""
    candidates, why = _by_own_evidence(columns, criteria)
    left_out: dict[int, tuple[str, int | None]] = {j: (text, None) for j, text in why.items()}
    fitter = _Fitter(data, coded, columns, candidates, criteria)
    dropped: dict[int, str] = {}
    while True:
        # A column that the fit drops gives way to any that it had displaced.
        kept, rivals = fitter.uncorrelated([j for j in candidates if j not in dropped])
        coef, covariance = fitter.fit(kept)
        if not (failing := fitter.failing(kept, coef, covariance)):
            break
        dropped |= failing
    for j in dropped if kept else ():
        rivals[j] = kept[int(fitter.correlation([j], kept).argmax())]
    left_out |= dict.fromkeys(dropped, (UNRELATED, None))
    for j, rival in rivals.items():
        name, r = shown_name(data.schema.names[rival]), fitter.correlation([j], [rival]).item()
        left_out[j] = (
            f"{dropped.get(j, 'too correlated')}; displaced by {name} (r = {r:.2f})",
            rival,
        )
    vif = np.linalg.pinv(fitter.correlation(kept, kept), hermitian=True).diagonal().astype(float)
    return Selection(kept, coef, np.sqrt(covariance.diagonal()), vif, left_out)


def _by_own_evidence(
    columns: Mapping[int, WoeColumn], criteria: Criteria
) -> tuple[list[int], dict[int, str]]:
    """Return the columns that pass alone, the required and most informative first."""
    why, required = {}, criteria.required
    varying = {j: own for j, own in columns.items() if not own.is_flat}
    level = 0.0 if criteria.alpha is None else math.log(criteria.alpha)
    # Among many columns of noise some pass by chance, so one must pass far more clearly.
    strongest = min((own.log_p for own in varying.values()), default=0.0)
    has_signal = criteria.alpha is None or strongest <= math.log(_CARD_LEVEL / max(len(columns), 1))
    for j, own in columns.items():
        if j not in varying:
            why[j] = CONSTANT if own.has_one_value else UNRELATED
        elif j in required:
            continue
        elif own.iv < criteria.min_iv:
            why[j] = f"its IV is under {criteria.min_iv:g}"
        elif own.log_p > level or not has_signal:
            why[j] = UNRELATED
    passed = sorted(
        set(columns) - set(why), key=lambda j: (j not in required, -round(columns[j].iv, 9), j)
    )
    why |= dict.fromkeys(passed[MOST_COLUMNS:], f"not among the {MOST_COLUMNS} highest IVs")
    return passed[:MOST_COLUMNS], why


class _Fitter:
    """Fits the regression on any of the candidates, starting from the last fit."""

    def __init__(
        self,
        data: Dataset,
        coded: Coded,
        columns: Mapping[int, WoeColumn],
        candidates: list[int],
        criteria: Criteria,
    ) -> None:
        self.data, self.coded, self.columns, self.criteria = data, coded, columns, criteria
        self.place = {j: place for place, j in enumerate(candidates)}
        totals = data.totals()
        self.start: dict[int | None, float] = {None: float(logit(totals[1] / totals.sum()))}
        # Where every risk is the same, the Hessian is a multiple of the sums of products.
        sums = self._design(candidates).derivatives(np.zeros(len(candidates) + 1)).hessian
        covariance = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / sums[0, 0]
        spread = np.sqrt(covariance.diagonal().clip(1e-300))
        self.correlations = (covariance / np.outer(spread, spread)).clip(-1, 1).round(9)

    def correlation(self, first: list[int], second: list[int]) -> Floats:
        places = ([self.place[j] for j in each] for each in (first, second))
        chosen: Floats = self.correlations[np.ix_(*places)]
        return chosen

    def uncorrelated(self, candidates: list[int]) -> tuple[list[int], dict[int, int]]:
        """Keep each column in turn, unless it is too like a kept one. Name that one, its rival."""
        sizes, kept, rivals = np.abs(self.correlation(candidates, candidates)), list[int](), {}
        limit = min(self.criteria.max_correlation, 1 - 1e-9)  # a copy can never be fitted
        for place, j in enumerate(candidates):
            own = sizes[place, kept]
            if own.max(initial=0) > limit and j not in self.criteria.required:
                rivals[j] = candidates[kept[int(own.argmax())]]
            else:
                kept.append(place)
        return [candidates[place] for place in kept], rivals

    def fit(self, kept: list[int]) -> tuple[Floats, Floats]:
        """Return the coefficients, and their covariance."""
        keys, design = [None, *kept], self._design(kept)
        coef = np.array([self.start.get(key, 0.0) for key in keys])
        precision = np.diag([_FLAT, *[max(self.criteria.penalty, _FLAT)] * len(kept)])
        prior = Prior(np.zeros(len(keys)), precision)
        if len(self.start) == 1 and (step := self.data.n_rows // _ROWS_FOR_A_START) > 3:
            near = Prior(coef, np.eye(len(keys)) * step)  # the sample may lack a rare class
            coef, _, _ = newton(partial(design.derivatives, step=step), coef, near, step)
        coef, _, hessian = newton(design.derivatives, coef, prior, _TOLERANCE)
        self.start = dict(zip(keys, coef.tolist(), strict=True))
        return coef, np.linalg.inv(hessian).astype(float)

    def failing(self, kept: list[int], coef: Floats, covariance: Floats) -> dict[int, str]:
        """Name the columns to drop, the weakest first, and say why.

        After each, the others' coefficients are those that are expected if its own is 0.
        """
        asked, failing = self.criteria, dict[int, str]()
        least_z = 0.0 if asked.alpha is None else max(-float(ndtri(asked.alpha)), 0)
        spans = np.array([np.ptp(self.columns[j].woe) for j in kept])
        required = np.isin(kept, list(asked.required))
        left, coef, covariance = np.ones(len(kept), bool), coef.copy(), covariance.copy()
        while left.any():
            z = np.where(left, coef[1:] / np.sqrt(covariance.diagonal()[1:].clip(1e-300)), np.inf)
            optional = np.where(required, np.inf, z)
            weak = left & ~required & ((z <= least_z) | (coef[1:] * spans < asked.point_worth))
            if weak.any():
                place = int(np.where(weak, z, np.inf).argmin())
                why = "wrong sign" if z[place] < 0 else "adds too little"
            elif left.sum() > (asked.max_columns or len(kept)):
                place, why = int(optional.argmin()), "past max_columns"
            elif z.min() <= 0:
                place = self._in_the_way(int(z.argmin()), kept, left & ~required, coef, covariance)
                why = "turns the sign of a required column"
            else:
                break
            failing[kept[place]], left[place] = why, False
            slopes = covariance[place + 1] / covariance[place + 1, place + 1]
            coef -= slopes * coef[place + 1]
            covariance -= np.outer(slopes, covariance[place + 1])
        self.start = dict(zip([None, *kept], coef.tolist(), strict=True))
        return failing

    def _in_the_way(
        self, wrong: int, kept: list[int], optional: Flags, coef: Floats, covariance: Floats
    ) -> int:
        """Find the column without which the coefficient of a required one would be highest."""
        if not optional.any():
            raise InputError(
                f"The required column {self.data.schema.names[kept[wrong]]!r} gets the wrong sign "
                "beside the other required ones. Take one of them out of required."
            )
        gains = -covariance[wrong + 1] * coef / covariance.diagonal().clip(1e-300)
        return int(np.where(optional, gains[1:], -np.inf).argmax())

    def _design(self, chosen: list[int]) -> DesignMatrix:
        values = [self.columns[j].woe[self.columns[j].places] for j in chosen]
        return DesignMatrix(self.coded, chosen, values, self.data.n_jobs)
