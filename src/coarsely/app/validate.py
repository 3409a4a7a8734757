"""`coarsely validate` and `coarsely recalibrate`: a saved model meets new rows with labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from coarsely.app.options import (
    File,
    Force,
    Groups,
    ModelFile,
    TableFormat,
    Target,
    Threshold,
    Time,
    Weight,
    WeightingChoice,
    reads_table,
)
from coarsely.app.terminal import Format, note, show, show_table
from coarsely.core.errors import InputError

if TYPE_CHECKING:
    from coarsely.files.options import ReadOptions

TableName = Literal["figures", "gains", "thresholds", "drift", "by", "calibration", "curves"]

_NO_TABLES = {
    "logistic": ["calibration", "curves"],
    "identity": ["gains", "thresholds", "curves"],
    "hazard": ["gains", "thresholds"],
}
_OWN_PAGE = r'<meta name="generator" content="coarsely">'
_OWN_MODEL = r'"format": "coarsely model"'


@reads_table
def validate(
    model: ModelFile,
    file: File,
    target: Target,
    by: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Repeat the figures for each level, or month of a date."),
    ] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write the report, as HTML.")] = None,
    time: Time = None,
    threshold: Threshold = None,
    weight: Weight = None,
    weighting: WeightingChoice = "auto",
    groups: Groups = None,
    table: Annotated[TableName | None, Option(help="Print only this table, whole.")] = None,
    format: TableFormat = Format.table,
    force: Force = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Measure how a saved model does on new rows. Nothing is fitted."""
    from coarsely.app.cautions import note_cautions
    from coarsely.app.new_rows import Roles, counting
    from coarsely.app.scoring import Scorer
    from coarsely.files.writing import check_output, write_text
    from coarsely.points.links import Hazard
    from coarsely.validation.validate import validator_for

    scorer = Scorer(model)
    validator = validator_for(scorer.frozen, weighting, threshold)
    link = scorer.frozen.model.link
    if isinstance(link, Hazard) and not (time := time or link.time_name):
        raise InputError("This is a model of a time to event. Give --time the column of follow-up.")
    if time and not isinstance(link, Hazard):
        raise InputError("This is not a model of a time to event. Leave out --time.")
    if table in _NO_TABLES[link.curves[0].function]:
        raise InputError(f"This kind of model has no table of {table}. Choose another --table.")
    if table == "by" and by is None:
        raise InputError("--table by needs --by COLUMN.")
    if table == "drift" and scorer.frozen.training is None:
        raise InputError("This model holds no training counts, so it has no table of drift.")
    if out is not None:
        check_output(out, [scorer.path, file], own=_OWN_PAGE, force=force)
    with counting(scorer, file, reading, Roles(target, weight, groups, by, time)) as count_all:
        result = validator.result(count_all(validator.count), "polars")
    if out is not None:
        from coarsely.reports.card import Origin
        from coarsely.reports.report import page

        source = "standard input" if str(file) == "-" else file.name
        origin = Origin(notes=[f"The new rows are from {source}."], saved=scorer.path.read_bytes())
        write_text(out, page(scorer.frozen, [result], origin))
    if table is None and format is Format.table:
        show(result.text_with_tables())
    else:
        show_table(_frame(result, table or ("by" if by else "figures")), format)
    note_cautions(scorer.frozen.training, [result])
    if out is not None:
        note(f"Wrote {out}.")


def _frame(result: Any, name: TableName) -> Any:
    if name == "figures":
        return result.table()
    return result.thresholds() if name == "thresholds" else getattr(result, name)


@reads_table
def recalibrate(
    model: ModelFile,
    out: Annotated[Path, Option(metavar="FILE", help="The file for the new model.")],
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="New rows, with their labels.")
    ] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column of labels.")] = None,
    prevalence: Annotated[
        float | None, Option(metavar="SHARE", help="The share of events where it will be used.")
    ] = None,
    slope: Annotated[
        bool, Option(help="Let the rows also correct how far apart the risks are.")
    ] = True,
    weight: Weight = None,
    force: Force = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Correct a saved model's risks to new rows, or to a known prevalence."""
    from coarsely.app.new_rows import Roles, counting
    from coarsely.app.scoring import Scorer
    from coarsely.export.model_file import load, model_text
    from coarsely.files.writing import check_output, write_files
    from coarsely.points.printing import card_text
    from coarsely.validation.frozen import Frozen
    from coarsely.validation.recalibration import recalibrated

    if (file is None) != (target is None) or (file is None and (prevalence is None or weight)):
        raise InputError("Give a FILE of new rows with --target, or --prevalence, or all three.")
    scorer = Scorer(model)
    check_output(out, [scorer.path, *filter(None, [file])], own=_OWN_MODEL, force=force)
    if file is None or target is None:
        new = recalibrated(load(scorer.path), None, prevalence, slope)
    else:
        with counting(scorer, file, reading, Roles(target, weight, "none")) as count_all:
            new = recalibrated(load(scorer.path), count_all, prevalence, slope)
    for path in write_files({out: model_text(new)}, keep_earlier=True):
        note(f"Kept the earlier file as {path}.")
    points, training, _ = Frozen.of(new, "Recalibration")
    is_woe = training is not None and training.regression is not None
    show(card_text(points, training, by_column=True) if is_woe else str(points))
    note(f"Wrote {out}.")
