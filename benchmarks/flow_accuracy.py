"""Measure how often the tests of information flow reject at 5%, without a link and with one.

python -m benchmarks.flow_accuracy [--repeats 1000] [--estimators discrete gaussian ksg] [WORD ...]
"""

import argparse
import warnings
from functools import partial

import numpy as np
from scipy.signal import lfilter

import coarsely
from benchmarks.systems import autoregressive, filtered

FAMILIES = {
    "discrete": ("Discrete", {"c": 3, "quantize": "quantile", "n_surrogates": 199}),
    "gaussian": ("Gaussian", {}),
    "ksg": ("KSG", {"n_surrogates": 19}),
}


def pair(rng, link, a=0.5, n_rows=1000):
    """Two AR(1) series. The link is scaled so that it is about as easy to find at any size."""
    x, y = autoregressive(rng, n_rows, a).T
    x = x / x.std()
    return np.column_stack([x, y + filtered(np.roll(x, 1)[:, None], a)[:, 0] * _gain(link, n_rows)])


def _gain(link, n_rows):
    return link * 8 / np.sqrt(n_rows)


def trials(rng, link, a):
    return np.array([pair(rng, link * 0.22, a, 50) for _ in range(20)])


def stimulus(rng, link):
    shared = rng.normal(size=51)
    return trials(rng, link, 0.5) + np.column_stack([shared[1:], shared[:-1]])


def feedback(rng, link, a):
    """The target drives the source, which ties the source to the target's past."""
    y, x = pair(rng, 2, a).T
    return np.column_stack([x, y + _gain(link, 1000) * np.roll(x / x.std(), 1) * 2])


def oscillators(rng, link):
    """AR(2) series, whose memory one lag does not capture."""
    noise = rng.normal(size=(1200, 2))
    noise[1:, 1] += _gain(link, 1000) * lfilter([1], [1, -1.2, 0.6], noise[:-1, 0])
    return lfilter([1], [1, -1.2, 0.6], noise, axis=0)[200:]


def drifting(rng, link, series):
    return level_shifts(rng, np.arange(1000)[:, None], series(rng, link))


def sticky(rng, n_rows, stay):
    """Four symbols, drawn afresh in a share 1 - stay of the rows."""
    return rng.integers(4, size=n_rows + 1)[np.cumsum(rng.random(n_rows) >= stay)]


def copies(rng, link, stay=0.0, slips=0.0, n_rows=1000):
    """X copies Z in 90% of the rows, and Y follows Z. With a link, Y copies X in 30%."""
    z = sticky(rng, n_rows, stay)
    strays = (sticky(rng, n_rows, slips) == 0) & (sticky(rng, n_rows, slips) < 2)
    x = np.where(strays, sticky(rng, n_rows, slips), z)
    y = np.where(rng.random(n_rows) < 0.6, np.roll(z, 1), sticky(rng, n_rows, slips))
    return np.column_stack([x, np.where(rng.random(n_rows) < 0.3 * link, np.roll(x, 1), y), z])


def common_cause(rng, link, a):
    """A sign Z shifts X at once, and Y a row later."""
    z = np.sign(autoregressive(rng, 1000, a, 1)[:, 0])
    series = pair(rng, link, a)
    return np.column_stack([series / series.std(axis=0) + np.c_[z, np.roll(z, 1)], z])


def sharing(rng, link, common, n_rows=1000):
    """Both series follow something that is not measured."""
    time = np.arange(n_rows)[:, None]
    return common(rng, time, pair(rng, link, 0.5, n_rows))


def cycle(period, rng, time, series):
    return series + 2 * np.sin(2 * np.pi * (time / period + rng.random(2)))


def working_days(rng, time, series):
    return series + 2 * (time % 7 < 5)


def level_shifts(rng, time, series):
    return series + 1.5 * rng.normal(size=6)[np.sort(rng.integers(1000, size=5)).searchsorted(time)]


def volatility(rng, time, series):
    slow = autoregressive(rng, len(time), 0.99, 1)
    return series * np.exp(0.6 * slow / slow.std())


def own_memory(rng, link):
    return autoregressive(rng, 1000, 0.25 * link, 1)


