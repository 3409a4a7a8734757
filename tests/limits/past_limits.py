"""Make a call past each limit, with little memory to spare, and print what each one raised."""

import json
import resource
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import psutil
from scipy import sparse
from sklearn.model_selection import LeaveOneOut

import coarsely as co
from coarsely.counts.dataset import KeyedCounts

SPARE_BYTES = 512 * 2**20  # less than a table of the most cells takes
TE = co.DiscreteTransferEntropy
X, Y = np.arange(80.0).reshape(40, 2), np.arange(40) % 2


def noise(n_rows, n_columns=1):
    return np.random.default_rng(0).normal(size=(n_rows, n_columns))


def labels(n_rows, n_classes=2):
    return np.arange(n_rows) % n_classes


def names(n_rows, n_columns):
    column = pd.Categorical.from_codes(np.arange(n_rows), [f"n{i}" for i in range(n_rows)])
    return pd.DataFrame(dict.fromkeys("abcdef"[:n_columns], column))


def encode_many_rows(binner, n_rows):
    binner.fit(noise(2000), labels(2000, 1000).astype(str))
    binner.transform(np.broadcast_to(0.0, (n_rows, 1)))


def merge_partitions(n_values, n_classes):
    table = np.broadcast_to(1.0, (n_values + 1, n_classes))
    KeyedCounts(np.arange(n_values), table).merged(KeyedCounts(-1 - np.arange(n_values), table))


def load_a_huge_file():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        with path.open("wb") as stream:
            stream.truncate(2**31)
        co.load(path)


def fit_many_entries():
    with mock.patch("coarsely.data.finite.MAX_ENTRIES", 78):  # the real limit takes 24 GiB
        co.Calf().fit(sparse.csr_array(X), Y)


# Each call goes by some words of the message that it should get.
CALLS = {
    "max_bins must be within the limit of 10,000": lambda: co.OptimalBinning(10_001).fit(X, Y),
    "n_bins must be within": lambda: co.EqualWidthBinning(10**12).fit(X),
    "initial_bins must be within": lambda: co.Chi2Binning(initial_bins=10**12).fit(X, Y),
    "bins of column 0 is 10,001": lambda: co.ManualBinning({0: range(10_002)}).fit(X[:, :1]),
    "max_depth must be within": lambda: co.TreeBinning(101).fit(X, Y),
    "special_values has more": lambda: co.Chi2Binning(special_values=range(10**12)).fit(X, Y),
    "classes is 1,001": lambda: co.Chi2Binning().fit(noise(1001), labels(1001, 1001)),
    "Columns times bins": lambda: co.EqualWidthBinning(10_000).fit(noise(2, 20_000)),
    "Use fewer bins or classes": lambda: co.Chi2Binning(initial_bins=10_000).fit(
        noise(1000, 20), labels(1000, 1000)
    ),
    'avoid the "unique" start': lambda: co.Chi2Binning(initial_strategy="unique").fit(
        noise(200_000), labels(200_000, 1000)
    ),
    "Levels times classes": lambda: co.Chi2Selector().fit(names(50_000, 6), labels(50_000, 1000)),
    "classes is 400,020,000": lambda: co.ChiSquare(names(20_000, 2)).TestIndependence("a", "b"),
    "Bins times distinct values": lambda: co.KMeansBinning(10_000).fit(noise(100_000)),
    "distinct values is 2,000,002": lambda: merge_partitions(1_000_001, 2),
    "Distinct values times classes": lambda: merge_partitions(90_000, 1000),
    "bytes is 20,000,000,000": lambda: encode_many_rows(
        co.EqualWidthBinning(100, encode="onehot"), 200_000_000
    ),
    "bytes is 24,000,000,000": lambda: encode_many_rows(
        co.EqualWidthBinning(encode="woe"), 3_000_000
    ),
    "lags must be within": lambda: TE([0], [1], lags=10**12).fit(X),
    "c must be within": lambda: TE([0], [1], c=10**12).fit(X),
    "pattern length c is 13": lambda: TE([0], [1], c=13, quantize="ordinal").fit(X),
    "Series times lags": lambda: TE(range(1, 3000), [0], lags=1000).fit(noise(9, 3000)),
    "64-bit words": lambda: TE([0], [1], lags=1000, c=10_000).fit(noise(300_000, 2)),
    "n_surrogates must be within": lambda: TE([0], [1], n_surrogates=10**12).fit(X),
    "more bins than": lambda: co.bin_sensitivity(TE([0], [1]), X, range(2, 10**12)),
    "fewer delays or surrogates": lambda: co.delay_scan(
        TE([0], [1], n_surrogates=10**6), X, range(1, 200)
    ),
    "pairs is 4,004,001": lambda: co.transfer_entropy_matrix(noise(9, 2001)),
    "max_lag must be within": lambda: co.InformationNetwork(10**12).fit(X),
    "that alpha needs": lambda: co.InformationNetwork(alpha=1e-9, estimator="discrete").fit(X),
    "values in a step": lambda: co.InformationNetwork(
        1000, n_surrogates=10**6, estimator="ksg"
    ).fit(noise(4000, 2)),
    "max_rules must be within": lambda: co.Scorecard(max_rules=61).fit(X, Y),
    "max_points must be within": lambda: co.Scorecard(max_points=1001).fit(X, Y),
    "n must be within": lambda: co.Scorecard().fit(X, Y).reasons(X, 10**12),
    "weights in grid": lambda: co.Calf(range(-(10**6), 10**6)).fit(X, Y),
    "Columns times weights": lambda: co.Calf(range(1, 1001)).fit(noise(2, 101_000), [0, 1]),
    "stored entries is 79": fit_many_entries,
    "auc_tol has more": lambda: co.CalfCV(auc_tol=range(10**12)).fit(X, Y),
    "choices to compare": lambda: co.CalfCV(auc_tol=np.linspace(0, 1, 501)).fit(X, Y),
    "Folds times rows": lambda: co.CalfCV(cv=LeaveOneOut()).fit(noise(20_000), labels(20_000)),
    "n_resamples must": lambda: co.selection_frequency(co.Calf(), X, Y, n_resamples=10**12),
    "n_permutations must": lambda: co.permutation_test(co.Calf(), X, Y, n_permutations=10**12),
    "model file's size": load_a_huge_file,
}


def raised_by(call):
    try:
        call()
    except Exception as error:
        return isinstance(error, co.LimitError), f"{type(error).__name__}: {error}"
    return False, "nothing was raised"


if __name__ == "__main__":
    for name in co.__all__:  # the libraries' own memory is not what is capped
        getattr(co, name)
    co.Scorecard().fit(X, Y)
    cap = psutil.Process().memory_info().data + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    calls = CALLS | {"the cap": lambda: np.zeros(100_000_000)}
    print(json.dumps({words: raised_by(call) for words, call in calls.items()}))
