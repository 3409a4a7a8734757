"""A saved model, applied to the batches of a file."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from coarsely.app.fit import MODEL_NAME
from coarsely.core.errors import InputError
from coarsely.core.types import Array
from coarsely.data.schema import Schema, shown_name
from coarsely.export.model_file import load, load_points
from coarsely.files.reading import Batch, TableFile
from coarsely.points.by_column import points_by_column
from coarsely.points.links import Logistic
from coarsely.points.reasons import find_reasons
from coarsely.points.training import PointsEstimator, unusual_counts, warn_if_broken
from coarsely.validation.frozen import Frozen
from coarsely.validation.thresholds import cut_off_text, threshold_risk


def model_path(given: Path) -> Path:
    return given / MODEL_NAME if given.is_dir() else given


@dataclass
class ValueCounts:
    """The rows, and the unusual values of each column, that scoring has met."""

    n_rows: int = 0
    missing: Counter[str] = field(default_factory=Counter)
    unseen: Counter[str] = field(default_factory=Counter)

    def add(self, other: "ValueCounts") -> None:
        self.n_rows += other.n_rows
        self.missing += other.missing
        self.unseen += other.unseen


class Scorer:
    """A points model, perhaps behind the earlier steps of a pipeline."""

    def __init__(self, path: Path, threshold: float | None = None) -> None:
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
        self.frozen = Frozen(*fitted, self._preparation)
        self.goes_by_name = self._model.schema.named and not self._preparation
        if threshold is not None and not isinstance(self._model.link, Logistic):
            raise InputError("Only a model of yes or no has a cut-off. Leave out --threshold.")
        self._threshold = None if threshold is None else threshold_risk(self._model, threshold)

    def check_reasons(self, n_reasons: int) -> None:
        if n_reasons and not self._model.is_card:
            raise InputError("A CALF model gives no reasons. Leave out --reasons.")

    def batches(
        self, file: TableFile, keep: Collection[str] = (), aside: Collection[str] = ()
    ) -> Iterator[Batch]:
        """Read the columns that the model needs. With no names, those are all but `aside`."""
        schema = _input_schema(self._preparation[0]) if self._preparation else self._model.schema
        others = tuple(name for name in file.names if name not in aside)
        if aside and not schema.named and len(others) == len(schema.names):
            schema = Schema(others, schema.kinds, True, schema.notation)
        columns = self._model.columns if self.goes_by_name else range(len(schema.names))
        return file.batches(schema, columns, keep)

    def score(
        self, batch: Batch, n_reasons: int, by_column: bool = False
    ) -> tuple[pl.DataFrame, ValueCounts]:
        (model, training), X = self.fitted, self.frozen.prepared(batch.typed)
        tally = ValueCounts(batch.typed.height)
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
        columns = {"score": pl.Series(totals)} | self._predictions(totals)
        if by_column:
            columns |= {f"points_{c.name}": c for c in pl.DataFrame(points_by_column(model, X))}
        if n_reasons:
            columns |= pl.DataFrame(find_reasons(model, X, n_reasons)).to_dict()
        copies, kept = {}, batch.verbatim.columns
        for name in kept:
            free = name
            while free in columns or (free != name and free in kept):
                free = f"input_{free}"
            copies[free] = batch.verbatim[name]
        return pl.DataFrame(copies | columns), tally

    def _predictions(self, totals: Array) -> dict[str, pl.Series]:
        model = self._model
        if not isinstance(model.link, Logistic):
            return {curve.name: pl.Series(curve(totals)) for curve in model.link.curves}
        labels, risks = pl.Series(model.event.classes, strict=False), model.link(totals)
        if self._threshold is None:
            places = model.predicted(totals)
        else:
            places = (risks >= self._threshold) == model.event.position
        return {
            "probability": pl.Series(risks),
            "prediction": labels.gather(places.astype("uint32")),
        }

    def summary(self, tally: ValueCounts) -> str:
        curve = self._model.link.curves[-1]
        meaning = f"The {curve.name} is that of {self._model.event}{curve.when}."
        lines = [f"Scored {tally.n_rows:,} row(s). {meaning}"]
        if self._threshold is not None:
            lines.append(cut_off_text(self._model, self._threshold))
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
