"""Find the column that names a patient or a customer who has several rows.

Such rows are near copies of each other. Taken for independent, they let a model learn each patient
by heart, and pass any cross-validation.
"""

import re
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from coarsely.core.errors import CoarselyWarning
from coarsely.core.types import Array, Ints, Name
from coarsely.data.categories import factorize, level_text
from coarsely.data.outcome import Outcome
from coarsely.data.table import Table

_UNIT_NAME = re.compile(
    r"(?i:(^|[\W_])(id|nr|key|mrn|pid|ptid|usubjid|(pat|patient|subj|subject|person|participant|donor"
    r"|animal|household|cust|customer|client|borrower|member|user|account|loan|firm)"
    r"[\W_]?(id|no|nr|num|number|code)?)$)|[a-z]I[Dd]$"
)
_FEWEST_UNITS, _FEWEST_PAIRS = 20, 20
_LARGEST_UNIT, _LARGEST_NAMED_UNIT = 30, 100
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 10_000, 50


def is_unit_name(name: Name) -> bool:
    # The test of the last character spares the pattern thousands of names such as x123.
    return isinstance(name, str) and not name[-1:].isdigit() and bool(_UNIT_NAME.search(name))


def find_repeated_unit(table: Table, outcome: Outcome) -> int | None:
    """Return the position of the column whose values mark rows that are alike, if there is one.

    The rows must be alike in their outcome and in the other columns, which those of a mere
    category are not. Less is asked of a column that is named as a key, and numbers must be so
    named. Of several such columns, the one with the fewest values holds the others.
    """
    if outcome.labels is None and outcome.amounts is None:
        return None
    found = [
        (n_units, j)
        for j, codes, n_units in _candidates(table)
        if _marks_repeats(table, outcome, j, codes, table.n_rows / n_units)
    ]
    return min(found)[1] if found else None


def unit_codes(table: Table, j: int) -> Ints:
    """Number a column's values from 0. A row that lacks one is a unit by itself."""
    if j in table.categories:
        codes = table.categories[j].codes.astype(np.int64)
        absent = codes < 0
    else:
        values = table.numbers.column(j)
        codes, absent = np.unique(values, return_inverse=True)[1], np.isnan(values)
    codes[absent] = codes.max() + 1 + np.arange(np.count_nonzero(absent))
    return codes


def unit_names(keys: Any, part: object) -> Array:
    """Name each row's patient or customer, so that the parts of a table agree.

    A row that lacks one is a unit by itself, and is named by its place in this `part`.
    """
    codes, values = factorize(keys)
    names: Array = np.array([*map(level_text, values), None], object)[codes]
    for row in np.flatnonzero(codes < 0):
        names[row] = f"row {row} of part {part}"
    return names


def warn_of_repeats(name: Name) -> None:
    warnings.warn(
        f"Rows with the same {name!r} are alike, so it is taken for the groups: each counts as "
        "one patient or customer, and the column predicts nothing. To take the rows as "
        "independent, give groups=False, or --groups none.",
        CoarselyWarning,
        stacklevel=5,
    )


def _candidates(table: Table) -> Iterator[tuple[int, Ints, int]]:
    if not table.schema.named:
        return
    for j in table.columns:
        named, text = is_unit_name(table.schema.names[j]), table.categories.get(j)
        fewest = _FEWEST_UNITS if named else max(_FEWEST_UNITS, table.n_rows / _LARGEST_UNIT)
        if named or (text is not None and len(text.levels) >= fewest):
            n_units = _count_units(table, j)
            if fewest <= n_units <= 0.95 * table.n_rows:
                yield j, unit_codes(table, j), n_units


def _count_units(table: Table, j: int) -> int:
    if j in table.categories:
        return int(np.count_nonzero(np.bincount(unit_codes(table, j))))
    values = np.sort(table.numbers.column(j))  # far quicker than numbering them
    return 1 + int(np.count_nonzero(values[1:] != values[:-1]))


def _marks_repeats(table: Table, outcome: Outcome, j: int, codes: Ints, size: float) -> bool:
    random = np.random.default_rng(0)
    rows = random.permutation(np.flatnonzero(codes % (1 + len(codes) // _SAMPLE_ROWS) == 0))
    rows = rows[np.argsort(codes[rows], kind="stable")]
    same = codes[rows[1:]] == codes[rows[:-1]]
    first, second = rows[1:][same], rows[:-1][same]
    if len(first) < _FEWEST_PAIRS:
        return False
    pairs = np.array([first, second, random.permutation(second)])
    target = outcome.amounts if outcome.labels is None else outcome.labels
    assert target is not None
    in_outcome = _likeness(target[pairs])
    if not in_outcome > 0.05:
        return False
    others = [_likeness(table.values(k, pairs)) for k in table.columns[:_SAMPLE_COLUMNS] if k != j]
    alike = np.array(others)[~np.isnan(others)]
    if not is_unit_name(table.schema.names[j]):
        return len(alike) > 2 and in_outcome > 0.25 and bool(np.median(alike) > 0.4)
    is_small = size <= _LARGEST_NAMED_UNIT
    return in_outcome > 0.5 or bool(is_small and len(alike) and alike.mean() > 0.15)


def _likeness(values: Array) -> float:
    """Compare rows with others of their unit, and with strangers: 1 if equal, 0 if no nearer."""
    if values.dtype.kind == "f":
        values = values[:, np.isfinite(values).all(axis=0)]
        near, far = np.abs(values[1:] / 2 - values[0] / 2).sum(axis=1)
    else:
        near, far = (values[1:] != values[0]).sum(axis=1)
    return float(1 - near / far) if far else np.nan
