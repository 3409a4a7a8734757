"""Held-out AUC of the scorecard, and information value of optimal bins, on public tables."""

import sys
import warnings

import numpy as np
from optbinning import OptimalBinning
from sklearn.model_selection import StratifiedKFold, cross_val_score

import coarsely as co
from benchmarks.pages import markdown, write_table
from benchmarks.tables import TABLES

MODELS = {f"{n} rules": co.Scorecard(n) for n in (5, 10, 20)}
MODELS |= {f"{n} of two conditions": co.Scorecard(n, max_conditions=2) for n in (10, 20)}
MODELS |= {"Checklist of 10": co.Scorecard(10, 1), "`TableCalf`": co.TableCalf()}
MODELS |= {"`WoeScorecard`": co.WoeScorecard()}


def held_out_auc():
    folds, aucs = StratifiedKFold(5, shuffle=True, random_state=0), {}
    for public in TABLES:
        X, y = public.load()
        aucs[f"{public.package}/{public.item}"] = [
            cross_val_score(model, X, y, cv=folds, scoring="roc_auc").mean()
            for model in MODELS.values()
        ]
    aucs["Mean"] = np.mean(list(aucs.values()), axis=0)
    rows = [[name, *(f"{auc:.4f}" for auc in row)] for name, row in aucs.items()]
    return [["Table", *MODELS], *rows]


def cards_from_noise(n_tables=100):
    """Count the cards that are fitted to shuffled labels."""
    rng, cards = np.random.default_rng(0), 0
    for public in TABLES:
        X, y = public.load()
        cards += sum(
            bool(co.Scorecard().fit(X, rng.permutation(y)).rules_) for _ in range(n_tables)
        )
    print(f"Shuffled labels: a card on {cards} of {n_tables * len(TABLES):,} tables")


def information_value():
    """Judge both sets of cuts by one formula: 10 bins at most, of 5% at least, monotone."""
    ratios = {}
    for public in TABLES:
        X, y = public.load()
        for name in X.select_dtypes("number"):
            peer = OptimalBinning(max_n_bins=10, min_bin_size=0.05, monotonic_trend="auto_asc_desc")
            edges = [None, *peer.fit(X[name].to_numpy(float), y).splits, None]
            theirs = co.ManualBinning({name: edges}).fit(X[[name]], y).summary()["iv"][0]
            if theirs > 0:
                ratios[public.item, name] = (
                    co.OptimalBinning().fit(X[[name]], y).summary()["iv"][0] / theirs
                )
    lowest = sorted(ratios, key=ratios.get)[:3]
    print(f"IV ratio, {len(ratios)} columns: median {np.median(list(ratios.values())):.3f}")
    print("lowest:", ", ".join(f"{'/'.join(key)} {ratios[key]:.4f}" for key in lowest))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    information_value()
    cards_from_noise()
    print(markdown(table := held_out_auc()))
    if "--write" in sys.argv:
        write_table("scorecard.md", "accuracy", table)
