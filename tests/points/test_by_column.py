from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import coarsely as co
from coarsely.data.events import Event
from coarsely.data.levels import Levels
from coarsely.data.schema import Schema
from coarsely.points.by_column import column_card, column_text, points_by_column
from coarsely.points.conditions import Missing
from coarsely.points.links import Logistic

SCHEMA = Schema(
    ("age", "job", "size", "flag", "phone"),
    ("number", "category", "category", "number", "boolean"),
    named=True,
    levels={
        "job": Levels(("a, b", "clerk", "cook", "missing")),
        "size": Levels(("S", "M", "L"), ordered=True),
    },
)
LINES = {
    "age < 40, but not -9": 1,
    "age < 25, but not -9": 2,
    "age > 65": 3,
    "age is missing": -1,
    "job not in {clerk, cook}": 2,
    "size = M": -2,
    "flag = 1": 4,
    "phone = True": -1,
    "flag = 1 and job = cook": 5,
}
RULES = tuple(co.Rule.parse(text, SCHEMA, points) for text, points in LINES.items())
MODEL = co.PointsModel(SCHEMA, Event((0, 1), 1), Logistic(1, 0), RULES, offset=7)


def test_overlapping_lines_become_ranges_that_do_not_overlap():
    cards = dict(column_card(replace(MODEL, refused=(Missing("job"),))))
    assert cards == {
        "age": [
            ("< 25", 3),
            ("25 to < 40", 1),
            ("40 to <= 65", 0),
            ("> 65", 3),
            ("= -9", 0),
            ("missing", -1),
        ],
        "job": [("clerk, cook", 0), ("'a, b', 'missing'", 2), ("any other", 2), ("missing", None)],
        "size": [("S", 0), ("M", -2), ("L", 0), ("any other", 0), ("missing", 0)],
        "flag": [("= 1", 4), ("any other", 0), ("missing", 0)],
        "phone": [("False", 0), ("True", -1), ("missing", 0)],
        "flag = 1 and job = cook": [("yes", 5), ("no", 0)],
    }
    assert column_text(MODEL).splitlines()[1].split() == ["Start", "from", "7"]


def test_points_by_column_add_up_to_the_total():
    rows = pl.DataFrame(
        [(20, "cook", "M", 1, True), (None, "new", None, 0, False), (65, None, "L", 1, None)],
        list(SCHEMA.names),
        orient="row",
    )
    parts = points_by_column(MODEL, rows)
    assert parts.rows() == [(3, 0, -2, 4, -1, 5), (-1, 2, 0, 0, 0, 0), (0, 0, 0, 4, 0, 0)]
    assert (parts.sum_horizontal() + 7).to_list() == MODEL.points(rows).tolist()


def test_reasons_carry_the_owners_codes_through_the_file(tmp_path):
    X = pl.DataFrame({"late": [0, 1, 0, 1] * 100, "debt": [0, 0, 5, 5] * 100})
    y = np.random.default_rng(0).random(400) < np.tile([0.05, 0.6, 0.3, 0.9], 100)
    card = co.Scorecard().fit(X, y)
    with pytest.warns(co.CoarselyWarning, match="'debt' have no reason code"):
        card.set_reason_codes({"late": (38, "Late payments")})
    co.save(card, tmp_path / "card.json")
    reasons = co.load(tmp_path / "card.json").reasons(X[:3], 1)
    assert reasons.select("reason_1", "reason_1_code", "reason_1_text").rows() == [
        (None, None, None),
        ("late", "38", "Late payments"),
        ("debt", None, None),
    ]
    with pytest.raises(ValueError, match="a pair of a code and a text"):
        card.set_reason_codes({"late": "R1"})
