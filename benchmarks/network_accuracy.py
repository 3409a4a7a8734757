"""Measure how often a network finds false links, and how many true ones it finds.

python -m benchmarks.network_accuracy [levels] [families] [long] [--estimator NAME]
"""

import argparse
import warnings

import numpy as np

from benchmarks import systems
from coarsely import InformationNetwork

N_SERIES = 5


def noise(rng, n_rows, memory=0.0, n_series=N_SERIES):
    return systems.autoregressive(rng, n_rows, memory, n_series)


def cycle(rng, n_rows, period):
    turns = np.arange(n_rows)[:, None] / period + rng.random(N_SERIES)
    return 1.5 * np.sin(2 * np.pi * turns)


def months(rng, n_rows):
    return np.resize(rng.normal(size=(12, 1)), (n_rows, 1)) * rng.uniform(0.5, 1.5, N_SERIES)


def working_days(rng, n_rows):
    """Weekdays, less one in twenty that is a holiday."""
    return 2.0 * ((np.arange(n_rows) % 7 < 5) & (rng.random(n_rows) > 0.05))[:, None]


def shifts(rng, n_rows):
    return 1.5 * rng.normal(size=100)[(rng.random(n_rows) < 8 / n_rows).cumsum(), None]


def volatility(rng, n_rows):
    return np.exp(0.15 * noise(rng, n_rows, 0.98, 1))


def slope(n_rows):
    return np.linspace(0, 1, n_rows)[:, None]


def panel(rng, links):
    """40 trials of 30 rows, each with a level that its series share."""
    return np.array([links(noise(rng, 30, 0.3)) + 2 * rng.normal() for _ in range(40)])


def with_cause(series, cause):
    return np.column_stack([series, cause])


# Each design takes a generator, and a function that links the series or leaves them alone.
DESIGNS = {
    "noise, 30 rows": lambda r, f: f(noise(r, 30)),
    "noise, 200 rows": lambda r, f: f(noise(r, 200)),
    "40 series, 200 rows": lambda r, f: f(noise(r, 200, 0.3, 40)),
    "AR(1), a = 0.95, 100 rows": lambda r, f: f(noise(r, 100, 0.95)),
    "Student's t(2), 300 rows": lambda r, f: f(r.standard_t(2, (300, N_SERIES))),
    "lognormal, 300 rows": lambda r, f: np.exp(f(1.5 * noise(r, 300, 0.5))),
    "events in 3% of 500 rows": lambda r, f: 1.0 * (f(noise(r, 500)) > 1.9),
    "a daily cycle, 2,000 hours": lambda r, f: f(noise(r, 2000, 0.5)) + cycle(r, 2000, 24),
    "a cycle of 29.53 in 1,000 rows": lambda r, f: f(noise(r, 1000)) + cycle(r, 1000, 29.53),
    "a monthly pattern, 480 rows": lambda r, f: f(noise(r, 480, 0.3)) + months(r, 480),
    "a monthly pattern, 72 rows": lambda r, f: f(noise(r, 72, 0.3)) + months(r, 72),
    "working days, 1,000 rows": lambda r, f: f(noise(r, 1000, 0.3)) + working_days(r, 1000),
    "working days, given": lambda r, f: with_cause(
        f(noise(r, 1000, 0.3)) + (z := working_days(r, 1000)), z
    ),
    "shifts of level, 1,000 rows": lambda r, f: f(noise(r, 1000, 0.3)) + shifts(r, 1000),
    "shifts of level, given": lambda r, f: with_cause(
        f(noise(r, 1000, 0.3)) + (z := shifts(r, 1000)), z
    ),
    "shared volatility, 1,000 rows": lambda r, f: f(noise(r, 1000) * volatility(r, 1000)),
    "shared volatility, given": lambda r, f: with_cause(
        f(noise(r, 1000) * (z := volatility(r, 1000))), z
    ),
    "a slow drift, 1,000 rows": lambda r, f: f(noise(r, 1000)) + 0.1 * noise(r, 1000, 0.998, 1),
    "random walks, 500 rows": lambda r, f: f(noise(r, 500)).cumsum(axis=0),
    "rising prices, 500 rows": lambda r, f: np.exp(
        0.01 * f(noise(r, 500)).cumsum(0) + 3 * slope(500)
    ),
    "noise on a slope, 500 rows": lambda r, f: f(noise(r, 500)) + 5 * slope(500),
    "a panel, 40 x 30 rows": panel,
    "a panel with shared years": lambda r, f: panel(r, f) + noise(r, 30, 0.5),
}


