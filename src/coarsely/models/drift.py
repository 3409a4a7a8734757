"""How far new rows are from the training rows, from the counts that a model holds."""

from typing import Any

import numpy as np

from coarsely.binning.bins import interval_labels
from coarsely.core.errors import InputError
from coarsely.core.frames import library_of, result_frame
from coarsely.core.types import Floats, Ints
from coarsely.counts.cuts import quantile_boundaries
from coarsely.counts.evidence import bin_evidence
from coarsely.counts.grid import Outcome, count_codes
from coarsely.models.card_model import CardModel

_SCORE_BANDS = 10
_SHIFTS = [(0.25, "large"), (0.1, "moderate"), (0, "small")]


def drift(model: CardModel, X: Any) -> Any:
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
    if not isinstance(model, CardModel):
        raise InputError(
            f"A {type(model).__name__} holds no training counts. Drift takes a Scorecard or a "
            "TableCalf."
        )
    codes = model.bin_codes(X)
    if not codes.shape[1]:
        raise InputError("The table has no rows, so there is nothing to compare.")
    card, trained = model.card_, np.sum(model.total_counts_, axis=0)
    cuts = model.totals_[quantile_boundaries(trained, _SCORE_BANDS)]

    def in_bands(totals: Ints, weights: Floats | None) -> Floats:
        return (
            np.bincount(np.searchsorted(cuts, totals, side="right"), weights, len(cuts) + 1) * 1.0
        )

    before, after = in_bands(model.totals_, trained), in_bands(model.points(X), None)
    rows = [_compare("(score)", interval_labels(cuts * 1.0, "number"), before, after)]
    for (j, bins), column in zip(card.bins.items(), codes, strict=True):
        now = count_codes(column, len(bins.counts) - 1, Outcome())[:, 0]
        rows.append(
            _compare(str(card.schema.names[j]), bins.labels(), bins.counts.sum(axis=1), now)
        )
    return result_frame({key: [row[key] for row in rows] for key in rows[0]}, library_of(X))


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
