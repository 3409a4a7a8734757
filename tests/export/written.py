"""Values as people write them, which an export must read as Python does, or else refuse."""

import datetime as dt
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from coarsely import ManualBinning, PointsModel, Rule
from coarsely.data.events import Event
from coarsely.data.schema import Notation
from coarsely.points.conditions import Interval, Missing
from coarsely.points.links import Logistic

GAPS = [None, "", " ", "NA", "?", "n.a.", "\\N", "-", "None"]
JUNK = ["abc", "12abc3", "1..2", "1_000", "0x10", "1e", "--1", "(1", "1 2", "#", "(-)", "1$2"]


class Case(NamedTuple):
    """All must read the `readable` texts. Some may refuse the `spelled`, and any the `others`."""

    values: list
    notation: Notation
    readable: list
    spelled: list
    others: list


def binner_for(case):
    """Each value has a bin to itself, so a reading that is off by a hair shows."""
    frame = pl.DataFrame({"x": case.values})
    if frame["x"].dtype == pl.Boolean:
        cuts = [1]
    elif frame["x"].dtype == pl.Datetime:
        cuts = [value + dt.timedelta(microseconds=k) for value in case.values for k in (0, 2)]
    else:
        cuts = [*case.values, *np.nextafter(case.values, np.inf).tolist()]
    binner = ManualBinning(bin_edges={"x": [None, *sorted(cuts), None]}).fit(frame)
    binner.schema_ = replace(binner.schema_, notation=case.notation)
    return binner


def card_for(case):
    """A card with other points for each bin of `binner_for`."""
    binner = binner_for(case)
    bins = binner.bins_of("x")
    ranges = [Interval("x", *ends, kind=bins.kind) for ends in pairwise([*bins.cuts, np.inf])]
    rules = (Rule((each,), n) for n, each in enumerate([Missing("x"), *ranges], 1))
    return PointsModel(binner.schema_, Event((0, 1), 1), Logistic(1, 0), tuple(rules))


def _numbers(notation, readable, others):
    values, infinite = [-131.0, 0.123, 1.5, 1500.0, 1500.25], ["inf", "-Infinity"]
    return Case(values, notation, readable + GAPS, infinite, others + JUNK)


def _dates(order):
    days = [(2024, 3, 4), (2024, 4, 3), (2024, 3, 14), (2024, 3, 1), (1999, 3, 4), (2024, 9, 4)]
    moments = [dt.datetime(*day) for day in [*days, (2024, 3, 4, 13, 5), (1899, 12, 31, 9, 30)]]
    moments.append(dt.datetime(2024, 3, 4, 0, 5, 6, 250000))
    iso = ["2024-03-04", " 2024-03-04 13:05:00", "2024-03-04T00:05:06.25", *GAPS]
    spelled = ["2024/3/4", "4.3.2024", "04MAR2024", "4 March 2024", "4-Mar-99", "Mar 4, 2024"]
    spelled += ["Sep 4 2024", "March 2024", "2024-03", "9:30", "2024-03-04 1:05 PM"]
    spelled += ["2024-03-04 12:05:06.25 am", "2024-03-04T18:35+05:30", "2024-03-04 08:05:00-05"]
    spelled += ["2024-03-04 13:05Z", "4 Mar 2024, 13:05", "2024-03-04 14:05:00+0100"]
    by_order = {"dmy": "14/3/2024", "mdy": "3/14/2024"}
    spelled += ["03/04/2024", "3-4-24 13:05", by_order[order]] if order else by_order.values()
    others = ["4/3/45", "2024-03-04 25:00", "2024-03-04 13:05 EST", "45000", "4 Foo 2024", "1:2:3"]
    others += ["03/04/2024", "4th March 2024", "2024-03-04 x", "3/4", *by_order.values(), *JUNK]
    others += ["Sept 4 2024", "4 Mar 2024, 13:05 UTC"]
    return Case(moments, Notation(dates=order), iso, spelled, others)


_ANSWERS = ["yes", " NO ", "T", "f", "Y", "True", "1", "0", "1.0", "0.00", "-9", *GAPS]
CASES = [
    _numbers(Notation(), ["1.5", " +1.50\t", "-131", "15e2", ".123"], ["1,500"]),
    _numbers(
        Notation("point", missing=("99999", "x"), separator=","),
        ["1,500", "1,500.25", "1 500", "(131)", "-131", "1.500", "99999", "99999.0", "x"],
        ["1,5", "15,00", "1.500,25", "1,500.2,5", "12.3%", "0,123", "1,50,025"],
    ),
    _numbers(
        Notation("comma", separator=";"),
        ["1.500", "1.500,25", "1\u202f500,25", "1,5", "\u2212131", "0,123", "1,500"],
        ["1.5", "1,500.25", "1.50"],
    ),
    _numbers(Notation(separator=","), ["1500", "1.500", "(131)", "131-"], ["1,500", "1,5"]),
    _numbers(
        Notation("point", units={"x": "$"}, separator=","),
        ["$1,500.25", "-$131", "$-131", "($131)", "$ 1.5", "1500"],
        ["€1.5", "1.5 kg", "1.5%", "$$1.5"],
    ),
    _numbers(Notation("comma", units={"x": "kg"}), ["1,5 kg", "1,5kg", "1,5"], ["1,5 g", "kg 1,5"]),
    _numbers(
        Notation("point", units={"x": "%"}), ["12.3%", "150 %", "0.123"], ["9999", "%12.3", "$1"]
    ),
    *map(_dates, ["dmy", "mdy", None]),
    Case([True, False], Notation(missing=("-9",)), _ANSWERS, [], ["maybe", "2", "10", "1.5"]),
]
