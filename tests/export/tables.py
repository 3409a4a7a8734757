"""A table with every kind of column and awkward names, for the tests of each export."""

import datetime as dt
from dataclasses import replace

import numpy as np
import polars as pl

from coarsely import Rule
from coarsely.points.wording import Reason

ODD = [
    "it's",
    'a "b"',
    "back\\slash\\",
    "two\nlines\r",
    "",
    " pad ",
    "Pad",
    "pad",
    "naïve 家",
    "nan",
]
ODD += [
    "'); DROP TABLE applicants; --",
    "/* x",
    "%_?:a $1 {x}",
    "`[a]`",
    "tab\t[0m",
    "${x}",
    "<a&b>]]>",
]
NAME = 'home\'s "kind"; --\n.'
START = dt.datetime(2020, 1, 1)


def applicants(n=3000, seed=0):
    """Every kind of column, and each of them matters."""
    chance = np.random.default_rng(seed)
    amount, ratio = chance.normal(size=n), chance.random(n).round(1).astype(np.float32)
    home, branch, flag = (chance.integers(0, k, n) for k in (len(ODD), 4, 2))
    day, tick = chance.integers(0, 900, n), chance.integers(0, 10**13, n)
    special, gaps = chance.random(n) < 0.1, chance.random((8, n)) < 0.06
    risk = amount + 3 * ratio + home % 2 * 2 + branch % 2 * 2 + 2 * flag + day / 300 + tick / 3e12
    risk += 4 * special + 3 * gaps[0] - 9
    frame = pl.DataFrame(
        {
            "amount": np.where(special, -999, amount),
            "select": ratio,
            NAME: [ODD[k] for k in home],
            "branch": pl.Series(branch * 7).cast(pl.String),
            "score": flag > 0,
            "opened": [START.date() + dt.timedelta(int(k)) for k in day],
            "seen": [START + dt.timedelta(microseconds=int(k)) for k in tick],
        }
    )
    frame = pl.DataFrame(
        c.scatter(np.flatnonzero(g), None) for c, g in zip(frame, gaps, strict=False)
    )
    return frame, (risk + chance.logistic(size=n) > 0).astype(int)


X, Y = applicants()


def awkward_rows(bins_by_name):
    """New rows, with values on and beside each cut, and values that fitting never saw."""
    frame = applicants(300, seed=1)[0].with_columns(flag="score")
    extra = {NAME: ["unseen", "PAD", "pad ", "NaN"], "branch": ["99", "7.0", "07"]}
    for name, bins in bins_by_name.items():
        cuts = getattr(bins, "cuts", None)
        if frame[name].dtype.is_float():
            cuts = cuts.astype(frame[name].to_numpy().dtype)
            beside = [np.nextafter(cuts, cuts.dtype.type(end)) for end in (-np.inf, np.inf)]
            extra[name] = np.hstack([cuts, *beside, np.nan, np.inf, -np.inf, -999, -0.0]).tolist()
        elif frame[name].dtype.is_temporal():
            moments = [dt.datetime(1970, 1, 1) + dt.timedelta(cut) for cut in cuts]
            near = [m + dt.timedelta(microseconds=k) for m in moments for k in (-1, 0, 1)]
            extra[name] = [m.date() for m in near] if frame[name].dtype == pl.Date else near
    return frame.with_columns(
        pl.concat([pl.Series(name, values, frame[name].dtype), frame[name]]).head(300)
        for name, values in extra.items()
    )


def card_rows(card):
    """Return `awkward_rows` for the cuts of a card."""
    return awkward_rows({card.schema.names[j]: bins for j, bins in card.bins.items()})


def with_joint_rules(card):
    lines = {"amount < 0.5 and branch != 7": 3, "amount >= 0 and opened is missing": -2}
    lines |= {"branch = 14 and amount >= -1": 2}
    joint = [Rule.parse(text, card.schema, points) for text, points in lines.items()]
    return replace(card, rules=(*card.rules, *joint))


def with_wording(card):
    return replace(
        card, reason_codes={"amount": Reason("07", "It's <low>"), NAME: Reason("07", "Home")}
    )


def refusing(card, line):
    return replace(card, refused=Rule.parse(line, card.schema).conditions)
