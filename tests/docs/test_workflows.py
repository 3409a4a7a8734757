"""Ways of working that the manual promises, and that cross several parts."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_wine
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline

import coarsely as co

WINES, GROWERS = load_wine(return_X_y=True, as_frame=True)


def test_a_grid_search_may_start_from_fewer_bins_than_it_allows():
    choices = {"chi2binning__max_bins": [3, 9], "chi2binning__initial_bins": [4, 18]}
    model = make_pipeline(co.Chi2Binning(encode="onehot"), BernoulliNB())
    search = GridSearchCV(model, choices, cv=3, error_score="raise").fit(WINES, GROWERS)
    assert search.cv_results_["mean_test_score"].min() > 0.85


def test_a_measurement_cut_into_named_classes_is_a_target():
    X, progress = load_diabetes(return_X_y=True)
    bands = pd.cut(progress, [0, 100, 200, 400, 900], labels=["slow", "steady", "fast", "unused"])
    named, coded = (co.Chi2Binning(min_bins=3).fit(X, y) for y in (bands, bands.codes))
    assert (named.transform(X) == coded.transform(X)).all()
    assert len(named.bin_edges_[2]) > 3


def test_one_hot_bins_with_missing_values_suit_the_chi2_of_scikit_learn():
    X = WINES[["ash", "hue"]].assign(ash=WINES["ash"].where(GROWERS > 0))
    model = make_pipeline(co.EqualWidthBinning(2, encode="onehot"), SelectKBest(chi2, k=1))
    assert model.fit(X, GROWERS).get_feature_names_out().tolist() == ["ash: missing"]


@pytest.mark.filterwarnings("ignore::coarsely.CoarselyWarning")
def test_a_card_for_each_class_takes_a_raw_table():
    X = WINES.assign(cask=["oak", None] * 89, ash=WINES["ash"].where(WINES.index > 5))
    assert OneVsRestClassifier(co.Scorecard(4)).fit(X, GROWERS).score(X, GROWERS) > 0.9


def test_a_pair_test_sees_new_columns_and_can_be_reworded(capsys):
    class Terse(co.ChiSquare):
        def _print_chisquare_result(self, colX, alpha):
            print(colX, self.p < alpha)

    frame = WINES.assign(grower=GROWERS)
    test = Terse(frame)
    frame["even"] = frame.index % 2
    results = [test.TestIndependence(colX=name, colY="grower") for name in ("hue", "even")]
    assert [result.important for result in results] == [True, False]
    assert capsys.readouterr().out == "hue True\neven False\n"


def test_figures_shorten_long_names_and_give_each_class_a_colour():
    classes = np.arange(600) % 6
    X = pd.DataFrame({"n" * 200: [f"<b>{'long ' * 20}{k}" for k in classes]})
    bins = co.plot(co.Chi2Binning().fit(X, classes))
    columns = co.plot(co.Chi2Selector().fit(X, classes))
    for labels in bins.layout.xaxis.ticktext, columns.layout.yaxis.ticktext:
        lines = "<br>".join(labels).split("<br>")
        assert len(lines) <= 4 * len(labels)
        assert all(len(line) < 50 and "<" not in line for line in lines)
    assert all(text.count("long") == 20 and "<" not in text for text in bins.data[0].customdata)
    assert len(set(bins.layout.colorway[: len(bins.data)])) == len(bins.data) == 7
