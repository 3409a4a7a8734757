"""From the fine bins of the search to the few that a card's lines tell apart."""

from dataclasses import replace

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins
from coarsely.core.types import Flags, Ints


def join_alike(bins: ColumnBins, conditions: Flags) -> ColumnBins:
    """Join the bins that no condition tells apart. `conditions` has a row of slots for each."""
    joined: ColumnBins
    others = len(bins.counts) - bins.n_bins
    if isinstance(bins, NumberBins):
        differs = np.diff(conditions[:, : bins.n_bins]).any(axis=0)
        edges = bins.edges[np.concatenate([[True], differs, [True]])]
        joined = replace(bins, edges=edges, counts=np.zeros((len(edges) - 1 + others, 2)))
    else:
        groups: dict[bytes, tuple[str, ...]] = {}
        for group, meets in zip(bins.groups[: bins.other], conditions.T, strict=False):
            groups[meets.tobytes()] = groups.get(meets.tobytes(), ()) + group
        counts = np.zeros((len(groups) + 1 + others, 2))
        joined = CategoryBins(
            (*groups.values(), ()), len(groups), bins.specials, counts, bins.order
        )
    np.add.at(joined.counts, _slots_within(bins, joined), bins.counts)
    return joined


def _slots_within(fine: ColumnBins, joined: ColumnBins) -> Ints:
    """Return the slot of `joined` that holds each slot of `fine`."""
    if isinstance(fine, NumberBins) and isinstance(joined, NumberBins):
        ordinary = np.searchsorted(joined.cuts, np.append(-np.inf, fine.cuts), side="right")
    else:
        assert isinstance(fine, CategoryBins) and isinstance(joined, CategoryBins)
        ordinary = np.array([joined.slot_of[g[0]] if g else joined.other for g in fine.groups])
    return np.append(ordinary, np.arange(joined.n_bins, len(joined.counts)))
