"""`coarsely flow`: which columns of a file drive which."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from coarsely.app.options import Drop, File, TableFormat, reads_table
from coarsely.app.terminal import Format, note, show_table

if TYPE_CHECKING:
    from coarsely.files.options import ReadOptions

Transform = Literal["auto", "none", "difference", "log-return"]


@reads_table
def flow(
    file: File,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write the HTML report.")] = Path(
        "flow.html"
    ),
    column: Annotated[
        list[str] | None, Option(metavar="NAME", help="Use only this series. Repeatable.")
    ] = None,
    drop: Drop = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="What orders the rows, if it is not found.")
    ] = None,
    trial: Annotated[
        str | None, Option(metavar="COLUMN", help="What tells separate recordings apart.")
    ] = None,
    transform: Annotated[
        Transform, Option(help="Use the series' changes. auto does so for those that trend.")
    ] = "auto",
    max_lag: Annotated[int, Option(min=1, metavar="N", help="How many rows back to look.")] = 5,
    bins: Annotated[int, Option(min=2, metavar="N", help="Quantile bins for each series.")] = 3,
    alpha: Annotated[float, Option(help="The level of significance for each target.")] = 0.01,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds the surrogates.")] = 0,
    format: TableFormat = Format.table,
    *,
    reading: "ReadOptions",
) -> None:
    """Find which columns drive which, and at what lag."""
    from coarsely import InformationNetwork
    from coarsely.app.flow_report import links_of, report, summary
    from coarsely.app.series import get_series
    from coarsely.files.writing import check_not_input, write_text

    out = out / "flow.html" if out.is_dir() or not (out.suffix or out.exists()) else out
    check_not_input(out, [file])
    series = get_series(file, reading, column or [], drop or [], time, trial, bins)
    series = series.transformed(transform)
    for text in series.notes:
        note(text)
    with warnings.catch_warnings(record=True, action="always") as caught:
        network = InformationNetwork(max_lag, bins, alpha, seed).fit(series.trials)
    cautions = [str(warning.message) for warning in caught]
    for text in cautions:
        note(f"Warning: {text}")
    out.parent.mkdir(parents=True, exist_ok=True)
    name = "standard input" if str(file) == "-" else file.name
    write_text(out, report(name, series, network, cautions))
    if network.edges_ or format is not Format.table:
        show_table(links_of(network), format)
    note(f"{summary(network)} The report is in {out}.")