def fit(kind, series, rng, family, scan=None, **options):
    """Return the p-value of one test."""
    prefix, defaults = FAMILIES[family]
    if family != "discrete":
        options = {name: value for name, value in options.items() if name not in ("c", "quantize")}
    columns = range(series.shape[-1]) if kind != "SelfEntropy" else [0]
    estimator = getattr(coarsely, prefix + kind)(*columns, **defaults | options, random_state=rng)
    if scan:
        return coarsely.delay_scan(estimator, series, range(1, scan + 1)).p_value
    return estimator.fit(series).p_value_


transfer, given = partial(fit, "TransferEntropy"), partial(fit, "PartialTransferEntropy")
symbols = partial(given, quantize=False)
DESIGNS = {
    "White noise": (partial(pair, a=0), transfer),
    "AR(1), a = 0.9": (partial(pair, a=0.9), transfer),
    "AR(1), a = 0.98": (partial(pair, a=0.98), transfer),
    "The same, 8 equal widths": (partial(pair, a=0.98), partial(transfer, c=8, quantize=True)),
    "AR(2), one lag measured": (oscillators, transfer),
    "50 rows, a = 0.5": (partial(pair, n_rows=50), transfer),
    "100 rows, a = 0.9": (partial(pair, a=0.9, n_rows=100), transfer),
    "Y drives X, a = 0.5": (partial(feedback, a=0.5), transfer),
    "20 trials shifted, a = 0.9": (partial(trials, a=0.9), transfer),
    "20 trials exchanged, one stimulus": (stimulus, partial(transfer, surrogates="trials")),
    "X copies Z": (copies, symbols),
    "The same, 10,000 rows": (partial(copies, n_rows=10_000), symbols),
    "X copies Z, which has memory": (partial(copies, stay=0.9), symbols),
    "X copies Z, and all have memory": (partial(copies, stay=0.9, slips=0.9), symbols),
    "Z moves both, a = 0.5": (partial(common_cause, a=0.5), given),
    "Z moves both, a = 0.95": (partial(common_cause, a=0.95), given),
    "10 delays, 19 surrogates": (pair, partial(transfer, scan=10, n_surrogates=19)),
    "50 delays, 200 rows": (partial(pair, n_rows=200), partial(transfer, scan=50)),
    "Shared cycle of 24": (partial(sharing, common=partial(cycle, 24)), transfer),
    "Shared cycle of 12, 480 rows": (
        partial(sharing, common=partial(cycle, 12), n_rows=480),
        transfer,
    ),
    "Shared working days": (partial(sharing, common=working_days), transfer),
    "Shared shifts of level": (partial(sharing, common=level_shifts), transfer),
    "The same, on AR(2)": (partial(drifting, series=oscillators), transfer),
    "The same, on AR(1), a = 0.9": (partial(drifting, series=partial(pair, a=0.9)), transfer),
    "The same, where Y drives X": (partial(drifting, series=partial(feedback, a=0.5)), transfer),
    "Shared volatility": (partial(sharing, common=volatility), transfer),
    "Self entropy": (own_memory, partial(fit, "SelfEntropy")),
    "Self entropy, ordinal": (own_memory, partial(fit, "SelfEntropy", quantize="ordinal")),
}


def p_values(design, family, link, repeats, seed=100):
    simulate, test = DESIGNS[design]
    rng = np.random.default_rng([seed, link])
    return np.array([test(simulate(rng, link), rng, family) for _ in range(repeats)])


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.flow_accuracy", description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the designs whose names hold one")
    parser.add_argument("--estimators", nargs="*", default=list(FAMILIES))
    parser.add_argument("--repeats", type=int, default=1000, help="a fifth as many have a link")
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore", coarsely.CoarselyWarning)
    print("| Design |", " | ".join(f"{name}: level | power" for name in options.estimators), "|")
    print("|---" * (2 * len(options.estimators) + 1) + "|")
    for design in DESIGNS:
        if options.words and not any(word in design for word in options.words):
            continue
        cells = []
        for family in options.estimators:
            if family != "discrete" and ("widths" in design or "ordinal" in design):
                cells += ["", ""]
                continue
            null = p_values(design, family, 0, options.repeats, options.seed)
            linked = p_values(design, family, 1, options.repeats // 5, options.seed)
            cells += [f"{(null <= 0.05).mean():.1%}", f"{(linked <= 0.05).mean():.0%}"]
        print(f"| {design} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
