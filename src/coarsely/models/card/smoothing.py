"""Replace each label by a smooth model's mean, so that the card fits signal and not noise.

Choosing among thousands of thresholds on raw labels picks whichever the noise favours. So a
Bayesian additive model is fitted first. Each column's effect is a straight line plus a random walk
over its bins, at a scale that may be 0, and perhaps one sharp jump. These shapes are averaged by
their evidence. How likely each is comes from all the columns together, so in a table of noise
nearly nothing is left.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, softmax

from coarsely.core.types import Floats, Ints
from coarsely.models.card.problem import Column, Problem, slot_sums
from coarsely.models.card.walk import Tree, shapes, subtree_sums

_VARIANCES = np.array([0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2]) ** 2 / 2
_FIRST_BELIEF = np.array([6, 1, 1, 1, 1, 1, 1, 1, *[0.2] * 6]) / 6
"""The weight of each variance without a jump, then with one, before the columns are seen."""
_LONGEST_STEP = 2.0  # Newton's method overshoots where events are rare


class Effect(NamedTuple):
    """What each slot of a column adds to the linear predictor, given all the other columns."""

    smooth: Floats
    observed: Floats
    """What the slot's own rows say."""
    precision: Floats
    """The inverse of the variance of `observed`."""


class Smoothed(NamedTuple):
    means: Floats
    effects: list[Effect]
    predictor: Floats


def smooth(problem: Problem) -> Smoothed:
    """Fit the additive model one column at a time, each by a step of Newton's method."""
    family, weights, targets = problem.family, problem.weights, problem.targets
    predictor = np.full(len(weights), family.link(targets.sum() / weights.sum()))
    trees = list(map(_tree, problem.columns))
    effects = [Effect(*np.zeros((3, len(column.sizes) + 1))) for column in problem.columns]
    belief, evidence = _FIRST_BELIEF, np.zeros((len(trees), len(_FIRST_BELIEF)))
    order = _strongest_first(problem, trees, targets - weights * family.mean(predictor))
    for _ in range(problem.n_sweeps):
        for i, j in enumerate(order):
            (slots, tree), effect = trees[j], effects[j].smooth
            codes, means = problem.codes[j].astype(np.intp), family.mean(predictor)
            gradient = slot_sums(codes, targets - weights * means, len(effect))
            hessian = slot_sums(codes, weights * family.variance(means), len(effect)) + 1e-9
            observed = effect + gradient / hessian
            evidence[i], each = shapes(*tree, observed[slots], hessian[slots], _VARIANCES)
            chances = belief * np.exp(evidence[i] - evidence[i].max())
            step = np.zeros(len(effect))
            step[slots] = chances @ each / chances.sum() - effect[slots]
            step = np.minimum(np.maximum(step, -_LONGEST_STEP), _LONGEST_STEP)
            predictor += step.take(codes)
            effects[j] = Effect(effect + step, observed, hessian)
        for _ in range(10):
            belief = softmax(evidence + np.log(belief), axis=1).sum(axis=0) + _FIRST_BELIEF
    return Smoothed(family.mean(predictor), effects, predictor)


def _tree(column: Column) -> tuple[Ints, Tree]:
    """Return the slot of each node, and their tree. Node 0 has a spare slot that no row is in."""
    chain = column.scale if column.is_ordered else column.scale[:0]
    sizes, alone = column.sizes[chain], column.sizes > 0
    alone[chain] = False
    scores = ndtri((sizes.cumsum() - sizes / 2) / sizes.sum()).clip(-4, 4)
    n_below, n = int(scores.searchsorted(0)), len(chain)
    outward = np.concatenate([np.arange(n_below)[::-1], np.arange(n_below, n)])
    slots = np.concatenate([[len(alone)], chain[outward], alone.nonzero()[0]])
    tree = Tree(np.zeros(len(slots), np.int64), np.ones(len(slots)), np.zeros(len(slots)))
    tree.parents[1 : n + 1], tree.scores[1 : n + 1] = np.arange(n), scores[outward]
    tree.parents[n_below + 1 : n_below + 2] = 0
    tree.lengths[: n + 1] = np.abs(tree.scores - tree.scores[tree.parents])[: n + 1]
    return slots, tree


def _strongest_first(
    problem: Problem, trees: list[tuple[Ints, Tree]], residuals: Floats
) -> list[int]:
    """Order the columns by their own signal, so that their order in the table does not matter."""

    def strength(j: int) -> float:
        slots, tree = trees[j]
        gradient = slot_sums(problem.codes[j], residuals, slots[0] + 1)[slots]
        walk = tree.lengths @ subtree_sums(tree.parents, np.ones(len(slots)), gradient) ** 2
        return float(np.float32(walk + (tree.scores @ gradient) ** 2))

    return sorted(range(len(trees)), key=strength)[::-1]
