"""What a card predicts. A response poses the search's problem, and fits the link to the totals."""

from dataclasses import dataclass, replace

from coarsely.core.types import Floats, Ints, Name
from coarsely.data.events import Event
from coarsely.data.schema import Schema
from coarsely.models.calibration import link_for_totals
from coarsely.models.card.coding import Coded
from coarsely.models.card.problem import Problem
from coarsely.models.card.review import find_leaks, why_unused
from coarsely.models.families import Binomial
from coarsely.points.links import Link
from coarsely.points.model import PointsModel


@dataclass(frozen=True)
class Response:
    """Yes or no. An amount and a time to event each replace the steps in which they differ."""

    event: Event

    def problem(self, coded: Coded, n_jobs: int | None) -> Problem:
        return coded.problem(Binomial(), coded.sample(), n_jobs)

    def link(self, coded: Coded, model: PointsModel, totals: Ints, counts: Floats) -> Link:
        """Fit the link of a card, given the counts at each of its totals."""
        link = link_for_totals(model.direction * totals, counts / coded.design_effect)
        return replace(link, slope=model.direction * link.slope)

    def why_unused(self, coded: Coded, problem: Problem, column: int) -> str:
        return why_unused(coded.bins[column], coded.design_effect)

    def leaks(self, coded: Coded, schema: Schema) -> tuple[Name, ...]:
        return find_leaks(schema, coded.bins, coded.design_effect)
