"""What validating an amount and a time to event share: score the rows, and gather them."""

import operator
from abc import ABC, abstractmethod
from functools import reduce
from typing import Any, ClassVar, NamedTuple

import numpy as np

from coarsely.core.errors import InputError
from coarsely.core.parts import Several
from coarsely.core.types import Codes, Floats
from coarsely.data.outcome import Outcome
from coarsely.data.targets import as_vector, checked_weights, sort_labels
from coarsely.data.weighting import Design, WeightingOption, WeightKind, WeightSummary, summarize
from coarsely.validation.drift import Bands
from coarsely.validation.frozen import Frozen, sliceable
from coarsely.validation.intervals import Estimate
from coarsely.validation.outcomes.results import OutcomeValidation, refuse_threshold
from coarsely.validation.outcomes.units import Scored
from coarsely.validation.tally import NewRows, group_keys, level_codes

Table = dict[str, list[Any]]


class _Piece(NamedTuple):
    rows: Scored
    by: tuple[Codes, list[Any]] | None
    weights: WeightSummary | None
    binned: Floats


class OutcomeValidator(ABC):
    """It keeps a few numbers of every row, since ranks and errors do not add up by total."""

    result_kind: ClassVar[type[OutcomeValidation]]

    def __init__(self, frozen: Frozen, weighting: WeightingOption, threshold: float | None) -> None:
        refuse_threshold(threshold)
        self._frozen, self._weighting = frozen, weighting
        self._bands = None if frozen.training is None else Bands(frozen)

    @abstractmethod
    def read(self, y: Any, n_rows: int) -> Outcome:
        """Read the outcome of some rows."""

    @abstractmethod
    def figures(self, rows: Scored) -> dict[str, Estimate]:
        """Measure the rows. The first figure is the chief one."""

    @abstractmethod
    def tables(self, rows: Scored) -> dict[str, Table]:
        """Lay out the calibration, and any other tables."""

    @abstractmethod
    def subject(self, rows: Scored) -> str:
        """Say what the model predicts."""

    @abstractmethod
    def warnings(self, rows: Scored, figures: dict[str, Estimate]) -> list[str]:
        """Say what is amiss, or refuse rows that cannot be measured."""

    def count(self, rows: NewRows) -> list[_Piece]:
        n_rows = sliceable(rows.X)[1]
        own, X = self.read(rows.y, n_rows), self._frozen.prepared(rows.X)
        weights, summary = np.ones(n_rows), None
        if rows.sample_weight is not None:
            weights = checked_weights(rows.sample_weight, n_rows)
            summary = summarize(Design(Outcome(2, own.labels, weights), None))
        if self._bands is None:
            totals, binned = self._frozen.model.points(X), np.zeros((1, 0))
        else:
            totals, binned = self._bands.score_and_count(X, Outcome(weights=weights))
        values = own.amounts if own.times is None else own.times
        assert values is not None
        events = np.zeros(n_rows, bool) if own.labels is None else own.labels > 0
        groups = (
            None if rows.groups is None else group_keys(as_vector(rows.groups, n_rows, "groups"))
        )
        by = None if rows.by is None else level_codes(as_vector(rows.by, n_rows, "by"))
        scored = Scored(totals, values, events, weights, weights, groups)
        return [_Piece(scored, by, summary, binned[0])]

    def result(self, counts: list[_Piece], library: str | None) -> OutcomeValidation:
        fields = zip(*(piece.rows for piece in counts), strict=True)
        every = Scored._make(None if own[0] is None else np.concatenate(own) for own in fields)
        if not every.weights.any():
            raise InputError("There are no rows with any weight, so there is nothing to measure.")
        kind: WeightKind | None = None
        if summaries := [piece.weights for piece in counts if piece.weights]:
            no_table = Several([(None, Outcome())])
            kind = reduce(WeightSummary.merged, summaries).kind(self._weighting, no_table)
        if kind == "sampling":
            weights = every.weights / every.weights[every.weights > 0].mean()
            every = every._replace(weights=weights, copies=np.ones(len(weights)))
        rows = every.only(every.weights > 0)
        figures = self.figures(rows)
        warnings, tables = self.warnings(rows, figures), self.tables(rows)
        if counts[0].by is not None:
            tables["by"] = self._by_level(every, [piece.by for piece in counts if piece.by])
        if self._bands is not None:
            size = rows.weights.sum() ** 2 / (rows.weights**2 / rows.copies).sum()
            size = size if rows.groups is None else min(size, len(np.unique(rows.groups)))
            binned = reduce(operator.add, (piece.binned for piece in counts))
            tables["drift"] = self._bands.compare(binned * (size / rows.weights.sum()), size)
        head = self.subject(rows), float(rows.copies.sum())
        return self.result_kind(*head, figures, tables, tuple(warnings), kind, library)

    def _by_level(self, rows: Scored, pieces: list[tuple[Codes, list[Any]]]) -> Table:
        levels = list(dict.fromkeys(level for _, own in pieces for level in own))
        places = np.concatenate(
            [np.take([*map(levels.index, own)], codes) for codes, own in pieces]
        )
        named = sort_labels(levels, [i for i, level in enumerate(levels) if level is not None])
        records = []
        for place in named + [i for i, level in enumerate(levels) if level is None]:
            if len((own := rows.only((places == place) & (rows.weights > 0))).totals):
                (name, chief), *others = self.figures(own).items()
                record = {"level": levels[place], "rows": float(own.copies.sum())}
                records.append(record | with_ends(name, chief) | {k: v.value for k, v in others})
        return as_columns(records)


def with_ends(name: str, estimate: Estimate) -> dict[str, Any]:
    return dict(zip([name, f"{name}_low", f"{name}_high"], estimate, strict=True))


def as_columns(records: list[dict[str, Any]]) -> Table:
    return {key: [record[key] for record in records] for key in records[0]}
