import numpy as np
import pandas as pd
import polars as pl
import pytest

import coarsely
from benchmarks import systems
from coarsely import InformationNetwork, InputError, Recording
from coarsely.flow.seasons import find_cycles
from coarsely.flow.trends import steadying_changes, trend_of

N = 60
HOURS = pd.date_range("2021-03-27", periods=N, freq="h")
DAYS = pd.bdate_range("2020-01-01", periods=N + 1).delete(12)  # with a holiday
SUMMER = pd.date_range("1973-05-01", periods=N)
MONTHS = pd.period_range("2019-01", periods=N, freq="M")
QUARTERS = pd.period_range("2005Q1", periods=N, freq="Q")
TIMES = {
    "stamps": {"at": HOURS},
    "a zone": {"at": pd.date_range("2021-10-30", periods=N, freq="h", tz="Europe/London")},
    "days in a zone": {"at": pd.bdate_range("2021-03-01", periods=N, tz="Europe/London")},
    "text": {"at": HOURS.astype(str)},
    "day first": {"at": DAYS.strftime("%d/%m/%Y")},
    "date and time": {"Date": HOURS.date, "Time": HOURS.strftime("%H:%M:%S")},
    "date and am or pm": {"date": HOURS.date, "time": HOURS.strftime("%I %p")},
    "date and a workbook's time": {
        "Date": HOURS.normalize(),
        "Time": pd.Timestamp("1899-12-31") + (HOURS - HOURS.normalize()),
    },
    "year and M01": {"Year": MONTHS.year, "Period": MONTHS.strftime("M%m")},
    "fiscal years": {"fyear": 1950 + np.arange(N)},
    "date and hour": {"date": HOURS.normalize(), "hour": HOURS.hour},
    "yyyymmdd": {"datadate": DAYS.strftime("%Y%m%d").astype(int)},
    "yyyymm": {"ym": MONTHS.strftime("%Y%m").astype(int)},
    "periods": {"at": MONTHS},
    "month ends": {"at": MONTHS.to_timestamp(how="end").normalize()},
    "2019Q4": {"at": QUARTERS.astype(str)},
    "Q4 2019": {"at": QUARTERS.strftime("Q%q %Y")},
    "2019M01": {"at": MONTHS.strftime("%YM%m")},
    "weeks": {"at": pd.date_range("2020-06-01", periods=N, freq="7D").strftime("%G-W%V")},
    "year and month": {"Year": MONTHS.year, "Month": MONTHS.strftime("%b")},
    "year and quarter": {"year": QUARTERS.year, "quarter": QUARTERS.quarter},
    "month and day": {"Month": SUMMER.month, "Day": SUMMER.day},
    "years": {"year": 1950 + np.arange(N)},
    "seconds": {"time_s": np.arange(N) / 250},
    "durations": {"elapsed": HOURS - HOURS[0]},
    "steps": {"step": np.arange(N)},
    "epoch": {"timestamp": 1_600_000_000 + 60 * np.arange(N)},
}


def links(X, **options):
    return [(e.source, e.target, e.lag) for e in InformationNetwork(**options).fit(X).edges_]


@pytest.mark.parametrize("kind", TIMES)
def test_any_time_orders_the_rows(rng, kind):
    values = rng.normal(size=N)
    frame = pd.DataFrame({"x": values, **TIMES[kind]})
    for rows in (frame, frame[::-1], frame.sample(frac=1, random_state=0)):
        for table in (rows, rows.set_index(list(TIMES[kind]))):
            recording = Recording(table)
            assert recording.values(0).tolist() == values.tolist()
            assert recording.series_columns == [0]
    gapped = Recording(frame.drop(range(20, 60, 4))).values(0)
    assert np.isnan(gapped).sum() == 10 + (kind in ("day first", "yyyymmdd"))  # and the holiday


@pytest.mark.parametrize(
    "times",
    [
        1950 + np.arange(N),
        1_600_000_000 + 60 * np.arange(N),
        pd.period_range("1997-06", periods=N, freq="M").strftime("%b-%y"),
        pd.date_range("2021", periods=N, freq="min").strftime("%H:%M"),
    ],
)
def test_a_time_is_known_by_its_values(rng, times):
    frame = pd.DataFrame({"x": rng.normal(size=N), "Zeit": times})
    assert Recording(frame[::-1]).values(0).tolist() == frame["x"].tolist()


