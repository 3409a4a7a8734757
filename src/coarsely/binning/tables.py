"""The statistics of fitted bins, as named columns."""

from typing import Any

import numpy as np

from coarsely.binning.bins import ColumnBins, pooled_counts, slot_codes
from coarsely.core.types import Flags, Floats
from coarsely.counts.evidence import bin_evidence
from coarsely.data.outcome import Target


def evidence(bins: ColumnBins, target: Target) -> tuple[Floats, Floats]:
    """Return each slot's WoE and IV, with a column per class if there are more than two.

    For a continuous target they are the bin's mean less the overall mean, and the variance that
    this explains. An empty slot has 0 for both. Slots that share a bin have its WoE, and the first
    has its IV.
    """
    counts, totals = pooled_counts(bins), bins.counts.sum(axis=0)
    if target.task == "classes":
        woe, value = bin_evidence(np.array(counts), totals)
    else:
        weights, sums = counts.T
        shifts = np.nan_to_num(_ratio(sums, weights) - totals[1] / totals[0])
        woe, value = shifts[:, None], (shifts**2 * weights / totals[0])[:, None]
    for slot, _ in bins.joined:
        value[slot] = 0
    return woe, value


def slots_in_use(bins: ColumnBins) -> Flags:
    """Mark the first slot of each bin, unless it is special, other or missing and has no rows."""
    used = np.asarray(pooled_counts(bins).any(axis=1))
    for slot, _ in bins.joined:
        used[slot] = False
    used[: bins.n_bins] |= bins.kind != "category" or np.array(list(map(bool, bins.groups)))
    return used


def bin_table(bins: ColumnBins, target: Target) -> dict[str, Any]:
    counts = pooled_counts(bins)
    weights = target.weights(counts)
    columns: dict[str, Any] = {
        "code": slot_codes(bins),
        "bin": np.array(bins.labels(), object),
        "count": _whole(weights),
        "share": weights / target.weights(bins.counts).sum(),
    }
    if target.task != "none":
        woe, value = evidence(bins, target)
        if target.task == "continuous":
            columns |= {"mean": _ratio(counts[:, 1], weights), "woe": woe[:, 0]}
        elif target.n_columns == 2:
            columns |= {"events": _whole(counts[:, 1]), "event_rate": _ratio(counts[:, 1], weights)}
            columns["woe"] = woe[:, 0]
        else:
            for c, label in enumerate(target.classes.tolist()):
                columns |= {
                    f"rate_{label}": _ratio(counts[:, c], weights),
                    f"woe_{label}": woe[:, c],
                }
        columns["iv"] = value.sum(axis=1)
    used = slots_in_use(bins)
    return {name: values[used].tolist() for name, values in columns.items()}


def summary_row(bins: ColumnBins, target: Target) -> dict[str, Any]:
    weights = target.weights(bins.counts)
    row = {
        "kind": bins.kind,
        "bins": int(slots_in_use(bins)[: bins.n_bins].sum()),
        "missing_share": float(weights[-1] / weights.sum()),
    }
    if target.task != "none":
        row["iv"] = float(evidence(bins, target)[1].sum())
    return row


def _ratio(sums: Floats, weights: Floats) -> Floats:
    return sums / np.where(weights > 0, weights, np.nan)


def _whole(counts: Floats) -> Any:
    return counts.astype(np.int64) if (counts == np.round(counts)).all() else counts
