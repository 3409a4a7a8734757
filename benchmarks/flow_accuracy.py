"""Measure how often the flow tests reject under their nulls, and how well networks are found.

python -m benchmarks.flow_accuracy [levels] [networks] [trends]
"""

import argparse
import warnings

import numpy as np

from benchmarks import systems
from coarsely import (
    DiscretePartialTransferEntropy,
    DiscreteSelfEntropy,
    DiscreteTransferEntropy,
    InformationNetwork,
    delay_scan,
)
from coarsely.flow.trends import changes_of, steadying_changes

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


def networks(options):
    print("| System | Precision | Recall | Precision with lags | Recall with lags |")
    print("|---" * 5 + "|")
    n_rows = options.rows or 10_000
    for name in ("linear", "logistic", "MuTE"):
        scores = []
        for seed in range(options.seed, options.seed + (options.repeats or 10)):
            rng = np.random.default_rng(seed)
            if name == "MuTE":
                series, links = systems.mute(rng, n_rows)
            else:
                series, links = systems.random_network(rng, name, n_rows=n_rows)
            edges = InformationNetwork(random_state=seed).fit(series).edges_
            found = {((edge.source, edge.target), edge.lag) for edge in edges}
            pairs = {pair for pair, _ in found}
            scores.append(_scores(pairs, set(links)) + _scores(found, set(links.items())))
        cells = " | ".join(f"{score:.2f}" for score in np.mean(scores, axis=0))
        print(f"| {name} | {cells} |", flush=True)


def _scores(found, true):
    return len(found & true) / max(len(found), 1), len(found & true) / len(true)


def trends(options):
    print("| Independent series | Targets with a false link: as they are | With changes taken |")
    print("|---" * 3 + "|")
    n_rows = options.rows or 2000
    time = np.linspace(0, 1, n_rows)[:, None]
    kinds = {
        "AR(1), a = 0.9": lambda noise: systems.filtered(noise, 0.9),
        "random walks": lambda noise: noise.cumsum(axis=0),
        "rising prices": lambda noise: np.exp(0.01 * noise.cumsum(axis=0) + 3 * time),
        "noise on a slope": lambda noise: 20 + noise + 5 * time,
    }
    for name, make in kinds.items():
        rng, shares = np.random.default_rng(options.seed), []
        for _ in range(options.repeats or 100):
            series = make(rng.normal(size=(n_rows, 5)))
            steady = np.column_stack([_steadied(values) for values in series.T])
            fits = [InformationNetwork(random_state=rng).fit(X) for X in (series, steady)]
            shares.append([len({edge.target for edge in fit.edges_}) / 5 for fit in fits])
        cells = " | ".join(f"{share:.1%}" for share in np.mean(shares, axis=0))
        print(f"| {name} | {cells} |", flush=True)


def _steadied(values):
    for change in steadying_changes([values]):
        values = changes_of(values, change, 0)
    return values


def main():
    studies = {"levels": levels, "networks": networks, "trends": trends}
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
