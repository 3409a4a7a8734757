"""Find or take over the bins of a WoE scorecard, and code the rows by them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from coarsely.binning.base import Binner
from coarsely.binning.bins import CategoryBins, ColumnBins, NumberBins
from coarsely.binning.levels import unlisted_levels
from coarsely.core.errors import InputError
from coarsely.core.types import Floats
from coarsely.counts.codes import isolated_codes
from coarsely.counts.cuts import Distinct, quantile_cuts
from coarsely.counts.dataset import Dataset
from coarsely.counts.identifiers import names_rows, running_numbers
from coarsely.data.categories import level_text
from coarsely.data.schema import Schema, listing
from coarsely.data.specials import special_lists, stated_columns
from coarsely.models.card.coding import Coded, counted
from coarsely.models.card.joining import slots_within
from coarsely.models.woe.columns import WoeColumn
from coarsely.points.unknown import unknown_slots

_DECILES = 10
_FREEDOM_OF_A_CUT = 3
"""A cut that was searched for fits noise about as well as this many more fixed ones."""


class _Look(NamedTuple):
    """What a sample shows of a column of numbers."""

    deciles: Floats
    n_values: int
    codes: Floats
    is_flag: bool


def columns_with_bins(binner: Binner, schema: Schema) -> dict[int, ColumnBins]:
    """Match a fitted binner's columns to a table's: by name, or by position if either has none."""
    own, pairs = binner.schema_, zip(binner.schema_.names, binner.bins_.columns, strict=True)
    if own.named and schema.named:
        found = {schema.position(name): bins for name, bins in pairs if name in schema.names}
    else:
        found = dict(enumerate(binner.bins_.columns)) if len(own.names) == len(schema.names) else {}
    if not found:
        raise InputError(
            f"The bins are of the columns {listing(own.names)}, and the table has "
            f"{listing(schema.names)}. Give the bins of this table."
        )
    return found


def code_by_bins(
    data: Dataset,
    binner: Binner,
    wanted: Sequence[int],
    required: Collection[int],
    *,
    find_codes: bool,
    unlisted_alone: bool,
) -> tuple[dict[int, WoeColumn], Coded]:
    """Bin the `wanted` columns, less any identifier that is not `required`.

    The rows are coded more finely, at deciles too, so that drift shows also within a bin.

    Args:
        data: The rows, with the event as their second class.
        binner: If it is fitted, its bins are counted anew but not changed.
        wanted: The columns to bin.
        required: Those that stay, even if they look like identifiers.
        find_codes: Give values such as -9 bins of their own, where they look like codes.
        unlisted_alone: Part unlisted levels from a bin, also in a column that has an order.
    """
    schema, is_fitted = data.schema, binner.__sklearn_is_fitted__()
    specials = special_lists(schema, None if is_fitted else binner.special_values)
    identifiers = running_numbers(data, [j for j in wanted if j not in required])
    wanted = [j for j in wanted if j not in identifiers]
    named = {j: set(map(level_text, specials[j])) for j in wanted if schema.kinds[j] == "category"}
    looks, levels = data.survey(partial(_look, effect=data.weighting.design_effect), wanted, named)
    identifiers += [
        j for j, own in levels.items() if names_rows(own.rows[:-1]) and j not in required
    ]
    wanted = [j for j in wanted if j not in identifiers]

    if is_fitted:
        given = columns_with_bins(binner, schema)
        chosen = {j: _checked(given[j], schema, j) for j in wanted if j in given}
    else:
        chosen = binner.find_bins(_with_codes(data, binner, looks) if find_codes else data, wanted)

    fine, parts = counted(data, {j: _finer(bins, looks.get(j)) for j, bins in chosen.items()})
    effect, is_searched = data.weighting.design_effect, binner.method().choose is not None
    columns = {}
    for j, bins in chosen.items():
        if isinstance(bins, CategoryBins):
            bins = _with_rare_pool_alone(bins, fine[j], effect, always=unlisted_alone)
        places, counts = slots_within(fine[j], bins), np.zeros((len(bins.counts), 2))
        np.add.at(counts, places, fine[j].counts)
        freedom = _freedom(bins, looks.get(j)) if is_searched else 0
        columns[j] = WoeColumn(
            replace(bins, counts=counts), fine[j], places, data.target, effect, freedom
        )
    rare = {
        schema.names[j]: unlisted_levels(levels[j], bins)
        for j, bins in fine.items()
        if isinstance(bins, CategoryBins)
    }
    return columns, Coded(fine, identifiers, rare, parts, effect)


def _look(column: Distinct, effect: float) -> _Look:
    is_flag = len(column.values) == 2 and column.values.tolist() == [0, 1]
    return _Look(
        quantile_cuts(column, _DECILES), len(column.values), isolated_codes(column, effect), is_flag
    )


def _with_codes(data: Dataset, binner: Binner, looks: Mapping[int, _Look]) -> Dataset:
    """Make special the values that look like codes, and those of a 0/1 column with no direction."""
    schema, specials = data.schema, list(data.specials)
    stated, shapes = (
        stated_columns(schema, binner.special_values),
        binner.method().constraints.by_column,
    )
    for j, look in looks.items():
        if schema.kinds[j] != "number":
            continue
        if look.is_flag and shapes.get(schema.names[j]) not in ("increasing", "decreasing"):
            specials[j] = np.union1d(specials[j], [0.0, 1.0])
        elif len(look.codes) and j not in stated:
            specials[j] = look.codes
    return replace(data, specials=specials)


def _checked(bins: ColumnBins, schema: Schema, j: int) -> ColumnBins:
    if bins.kind != schema.kinds[j]:
        raise InputError(
            f"Column {schema.names[j]!r} was binned as a {bins.kind}, but here it is a "
            f"{schema.kinds[j]}. Convert it, or bin this table."
        )
    return bins


def _finer(bins: ColumnBins, look: _Look | None) -> ColumnBins:
    """Add the deciles to the cuts, or give the unlisted levels a slot of their own."""
    if isinstance(bins, CategoryBins):
        groups = (*filter(None, bins.groups), ())
        counts = np.zeros((len(groups) + len(bins.specials) + 1, 2))
        return CategoryBins(groups, len(groups) - 1, bins.specials, counts, bins.order)
    assert look is not None
    low, high = bins.edges[[0, -1]]
    inner = look.deciles[(low < look.deciles) & (look.deciles <= high)]
    edges = np.concatenate([[low], np.union1d(bins.cuts, inner), [high]])
    return NumberBins(
        bins.kind, edges, bins.specials, np.zeros((len(edges) + len(bins.specials), 2))
    )


def _with_rare_pool_alone(
    bins: CategoryBins, fine: ColumnBins, effect: float, *, always: bool
) -> CategoryBins:
    """A handful of rows in rare levels must not decide what every new level earns.

    In an order they stay with neighbours of high risk, or the worst grade would score as average.
    """
    assert isinstance(fine, CategoryBins)
    if not (bins.groups[bins.other] and unknown_slots(fine, effect)[fine.other]):
        return bins
    own, every = fine.counts[fine.slot_of[bins.groups[bins.other][0]]], fine.counts.sum(axis=0)
    if bins.order and not always and own[1] * every[0] > own[0] * every[1]:
        return bins
    n = bins.n_bins
    joined = tuple((slot + 1, host + (host >= n)) for slot, host in bins.joined)
    counts = np.zeros((len(bins.counts) + 1, 2))
    return CategoryBins((*bins.groups, ()), n, bins.specials, counts, bins.order, joined)


def _freedom(bins: ColumnBins, look: _Look | None) -> int:
    """Return the degrees of freedom that the search used, beyond those of the bins it found."""
    if isinstance(bins, CategoryBins):
        n_bins = sum(map(bool, bins.groups))
        spare = sum(map(len, bins.groups)) - n_bins
        return min(spare, _FREEDOM_OF_A_CUT * (n_bins - 1)) if bins.order else spare
    assert look is not None
    return min(look.n_values - bins.n_bins, _FREEDOM_OF_A_CUT * len(bins.cuts))
