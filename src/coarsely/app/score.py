"""`coarsely score` and `coarsely drift`: a saved model meets new rows."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from coarsely.app.options import File, ModelFile, TableFormat, reads_table
from coarsely.app.terminal import Format, emit, note, show_table

if TYPE_CHECKING:
    from coarsely.io.options import ReadOptions


@reads_table
def score(
    model: ModelFile,
    file: File,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="A .csv, .tsv, .csv.gz or .parquet. Default: standard output."),
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Copy a column across. Repeatable.")
    ] = None,
    reasons: Annotated[
        int, Option(min=0, metavar="N", help="Add the N main reasons for each row's score.")
    ] = 0,
    *,
    reading: "ReadOptions",
) -> None:
    """Write each row's score, probability and prediction."""
    from coarsely.app.scoring import Scorer
    from coarsely.app.tables import open_table
    from coarsely.core.progress import track
    from coarsely.io.writing import as_csv, check_not_input, write_batches

    scorer = Scorer(model)
    scorer.check_reasons(reasons)
    with open_table(file, reading) as table:
        kept = list(dict.fromkeys(map(table.find, keep or ())))
        batches = track(scorer.batches(table), "Scoring", 0)
        results = (scorer.score(batch, kept, reasons) for batch in batches)
        if out is None or str(out) == "-":
            for i, result in enumerate(results):
                emit(as_csv(result, header=i == 0))
        else:
            check_not_input(out, [scorer.path, file])
            write_batches(out, results)
    note(scorer.summary())


@reads_table
def drift(
    model: ModelFile, file: File, format: TableFormat = Format.table, *, reading: "ReadOptions"
) -> None:
    """Measure how far new rows are from the training rows."""
    import polars as pl

    import coarsely
    from coarsely.app.scoring import Scorer
    from coarsely.app.tables import open_table

    scorer = Scorer(model)
    with open_table(file, reading) as table:
        rows = pl.concat((typed for typed, _ in scorer.batches(table)), how="vertical_relaxed")
    show_table(coarsely.drift(scorer.model, rows), format)
