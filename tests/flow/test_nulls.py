"""What the surrogates keep, and quick forms of the study of levels and power."""

import numpy as np
import pytest

import coarsely
from benchmarks import flow_accuracy, systems
from coarsely import GaussianTransferEntropy, InputError, rolling_scan, transfer_entropy_matrix
from coarsely.counts.states import Factor
from coarsely.flow.embedding import Windows
from coarsely.flow.significance import Significance, p_text
from coarsely.flow.steadiness import Rhythm, common_period, drifts
from coarsely.flow.surrogates import Surrogates


def donors_of(windows, surrogates, rhythm, strata=None):
    starts, tapes, _ = surrogates.draw(windows, rhythm, strata)
    lanes = [(tape.donors(), np.arange(tape.n_lanes)[tape.kept]) for tape in tapes]
    return np.array([donors[starts + lane] for donors, kept in lanes for lane in kept])


@pytest.mark.parametrize("kind", ["shift", "trials"])
@pytest.mark.parametrize("rhythm", [Rhythm(), Rhythm(7), Rhythm(1, True), Rhythm(100)], ids=str)
@pytest.mark.parametrize("n_strata", [0, 3])
def test_surrogates_are_permutations_that_keep_what_they_should(rng, kind, rhythm, n_strata):
    rows = np.flatnonzero(rng.random(1000) < 0.95)
    windows = Windows(rows, np.array([400, 1, 299, 300]), 0)
    strata = Factor(rng.integers(3, size=len(rows)), 3) if n_strata else None
    donors = donors_of(windows, Surrogates(40, 0, kind), rhythm, strata)
    assert donors.shape == (40, len(rows)) and (np.sort(donors) == np.arange(len(rows))).all()
    kept = [strata.codes] if n_strata else []
    if kind == "trials":
        kept.append(windows.times)
    else:
        kept += [windows.times % rhythm.period, np.arange(4).repeat(windows.per_trial)]
        assert len(np.unique(donors, axis=0)) == 40
        assert (np.abs(donors - np.arange(len(rows))).max() < 12) == rhythm.drifts
    assert all((labels[donors] == labels).all() for labels in kept)


def test_a_long_source_keeps_its_order_and_moves_far():
    windows = Windows(np.arange(5, 5005), np.array([5005]), 5)
    donors = donors_of(windows, Surrogates(999, 0), Rhythm())
    assert (np.diff(donors) != 1).sum(axis=1).max() <= 3
    assert np.abs(donors - np.arange(5000)).min() > 5


def test_drifts_are_told_from_memory(rng):
    steady = [drifts(systems.autoregressive(rng, 1000, a, 1)[:, 0]) for a in [0, 0.5, 0.95] * 30]
    assert sum(steady) <= 5
    noise, late = rng.normal(size=1000), np.arange(1000) > 400
    assert drifts(noise + late) and drifts(noise * (1 + late))
    assert not drifts(noise * (1 + late), in_volatility=False)


def test_a_period_holds_its_cycles_whole():
    assert [common_period(cycles, 2000) for cycles in ([], [24, 7], [10.5])] == [1, 168, 21]


@pytest.mark.parametrize(
    ("design", "family"),
    [
        ("AR(1), a = 0.98", "discrete"),
        ("X copies Z, and all have memory", "discrete"),
        ("10 delays, 19 surrogates", "discrete"),
        ("Shared cycle of 12, 480 rows", "discrete"),
        ("Shared volatility", "discrete"),
        ("Self entropy, ordinal", "discrete"),
        ("100 rows, a = 0.9", "gaussian"),
        ("Z moves both, a = 0.5", "gaussian"),
        ("Shared working days", "gaussian"),
        ("50 rows, a = 0.5", "ksg"),
    ],
)
def test_the_level_holds(monkeypatch, design, family):
    monkeypatch.setitem(flow_accuracy.FAMILIES["discrete"][1], "n_surrogates", 39)
    monkeypatch.setattr(coarsely.flow.measures.gaussian, "_FALLBACK_SURROGATES", 39)
    p_values = flow_accuracy.p_values(design, family, 0, 100)
    assert (p_values <= 0.05).mean() <= 0.11 and (p_values <= 0.5).mean() > 0.25


@pytest.mark.parametrize("design", ["X copies Z", "Shared cycle of 24", "Shared shifts of level"])
def test_links_are_found_beside_a_tie_a_cycle_or_a_drift(design):
    assert (flow_accuracy.p_values(design, "discrete", 1, 10) <= 0.05).sum() >= 9


def test_an_estimate_is_standardised_as_its_surrogates_are(rng):
    """Whichever of 20 columns is called the estimate, its p-value is its rank among them."""
    table = rng.chisquare(2, size=(30, 20))
    tests = [Significance(table[:, i], np.delete(table, i, 1)).p_values.min() for i in range(20)]
    np.testing.assert_allclose(np.sort(tests), np.arange(1, 21) / 20)


def test_a_p_at_its_floor_prints_as_a_bound():
    texts = [p_text(0.005, 199), p_text(0.01, 199), p_text(0.005, 0), p_text(0.0, 0)]
    assert texts == ["p ≤ 0.005", "p = 0.01", "p = 0.005", "p ≤ 1e-300"]


@pytest.mark.parametrize("estimator", ["discrete", "gaussian", "ksg"])
def test_an_exact_copy_is_significant_among_many_pairs(rng, estimator):
    series = rng.normal(size=(100, 4 if estimator == "ksg" else 10))
    series[1:, 3] = series[:-1, 1]
    options = {"n_surrogates": 19} if estimator == "ksg" else {"c": 3}
    matrix = transfer_entropy_matrix(series, estimator=estimator, random_state=0, **options)
    assert np.argwhere(matrix.adjusted_p_values <= 0.01).tolist() == [[1, 3]]


def test_a_rolling_scan_finds_when_a_link_is_there(rng, make_frame):
    x, y = rng.normal(size=(2, 3000))
    y[1000:1200] += x[999:1199]
    x[2000:2300] = np.nan
    model = GaussianTransferEntropy("x", "y", random_state=0)
    scan = rolling_scan(model, make_frame({"x": x, "y": y}), 200, 200)
    assert scan.starts[scan.adjusted_p_values <= 0.01].tolist() == [1000]
    assert scan.starts[np.isnan(scan.values)].tolist() == [2000]
    alone = model.fit(make_frame({"x": x[999:1200], "y": y[999:1200]}))
    assert scan.values[5] == pytest.approx(alone.transfer_entropy_)
    assert np.asarray(scan.table()["stop"])[:2].tolist() == [200, 400]
    assert coarsely.plot(scan).data[2].x == (1100,)


def test_a_rolling_scan_pools_trials(rng):
    trials = rng.normal(size=(40, 60, 2))
    trials[:, 40:50, 1] += trials[:, 39:49, 0]
    model = GaussianTransferEntropy(0, 1, surrogates="trials", random_state=0)
    scan = rolling_scan(model, trials, 10, 10)
    assert scan.starts[scan.adjusted_p_values <= 0.01].tolist() == [40]
    for options, message in [({"window": 61}, "at most the length"), ({"step": 0}, "step")]:
        with pytest.raises(InputError, match=message):
            rolling_scan(model, trials, **options)
