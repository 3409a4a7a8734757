"""What is saved comes back exactly, and nothing else comes back at all."""

import dataclasses
import json
import os
import random
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from functools import cache

import jsonschema
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

import coarsely
from coarsely import Calf, CalfCV, InputError, LimitError, ParameterError, load, save
from coarsely.core.limits import MAX_MODEL_BYTES
from coarsely.export.documents.estimators import KIND_OF
from coarsely.export.documents.values import dump_value, load_value
from coarsely.export.model_file import checksum, json_schema, model_text
from tests.export.saved_models import FOLDER, KINDS, answers, fitted, inputs

X = np.array([[-2.0], [-1], [1], [2]])
ROUNDS = 80
SCHEMA = FOLDER.parents[2] / "docs" / "model-file.schema.json"
fitted = cache(fitted)


def assert_same(left, right):
    if isinstance(left, np.generic):
        left, right = left.item(), np.asarray(right).item()
    assert type(left) is type(right)
    if isinstance(left, np.ndarray):
        assert (left.dtype, left.shape) == (right.dtype, right.shape)
        assert_same(left.tolist(), right.tolist())
    elif isinstance(left, BaseEstimator):
        public = [{k: v for k, v in vars(each).items() if k[0] != "_"} for each in (left, right)]
        assert_same(*(dict(sorted(state.items())) for state in public))
    elif dataclasses.is_dataclass(left):
        for field in dataclasses.fields(left):
            assert_same(getattr(left, field.name), getattr(right, field.name))
    elif isinstance(left, dict):
        assert left.keys() == right.keys()
        assert_same(list(left.values()), [right[key] for key in left])
    elif isinstance(left, list | tuple):
        for pair in zip(left, right, strict=True):
            assert_same(*pair)
    else:
        assert left == right or (left != left and right != right)


def sealed(content):
    content.pop("checksum", None)
    return json.dumps(content | {"checksum": checksum(content)})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def test_every_estimator_is_covered():
    exported = [getattr(coarsely, name) for name in coarsely.__all__ if name[0].isupper()]
    names = {kind.__name__ for kind in exported if issubclass(kind, BaseEstimator)}
    assert names <= set(KINDS) <= set(KIND_OF)


@pytest.mark.parametrize("name", KINDS)
def test_a_model_comes_back_exactly(name, path):
    save(fitted(name), path)
    json.loads(path.read_text("utf-8"), parse_constant=pytest.fail)
    loaded = load(path)
    assert_same(fitted(name), loaded)
    assert answers(name, loaded) == answers(name, fitted(name))


@pytest.mark.parametrize(
    "pinned",
    sorted(FOLDER.rglob("*.expected.json")),
    ids=lambda path: path.relative_to(FOLDER).as_posix(),
)
def test_files_of_earlier_releases_give_their_scores(pinned):
    name, expected = pinned.name.split(".")[0], json.loads(pinned.read_text())
    found = answers(name, load(pinned.with_name(f"{name}.json")))
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-15, strict=True)


