"""`coarsely score` and `coarsely drift`: a saved model meets new rows."""

import operator
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from coarsely.app.options import File, Force, ModelFile, TableFormat, Threshold, reads_table
from coarsely.app.terminal import Format, emit, note, show_table

if TYPE_CHECKING:
    import polars as pl

    from coarsely.files.options import ReadOptions
    from coarsely.files.reading import TableFile

_SCORES = r"\A(.*,)?score,(probability\w*|prediction)\b"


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
    threshold: Threshold = None,
    by_column: Annotated[
        bool, Option("--by-column", help="Add the points that each column gives.")
    ] = False,
    force: Force = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Write each row's score, probability and prediction."""
    from coarsely.app.scoring import Scorer, ValueCounts
    from coarsely.app.tables import map_parts, open_table
    from coarsely.core.progress import track
    from coarsely.files.writing import as_csv, check_output, write_batches

    scorer, total = Scorer(model, threshold), ValueCounts()
    scorer.check_reasons(reasons)

    def results(table: "TableFile") -> Iterator["pl.DataFrame"]:
        kept = list(dict.fromkeys(map(table.find, keep or ())))
        scored = map_parts(
            lambda part: (
                scorer.score(batch, reasons, by_column) for batch in scorer.batches(part, kept)
            ),
            file,
            table,
        )
        for frame, tally in track(scored, "Scoring", 0):
            total.add(tally)
            yield frame

    with open_table(file, reading) as table:
        if out is None or str(out) == "-":
            for i, result in enumerate(results(table)):
                emit(as_csv(result, header=i == 0))
        else:
            check_output(out, [scorer.path, file], own=_SCORES, force=force)
            write_batches(out, results(table))
    note(scorer.summary(total))


@reads_table
def drift(
    model: ModelFile, file: File, format: TableFormat = Format.table, *, reading: "ReadOptions"
) -> None:
    """Measure how far new rows are from the training rows."""
    from coarsely.app.scoring import Scorer
    from coarsely.app.tables import map_parts, open_table
    from coarsely.data.frames import result_frame
    from coarsely.validation.drift import Bands

    scorer = Scorer(model)
    bands = Bands(scorer.frozen)
    with open_table(file, reading) as table:
        counts = map_parts(
            lambda part: (bands.count(batch.typed) for batch in scorer.batches(part)), file, table
        )
        show_table(result_frame(bands.compare(reduce(operator.add, counts))), format)
