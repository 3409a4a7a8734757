"""Turn series into symbols: equal widths, quantiles, ordinal patterns, or the values themselves."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np

from coarsely.core.checks import check_choice, check_int
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_BINS, MAX_PATTERN, check_limit
from coarsely.core.threads import map_threads, spans
from coarsely.core.types import MISSING, Array, Floats, Ints, Name
from coarsely.counts.byte_codes import binned, finite_range, offset_codes
from coarsely.counts.cuts import distinct_values, equal_width_cuts, quantile_cuts
from coarsely.counts.states import Factor
from coarsely.data.categories import factorize, recode
from coarsely.data.targets import sort_labels
from coarsely.flow.recording import Recording

Quantize: TypeAlias = bool | Literal["quantile", "ordinal"]
Symbols: TypeAlias = dict[int, Factor]
"""The symbols of some columns, by position."""

QUANTILE_ROWS = 2**20
"""Quantiles of a longer recording come from this many of its rows."""


@dataclass(frozen=True)
class Coding:
    """One of the codings, with its number of bins or its pattern length."""

    quantize: Quantize
    c: int

    @classmethod
    def checked(cls, quantize: Any, c: Any) -> "Coding":
        quantize = bool(quantize) if isinstance(quantize, np.bool_) else quantize
        check_choice("quantize", quantize, (True, False, "quantile", "ordinal"))
        if quantize is False:
            return cls(False, 0)
        c = check_int("c", c, 2, MAX_BINS)
        if quantize == "ordinal":
            check_limit("The pattern length c", c, MAX_PATTERN, "Lengths of 3 or 4 are usual.")
        return cls(quantize, c)

    @property
    def memory(self) -> int:
        """How many earlier rows a symbol depends on."""
        return self.c - 1 if self.quantize == "ordinal" else 0

    def apply(self, recording: Recording, columns: Sequence[int], n_jobs: int | None) -> Symbols:
        """Code these columns. All trials share one set of symbols."""
        # Equal widths and raw symbols take so little per value that threads pay off late.
        work = recording.n_rows * len(columns) / (16 if isinstance(self.quantize, bool) else 1)
        factors = map_threads(partial(self.code, recording), columns, n_jobs, work)
        return dict(zip(columns, factors, strict=True))

    def code(self, recording: Recording, column: int) -> Factor:
        if self.quantize is False:
            return _raw_symbols(recording, column)
        values = recording.values(column)
        if self.quantize == "ordinal":
            return patterns(values, self.c)
        if self.quantize == "quantile":
            return binned(values, self.quantiles(values[quantile_rows(len(values))]))
        return binned(values, equal_width_cuts(*finite_range(values), self.c))

    def quantiles(self, sample: Floats) -> Floats:
        return quantile_cuts(distinct_values(sample), self.c)


def quantile_rows(n_rows: int) -> slice | Ints:
    """Choose all rows, or one from each of many equal stretches, by the length alone."""
    if n_rows <= QUANTILE_ROWS:
        return slice(None)
    edges = np.arange(QUANTILE_ROWS + 1) * n_rows // QUANTILE_ROWS
    # An even stride could keep step with a periodic signal.
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def patterns(values: Floats, length: int) -> Factor:
    """Code each row by the order of the `length` values that end there. Ties count as rises."""
    codes = np.full(len(values), MISSING, np.int32)
    for rows in spans(len(values), 65_536, length - 1):
        window = [values[rows.start - back : rows.stop - back] for back in range(length)][::-1]
        code = np.zeros(len(window[0]), np.int32)
        for place in range(1, length):  # the Lehmer code of the permutation
            code *= place + 1
            for earlier in window[:place]:
                code += earlier > window[place]
        for column in window:
            code[np.isnan(column)] = MISSING
        codes[rows] = code
    return Factor(codes, math.factorial(length))


def factorized(part: Any, name: Name) -> tuple[Array, list[Any]]:
    """Return the codes and the distinct symbols of a NumPy vector or a narwhals series."""
    codes, values = factorize(part if isinstance(part, np.ndarray) else part.to_native())
    for value in values:
        if isinstance(value, float | np.floating | Decimal) and not float(value).is_integer():
            raise InputError(
                f"Column {name!r} holds {value}, which is not a whole number, and quantize=False "
                "takes the values as symbols. Pass quantize=True, 'quantile' or 'ordinal'."
            )
    return codes, values


def alphabet(distinct: Iterable[Sequence[Any]]) -> dict[Any, int]:
    """Give one code to each symbol that any part of a column holds."""
    symbols = list(dict.fromkeys(value for values in distinct for value in values))
    return {symbols[i]: code for code, i in enumerate(sort_labels(symbols, [*range(len(symbols))]))}


def spelled(parts: Iterable[tuple[Array, list[Any]]], letters: dict[Any, int]) -> Factor:
    codes = [recode(codes, [letters[value] for value in values]) for codes, values in parts]
    return Factor(np.concatenate(codes), max(len(letters), 1))


def _raw_symbols(recording: Recording, column: int) -> Factor:
    parts = recording.parts(column)
    if len(parts) == 1:
        part = parts[0]
        if not isinstance(part, np.ndarray) and part.dtype.is_numeric() and not part.null_count():
            part = part.to_numpy()
        if isinstance(part, np.ndarray) and (factor := offset_codes(part)):
            return Factor(recording.arrange(factor.codes, MISSING), factor.radix)
    coded = [factorized(part, recording.schema.names[column]) for part in parts]
    factor = spelled(coded, alphabet(values for _, values in coded))
    return Factor(recording.arrange(factor.codes, MISSING), factor.radix)
