"""The target column of a file: its labels as people type them, and which one is positive."""

from typing import Any, NamedTuple

import polars as pl

from coarsely.app.terminal import note
from coarsely.core.categories import level_text
from coarsely.core.errors import InputError
from coarsely.core.types import Flags

_EVENTS = {"yes", "y", "true", "t", "bad", "case", "default", "fraud", "malignant", "dead", "died"}
_EVENTS |= {"positive", "pos", "spam", "churn", "event", "ja", "oui", "si"}
_NON_EVENTS = {"no", "n", "false", "f", "0", "-1", "none", "control", "normal", "healthy", "benign"}
_NON_EVENTS |= {"negative", "neg", "alive", "other"}


class Classes(NamedTuple):
    """Two classes, under the user's own labels."""

    negative: Any
    positive: Any
    is_positive: Flags


def tidy_labels(labels: pl.Series) -> pl.Series:
    """Spell Yes, yes and YES as the commonest of them."""
    if labels.dtype.is_float():
        return labels.fill_nan(None)
    if labels.dtype != pl.String:
        return labels
    spellings: dict[str, str] = {}
    counts = _counts(labels)
    common = {label: spellings.setdefault(label.casefold(), label) for label in counts}
    if len(spellings) in (1, len(counts)):  # "A" and "a" alone are two classes
        return labels
    merged = [f"{label!r} as {same!r}" for label, same in common.items() if label != same]
    note(f"Read the label {', '.join(merged[:10])}.")
    return labels.replace(common)


def two_classes(labels: pl.Series, wanted: str | None) -> Classes:
    """Part the rows into the positive class and the rest, and say which is which."""
    counts = _counts(labels)
    listing = ", ".join(f"{level_text(label)!r} ({n:,})" for label, n in list(counts.items())[:8])
    listing += ", ..." * (len(counts) > 8)
    if len(counts) == 1:
        raise InputError(f"The target {labels.name!r} has only one class, {listing}. It needs two.")
    if len(counts) > 2 and wanted is None:
        raise InputError(
            f"The target {labels.name!r} has {len(counts):,} classes, and a model takes two: "
            f"{listing}. Give --positive LABEL to predict one of them against the rest, or "
            "--missing LABEL to leave its rows out."
        )
    positive = _likely_event(counts) if wanted is None else _find(wanted, counts)
    if positive is None:
        raise InputError(
            f"The target {labels.name!r} has no label {wanted!r}. Give --positive one of {listing}."
        )
    is_positive = (labels == positive).to_numpy()
    others = [label for label in counts if label != positive]
    if len(others) == 1:
        return Classes(others[0], positive, is_positive)
    note(f"Every label but {level_text(positive)!r} counts as negative: {listing}.")
    return Classes(f"not {level_text(positive)}", level_text(positive), is_positive)


def describe(target: str, classes: Classes) -> str:
    count, total = int(classes.is_positive.sum()), len(classes.is_positive)
    return (
        f"Positive class: {target} = {level_text(classes.positive)} "
        f"({count:,} of {total:,} rows, {count / total:.1%})"
    )


def _counts(labels: pl.Series) -> dict[Any, int]:
    """Count the labels, the commonest first."""
    counts = labels.drop_nulls().alias("label").value_counts()
    return dict(counts.sort("count", "label", descending=[True, False]).iter_rows())


def _likely_event(counts: dict[Any, int]) -> Any:
    """Take the label that sounds like an event, or else the rarer one."""

    def sound(label: Any) -> int:
        word = level_text(label).casefold()
        return (word in _EVENTS) - (word in _NON_EVENTS and "m" not in words)

    words = {level_text(label).casefold() for label in counts}  # F beside M is not "false"
    return max(reversed(counts), key=sound)


def _find(wanted: str, counts: dict[Any, int]) -> Any:
    """Match a label exactly, or in another letter case, or as the same number."""
    known: dict[str, Any] = {}
    for label in counts:
        if isinstance(label, int | float):
            known |= {level_text(float(label)): label, str(float(label)): label}
        known[level_text(label).casefold()] = label
    known |= {level_text(label): label for label in counts}
    return known.get(wanted, known.get(wanted.strip().casefold()))
