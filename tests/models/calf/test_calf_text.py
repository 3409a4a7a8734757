import math
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from coarsely import InputError, TextCalf
from tests.models.calf.twins import slow_calf

TEXTS = ["Great tea", "A great, GREAT buy", "Fresh tea", "Stale tea", "Stale, bad buy", None]
LABELS = [1, 1, 1, 0, 0, 0]


def test_is_calf_on_the_stated_tf_idf(reviews):
    texts, y = [text[:150] for text in reviews[0][0][:80]], reviews[0][1][:80] * 1
    words = [re.findall(r"[^\W_]+", text.lower()) for text in texts]
    spread = {word: sum(word in own for own in words) for own in words for word in own}
    vocabulary = sorted(word for word in spread if spread[word] >= 2)

    def value(word, own):
        idf = 1 + math.log(81 / (1 + spread[word]))
        return (1 + math.log(own.count(word))) * idf / math.sqrt(len(own)) if word in own else 0

    X = np.array([[value(word, own) for word in vocabulary] for own in words])
    path = slow_calf(X, y, auc_tol=0.02, order_col=True)
    model = TextCalf(auc_tol=0.02).fit(texts, y)
    assert list(zip(model.words_, model.coef_, strict=True)) == [
        (vocabulary[j], w) for j, w, _ in path
    ]
    np.testing.assert_allclose(model.points(texts), sum(w * X[:, j] for j, w, _ in path))


def test_reviews_give_a_small_model_that_keeps_only_its_words(reviews):
    (texts, y), (new_texts, new_y) = reviews
    model = TextCalf().fit(texts, y)
    assert roc_auc_score(new_y, model.points(new_texts)) > 0.79
    assert roc_auc_score(y, model.points(texts)) == pytest.approx(model.auc_[-1], abs=1e-12)
    assert len(model.words_) <= 60 and len(pickle.dumps(model)) < 5000
    assert re.search(r"\+1 +great\b", str(model)) and re.search(r"-1 +not\b", str(model))
    alone = [model.points([text]).item() for text in new_texts[:20]]
    assert alone == model.points(new_texts)[:20].tolist()


def test_a_frame_gives_its_column_by_name(make_frame):
    model = TextCalf("review").fit(make_frame({"id": range(6), "review": TEXTS}), LABELS)
    assert model.schema_.names == ("review",)
    expected = TextCalf().fit(TEXTS, LABELS).points(TEXTS)
    forms = make_frame({"review": TEXTS}), pd.Series(TEXTS), pl.Series(TEXTS), np.array(TEXTS)
    for X in (*forms, tuple(TEXTS), [[text] for text in TEXTS]):
        np.testing.assert_array_equal(model.points(X), expected)
    assert model.points(make_frame({"review": [None, None]})).tolist() == [0, 0]
    assert model.points([]).shape == (0,)
    with pytest.raises(InputError, match="Did you mean 'reviews'"):
        model.predict(make_frame({"reviews": TEXTS}))


def test_words_are_found_in_any_script():
    model = TextCalf().fit(
        ["Café!", "CAFE\u0301", "अच्छा", "अच्छा।", "", "\ud800"], [1, 1, 0, 0, 1, 1]
    )
    assert model.words_[0] == "अच्छा"
    assert TextCalf().fit(["Café!", "CAFE\u0301", "tea"], [1, 1, 0]).words_ == ("café",)


def test_a_word_of_one_text_is_never_kept():
    texts = ["tea for Winterbottom", "tea", "tea", "tea"]
    assert "winterbottom" not in TextCalf().fit(texts, [1, 0, 0, 0]).words_


def test_a_weight_of_two_is_a_repeated_text():
    counts = [2, 1, 0, 3, 1, 1]
    weighted = TextCalf(min_df=1).fit(TEXTS, LABELS, counts)
    repeated = TextCalf(min_df=1).fit(np.repeat(TEXTS, counts), np.repeat(LABELS, counts))
    np.testing.assert_allclose(weighted.predict_proba(TEXTS), repeated.predict_proba(TEXTS))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ("one text", "Put it in a list"),
        (pd.DataFrame({"a": TEXTS, "b": TEXTS}), "Name the one"),
        ([None] * 6, "No word"),
        (np.arange(6.0), "No word"),
    ],
)
def test_bad_input_is_explained(X, message):
    with pytest.raises(InputError, match=message):
        TextCalf().fit(X, LABELS)
