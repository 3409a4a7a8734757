"""Past a limit, a call is refused before it takes memory. At a limit, it works."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import coarsely as co
from coarsely.core import limits

HERE = Path(__file__).parent


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_each_limit_is_refused_under_a_cap_on_memory():
    done = subprocess.run([sys.executable, HERE / "past_limits.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert "MemoryError" in results.pop("the cap")[1]
    wrong = {
        words: message
        for words, (refused, message) in results.items()
        if not (refused and words in message and "limit of" in message)
    }
    assert results
    assert not wrong


def test_the_manual_states_each_limit():
    lines = (HERE.parents[1] / "docs" / "limits.md").read_text("utf-8").splitlines()
    stated = {name: value for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert stated
    for name, value in stated.items():
        rows = [line for line in lines if f"| `{name}` |" in line]
        assert rows, name
        assert all(f"| {value:,} " in row for row in rows), name


@pytest.mark.parametrize(
    "binner",
    [
        co.EqualWidthBinning(limits.MAX_BINS),
        co.EqualFrequencyBinning(limits.MAX_BINS),
        co.KMeansBinning(limits.MAX_BINS),
        co.IsotonicBinning(limits.MAX_BINS),
        co.OptimalBinning(limits.MAX_BINS, min_bin_size=0, monotonic=None),
        co.TreeBinning(limits.MAX_DEPTH, min_samples_leaf=0),
        co.Chi2Binning(limits.MAX_BINS, initial_bins=limits.MAX_BINS),
    ],
    ids=lambda binner: type(binner).__name__,
)
def test_the_most_bins_still_separate_the_classes(binner):
    x = np.arange(3000.0)[:, None]
    codes = binner.fit_transform(x, x[:, 0] // 1000)[:, 0]
    assert (np.diff(codes) >= 0).all()
    assert codes[999] < codes[1000] <= codes[1999] < codes[2000]


def test_the_most_classes_each_get_their_evidence():
    y = np.arange(3 * limits.MAX_CLASSES) % limits.MAX_CLASSES
    x = np.arange(len(y))[:, None] < 1500  # the lower classes are here twice, the others once
    woe = co.EqualWidthBinning(encode="woe").fit(x, [f"{c:03d}" for c in y]).transform(x[:1])
    expected = np.log([(own / 3) / ((1500 - own) / 2997) for own in (2, 1)])
    np.testing.assert_allclose(woe[0], np.repeat(expected, 500))
