"""The passes over rows, against the bin rule applied to one value at a time."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coarsely.core.kernels import frozen
from coarsely.counts.byte_codes import binned, finite_range, offset_codes
from coarsely.counts.grid import Grid, bin_codes, count_bins, count_codes, encode_bins, split_table
from coarsely.counts.ranges import column_ranges
from coarsely.data.numbers import Block, Numbers
from coarsely.data.outcome import Outcome
from tests.counts import twins

# Each side of every size at which a kernel changes its way of working.
CUT_COUNTS = [0, 1, 2, 3, 4, 5, 9, 31, 32, 33, 34, 63, 64, 65, 127, 128, 257]
ROW_COUNTS = [1, 2, 7, 100, 1023, 1024, 1025, 2100]
LAYOUTS = {
    "rows": np.ascontiguousarray,
    "columns": np.asfortranarray,
    "strided": lambda matrix: np.repeat(matrix[::-1], 2, axis=1)[::-1, ::2],
}
KINDS = ["plain", "weights", "labels", "weighted labels", "amounts", "weighted amounts"]
seeds = st.integers(0, 2**32 - 1)


class Case:
    """A table whose values lie on its cuts, next to them, between them and beyond them.

    Weights and amounts are quarters, so their sums are exact in any order.
    """

    def __init__(self, seed, cut_counts, n_rows, dtype=np.float64, layout="rows"):
        self.chance = chance = np.random.default_rng(seed)
        marks = np.arange(-300, 300) / (10 if np.dtype(dtype).kind == "f" else 2)
        self.cuts = [np.sort(chance.choice(marks, n, replace=False)) for n in cut_counts]
        self.specials = [
            np.unique(chance.choice([-999.0, 0.0, *cuts[:1]], chance.integers(3)))
            for cuts in self.cuts
        ]
        columns = []
        for cuts in self.cuts:
            pools = [marks, [*cuts, 0, -999]]
            if np.dtype(dtype).kind == "f":
                beside = [*np.nextafter(cuts, -np.inf), *np.nextafter(cuts, np.inf), -0.0]
                pools += [beside, [np.nan, np.inf, -np.inf][: chance.integers(1, 4)]]
            drawn = [chance.choice(pool, n_rows) for pool in pools]
            columns.append(np.choose(chance.integers(len(pools), size=n_rows), drawn))
        self.matrix = LAYOUTS[layout](np.column_stack(columns).astype(dtype))
        self.grid, self.n_rows = Grid.of(self.cuts, self.specials), n_rows
        self.numbers = Numbers.of(self.matrix)

    def values(self, j):
        return self.matrix[:, j].tolist()

    def slots(self, j):
        cuts, specials = self.cuts[j].tolist(), self.specials[j].tolist()
        read = twins.as_printed if self.matrix.dtype == np.float32 else float
        known = {v: twins.slot(read(v), cuts, specials) for v in set(self.values(j)) if v == v}
        missing = twins.slot(math.nan, cuts, specials)
        return [known.get(value, missing) for value in self.values(j)]

    def n_slots(self, j):
        return len(self.cuts[j]) + len(self.specials[j]) + 2

    def quarters(self, least=0):
        return frozen(self.chance.integers(least, 9, self.n_rows) / 4, np.float64)

    def outcome(self, kind):
        """Return an outcome, and what each row should add to its slot."""
        weights = self.quarters() if "weight" in kind else None
        each = [1.0] * self.n_rows if weights is None else weights.tolist()
        if "labels" in kind:
            n_classes = int(self.chance.choice([2, 3, 7]))
            labels = frozen(self.chance.integers(n_classes, size=self.n_rows), np.int32)
            pairs = zip(each, labels.tolist(), strict=True)
            added = [[w * (label == c) for c in range(n_classes)] for w, label in pairs]
            return Outcome(n_classes, labels, weights), added
        if "amounts" in kind:
            amounts = self.quarters(-8)
            added = [[w, w * amount] for w, amount in zip(each, amounts.tolist(), strict=True)]
            return Outcome(2, None, weights, amounts), added
        return Outcome(weights=weights), [[w] for w in each]


cases = st.builds(
    Case,
    seeds,
    st.lists(st.sampled_from(CUT_COUNTS), min_size=1, max_size=3),
    st.sampled_from(ROW_COUNTS),
    st.sampled_from([np.float64, np.float32, np.int16]),
    st.sampled_from(list(LAYOUTS)),
)


def check_counts(case, kind, n_jobs=None):
    outcome, added = case.outcome(kind)
    tables = split_table(count_bins(case.numbers, case.grid, outcome, n_jobs), case.grid)
    assert len(tables) == len(case.cuts)
    for j, table in enumerate(tables):
        assert table.tolist() == twins.tally(case.slots(j), case.n_slots(j), added)


def check_encoding(case, dtype, n_jobs=None):
    lookups = [case.chance.integers(256, size=case.n_slots(j)) for j in range(len(case.cuts))]
    places = case.chance.permutation(len(lookups))
    out = np.zeros((len(lookups), case.n_rows), dtype)
    encode_bins(case.numbers, case.grid, np.concatenate(lookups).astype(dtype), out, places, n_jobs)
    for j, lookup in enumerate(lookups):
        assert out[places[j]].tolist() == lookup[case.slots(j)].tolist()


def check_ranges(case, weighted, specials, n_jobs=None):
    weights = case.quarters() if weighted else None
    lists = case.specials if specials else [np.empty(0)] * len(case.cuts)
    found = column_ranges(case.numbers, Grid.of([np.empty(0)] * len(lists), lists), weights, n_jobs)
    each = weights.tolist() if weighted else [1] * case.n_rows
    expected = [twins.extremes(case.values(j), each, own.tolist()) for j, own in enumerate(lists)]
    assert found.T.tolist() == expected


@given(cases, st.sampled_from(KINDS))
def test_counts(case, kind):
    check_counts(case, kind)


@given(cases, st.sampled_from([np.int32, np.float64, np.uint8]))
def test_encoding(case, dtype):
    check_encoding(case, dtype)


@given(cases, st.booleans(), st.booleans())
def test_ranges(case, weighted, specials):
    check_ranges(case, weighted, specials)


@pytest.mark.parametrize("kind", KINDS)
def test_every_number_of_cuts_with_every_outcome(kind):
    case = Case(0, CUT_COUNTS, 1100)
    check_counts(case, kind)
    check_encoding(case, np.int32)


@pytest.mark.parametrize(
    ("cut_counts", "n_rows", "layout"),
    [([9, 40], 260_000, "columns"), ([3, 33] * 130, 2000, "rows")],
    ids=["tall", "wide"],
)
def test_tables_of_several_tiles_on_threads(cut_counts, n_rows, layout):
    case = Case(0, cut_counts, n_rows, layout=layout)
    check_counts(case, "weighted labels", n_jobs=2)
    check_encoding(case, np.int32, n_jobs=2)
    check_ranges(case, weighted=True, specials=True, n_jobs=2)


def test_columns_in_blocks_of_any_order_and_columns_left_out():
    case = Case(0, [2, 40, 5, 9], 300)
    blocks = [
        Block(case.matrix, np.array([3, 0]), np.array([3, 0])),
        Block(case.matrix[:, 1:3], np.array([0, 1]), np.array([1, 2])),
    ]
    case.numbers = Numbers(blocks, case.n_rows)
    check_counts(case, "labels")
    check_encoding(case, np.float64)
    check_ranges(case, weighted=False, specials=False)
    table = count_bins(case.numbers.only([0, 2]), case.grid, Outcome(), None)
    assert [part.sum() for part in split_table(table, case.grid)] == [300, 0, 300, 0]


@given(cases)
def test_sums_of_values_are_counted_from_the_first_cut(case):
    weights = case.quarters()
    table = count_bins(case.numbers, case.grid, Outcome(2, weights=weights), None, sum_values=True)
    for j, part in enumerate(split_table(table, case.grid)):
        origin = case.cuts[j][0] if len(case.cuts[j]) else 0
        pairs = zip(weights.tolist(), case.values(j), strict=True)
        added = [[w, w * (value - origin) if math.isfinite(value) else 0] for w, value in pairs]
        expected = twins.tally(case.slots(j), case.n_slots(j), added)
        np.testing.assert_allclose(part, expected, rtol=1e-9, atol=1e-9)


@given(cases, st.sampled_from(KINDS), st.integers(0, 300))
def test_coded_columns_count_missing_last(case, kind, n_levels):
    codes = case.chance.integers(-1, n_levels, case.n_rows)
    outcome, added = case.outcome(kind)
    slots = [n_levels if code < 0 else code for code in codes.tolist()]
    assert count_codes(codes, n_levels, outcome).tolist() == twins.tally(slots, n_levels + 1, added)


@given(cases)
def test_one_column_is_coded_alike_in_words_and_in_bytes(case):
    values, cuts = frozen(case.matrix[:, 0], np.float64), case.cuts[0]
    expected = [twins.code(value, cuts.tolist()) for value in values.tolist()]
    assert bin_codes(values, cuts).tolist() == expected
    codes, radix = binned(values, cuts)
    assert (codes.tolist(), radix) == (expected, len(cuts) + 1)
    assert list(finite_range(values)) == twins.extremes(values.tolist(), [1] * len(values), [])


@given(seeds, st.sampled_from([0, 5, -3, 10**9]), st.integers(1, 100), st.booleans())
def test_close_whole_numbers_keep_their_distances(seed, low, spread, floats):
    values = np.random.default_rng(seed).integers(low, low + spread, 1500)
    values[-1] = low - 1  # lower than the first rows suggest
    if floats:
        values = np.append(values, np.nan)
    codes, radix = offset_codes(values)
    assert len(set((values - codes)[:1500].tolist())) == 1
    assert 0 <= codes[:1500].min() <= codes.max() < radix
    assert codes[1500:].tolist() == [-1] * floats


@pytest.mark.parametrize("last", [128, -200, 2**40, 0.5, np.inf])
def test_far_or_fractional_numbers_are_not_coded_by_distance(last):
    assert offset_codes(np.array([0, 1] * 1000 + [last])) is None
