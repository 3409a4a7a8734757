"""The classic bank scorecard: a raw table in, points for every bin out."""

from collections.abc import Mapping
from copy import copy, deepcopy
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import clone

from coarsely.binning.base import Binner
from coarsely.binning.bins import schema_for
from coarsely.binning.constraints import mirrored
from coarsely.binning.optimal import OptimalBinning
from coarsely.binning.tables import bin_table, slots_in_use
from coarsely.core.blas import one_blas_thread
from coarsely.core.checks import check_int, check_real, refuse
from coarsely.core.errors import InputError, ParameterError
from coarsely.core.types import Name
from coarsely.counts.dataset import read_dataset
from coarsely.data.frames import result_frame
from coarsely.data.outcome import Target
from coarsely.data.schema import Schema
from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption
from coarsely.models.card.building import column_list, read_directions
from coarsely.models.card.estimator import CardModel
from coarsely.models.card.finishing import CreditScale
from coarsely.models.card.review import IDENTIFIER, find_leaks
from coarsely.models.woe.coding import code_by_bins, columns_with_bins
from coarsely.models.woe.columns import WoeColumn
from coarsely.models.woe.scaling import scaled_rules
from coarsely.models.woe.selection import Criteria, Selection, select
from coarsely.points.links import Logistic
from coarsely.points.model import PointsModel
from coarsely.points.printing import card_text
from coarsely.points.regression import Coefficient, Exclusion, RegressionTable
from coarsely.points.training import Training
from coarsely.points.unknown import Unknown, check_unknown, with_unknown_points

_SHAPES = {1: "increasing", -1: "decreasing", 0: "auto"}


