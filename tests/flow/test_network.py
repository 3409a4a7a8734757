import numpy as np
import pytest

from benchmarks import systems
from coarsely import CoarselyWarning, InformationNetwork, InputError, LimitError
from coarsely.flow.embedding import Term
from coarsely.flow.forecast import Forecaster
from coarsely.flow.trends import steadying_changes


def links(series, **options):
    edges = InformationNetwork(random_state=0, **options).fit(series).edges_
    return {(edge.source, edge.target, edge.lag) for edge in edges}


@pytest.mark.parametrize("name", ["linear", "logistic", "MuTE"])
def test_known_networks_are_found(name):
    n_right = n_found = n_true = 0
    for rng in map(np.random.default_rng, range(2)):
        series, true = systems.mute(rng) if name == "MuTE" else systems.random_network(rng, name)
        found = {link[:2] for link in links(series)}
        n_right += len(found & set(true))
        n_found, n_true = n_found + len(found), n_true + len(true)
    assert n_right / n_found >= (0.8 if name == "MuTE" else 0.95)
    assert n_right / n_true >= 0.95


def test_a_chain_and_a_common_driver_add_no_links(rng):
    series = rng.normal(size=(4000, 4))
    for source, target, lag in [(0, 1, 1), (1, 2, 2), (0, 3, 4)]:
        series[lag:, target] += 2 * series[:-lag, source]
    assert links(series) == {(0, 1, 1), (1, 2, 2), (0, 3, 4)}


def test_a_source_that_informs_only_beside_another(rng):
    series = rng.random((3000, 3)) < [0.5, 0.2, 0.05]
    series[2:, 2] ^= series[1:-1, 0] ^ series[:-2, 1]
    assert links(series) == {(0, 2, 1), (1, 2, 2)}
    assert links(np.where(series, "on", "off"), quantize=False) == {(0, 2, 1), (1, 2, 2)}


def test_independent_series_stay_unlinked(rng):
    found = [links(systems.autoregressive(rng, 2000, 0.9, 5)) for _ in range(10)]
    assert sum(map(len, found)) <= 2


@pytest.mark.parametrize("surrogates", ["shift", "trials"])
def test_trials_gaps_and_awkward_columns(coupled, surrogates):
    series = np.column_stack([coupled, np.ones(3000)])
    series[::97, 2], series[5, 0], series[9, 1] = np.nan, np.inf, -1e300
    found = links(series.reshape(20, 150, 4), max_lag=2, alpha=0.05, surrogates=surrogates)
    assert found == {(0, 1, 1)}


def test_threads_change_nothing(rng):
    series, _ = systems.random_network(rng, "linear", 6, 3000)
    one, two = (InformationNetwork(random_state=3, n_jobs=n).fit(series).edges_ for n in (1, 2))
    assert one == two != []


def test_edges_carry_names_into_networkx(coupled, make_frame):
    frame = make_frame(dict(zip("xyz", coupled.T, strict=True)))
    network = InformationNetwork(random_state=0).fit(frame)
    (edge,) = network.edges_
    assert edge["source"] == "x" and edge.p_value == 0.004
    graph = network.to_networkx()
    assert list(graph.nodes) == ["x", "y", "z"]
    assert graph["x"]["y"][1]["transfer_entropy"] == edge.transfer_entropy > 0.1


def test_refusals(coupled):
    for options, error, message in [
        ({"n_surrogates": 99}, InputError, "at least 199"),
        ({"alpha": 1e-320}, LimitError, "Raise alpha"),
        ({"max_lag": 10**6}, LimitError, "max_lag"),
        ({"quantize": True}, InputError, "quantize"),
    ]:
        with pytest.raises(error, match=message):
            links(coupled, **options)
    with pytest.raises(InputError, match="two series"):
        links(coupled[:, 0])
    with pytest.raises(InputError, match="one window spans 6"):
        links(coupled[:5])


def test_warnings(coupled):
    with pytest.warns(CoarselyWarning, match="differences or log returns"):
        links(coupled.cumsum(axis=0))
    with pytest.warns(CoarselyWarning, match="undersampled"):
        links(coupled[:100])
    coupled[::10, 2] = np.nan
    with pytest.warns(CoarselyWarning, match="Only 40%.*Column 2"):
        links(coupled)


def test_the_forecast_recovers_a_sum(rng):
    a, b, c = rng.uniform(-1, 1, size=(3, 5001))
    terms = [Term(j, 1) for j in range(3)]
    forecaster = Forecaster(2 * a + np.abs(b), dict(zip(terms, (a, b, c), strict=True)))
    assert np.corrcoef(forecaster.forecast(terms), 2 * a + np.abs(b))[0, 1] > 0.999
    assert np.corrcoef(forecaster.forecast(terms[:1]), a)[0, 1] > 0.999


def test_each_trend_gets_its_change(rng):
    noise, time = rng.normal(size=2000), np.linspace(0, 1, 2000)
    for series, changes in [
        (noise, []),
        (systems.filtered(noise, 0.9), []),
        (np.sin(200 * time), []),
        (noise.cumsum(), ["difference"]),
        (20 + 10 * time + noise, ["difference"]),
        (np.exp(0.02 * noise.cumsum() + 3 * time), ["log-return"]),
        (noise.cumsum().cumsum(), ["difference", "difference"]),
    ]:
        assert steadying_changes([series]) == changes
