"""From the fine bins of the search to the few that are kept beside a card."""

from dataclasses import replace

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins
from coarsely.core.types import Flags, Ints
from coarsely.counts.cuts import quantile_boundaries

_KEPT = 10
"""Deciles, or as many levels, stay apart. On a card's own few bins, drift could go unseen."""


def join_alike(bins: ColumnBins, conditions: Flags) -> ColumnBins:
    """Join the bins that no condition tells apart. `conditions` has a row of slots for each."""
    joined: ColumnBins
    others, sizes = len(bins.counts) - bins.n_bins, bins.counts[: bins.n_bins].sum(axis=1)
    if isinstance(bins, NumberBins):
        kept = np.count_nonzero(np.diff(conditions[:, : bins.n_bins]), axis=0) > 0
        filled = sizes.nonzero()[0]
        kept[filled[quantile_boundaries(sizes[filled], _KEPT)] - 1] = True
        edges = bins.edges[np.concatenate([[True], kept, [True]])]
        edges[[0, -1]] = np.fmin.reduce(edges), np.fmax.reduce(edges)
        joined = replace(bins, edges=edges, counts=np.zeros((len(edges) - 1 + others, 2)))
    else:
        commonest = set(np.argsort(-sizes[: bins.other], kind="stable")[:_KEPT].tolist())
        groups: dict[int | bytes, list[str]] = {}
        for slot, group in enumerate(bins.groups[: bins.other]):
            key = slot if slot in commonest else conditions[:, slot].tobytes()
            groups.setdefault(key, []).extend(group)
        counts = np.zeros((len(groups) + 1 + others, 2))
        listed = (*map(tuple, groups.values()), ())
        joined = replace(bins, groups=listed, other=len(groups), counts=counts)
    np.add.at(joined.counts, slots_within(bins, joined), bins.counts)
    return joined


def slots_within(fine: ColumnBins, joined: ColumnBins) -> Ints:
    """Return the slot of `joined` that holds each slot of `fine`."""
    if isinstance(fine, NumberBins) and isinstance(joined, NumberBins):
        ordinary = np.searchsorted(joined.cuts, np.append(-np.inf, fine.cuts), side="right")
    else:
        assert isinstance(fine, CategoryBins) and isinstance(joined, CategoryBins)
        ordinary = np.array([joined.slot_of[g[0]] if g else joined.other for g in fine.groups])
    return np.append(ordinary, np.arange(joined.n_bins, len(joined.counts)))
