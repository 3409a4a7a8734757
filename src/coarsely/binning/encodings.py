"""The four things that a binner can turn a value into."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from coarsely.binning.bins import ColumnBins, Encoder, by_code, slot_codes
from coarsely.binning.tables import evidence, slots_in_use
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_OUTPUT_BYTES, check_limit
from coarsely.core.types import Array
from coarsely.data.outcome import Target
from coarsely.data.table import Table

Encoding: TypeAlias = Literal["ordinal", "woe", "label", "onehot"]
ENCODINGS = get_args(Encoding)


@dataclass(frozen=True, eq=False)
class BinnedColumns:
    """The bins of every column of a table, and the target that they were counted by."""

    columns: tuple[ColumnBins, ...]
    target: Target

    def __post_init__(self) -> None:
        if any(bins.counts.shape[1] != self.target.n_columns for bins in self.columns):
            raise InputError("The counts of a column do not match the target.")

    def encode(self, table: Table, encoding: Encoding, n_jobs: int | None) -> Array:
        """Return the output, with one row for each output column."""
        if encoding == "woe":
            if (n_classes := len(self._woe_encoders)) == 1:
                return self._woe_encoders[0](table, n_jobs)
            out = _wide_output(n_classes * len(self.columns), table.n_rows, np.float64)
            for c, encoder in enumerate(self._woe_encoders):
                out[c::n_classes] = encoder(table, n_jobs)
            return out
        if encoding == "onehot":
            return self._onehot(table, n_jobs)
        codes = self._ordinal_encoder(table, n_jobs)
        pairs = zip(self.columns, codes, strict=True)
        if encoding == "label":
            return np.array(
                [by_code(b, np.array(b.labels(), object)).take(row) for b, row in pairs]
            )
        return codes

    def output_names(self, names: list[Any], encoding: Encoding) -> list[Any]:
        if encoding == "onehot":
            return [
                f"{name}: {label}"
                for name, bins in zip(names, self.columns, strict=True)
                for label, used in zip(bins.labels(), slots_in_use(bins), strict=True)
                if used
            ]
        if encoding == "woe" and len(self.target.classes) > 2:
            return [f"{name}: {label}" for name in names for label in self.target.classes.tolist()]
        return names

    def decode(self, encoded: Array, encoding: Encoding) -> list[Array]:
        """Return a typical value of each bin, from one row for each output column."""
        if encoding not in ("ordinal", "onehot"):
            raise InputError('inverse_transform needs encode="ordinal" or "onehot".')
        decoded: list[Array] = []
        for bins in self.columns:
            if encoding == "onehot":
                known = slot_codes(bins)[slots_in_use(bins)]
                flags, encoded = encoded[: len(known)], encoded[len(known) :]
                codes = np.where(flags.any(axis=0), known[flags.argmax(axis=0)], -1)
            else:
                codes, encoded = encoded[0], encoded[1:]
            unknown = codes[~np.isin(codes, [*slot_codes(bins), -1])]
            if len(unknown):
                raise InputError(f"{unknown[0]} is not a code of the column {len(decoded)}.")
            decoded.append(by_code(bins, bins.typical_values())[codes.astype(np.intp)])
        return decoded

    def _onehot(self, table: Table, n_jobs: int | None) -> Array:
        used = [slot_codes(bins)[slots_in_use(bins), None] for bins in self.columns]
        ends = np.cumsum(list(map(len, used)))
        out = _wide_output(int(ends[-1]), table.n_rows, np.bool_)
        rows = self._ordinal_encoder(table, n_jobs)
        for row, codes, flags in zip(rows, used, np.split(out, ends[:-1]), strict=True):
            np.equal(row, codes, out=flags)
        return out.view(np.uint8)

    @cached_property
    def _ordinal_encoder(self) -> Encoder:
        return self._encoder([slot_codes(bins) for bins in self.columns])

    @cached_property
    def _woe_encoders(self) -> list[Encoder]:
        if self.target.task == "none":
            raise InputError('encode="woe" needs a target. Pass y to fit.')
        woes = [evidence(bins, self.target)[0] for bins in self.columns]
        return [self._encoder([woe[:, c] for woe in woes]) for c in range(woes[0].shape[1])]

    def _encoder(self, lookups: list[Array]) -> Encoder:
        return Encoder(
            dict(enumerate(self.columns)), lookups, len(self.columns), lookups[0].dtype.type
        )


def _wide_output(n_columns: int, n_rows: int, dtype: type[np.generic]) -> Array:
    n_bytes = n_columns * n_rows * np.dtype(dtype).itemsize
    remedy = 'Transform fewer rows at a time, or use encode="ordinal".'
    check_limit("The output's size in bytes", n_bytes, MAX_OUTPUT_BYTES, remedy)
    return np.empty((n_columns, n_rows), dtype)
