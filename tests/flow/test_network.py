from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import coarsely
from benchmarks import network_accuracy, systems
from coarsely import CoarselyWarning, InformationNetwork, InputError, LimitError
from coarsely.flow.embedding import Term
from coarsely.flow.forecast import Forecaster
from coarsely.flow.lagged import Design, Fit, Lagged, curves


def fit(series, **options):
    return InformationNetwork(random_state=0, **options).fit(series)


def links(series, **options):
    return {(edge.source, edge.target, edge.lag) for edge in fit(series, **options).edges_}


@pytest.mark.parametrize(
    ("make", "estimator", "least"),
    [
        (systems.mute, "auto", 1.0),
        (lambda rng: systems.random_network(rng, "linear", 6), "discrete", 0.9),
        (lambda rng: systems.random_network(rng, "logistic"), "auto", 0.95),
        (lambda rng: systems.sparse_var(rng, 1000), "auto", 0.85),
        (lambda rng: systems.lorenz96(rng, 500, 40), "auto", 0.85),
    ],
)
def test_known_networks_are_found(make, estimator, least):
    series, true = make(np.random.default_rng(0))
    found = {link[:2] for link in links(series, estimator=estimator)}
    assert len(found & set(true)) >= least * max(len(found), len(true))


@pytest.mark.parametrize("estimator", ["auto", "discrete", "gaussian", "ksg"])
def test_a_chain_and_a_common_driver_add_no_links(rng, estimator):
    series = rng.normal(size=(300 if estimator == "ksg" else 4000, 4))
    for source, target, lag, weight in [(0, 1, 1, 2), (1, 2, 1, -2), (0, 3, 2, 2)]:
        series[lag:, target] += weight * series[:-lag, source]
    edges = fit(series, estimator=estimator, max_lag=2, alpha=0.02, n_surrogates=99).edges_
    found = {(edge.source, edge.target, edge.lag, edge.sign) for edge in edges}
    assert found == {(0, 1, 1, 1), (1, 2, 1, -1), (0, 3, 2, 1)}
    assert {edge.measure for edge in edges} == {estimator.replace("auto", "gaussian")}


def test_edges_say_what_found_them(rng):
    series = rng.normal(size=(3000, 4))
    series[1:, 1] -= series[:-1, 0]
    series[2:, 2] += series[:-2, 0] ** 2
    series[3:, 3] *= np.exp(series[:-3, 0] / 2)
    edges = {edge.target: edge for edge in fit(series).edges_}
    described = {target: (e.source, e.lag, e.measure, e.sign) for target, e in edges.items()}
    assert described == {
        1: (0, 1, "gaussian", -1),
        2: (0, 2, "nonlinear", 0),
        3: (0, 3, "spread", 0),
    }
    assert edges[1].transfer_entropy == pytest.approx(np.log(2) / 2, abs=0.03)


def test_an_exact_copy_is_found_in_50_rows():
    for seed in range(5):
        series = np.random.default_rng(seed).normal(size=(50, 3))
        series[1:, 1] = series[:-1, 0]
        assert (0, 1, 1) in links(series)


def test_a_source_that_informs_only_beside_another(rng):
    series = rng.random((3000, 3)) < [0.5, 0.2, 0.05]
    series[2:, 2] ^= series[1:-1, 0] ^ series[:-2, 1]
    assert links(series) == {(0, 2, 1), (1, 2, 2)}
    assert links(np.where(series, "on", "off"), quantize=False) == {(0, 2, 1), (1, 2, 2)}


@pytest.mark.parametrize(
    "design",
    [
        "noise, 30 rows",
        "lognormal, 300 rows",
        "a monthly pattern, 480 rows",
        "a cycle of 29.53 in 1,000 rows",
        "shifts of level, 1,000 rows",
        "shared volatility, 1,000 rows",
        "working days, given",
        "noise on a slope, 500 rows",
        "a panel, 40 x 30 rows",
    ],
)
def test_independent_series_stay_unlinked(rng, design):
    make, given = network_accuracy.DESIGNS[design], 5 if design.endswith("given") else None
    assert sum(len(links(make(rng, lambda x: x), given=given)) for _ in range(6)) <= 2


def test_few_surrogates_keep_the_level(rng):
    options = {"estimator": "discrete", "alpha": 0.05, "n_surrogates": 39}
    found = [links(rng.normal(size=(500, 5)), **options) for _ in range(20)]
    assert sum(len({target for _, target, _ in each}) for each in found) <= 9  # of 100


@pytest.mark.parametrize("estimator", ["auto", "discrete", "gaussian"])
def test_a_given_cause_explains_a_link_away(rng, estimator):
    cause = rng.integers(3, size=2001)
    frame = pl.DataFrame(rng.normal(size=(2000, 2)), ["x", "y"]).with_columns(
        pl.col("x") + 2 * cause[1:], pl.col("y") + 2 * cause[:-1], z=np.array([*"abc"])[cause[1:]]
    )
    assert links(frame.drop("z"), estimator=estimator) == {("x", "y", 1)}
    assert links(frame, estimator=estimator, given="z") == set()


@pytest.mark.parametrize("estimator", ["auto", "discrete"])
@pytest.mark.parametrize("surrogates", ["shift", "trials"])
def test_trials_gaps_and_awkward_columns(coupled, estimator, surrogates):
    series = np.column_stack([coupled, np.ones(3000)])
    series[::97, 2], series[5, 0], series[9, 1] = np.nan, np.inf, -1e300
    options = {"max_lag": 2, "estimator": estimator, "surrogates": surrogates}
    assert links(series.reshape(20, 150, 4), **options) == {(0, 1, 1)}