class WoeScorecard(CardModel):
    """A logistic regression on the weight of evidence (WoE) of bins, with points for every bin.

    It bins a raw table, keeps the columns that are informative and not too alike, and drops
    columns until every coefficient is positive. Higher scores are safer. `print(model)` shows the
    card and the regression.

    Args:
        binning: Any binner. A fitted one is used as it stands, also after `clone`. None is
            `default_binning()`, and also gives codes such as -9 bins of their own.
        min_iv: The least information value of a column.
        max_correlation: Of two columns whose WoE is more correlated, the less informative goes.
        pdo: Points to double the odds.
        base_score: The score at which the odds against the event are `base_odds`.
        base_odds: Those odds.
        alpha: The level at which a column must matter, both alone and in the regression. None
            makes no such tests.
        penalty: The ridge penalty, scikit-learn's `1 / C`. It steadies a fit on a short table, and
            fades on a long one. 0 gives maximum likelihood.
        max_columns: The most columns on the card.
        directions: For some columns, whether risk is "increasing" or "decreasing" in them, or
            "monotone" for either. "monotone" by itself is for all. Not with `binning`.
        required: Columns that must be on the card.
        excluded: Columns that must not be.
        special_values: Codes that are not amounts: a list, or lists by column. Not with `binning`.
        unknown: What a value earns that training gave no evidence about: the column's average
            points ("neutral"), its "worst", or an "error".
        positive: The event. By default it is the label that sounds like one (bad, yes, case, 1),
            or else the rarer label.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".
        n_jobs: Threads to use. None takes the available cores when the work is large enough.

    Examples:
        >>> import polars as pl
        >>> frame = pl.DataFrame({"age": [20, 60] * 200})
        >>> card = WoeScorecard().fit(frame, [1, 0] * 100 + [0, 0] * 90 + [0, 1] * 10)
        >>> card.points(frame[:2])
        array([488, 568])
    """

    def __init__(
        self,
        binning: Binner | None = None,
        min_iv: int | float = 0.02,
        max_correlation: int | float = 0.7,
        pdo: int | float = 20,
        *,
        base_score: int | float = 600,
        base_odds: int | float = 50,
        alpha: float | None = 0.3,
        penalty: int | float = 4,
        max_columns: int | None = None,
        directions: dict[Name, Any] | Literal["monotone"] | None = None,
        required: list[Name] | tuple[Name, ...] | None = None,
        excluded: list[Name] | tuple[Name, ...] | None = None,
        special_values: SpecialValues = None,
        unknown: Unknown = "neutral",
        positive: Any = None,
        weighting: WeightingOption = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.binning = binning
        self.min_iv = min_iv
        self.max_correlation = max_correlation
        self.pdo = pdo
        self.base_score = base_score
        self.base_odds = base_odds
        self.alpha = alpha
        self.penalty = penalty
        self.max_columns = max_columns
        self.directions = directions
        self.required = required
        self.excluded = excluded
        self.special_values = special_values
        self.unknown = unknown
        self.positive = positive
        self.weighting = weighting
        self.n_jobs = n_jobs

    @staticmethod
    def default_binning() -> OptimalBinning:
        """Return the binner that `binning=None` stands for, to fit and edit."""
        return OptimalBinning(monotonic="mostly", alpha=0.3)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Build the card. `groups` names each row's customer."""
        scale = CreditScale.of(self.pdo, self.base_score, self.base_odds)
        check_unknown(self.unknown)
        binner = self._binner()
        is_fitted = binner.__sklearn_is_fitted__()
        data = read_dataset(
            X,
            y,
            sample_weight,
            "binary",
            groups=groups,
            weighting=self.weighting,
            special_values=None if is_fitted else binner.special_values,
            unread=column_list("excluded", self.excluded),
            n_jobs=self.n_jobs,
        )
        data, event = self._facing_event(data)
        if is_fitted:
            data = replace(data, schema=replace(data.schema, notation=binner.schema_.notation))
        schema, criteria = data.schema, self._criteria(data.schema, scale)
        excluded = set(map(schema.position, column_list("excluded", self.excluded)))
        wanted = [j for j in range(len(schema.names)) if j not in excluded]
        if self.directions is not None:
            ways = read_directions(self.directions, schema)
            shapes = {schema.names[j]: _SHAPES[way] for j, way in ways.items()}
            binner.set_params(monotonic=dict.fromkeys(schema.names, "mostly") | shapes)
        columns, coded = code_by_bins(
            data,
            binner,
            wanted,
            criteria.required,
            find_codes=self.binning is None,
            unlisted_alone=self.unknown != "neutral",
        )
        with one_blas_thread():
            selection = select(data, coded, columns, criteria)
        if lacking := sorted(set(criteria.required).difference(selection.columns)):
            raise InputError(
                f"The required column {schema.names[lacking[0]]!r} has no bins that differ in "
                "risk. Take it out of required, or give it cuts."
            )

        chosen = {j: columns[j] for j in selection.columns}
        rules, start = scaled_rules(schema, chosen, selection.coef, scale)
        fine = {j: coded.bins[j] for j in chosen}
        link = Logistic(-1 / scale.factor, scale.offset / scale.factor)
        model = PointsModel(
            schema_for(schema, fine), event, link, rules, offset=start, higher_is_safer=True
        )
        bins = {j: own.bins for j, own in chosen.items()}
        model = with_unknown_points(
            model, bins, self.unknown, coded.rare_levels, coded.design_effect
        )
        why = dict.fromkeys(wanted, "the given binning has no bins for it")
        why |= dict.fromkeys(coded.identifiers, IDENTIFIER)
        why |= dict.fromkeys(excluded, "excluded by request")
        table = _regression_table(schema, columns, selection, why)
        left_out = {each.column: each.why for each in table.exclusions}
        leaks = find_leaks(schema, coded.bins, coded.design_effect)
        training = Training(fine, *coded.count_totals(model), left_out, leaks, table)
        self._keep(model, training, data, X)
        return self

    def with_fresh_bins(self) -> Self:
        """Return a copy of this card that, when fitted again, finds its bins anew.

        Bins that were fitted on all rows flatter a cross-validated AUC. The copy has the binner's
        settings, its hand edits and its choice of columns, but not the cuts that it found.
        """
        self._require_fitted()
        twin = copy(self)
        if self.binning is not None and self.binning.__sklearn_is_fitted__():
            names, binned = self.schema_.names, columns_with_bins(self.binning, self.schema_)
            absent = set(self.binning.schema_.names).difference(names)
            by_column = {
                parameter: {name: own for name, own in value.items() if name not in absent}
                for parameter, value in self.binning.get_params().items()
                if isinstance(value, Mapping)
            }
            twin.binning = clone(self.binning).set_params(**by_column)
            if self.binning.bins_.target.classes[:1].tolist() == [self.positive_]:
                # Its directions were those of the other label, and will now be the event's.
                own = twin.binning.get_params()
                shapes = own.keys() & {"monotonic", "increasing"}
                twin.binning.set_params(**{key: mirrored(own[key]) for key in shapes})
            unbinned = [name for j, name in enumerate(names) if j not in binned]
            twin.excluded = [*column_list("excluded", self.excluded), *unbinned]
        return twin

    def summary(self) -> Any:
        """Return a frame of the regression: IV, coefficient, standard error and VIF by column."""
        return result_frame(self._regression().columns(), self.library_)

    def exclusions(self) -> Any:
        """Return a frame of the columns that were left out: why, and which displaced each."""
        return result_frame(self._regression().excluded_columns(), self.library_)

    def table(self, column: Name) -> Any:
        """Return a frame of one column's bins, with their counts, WoE and points."""
        j = self.fitted().model.schema.position(column)
        name, coefficients = self.schema_.names[j], self._regression().coefficients
        if (own := next((each for each in coefficients if each.column == name), None)) is None:
            raise InputError(f"Column {name!r} is not on the card: {self.left_out_[name]}.")
        used, target = slots_in_use(own.bins), Target("classes", self.classes_)
        columns = bin_table(own.bins, target) | {
            "woe": np.array(own.woe)[used].tolist(),
            "points": self.model_.points_in(j, own.bins)[used].tolist(),
        }
        return result_frame(columns, self.library_)

    def __str__(self) -> str:
        if not self.__sklearn_is_fitted__():
            return repr(self)
        return f"{card_text(*self.fitted(), by_column=True)}\n\n{self._regression()}"

    def _shown(self) -> list[Any]:
        table = self._regression()
        return [*super()._shown(), table.columns(), table.excluded_columns()]

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()
        if isinstance(self.binning, Binner) and self.binning.__sklearn_is_fitted__():
            twin.binning = deepcopy(self.binning)
        return twin

    def _regression(self) -> RegressionTable:
        self._require_fitted()
        if self.training_.regression is None:
            raise InputError("This card's points were changed, so they have no regression.")
        return self.training_.regression

    def _binner(self) -> Binner:
        if self.binning is None:
            binner: Binner = self.default_binning().set_params(special_values=self.special_values)
            return binner
        if not isinstance(self.binning, Binner):
            refuse("binning", "None or one of coarsely's binners", self.binning)
        if self.directions is not None or self.special_values is not None:
            raise ParameterError(
                "directions and special_values shape the default bins. With a binning of your "
                "own, give them to that binner."
            )
        return self.binning

    def _criteria(self, schema: Schema, scale: CreditScale) -> Criteria:
        required = set(map(schema.position, column_list("required", self.required)))
        most = None if self.max_columns is None else check_int("max_columns", self.max_columns, 1)
        excluded = map(schema.position, column_list("excluded", self.excluded))
        if len(required) > (most or len(required)) or required.intersection(excluded):
            refuse("required", "at most max_columns columns, none of them excluded", self.required)
        return Criteria(
            check_real("min_iv", self.min_iv, 0),
            check_real("max_correlation", self.max_correlation, 0, 1),
            None if self.alpha is None else check_real("alpha", self.alpha, 0, 1, strict=True),
            check_real("penalty", self.penalty, 0),
            most,
            required,
            1 / scale.factor,
        )


def _regression_table(
    schema: Schema, columns: Mapping[int, WoeColumn], fit: Selection, unbinned: Mapping[int, str]
) -> RegressionTable:
    figures = np.array([fit.coef[1:], fit.errors[1:], fit.vif]).T.tolist()
    coefficients = [
        Coefficient(schema.names[j], own.iv, value, error, vif, own.bins, tuple(own.woe.tolist()))
        for j, (value, error, vif) in zip(fit.columns, figures, strict=True)
        for own in [columns[j]]
    ]
    exclusions = []
    for j, name in enumerate(schema.names):
        if j not in columns:
            exclusions.append(Exclusion(name, None, unbinned[j]))
        elif j in fit.left_out:
            why, rival = fit.left_out[j]
            by = None if rival is None else schema.names[rival]
            exclusions.append(Exclusion(name, columns[j].iv, why, by))
    intercept = float(fit.coef[0]), float(fit.errors[0])
    return RegressionTable(*intercept, tuple(coefficients), tuple(exclusions))
