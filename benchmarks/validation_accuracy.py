"""How often each of `validate`'s 95% intervals holds the truth, in designs that strain it.

    python -m benchmarks.validation_accuracy [--runs N] [--write]

The truth is the figure on two million rows of the same population. "Width" is the mean width of
the AUC's interval over the width of the middle 95% of its estimates, so 1 is just wide enough.
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

import coarsely
from benchmarks.pages import line, write_table
from coarsely.data.events import Event
from coarsely.data.schema import Schema
from coarsely.points.conditions import Interval
from coarsely.points.links import Logistic
from coarsely.points.terms import Term

FIGURES = {
    "auc": "AUC",
    "ks": "KS",
    "brier": "Brier",
    "calibration_slope": "Slope",
    "calibration_intercept": "Intercept",
    "observed_over_expected": "O/E",
    "event_rate": "Event rate",
    "approval_rate": "Approval",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
}


@dataclass(frozen=True)
class Design:
    """Units of `visits` rows, with log-odds `level + strength * x`, of which a model says 1.2 x."""

    units: int
    level: float = -1.0
    strength: float = 1.0
    visits: tuple = (1,)
    shared: float = 0.8
    weights: str | None = None
    card: bool = True

    def model(self):
        schema, event = Schema((0,), ("number",), False), Event((0, 1), 1)
        if not self.card:
            return coarsely.PointsModel(
                schema, event, Logistic(1.2, self.level), terms=(Term(0, 1),)
            )
        rules = tuple(coarsely.Rule((Interval(0, cut),), 1) for cut in np.linspace(-2, 2, 9))
        return coarsely.PointsModel(schema, event, Logistic(0.6, self.level - 2.7), rules)

    def rows(self, chance, units):
        """A unit's rows share most of their x, and the `shared` part of them one draw of luck."""
        groups = np.repeat(np.arange(units), chance.choice(self.visits, units))
        x = 0.8 * chance.normal(size=units)[groups] + 0.6 * chance.normal(size=len(groups))
        own = chance.random(len(x)) > self.shared
        luck = np.where(own, chance.random(len(x)), chance.random(units)[groups])
        return x, (luck < expit(self.level + self.strength * x)).astype(int), groups

    def sample(self, chance):
        x, y, groups = self.rows(chance, self.units)
        weights, kept = None, np.ones(len(x), bool)
        if self.weights == "survey":  # drawn less often where x is high
            weights = chance.uniform(500, 3000, self.units)[groups] * np.where(x > 0, 3, 1)
            kept = chance.random(len(x)) < np.where(x > 0, 1 / 3, 1)
        elif self.weights == "skewed":
            weights = chance.lognormal(size=len(x))
        elif self.weights == "controls":
            weights = np.where(y, 1.0, 50.0)
            kept = chance.random(len(x)) < 1 / weights
        options = {"sample_weight": None if weights is None else weights[kept]}
        options["groups"] = groups[kept] if max(self.visits) > 1 else None
        return x[kept, None], y[kept], options


DESIGNS = {
    "1,000 rows": Design(1000),
    "50 rows": Design(50),
    "50 rows, CALF": Design(50, card=False),
    "100 rows, AUC 0.93": Design(100, strength=3, card=False),
    "300 rows of noise": Design(300, strength=0, card=False),
    "1,000 rows, 11 events": Design(1000, level=-5),
    "100 patients x 5 visits": Design(100, visits=(5,)),
    "30 patients x 1 to 20 visits": Design(30, visits=(1, 2, 4, 8, 20), card=False),
    "12 hospitals x 100": Design(12, visits=(100,), shared=0.4),
    "12 batches x 100, most of one outcome": Design(12, visits=(100,)),
    "400 rows, survey weights": Design(600, weights="survey"),
    "300 rows, lognormal weights": Design(300, weights="skewed", card=False),
    "55 cases, 100 controls x50": Design(5000, level=-5, weights="controls"),
    "Grouped, weighted and rare": Design(400, level=-3.5, visits=(2, 6), weights="survey"),
}


def coverage(design, runs, seed=0, population=2_000_000):
    """Return each figure's coverage, and its mean width over the width that would just do."""
    chance, model, threshold = np.random.default_rng(seed), design.model(), expit(design.level)
    x, y, _ = design.rows(chance, int(population / np.mean(design.visits)))
    truth = coarsely.validate(model, x[:, None], y, threshold=threshold)
    found = []
    while len(found) < runs:
        X, y, options = design.sample(chance)
        if 0 < y.sum() < len(y):
            result = coarsely.validate(model, X, y, threshold=threshold, **options)
            found.append([result.estimates[name] for name in FIGURES])
    values, lows, highs = np.transpose(found)
    true = np.array([[getattr(truth, name)] for name in FIGURES])
    if not design.strength:
        true[1] = 0  # a measured KS is never quite 0
    held = ((lows <= true) & (true <= highs)).sum(axis=1) / np.isfinite(lows).sum(axis=1)
    needed = np.diff(np.nanquantile(values, [0.025, 0.975], axis=1), axis=0)[0]
    widths = np.nanmean(highs - lows, axis=1) / needed
    return dict(zip(FIGURES, held, strict=True)), dict(zip(FIGURES, widths, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000)
    parser.add_argument("--write", action="store_true", help="put the table in the manual")
    options = parser.parse_args()
    table = [["Design", *FIGURES.values(), "Width"]]
    print(line(table[0]))
    for name, design in DESIGNS.items():
        held, widths = coverage(design, options.runs)
        table.append(
            [name, *(f"{100 * each:.1f}" for each in held.values()), f"{widths['auc']:.2f}"]
        )
        print(line(table[-1]), flush=True)
    if options.write:
        write_table("validation.md", "coverage", table)


if __name__ == "__main__":
    main()
