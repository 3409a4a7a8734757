"""Distinct values, quantile boundaries and short decimals."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from coarsely.counts.cuts import distinct_values, quantile_boundaries, short_decimals
from tests.counts import twins

many = settings(max_examples=200)
values = st.sampled_from([-math.inf, math.inf, math.nan, -0.0, -999.0, 5e-324]) | st.integers(-4, 4)
finite = st.floats(allow_nan=False, allow_infinity=False)


def boundaries(weights, n_bins):
    return quantile_boundaries(np.array(weights, float), n_bins).tolist()


def shortest(low, high):
    return short_decimals(np.array([low]), np.array([high])).item()


@many
@given(
    st.lists(st.tuples(values, st.sampled_from([0, 0.25, 1, 3])), max_size=30),
    st.lists(st.sampled_from([-999.0, 0.0, 4.0, math.inf]), unique=True).map(sorted),
    st.booleans(),
    st.sampled_from([np.float64, np.float32]),
)
def test_distinct_values(rows, specials, weighted, dtype):
    column = np.array([value for value, _ in rows], dtype)
    weights = np.array([weight if weighted else 1 for _, weight in rows], float)
    before = column.copy()
    found = distinct_values(column, weights if weighted else None, np.array(specials))
    expected = twins.distinct(column.tolist(), weights.tolist(), specials)
    assert list(zip(found.values.tolist(), found.weights.tolist(), strict=True)) == expected
    np.testing.assert_array_equal(column, before)


@pytest.mark.parametrize("n_values", [3, 300, 30_000])
def test_distinct_values_of_a_long_column(n_values):
    chance = np.random.default_rng(0)
    pool = [*chance.normal(size=n_values), np.nan, np.inf, -np.inf, -999]
    column = chance.choice(pool, 40_000)
    found = distinct_values(column, None, np.array([-999.0]))
    expected = twins.distinct(column.tolist(), [1] * len(column), [-999])
    assert np.column_stack(found).tolist() == list(map(list, expected))


@many
@given(st.integers(0, 2**32 - 1), st.integers(1, 12))
def test_light_values_are_cut_nearest_to_each_quantile(seed, n_bins):
    weights = np.random.default_rng(seed).integers(1, 4, 8 * n_bins).tolist()
    pairs = zip(boundaries(weights, n_bins), twins.even_boundaries(weights, n_bins), strict=True)
    assert all(found in nearest for found, nearest in pairs)


@many
@given(st.lists(st.sampled_from([0.125, 1, 1, 2, 30, 1000]), min_size=1), st.integers(1, 12))
def test_any_weights_give_rising_boundaries_and_use_every_bin(weights, n_bins):
    found = boundaries(weights, n_bins)
    assert all(start < stop for start, stop in pairwise([0, *found, len(weights)]))
    assert len(found) + 1 == min(n_bins, len(weights))
    assert boundaries([weight * 1024 for weight in weights], n_bins) == found


@many
@given(st.integers(8, 60), st.sets(st.integers(0, 7), min_size=1, max_size=3), st.integers(7, 12))
def test_heavy_values_stand_alone_when_there_are_bins_to_spare(n, heavy, n_bins):
    ends = {0, *boundaries([1000 if i in heavy else 1 for i in range(n)], n_bins), n}
    assert all({i, i + 1} <= ends for i in heavy)


@settings(max_examples=500)
@given(st.integers(-(10**7), 10**7), st.integers(1, 3000), st.integers(-12, 12))
def test_the_shortest_decimal_nearest_the_middle(start, width, exponent):
    low, high = (float(f"{end}e{exponent}") for end in (start, start + width))
    candidates, middle = twins.shortest_decimals(low, high), (low + high) / 2
    cut = shortest(low, high)
    assert cut in candidates
    assert abs(cut - middle) <= min(abs(c - middle) for c in candidates) + 1e-6 * (high - low)


@many
@given(finite, finite, st.booleans())
def test_a_cut_separates_any_two_floats(first, second, neighbours):
    low, high = sorted([first, math.nextafter(first, 0) if neighbours else second])
    assume(low < high)
    assert low < shortest(low, high) <= high
