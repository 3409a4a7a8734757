"""Results and fitted estimators show as tables in a notebook, with users' text escaped."""

from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
import sklearn

import coarsely as co
from coarsely.core.notebook import as_html

NAME = "<script>$a$ & b"
OUR_TAGS = {"div", "p", "br", "span", "table", "thead", "tbody", "tr", "th", "td"}

_chance = np.random.default_rng(0)
_cause, _noise = _chance.normal(size=(2, 600))
COLUMNS = {NAME: _cause, "later": np.roll(_cause, 1) + _noise}
Y = _cause + _chance.normal(size=600) > 0


def flow():
    return co.DiscreteTransferEntropy([NAME], ["later"], c=2, n_surrogates=19, random_state=0)


# How to make each result from a frame, and a heading and a cell that it must show.
RESULTS = {
    "binner": (lambda X: co.OptimalBinning().fit(X, Y), "iv", NAME),
    "binner with no target": (lambda X: co.EqualWidthBinning().fit(X), "bins", NAME),
    "selector": (lambda X: co.Chi2Selector().fit(X, Y), "p_adjusted", NAME),
    "pair": (lambda X: co.ChiSquare(X).TestIndependence(NAME, "later"), "dof", NAME),
    "Scorecard": (lambda X: co.Scorecard(3).fit(X, Y), "Points", "Risk"),
    "TableCalf": (lambda X: co.TableCalf().fit(X, Y), "Points", "Risk"),
    "Calf": (lambda X: co.Calf().fit(X, Y), "Weight", NAME),
    "CalfCV": (lambda X: co.CalfCV().fit(X, Y), "Weight", NAME),
    "TextCalf": (lambda X: co.TextCalf().fit(np.where(Y, "good", "tea"), Y), "Term", "good"),
    "auc_path": (lambda X: co.auc_path(co.Calf(), X, Y), "held_out", "1"),
    "frequency": (lambda X: co.selection_frequency(co.Calf(), X, Y, n_resamples=4), "column", NAME),
    "shuffles": (lambda X: co.permutation_test(co.Calf(), X, Y, n_permutations=3), "auc", "0.25"),
    "evaluate": (lambda X: co.evaluate(co.Calf(), X, Y), "observed", "True"),
    "transfer entropy": (lambda X: flow().fit(X), "transfer_entropy_", "p ≤ 0.05"),
    "self entropy": (lambda X: co.DiscreteSelfEntropy([0], c=2).fit(X), "self_entropy_", "599"),
    "bin_sensitivity": (lambda X: co.bin_sensitivity(flow(), X, [2, 3]), "null_level", "3"),
    "delay_scan": (lambda X: co.delay_scan(flow(), X, [1, 2]), "delay", "2"),
    "matrix": (lambda X: co.transfer_entropy_matrix(X, c=2), "source", NAME),
    "network": (lambda X: co.InformationNetwork(1, random_state=0).fit(X), "lag", NAME),
}


class Page(HTMLParser):
    """The tags of some HTML, and the text of each heading, cell and paragraph."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts, self.open = set(), {"th": [], "td": [], "p": []}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag in self.texts:
            self.open = self.texts[tag]
            self.open.append("")

    def handle_data(self, data):
        if self.open:
            self.open[-1] += data


@pytest.mark.parametrize("kind", RESULTS)
def test_each_result_is_a_table(kind, make_frame):
    make, heading, cell = RESULTS[kind]
    result = make(make_frame(COLUMNS))
    page = Page(result._repr_html_())
    assert page.tags <= OUR_TAGS
    assert heading in page.texts["th"]
    assert cell in page.texts["td"]
    if hasattr(result, "_repr_mimebundle_"):  # notebooks look here first
        assert result._repr_mimebundle_(include=None)["text/html"] == result._repr_html_()


def test_frames_of_results_show_themselves():
    X = pl.DataFrame(COLUMNS)
    binner, card = co.Chi2Binning().fit(X, Y), co.Scorecard(3).fit(X.to_pandas(), Y)
    for frame in binner.table(NAME), binner.summary(), co.drift(card, X), card.risk_table():
        assert {"table", "script"} & Page(frame._repr_html_()).tags == {"table"}


def test_a_card_shows_what_it_prints():
    with pytest.warns(co.CoarselyWarning, match="leak"):
        card = co.Scorecard(pdo=20).fit(pl.DataFrame(COLUMNS), COLUMNS[NAME] > 0)
    page = Page(card._repr_html_())
    assert page.texts["td"][:3] == ["Start from", str(card.model_.offset), card.rules_[0].text]
    assert all(text in str(card) for text in page.texts["td"] + page.texts["p"][1:])
    assert page.texts["p"][-1].startswith("Likely leak")


def test_an_empty_result_says_so():
    flat = np.ones((600, 1))
    noise = np.random.default_rng(1).normal(size=(600, 2))
    for result, words in [
        (co.Scorecard().fit(flat, Y), "No column helps"),
        (co.Calf().fit(flat, Y), "no terms"),
        (co.auc_path(co.Calf(), flat, Y), "No evidence"),
        (co.selection_frequency(co.Calf(), flat, Y, n_resamples=2), "No evidence"),
        (co.InformationNetwork(1, random_state=0).fit(noise), "No link"),
    ]:
        assert words in result._repr_html_()
        assert "<table" not in result._repr_html_()


def test_an_unfitted_estimator_keeps_the_diagram_of_scikit_learn():
    assert "sk-top-container" in co.Scorecard()._repr_html_()
    with sklearn.config_context(display="text"):
        assert co.Scorecard()._repr_mimebundle_() == {"text/plain": "Scorecard()"}


def test_cells_are_short_and_long_tables_are_cut():
    page = Page(as_html([{"x": [1 / 3, 12345.6, np.nan, None, 2e-40, *range(995)]}]))
    assert page.texts["td"][:5] == ["0.3333", "12,346", "", "", "2e-40"]
    assert len(page.texts["td"]) == 100
    assert page.texts["p"] == ["The first 100 of 1,000 rows."]
