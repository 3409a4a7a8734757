"""Does each printed interval cover the truth, and does each verdict hold its level?

    python -m benchmarks.validity [RUNS] [PART...]

An interval's truth is the AUC, on new rows, of the model that is fitted on the whole table. Its
width is given against the narrowest fixed width that would have covered 95% of the same runs. The
last column is always noise, so its tests, like those of an equal baseline, should never find much.
"""

import sys
import warnings
from functools import cache

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneOut, RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import coarsely as co
from benchmarks.designs import DESIGNS
from coarsely.counts.auc import auc

MODELS = {"Calf": co.Calf(max_features=5), "Scorecard": co.Scorecard()}
new_rows = cache(lambda design, signal: design.new_rows(signal))


def intervals(design, model, runs, signal, **options):
    """Return the coverage, the relative width, and the share of runs that claim a signal."""
    found, (new_X, new_y) = [], new_rows(design, signal)
    for seed in range(runs):
        X, y, given = design.draw(seed, signal)
        truth = auc(clone(model).fit(X, y, **given).risk(new_X), new_y)
        result = co.evaluate(model, X, y, **given, **options)
        low, high = result.auc_interval
        found.append([low <= truth <= high, high - low, result.has_signal, result.auc - truth])
    covered, widths, claims, errors = np.array(found).T
    needed = 2 * np.quantile(np.abs(errors), 0.95)
    return covered.mean(), widths.mean() / needed if needed > 0.01 else np.nan, claims.mean()


def rate(verdict, design, runs, signal):
    return np.mean([verdict(*design.draw(seed, signal)) for seed in range(runs)])


def beside_baseline(column):
    """The model sees the first column, and the baseline one that is as good, or one of noise."""
    other = make_pipeline(FunctionTransformer(lambda X: X[:, [column]]), LogisticRegression())
    model = make_pipeline(FunctionTransformer(lambda X: X[:, :1]), co.Calf())

    def verdict(X, y, given):
        return co.evaluate(model, X, y, **given, repeats=1, baseline=other).baseline.p_value < 0.05

    return verdict


def screened(test, column):
    def verdict(X, y, given):
        return co.Chi2Selector(test=test).fit(X[:, [column]], y, **given).get_support()[0]

    return verdict


def check(function, **options):
    return lambda X, y, given: function(MODELS["Calf"], X, y, **given, **options).has_signal


VERDICTS = {
    "card": lambda X, y, given: bool(co.Scorecard().fit(X, y, **given).rules_),
    "chi-square": screened("chi-square", 0),
    "chi-square, last column": screened("chi-square", -1),
    "trend": screened("trend", 0),
    "trend, last column": screened("trend", -1),
    "equal baseline": beside_baseline(1),
    "worse baseline": beside_baseline(-1),
    "auc_path": check(co.auc_path),
    "selection_frequency": check(co.selection_frequency, n_resamples=20),
    "permutation_test": check(co.permutation_test, n_permutations=19, cv=2),
}
SPLITTERS = {
    "leave one out": LeaveOneOut(),
    "10 folds": 10,
    "5 x 5 folds": RepeatedStratifiedKFold(n_repeats=5, random_state=0),
}


def show_intervals(name, design, model, runs, **options):
    cells = [intervals(design, model, runs, signal, **options) for signal in (False, True)]
    figures = " | ".join(f"{c:.1%} | {w:.2f} | {s:.1%}" for c, w, s in cells)
    print(f"| {name} | {figures} |", flush=True)


def main(runs=200, *parts):
    runs = int(runs)
    heads = "covers noise | width | false alarms | covers signal | width | power"
    for name, model in MODELS.items():
        if not parts or name in parts:
            print(f"\n| `evaluate`, {name} | {heads} |\n" + "|---" * 7 + "|")
            for title, design in DESIGNS.items():
                show_intervals(title, design, model, runs, repeats=1)
    if not parts or "splitters" in parts:
        print(f"\n| `evaluate`, Calf | {heads} |\n" + "|---" * 7 + "|")
        for title in "small, 60 x 8", "wide, 72 x 135":
            for name, cv in SPLITTERS.items():
                options = {"cv": cv, "repeats": 1}
                show_intervals(f"{title}, {name}", DESIGNS[title], MODELS["Calf"], runs, **options)
            show_intervals(f"{title}, until steady", DESIGNS[title], MODELS["Calf"], runs)
    for name, verdict in VERDICTS.items():
        if not parts or name in parts:
            print(f"\n| {name} | on noise | with a signal |\n|---|---|---|")
            for title, design in DESIGNS.items():
                noise, signal = (rate(verdict, design, runs, each) for each in (False, True))
                print(f"| {title} | {noise:.1%} | {signal:.1%} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", co.CoarselyWarning)
    main(*sys.argv[1:])
