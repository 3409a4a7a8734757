"""Transfer entropy and networks, beside pyinform, infomeasure, ennemi and statsmodels."""

from contextlib import redirect_stdout
from functools import partial
from itertools import permutations

import ennemi
import infomeasure
import numpy as np
import pandas as pd
import polars as pl
import pyinform
from statsmodels.tsa.stattools import grangercausalitytests
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

from benchmarks import systems
from benchmarks.harness import Case
from coarsely import (
    DiscretePartialTransferEntropy,
    DiscreteSelfEntropy,
    DiscreteTransferEntropy,
    GaussianTransferEntropy,
    InformationNetwork,
    KSGPartialTransferEntropy,
    KSGTransferEntropy,
    delay_scan,
    transfer_entropy_matrix,
)


def binned(series, c):
    return [pyinform.utils.bin_series(column, b=c)[0] for column in np.asarray(series).T]


def by_pyinform(series, c):
    return pyinform.transfer_entropy(*binned(series, c), k=1)


def by_infomeasure(series, c, lags=1):
    history = {"src_hist_len": lags, "dest_hist_len": lags}
    return infomeasure.transfer_entropy(*binned(series, c), approach="discrete", **history)


def shifted_by_pyinform(x, y, n_surrogates):
    shifts = np.random.default_rng(0).integers(len(x), size=n_surrogates)
    return [pyinform.transfer_entropy(np.roll(x, shift), y, k=1) for shift in shifts]


def by_pcmci(series):
    return PCMCI(DataFrame(series), ParCorr()).run_pcmci(tau_min=1, tau_max=5)


def transfer(series, **options):
    return partial(DiscreteTransferEntropy([0], [1], **options).fit, series)


def cases():
    rng = np.random.default_rng(0)
    series = systems.autoregressive(rng, 1_000_000, 0.5).copy(order="C")
    yield from estimates(series)
    yield from surrogates(series[:10_000])
    yield from continuous(rng, series)
    larger = np.tile(series, (10, 1))
    yield Case("10M samples, c=8", transfer(larger), {"pyinform": partial(by_pyinform, larger, 8)})


def estimates(series):
    for name, X in {
        "rows": series,
        "columns": np.asfortranarray(series),
        "float32": series.astype(np.float32),
        "pandas": pd.DataFrame(series, columns=["x", "y"]),
        "polars": pl.DataFrame(series, ["x", "y"]),
    }.items():
        peers = {"pyinform": partial(by_pyinform, X, 8)}
        yield Case(f"1M samples, c=8, with binning ({name})", transfer(X), peers, target=3)

    x, y = binned(series, 8)
    for name, X in {
        "int32 columns": np.array([x, y]).T,
        "int64 rows": np.column_stack([x, y]).astype(np.int64),
        "float64 rows": np.column_stack([x, y]).astype(np.float64),
    }.items():
        peers = {"pyinform": partial(pyinform.transfer_entropy, *X.T, k=1)}
        yield Case(f"1M symbols ({name})", transfer(X, quantize=False), peers)

    symbols = np.array([x, y, x[::-1]]).T
    yield Case(
        "1M symbols, local values",
        transfer(symbols, quantize=False, local=True),
        {"pyinform": partial(pyinform.transfer_entropy, x, y, k=1, local=True)},
    )
    yield Case(
        "1M symbols, partial",
        partial(DiscretePartialTransferEntropy(0, 1, 2, quantize=False).fit, symbols),
        {"pyinform": partial(pyinform.transfer_entropy, x, y, k=1, condition=symbols.T[2:])},
    )
    yield Case(
        "1M symbols, self entropy, lags=2",
        partial(DiscreteSelfEntropy(0, lags=2, quantize=False).fit, symbols),
        {"pyinform": partial(pyinform.active_info, x, k=2)},
    )
    trials = symbols.T[:2].reshape(2, 1000, 1000)
    yield Case(
        "1,000 trials of 1,000 symbols",
        transfer(trials.transpose(1, 2, 0), quantize=False),
        {"pyinform": partial(pyinform.transfer_entropy, *trials, k=1)},
    )
    short = series[:2000]
    peers = {"infomeasure": partial(by_infomeasure, short, 8)}
    yield Case("2,000 samples, c=8", transfer(short), peers, target=15)
    yield Case(
        "2,000 samples, c=8, beside C",
        transfer(short),
        {"pyinform": partial(by_pyinform, short, 8)},
        note="The time goes to checking input and parameters.",
    )
    yield Case(
        "1M samples, c=8, lags=4",
        transfer(series, lags=4),
        {"infomeasure": partial(by_infomeasure, series, 8, 4)},
        target=20,
    )


