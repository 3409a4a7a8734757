"""The point scorecard: a raw table in, a short card of integer points out."""

from typing import Any, Self

from coarsely.data.specials import SpecialValues
from coarsely.data.weighting import WeightingOption
from coarsely.models.card.building import Columns, Directions, SearchedCard
from coarsely.models.card.estimator import CardModel
from coarsely.models.card.finishing import CreditScale
from coarsely.models.card.owner import GivenRules
from coarsely.models.card.responses import Response
from coarsely.points.unknown import Unknown


class Scorecard(SearchedCard, CardModel):
    """A short list of conditions, each worth a small integer, and a table from total to risk.

    It takes a raw table: numbers, text, dates, missing and special values. The search stops early
    when more lines would only fit noise. `print(model)` shows the card.

    Args:
        max_rules: The most lines, not counting those for unknown values.
        max_points: The most points of a line, either way. 1 gives a checklist.
        rules: The owner's lines: the text of each, as a card prints it, with its points or with
            None to have them fitted. The search fills the rest of `max_rules`. Points of 0 drop a
            line, and keep the search off its column.
        directions: For some columns of numbers or of ordered levels, whether risk is "increasing"
            or "decreasing" in them, or "monotone" for either. That word alone serves all columns.
            By default a column turns only on strong evidence.
        unknown: What a value earns that training gave no evidence about: the column's average
            points ("neutral"), its "worst" points, or an "error".
        required: Columns that must be on the card.
        excluded: Columns that must not be.
        special_values: Codes such as -999 that are not amounts: a list, or lists by column. In
            a column that is given none, codes that lie apart from the amounts are found.
        pdo: Points to double the odds. It puts the card on the credit scale, where
            higher is safer and `max_points` no longer bounds a line.
        base_score: With `pdo`, the score at which the odds against the event are `base_odds`.
        base_odds: Those odds.
        positive: The event, which the points and risks speak of. By default it is the label that
            sounds like one (bad, yes, case, 1), or else the rarer label.
        weighting: Whether sample weights are "frequency" or "sampling" weights, or "auto".
        max_conditions: With 2, a line may join two conditions, where the data show that their
            effects do not add up.
        n_jobs: Threads to use. None takes the available cores when the work is large enough.

    Examples:
        >>> import polars as pl
        >>> frame = pl.DataFrame({"age": [20, 25, 40, 60] * 50})
        >>> [rule.text for rule in Scorecard().fit(frame, [1, 0, 0, 0] * 40 + [0] * 40).rules_]
        ['age < 22']
    """

    def __init__(
        self,
        max_rules: int = 10,
        max_points: int = 5,
        n_jobs: int | None = None,
        *,
        rules: GivenRules = None,
        directions: Directions = None,
        unknown: Unknown = "neutral",
        required: Columns = None,
        excluded: Columns = None,
        special_values: SpecialValues = None,
        pdo: int | float | None = None,
        base_score: int | float = 600,
        base_odds: int | float = 50,
        positive: Any = None,
        weighting: WeightingOption = "auto",
        max_conditions: int = 1,
    ) -> None:
        self.max_rules = max_rules
        self.max_points = max_points
        self.n_jobs = n_jobs
        self.rules = rules
        self.directions = directions
        self.unknown = unknown
        self.required = required
        self.excluded = excluded
        self.special_values = special_values
        self.pdo = pdo
        self.base_score = base_score
        self.base_odds = base_odds
        self.positive = positive
        self.weighting = weighting
        self.max_conditions = max_conditions

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Build the card. `groups` names each row's patient."""
        scale = self._credit_scale()
        data, event = self._facing_event(self._read(X, y, sample_weight, groups, "binary"))
        self._keep(*self._build(data, Response(event), scale), data, X)
        return self

    def _credit_scale(self) -> CreditScale | None:
        if self.pdo is None:
            return None
        return CreditScale.of(self.pdo, self.base_score, self.base_odds)
