"""The test of independence on one table of counts, which all of screening shares."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats
from scipy.special import gammaln

from coarsely.core.types import Floats
from coarsely.counts.chi_square import expected_counts, log_tail, pearson

Test = Literal[
    "chi-square",
    "chi-square (Yates)",
    "Fisher exact",
    "exact bound",
    "Monte Carlo",
    "trend",
    "none",
]

_MOST_DRAWS = 9_999
_ENOUGH_HITS = 400  # by then p is known to within about a twentieth of itself
_MOST_CELLS_DRAWN = 20_000_000


@dataclass(frozen=True)
class Independence:
    """The result of one test.

    Attributes:
        statistic: Pearson's chi-square, with Yates' correction on a 2 x 2 table unless turned off.
        dof: Its degrees of freedom.
        log_p: The natural logarithm of the p-value, which does not underflow.
        cramers_v: The strength of the association from 0 to 1, from the uncorrected statistic.
        test: Where the p-value came from.
        unusable: Why the column could not be tested, if so. The p-value is then 1.
        direction: How the event's rate goes with the column, if there are two classes.
    """

    statistic: float
    dof: int
    log_p: float
    cramers_v: float
    test: Test
    unusable: Literal["constant", "identifier"] | None = None
    direction: str = ""

    @property
    def p(self) -> float:
        return math.exp(self.log_p)

    def reason(self, p: float, alpha: float) -> str:
        """Explain the verdict, given the p-value after any adjustment."""
        if self.unusable == "constant":
            return "constant: it has only one value"
        if self.unusable == "identifier":
            return "identifier: nearly every row has a value of its own"
        if p < alpha:
            return f"associated with the target (p {_p_text(p)}, below {alpha:g})"
        return f"no evidence of association (p {_p_text(p)}, not below {alpha:g})"


def _p_text(p: float) -> str:
    return f"= {p:.2g}" if p > 1e-300 else "< 1e-300"


def independence(
    table: Floats, *, is_identifier: bool, yates: bool = True, seed: int = 0
) -> Independence:
    """Test a table with a row for each level (missing last) and a column for each class."""
    sizes = table.sum(axis=1)
    observed = table[sizes > 0][:, table.any(axis=0)]
    dof = (len(observed) - 1) * (observed.shape[1] - 1)
    if dof == 0:
        return Independence(0.0, 0, 0.0, 0.0, "none", "constant")
    expected = expected_counts(observed)
    statistic = pearson(observed, expected)
    cramers_v = math.sqrt(statistic / (sizes.sum() * (min(observed.shape) - 1)))
    if corrected := yates and dof == 1:
        statistic = pearson(observed, expected, yates=True)

    test: Test
    if is_identifier:
        return Independence(statistic, dof, 0.0, cramers_v, "none", "identifier")
    if expected.min() >= 1 and 5 * np.count_nonzero(expected < 5) <= expected.size:  # Cochran
        test, log_p = "chi-square (Yates)" if corrected else "chi-square", log_tail(statistic, dof)
    elif (observed == observed.round()).all():
        test, log_p = _exact(observed, seed)
    else:  # weighted counts must be rounded, and rounding must not make evidence
        test, log_p = _exact(observed.round(), seed)
        log_p = max(log_p, log_tail(statistic, dof))
    return Independence(statistic, dof, min(log_p, 0.0), cramers_v, test)


def _exact(table: Floats, seed: int) -> tuple[Test, float]:
    observed = table[table.any(axis=1)][:, table.any(axis=0)]
    if min(observed.shape) < 2:
        return "none", 0.0
    if observed.shape == (2, 2):
        return "Fisher exact", _fisher(observed)
    return _monte_carlo(observed, seed)


def _log_chances(tables: Floats, observed: Floats) -> Floats:
    """Return the log probability of each of `tables` among all with the observed margins."""
    margins = gammaln(observed.sum(axis=0) + 1).sum() + gammaln(observed.sum(axis=1) + 1).sum()
    chances: Floats = margins - gammaln(observed.sum() + 1) - gammaln(tables + 1).sum(axis=(-2, -1))
    return chances


def _no_likelier(chances: Floats, observed: Floats) -> Floats:
    """Keep the chances of tables at least as extreme as the observed one, rounding apart."""
    limit = float(_log_chances(observed, observed) + 1e-7 + 1e-14 * observed.sum())
    return chances[chances <= limit]


def _fisher(observed: Floats) -> float:
    """Return the log of Fisher's exact p. Where that underflows, this table is nearly all of it."""
    p = stats.fisher_exact(observed.astype(np.int64)).pvalue
    return math.log(p) if p > 1e-300 else float(_log_chances(observed, observed))


def _monte_carlo(observed: Floats, seed: int) -> tuple[Test, float]:
    """Estimate the Fisher-Freeman-Halton p-value from random tables with the same margins."""
    rows, columns = observed.sum(axis=1), observed.sum(axis=0)
    # Sampling cannot see below 1 / draws, but p is at most this table's chance times the number
    # of tables. That keeps strong columns ranked by their strength.
    ways = gammaln(rows + len(columns)) - gammaln(rows + 1) - gammaln(len(columns))
    bound = float(_log_chances(observed, observed) + ways.sum() - ways.max())
    most = min(_MOST_DRAWS, max(199, _MOST_CELLS_DRAWN // observed.size))
    if bound < -math.log(10 * (most + 1)):
        return "exact bound", bound
    tables = stats.random_table(rows.astype(np.int64), columns.astype(np.int64), seed=seed)
    draws, hits = 0, 0
    while draws < most and hits < _ENOUGH_HITS:
        batch = min(500, most - draws, 1 + 1_000_000 // observed.size)
        hits += len(_no_likelier(_log_chances(tables.rvs(batch), observed), observed))
        draws += batch
    return "Monte Carlo", min(bound, math.log((hits + 1) / (draws + 1)))