def link(series):
    """Let the first series drive the second, two rows later."""
    series[2:, 1] += 0.4 * series[:-2, 0]
    return series


def levels(options):
    print("| Independent series | Targets with a false link | Power |\n|---|---|---|")
    for name, design in DESIGNS.items():
        if options.only not in name:
            continue
        rng, false, found = np.random.default_rng(options.seed), [], []
        network = InformationNetwork(
            alpha=options.alpha,
            random_state=rng,
            estimator=options.estimator,
            given=N_SERIES if name.endswith("given") else None,
        )
        while len(false) < (options.repeats or 1000):
            targets = {edge.target for edge in network.fit(design(rng, lambda x: x)).edges_}
            false += [target in targets for target in network.series_]
        for _ in range(len(false) // 25):
            edges = network.fit(design(rng, link)).edges_
            found.append((0, 1) in {(edge.source, edge.target) for edge in edges})
        print(f"| {name} | {np.mean(false):.1%} | {np.mean(found):.0%} |", flush=True)


def scores(options, make):
    """Return the precision and the recall of the pairs, then of the lags, pooled over the runs."""
    counts = np.zeros((2, 3))
    for seed in range(options.seed, options.seed + (options.repeats or 10)):
        series, links = make(np.random.default_rng(seed))
        edges = (
            InformationNetwork(random_state=seed, estimator=options.estimator).fit(series).edges_
        )
        lags = {((edge.source, edge.target), edge.lag) for edge in edges}
        sets = [({pair for pair, _ in lags}, set(links)), (lags, set(links.items()))]
        counts += [[len(found & true), len(found), len(true)] for found, true in sets]
    return (counts[:, :1] / np.maximum(counts[:, 1:], 1)).ravel()


def families(options):
    print("| System | Rows | Precision | Recall | F1 |\n" + "|---" * 5 + "|")
    for name, make in {
        "VAR": systems.sparse_var,
        "Lorenz-96, F = 10": lambda rng, n_rows: systems.lorenz96(rng, n_rows, 10),
        "Lorenz-96, F = 40": lambda rng, n_rows: systems.lorenz96(rng, n_rows, 40),
        "diamond": systems.diamond,
    }.items():
        for n_rows in (250, 500, 1000):
            precision, recall, *_ = scores(options, lambda rng: make(rng, n_rows))  # noqa: B023
            f1 = 2 * precision * recall / max(precision + recall, 1e-9)
            print(
                f"| {name} | {n_rows:,} | {precision:.2f} | {recall:.2f} | {f1:.2f} |", flush=True
            )


def long(options):
    print("| System | Precision | Recall | Precision with lags | Recall with lags |")
    print("|---" * 5 + "|")
    for name, make in {
        "linear": lambda rng: systems.random_network(rng, "linear", n_rows=options.rows),
        "logistic": lambda rng: systems.random_network(rng, "logistic", n_rows=options.rows),
        "MuTE": lambda rng: systems.mute(rng, options.rows),
    }.items():
        print(f"| {name} |", " | ".join(f"{s:.2f}" for s in scores(options, make)), "|", flush=True)


def main():
    studies = {"levels": levels, "families": families, "long": long}
    parser = argparse.ArgumentParser("python -m benchmarks.network_accuracy", description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(studies))
    parser.add_argument("--estimator", default="auto")
    parser.add_argument("--alpha", type=float, default=0.05, help="of the levels")
    parser.add_argument("--only", default="", help="the designs whose names hold this")
    parser.add_argument("--rows", type=int, default=10_000, help="of the long systems")
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        for study in options.studies:
            print(f"\n{study}\n")
            studies[study](options)


if __name__ == "__main__":
    main()
