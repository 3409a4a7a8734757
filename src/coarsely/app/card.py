"""`coarsely card`: print a saved card by column, and give it the owner's reason codes."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from coarsely.app.options import ModelFile, TableFormat
from coarsely.app.terminal import Format, show, show_table
from coarsely.core.errors import InputError

ReasonCodes = Annotated[
    Path | None,
    Option(metavar="FILE", help="A table of column, code and text: your wording for reasons."),
]
_FIELDS = ["column", "code", "text"]


def card(
    model: ModelFile,
    reason_codes: ReasonCodes = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Save the card anew, with those reason codes.")
    ] = None,
    format: TableFormat = Format.table,
) -> None:
    """List each column's ranges and their points."""
    import polars as pl

    from coarsely.app.scoring import Scorer
    from coarsely.points.by_column import column_table, column_text

    if (reason_codes is None) != (out is None):
        raise InputError("--reason-codes and --out go together. Give both, or neither.")
    saved = Scorer(model)
    table = column_table(saved.fitted.model)
    if reason_codes is not None and out is not None:
        _save_with_codes(saved.path, reason_codes, out)
    if format is Format.table:
        show(column_text(saved.fitted.model))
    else:
        show_table(pl.DataFrame(table), format)


def read_reason_codes(path: Path) -> dict[Any, tuple[str, str]]:
    from coarsely.app.tables import open_table
    from coarsely.files.options import ReadOptions

    with open_table(path, ReadOptions()) as file:
        names = list(map(file.find, _FIELDS))
        table = file.read(only=names, category=names).select(names)
    rows = [["" if cell is None else str(cell) for cell in row] for row in table.rows()]
    if len({name for name, _, _ in rows}) < len(rows):
        raise InputError(f"{path} lists a column more than once. Keep one row for each.")
    return {name: (code, text) for name, code, text in rows}


def set_reason_codes(estimator: Any, listed: dict[Any, tuple[str, str]]) -> None:
    """Match names in any letter case. A lender's list may also have columns that the card lacks."""
    folded = {name.casefold(): reason for name, reason in listed.items()}
    found = {
        name: listed.get(name) or folded.get(str(name).casefold())
        for name in estimator.used_columns_
    }
    known = {name: reason for name, reason in found.items() if reason}
    if found and not known:
        raise InputError("The reason codes name no column of the card. Check their spelling.")
    estimator.set_reason_codes(known)


def _save_with_codes(model: Path, codes: Path, out: Path) -> None:
    from coarsely.app.terminal import note
    from coarsely.export.model_file import load, model_text
    from coarsely.files.writing import check_not_input, write_files
    from coarsely.models.card.estimator import CardModel

    check_not_input(out, [codes])
    if not isinstance(estimator := load(model), CardModel):
        raise InputError(f"{model} is not a card by itself. Set its reason codes from Python.")
    set_reason_codes(estimator, read_reason_codes(codes))
    for path in write_files({out: model_text(estimator)}, keep_earlier=True):
        note(f"Kept the earlier file as {path}.")
    note(f"Wrote {out}.")
