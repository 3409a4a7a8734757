"""Make every column categorical, without looking at how it goes with the target."""

from dataclasses import dataclass

from coarsely.binning.bins import interval_labels, value_text
from coarsely.core.types import Array, Floats, Kind
from coarsely.counts.cuts import Distinct, quantile_cuts
from coarsely.counts.dataset import Dataset
from coarsely.counts.identifiers import names_rows, running_numbers

MOST_LEVELS = 20
"""A numeric column with more distinct values than this is cut at quantiles."""

_MOST_BINS = 10
_LEAST_EXPECTED = 5


@dataclass(frozen=True)
class LevelCounts:
    """One column's count table: a row for each level, and a last row for missing."""

    table: Floats
    kind: Kind
    values: Array | None
    """Each level's text or number, or None if the levels are intervals."""
    cuts: Floats | None = None
    is_identifier: bool = False
    order: tuple[str, ...] = ()

    def in_order(self, table: Floats) -> Floats | None:
        """Return the rows of a table like this one by rising value, if the values have an order."""
        if self.kind != "category":
            return table[:-1]
        places = {level: i for i, level in enumerate(self.labels()[:-1])}
        return table[[places[level] for level in self.order]] if self.order else None

    def labels(self) -> list[str]:
        if self.values is None:
            assert self.cuts is not None
            return [*interval_labels(self.cuts, self.kind), "(missing)"]
        if self.kind == "category":
            return [*self.values, "(missing)"]
        named = [value_text(value, self.kind) for value in self.values] or ["(none)"]
        return [*named, "(missing)"]


def count_levels(data: Dataset, smallest_class: float) -> list[LevelCounts]:
    """Count each column by class. Few enough quantiles are used to expect 5 rows in each cell."""
    n_bins = max(2, min(_MOST_BINS, int(smallest_class // _LEAST_EXPECTED)))

    def cut(column: Distinct) -> tuple[Floats | None, Floats]:
        n_values = len(column.values)
        # A value or two to each row is a measurement too, however short the table.
        if n_values <= MOST_LEVELS and (n_values <= 3 or column.weights.sum() > 2 * n_values):
            return column.values, quantile_cuts(column, MOST_LEVELS)
        return None, quantile_cuts(column, n_bins)

    kinds = data.schema.kinds
    found, texts = data.survey(cut, range(len(kinds)), {})
    keys = running_numbers(data, range(len(kinds)))
    tables = data.count({j: cuts for j, (_, cuts) in found.items()})
    levels = {j: LevelCounts(table, kinds[j], *found[j], j in keys) for j, table in tables.items()}
    for j, (names, table, order, rows) in texts.items():
        is_identifier = j in keys or names_rows(rows[:-1])
        levels[j] = LevelCounts(table, "category", names, None, is_identifier, order)
    return [levels[j] for j in range(len(kinds))]
