"""Let special values share a bin, and missing values join another."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from coarsely.binning.bins import CategoryBins, ColumnBins, pooled_counts
from coarsely.core.checks import check_choice, refuse
from coarsely.core.errors import InputError
from coarsely.core.types import Name
from coarsely.data.categories import level_text
from coarsely.data.events import choose_event
from coarsely.data.levels import Levels
from coarsely.data.outcome import Target
from coarsely.data.precision import at_both_widths
from coarsely.data.schema import Schema
from coarsely.data.specials import SpecialValues, as_number, special_groups

MissingRule: TypeAlias = Literal["nearest", "riskiest", "largest"]
MergeMissing: TypeAlias = MissingRule | dict[Name, Any] | None

MISSING_RULES = get_args(MissingRule)


def with_shared_bins(
    columns: Mapping[int, ColumnBins],
    schema: Schema,
    target: Target,
    special_values: SpecialValues,
    merge_missing: MergeMissing,
) -> dict[int, ColumnBins]:
    """Join each group of special values, and then put the missing values where they should go."""
    if isinstance(merge_missing, Mapping):
        places = {schema.position(name): place for name, place in merge_missing.items()}
    else:
        check_choice("merge_missing", merge_missing, [None, *MISSING_RULES])
        places = dict.fromkeys(columns, merge_missing)
    groups, shared = special_groups(schema, special_values), {}
    for j, bins in columns.items():
        if groups[j]:
            bins = _with_groups(bins, groups[j])
        if places.get(j) is not None:
            host = _host_of_missing(bins, schema.names[j], target, places[j])
            bins = replace(bins, joined=(*bins.joined, (len(bins.counts) - 1, host)))
        shared[j] = bins
    return shared


def _with_groups(bins: ColumnBins, groups: Sequence[Sequence[Any]]) -> ColumnBins:
    slots = [sorted({_special_slot(bins, value) for value in group} - {-1}) for group in groups]
    if len(set().union(*slots)) < sum(map(len, slots)):
        refuse("special_values", "a list with each value in one group at most", groups)
    return replace(bins, joined=tuple((slot, own[0]) for own in slots for slot in own[1:]))


def _special_slot(bins: ColumnBins, value: Any) -> int:
    """Return -1 for a value that is not one of this column's special values."""
    if isinstance(bins, CategoryBins):
        matches = np.array([level == level_text(value) for level in bins.specials], bool)
    else:
        number = as_number(value, bins.kind)
        matches = bins.specials == number
        if number is not None and not matches.any():
            matches = np.isin(bins.specials, at_both_widths(np.array([number])))
    return bins.n_bins + int(matches.argmax()) if matches.any() else -1


def _host_of_missing(bins: ColumnBins, name: Name, target: Target, place: Any) -> int:
    if not (isinstance(place, str) and place in MISSING_RULES):
        slot = _slot_of_value(bins, name, place)
        return dict(bins.joined).get(slot, slot)
    counts = pooled_counts(bins)
    sizes = target.weights(counts)
    filled = np.flatnonzero(sizes[: bins.n_bins])
    if place == "largest" or not len(filled):
        return int(sizes[: bins.n_bins].argmax())
    if target.task == "none" or (place == "riskiest" and target.n_columns > 2):
        needed = "a target" if place == "nearest" else "a target of two classes or of numbers"
        raise InputError(f"merge_missing={place!r} needs {needed}. Pass one, or use 'largest'.")
    rates = counts[filled] / sizes[filled, None]
    if place == "riskiest":
        # Of bad and good, the label that sorts last is not the risk.
        is_pair = len(labels := target.classes.tolist()) == 2
        event = choose_event(labels, None, lambda: (1, 1)).position if is_pair else 1
        return int(filled[rates[:, event].argmax()])
    # If training had no missing value, the best guess at its rate is that of all rows.
    own = (
        counts[-1] / sizes[-1]
        if sizes[-1]
        else bins.counts.sum(axis=0) / target.weights(bins.counts).sum()
    )
    return int(filled[np.abs(rates - own).sum(axis=1).argmin()])


def _slot_of_value(bins: ColumnBins, name: Name, value: Any) -> int:
    if (special := _special_slot(bins, value)) >= 0:
        return special
    if isinstance(bins, CategoryBins):
        slot = bins.slot_of.get(Levels(tuple(bins.slot_of)).read([level_text(value)])[0] or "")
    else:
        number = as_number(value, "number" if bins.kind == "boolean" else bins.kind)
        known = number is not None and not np.isnan(number)
        slot = int(np.searchsorted(bins.cuts, number or 0.0, side="right")) if known else None
    if slot is None:
        allowed = f"one of {', '.join(map(repr, MISSING_RULES))}, or a common value of the column"
        refuse(f"merge_missing[{name!r}]", allowed, value)
    return slot
