"""A rule's text is derived from its values, and reads back as them."""

import dataclasses
import math
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coarsely import InputError, PointsModel, Rule
from coarsely.data.events import Event
from coarsely.data.levels import Levels
from coarsely.data.schema import Schema
from coarsely.points.conditions import Among, Equals, Interval, Missing
from coarsely.points.links import Logistic

AWKWARD = [" and ", ", but not ", " is missing", " not", " in", " or ", *"<>=!{},'\"\\\n #a7é"]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=4).map("".join)
NUMBERS = st.floats(allow_nan=False, allow_infinity=False).map(lambda value: value + 0.0)
DAYS = st.integers(-(10**7), 10**8).map(lambda minutes: minutes / 1440)
KINDS = {"age": "number", "job": "category", "late": "boolean", "day": "date"}
SCHEMA = Schema(
    tuple(KINDS), tuple(KINDS.values()), True, levels={"job": Levels(("clerk", "none"))}
)


@st.composite
def conditions(draw, name, kind, levels):
    if draw(st.integers(0, 5)) == 0:
        return Missing(name)
    if kind == "category":
        negated = draw(st.booleans())
        chosen = draw(st.sets(st.sampled_from(levels), min_size=not negated))
        return Among(name, tuple(sorted(chosen)), negated)
    if kind == "boolean":
        return Interval(name, *draw(st.sampled_from([(1, math.inf), (-math.inf, 1)])), (), kind)
    values = NUMBERS if kind == "number" else DAYS
    specials = tuple(draw(st.lists(values, max_size=2)))
    if specials and draw(st.booleans()):
        return Equals(name, specials, kind)
    low, high = sorted(draw(st.sets(values, min_size=2, max_size=2)))
    low, high = draw(st.sampled_from([low, -math.inf])), draw(st.sampled_from([high, math.inf]))
    return Interval(name, low, high, specials, kind)


@given(st.data())
def test_any_rule_reads_back(data):
    names = data.draw(st.lists(TEXTS, min_size=4, max_size=4, unique=True))
    levels = data.draw(st.lists(TEXTS, min_size=1, max_size=4, unique=True))
    known = {names[1]: Levels(tuple(levels))}
    schema = Schema(tuple(names), SCHEMA.kinds, True, levels=known)
    one = st.one_of(conditions(*pair, levels) for pair in zip(names, schema.kinds, strict=True))
    for _ in range(4):
        drawn = st.lists(one, min_size=1, max_size=2, unique_by=lambda each: each.column)
        rule = Rule(tuple(data.draw(drawn)), 3)
        assert Rule.parse(rule.text, schema, 3) == rule
        assert "\n" not in rule.text


@pytest.mark.parametrize(
    ("line", "same"),
    [
        ("age >= 30 and age < 45", "30 <= age < 45"),
        ("age >= 30 and age != 99", "age >= 30, but not 99"),
        ("job in {clerk, none} and job != none", "job = clerk"),
    ],
)
def test_two_conditions_on_one_column_are_one(line, same):
    assert Rule.parse(line, SCHEMA) == Rule.parse(same, SCHEMA)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("agee < 3", "Did you mean 'age'"),
        ("age < old", "'old' is not a number"),
        ("job = cook", "no level 'cook'"),
        ("job >= clerk", "holds categories"),
        ("age between 3", "Write it like"),
        ("age < 3 and age >= 8", "some value can meet"),
    ],
)
def test_a_bad_line_is_shown(line, words):
    with pytest.raises(InputError, match=f"{line}.*{words}"):
        Rule.parse(line, SCHEMA)


def card(lines):
    rules = tuple(Rule.parse(text, SCHEMA, points) for text, points in lines.items())
    return PointsModel(SCHEMA, Event((0, 1), 1), Logistic(0.5, -1), rules, offset=100)


def test_a_card_adds_up_its_printed_lines():
    model = card(
        {
            "age < 30, but not -7": 1,
            "age > 65": 2,
            "age = -7": 4,
            "job != clerk": 8,
            "job is missing": 16,
            "late = True and day >= 2024-03-01": 32,
        }
    )
    frame = pl.DataFrame(
        {
            "age": [29.9, 30, 65, 65.1, -7, None],
            "job": ["clerk", "CLERK ", "none", "cook", None, "NA"],
            "late": [True, True, False, None, True, False],
            "day": [date(2024, 3, 1), date(2024, 2, 29), *[date(2025, 1, 1)] * 2, None, None],
        }
    )
    assert model.points(frame).tolist() == [133, 100, 108, 110, 120, 116]
    np.testing.assert_allclose(model.risk(frame), 1 / (1 + np.exp(1 - model.points(frame) / 2)))


def test_a_line_cannot_print_one_cut_and_score_by_another():
    model = card({"age >= 60": 1})
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.rules[0].text = "age >= 65"
    with pytest.raises(TypeError):
        dataclasses.replace(model.rules[0], text="age >= 65")
    edited = dataclasses.replace(model, rules=(Rule.parse("age >= 65", SCHEMA, 1),))
    assert "age >= 65" in str(edited)
    assert edited.points(pl.DataFrame({"age": [62, 65]})).tolist() == [100, 101]
