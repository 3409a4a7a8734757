import numpy as np
import pandas as pd
import pytest
from scipy import stats

import coarsely as co


def sample(n=400, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(n, 3)), columns=["up", "down", "valley"])
    frame["ties"] = random.integers(5, size=n)
    frame["home"] = random.choice(["own", "rent", "board"], n)
    stages = ["mild", "grave", "critical"]
    frame["stage"] = pd.Categorical(random.choice(stages, n), stages, ordered=True)
    log_odds = frame.up - frame.down + frame.valley**2 + 2 * (frame.home == "rent")
    log_odds += frame.stage.cat.codes - 3
    return frame, np.where(log_odds > random.logistic(size=n), "bad", "good")


def results(frame, y, sample_weight=None, groups=None, **options):
    selector = co.Chi2Selector(**options).fit(frame, y, sample_weight, groups)
    return selector.results_.set_index("column")


def test_directions_speak_of_the_event():
    frame, y = sample(1500)
    found = results(frame, y).direction
    assert found[["up", "down", "stage"]].tolist() == ["increasing", "decreasing", "increasing"]
    assert found["home"] == "highest at rent"
    assert found["valley"].startswith("highest at")
    assert results(frame, y, positive="good").direction["up"] == "decreasing"


def test_the_trend_test_is_mann_and_whitneys():
    frame, y = sample()
    found = results(frame, y, test="trend")
    for name in "up", "valley", "ties", "stage":
        values = frame.stage.cat.codes if name == "stage" else frame[name]
        test = stats.mannwhitneyu(values[y == "bad"], values[y != "bad"], use_continuity=False)
        assert (found.test[name], found.p[name]) == ("trend", pytest.approx(test.pvalue))
    assert found.test["home"] == "chi-square"


def test_with_more_classes_it_is_kruskal_and_walliss():
    frame, _ = sample()
    found = results(frame[["up"]], frame.home, test="trend").loc["up"]
    test = stats.kruskal(*(rows.up for _, rows in frame.groupby("home")))
    assert (found.statistic, found.p, found.direction) == (*map(pytest.approx, test), "")


def test_a_column_of_nearly_one_value_gets_an_exact_test():
    frame = pd.DataFrame({"dose": [1, 2, 3] + [0] * 197})
    assert results(frame, np.arange(200) % 20 == 0, test="trend").test["dose"] == "Monte Carlo"


@pytest.mark.parametrize("test", ["chi-square", "trend"])
def test_weights_by_class_leave_the_evidence_about_as_it_was(test):
    frame, y = sample()
    plain = results(frame, y, test=test).statistic
    weighted = results(frame, y, np.where(y == "bad", 1, 50), test=test).statistic
    assert weighted["stage"] == pytest.approx(plain["stage"], rel=0.35)


def test_only_columns_that_go_with_the_group_lose_evidence_to_it():
    random = np.random.default_rng(0)
    wards = np.arange(2000) // 100
    y = random.normal(size=20)[wards] > random.logistic(size=2000)
    frame = pd.DataFrame({"of_ward": wards % 3, "of_patient": random.normal(size=2000) + 0.3 * y})
    plain, grouped = (results(frame, y, groups=g).statistic for g in (None, wards))
    assert grouped["of_ward"] < plain["of_ward"] / 5
    assert grouped["of_patient"] > plain["of_patient"] / 1.5
