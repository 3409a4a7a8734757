"""A quick, seeded part of `python -m benchmarks.validity`, with limits that allow for its size."""

import pytest

from benchmarks.designs import DESIGNS
from benchmarks.validity import MODELS, VERDICTS, intervals, rate

HARD = ["small, 60 x 8", "100 patients x 5 visits", "oversampled stratum"]


@pytest.mark.parametrize("name", HARD)
def test_intervals_cover_noise(name):
    covered, width, claims = intervals(DESIGNS[name], MODELS["Calf"], 25, False, repeats=1)
    assert covered >= 0.84
    assert width < 1.6
    assert claims <= 0.12


@pytest.mark.parametrize("name", [*HARD, "case-control", "10 hospitals x 60"])
def test_screening_holds_its_level_and_keeps_its_power(name):
    assert rate(VERDICTS["chi-square, last column"], DESIGNS[name], 60, False) <= 0.12
    assert rate(VERDICTS["trend"], DESIGNS[name], 20, True) >= 0.35
