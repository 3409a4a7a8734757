"""The labelled rows of a file or a folder, counted a batch at a time for a saved model."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from coarsely.app.scoring import Scorer
from coarsely.app.tables import complete_column, map_parts, open_table, weight_column
from coarsely.app.terminal import note
from coarsely.core.errors import InputError
from coarsely.core.progress import track
from coarsely.data.repeats import is_unit_name, unit_names
from coarsely.data.tabulated import MOST_CELLS
from coarsely.files.options import ReadOptions
from coarsely.files.reading import TableFile
from coarsely.validation.tally import NewRows, read_events
from coarsely.validation.validate import repeated_key


@dataclass(frozen=True)
class Roles:
    """The file's names for the columns that go with the model's own."""

    target: str
    weight: str | None = None
    groups: str | None = None
    by: str | None = None
    time: str | None = None

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(filter(None, vars(self).values())))


@contextmanager
def counting(
    scorer: Scorer, path: Path, reading: ReadOptions, given: Roles
) -> Iterator[Callable[[Callable[[NewRows], Any]], Any]]:
    """Yield a function that applies a counter to every batch, and adds up what it gives."""
    codes = scorer.frozen.model.schema.notation.missing  # they may stand in the target too
    with open_table(path, replace(reading, missing=(*reading.missing, *codes))) as file:
        independent = given.groups == "none"
        given = replace(given, groups=None) if independent else given
        roles = Roles(*(name and file.find(name) for name in vars(given).values()))
        if roles.target in (roles.weight, roles.groups):
            raise InputError(f"{roles.target!r} is the target, so not for --weight or --groups.")
        if find_key := not (independent or roles.groups):
            roles = replace(roles, groups=_repeated_key(scorer, path, file, roles))
        unlabelled: list[int] = []

        def counted(count: Callable[[NewRows], Any]) -> Iterator[Any]:
            def of_part(part: TableFile) -> Iterator[tuple[int, Any]]:
                return ((n, count(rows)) for n, rows in _batches(scorer, part, roles, (), find_key))

            unlabelled.clear()
            for n_unlabelled, counts in track(map_parts(of_part, path, file), "Scoring", 0):
                unlabelled.append(n_unlabelled)
                yield counts

        try:
            yield lambda count: _add_up(counted(count))
        finally:
            if sum(unlabelled):
                note(f"Left out {sum(unlabelled):,} row(s) with no label in {roles.target!r}.")


def _batches(
    scorer: Scorer, file: TableFile, roles: Roles, keep: Iterable[str], key_was_found: bool = False
) -> Iterator[tuple[int, NewRows]]:
    """Yield how many rows of a batch have no label, and the others."""
    beside, start = file.read(only=roles.names), 0  # whole, since every cell has a say in its type
    if roles.weight and len(beside) <= MOST_CELLS:  # the other columns may show a table of counts
        keep = [name for name in file.names if name not in (roles.target, roles.weight)]
    for batch in scorer.batches(file, list(keep) * scorer.goes_by_name, roles.names):
        own = beside.slice(start, len(batch.typed))
        start += len(own)
        X = batch.typed.hstack([each for each in batch.verbatim if each.name not in batch.typed])
        labels = own[roles.target]
        has_label = (labels.fill_nan(None) if labels.dtype.is_float() else labels).is_not_null()
        own = own.filter(has_label)
        weights = weight_column(own, roles.weight) if roles.weight else None
        groups: Any = None
        if roles.groups and key_was_found:
            groups = unit_names(own[roles.groups], start)
        elif roles.groups:
            groups = complete_column(own, roles.groups, "--groups")
        by = own[roles.by] if roles.by else None
        y: Any = own[roles.target]
        if roles.time:
            # Under the target's own name, the flags would be read by its labels again.
            flags = read_events(scorer.frozen.model.event, y) > 0
            events = pl.Series(f"{roles.target} is the event", flags)
            y = pl.DataFrame([events, complete_column(own, roles.time, "--time")])
        rows = NewRows(X.filter(has_label), y, weights, groups, by)
        yield len(X) - len(own), rows


def _repeated_key(scorer: Scorer, path: Path, file: TableFile, roles: Roles) -> str | None:
    keys = [name for name in file.names if is_unit_name(name) and name != roles.target]
    if not keys:
        return None
    first = file.split()[0] if path.is_dir() else file
    _, rows = next(_batches(scorer, first, roles, keys))
    return repeated_key(scorer.frozen, rows.X, rows.y)


def _add_up(items: Iterable[Any]) -> Any:
    """Add in pairs, then pairs of pairs, so that counts which do not shrink are seldom copied."""
    waiting: list[Any] = []
    for number, item in enumerate(items, start=1):
        while number % 2 == 0:
            item, number = waiting.pop() + item, number // 2
        waiting.append(item)
    return sum(waiting[1:], waiting[0])