@pytest.mark.parametrize("decoy", ["year", "date", "T"])
def test_a_constant_date_or_a_temperature_does_not_hide_the_time(rng, decoy):
    decoys = {"year": 2020, "date": "2020-01-01", "T": rng.normal(size=N)}
    frame = pd.DataFrame({"x": rng.normal(size=N), decoy: decoys[decoy], "time": np.arange(N) / 10})
    assert Recording(frame[::-1]).values(0).tolist() == frame["x"].tolist()


def test_a_date_of_birth_is_not_the_time(rng):
    births = rng.permutation(pd.date_range("1950", periods=25, freq="100D")).repeat(20)
    visits, x = np.tile(np.arange(20), 25), rng.normal(size=500)
    frame = pd.DataFrame(
        {"x": x, "id": np.arange(500) // 20, "birth_date": births, "visit": visits}
    )
    with pytest.raises(InputError, match="--time visit alone"):
        Recording(frame)
    seen = frame.assign(
        visit_date=pd.Timestamp("2020") + pd.to_timedelta(visits + frame["id"], "D")
    )
    for recording in Recording(frame, time="visit"), Recording(seen):
        assert recording.lengths.tolist() == [20] * 25
        assert recording.values(0).tolist() == x.tolist()


def test_a_falling_population_is_no_time(rng):
    people = 1_400_000_000 - rng.integers(1e5, 1e6, N).cumsum()
    assert Recording(pd.DataFrame({"people": people})).values(0).tolist() == people.tolist()


def test_a_heart_rate_is_a_series_and_an_hour_is_not(rng):
    frame = pd.DataFrame({"x": rng.normal(size=N), "HR": rng.integers(55, 110, N)})
    assert Recording(frame).series_columns == [0, 1]
    assert Recording(frame.assign(HR=HOURS.hour)).series_columns == [0]


def test_a_given_price_explains_the_returns_that_follow_it(rng):
    market = rng.normal(0.002, 0.02, 1500)
    returns = np.c_[market, market, np.roll(market, 1)] + rng.normal(
        0, [0, 0.005, 0.005], (1500, 3)
    )
    prices = pd.DataFrame(np.exp(returns.cumsum(axis=0)), columns=["market", "quick", "slow"])
    assert links(prices[["quick", "slow"]])[0] == ("quick", "slow", 1)
    assert links(prices, given="market") == []


def test_a_code_of_one_series_can_be_a_value_of_another(rng):
    side, level = rng.choice([-1, 1], 600), rng.uniform(1, 3, 600)
    level[::20] = -1
    frame = pd.DataFrame({"side": side, "y": np.roll(side, 1) + rng.normal(size=600), "z": level})
    with pytest.warns(coarsely.CoarselyWarning, match="others in 'z', as"):
        assert links(frame) == [("side", "y", 1)]


def test_pairs_and_scans_follow_the_time(coupled):
    frame = pd.DataFrame(coupled, pd.date_range("2000", periods=3000), [*"xyz"]).drop("2001-01-01")
    backwards, spaced = frame[::-1], frame.asfreq("D").to_numpy()
    model = coarsely.DiscreteTransferEntropy(0, 1, c=3, local=True)
    expected = np.delete(model.fit(spaced).local_values_, 366)
    np.testing.assert_array_equal(model.fit(backwards).local_values_, expected[::-1])
    assert coarsely.delay_scan(model, backwards, [1, 2]).best_delay == 1
    signs = coarsely.DiscreteTransferEntropy(0, 1, quantize=False)
    value = signs.fit(np.sign(spaced)).transfer_entropy_
    assert signs.fit(np.sign(backwards).astype(int)).transfer_entropy_ == pytest.approx(value)
    matrix = coarsely.transfer_entropy_matrix(backwards.reset_index(), n_surrogates=0)
    assert matrix.names == ("x", "y", "z") and np.nanargmax(matrix.values) == 1


def test_absent_steps_keep_the_lag(rng):
    series = rng.normal(size=(2500, 2))
    series[2:, 1] += series[:-2, 0]
    series[:, 1] = systems.filtered(series[:, 1], 0.5)
    frame = pd.DataFrame(series, pd.date_range("2024", periods=2500, freq="s"))
    assert links(frame.sample(frac=0.6, random_state=0).sort_index()) == [(0, 1, 2)]


def test_closed_hours_long_breaks_and_uneven_times(rng):
    def read(times):
        return Recording(pd.DataFrame({"x": rng.normal(size=len(times))}, times))

    hours = pd.date_range("2024-01-01", "2024-02-15", freq="h")
    session = hours[(hours.day_of_week < 5) & hours.hour.isin(range(9, 16))]
    assert read(session).n_rows == len(session)
    assert read(HOURS.append(HOURS + pd.Timedelta(days=999))).lengths.tolist() == [N, N]
    uneven = read(pd.to_datetime(rng.exponential(size=200).cumsum(), unit="s"))
    assert uneven.n_rows == 200 and "unevenly" in uneven.notes[0]


@pytest.fixture
def panel(coupled):
    frame = pl.DataFrame(coupled[:900, :2], ["x", "y"])
    return frame.with_columns(state=np.arange(900) // 30 * 2 + 1, year=63 + np.arange(900) % 30)


def test_a_panel_is_read_as_trials(panel):
    for table in (panel, panel.to_pandas().set_index(["state", "year"])):
        assert Recording(table).lengths.tolist() == [30] * 30
        assert links(table) == [("x", "y", 1)]
    by_year = panel.sort("year", "state")
    with pytest.raises(InputError, match="--trial state"):
        Recording(by_year)
    assert Recording(by_year, trial="state").values(0).tolist() == panel["x"].to_list()


def test_a_long_table_is_read_as_series(coupled):
    wide = pl.DataFrame(coupled[:500], [*"xyz"]).with_columns(day=np.arange(500).astype("M8[D]"))
    long = wide.unpivot(index="day", variable_name="ticker", value_name="close")[::-1]
    assert links(long) == [("x", "y", 1)]
    more = long.with_columns(volume=pl.col("close") ** 2)
    assert links(Recording(more, series="ticker", value="close")) == [("x", "y", 1)]
    with pytest.raises(InputError, match="several rows for one time"):
        Recording(pl.concat([long, long[:1]]), series="ticker", value="close")


def test_an_unclear_order_is_refused(rng):
    for times in (HOURS.normalize()[::-1], DAYS[:30].append(DAYS[:30]), 1990 + np.arange(N) % 20):
        with pytest.raises(InputError, match="order of the rows is unclear"):
            Recording(pd.DataFrame({"year": times, "x": rng.normal(size=N)}))


def test_a_measured_duration_is_a_series(rng):
    frame = pl.DataFrame({"time": rng.random(N), "day": np.arange(N) % 7, "x": rng.random(N)})
    recording = Recording(frame)
    assert recording.values(0).tolist() == frame["time"].to_list()
    assert recording.series_columns == [0, 2]


def test_each_trend_gets_its_change(rng):
    noise, time = rng.normal(size=2000), np.linspace(0, 1, 2000)
    for series, change in [
        (noise, None),
        (systems.filtered(noise, 0.9), None),
        (np.sin(200 * time), None),
        (noise.cumsum(), "difference"),
        (20 + 10 * time + noise, "detrend"),
        (np.exp(0.02 * noise.cumsum() + 3 * time), "log-return"),
    ]:
        assert steadying_changes([[series]], series[None]) == [change]
    for n_rows in (30, 60, 100):
        assert sum(trend_of(row) is not None for row in rng.normal(size=(100, n_rows))) <= 2


def test_rates_are_treated_alike(rng):
    rates = 5 * np.exp(0.02 * rng.normal(size=(4, 3000)).cumsum(axis=1))
    rates[3] = 5 + 0.05 * systems.filtered(rng.normal(size=3000), 0.985)
    assert trend_of(rates[3]) is None
    assert steadying_changes(rates[:, None], rates) == ["log-return"] * 4


def test_cycles_are_found_and_memory_is_none(rng):
    steps, noise = np.arange(3000), systems.autoregressive(rng, 3000, 0.8, 3).T
    week = (steps % 168 < 120) * (steps % 24 > 8) * 3.0
    assert find_cycles(noise, steps) == find_cycles(systems.mute(rng, 3000)[0].T, steps) == []
    assert find_cycles(noise + week, steps) == [168]
    assert find_cycles(noise + 3 * np.sin(steps / 3), steps) == [pytest.approx(6 * np.pi, 1e-3)]
