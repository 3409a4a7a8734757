"""How far new rows are from the training rows, from the counts that a model holds."""

import operator
from typing import Any

import numpy as np
from scipy.special import chdtri

from coarsely.binning.bins import Encoder, interval_labels
from coarsely.core.errors import InputError
from coarsely.core.types import Array, Floats
from coarsely.counts.cuts import quantile_boundaries
from coarsely.counts.evidence import bin_evidence
from coarsely.counts.grid import bin_codes, count_codes
from coarsely.data.frames import library_of, result_frame
from coarsely.data.intake import parts_of
from coarsely.data.outcome import Outcome
from coarsely.validation.frozen import Frozen

SCORE = "(score)"
_SCORE_BANDS = 10
_SHIFTS = [(0.25, "large"), (0.1, "moderate"), (0, "small")]
_FALSE_ALARMS = 0.01


def drift(model: Any, X: Any) -> Any:
    """Return a frame of the population stability index of the score and of each card column.

    The index is the sum over bins of (new share - old share) * ln(new share / old share). Missing
    values and unlisted levels are bins, and no labels are needed. By custom, under 0.1 is a small
    shift and over 0.25 a large one. A shift is "unclear" if the rows are so few that chance would
    give such an index over 1% of the time.

    Examples:
        >>> from coarsely import Scorecard
        >>> model = Scorecard().fit([[1], [2]] * 50, [0, 1] * 40 + [1, 0] * 10)
        >>> drift(model, [[1], [None]] * 50)["shift"].to_list()[-1]
        'large'
    """
    bands = Bands(model)
    counts = parts_of(X).reduce(bands.count, operator.add)
    return result_frame(bands.compare(counts), library_of(X))


class Bands:
    """The bins of a model's score and columns. Counts of separate rows in them add up."""

    def __init__(self, obj: object) -> None:
        self._frozen = Frozen.of(obj, "Drift")
        if (training := self._frozen.training) is None:
            raise InputError("This model holds no training counts. Drift takes a fitted card.")
        sizes, names = training.counts.sum(axis=1), self._frozen.model.schema.names
        starts = quantile_boundaries(sizes, _SCORE_BANDS)
        self._cuts = training.totals[starts].astype(float)
        slots = [np.arange(len(bins.counts), dtype=np.int32) for bins in training.bins.values()]
        self._to_slots = Encoder(dict(training.bins), slots, len(names), np.int32)
        scores = interval_labels(self._cuts, "number"), np.add.reduceat(sizes, [0, *starts])
        self._trained = [(SCORE, *scores)] + [
            (str(names[j]), bins.labels(None), bins.counts.sum(axis=1))
            for j, bins in training.bins.items()
        ]

    def count(self, X: Any) -> Floats:
        """Return the rows in each band of the score, and then in each bin of each column."""
        counts: Floats = self.score_and_count(self._frozen.prepared(X), Outcome())[1][0]
        return counts

    def score_and_count(self, X: Any, outcome: Outcome) -> tuple[Array, Floats]:
        """Return the totals of prepared rows, and a row of counts for each label of `outcome`."""
        table = self._frozen.model.read(X)
        totals = self._frozen.model.totals(table)
        columns = [bin_codes(totals, self._cuts), *self._to_slots(table, None)]
        pairs = zip(columns, self._trained, strict=True)
        counts = [count_codes(codes, len(labels) - 1, outcome) for codes, (_, labels, _) in pairs]
        return totals, np.concatenate(counts).T

    def compare(self, counts: Floats, size: float | None = None) -> dict[str, list[Any]]:
        """Return the columns of `drift`. The counts are worth `size` independent rows."""
        if not counts.any():
            raise InputError("The table has no rows, so there is nothing to compare.")
        now = np.split(counts, np.cumsum([len(own) for *_, own in self._trained[:-1]], dtype=int))
        pairs = zip(self._trained, now, strict=True)
        rows = [_compare(name, labels, old, new, size) for (name, labels, old), new in pairs]
        return {key: [row[key] for row in rows] for key in rows[0]}


def _compare(
    name: str, labels: list[str], before: Floats, after: Floats, size: float | None
) -> dict[str, Any]:
    # The index is the information value of telling new rows from old ones.
    table = np.column_stack([before, after])
    parts = bin_evidence(table, table.sum(axis=0))[1][:, 0]
    index, moved = max(float(parts.sum()), 0.0), int(parts.argmax())
    shift = next(word for least, word in _SHIFTS if index >= least)
    # With no shift, the index is chi-square times 1 / n + 1 / m (Yurdakul and Naranjo).
    freedom = max(np.count_nonzero(before + after) - 1, 1)
    chance = chdtri(freedom, _FALSE_ALARMS) * (1 / before.sum() + 1 / (size or after.sum()))
    return {
        "column": name,
        "psi": index,
        "shift": shift if shift == "small" or index > chance else "unclear",
        "most_moved_bin": labels[moved],
        "share_before": float(before[moved] / before.sum()),
        "share_now": float(after[moved] / after.sum()),
    }
