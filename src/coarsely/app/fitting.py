"""The steps of `coarsely fit`. The options go by their names in the command's signature."""

from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from coarsely.app import bin_options
from coarsely.app.card import read_reason_codes, set_reason_codes
from coarsely.app.cautions import note_cautions
from coarsely.app.estimators import baseline_model, load_bins, new_estimator, set_options, unfitted
from coarsely.app.fit import MODEL_NAME, REPORT_NAME, SETTINGS_NAME
from coarsely.app.held_out import held_out
from coarsely.app.orders import parse_orders, with_orders
from coarsely.app.outcomes import Posed, pose
from coarsely.app.settings import settings_text
from coarsely.app.tables import Labelled, get_labelled, note_weighting
from coarsely.app.terminal import note, show
from coarsely.core.errors import InputError
from coarsely.export.model_file import model_text
from coarsely.files.writing import check_not_input, write_files
from coarsely.points.rule_files import read_rules

_VALIDATED_ROWS = 200_000
_PLAIN = ["horizon", "max_rules", "max_points", "unknown", "pdo", "base_score", "base_odds"]
_PLAIN += [
    "objective",
    "max_conditions",
    "min_iv",
    "max_correlation",
    "alpha",
    "penalty",
    "weighting",
]
"""The options whose values go to the estimator as they are."""


def fit_and_report(options: SimpleNamespace) -> None:
    estimator, out = _estimator(options), options.out
    wording = options.reason_codes and read_reason_codes(options.reason_codes)
    if out is not None:
        _check_folder(out, options.file)
    posed = pose(estimator, _read(estimator, options), options.positive, amount=options.amount)
    if not posed.is_yes_or_no and (options.baseline or options.permutations):
        raise InputError("--baseline and --permutations are for yes or no. Leave them out.")
    posed, refit = _fit(posed, options)
    if wording:
        set_reason_codes(posed.estimator, wording)
    results = _checks(posed, refit, options)
    is_sampled = sum(posed.data.lengths) > _VALIDATED_ROWS
    notes = [f"Cross-validation used an even sample of {_VALIDATED_ROWS:,} rows."] * is_sampled
    if out is not None:
        _save(posed, results, notes, options)
    parts = [posed.heading, posed.estimator, *results]
    show(shown := "\n".join(["\n\n".join(map(str, parts)), *notes]))
    note_cautions(posed.estimator.fitted().training, results, shown)
    if out is None:
        note("Give --out DIR to save the model and its report.")
    else:
        note(f"Wrote {out / MODEL_NAME}, {out / REPORT_NAME} and {out / SETTINGS_NAME}.")


def _estimator(options: SimpleNamespace) -> Any:
    if options.horizon and not options.time:
        raise InputError("--horizon needs --time, the column that holds the follow-up time.")
    if options.amount and options.time:
        raise InputError("With --time the target is an event. Leave out --amount.")
    estimator = new_estimator(options.model, options.text, options.time)
    set_options(estimator, {name: getattr(options, name) for name in _PLAIN})
    has_base = options.base_score is not None or options.base_odds is not None
    if has_base and estimator.pdo is None:
        raise InputError("--base-score and --base-odds need a credit scale. Add, say, --pdo 20.")
    rules, bins = options.rules, options.bins
    set_options(estimator, {"rules": rules and read_rules(rules), "bins": bins and load_bins(bins)})
    if options.reason_codes and not hasattr(estimator, "set_reason_codes"):
        raise InputError("A CALF model gives no reasons. Leave out --reason-codes.")
    return estimator


def _check_folder(out: Path, file: Path) -> None:
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    for name in MODEL_NAME, REPORT_NAME, SETTINGS_NAME:
        check_not_input(out / name, [file])


def _read(estimator: Any, options: SimpleNamespace) -> Labelled:
    """Read the rows, and give the estimator the options that name their columns."""
    reading, drop = options.reading, options.drop or ()
    if options.bins and estimator.binning.__sklearn_is_fitted__():
        codes = dict.fromkeys([*estimator.binning.schema_.notation.missing, *reading.missing])
        reading = replace(reading, missing=tuple(codes))
    roles = {name: getattr(options, name) for name in ("text", "weight", "groups", "time")}
    data = get_labelled(options.file, reading, options.target, drop, **roles)
    if options.order:
        ordered = data.features.map(partial(with_orders, orders=parse_orders(options.order)))
        data = data._replace(features=ordered)
    if any(named := (options.require, options.direction, options.special)):
        set_options(estimator, _column_options(data, *named))
    return data


def _fit(posed: Posed, options: SimpleNamespace) -> tuple[Posed, methodcaller]:
    """Fit the estimator. Also return a function that fits another to the same rows."""
    data = posed.data
    if options.text is not None or options.model in ("calf", "binned-calf"):
        data = data.gathered()  # CALF ranks all rows together
        refit = methodcaller("fit", *data.sample(), **data.sample_design())
    else:
        refit = methodcaller("fit", data.features, data.labels, **data.design)
    refit(posed.estimator).written_as(data.notation)
    posed.name_event()
    note_weighting(posed.estimator, options.weight)
    return posed._replace(data=data), refit


def _checks(posed: Posed, refit: methodcaller, options: SimpleNamespace) -> list[Any]:
    """Cross-validate the fit, and run any further checks that were asked for."""
    estimator, data = posed.estimator, posed.data
    (X, y), design = data.sample(_VALIDATED_ROWS), data.sample_design(_VALIDATED_ROWS)
    # Saved bins have seen the held-out rows, so each fold finds its own in the same way.
    template = unfitted(estimator.with_fresh_bins() if options.bins else estimator)
    rival = baseline_model(options.baseline, options.text)
    accuracy = held_out(template, X, y, **design, repeats=options.repeats or "auto", baseline=rival)
    results = [accuracy]
    if options.rules and posed.is_yes_or_no and not isinstance(accuracy, str):
        from coarsely.app.edits import cost_of_edits

        on_same_folds = partial(held_out, features=X, y=y, repeats=accuracy.repeats, **design)
        results.append(cost_of_edits(estimator, accuracy, refit, on_same_folds))
    if n_permutations := options.permutations:
        from coarsely.validation.checks import permutation_test

        results.append(permutation_test(template, X, y, n_permutations=n_permutations, **design))
    return results


def _save(posed: Posed, results: list[Any], notes: list[str], options: SimpleNamespace) -> None:
    from coarsely.reports.card import Origin
    from coarsely.reports.report import page

    file, out, saved = options.file, options.out, model_text(posed.estimator)
    counts = sum(posed.data.lengths), posed.classes.n_events if posed.classes else 0
    origin = Origin(file.name or str(file), counts, options.drop or (), notes, saved)
    files = {MODEL_NAME: saved, REPORT_NAME: page(posed.estimator, results, origin)}
    files[SETTINGS_NAME] = settings_text(options.context, out)
    out.mkdir(parents=True, exist_ok=True)
    for path in write_files({out / n: own for n, own in files.items()}, keep_earlier=True):
        note(f"Kept the earlier file as {path}.")


def _column_options(
    data: Labelled,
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
