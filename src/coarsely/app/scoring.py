"""A saved model, applied to the batches of a file."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from coarsely.app.fit import MODEL_NAME
from coarsely.core.errors import InputError
from coarsely.data.schema import Schema, shown_name
from coarsely.export.model_file import load, load_points
from coarsely.files.reading import Batch, TableFile
from coarsely.points.reasons import find_reasons
from coarsely.points.training import PointsEstimator, unusual_counts, warn_if_broken


def model_path(given: Path) -> Path:
    return given / MODEL_NAME if given.is_dir() else given


@dataclass
class Tally:
    """The rows, and the unusual values of each column, that scoring has met."""

    n_rows: int = 0
    missing: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)

    def add(self, other: "Tally") -> None:
        self.n_rows += other.n_rows
        self.missing += other.missing
        self.unseen += other.unseen


class Scorer:
    """A points model, perhaps behind the earlier steps of a pipeline."""

    def __init__(self, path: Path) -> None:
        self.path = model_path(path)
        self._preparation: list[Any] = []
        if (fitted := load_points(self.path)) is None:
            from coarsely.validation.resampling import pipeline_steps

            *self._preparation, last = pipeline_steps(load(self.path))
            if not isinstance(last, PointsEstimator):
                raise InputError(
                    f"{self.path} holds a {type(last).__name__}, which gives no scores. Give a "
                    "scorecard or a CALF model, as coarsely fit writes."
                )
            fitted = last.fitted()
        self.fitted, self._model = fitted, fitted.model

    def check_reasons(self, n_reasons: int) -> None:
        if n_reasons and not self._model.is_card:
            raise InputError("A CALF model gives no reasons. Leave out --reasons.")

    def batches(self, file: TableFile, keep: Collection[str] = ()) -> Iterator[Batch]:
        """Read the columns that the model needs. With no names to go by, it needs them all."""
        schema = _input_schema(self._preparation[0]) if self._preparation else self._model.schema
        needs_all = self._preparation or not schema.named
        columns = range(len(schema.names)) if needs_all else self._model.columns
        return file.batches(schema, columns, keep)

    def prepared(self, batch: Batch) -> Any:
        X = batch.typed
        for step in self._preparation:
            X = step.transform(X)
        return X

    def score(self, batch: Batch, n_reasons: int) -> tuple[pl.DataFrame, Tally]:
        (model, training), X, tally = self.fitted, self.prepared(batch), Tally(batch.typed.height)
        if training is None:
            totals = model.points(X)
            tally.missing.update({column.name: column.null_count() for column in batch.typed})
        else:
            table = model.read(X)
            warn_if_broken(training, table)
            totals = model.totals(table)
            for j, counts in unusual_counts(training, table).items():
                name = shown_name(model.schema.names[j])
                tally.missing[name], tally.unseen[name] = counts
        labels = pl.Series(model.event.classes, strict=False)
        columns = {
            "score": pl.Series(totals),
            "probability": pl.Series(model.link(totals)),
            "prediction": labels.gather(model.predicted(totals).astype("uint32")),
        }
        if n_reasons:
            columns |= pl.DataFrame(find_reasons(model, X, n_reasons)).to_dict()
        copies, kept = {}, batch.verbatim.columns
        for name in kept:
            free = name
            while free in columns or (free != name and free in kept):
                free = f"input_{free}"
            copies[free] = batch.verbatim[name]
        return pl.DataFrame(copies | columns), tally

    def summary(self, tally: Tally) -> str:
        lines = [f"Scored {tally.n_rows:,} row(s). The probability is that of {self._model.event}."]
        for kind, counts in [("Missing", tally.missing), ("Unseen or rare", tally.unseen)]:
            listing = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
            lines.append(f"{kind} values: {counts.total():,}" + f" ({listing})" * bool(listing))
        return "\n".join(lines)


def _input_schema(step: Any) -> Schema:
    from coarsely.data.estimator import TableEstimator

    if isinstance(step, TableEstimator):
        return step.schema_
    names = getattr(step, "feature_names_in_", None)  # a StandardScaler
    positions = range(step.n_features_in_)
    kinds: Any = ("number",) * len(positions)
    return Schema(tuple(positions if names is None else names), kinds, names is not None)
