from itertools import permutations

import numpy as np
import pytest

from coarsely import (
    DiscreteSelfEntropy,
    DiscreteTransferEntropy,
    InputError,
    bin_sensitivity,
    delay_scan,
    transfer_entropy_matrix,
)
from coarsely.counts.states import Factor
from coarsely.flow.measures.lanes import SortedWindows
from coarsely.flow.surrogates import Tape
from tests.flow import twins


def fitted(series, n_surrogates=199, **options):
    options = {"random_state": 0, "n_surrogates": n_surrogates} | options
    return DiscreteTransferEntropy(0, 1, **options).fit(series)


def distance(values, allowed):
    """How far the worst of the values is from being one of those allowed."""
    return np.abs(np.subtract.outer(values, allowed)).min(axis=1).max()


@pytest.mark.parametrize(("n_given", "radix"), [(1, 1), (1, 2), (2, 5), (200, 3), (3, 300)])
def test_every_lane_equals_a_direct_count(rng, n_given, radix):
    n_rows, n_lanes = 1203, 37
    given, present = (rng.integers(size, size=n_rows, dtype=np.int32) for size in (n_given, 2))
    tape = rng.integers(radix, size=n_rows + n_lanes, dtype=np.int32)
    tape[rng.random(len(tape)) < 0.5] = 0  # a count that overflows a byte
    starts = rng.permutation(n_rows)
    windows = SortedWindows(Factor(given, n_given), Factor(present, 2))
    expected = [twins.information(given, tape[starts + k], present) for k in range(n_lanes)]
    lanes = Tape(lambda: np.arange(len(tape)), n_lanes)
    found = windows.along(lanes, starts[windows.order], [Factor(tape, radix)])
    np.testing.assert_allclose(found[0], expected, atol=1e-11)


def test_trials_are_exchanged_where_both_have_a_window(rng):
    long, short = rng.integers(3, size=(60, 2)), rng.integers(3, size=(40, 2))
    swapped = [long.copy(), short.copy()]
    swapped[0][:39, 0], swapped[1][:39, 0] = short[:39, 0], long[:39, 0]
    allowed = [
        twins.transfer_entropy([t.tolist() for t in pair], [0], [1])
        for pair in ([long, short], swapped)
    ]
    null = fitted([long, short], quantize=False, surrogates="trials").null_distribution_
    assert max(distance(null, allowed), distance(allowed, null)) < 1e-12


def test_whole_trials_are_exchanged_in_every_order(rng):
    trials = rng.integers(3, size=(3, 30, 2))
    allowed = [
        twins.transfer_entropy(np.dstack([trials[order, :, 0], trials[:, :, 1]]).tolist(), [0], [1])
        for order in permutations(range(3))
    ]
    null = fitted(trials, quantize=False, surrogates="trials").null_distribution_
    assert max(distance(null, allowed), distance(allowed, null)) < 1e-12


def test_exchanging_trials_allows_for_a_shared_stimulus(rng):
    stimulus = rng.normal(size=101)
    trials = rng.normal(size=(30, 100, 2)) + np.column_stack([stimulus[1:], stimulus[:-1]])
    assert fitted(trials, c=3).p_value_ == 0.005
    assert fitted(trials, c=3, surrogates="trials").p_value_ > 0.05
    trials[:, 1:, 1] += 0.5 * trials[:, :-1, 0]
    assert fitted(trials, c=3, surrogates="trials").p_value_ == 0.005


def test_a_constant_driver_has_p_of_one(coupled):
    coupled[:, 0] = 2.5
    model = fitted(coupled)
    assert (model.transfer_entropy_, model.effective_transfer_entropy_, model.p_value_) == (0, 0, 1)


@pytest.mark.parametrize(
    "model",
    [
        DiscreteTransferEntropy(0, 1, n_surrogates=600),
        DiscreteTransferEntropy(0, 1, n_surrogates=20, surrogates="trials"),
        DiscreteSelfEntropy(0, n_surrogates=20),
    ],
    ids=["shift", "trials", "self"],
)
def test_the_seed_alone_settles_the_null(rng, model):
    trials = rng.normal(size=(8, 15_000, 2))
    nulls = [
        model.set_params(random_state=seed, n_jobs=n_jobs).fit(trials).null_distribution_
        for seed, n_jobs in [(1, 1), (1, 2), (2, 2)]
    ]
    assert nulls[0].tolist() == nulls[1].tolist() != nulls[2].tolist()


