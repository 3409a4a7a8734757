"""`coarsely fit`: from a file to a printed model, its held-out AUC and a model file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from coarsely.app.options import Drop, File, Positive, Target, reads_table
from coarsely.app.terminal import note, show
from coarsely.core.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from coarsely.core.types import Flags
    from coarsely.io.options import ReadOptions

MODEL_NAME = "model.json"
_FOLDS = 5


@reads_table
def fit(
    file: File,
    target: Target,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to save the model in.")
    ] = None,
    positive: Positive = None,
    drop: Drop = None,
    model: Annotated[
        Literal["scorecard", "calf"] | None,
        Option(help="Points for rules (the default), or a sum of standardised columns."),
    ] = None,
    text: Annotated[
        str | None, Option(metavar="COLUMN", help="Choose words from this column, with CALF.")
    ] = None,
    max_rules: Annotated[
        int | None, Option(min=1, metavar="N", help="The most rules, terms or words.")
    ] = None,
    max_points: Annotated[
        int | None, Option(min=1, metavar="N", help="The most points for a scorecard's rule.")
    ] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Build a model that adds up by hand, print it, and save it."""
    from coarsely.app.labels import describe, two_classes
    from coarsely.app.tables import get_labelled
    from coarsely.core.targets import as_classes
    from coarsely.io.model_file import Origin, Saved, model_text
    from coarsely.io.writing import check_not_input, write_text

    estimator = _choose(model, text, max_rules, max_points)
    if out is not None:
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Give --out a folder.")
        check_not_input(out / MODEL_NAME, [file])
    features, labels, habits = get_labelled(file, reading, target, drop or (), text)
    classes = two_classes(labels, positive)
    estimator.fit(features, classes.is_positive)
    accuracy = _cross_validate(estimator, features, classes.is_positive)
    # The positive class is classes_[1], whichever of the user's labels sorts last.
    estimator.classes_ = as_classes([classes.negative, classes.positive])
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
        write_text(out / MODEL_NAME, model_text(Saved(estimator, Origin(labels.name, habits))))
    show(f"{describe(labels.name, classes)}\n\n{estimator}\n\n{accuracy}")
    note("Give --out DIR to save the model." if out is None else f"Wrote {out / MODEL_NAME}.")


def _choose(model: str | None, text: str | None, max_rules: int | None, points: int | None) -> Any:
    import coarsely

    if text is not None and model == "scorecard":
        raise InputError("--text builds a CALF model. Leave out --model scorecard.")
    if text is None and model != "calf":
        given = {"max_rules": max_rules, "max_points": points}
        return coarsely.Scorecard().set_params(
            **{name: n for name, n in given.items() if n is not None}
        )
    if points is not None:
        raise InputError("--max-points is for a scorecard. CALF's weights are -1 and +1.")
    return (coarsely.TableCalf if text is None else coarsely.TextCalf)(max_features=max_rules)


def _cross_validate(estimator: Any, features: "pl.DataFrame", y: "Flags") -> str:
    """Repeat the whole fit without each fold, and score the fold."""
    import numpy as np
    from sklearn.base import clone
    from sklearn.model_selection import StratifiedKFold

    from coarsely.core.progress import track
    from coarsely.counts.auc import auc

    n_folds = min(_FOLDS, int(y.sum()), int((~y).sum()))
    if n_folds < 2:
        return "No cross-validated AUC: one class has a single row."
    folds = StratifiedKFold(n_folds, shuffle=True, random_state=0).split(y, y)
    aucs = [
        auc(clone(estimator).fit(features[rest], y[rest]).points(features[held]), y[held])
        for rest, held in track(folds, "Cross-validating", n_folds)
    ]
    return (
        f"Cross-validated AUC: {np.mean(aucs):.3f} "
        f"({n_folds} folds, from {min(aucs):.3f} to {max(aucs):.3f})"
    )
