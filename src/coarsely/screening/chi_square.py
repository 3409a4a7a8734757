"""Test the columns of a frame, one pair at a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coarsely.core.checks import as_seed, check_flag, check_real
from coarsely.core.errors import InputError
from coarsely.core.kernels import frozen
from coarsely.core.notebook import Shown, one_row
from coarsely.core.parts import Whole
from coarsely.core.text import one_line
from coarsely.core.types import Codes, Name
from coarsely.counts.chi_square import expected_counts
from coarsely.counts.dataset import Dataset
from coarsely.counts.grid import NO_VALUES, bin_codes
from coarsely.data.frames import library_of, result_frame
from coarsely.data.levels import Levels
from coarsely.data.outcome import NO_TARGET, Outcome
from coarsely.data.rows import Part
from coarsely.data.schema import find_column
from coarsely.data.table import Source, Table
from coarsely.screening.independence import independence
from coarsely.screening.levels import LevelCounts, count_levels


@dataclass(frozen=True)
class PairResult(Shown):
    """What `ChiSquare.TestIndependence` found. See `Chi2Selector` for the meaning of each field."""

    column: Name
    statistic: float
    dof: int
    p: float
    log_p: float
    cramers_v: float
    test: str
    important: bool
    reason: str
    assumes: str = "the rows are independent observations, which no test can check"

    def _shown(self) -> list[Any]:
        fields = "column", "statistic", "dof", "p", "cramers_v", "test", "important"
        return [one_row(self, fields), f"Reason: {self.reason}.\nIt assumes that {self.assumes}."]


class ChiSquare:
    """Test whether one column of a frame says anything about another.

    Args:
        dataframe: A pandas, polars or pyarrow frame.
        yates: Apply Yates' continuity correction to 2 x 2 tables.
        random_state: The seed of the Monte Carlo test, which serves where counts are small.

    Attributes:
        p: The p-value of the last test.
        chi2: Its statistic.
        dof: Its degrees of freedom.
        dfObserved: Its counts, with a row for each level of `colY` and a column for each of `colX`.
        dfExpected: The counts that independence would give.

    Examples:
        >>> import polars as pl
        >>> frame = pl.DataFrame({"smokes": ["y", "n"] * 20, "coughs": [1, 0] * 20})
        >>> result = ChiSquare(frame).TestIndependence("smokes", "coughs")
        smokes is IMPORTANT for Prediction
    """

    def __init__(self, dataframe: Any, *, yates: bool = True, random_state: Any = 0) -> None:
        self.df = dataframe
        self.yates = check_flag("yates", yates)
        self.random_state = as_seed(random_state)
        self.p: float | None = None
        self.chi2: float | None = None
        self.dof: int | None = None
        self.dfObserved: Any = None
        self.dfExpected: Any = None

    def TestIndependence(self, colX: Name, colY: Name, alpha: float = 0.05) -> PairResult:
        """Test `colX` against the target `colY`, and print the verdict. Missing is a level."""
        alpha = check_real("alpha", alpha, 0, 1, strict=True)
        source = Source(self.df)
        feature, target = (_read_one(source, name) for name in (colX, colY))
        classes = _count(target, Outcome(), target.n_rows / 10)
        sizes = classes.table[:, 0]
        if np.count_nonzero(sizes) < 2:
            raise InputError(f"The target {colY!r} has only one class, so nothing can be tested.")
        outcome = Outcome(len(sizes), _class_codes(target, classes))
        levels = _count(feature, outcome, sizes[sizes > 0].min())
        found = independence(
            levels.table,
            is_identifier=levels.is_identifier,
            yates=self.yates,
            seed=self.random_state,
        )

        used, seen = levels.table.any(axis=1), sizes > 0
        observed = levels.table[used][:, seen].T
        columns, rows = np.array(levels.labels())[used], np.array(classes.labels())[seen]
        self.p, self.chi2, self.dof = found.p, found.statistic, found.dof
        self.dfObserved, self.dfExpected = (
            self._frame(counts, rows.tolist(), columns.tolist(), colX, colY)
            for counts in (observed.astype(np.int64), expected_counts(observed))
        )
        self._print_chisquare_result(colX, alpha)
        return PairResult(
            colX,
            found.statistic,
            found.dof,
            found.p,
            found.log_p,
            found.cramers_v,
            found.test,
            found.p < alpha,
            found.reason(found.p, alpha),
        )

    def _print_chisquare_result(self, colX: Name, alpha: float) -> None:
        """Print the verdict of the last test. A subclass may word it otherwise."""
        name = one_line(str(colX))
        if self.p is not None and self.p < alpha:
            print(f"{name} is IMPORTANT for Prediction")
        else:
            print(f"{name} is NOT an important predictor. (Discard {name} from model)")

    def _frame(self, counts: Any, rows: list[str], columns: list[str], x: Name, y: Name) -> Any:
        library = library_of(self.df)
        if library == "pandas":
            frame = type(self.df)(counts, index=rows, columns=columns)
            return frame.rename_axis(index=y, columns=x)
        heading = f"{y} (rows)" if str(y) in columns else str(y)
        return result_frame({heading: rows} | dict(zip(columns, counts.T, strict=True)), library)


def _read_one(source: Source, name: Name) -> Table:
    position = find_column(source.names, name)
    return source.read(without=set(range(len(source.names))) - {position})


def _count(table: Table, outcome: Outcome, smallest_class: float) -> LevelCounts:
    parts = Whole(Part(0, table, outcome))
    data = Dataset(
        table.schema, NO_TARGET, parts, [table.n_rows], [NO_VALUES], None, table.declared
    )
    return count_levels(data, smallest_class)[0]


def _class_codes(table: Table, classes: LevelCounts) -> Codes:
    """Return each row's place in the target's own count table."""
    if classes.cuts is not None:
        return frozen(
            bin_codes(table.numbers.column(0), classes.cuts) % len(classes.table), np.int32
        )
    assert classes.values is not None
    place = {level: i for i, level in enumerate(classes.values)}
    column = table.categories[0]
    column = column.renamed(Levels(tuple(place)).read(column.levels))
    places = np.array([*(place.get(level, 0) for level in column.levels), len(place)])
    return frozen(places.take(column.codes), np.int32)
