"""A `Dataset` whose parts are the partitions of a Dask DataFrame. Only small tables travel."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from coarsely.core.types import Floats
from coarsely.counts.cuts import distinct_values, quantile_boundaries, quantile_cuts, short_decimals
from coarsely.counts.dataset import Dataset
from coarsely.data.rows import Part

_FIRST_CELLS, _ZOOM = 1024, 256


class ClusterDataset(Dataset):
    def exact_quantiles(self, n_bins: int) -> dict[int, Floats]:
        """Find the cuts that a global sort would, by counting ever finer cells around each."""
        ranges, found = self.ranges(), {}
        grids = self.map_sample(partial(quantile_cuts, n_bins=_FIRST_CELLS), self.numeric)
        while grids:
            survey = partial(_survey_cells, grids=grids, specials=self.specials, ranges=ranges)
            finer = {}
            for j, cells in self.parts.reduce(survey, _combine_cells).items():
                weights, lows, highs = cells[:, cells[0] > 0]
                opening = quantile_boundaries(weights.copy(), n_bins)
                beside = np.union1d(opening - 1, opening) if len(opening) else range(len(weights))
                mixed = [i for i in beside if lows[i] < highs[i] and n_bins > 1]
                steps = np.linspace(0, 1, _ZOOM)[1:]
                if mixed:
                    zoom = [lows[i] * (1 - steps) + highs[i] * steps for i in mixed]
                    finer[j] = np.union1d(grids[j], np.concatenate(zoom))
                found[j] = short_decimals(highs[opening - 1], lows[opening])
            grids = finer
        return found


def _survey_cells(
    part: Part, grids: dict[int, Floats], specials: Sequence[Floats], ranges: Floats
) -> dict[int, Floats]:
    """Return each cell's weight, lowest value and highest value, as three rows."""
    found = {}
    for j, cuts in grids.items():
        column = part.table.numbers.column(j)
        beyond = np.isinf(column) & ~np.isin(column, specials[j])
        column = np.where(beyond, column.clip(*ranges[:, j]), column)
        values, weights = distinct_values(column, part.outcome.weights, specials[j])
        ends = np.concatenate([[0], np.searchsorted(values, cuts), [len(values)]])
        filled = np.flatnonzero(np.diff(ends))
        found[j] = np.repeat([[0], [np.inf], [-np.inf]], len(cuts) + 1, axis=1)
        starts, lasts = ends[filled], ends[filled + 1] - 1
        found[j][:, filled] = np.add.reduceat(weights, starts), values[starts], values[lasts]
    return found


def _combine_cells(first: dict[int, Floats], second: dict[int, Floats]) -> dict[int, Floats]:
    return {
        j: np.array([a[0] + b[0], np.minimum(a[1], b[1]), np.maximum(a[2], b[2])])
        for j, a in first.items()
        for b in [second[j]]
    }
