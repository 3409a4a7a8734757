"""Who drives whom: a directed network among many series."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, Self

import numpy as np

from coarsely.core.checks import check_choice, check_int, check_real
from coarsely.core.errors import CoarselyWarning, ParameterError
from coarsely.core.kernels import frozen
from coarsely.core.limits import MAX_LAGS, MAX_SURROGATES, MAX_TABLE_CELLS, check_limit
from coarsely.core.threads import check_jobs
from coarsely.core.types import Name
from coarsely.flow.embedding import Embedding, Windows, past
from coarsely.flow.measures.coding import Coding
from coarsely.flow.measures.discrete import DiscreteMeasure
from coarsely.flow.measures.tables import SAMPLES_PER_STATE
from coarsely.flow.parents import ParentSearch, Series, ladder
from coarsely.flow.quantities import SeriesEstimator
from coarsely.flow.recording import Recording
from coarsely.flow.surrogates import Surrogates, check_surrogates, run_tasks
from coarsely.flow.trends import is_trending


@dataclass(frozen=True)
class Edge:
    """A link: `source`, `lag` rows back, informs `target`.

    Attributes:
        transfer_entropy: In nats, given the target's own past and the link's possible confounders.
        effective_transfer_entropy: The same, less the surrogates' mean.
        p_value: The larger of the search's, which allows for all candidates, and the retest's.
    """

    source: Name
    target: Name
    lag: int
    transfer_entropy: float
    effective_transfer_entropy: float
    p_value: float

    def __getitem__(self, field: str) -> Any:
        return asdict(self)[field]


class InformationNetwork(SeriesEstimator):
    """Find which series inform which, and at what lag, allowing for all the others.

    For each target, a greedy search picks lags of its own past and then of other series, by their
    conditional information. Each pick must beat the best of all candidates in the surrogates. A
    second search, given only the target's strongest own lag, finds weaker links. Every find is then
    tested again, with whatever could explain it away binned more finely, and pruned if it fails.

    Args:
        max_lag: How many rows back to look.
        c: The number of quantile bins.
        alpha: The chance that a target with no sources is given one.
        random_state: Seeds the surrogates.
        quantize: "quantile", or `False` if the values are symbols already.
        n_surrogates: How many surrogates each test takes. The default is `5 / alpha - 1`.
        surrogates: "shift" or "trials", as in `DiscreteTransferEntropy`.
        n_jobs: The most threads to use. Results do not depend on it.

    Attributes:
        edges_: The links, each with `source`, `target`, `lag`, `transfer_entropy`,
            `effective_transfer_entropy` and `p_value`, the strongest first.
        n_windows_: How many windows were counted. One with a gap in any series is skipped.

    Examples:
        >>> import numpy as np
        >>> from coarsely import InformationNetwork
        >>> series = np.random.default_rng(0).normal(size=(2000, 3))
        >>> series[2:, 1] += series[:-2, 0]
        >>> network = InformationNetwork(random_state=0).fit(series)
        >>> [(edge.source, edge.target, edge.lag) for edge in network.edges_]
        [(0, 1, 2)]
    """

    edges_: list[Edge]
    n_windows_: int

    def __init__(
        self,
        max_lag: int = 5,
        c: int = 3,
        alpha: float = 0.01,
        random_state: Any = None,
        *,
        quantize: Literal["quantile", False] = "quantile",
        n_surrogates: int | None = None,
        surrogates: Literal["shift", "trials"] = "shift",
        n_jobs: int | None = None,
    ) -> None:
        self.max_lag = max_lag
        self.c = c
        self.alpha = alpha
        self.random_state = random_state
        self.quantize = quantize
        self.n_surrogates = n_surrogates
        self.surrogates = surrogates
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Search the columns of `X`: a table, an array of trials, or a list of tables."""
        max_lag = check_int("max_lag", self.max_lag, 1, MAX_LAGS)
        alpha = check_real("alpha", self.alpha, 0, 1, strict=True)
        check_choice("quantize", self.quantize, ("quantile", False))
        check_jobs(self.n_jobs)
        coding, n_surrogates = Coding.checked(self.quantize, self.c), self._n_surrogates(alpha)
        recording = Recording(X)
        names = recording.several_names()
        columns = range(len(names))
        n_values = len(names) * max_lag * n_surrogates
        remedy = "Lower max_lag or n_surrogates, or raise alpha."
        check_limit("The number of surrogate values in a step", n_values, MAX_TABLE_CELLS, remedy)
        everything = Embedding([], past(columns, 1, max_lag, 1), past(columns, 0, 1, 1))
        measure = DiscreteMeasure(recording, columns, self.n_jobs, coding)
        windows = measure.windows(everything)
        null = Surrogates.checked(n_surrogates, self.random_state, self.surrogates, None, 1)
        values = {}
        if coding.quantize:
            values = {j: frozen(recording.values(j), np.float64) for j in columns}
            _warn_of_trends([names[j] for j in columns if is_trending(values[j])])
        halvings = {j: ladder(column, coding.c)[1:] for j, column in values.items()}
        series = Series(measure, windows, coding.c, values, halvings)
        n_symbols = max(series.state([term]).radix for term in everything.present)
        _warn_if_blind(len(windows), n_symbols, alpha)
        _warn_of_gaps(measure, windows, names)

        def edges_into(target: int) -> list[Edge]:
            findings = ParentSearch(series, target, null, alpha).run(max_lag)
            return [Edge(names[j], names[target], lag, *rest) for (j, lag), *rest in findings]

        work = len(windows) * len(names) ** 2 * max_lag
        found = run_tasks(edges_into, columns, self.n_jobs, work, "Targets")
        edges = [edge for edges in found for edge in edges]
        self.edges_ = sorted(edges, key=lambda edge: -edge.effective_transfer_entropy)
        self.schema_, self.n_windows_ = recording.schema, len(windows)
        return self

    def to_networkx(self) -> Any:
        """Return a `networkx.MultiDiGraph` with one edge for each link, keyed by its lag."""
        self._require_fitted()
        try:
            import networkx
        except ImportError as error:
            raise ImportError("to_networkx needs networkx: pip install networkx") from error
        graph = networkx.MultiDiGraph()
        graph.add_nodes_from(self.schema_.names)
        for record in map(asdict, self.edges_):
            graph.add_edge(record.pop("source"), record.pop("target"), record["lag"], **record)
        return graph

    def _shown(self) -> list[Any]:
        names = [field.name for field in fields(Edge)]
        links = {name: [getattr(edge, name) for edge in self.edges_] for name in names}
        return [links if self.edges_ else "No link was found."]

    def _n_surrogates(self, alpha: float) -> int:
        if self.n_surrogates is None:
            needed = math.ceil(min(5 / alpha, 1e18)) - 1
            check_limit(
                "The number of surrogates that alpha needs", needed, MAX_SURROGATES, "Raise alpha."
            )
            return needed
        n_surrogates = check_surrogates(self.n_surrogates, 1)
        if 2 / (n_surrogates + 1) > alpha:
            raise ParameterError(
                f"With n_surrogates={n_surrogates}, no p-value can reach alpha={alpha:g}. Use at "
                f"least {math.ceil(min(2 / alpha, 1e18)) - 1:,}, or leave n_surrogates out."
            )
        return n_surrogates


