"""Who drives whom: a directed network among many series."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal, Self

import numpy as np

from coarsely.core.blas import one_blas_thread
from coarsely.core.checks import check_choice, check_int, check_real
from coarsely.core.errors import CoarselyWarning, InputError, ParameterError
from coarsely.core.limits import MAX_LAGS, MAX_SURROGATES, MAX_TABLE_CELLS, check_limit
from coarsely.core.types import Name
from coarsely.data.frames import result_frame
from coarsely.flow.embedding import Embedding, past
from coarsely.flow.measures import make_measure
from coarsely.flow.measures.coding import Coding
from coarsely.flow.parents import BinnedSearch, Finding, ParentSearch
from coarsely.flow.preparation import (
    Prepared,
    Transform,
    blank_sensor_codes,
    listing,
    read_series,
    steady,
)
from coarsely.flow.quantities import SeriesEstimator
from coarsely.flow.recording import Recording
from coarsely.flow.regression import Regressions, check_windows
from coarsely.flow.surrogates import Season, Surrogates, check_surrogates, run_tasks

_NEAR_MISS = 0.2


@dataclass(frozen=True)
class Edge:
    """A link: `source`, `lag` steps back, informs `target`.

    Attributes:
        transfer_entropy: In nats, given the target's own past and the link's possible confounders.
        effective_transfer_entropy: The same, less what chance alone gives.
        p_value: It allows for the search among all sources and lags.
        measure: What found the link: "gaussian" (a straight line), "nonlinear" (curves or
            products), "spread" (an effect on the size or shape of the errors), "discrete" or "ksg".
        sign: 1 if the target rises with the source, -1 if it falls, and 0 if it is neither.
        p_is_bound: Whether the p-value is the smallest that the test can give.
    """

    source: Name
    target: Name
    lag: int
    transfer_entropy: float
    effective_transfer_entropy: float
    p_value: float
    measure: str = "discrete"
    sign: int = 0
    p_is_bound: bool = False

    def __getitem__(self, field: str) -> Any:
        return asdict(self)[field]

    @property
    def p_text(self) -> str:
        """The p-value as it is printed: "0.003", or "≤ 0.004" at its floor."""
        return f"{'≤ ' if self.p_is_bound else ''}{self.p_value:.2g}"


class InformationNetwork(SeriesEstimator):
    """Find which series inform which, and at what lag, allowing for all the others.

    The rows are put in time order as `Recording` describes. Trends, shared cycles and shared shifts
    of level are taken off, since they pass for links. For each target, a greedy search then picks
    lags of the other series, and tests each find again given all the rest.

    Args:
        max_lag: How many steps back to look.
        c: The number of quantile bins of "discrete". Text with no more values is a series too.
        alpha: The chance that a target with no sources is given one.
        random_state: Seeds the surrogates.
        estimator: "auto" regresses on the lags, their curves and their products, and needs no
            surrogates. "discrete", "gaussian" and "ksg" search by that measure alone.
        given: Columns that are known causes. Their present and past are allowed for.
        season: The length of a shared cycle in steps, "auto" to find any, or None.
        detrend: "auto" steadies the series that need it, and takes sensor codes as missing.
            "difference" and "log-return" change all series, and "none" changes none.
        quantize: "quantile", or `False` if the values are symbols. "auto" is then "discrete".
        n_surrogates: How many surrogates each test takes. The default is `5 / alpha - 1`.
        surrogates: "shift", or "trials" if all trials follow one stimulus.
        n_jobs: The most threads to use. Results do not depend on it.

    Attributes:
        edges_: The links, the strongest first.
        near_misses_: The best lag of each unlinked pair with a p-value up to 0.2, the lowest first.
        series_: The names of the series that were searched.
        notes_: Sentences that say what was done to the rows and the series.
        n_windows_: How many windows were counted, for the target that had the fewest.

    Examples:
        >>> import numpy as np
        >>> from coarsely import InformationNetwork
        >>> series = np.random.default_rng(0).normal(size=(2000, 3))
        >>> series[2:, 1] += series[:-2, 0]
        >>> network = InformationNetwork().fit(series)
        >>> [(edge.source, edge.target, edge.lag, edge.sign) for edge in network.edges_]
        [(0, 1, 2, 1)]
    """

    edges_: list[Edge]
    near_misses_: list[Edge]
    series_: list[Name]
    notes_: list[str]
    n_windows_: int

    def __init__(
        self,
        max_lag: int = 5,
        c: int = 3,
        alpha: float = 0.01,
        random_state: Any = None,
        *,
        estimator: Literal["auto", "discrete", "gaussian", "ksg"] = "auto",
        given: Name | Sequence[Name] | None = None,
        season: Season = "auto",
        detrend: Transform = "auto",
        quantize: Literal["quantile", False] = "quantile",
        n_surrogates: int | None = None,
        surrogates: Literal["shift", "trials"] = "shift",
        n_jobs: int | None = None,
    ) -> None:
        self.max_lag = max_lag
        self.c = c
        self.alpha = alpha
        self.random_state = random_state
        self.estimator = estimator
        self.given = given
        self.season = season
        self.detrend = detrend
        self.quantize = quantize
        self.n_surrogates = n_surrogates
        self.surrogates = surrogates
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: None = None) -> Self:
        """Search a table, an array of trials, a list of tables or a `Recording`."""
        check_int("max_lag", self.max_lag, 1, MAX_LAGS)
        alpha = check_real("alpha", self.alpha, 0, 1, strict=True)
        check_choice("estimator", self.estimator, ("auto", "discrete", "gaussian", "ksg"))
        recording = Recording.of_several(X)
        with one_blas_thread():
            prepared = self.prepare(recording)
            by_regression = self.estimator == "auto" and self.quantize
            found, n_windows = (self._regress if by_regression else self._measure)(prepared)
        for caution in prepared.cautions:
            warnings.warn(caution, CoarselyWarning, stacklevel=2)
        names = prepared.names[: prepared.n_series]
        tested = [
            Edge(names[each.term.column], target, each.term.lag, *each[1:])
            for target, findings in zip(names, found, strict=True)
            for each in findings
        ]
        best: dict[tuple[Name, Name], Edge] = {}
        for edge in sorted(tested, key=lambda edge: edge.p_value):
            best.setdefault((edge.source, edge.target), edge)
        self.near_misses_ = [edge for edge in best.values() if alpha < edge.p_value <= _NEAR_MISS]
        edges = [edge for edge in tested if edge.p_value <= alpha]
        self.edges_ = sorted(edges, key=lambda edge: -edge.effective_transfer_entropy)
        self.schema_, self.series_, self.n_windows_ = recording.schema, names, n_windows
        self.notes_ = prepared.notes + prepared.cautions
        return self

    def prepare(self, X: Any) -> Prepared:
        """Return the series as the search sees them. `frames()` gives them to other estimators."""
        check_choice("quantize", self.quantize, ("quantile", False))
        check_choice("detrend", self.detrend, ("auto", "none", "difference", "log-return"))
        coding, recording = Coding.checked(self.quantize, self.c), Recording.of_several(X)
        season = Surrogates.checked(0, 0, self.surrogates, self.season, self.n_jobs).season
        _everything(len(recording.series_columns), self.max_lag).check_length(
            recording.lengths.max()
        )
        if self.surrogates == "trials" and len(recording.lengths) < 2:
            raise InputError(
                "surrogates='trials' needs several trials, and there is one recording."
            )
        if isinstance(season, int) and 2 * season > recording.n_rows:
            raise ParameterError(f"season={season} needs {2 * season:,} rows or more. Lower it.")
        given = [self.given] if isinstance(self.given, str | int) else self.given
        causes = [] if given is None else list(dict.fromkeys(map(recording.schema.position, given)))
        prepared = read_series(recording, causes, coding.c if coding.quantize else None)
        if self.detrend != "none":
            blank_sensor_codes(prepared)
        steady(prepared, self.detrend, season, self.surrogates == "trials")
        return prepared

    def table(self, near_misses: bool = False) -> Any:
        """Return the links as a polars frame, followed by the near misses if they are asked for."""
        self._require_fitted()
        edges = self.edges_ + self.near_misses_ if near_misses else self.edges_
        return result_frame(
            {name: [getattr(e, name) for e in edges] for name in Edge.__match_args__}
        )

    def _regress(self, prepared: Prepared) -> tuple[Sequence[list[Finding]], int]:
        regressions = Regressions(prepared, self.max_lag, self.alpha)
        targets = range(prepared.n_series)
        # On short series Python's own time dominates, and threads would not help.
        work = prepared.values.size * len(targets) if len(prepared.steps) > 5000 else 0
        counts = run_tasks(regressions.survey, targets, self.n_jobs, work, "Survey")
        total = np.sum(counts, axis=0)
        results = run_tasks(
            lambda j: regressions.search(j, total - counts[j]),
            targets,
            self.n_jobs,
            work,
            "Targets",
        )
        found, n_windows = zip(*results, strict=True)
        if skipped := [prepared.names[j] for j in targets if not n_windows[j]]:
            prepared.cautions.append(
                f"Gaps leave too few windows to look for the sources of {listing(skipped)}."
            )
        return found, check_windows(n_windows)

    def _measure(self, prepared: Prepared) -> tuple[Sequence[list[Finding]], int]:
        name = "discrete" if self.estimator == "auto" else self.estimator
        n_series, columns = prepared.n_series, range(len(prepared.values))
        count = self._n_surrogates()
        remedy = "Lower max_lag or n_surrogates, or raise alpha."
        n_values = len(columns) * self.max_lag * count
        check_limit("The number of surrogate values in a step", n_values, MAX_TABLE_CELLS, remedy)
        recording = Recording(prepared.trials())
        measure = make_measure(name, recording, columns, 1, c=self.c, quantize=self.quantize)
        windows = measure.windows(_everything(len(columns), self.max_lag))
        season = (
            self.season
            if not self.quantize
            else int(max((c for c in prepared.cycles if c % 1 == 0), default=1))
        )
        null = Surrogates.checked(count, self.random_state, self.surrogates, season, 1)
        needed = math.ceil(2.5 / self.alpha)
        if len(windows) < needed or measure.is_undersampled(windows, *[past([0], 1, 1, 1)] * 3):
            prepared.cautions.append(
                f"The states are undersampled: {len(windows):,} complete windows are too few for "
                f"{name!r} to find links. Use estimator='auto', lower c, or raise alpha."
            )
        if (share := len(windows) / np.maximum(windows.lengths - self.max_lag, 0).sum()) < 0.5:
            worst = prepared.names[np.isnan(prepared.values).sum(axis=1).argmax()]
            prepared.cautions.append(
                f"Only {share:.0%} of the windows have no missing value, and the rest are skipped. "
                f"Column {worst!r} has the most gaps: leave it out, or lower max_lag."
            )
        kind = BinnedSearch if name == "discrete" else ParentSearch

        def search(target: int) -> list[Finding]:
            return [
                found._replace(
                    measure=name, sign=found.sign * (found.term.column not in prepared.symbolic)
                )
                for found in kind(measure, windows, target, n_series, null, self.alpha).run()
            ]

        work = len(windows) * n_series**2 * self.max_lag
        return run_tasks(search, range(n_series), self.n_jobs, work, "Targets"), len(windows)

    def to_networkx(self) -> Any:
        """Return a `networkx.MultiDiGraph` with one edge for each link, keyed by its lag."""
        self._require_fitted()
        try:
            import networkx
        except ImportError as error:
            raise ImportError("to_networkx needs networkx: pip install networkx") from error
        graph = networkx.MultiDiGraph()
        graph.add_nodes_from(self.series_)
        for record in map(asdict, self.edges_):
            graph.add_edge(record.pop("source"), record.pop("target"), record["lag"], **record)
        return graph

    def _shown(self) -> list[Any]:
        return [printed(self.edges_) if self.edges_ else "No link was found.", *self.notes_]

    def _n_surrogates(self) -> int:
        if self.n_surrogates is None:
            needed = math.ceil(min(5 / self.alpha, 1e18)) - 1
            what = "The number of surrogates that alpha needs"
            check_limit(what, needed, MAX_SURROGATES, "Raise alpha.")
            return needed
        n_surrogates = check_surrogates(self.n_surrogates, 1)
        if 2 / (n_surrogates + 1) > self.alpha:
            raise ParameterError(
                f"With n_surrogates={n_surrogates}, no p-value can reach alpha={self.alpha:g}. Use "
                f"at least {math.ceil(min(2 / self.alpha, 1e18)) - 1:,}, or leave n_surrogates out."
            )
        return n_surrogates


def printed(edges: Sequence[Edge]) -> dict[str, list[Any]]:
    """Return the columns of a table of links, as people read it."""
    return {
        "source": [str(edge.source) for edge in edges],
        "target": [str(edge.target) for edge in edges],
        "lag": [edge.lag for edge in edges],
        "sign": [("", "+", "-")[edge.sign] for edge in edges],
        "effective": [edge.effective_transfer_entropy for edge in edges],
        "p": [edge.p_text for edge in edges],
        "measure": [edge.measure for edge in edges],
    }


def _everything(n_columns: int, max_lag: int) -> Embedding:
    columns = range(n_columns)
    return Embedding([], past(columns, 1, max_lag, 1), past(columns, 0, 1, 1))
