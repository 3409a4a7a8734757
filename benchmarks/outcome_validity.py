"""For amounts and times to event: how often noise gets a card, and how often intervals cover."""

import warnings

import numpy as np

import coarsely as co

NOISES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: np.exp(1.5 * rng.normal(size=n)),
    "3% above zero": lambda rng, n: (rng.random(n) < 0.03) * rng.exponential(size=n),
    "time to event": lambda rng, n: np.rec.fromarrays([rng.random(n) < 0.5, rng.random(n)]),
}
DESIGNS = {
    "60 rows": {"n": 60},
    "500 rows": {"n": 500},
    "500 rows, 10 events or skewed errors": {"n": 500, "is_hard": True},
    "40 groups of 5": {"n": 40, "size": 5},
    "300 rows, sampling weights": {"n": 300, "is_weighted": True},
}


def cards_from_noise(n_tables=50):
    rng = np.random.default_rng(0)
    for name, draw in NOISES.items():
        model = co.SurvivalScorecard() if name == "time to event" else co.ScorecardRegressor()
        for n, width in (100, 30), (2000, 10):
            fits = (model.fit(rng.normal(size=(n, width)), draw(rng, n)) for _ in range(n_tables))
            print(f"{name}, {n} x {width}: {sum(bool(m.rules_) for m in fits)} of {n_tables}")


def rows(rng, is_timed, n, size=1, is_hard=False, is_weighted=False):
    groups = np.arange(n).repeat(size)
    X = rng.normal(size=(n, 2))[groups]
    effect = X @ [0.8, 0.4] + rng.normal(size=n)[groups] * 0.7
    if is_timed:
        times = rng.exponential(size=len(X)) / np.exp(effect)
        ends = rng.uniform(0.005, 0.017 if is_hard else 3, len(X))
        y = np.rec.fromarrays([times <= ends, np.minimum(times, ends)])
    else:
        y = effect + (rng.exponential(1.5, len(X)) if is_hard else rng.normal(0, 0.5, len(X)))
    weights = rng.lognormal(0, 0.7, len(X)) if is_weighted else None
    return X, y, {"sample_weight": weights, "groups": groups if size > 1 else None}


def coverage(n_samples=300):
    rng = np.random.default_rng(0)
    for kind, figure in (co.SurvivalScorecard, "c_index"), (co.ScorecardRegressor, "r2"):
        is_timed = figure == "c_index"
        for name, design in DESIGNS.items():
            is_hard = design.get("is_hard", False)
            model = kind().fit(*rows(rng, is_timed, 10_000, is_hard=is_hard)[:2])
            truth, covered = model.score(*rows(rng, is_timed, 300_000, is_hard=is_hard)[:2]), 0
            for _ in range(n_samples):
                X, y, options = rows(rng, is_timed, **design)
                _, low, high = co.validate(model.model_, X, y, **options).estimates[figure]
                covered += low <= truth <= high
            print(f"{figure}, {name}: {covered / n_samples:.1%}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", co.CoarselyWarning)
    cards_from_noise()
    coverage()