@pytest.mark.parametrize(
    "labels",
    [
        ["NaN", "né\n\ud800"],
        [-1, 2**60],
        [False, True],
        [0.5, 1.0],
        np.array([3, 7], np.uint8),
        [date(2024, 1, 1), date(2025, 1, 1)],
        [datetime(2024, 1, 1, 9, tzinfo=UTC), datetime(2025, 1, 1, tzinfo=UTC)],
        np.array(["2024-01-01", "2025-01-01"], "M8[D]"),
        np.array([1, "one"], object),
        [Decimal("0.1"), Decimal("0.2")],
    ],
    ids=ascii,
)
def test_labels_keep_their_type(labels, path):
    y = labels.repeat(2) if isinstance(labels, np.ndarray) else [labels[i // 2] for i in range(4)]
    model = Calf().fit(X, y)
    save(model, path)
    assert_same(model.predict(X), load(path).predict(X))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.dates()
DTYPES = st.sampled_from(["?", "i1", "u8", "i8", "f4", "f8", "M8[us]", "m8[s]"])
VALUES = st.recursive(
    SCALARS | arrays.arrays(DTYPES, arrays.array_shapes(min_side=0, max_side=3)),
    lambda inner: (
        st.lists(inner)
        | st.tuples(inner, inner)
        | st.dictionaries(st.integers() | st.text(), inner)
    ),
    max_leaves=6,
)


@given(VALUES)
def test_any_parameter_comes_back(value):
    text = json.dumps(dump_value(value, pytest.fail), allow_nan=False)
    assert_same(value, load_value(json.loads(text), pytest.fail))


def test_the_output_library_is_kept(path):
    frame = pd.DataFrame({0: [1.0, 2, 3, 4], 1: [4.0, 3, 2, 1]})
    binner = coarsely.EqualWidthBinning(2).set_output(transform="pandas").fit(frame)
    save(binner, path)
    pd.testing.assert_frame_equal(load(path).transform(frame), binner.transform(frame))
    assert list(load(path).bin_edges_) == [0, 1]


def test_a_splitter_is_not_kept_and_a_refit_says_so(path):
    rows, y = inputs("CalfCV", 100)
    model = CalfCV(cv=StratifiedKFold(3)).fit(rows, y)
    save(model, path)
    assert_same(model.points(rows), load(path).points(rows))
    with pytest.raises(ParameterError, match="StratifiedKFold, which a model file does not keep"):
        load(path).fit(rows, y)


class OwnCalf(Calf):
    pass


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (Calf, "not fitted"),
        (lambda: make_pipeline(Calf()), "not fitted"),
        (lambda: make_pipeline(PCA(), Calf()).fit(X, [0, 0, 1, 1]), "PCA cannot be saved"),
        (lambda: OwnCalf().fit(X, [0, 0, 1, 1]), "OwnCalf cannot be saved"),
        (dict, "dict cannot be saved"),
    ],
)
def test_a_refusal_leaves_the_old_file(make, words, path):
    path.write_text("old")
    with pytest.raises(InputError, match=words):
        save(make(), path)
    assert path.read_text() == "old"


def with_model(**changes):
    def change(text):
        content = json.loads(text)
        content["model"] |= changes
        return sealed(content)

    return change


def terms(*pairs):
    return with_model(terms=[{"column": column, "weight": weight} for column, weight in pairs])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: text.replace('"no"', '"maybe"'), "changed after it was saved"),
        (lambda text: text.replace('"version": 2', '"version": 3'), "version 3.*Upgrade"),
        (lambda text: text.replace("0.001", "NaN"), "damaged"),
        (lambda text: "", "not a model file"),
        (lambda text: '{"model": 1}', "not a model file"),
        (lambda text: "[" * 100_000, "not a model file"),
        (lambda text: "\x80\x04pickle", "not a model file"),
        (with_model(method="os.system"), "not a method"),
        (with_model(method="Scorecard"), "not a method"),
        (with_model(settings={"verbose": 1}), "not valid.*verbose"),
        (
            with_model(link={"function": "logistic", "slope": "1", "intercept": 0}),
            "link.logistic.slope",
        ),
        (with_model(link={"function": "logistic", "slope": -1, "intercept": 0}), "direction"),
        (with_model(extra=1), "not valid.*extra"),
        (terms((1, 1)), "no column 1"),
        (terms((0, 1), (0, 1)), "column of its own"),
        (terms(), "differ in length"),
        (terms((0, 1.5)), "weight"),
    ],
)
def test_a_bad_file_is_one_clear_error(change, words, path):
    text = model_text(Calf().fit(X, ["no", "no", "yes", "yes"]))
    path.write_text(change(text), "latin-1")
    with pytest.raises(InputError, match=f"model.json: .*{words}"):
        load(path)


