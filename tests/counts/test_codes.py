import numpy as np
import pytest

from coarsely.counts.codes import isolated_codes
from coarsely.counts.cuts import distinct_values


@pytest.mark.parametrize(
    ("amounts", "codes"),
    [
        (range(80), [-9, -8, -7]),
        (range(14), [96, 98]),
        (range(-20, 40), [-999, 9999]),
        (np.linspace(0, 5, 99), [-1]),
        (range(-2, 9), []),
        (range(101), []),
        ([1, 2, 3, 4, 500], []),
        ([-40, -30, -20, 0, 20, 30], []),
    ],
)
def test_codes_lie_apart_from_amounts(amounts, codes):
    column = distinct_values(np.repeat([*amounts, *codes], 10))
    assert isolated_codes(column).tolist() == codes
