"""The scorecard for a time to event: integer points, and the risk by each horizon."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from coarsely.core.checks import refuse
from coarsely.core.errors import InputError
from coarsely.core.parts import Parts
from coarsely.core.types import Floats
from coarsely.counts.concordance import concordance
from coarsely.data.events import Event
from coarsely.data.follow_up import read_follow_up
from coarsely.data.frames import result_frame
from coarsely.data.intake import parts_of
from coarsely.data.lazy import lazily
from coarsely.data.rows import Part
from coarsely.data.specials import SpecialValues
from coarsely.data.targets import checked_weights
from coarsely.data.weighting import WeightingOption
from coarsely.models.card.building import Columns, Directions, SearchedCard
from coarsely.models.card.hazard import TimeToEvent, follow_up_spans
from coarsely.models.card.owner import GivenRules
from coarsely.points.links import Hazard, check_horizon
from coarsely.points.unknown import Unknown

_MOST_HORIZONS = 20
_COMPARED_ROWS, _FEWEST_VALUES = 2000, 8
_FOLLOW_UP = "the outcome itself: the event, or the follow-up time in some unit"


class SurvivalScorecard(SearchedCard):
    """A short list of conditions, each worth a small integer, and the risk by each horizon.

    Rows may be followed for any time, and censored. The totals are fitted as in Cox's model, so
    more points mean more hazard. It takes a raw table. The other parameters are as in `Scorecard`.

    Args:
        horizons: The time, or times, by which the card prints and exports the risk, in the unit of
            the follow-up. By default they are up to three round times, the last of which at least a
            tenth of the rows reach.

    Examples:
        >>> import polars as pl
        >>> X = pl.DataFrame({"stage": ["I", "IV"] * 100})
        >>> y = pl.DataFrame({"died": [False, True, True, True] * 50, "years": [9, 1, 6, 2] * 50})
        >>> card = SurvivalScorecard(horizons=5).fit(X, y)
        >>> early, late = card.risk(X[:2], horizon=3)
        >>> bool(early < 0.1 < 0.8 < late)
        True
    """

    def __init__(
        self,
        max_rules: int = 10,
        max_points: int = 5,
        n_jobs: int | None = None,
        *,
        horizons: float | Sequence[float] | None = None,
        rules: GivenRules = None,
        directions: Directions = None,
        unknown: Unknown = "neutral",
        required: Columns = None,
        excluded: Columns = None,
        special_values: SpecialValues = None,
        weighting: WeightingOption = "auto",
        max_conditions: int = 1,
    ) -> None:
        self.max_rules = max_rules
        self.max_points = max_points
        self.n_jobs = n_jobs
        self.horizons = horizons
        self.rules = rules
        self.directions = directions
        self.unknown = unknown
        self.required = required
        self.excluded = excluded
        self.special_values = special_values
        self.weighting = weighting
        self.max_conditions = max_conditions

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Build the card. `y` is a frame or a structured array of the event and the time."""
        data = self._read(X, y, sample_weight, groups, "survival")
        if not data.totals()[1]:
            raise InputError(
                "There are no events: every row is censored. The event column must be True or 1 "
                "where the event happened."
            )
        ends, late = follow_up_spans(data)
        if not ends[-1]:
            raise InputError("The follow-up time is 0 in every row. Check that column.")
        horizons = _read_horizons(self.horizons, late or ends[-1], ends[-1])
        *_, event_name, time_name = read_follow_up(
            (y if isinstance(y, Parts) else parts_of(y)).first()
        )
        banned = [j for j, name in enumerate(data.schema.names) if name in (event_name, time_name)]
        banned += data.parts.map(_copies_of_outcome).first()
        event, ends = Event((False, True), 1, event_name), np.union1d(ends, horizons)
        response = TimeToEvent(event, ends, horizons, time_name)
        self._keep(*self._build(data, response, banned=dict.fromkeys(banned, _FOLLOW_UP)), data, X)
        return self

    @property
    def horizons_(self) -> tuple[float, ...]:
        """The times by which the card prints and exports the risk."""
        return self._hazard.horizons

    @property
    def slope_(self) -> float:
        """The log of the hazard ratio that one point is worth."""
        return self._hazard.slope

    @lazily
    def risk(self, X: Any, horizon: float | None = None) -> Floats:
        """Return each row's chance of the event by a time. The default is the last horizon."""
        curve = self._hazard.by(self.horizons_[-1] if horizon is None else horizon)
        return curve(self.points(X))

    @lazily
    def predict(self, X: Any) -> Floats:
        """Return the log of each row's hazard ratio, against a row with the mean total."""
        link = self._hazard
        log_ratios: Floats = link.slope * self.points(X) + link.intercept
        return log_ratios

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return Harrell's C: how often the row with the earlier event has more points."""
        totals = self.points(X)
        seen = read_follow_up(y, len(totals), self.model_.event)
        weights = None if sample_weight is None else checked_weights(sample_weight, len(totals))
        return concordance(totals, seen.events, seen.times, weights).c_index

    def risk_table(self, horizons: float | Sequence[float] | None = None) -> Any:
        """Return a frame of each total: its risk by each horizon, and what training saw."""
        link, (totals, counts) = self._hazard, self._every_total()
        times = link.horizons if horizons is None else _read_horizons(horizons, 0, link.times[-1])
        risks = {c.name.replace("probability", "risk"): c(totals) for c in map(link.by, times)}
        seen = {"rows": counts.sum(axis=1), "events": counts[:, 1]}
        return result_frame({"points": totals, **risks, **seen}, self.library_)

    @property
    def _hazard(self) -> Hazard:
        link = self.fitted().model.link
        assert isinstance(link, Hazard)
        return link

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _read_horizons(given: Any, late: float, last: float) -> tuple[float, ...]:
    if given is None:
        power = math.floor(math.log10(late))
        round_times = [float(f"{n}e{p}") for p in (power - 2, power - 1, power) for n in (1, 2, 5)]
        return tuple([time for time in round_times if time <= late][-3:])
    times: list[Any] = list(given) if np.ndim(given) == 1 else [given]
    if not 0 < len(times) <= _MOST_HORIZONS:
        refuse("horizons", f"a time, or a list of 1 to {_MOST_HORIZONS} times", given)
    return tuple(sorted({check_horizon(time, last) for time in times}))


def _copies_of_outcome(part: Part) -> list[int]:
    """Find the event, coded from 0 or from 1, and the time in any unit, whatever their names."""
    assert part.outcome.times is not None and part.outcome.labels is not None
    rows = slice(None, None, part.table.n_rows // _COMPARED_ROWS + 1)
    times, events, found = part.outcome.times[rows], part.outcome.labels[rows], []
    copies = [own for own in (events, events + 1, times) if len(np.unique(own)) > 1]
    for block in part.table.numbers.blocks:
        for j, values in zip(block.columns.tolist(), block.stored(rows).T, strict=True):
            in_order = values[np.lexsort([values, times])].astype(np.float64)
            in_order = in_order[np.isfinite(in_order)]
            steps = np.diff(in_order)
            n_values = min(int(np.count_nonzero(steps)) + 1, len(np.unique(times)))
            rises = n_values >= _FEWEST_VALUES and (steps >= 0).all()
            if rises or any(np.array_equal(values, own) for own in copies):
                found.append(j)
    return found
