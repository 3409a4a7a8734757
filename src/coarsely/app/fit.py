"""`coarsely fit`: from a file to a printed model, its held-out AUC, a model file and a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from coarsely.app.options import Drop, File, Positive, Target, reads_table
from coarsely.app.terminal import note, show
from coarsely.core.errors import InputError

if TYPE_CHECKING:
    from coarsely.files.options import ReadOptions

MODEL_NAME = "model.json"
REPORT_NAME = "report.html"
_VALIDATED_ROWS = 200_000


@reads_table
def fit(
    file: File,
    target: Target,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="The folder to save the model and its report in.")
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
    from coarsely.app.labels import two_classes
    from coarsely.app.report import Fitting, held_out, report
    from coarsely.app.tables import get_labelled
    from coarsely.core.parts import Whole
    from coarsely.export.model_file import model_text
    from coarsely.files.writing import check_not_input, write_files

    estimator = _choose(model, text, max_rules, max_points)
    if out is not None:
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Give --out a folder.")
        for name in MODEL_NAME, REPORT_NAME:
            check_not_input(out / name, [file])
    data = get_labelled(file, reading, target, drop or (), text)
    classes = two_classes(data.target, data.counts, positive)
    estimator.set_params(positive=classes.positive)
    if text is None and model != "calf":
        estimator.fit(data.features, data.labels.map(classes.named))
    else:  # CALF ranks all rows, so it needs them in one place
        features, labels = data.sample()
        estimator.fit(features, classes.named(labels))
        data = data._replace(features=Whole(features), labels=Whole(labels), lengths=[len(labels)])
    estimator.written_as(data.notation)
    features, labels = data.sample(_VALIDATED_ROWS)
    accuracy = held_out(estimator, features, classes.named(labels))
    if out is not None:
        saved = model_text(estimator)
        fitting = Fitting(file.name or str(file), classes, len(labels), drop or (), saved)
        page = report(estimator, accuracy, fitting)
        out.mkdir(parents=True, exist_ok=True)
        for path in write_files(
            {out / MODEL_NAME: saved, out / REPORT_NAME: page}, keep_earlier=True
        ):
            note(f"Kept the earlier file as {path}.")
    show(f"{classes}\n\n{estimator}\n\n{accuracy}")
    if len(labels) < classes.n_rows:
        show(f"Cross-validation used an even sample of {len(labels):,} rows.")
    if out is None:
        note("Give --out DIR to save the model and its report.")
    else:
        note(f"Wrote {out / MODEL_NAME} and {out / REPORT_NAME}.")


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
