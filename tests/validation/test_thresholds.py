import numpy as np
import pytest
from sklearn.metrics import precision_score, recall_score

from coarsely import ParameterError
from coarsely.validation.thresholds import ScoreCounts

COUNTS = np.array([[40.0, 2], [25, 6], [10, 7], [3, 9]])
SCORES = ScoreCounts(np.array([0.05, 0.15, 0.3, 0.6]), COUNTS, np.arange(4))


def test_each_total_agrees_with_scikit_learn():
    cells = np.repeat(np.arange(8), COUNTS.astype(int).ravel())
    totals, y = np.divmod(cells, 2)
    for row in SCORES.thresholds().iter_rows(named=True):
        flags = totals >= row["total"]
        expected = {
            "flagged": flags.mean(),
            "sensitivity": recall_score(y, flags),
            "specificity": recall_score(y, flags, pos_label=0),
            "ppv": precision_score(y, flags),
            "npv": precision_score(y, flags, pos_label=0, zero_division=np.nan),
            "rate_flagged": y[flags].mean(),
            "rate_not_flagged": np.nan if flags.all() else y[~flags].mean(),
        }
        assert {name: row[name] for name in expected} == pytest.approx(expected, nan_ok=True)


def test_net_benefit_agrees_with_dcurves():
    """The values are those of dcurves 1.1.7 on the same rows."""
    table = SCORES.thresholds([0.02, 0.1, 0.15, 0.25, 0.5, 0.7])
    model = [0.2196878752, 0.174291939, 0.1499423299, 0.114379085, 0.0588235294, 0]
    everyone = [0.21968788, 0.1503268, 0.10034602, -0.01960784, -0.52941176, -1.54901961]
    np.testing.assert_allclose(table["net_benefit"], model, atol=1e-9)
    np.testing.assert_allclose(table["net_benefit_all"], everyone, atol=1e-8)
    assert table["net_benefit"][2] == SCORES.thresholds()["net_benefit"][1]


@pytest.mark.parametrize("at", [20, -0.1, "high", [[0.1]], np.nan])
def test_a_cut_off_is_a_risk(at):
    with pytest.raises(ParameterError, match="risks"):
        SCORES.thresholds(at)