def _warn_of_trends(names: list[Name]) -> None:
    if len(names) > 1:
        warnings.warn(
            f"The series {', '.join(map(repr, names[:12]))} trend or wander, which can pass for "
            "links between them. Fit on their differences or log returns.",
            CoarselyWarning,
            stacklevel=3,
        )


def _warn_of_gaps(measure: DiscreteMeasure, windows: Windows, names: Sequence[Name]) -> None:
    share = len(windows) / np.maximum(windows.lengths - windows.reach, 0).sum()
    if share < 0.5:
        worst = max(measure.symbols, key=lambda j: (measure.symbols[j].codes < 0).sum())
        warnings.warn(
            f"Only {share:.0%} of the windows have no missing value, and the rest are skipped. "
            f"Column {names[worst]!r} has the most gaps: leave it out, or lower max_lag.",
            CoarselyWarning,
            stacklevel=3,
        )


def _warn_if_blind(n_windows: int, n_symbols: int, alpha: float) -> None:
    needed = max(SAMPLES_PER_STATE * n_symbols**3, math.ceil(2.5 / alpha))
    if n_windows < needed:
        warnings.warn(
            f"The states are undersampled: there are {n_windows:,} complete windows, and finding "
            f"links takes {needed:,} or more. Lower c, or raise alpha.",
            CoarselyWarning,
            stacklevel=3,
        )
