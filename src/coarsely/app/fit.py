"""`coarsely fit`: from a file to a printed model, its held-out accuracy, a model file and a report."""

from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Context, Option

from coarsely.app import bin_options
from coarsely.app.card import ReasonCodes, read_reason_codes
from coarsely.app.estimators import (
    BaselineName,
    ModelName,
    baseline_model,
    load_bins,
    new_estimator,
    set_options,
    unfitted,
)
from coarsely.app.options import (
    Drop,
    File,
    Groups,
    Positive,
    Target,
    Time,
    Weight,
    WeightingChoice,
    reads_table,
)
from coarsely.app.settings import Settings, settings_text
from coarsely.app.terminal import note, show
from coarsely.core.errors import InputError

if TYPE_CHECKING:
    from coarsely.app.tables import Labelled
    from coarsely.files.options import ReadOptions

MODEL_NAME, REPORT_NAME, SETTINGS_NAME = "model.json", "report.html", "fit.toml"
_VALIDATED_ROWS = 200_000


def _count(text: str) -> Any:
    return Option(min=1, metavar="N", help=text)


def _number(text: str) -> Any:
    return Option(metavar="NUMBER", help=text)


@reads_table
def fit(
    context: Context,
    file: File,
    target: Target,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder for the model, its report and fit.toml."),
    ] = None,
    settings: Settings = None,
    positive: Positive = None,
    time: Time = None,
    horizon: Annotated[
        list[float] | None, Option(metavar="T", help="With --time, give risks by then. Repeatable.")
    ] = None,
    amount: Annotated[
        bool, Option("--amount", help="The target is an amount, even if it has few values.")
    ] = False,
    drop: Drop = None,
    weight: Weight = None,
    weighting: WeightingChoice = "auto",
    groups: Groups = None,
    model: Annotated[
        ModelName | None,
        Option(help="Points for rules (the default) or for all bins (woe), or a sum of columns."),
    ] = None,
    text: Annotated[
        str | None, Option(metavar="COLUMN", help="Choose words from this column, with CALF.")
    ] = None,
    max_rules: Annotated[int | None, _count("The most rules, columns or words.")] = None,
    max_points: Annotated[int | None, _count("The most points for a scorecard's rule.")] = None,
    rules: Annotated[
        Path | None, Option(metavar="FILE", help="Your own lines, as a card prints them.")
    ] = None,
    max_conditions: Annotated[int | None, _count("2 lets a line join two conditions.")] = None,
    require: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Put a column on the card. Repeatable.")
    ] = None,
    direction: bin_options.Direction = None,
    special: bin_options.Special = None,
    order: bin_options.Order = None,
    unknown: Annotated[
        Literal["neutral", "worst", "error"] | None,
        Option(help="What a value earns that training gave no evidence about."),
    ] = None,
    pdo: Annotated[float | None, _number("Points to double the odds, on a credit scale.")] = None,
    base_score: Annotated[
        float | None, _number("The score at the base odds. Default: 600.")
    ] = None,
    base_odds: Annotated[float | None, _number("The odds against the event there: 50.")] = None,
    reason_codes: ReasonCodes = None,
    bins: Annotated[
        Path | None, Option(metavar="FILE", help="For woe, the bins that coarsely bin saved.")
    ] = None,
    min_iv: Annotated[float | None, _number("For woe, a column's least IV: 0.02.")] = None,
    max_correlation: Annotated[float | None, _number("For woe, between two columns: 0.7.")] = None,
    alpha: Annotated[float | None, _number("For woe, the level that a column needs: 0.3.")] = None,
    penalty: Annotated[float | None, _number("For woe, the ridge penalty: 4.")] = None,
    objective: Annotated[
        Literal["auc", "t"] | None, Option(help="What CALF raises: the AUC, or Welch's t.")
    ] = None,
    repeats: Annotated[
        int | None, Option(min=1, metavar="N", help="Rounds of folds. Default: until it is steady.")
    ] = None,
    baseline: Annotated[
        BaselineName | None, Option(help="Compare with another model on the same folds.")
    ] = None,
    permutations: Annotated[int | None, _count("Test the model against shuffled labels.")] = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Build a model that adds up by hand, print it, and save it."""
    from coarsely.app.cautions import note_cautions
    from coarsely.app.held_out import held_out
    from coarsely.app.orders import parse_orders, with_orders
    from coarsely.app.outcomes import pose
    from coarsely.app.tables import get_labelled, note_weighting
    from coarsely.export.model_file import model_text
    from coarsely.files.writing import check_not_input, write_files
    from coarsely.points.rule_files import read_rules

    if (horizon and not time) or (time and amount):
        raise InputError(
            "--horizon needs --time, the column of follow-up, and --amount excludes it."
        )
    estimator = new_estimator(model, text, time)
    set_options(estimator, {"horizon": horizon or None})
    plain = ["max_rules", "max_points", "unknown", "pdo", "base_score", "base_odds", "objective"]
    plain += ["max_conditions", "min_iv", "max_correlation", "alpha", "penalty"]
    set_options(estimator, {name: context.params[name] for name in [*plain, "weighting"]})
    set_options(estimator, {"rules": rules and read_rules(rules), "bins": bins and load_bins(bins)})
    if bins and estimator.binning.__sklearn_is_fitted__():
        codes = dict.fromkeys([*estimator.binning.schema_.notation.missing, *reading.missing])
        reading = replace(reading, missing=tuple(codes))
    if reason_codes and not hasattr(estimator, "set_reason_codes"):
        raise InputError("A CALF model gives no reasons. Leave out --reason-codes.")
    wording = reason_codes and read_reason_codes(reason_codes)
    if out is not None:
        if out.exists() and not out.is_dir():
            raise InputError(f"{out} is a file. Give --out a folder.")
        for name in MODEL_NAME, REPORT_NAME, SETTINGS_NAME:
            check_not_input(out / name, [file])
    data = get_labelled(
        file, reading, target, drop or (), text, weight=weight, groups=groups, time=time
    )
    if order:
        ordered = data.features.map(partial(with_orders, orders=parse_orders(order)))
        data = data._replace(features=ordered)
    if require or direction or special:
        set_options(estimator, _column_options(data, require, direction, special))
    estimator, data, heading, classes = posed = pose(estimator, data, positive, amount=amount)
    if (time or not classes) and (baseline or permutations):
        raise InputError("--baseline and --permutations are for yes or no. Leave them out.")
    if text is not None or model in ("calf", "binned-calf"):  # CALF ranks all rows together
        data = data.gathered()
        (X, y), design = data.sample(), data.sample_design()
    else:
        X, y, design = data.features, data.labels, data.design
    refit = methodcaller("fit", X, y, **design)
    refit(estimator).written_as(data.notation)
    posed.name_event()
    note_weighting(estimator, weight)
    if wording:
        estimator.set_reason_codes(wording)

    (X, y), design = data.sample(_VALIDATED_ROWS), data.sample_design(_VALIDATED_ROWS)
    # Saved bins have seen the held-out rows, so each fold finds its own in the same way.
    template = unfitted(estimator.with_fresh_bins() if bins else estimator)
    rival = baseline_model(baseline, text)
    accuracy = held_out(template, X, y, **design, repeats=repeats or "auto", baseline=rival)
    results = [accuracy]
    if rules and classes and not time and not isinstance(accuracy, str):
        from coarsely.app.edits import cost_of_edits

        on_same_folds = partial(held_out, features=X, y=y, repeats=accuracy.repeats, **design)
        results.append(cost_of_edits(estimator, accuracy, refit, on_same_folds))
    if permutations:
        from coarsely.validation.checks import permutation_test

        results.append(permutation_test(template, X, y, n_permutations=permutations, **design))
    is_sampled = len(y) < (n_rows := sum(data.lengths))
    notes = [f"Cross-validation used an even sample of {len(y):,} rows."] if is_sampled else []
    if out is not None:
        from coarsely.reports.card import Origin
        from coarsely.reports.report import page

        saved, counts = model_text(estimator), (n_rows, classes.n_events if classes else 0)
        origin = Origin(file.name or str(file), counts, drop or (), notes, saved)
        files = {MODEL_NAME: saved, REPORT_NAME: page(estimator, results, origin)}
        files[SETTINGS_NAME] = settings_text(context, out)
        out.mkdir(parents=True, exist_ok=True)
        for path in write_files({out / n: own for n, own in files.items()}, keep_earlier=True):
            note(f"Kept the earlier file as {path}.")
    show(shown := "\n".join(["\n\n".join(map(str, [heading, estimator, *results])), *notes]))
    note_cautions(estimator.fitted().training, results, shown)
    if out is None:
        note("Give --out DIR to save the model and its report.")
    else:
        note(f"Wrote {out / MODEL_NAME}, {out / REPORT_NAME} and {out / SETTINGS_NAME}.")


def _column_options(
    data: "Labelled",
    require: list[str] | None,
    direction: list[str] | None,
    special: list[str] | None,
) -> dict[str, Any]:
    """Read the options that name columns, which they may do in any letter case."""
    columns = bin_options.column_kinds(data.features)
    folded = {name.casefold(): name for name in columns}
    ways = bin_options.one_for_each(direction or (), columns, skip="category")
    if isinstance(ways, str) and ways != "monotone":
        ways = {name: ways for name, kind in columns.items() if kind != "category"}
    names = [
        name if name in columns else folded.get(name.casefold(), name) for name in require or ()
    ]
    codes = bin_options.special_values(special or (), columns)
    return {"require": names or None, "direction": ways, "special": codes}