def by_ennemi(series, shift=0):
    source = np.roll(series[:-1, 0], shift)
    return ennemi.estimate_mi(series[1:, 1], source, k=4, cond=series[:-1, 1:])


def continuous(rng, series):
    coupled = series + np.outer(np.roll(series[:, 0], 1), [0, 0.5])
    five = systems.autoregressive(rng, 10_000, 0.5, 5)
    for name, X in {
        "one conditioner, 2,000 rows": coupled[:2000],
        "one conditioner, 100,000 rows": coupled[:100_000],
        "four conditioners, 10,000 rows": five,
    }.items():
        ours = partial(KSGPartialTransferEntropy(0, 1, range(2, X.shape[1])).fit, X)
        yield Case(f"KSG, {name}", ours, {"ennemi": partial(by_ennemi, X)}, target=10)
    yield Case(
        "KSG with 199 surrogates, 2,000 rows",
        partial(KSGTransferEntropy(0, 1, n_surrogates=199).fit, coupled[:2000]),
        {"ennemi in a loop": lambda: [by_ennemi(coupled[:2000], 97 * i) for i in range(20)]},
        target=20,
        peer_scale=10,
    )
    for name, X in {"rows": coupled, "pandas": pd.DataFrame(coupled, columns=["x", "y"])}.items():
        yield Case(
            f"Gaussian with its test, 1M samples ({name})",
            partial(GaussianTransferEntropy(0, 1).fit, X),
            {"statsmodels": partial(granger, np.asarray(X)[:, ::-1])},
            target=10,
        )


def granger(series):
    with redirect_stdout(None):
        return grangercausalitytests(series, [1])


def surrogates(series):
    x, y = binned(series, 4)
    loop = partial(shifted_by_pyinform, x, y, 999)
    name = "999 surrogates of 10,000 samples, c="
    yield Case(f"{name}4", transfer(series, c=4, n_surrogates=999), {"pyinform": loop}, target=6)
    yield Case(
        f"{name}8",
        transfer(series, n_surrogates=999),
        {"pyinform": partial(shifted_by_pyinform, *binned(series, 8), 999)},
    )
    rng, drivers, targets = np.random.default_rng(0), x.reshape(50, -1), y.reshape(50, -1)
    yield Case(
        f"{name}4, 50 trials exchanged",
        transfer(series.reshape(50, -1, 2), c=4, n_surrogates=999, surrogates="trials"),
        {
            "pyinform": lambda: [
                pyinform.transfer_entropy(rng.permutation(drivers), targets, k=1)
                for _ in range(999)
            ]
        },
    )
    yield Case(
        f"{name}4, self entropy",
        partial(DiscreteSelfEntropy(0, c=4, n_surrogates=999).fit, series),
        {"pyinform": lambda: [pyinform.active_info(rng.permutation(x), k=1) for _ in range(999)]},
    )
    yield Case(
        "10 delays, 199 surrogates, 10,000 samples",
        partial(delay_scan, DiscreteTransferEntropy(0, 1, c=4), series),
        {"pyinform": lambda: [shifted_by_pyinform(x[:-d], y[d:], 200) for d in range(1, 11)]},
    )
    ten, _ = systems.random_network(rng, "linear")
    pairs = list(permutations(binned(ten, 4), 2))
    matrix = partial(transfer_entropy_matrix, ten, c=4, random_state=0)
    taken = int(matrix().n_surrogates.sum())  # strong pairs take more than the first 199
    yield Case(
        "All pairs of 10 series, 10,000 samples",
        matrix,
        {"pyinform": lambda: [shifted_by_pyinform(*pair, 200) for pair in pairs]},
        peer_scale=taken / (200 * len(pairs)),
        note=f"{taken:,} surrogates; the peer's time is scaled from 200 a pair",
    )
    for dynamics in ("linear", "logistic"):
        yield Case(
            f"Network of 10 series x 10,000 samples, {dynamics}",
            partial(InformationNetwork().fit, systems.random_network(rng, dynamics)[0]),
            {"30 pyinform loops of 999 surrogates": loop},
            target=1,
            peer_scale=30,
        )
    for name, (series, _) in {
        "linear": systems.random_network(rng, "linear", n_rows=1000),
        "VAR": systems.sparse_var(rng, 1000),
        "Lorenz-96": systems.lorenz96(rng, 1000, 40),
    }.items():
        yield Case(
            f"Network of 10 series x 1,000 samples, {name}",
            partial(InformationNetwork().fit, series),
            {"tigramite's PCMCI": partial(by_pcmci, series)},
            target=5,
        )
    fifty, _ = systems.random_network(rng, "linear", n_series=50)
    yield Case("Network of 50 series x 10,000 samples", partial(InformationNetwork().fit, fifty))
