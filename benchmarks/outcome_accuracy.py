"""Held-out accuracy of the cards for a time to event and for an amount, on public tables."""

import sys
import warnings

import numpy as np
from sklearn.model_selection import KFold, cross_val_score

import coarsely as co
from benchmarks.pages import markdown, write_table
from benchmarks.tables import AMOUNT_TABLES, SURVIVAL_TABLES


def held_out(tables, models):
    folds, scores = KFold(5, shuffle=True, random_state=0), {}
    for public in tables:
        X, y = public.load()
        scores[f"{public.package}/{public.item}"] = [
            cross_val_score(model, X, y, cv=folds, error_score="raise").mean()
            for model in models.values()
        ]
    scores["Mean"] = np.mean(list(scores.values()), axis=0)
    rows = [[name, *(f"{score:.4f}" for score in row)] for name, row in scores.items()]
    return [["Table", *models], *rows]


if __name__ == "__main__":
    warnings.simplefilter("ignore", co.CoarselyWarning)
    amounts = {f"R², {n} lines": co.ScorecardRegressor(n) for n in (10, 20)}
    amounts["20, of up to 5 points"] = co.ScorecardRegressor(20, 5)
    amounts["20, with two conditions"] = co.ScorecardRegressor(20, max_conditions=2)
    survival = {f"C, {n} lines": co.SurvivalScorecard(n) for n in (5, 10)}
    for marker, *case in (
        ("survival", SURVIVAL_TABLES, survival),
        ("amounts", AMOUNT_TABLES, amounts),
    ):
        print(markdown(table := held_out(*case)))
        if "--write" in sys.argv:
            write_table("outcomes.md", marker, table)