@pytest.mark.parametrize("name", KINDS)
def test_files_follow_the_published_schema(name):
    jsonschema.validate(json.loads(model_text(fitted(name))), json.loads(SCHEMA.read_text()))


def test_the_published_schema_is_current():
    """A change here changes the format. COARSELY_UPDATE_DOCS=1 writes the schema anew."""
    text = json.dumps(json_schema(), indent=1) + "\n"
    if os.environ.get("COARSELY_UPDATE_DOCS"):
        SCHEMA.write_text(text)
    assert SCHEMA.read_text() == text


@pytest.mark.parametrize("name", ["Scorecard", "Calf", "TextCalf"])
def test_a_points_model_saves_by_itself(name, path):
    save(fitted(name).model_, path)
    assert load(path) == fitted(name).model_


def test_memory_stays_in_proportion_to_the_file(path):
    content = json.loads((FOLDER / "Calf.json").read_text())
    wide = {"array": {"dtype": "U999999", "shape": [9], "values": ["a"] * 9}}
    content["model"]["parameters"]["grid"] = [wide] * 60
    path.write_text(sealed(content))
    assert sum(array.nbytes for array in load(path).grid) < path.stat().st_size


def test_layout_is_not_an_edit(path):
    text = model_text(fitted("Calf"))
    path.write_bytes(json.dumps(json.loads(text), indent=7).replace("\n", "\r\n").encode())
    assert_same(fitted("Calf"), load(path))


def test_a_file_past_the_limit_is_refused_unread(path):
    with path.open("wb") as stream:
        stream.truncate(MAX_MODEL_BYTES + 1)
    with pytest.raises(LimitError, match="past the limit"):
        load(path)


def test_loading_imports_only_the_class_that_it_needs():
    code = "import coarsely, sys; coarsely.load(sys.argv[1]); print(*sys.modules)"
    command = [sys.executable, "-c", code, FOLDER / "Calf.json"]
    modules = set(subprocess.check_output(command, text=True).split())
    assert "coarsely.models.calf.estimator" in modules
    assert not modules & {"coarsely.flow", "coarsely.screening", "duckdb", "plotly"}


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def mutate(content, chance):
    """Change one thing, often in a way that keeps every type and shape right."""
    everywhere = list(places(content["model"]))
    node, key = chance.choice(everywhere)
    value = node[key]
    if isinstance(value, list) and value:
        node[key] = chance.choice([value[:-1], value + value[-1:], value[::-1], []])
    elif type(value) is int:
        node[key] = chance.choice([-1, value + 1, 0, 10**6, -(10**6), 2**70])
    else:
        other, other_key = chance.choice(everywhere)
        borrowed = json.loads(json.dumps(other[other_key]))
        node[key] = chance.choice([None, "category", "number", -1e300, [], {}, borrowed])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", KINDS)
def test_a_mangled_file_is_refused_or_stays_in_bounds(name, path):
    """A wild index is an IndexError: from NumPy, or from a kernel under NUMBA_BOUNDSCHECK."""
    text, chance, refused = model_text(fitted(name)), random.Random(name), 0
    for _ in range(ROUNDS):
        content = json.loads(text)
        mutate(content, chance)
        path.write_text(sealed(content))
        try:
            model = load(path)
        except InputError:
            refused += 1
            continue
        if isinstance(model, coarsely.PointsModel):  # it lost its method, and is a bare value
            with suppress(InputError):
                model.risk(inputs(name, 12)[0])
            continue
        # Parameters are checked where they are used, and scikit-learn checks its own state.
        with (
            suppress(ValueError, TypeError)
            if name not in coarsely.__all__
            else suppress(InputError)
        ):
            answers(name, model)
            if hasattr(model, "training_"):
                rows, _ = inputs(name, 12)
                str(model), model.reasons(rows), coarsely.drift(model, rows)
    assert 0 < refused < ROUNDS
