"""`coarsely screen` and `coarsely bin`: tables that describe each column against the target."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from coarsely.app import bin_options
from coarsely.app.options import (
    Drop,
    File,
    Force,
    Groups,
    Positive,
    TableFormat,
    Target,
    Weight,
    WeightingChoice,
    reads_table,
)
from coarsely.app.terminal import Format, note, show_table
from coarsely.core.errors import InputError

if TYPE_CHECKING:
    from coarsely.files.options import ReadOptions

Method = Literal[
    "chi2", "optimal", "woe", "tree", "isotonic", "kmeans", "equal-width", "equal-frequency"
]

_BINNERS = {
    "chi2": ("Chi2Binning", "max_bins"),
    "optimal": ("OptimalBinning", "max_bins"),
    "woe": ("OptimalBinning", "max_bins"),
    "tree": ("TreeBinning", "max_depth"),
    "isotonic": ("IsotonicBinning", "max_bins"),
    "kmeans": ("KMeansBinning", "n_bins"),
    "equal-width": ("EqualWidthBinning", "n_bins"),
    "equal-frequency": ("EqualFrequencyBinning", "n_bins"),
}
_SAVED_BINS = r'"model": \{\s*("kind": "binning"|"class": "\w+Binning")'


@reads_table
def screen(
    file: File,
    target: Target,
    positive: Positive = None,
    drop: Drop = None,
    weight: Weight = None,
    weighting: WeightingChoice = "auto",
    groups: Groups = None,
    alpha: Annotated[float, Option(help="The level of significance.")] = 0.05,
    correction: Annotated[
        Literal["bh", "holm", "bonferroni", "none"], Option(help="For testing many columns.")
    ] = "bh",
    test: Annotated[
        Literal["chi-square", "trend"], Option(help="A trend test ranks each ordered column.")
    ] = "chi-square",
    order: bin_options.Order = None,
    top: Annotated[int | None, Option(min=1, metavar="N", help="List only the N first.")] = None,
    format: TableFormat = Format.table,
    *,
    reading: "ReadOptions",
) -> None:
    """Test each column against the target, the strongest first."""
    from coarsely import Chi2Selector
    from coarsely.app.labels import two_classes
    from coarsely.app.orders import parse_orders, with_orders
    from coarsely.app.tables import get_labelled, note_weighting

    data = get_labelled(file, reading, target, drop or (), weight=weight, groups=groups)
    selector = Chi2Selector(alpha=alpha, correction=correction, test=test, weighting=weighting)
    features = data.features
    labels: Any = data.labels
    if order:
        features = features.map(partial(with_orders, orders=parse_orders(order)))
    if positive is not None or len(data.counts) == 2:
        classes = two_classes(data.target, data.counts, positive)
        note(str(classes))
        labels = labels.map(classes.is_positive)
    selector.fit(features, labels, **data.design)
    note_weighting(selector, weight)
    results = selector.results_.sort("rank").drop("selected")[:top]
    show_table(results.drop("log_p", "rank") if format is Format.table else results, format)


@reads_table
def bin_columns(
    file: File,
    target: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of labels or amounts.")
    ] = None,
    positive: Positive = None,
    drop: Drop = None,
    weight: Weight = None,
    weighting: WeightingChoice = "auto",
    groups: Groups = None,
    method: Annotated[Method, Option(help="How to find the cuts.")] = "chi2",
    max_bins: Annotated[
        int | None, Option(min=2, metavar="N", help="The most bins for a column.")
    ] = None,
    min_bin_size: Annotated[
        float | None, Option(min=0, metavar="SIZE", help="The least share, or number, of rows.")
    ] = None,
    min_events: Annotated[
        int | None, Option(min=0, metavar="N", help="The fewest events, and non-events, in a bin.")
    ] = None,
    alpha: Annotated[float | None, Option(help="The level that a cut must reach.")] = None,
    direction: bin_options.Direction = None,
    special: bin_options.Special = None,
    merge_missing: bin_options.MergeMissing = None,
    cuts: bin_options.Cuts = None,
    order: bin_options.Order = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the bins as JSON.")] = None,
    force: Force = False,
    format: TableFormat = Format.table,
    *,
    reading: "ReadOptions",
) -> None:
    """List each column's bins, with counts, rates, WoE and IV."""
    import polars as pl

    import coarsely
    from coarsely.app.labels import two_classes
    from coarsely.app.orders import parse_orders, with_orders
    from coarsely.app.tables import get_labelled, get_table, note_weighting
    from coarsely.files.writing import check_output

    name, size = _BINNERS[method]
    binner = getattr(coarsely, name)(weighting=weighting)
    if method == "woe":
        binner = coarsely.WoeScorecard.default_binning().set_params(weighting=weighting)
    if max_bins is not None:
        binner.set_params(**{size: max_bins.bit_length() - 1 if method == "tree" else max_bins})
    _set(binner, "--min-bin-size", min_bin_size=min_bin_size, min_samples_leaf=min_bin_size)
    _set(binner, "--min-events", min_events=min_events)
    _set(binner, "--alpha", alpha=alpha)
    if out is not None:
        check_output(out, [file], own=_SAVED_BINS, force=force)
    y: Any = None
    if target is not None:
        data = get_labelled(file, reading, target, drop or (), weight=weight, groups=groups)
        design = data.design
        features, y, notation = data.features, data.labels, data.notation
        if positive is not None or len(data.counts) <= 2:
            classes = two_classes(data.target, data.counts, positive)
            note(str(classes))
            y = y.map(classes.is_positive)
    elif size == "n_bins":
        grouping = [groups] if groups and groups != "none" else []  # with no outcome, just left out
        features, weights, notation = get_table(file, reading, [*(drop or ()), *grouping], weight)
        design = {"sample_weight": weights}
    else:
        raise InputError(f"--method {method} needs --target COLUMN. Give it, or another method.")
    if order:
        features = features.map(partial(with_orders, orders=parse_orders(order)))
    if direction or special or merge_missing or cuts:
        columns = bin_options.column_kinds(features)
        ways = bin_options.one_for_each(direction or (), columns, skip="category")
        if method == "woe" and isinstance(ways, dict):
            ways = dict.fromkeys(columns, binner.monotonic) | ways
        _set(binner, "--direction", monotonic=ways, increasing=_as_increasing(ways))
        binner.set_params(
            special_values=bin_options.special_values(special or (), columns),
            merge_missing=bin_options.one_for_each(merge_missing or (), columns),
            cuts=bin_options.given_cuts(cuts or (), columns),
        )
    binner.fit(features, y, **design).written_as(notation)
    note_weighting(binner, weight)
    if out is not None:
        coarsely.save(binner, out)
    tables = [
        binner.table(column).insert_column(0, pl.lit(column).alias("column"))
        for column in binner.summary()["column"]
    ]
    show_table(pl.concat(tables, how="vertical_relaxed"), format)


def _set(binner: Any, option: str, **parameters: Any) -> None:
    """Set whichever of these parameters the binner has, if the option was given."""
    given = {name: value for name, value in parameters.items() if value is not None}
    own = {name: value for name, value in given.items() if name in binner.get_params()}
    if given and not own:
        raise InputError(f"This --method does not take {option}. Use --method optimal.")
    binner.set_params(**own)


def _as_increasing(ways: Any) -> Any:
    if isinstance(ways, dict):
        return {name: _as_increasing(way) for name, way in ways.items()}
    return {"increasing": True, "decreasing": False}.get(ways, ways)
