"""How far new rows are from the training rows, from the counts that a model holds."""

import operator
from typing import Any

import numpy as np

from coarsely.binning.bins import interval_labels
from coarsely.core.errors import InputError
from coarsely.core.types import Floats, Ints
from coarsely.counts.cuts import quantile_boundaries
from coarsely.counts.evidence import bin_evidence
from coarsely.counts.grid import count_codes
from coarsely.data.frames import library_of, result_frame
from coarsely.data.intake import parts_of
from coarsely.data.outcome import Outcome
from coarsely.points.training import as_fitted

_SCORE_BANDS = 10
_SHIFTS = [(0.25, "large"), (0.1, "moderate"), (0, "small")]


def drift(model: Any, X: Any) -> Any:
    """Return a frame of the population stability index of the score and of each card column.

    The index is the sum over bins of (new share - old share) * ln(new share / old share). Missing
    values and unlisted levels are bins, and no labels are needed. By custom, under 0.1 is a small
    shift and over 0.25 a large one. Chance alone gives about (bins - 1) / rows.

    Examples:
        >>> from coarsely import Scorecard
        >>> model = Scorecard().fit([[1], [2]] * 50, [0, 1] * 40 + [1, 0] * 10)
        >>> drift(model, [[1], [None]] * 50)["shift"].to_list()[-1]
        'large'
    """
    bands = Bands(model)
    return bands.compare(parts_of(X).reduce(bands.count, operator.add), library_of(X))


class Bands:
    """The bins of a model's score and columns. Counts of separate rows in them add up."""

    def __init__(self, obj: object) -> None:
        self._model, training = as_fitted(obj, "Drift")
        if training is None:
            raise InputError("This model holds no training counts. Drift takes a fitted card.")
        self._training, self._trained = training, training.counts.sum(axis=1)
        self._cuts = training.totals[quantile_boundaries(self._trained, _SCORE_BANDS)]

    def count(self, X: Any) -> Floats:
        """Return the rows in each band of the score, and then in each bin of each column."""
        table = self._model.read(X)
        pairs = zip(self._training.bins.values(), self._training.codes(table), strict=True)
        by_bin = [
            count_codes(codes, len(bins.counts) - 1, Outcome())[:, 0] for bins, codes in pairs
        ]
        return np.concatenate([self._by_band(self._model.totals(table), None), *by_bin])

    def compare(self, counts: Floats, library: str | None) -> Any:
        if not counts.any():
            raise InputError("The table has no rows, so there is nothing to compare.")
        names, scores = (
            self._model.schema.names,
            self._by_band(self._training.totals, self._trained),
        )
        trained = [("(score)", interval_labels(self._cuts.astype(float), "number"), scores)]
        for j, bins in self._training.bins.items():
            trained.append((str(names[j]), bins.labels(), bins.counts.sum(axis=1)))
        now = np.split(counts, np.cumsum([len(labels) for _, labels, _ in trained[:-1]], dtype=int))
        rows = [_compare(*before, after) for before, after in zip(trained, now, strict=True)]
        return result_frame({key: [row[key] for row in rows] for key in rows[0]}, library)

    def _by_band(self, totals: Ints, weights: Floats | None) -> Floats:
        bands = np.searchsorted(self._cuts, totals, side="right")
        return np.bincount(bands, weights, len(self._cuts) + 1).astype(np.float64)


def _compare(name: str, labels: list[str], before: Floats, after: Floats) -> dict[str, Any]:
    # The index is the information value of telling new rows from old ones.
    table = np.column_stack([before, after])
    parts = bin_evidence(table, table.sum(axis=0))[1][:, 0]
    index, moved = float(parts.sum()), int(parts.argmax())
    return {
        "column": name,
        "psi": index,
        "shift": next(word for least, word in _SHIFTS if index >= least),
        "most_moved_bin": labels[moved],
        "share_before": float(before[moved] / before.sum()),
        "share_now": float(after[moved] / after.sum()),
    }
