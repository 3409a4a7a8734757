"""A saved model, applied to the batches of a file."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl
from scipy.special import expit

from coarsely.app.fit import MODEL_NAME
from coarsely.core.errors import InputError
from coarsely.data.table import Schema
from coarsely.export.model_file import read_model
from coarsely.files.reading import Batch, TableFile
from coarsely.models.calibration import PointsClassifier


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
    def __init__(self, path: Path) -> None:
        self.path = model_path(path)
        self.model, self._origin = read_model(self.path)
        steps = [step for _, step in getattr(self.model, "steps", [("", self.model)])]
        *self._preparation, last = [step for step in steps if step not in (None, "passthrough")]
        if not isinstance(last, PointsClassifier):
            raise InputError(
                f"{self.path} holds a {type(last).__name__}, which gives no scores. Give a "
                "scorecard or a CALF model, as coarsely fit writes."
            )
        self._classifier: Any = last

    def check_reasons(self, n_reasons: int) -> None:
        if n_reasons and not hasattr(self._classifier, "reasons"):
            raise InputError(
                f"A {type(self._classifier).__name__} gives no reasons. Leave out --reasons."
            )

    def batches(self, file: TableFile) -> Iterator[Batch]:
        """Read only the columns that the model uses, as it read them in fitting."""
        first = [*self._preparation, self._classifier][0]
        schema = _input_schema(first)
        if not schema.named and len(file.names) != len(schema.names):
            raise InputError(
                f"The model was fitted on {len(schema.names)} columns with no names, and the file "
                f"has {len(file.names)}. Give a file of those columns alone, in their order."
            )
        names = list(map(str, schema.names)) if schema.named else file.names
        kinds = {names[j]: schema.kinds[j] for j in _needed_positions(first, schema)}
        # The model's levels may be spelled in ways that the reader would change, or take for gaps.
        levels = {names[j]: getattr(bins, "slot_of", ()) for j, bins in _bins(first).items()}
        return file.batches(kinds, self._origin.habits if self._origin else None, levels)

    def score(self, batch: Batch, kept: list[str], n_reasons: int) -> tuple[pl.DataFrame, Tally]:
        tally = Tally(batch.typed.height)
        tally.missing.update({column.name: column.null_count() for column in batch.typed})
        X, model = batch.typed, self._classifier
        for step in self._preparation:
            X = step.transform(X)
        points = model.points(X)
        log_odds = points * model.slope_ + model.intercept_
        labels = pl.Series(model.classes_.tolist(), strict=False)
        columns = {
            "score": pl.Series(points),
            "probability": pl.Series(expit(log_odds)),
            "prediction": labels.gather((log_odds > 0).astype("uint32")),
        }
        if n_reasons:
            columns |= pl.DataFrame(model.reasons(X, n_reasons)).to_dict()
        if hasattr(model, "unusual_counts"):
            tally.unseen.update({name: n for name, (_, n) in model.unusual_counts(X).items()})
        copies = {}
        for name in kept:
            free = name
            while free in columns or (free != name and free in kept):
                free = f"input_{free}"
            copies[free] = batch.verbatim[name]
        return pl.DataFrame(copies | columns), tally

    def summary(self, tally: Tally) -> str:
        target = f"{self._origin.target} = " if self._origin else ""
        positive = self._classifier.classes_.tolist()[1]
        lines = [f"Scored {tally.n_rows:,} row(s). The probability is that of {target}{positive}."]
        for kind, counts in [("Missing", tally.missing), ("Unseen or rare", tally.unseen)]:
            listing = ", ".join(f"{name} {count:,}" for name, count in counts.most_common())
            lines.append(f"{kind} values: {counts.total():,}" + f" ({listing})" * bool(listing))
        return "\n".join(lines)


def _input_schema(step: Any) -> Schema:
    if hasattr(step, "schema_"):
        return step.schema_  # type: ignore[no-any-return]
    names = getattr(step, "feature_names_in_", None)  # a StandardScaler
    positions = range(step.n_features_in_)
    kinds: Any = ("number",) * len(positions)
    return Schema(tuple(positions if names is None else names), kinds, names is not None)


def _needed_positions(step: Any, schema: Schema) -> list[int]:
    """Named columns that carry no points need not be in the file. A text model has one column."""
    if schema.named and len(schema.names) > 1 and hasattr(step, "feature_index_"):
        return list(step.feature_index_)
    return list(range(len(schema.names)))


def _bins(step: Any) -> dict[int, Any]:
    if hasattr(step, "card_"):
        return dict(step.card_.bins)
    return dict(enumerate(step.bins_.columns)) if hasattr(step, "bins_") else {}
