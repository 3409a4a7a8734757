"""`coarsely flow`: which columns of a file drive which."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import BadParameter, Option

from coarsely.app.options import Drop, File, Force, TableFormat, reads_table
from coarsely.app.terminal import Format, note, show_table

if TYPE_CHECKING:
    from coarsely.files.options import ReadOptions

_SHOWN = 4
_SIDE_BY_SIDE = 10  # series up to which a matrix is legible at half the page's width


def _names(help: str, metavar: str = "COLUMN") -> Any:
    return Option(metavar=metavar, help=help)


@reads_table
def flow(
    file: File,
    out: Annotated[Path, _names("Where to write the HTML report.", "FILE")] = Path("flow.html"),
    column: Annotated[list[str] | None, _names("Use only this series. Repeatable.", "NAME")] = None,
    drop: Drop = None,
    given: Annotated[list[str] | None, _names("Allow for this known cause. Repeatable.")] = None,
    time: Annotated[
        list[str] | None, _names("What orders the rows, if it is not found. Repeatable.")
    ] = None,
    trial: Annotated[str | None, _names("What tells separate recordings apart.")] = None,
    series: Annotated[str | None, _names("In a long table, what names each row's series.")] = None,
    value: Annotated[str | None, _names("In a long table, what holds the values.")] = None,
    transform: Annotated[
        Literal["auto", "none", "difference", "log-return"],
        Option(help="Use the series' changes. auto does so for those that trend."),
    ] = "auto",
    season: Annotated[str, _names("The steps in a shared cycle, auto or none.", "N")] = "auto",
    estimator: Annotated[
        Literal["auto", "discrete", "gaussian", "ksg"],
        Option(help="How to measure. auto is a regression on curves and products of the lags."),
    ] = "auto",
    max_lag: Annotated[int, Option(min=1, metavar="N", help="How many steps back to look.")] = 5,
    bins: Annotated[int, Option(min=2, metavar="N", help="Quantile bins for each series.")] = 3,
    alpha: Annotated[float, Option(help="The level of significance for each target.")] = 0.01,
    surrogates: Annotated[
        Literal["shift", "trials"], Option(help="trials, if all trials follow one stimulus.")
    ] = "shift",
    n_surrogates: Annotated[
        int | None, Option(min=1, metavar="N", help="Surrogates for each test that takes them.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds the surrogates.")] = 0,
    near_misses: Annotated[
        bool, Option("--near-misses", help="Also list the pairs that were almost significant.")
    ] = False,
    rolling: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Follow the strongest links through stretches of N steps."),
    ] = None,
    save: Annotated[Path | None, _names("Also save the network as JSON.", "FILE")] = None,
    format: TableFormat = Format.table,
    force: Force = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Find which columns drive which, and at what lag."""
    import polars as pl

    import coarsely
    from coarsely.app.tables import open_table
    from coarsely.core.errors import InputError
    from coarsely.files.writing import check_output, write_text
    from coarsely.flow.network import printed
    from coarsely.reports.flow import flow_page, summary

    if season not in ("auto", "none") and not season.isdecimal():
        raise BadParameter("Give a whole number of steps, auto or none.", param_hint="--season")
    out = out / "flow.html" if out.is_dir() or not (out.suffix or out.exists()) else out
    check_output(out, [file], "<title>Information flow", force=force)
    if save:
        check_output(save, [file, out], "InformationNetwork", force=force)
    with open_table(file, reading) as opened:
        times = [opened.find(name) for name in time or []]
        trial, series, value = (name and opened.find(name) for name in (trial, series, value))
        find = str if series else opened.find  # a long table's series are not its columns
        only, causes = ([find(name) for name in names or []] for names in (column, given))
        needed = [*times, *filter(None, [trial, series, value]), *([] if series else only + causes)]
        table = opened.read(drop=drop or [], needed=needed)
    if lost := [name for name in needed if name not in table]:
        raise InputError(f"{lost[0]!r} is given to --drop and to another option. Choose one.")
    recording = coarsely.Recording(
        table, time=times, trial=trial, series=series, value=value, columns=only or None
    )
    if rolling and rolling > (n_steps := recording.lengths.max()):
        raise BadParameter(f"The series have only {n_steps:,} steps.", param_hint="--rolling")
    network = coarsely.InformationNetwork(max_lag, bins, alpha, seed, estimator=estimator)
    network.set_params(given=causes or None, detrend=transform, surrogates=surrogates)
    period = int(season) if season.isdecimal() else {"auto": "auto"}.get(season)
    network.set_params(season=period, n_surrogates=n_surrogates)
    with warnings.catch_warnings(action="ignore", category=coarsely.CoarselyWarning):
        for text in network.fit(recording).notes_:  # the warnings are among these
            note(text)
        results = _pairwise(network, network.prepare(recording).frames(), rolling)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_text(
        out, flow_page(network, results, "standard input" if str(file) == "-" else file.name)
    )
    if save:
        coarsely.save(network, save)
    if format is not Format.table:
        links = network.table(near_misses).rename({"effective_transfer_entropy": "effective"})
        show_table(links, format)
    elif edges := network.edges_ + (network.near_misses_ if near_misses else []):
        show_table(pl.DataFrame(printed(edges)))
    note(f"{summary(network)} The report is in {out}.")


def _pairwise(network: Any, trials: list[Any], window: int | None) -> list[tuple[Any, str]]:
    """Measure all pairs at the links' lags, and the strongest links over bins and through time."""
    import coarsely

    # The cycles are off already.
    tests = {"surrogates": network.surrogates, "season": None, "random_state": network.random_state}
    shared = {"c": network.c, "quantize": "quantile", **tests}
    recording = coarsely.Recording(trials, columns=trials[0].columns)
    lags = list(dict.fromkeys(edge.lag for edge in network.edges_)) or [1]
    is_linear = {edge.measure for edge in network.edges_} == {"gaussian"}
    options = {"estimator": "gaussian", "season": None} if is_linear else shared
    results: list[tuple[Any, str]] = [
        (coarsely.transfer_entropy_matrix(recording, delay=lag, **options), f"At lag {lag}")
        for lag in sorted(lags[: _SHOWN if len(network.series_) <= _SIDE_BY_SIDE else 1])
    ]
    for edge in network.edges_[:_SHOWN] or network.near_misses_[:1]:
        pair = coarsely.DiscreteTransferEntropy(edge.source, edge.target, delay=edge.lag, **shared)
        title = f"{edge.source} → {edge.target}, lag {edge.lag}"
        results.append((coarsely.bin_sensitivity(pair, recording), title))
        if window:
            if edge.measure in ("gaussian", "ksg"):
                kind = {"gaussian": "Gaussian", "ksg": "KSG"}[edge.measure] + "TransferEntropy"
                pair = getattr(coarsely, kind)(edge.source, edge.target, delay=edge.lag, **tests)
            results.append((coarsely.rolling_scan(pair, recording, window), title))
    return results
