"""The target column of a file: its labels as people type them, and which one is positive."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from coarsely.app.terminal import note
from coarsely.core.errors import InputError
from coarsely.core.limits import MAX_CLASSES
from coarsely.core.types import Flags
from coarsely.data.categories import level_text
from coarsely.data.events import choose_event, find_label, label_spellings

Counts: TypeAlias = dict[Any, int]
"""The rows of each label, the commonest first."""


class Classes(NamedTuple):
    """Two classes, under the user's own labels."""

    target: str
    negative: Any
    positive: Any
    event: Any
    """The positive class as the file holds it."""
    n_events: int
    n_rows: int

    def is_positive(self, labels: pl.Series) -> Flags:
        flags: Flags = (labels == self.event).to_numpy()
        return flags

    def named(self, labels: pl.Series) -> pl.Series:
        """Return the labels as a model takes them: every one but the positive is the negative."""
        pair = pl.Series(self.target, [self.negative, self.positive])
        return pair.gather(self.is_positive(labels).astype("uint32"))

    def __str__(self) -> str:
        return (
            f"Positive class: {self.target} = {level_text(self.positive)} "
            f"({self.n_events:,} of {self.n_rows:,} rows, {self.n_events / self.n_rows:.1%})"
        )


def count_labels(labels: pl.Series) -> Counts:
    """Count each label. Past the limit on classes, the rarer ones count together as None."""
    if labels.dtype.is_nested():
        raise InputError(f"The target {labels.name!r} holds lists, not labels. Check --target.")
    counts = labels.drop_nulls().alias("label").value_counts()
    counts = counts.sort("count", "label", descending=[True, False])
    rest = int(counts["count"][MAX_CLASSES + 1 :].sum())
    return dict(counts[: MAX_CLASSES + 1].iter_rows()) | ({None: rest} if rest else {})


def merged(parts: Iterable[Counts]) -> Counts:
    total: Counter[Any] = Counter()
    for counts in parts:
        total.update(counts)
    labels = sorted(total.keys() - {None}, key=lambda label: (-total[label], label))
    return {label: total[label] for label in [*labels, None] if total[label]}


def common_spellings(counts: Counts) -> tuple[dict[str, str], Counts]:
    """Spell Yes, yes and YES as the commonest of them. Return the changes, and the new counts."""
    if not (changes := label_spellings(list(counts))):
        return {}, counts
    listing = [f"{label!r} as {same!r}" for label, same in changes.items()]
    note(f"Read the label {', '.join(listing[:10])}.")
    return changes, merged({changes.get(label, label): n} for label, n in counts.items())


def two_classes(target: str, counts: Counts, wanted: str | None) -> Classes:
    """Choose the positive class, and set it against the rest."""
    listing = ", ".join(f"{level_text(label)!r} ({n:,})" for label, n in list(counts.items())[:8])
    listing += ", ..." * (len(counts) > 8)
    if len(counts) == 1:
        raise InputError(f"The target {target!r} has only one class, {listing}. It needs two.")
    if None in counts:
        raise InputError(
            f"The target {target!r} has over {MAX_CLASSES:,} classes, and a model takes two: "
            f"{listing}. Check --target."
        )
    if len(counts) > 2 and wanted is None:
        raise InputError(
            f"The target {target!r} has {len(counts):,} classes, and a model takes two: "
            f"{listing}. Give --positive LABEL to predict one of them against the rest, or "
            "--missing LABEL to leave its rows out."
        )
    labels = sorted(counts)
    if wanted is None:
        event = choose_event(labels, None, lambda: [counts[label] for label in labels]).label
    elif (place := find_label(list(counts), wanted)) is not None:
        event = list(counts)[place]
    else:
        raise InputError(
            f"The target {target!r} has no label {wanted!r}. Give --positive one of {listing}."
        )
    names = next(label for label in counts if label != event), event
    if len(counts) > 2:
        note(f"Every label but {level_text(event)!r} counts as negative: {listing}.")
        names = f"not {level_text(event)}", level_text(event)
    return Classes(target, *names, event, counts[event], sum(counts.values()))
