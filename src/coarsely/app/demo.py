"""`coarsely demo`: the whole job, on scikit-learn's copy of the Wisconsin breast cancer data."""

import shlex
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from coarsely.app.terminal import show, show_table
from coarsely.core.errors import InputError

_SHOWN_ROWS = 5


def demo(
    context: Context,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new or empty folder. Default: coarsely-demo.")
    ] = None,
) -> None:
    """Screen, fit and score the breast cancer data, in a new folder."""
    import polars as pl

    folder = _empty_folder(out)
    known, new, scores = (folder / name for name in ("biopsies.csv", "new.csv", "scores.csv"))
    _write_data(known, new)
    show("The Wisconsin Diagnostic Breast Cancer data (Wolberg, Street and Mangasarian, 1995).")
    root = context.find_root().command

    def run(*arguments: object) -> None:
        words = list(map(str, arguments))
        show(f"\n$ coarsely {shlex.join(words)}")
        with root.make_context("coarsely", words) as inner:
            root.invoke(inner)

    run("screen", known, "--target", "diagnosis", "--top", _SHOWN_ROWS)
    run("fit", known, "--target", "diagnosis", "--out", folder)
    run("score", folder / "model.json", new, "--keep", "diagnosis", "--out", scores)
    table = pl.read_csv(scores.read_bytes())
    show_table(table.gather_every(len(table) // _SHOWN_ROWS).head(_SHOWN_ROWS))
    right = (table["prediction"] == table["diagnosis"]).sum()
    show(f"\nThe model is right on {right} of these {len(table)} rows, which it had not seen.")


def _empty_folder(wanted: Path | None) -> Path:
    if wanted is None:
        names = ("coarsely-demo" + f"-{number}" * (number > 1) for number in count(1))
        wanted = next(path for path in map(Path, names) if not path.exists())
    elif wanted.exists() and (not wanted.is_dir() or any(wanted.iterdir())):
        raise InputError(f"{wanted} is in use. Give --out a new or empty folder.")
    wanted.mkdir(parents=True, exist_ok=True)
    return wanted


def _write_data(known: Path, new: Path) -> None:
    """Hold every fifth row back, to score it later."""
    import polars as pl
    from sklearn.datasets import load_breast_cancer

    from coarsely.files.writing import write_batches

    data = load_breast_cancer()
    table = pl.DataFrame(data.data, data.feature_names.tolist(), orient="row")
    table = table.with_columns(diagnosis=pl.Series(data.target_names[data.target].tolist()))
    held_back = pl.int_range(pl.len()) % 5 == 0
    write_batches(known, [table.filter(~held_back)])
    write_batches(new, [table.filter(held_back)])