def test_self_entropy_shuffles_within_trials_and_around_gaps():
    trials = [np.array([[0], [0], [np.nan], [1], [1]]), np.array([[2], [2], [2]])]
    model = DiscreteSelfEntropy(0, quantize=False, n_surrogates=99, random_state=0).fit(trials)
    allowed = [
        twins.information([0] * 4, [a, c, 2, 2], [b, d, 2, 2])
        for a, b, c, d in [(0, 0, 1, 1), (0, 1, 0, 1), (0, 1, 1, 0)]
    ]
    null = model.null_distribution_
    assert max(distance(null, allowed), distance(allowed, null)) < 1e-12


@pytest.mark.parametrize("quantize", [True, "ordinal"])
def test_self_entropy_finds_memory(rng, quantize):
    walk = rng.normal(size=3000).cumsum()
    model = DiscreteSelfEntropy(0, c=3, quantize=quantize, n_surrogates=99, random_state=0).fit(
        walk
    )
    assert model.p_value_ == 0.01
    assert model.effective_self_entropy_ == model.self_entropy_ - model.null_distribution_.mean()


def test_bin_sensitivity_repeats_the_fit(coupled):
    estimator = DiscreteTransferEntropy(0, 1, random_state=0)
    result = bin_sensitivity(estimator, coupled, [3, 12])
    fits = [fitted(coupled, c=c) for c in (3, 12)]
    assert result.values.tolist() == [fit.transfer_entropy_ for fit in fits]
    assert result.effective_values.tolist() == [fit.effective_transfer_entropy_ for fit in fits]
    assert result.null_levels.tolist() == [np.sort(fit.null_distribution_)[-10] for fit in fits]
    assert result.table()["undersampled"].to_list() == [False, True]
    assert not hasattr(estimator, "transfer_entropy_")
    with pytest.raises(InputError, match="no bins to vary"):
        bin_sensitivity(estimator.set_params(quantize=False), coupled, [3])


def test_delay_scan_measures_all_delays_on_the_same_windows(rng):
    series = rng.integers(3, size=(1500, 2))
    series[4::2, 1] = series[:-4:2, 0]
    estimator = DiscreteTransferEntropy(0, 1, quantize=False, random_state=0)
    scan = delay_scan(estimator, series, range(1, 7))
    expected = [
        twins.transfer_entropy([series[6 - d :].tolist()], [0], [1], delay=d) for d in range(1, 7)
    ]
    np.testing.assert_allclose(scan.values, expected, atol=1e-12)
    assert (scan.best_delay, scan.p_value) == (4, 0.005)
    assert (scan.values > scan.null_levels).tolist() == (scan.p_values <= 0.05).tolist()
    assert scan.table().filter(scan.p_values <= 0.05)["delay"].to_list() == [4]
    for delays in ([], [0], 3, range(10**12)):
        with pytest.raises(InputError, match="delays"):
            delay_scan(estimator, series, delays)


def test_rounding_is_not_evidence(rng):
    """A rotation by whole cycles leaves a cycle as it was."""
    for _ in range(10):
        series = np.column_stack([np.arange(601) % 3, rng.integers(3, size=601)])
        scan = delay_scan(DiscreteTransferEntropy(0, 1, quantize=False, season=3), series, [1, 2])
        assert scan.p_value == fitted(series, quantize=False, season=3).p_value_ == 1


def test_the_matrix_has_sources_in_rows(coupled, make_frame):
    coupled[7, 2] = np.nan
    frame = make_frame(dict(zip("xyz", coupled.T, strict=True)))
    matrix = transfer_entropy_matrix(frame, c=4, random_state=0)
    for i, j in [(0, 1), (1, 0), (2, 1)]:
        fit = fitted(coupled[:, [i, j]], matrix.n_surrogates[i, j], c=4)
        assert (matrix.values[i, j], matrix.p_values[i, j]) == (fit.transfer_entropy_, fit.p_value_)
    assert matrix.adjusted_p_values[0, 1] <= 0.01
    assert np.isnan(matrix.values.diagonal()).all()
    assert type(matrix.table()) is type(frame)


def test_a_pair_with_no_common_rows_is_blank(coupled):
    coupled[:1500, 0] = coupled[1499:, 2] = np.nan
    values = transfer_entropy_matrix(coupled, n_surrogates=0).values
    assert np.isnan(values[0, 2]) and np.isfinite(values[0, 1])
