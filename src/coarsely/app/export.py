"""`coarsely export`: a saved model as PMML, a Python module or a workbook."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from coarsely.app.options import Force, ModelFile
from coarsely.app.terminal import emit, note
from coarsely.core.errors import InputError

_OWN_FILES = {
    "pmml": r"<PMML\b",
    "python": r'\A"""A model that coarsely exported',
    "xlsx": r"(?s)\APK.*coarsely export",
}


def export(
    model: ModelFile,
    to: Annotated[Literal["pmml", "python", "xlsx"], Option(help="The format to write.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="The file to write. Default: standard output.")
    ] = None,
    force: Force = False,
) -> None:
    """Write a model as PMML, as a Python module with no dependencies, or as a workbook."""
    import coarsely
    from coarsely.app.scoring import model_path
    from coarsely.files.writing import check_output, write_text

    path, out = model_path(model), None if str(out) == "-" else out
    if out is not None:
        check_output(out, [path], _OWN_FILES[to], force=force)
    if to == "xlsx":
        if out is None:
            raise InputError("A workbook cannot be printed. Give --out a file, such as card.xlsx.")
        coarsely.to_xlsx(coarsely.load(path), out)
    else:
        text = (coarsely.to_pmml if to == "pmml" else coarsely.to_python)(coarsely.load(path))
        if out is None:
            emit(text)
            return
        write_text(out, text)
    note(f"Wrote {out}.")