def test_gaps_in_one_series_cost_the_others_nothing(coupled):
    coupled[::3, 2] = np.nan
    assert links(coupled) == {(0, 1, 1)}


def test_a_sensor_code_is_named_and_makes_no_links(rng):
    series = 50 + 10 * systems.autoregressive(rng, 2000, 0.5, 4)
    broken = systems.filtered(rng.normal(size=2000), 0.9) > 2.5
    for j in range(4):
        series[np.roll(broken, j), j] = -200
    with pytest.warns(CoarselyWarning, match="-200 recurs"):
        assert links(series) == set()


def test_near_misses_and_floors(coupled, rng):
    (edge,) = fit(coupled, estimator="discrete").edges_
    assert (edge.p_value, edge.p_text) == (0.004, "≤ 0.004")
    weak = rng.normal(size=(500, 2))
    weak[1:, 1] += 0.2 * weak[:-1, 0]
    network = fit(weak, alpha=1e-12)
    assert network.table().is_empty()
    assert network.table(near_misses=True)["source", "target", "lag"].row(0) == (0, 1, 1)


@pytest.mark.parametrize("estimator", ["auto", "discrete"])
def test_threads_change_nothing(rng, estimator):
    series, _ = systems.random_network(rng, "linear", 5, 24_000 if estimator == "auto" else 3000)
    one, two = (fit(series, estimator=estimator, n_jobs=n).edges_ for n in (1, 2))
    assert one == two != []


def test_names_reach_networkx_and_the_file(coupled, tmp_path):
    frame = pd.DataFrame(coupled, columns=[*"xyz"]).assign(when=pd.date_range("2000", periods=3000))
    network = fit(frame)
    graph = network.to_networkx()
    assert list(graph.nodes) == ["x", "y", "z"]
    assert graph["x"]["y"][1]["transfer_entropy"] == network.edges_[0]["transfer_entropy"] > 0.1
    coarsely.save(network, tmp_path / "network.json")
    assert vars(coarsely.load(tmp_path / "network.json")) == vars(network)


def test_a_file_of_version_1_keeps_its_edges():
    network = coarsely.load(Path(__file__).with_name("network_version_1.json"))
    (edge,) = network.edges_
    assert (edge.source, edge.target, edge.lag, edge.p_value) == ("x", "y", 1, 0.004)
    assert edge.effective_transfer_entropy == 0.21131726784856594
    assert (network.estimator, edge.measure, network.series_) == ("discrete", "discrete", [*"xyz"])


def test_refusals(coupled):
    for options, error, message in [
        ({"n_surrogates": 99, "estimator": "discrete"}, InputError, "at least 199"),
        ({"alpha": 1e-320, "estimator": "ksg"}, LimitError, "Raise alpha"),
        ({"max_lag": 10**6}, LimitError, "max_lag"),
        ({"quantize": True}, InputError, "quantize"),
        ({"season": 2000}, InputError, "season"),
        ({"surrogates": "trials"}, InputError, "several trials"),
        ({"given": [0, 1]}, InputError, "two series"),
    ]:
        with pytest.raises(error, match=message):
            links(coupled, **options)
    for rows, message in [(5, "one window spans 6"), (12, "9 complete windows")]:
        with pytest.raises(InputError, match=message):
            links(coupled[:rows])


def test_warnings_of_the_search_on_bins(coupled):
    with pytest.warns(CoarselyWarning, match="undersampled"):
        fit(coupled[:100], estimator="discrete")
    coupled[::10, 2] = np.nan
    with pytest.warns(CoarselyWarning, match="Only 40%.*Column 2"):
        links(coupled, estimator="discrete")


def test_gains_equal_those_of_plain_least_squares(rng):
    shapes = np.stack([curves(row) for row in rng.normal(size=(3, 5000))], axis=1)
    lagged, used = Lagged(shapes, 3), (np.arange(5000) >= 3) & (rng.random(5000) < 0.8)
    design = Design(lagged, shapes[0, 0], used, used.sum())
    design.multiply_by(4)  # series 1 at lag 2
    start = Fit(design, [*design.fix(np.ones(5000)), 0, 20])

    def rss(*more):
        columns = [np.ones(5000), np.roll(shapes[0, 0], 1), np.roll(shapes[2, 0], 3), *more]
        return np.linalg.lstsq(np.transpose(columns)[used], shapes[0, 0][used])[1].item()

    lags = [np.roll(shapes[0, 2], lag) for lag in (1, 2, 3)]
    product = lags[0] * np.roll(shapes[0, 1], 2)
    assert start.rss == pytest.approx(rss())
    gains = start.gains(np.array([7, design.partners[4] + 6]))
    assert gains == pytest.approx([rss() - rss(lags[1]), rss() - rss(product)])
    runs = start.run_gains(np.array([2]))[:, 0, 2]
    assert runs == pytest.approx([rss() - rss(*lags), rss() - rss(sum(lags))], rel=1e-4)


def test_the_forecast_recovers_a_sum(rng):
    a, b, c = rng.uniform(-1, 1, size=(3, 5001))
    terms = [Term(j, 1) for j in range(3)]
    forecaster = Forecaster(2 * a + np.abs(b), dict(zip(terms, (a, b, c), strict=True)))
    assert np.corrcoef(forecaster.forecast(terms), 2 * a + np.abs(b))[0, 1] > 0.999
    assert np.corrcoef(forecaster.forecast(terms[:1]), a)[0, 1] > 0.999
