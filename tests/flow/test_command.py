import io
import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import sync_playwright

import coarsely
from benchmarks import systems
from coarsely.app.main import run
from coarsely.plots.style import isolated

BROWSER_OPTIONS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def flow(capsys, tmp_path, monkeypatch):
    """Run the command on a frame. Return its links, or else its status, and its notes."""
    monkeypatch.chdir(tmp_path)

    def flow(frame, *options):
        frame.write_csv("series.csv")
        status = run(["flow", "series.csv", "--format", "csv", *options])
        out, err = capsys.readouterr()
        return status or pl.read_csv(io.StringIO(out))["source", "target", "lag"].rows(), err

    return flow


@pytest.fixture
def frame(coupled):
    return pl.DataFrame(coupled[:1000], ["x", "y", "z"])


def days(n):
    return pl.Series("when", np.arange(n).astype("M8[D]"))


def test_a_date_and_a_time_of_day_order_the_rows(flow, frame):
    hours = pl.Series(np.arange(1000).astype("M8[h]").astype("M8[us]"))
    timed = frame.with_columns(Date=hours.dt.date(), Time=hours.dt.strftime("%H:%M:%S"))
    newest_day_first = timed.sort("Date", descending=True, maintain_order=True)
    assert flow(newest_day_first)[0] == flow(frame)[0] != []


def test_a_stretch_longer_than_the_series_is_refused(flow, frame):
    status, message = flow(frame, "--rolling", "1001")
    assert status == 2 and "--rolling" in message and "1,000 steps" in message


def test_times_and_indices_are_not_series(flow, frame, rng):
    extra = {
        "n": np.arange(1000),
        "elapsed_ms": rng.integers(0, 9, 1000).cumsum(),
        "month": np.arange(1000) % 12 + 1,
        "time": rng.random(1000),  # a measured duration
        "note": rng.integers(50, size=1000).astype(str).astype(object) + "a",
    }
    links, notes = flow(
        frame.with_columns(days(1000), **{k: pl.Series(v.tolist()) for k, v in extra.items()})
    )
    assert links == [("x", "y", 1)]
    assert "'when', 'n', 'elapsed_ms', 'month': a time, an index" in notes
    assert "among 4 series" in notes


def test_rows_are_put_in_time_order(flow, frame):
    dated = frame.with_columns(days(1000))
    for rows in (dated.reverse(), dated.sample(fraction=1, shuffle=True, seed=0)):
        assert flow(rows)[0] == [("x", "y", 1)]


def test_stacked_recordings_need_their_column(flow, frame):
    stacked = frame.with_columns(
        days(500).append(days(500)), site=pl.Series(["a", "b"] * 500).sort()
    )
    status, message = flow(stacked.drop("site"))
    assert status == 2 and "--trial" in message
    assert "'site' as a trial" in flow(stacked)[1]
    links, notes = flow(stacked, "--trial", "site", "--column", "X", "--column", "y")
    assert links == [("x", "y", 1)] and "2 series, in 990 windows" in notes


def test_trends_make_no_links_and_hide_none(flow, frame, rng):
    slopes = pl.DataFrame(rng.normal(size=(2000, 4)) + np.linspace(20, 24, 2000)[:, None])
    assert flow(slopes)[0] == []
    assert flow(slopes, "--transform", "none")[0]
    prices = frame.select((pl.all() * 0.02 + 0.004).cum_sum().exp())
    links, notes = flow(prices)
    assert links == [("x", "y", 1)] and "Took log returns of 'x', 'y', 'z'" in notes


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--transform", "log-return"], "log returns need positive values"),
        (["--column", "x"], "at least two series"),
        (["--column", "x", "--column", "y", "--drop", "x"], "--drop"),
        (["--out", "series.csv"], "would replace an input"),
        (["--season", "daily"], "--season"),
        (["--series", "x"], "--value"),
        (["--max-lag", "1000"], "one window spans"),
    ],
)
def test_bad_input(flow, frame, options, message):
    status, notes = flow(frame, *options)
    assert status == 2 and message in notes


def test_a_long_table_with_every_option(flow, frame, tmp_path):
    long = frame.with_columns(days(1000)).unpivot(index="when", variable_name="ticker")
    options = (
        "--series ticker --value value --given z --season 7 --estimator gaussian --rolling 300"
    )
    links, notes = flow(long, *options.split(), "--n-surrogates", "199", "--save", "network.json")
    assert links[0] == ("x", "y", 1) and "cycles of 7 steps" in notes
    assert "Scans of single links" in (tmp_path / "flow.html").read_text()
    network = coarsely.load(tmp_path / "network.json")
    assert (network.series_, network.edges_[0].p_text) == (["x", "y"], "≤ 0.005")


def test_no_two_links_share_a_place_in_a_large_figure(rng):
    series, true = systems.random_network(rng, "linear", 12, 3000)
    network = coarsely.InformationNetwork().fit(series)
    figure = coarsely.plot(network)
    _, dots, heads, *_ = figure.data
    names = [int(name) for name in figure.layout.yaxis.ticktext]
    drawn = set()
    for x, y, symbol in zip(heads.x, heads.y, heads.marker.symbol, strict=True):
        rows = [row for lane, row in zip(dots.x, dots.y, strict=True) if lane == x]
        down = symbol == "triangle-down"
        start = max(r for r in rows if r < y) if down else min(r for r in rows if r > y)
        drawn.add((names[int(start)], names[int(y)]))
    assert drawn == {(edge.source, edge.target) for edge in network.edges_} <= set(true)


def test_right_to_left_names_are_isolated():
    assert isolated("67 <= לחץ 2 < 100") == "67 <= \u2067לחץ 2\u2069 < 100"
    assert isolated("ضغط الدم → نبض") == "\u2067ضغط الدم\u2069 → \u2067نبض\u2069"
    assert isolated("größe\u202e → x") == "größe → x"


def test_figures_hold_the_results(coupled):
    estimator = coarsely.DiscreteTransferEntropy(0, 1, c=3, n_surrogates=19).fit(coupled)
    for scan in (coarsely.bin_sensitivity, coarsely.delay_scan):
        result = scan(estimator, coupled, [2, 3])
        bars, null = coarsely.plot(result).data
        assert (bars.x, bars.y, null.y) == ((2, 3), (*result.values,), (*result.null_levels,))
    dots = coarsely.plot(coarsely.transfer_entropy_matrix(coupled, c=3, random_state=0)).data[1]
    assert (dots.y, dots.x) == ((0,), (1,))
    assert coarsely.plot(estimator).layout.shapes[0].x0 == estimator.transfer_entropy_


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_draws_offline_and_names_stay_text(flow, frame, tmp_path):
    name = "</script><b>x</b> & '^%{y}$"
    assert flow(frame.rename({"x": name, "z": "*"}))[0] == [(name, "y", 1)]
    requests, complaints = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_OPTIONS
        )
        page = browser.new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message))
        page.on("pageerror", lambda error: complaints.append(error))
        page.goto((tmp_path / "flow.html").as_uri())
        page.wait_for_selector(".barlayer .point")
        assert page.locator(".js-plotly-plot").count() == 3
        assert page.locator("td bdi").first.text_content() == name
        assert name in page.locator(".ytick").all_text_contents()
    assert (requests, complaints) == ([(tmp_path / "flow.html").as_uri()], [])
