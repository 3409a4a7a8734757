"""Measure how often the flow tests reject under their nulls.

python -m benchmarks.flow_accuracy [levels]
"""

import argparse
import warnings

import numpy as np

from benchmarks import systems
from coarsely import (
    DiscretePartialTransferEntropy,
    DiscreteSelfEntropy,
    DiscreteTransferEntropy,
    delay_scan,
)

COEFFICIENTS = (0.0, 0.5, 0.9, 0.95, 0.98)


def null_tests(n_rows):
    """Name each test, as a function of a generator and an AR(1) coefficient that returns p."""

    def tested(kind, *columns, **options):
        return lambda rng: kind(*columns, **options, n_surrogates=199, random_state=rng)

    def on_pairs(make):
        return lambda rng, a: make(rng).fit(systems.autoregressive(rng, n_rows, a)).p_value_

    def in_trials(make):
        def test(rng, a):
            trials = systems.autoregressive(rng, n_rows // 20, a, 40).reshape(-1, 20, 2)
            return make(rng).fit(trials.transpose(1, 0, 2)).p_value_

        return test

    def partial(rng, a):
        make = tested(DiscretePartialTransferEntropy, 0, 1, 2, c=3)
        return make(rng).fit(systems.autoregressive(rng, n_rows, a, 3)).p_value_

    def common_driver(rng, a):
        z = systems.autoregressive(rng, n_rows, a, 1)[:, 0] > 0
        flips = rng.random((2, n_rows)) < 0.2
        series = np.column_stack([z ^ flips[0], np.roll(z, 1) ^ flips[1], z])
        make = tested(DiscretePartialTransferEntropy, 0, 1, 2, quantize=False)
        return make(rng).fit(series).p_value_

    def scan(rng, a):
        estimator = tested(DiscreteTransferEntropy, 0, 1, c=4)(rng)
        return delay_scan(estimator, systems.autoregressive(rng, n_rows, a)).p_value

    def transfer(**options):
        return tested(DiscreteTransferEntropy, 0, 1, **options)

    return {
        "transfer entropy, c=8": on_pairs(transfer()),
        "transfer entropy, 3 quantiles": on_pairs(transfer(c=3, quantize="quantile")),
        "20 trials, shifted": in_trials(transfer(c=4)),
        "20 trials, exchanged": in_trials(transfer(c=4, surrogates="trials")),
        "partial, independent series": partial,
        "partial, a binary common driver": common_driver,
        "delay scan, 10 delays": scan,
        "self entropy, c=4": on_pairs(tested(DiscreteSelfEntropy, 0, c=4)),
        "self entropy, ordinal": on_pairs(tested(DiscreteSelfEntropy, 0, c=3, quantize="ordinal")),
    }


def levels(options):
    print("| Test |", " | ".join(f"a = {a:g}" for a in COEFFICIENTS), "|")
    print("|---" * (len(COEFFICIENTS) + 1) + "|")
    for name, test in null_tests(options.rows or 1000).items():
        cells = []
        for i, a in enumerate(COEFFICIENTS):
            if a and name.startswith("self"):  # memory is no null for self entropy
                cells.append("")
                continue
            rng = np.random.default_rng([options.seed, i])
            rejected = [test(rng, a) <= 0.05 for _ in range(options.repeats or 1000)]
            cells.append(f"{np.mean(rejected):.1%}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def main():
    studies = {"levels": levels}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.flow_accuracy", description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--rows", type=int)
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        for study in options.studies:
            print(f"\n{study}\n")
            studies[study](options)


if __name__ == "__main__":
    main()
