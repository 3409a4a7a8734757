import warnings

import numpy as np
import pytest

from coarsely import CoarselyWarning


@pytest.fixture(autouse=True)
def small_samples():
    """Most inputs here are small on purpose. Any other warning is a fault."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.filterwarnings("ignore", "The states are undersampled", CoarselyWarning)
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def coupled(rng):
    """Column 0 drives column 1 at a lag of one row. Column 2 is noise."""
    series = rng.normal(size=(3000, 3))
    series[1:, 1] += series[:-1, 0]
    return series
