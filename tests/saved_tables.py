"""Random tables, saved in the forms that people use, with a model that `coarsely fit` made of each.

`make_case(seed, folder)` gives new rows twice: as a file in the training file's form, and as the
clean values that the file stands for. Whatever reads the file must give the clean rows' totals.
"""

import csv
import datetime as dt
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from random import Random

import numpy as np
import polars as pl

import coarsely
from coarsely.app.main import run

HOMES = ["rent", "owner", "with parents", "naïve's", "other"]
START = dt.datetime(2021, 1, 1)
CODE = "99999"
DAYS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y", "%d%b%Y"]
ANSWERS = [("yes", "no"), ("true", "false"), ("Y", "N"), ("T", "F"), ("TRUE", "FALSE")]


@dataclass(frozen=True)
class Form:
    """How a file writes its values. With no separator it is Parquet."""

    separator: str | None
    decimal: str
    group: str
    negative: str
    unit: str
    percent: bool
    moment: str
    gap: str
    coded: bool
    width: int
    any_case: bool
    answers: tuple[str, str]
    branch: str

    @classmethod
    def draw(cls, seed):
        pick = Random(seed).choice
        decimal = pick(".,")
        return cls(
            separator=[",", ";", None, "\t", "|"][seed % 5],
            decimal=decimal,
            group=pick(["", ",", "'"] if decimal == "." else ["", ".", "\u202f"]),
            negative=pick(["-{}", "({})"]),
            unit=pick(["{}", "{}", "${}" if decimal == "." else "{} €", "{} kg"]),
            percent=pick([True, False]),
            moment=pick(DAYS) + pick(["", "", " %H:%M:%S", " %I:%M:%S %p"]),
            gap=pick(["", "NA", "?", "N/A"]),
            coded=pick([True, False]),
            width=pick([0, 14]),
            any_case=pick([True, False]),
            answers=pick(ANSWERS),
            branch=pick(["{}", "{}.0", "{}.00"]),
        )

    @property
    def reading(self):
        """What a user must say about the file, as arguments of `read_table`."""
        return {"category": ["branch"], "missing": [CODE] * self.coded}


@dataclass(frozen=True)
class Case:
    """A fitted model (in `folder`, with its report), and new rows.

    Attributes:
        path: The new rows as a file.
        cells: The same as a frame of the file's texts, or of Parquet's values.
        clean: What they stand for.
    """

    form: Form
    folder: Path
    model: object
    path: Path
    cells: pl.DataFrame
    clean: pl.DataFrame

    @property
    def totals(self):
        return self.model.points(self.clean).tolist()


def make_case(seed, folder, *fit_options, n_new=60):
    form, chance = Form.draw(seed), np.random.default_rng(seed)
    suffix = ".csv" if form.separator else ".parquet"
    training, risks = _draw(chance, 900, form)
    labels = (risks > np.quantile(risks, 0.6)).cast(pl.Int64)
    outcome = {"bad": labels}
    if "--amount" in fit_options:
        outcome = {"bad": risks.round().cast(pl.Int64)}
    elif "--time" in fit_options:
        outcome["days"] = (400 - 15 * risks).round().cast(pl.Int64)
    _save(_cells(training, form, chance).with_columns(**outcome), folder / f"old{suffix}", form)
    options = [
        part for key, given in form.reading.items() for v in given for part in (f"--{key}", v)
    ]
    arguments = [
        folder / f"old{suffix}",
        "--target",
        "bad",
        "--out",
        folder,
        *options,
        *fit_options,
    ]
    assert run(["fit", *map(str, arguments)]) == 0
    model = coarsely.load(folder / "model.json")
    clean = _with_edges(_draw(chance, n_new, form)[0], model.model_, form)
    cells = _cells(clean, form, chance)
    _save(cells, folder / f"new{suffix}", form)
    return Case(form, folder, model, folder / f"new{suffix}", cells, clean)


def _draw(chance, n, form):
    """Return clean rows, in which every column matters and has gaps, and their latent risks."""
    amount, share = chance.normal(1000, 1500, n).round(2), chance.integers(1, 40, n) / 40
    home, branch, flag, years = (chance.integers(0, k, n) for k in (len(HOMES), 4, 2, 30))
    seconds = chance.integers(0, 900, n) * 86400 + chance.integers(0, 86400, n) * (
        ":" in form.moment
    )
    risk = (
        amount / 1200 + 4 * share + 2 * (home % 2 + branch % 2 + flag) + years / 8 + seconds / 2e7
    )
    frame = pl.DataFrame(
        {
            "amount": amount,
            "share": pl.Series(share, dtype=pl.Float64 if form.separator else pl.Float32),
            "years": years,
            "home": [HOMES[k] for k in home],
            "branch": [str(k * 10) for k in branch],
            "late": flag > 0,
            "opened": [START + dt.timedelta(seconds=int(k)) for k in seconds],
        }
    )
    gaps = chance.random((frame.width, n)) < 0.07
    frame = pl.DataFrame(
        c.scatter(np.flatnonzero(g), None) for c, g in zip(frame, gaps, strict=True)
    )
    risk += 2 * gaps[0] - 2 * gaps[2] + chance.logistic(size=n)
    return frame, pl.Series(risk)


def _with_edges(rows, model, form):
    """Put levels that fitting never saw, and values on and below each cut, into the last rows."""
    edges = {"home": ["boat", "rent?"], "branch": ["70", "1"]}
    for j, bins in model.bins.items():
        name, cuts = model.schema.names[j], getattr(bins, "cuts", np.empty(0)).tolist()
        if name == "opened":
            step = dt.timedelta(seconds=1 if ":" in form.moment else 86400)
            ticks = [round(dt.timedelta(cut) / step) for cut in cuts]
            edges[name] = [dt.datetime(1970, 1, 1) + (t - k) * step for t in ticks for k in (0, 1)]
        elif name in ("amount", "share", "years"):
            places = {"amount": 2, "share": 3, "years": None}[name]
            edges[name] = [
                round(cut - k / 10 ** (places or 0), places) for cut in cuts for k in (0, 1)
            ]
    return rows.with_columns(
        pl.concat([rows[name], pl.Series(name, values, rows[name].dtype)]).tail(len(rows))
        for name, values in edges.items()
    )


def _cells(clean, form, chance):
    def number(value, places):
        digits = f"{abs(value):,.{places}f}"
        return digits.translate({ord(","): form.group, ord("."): form.decimal})

    def amount(value):
        text = form.unit.format(number(value, 2))
        return form.negative.format(text) if value < 0 else text

    def home(level):
        cases = [str, str, str.upper, str.capitalize] if form.any_case else [str]
        return cases[chance.integers(len(cases))](level).ljust(form.width)

    writers = {
        "amount": amount,
        "share": lambda value: number(value * 100, 1) + "%" if form.percent else number(value, 3),
        "years": str,
        "home": home,
        "branch": form.branch.format,
        "late": lambda value: form.answers[not value],
        "opened": lambda value: value.strftime(form.moment),
    }
    gaps = dict.fromkeys(clean.columns, form.gap) | {"years": CODE if form.coded else form.gap}
    gaps |= dict.fromkeys(["home", "branch", "late"], form.gap.strip("?"))  # there ? is an answer
    if form.separator is None:
        return clean.with_columns(
            pl.Series("amount", [v if v is None else Decimal(f"{v:.2f}") for v in clean["amount"]]),
            pl.Series("home", [level and home(level) for level in clean["home"]]),
            pl.col("branch").cast(
                {"{}": pl.Int32, "{}.0": pl.Float32}.get(form.branch, pl.Decimal(10, 2))
            ),
            pl.col("years").fill_null(int(CODE)) if form.coded else "years",
        )
    return pl.DataFrame(
        {
            name: [gaps[name] if v is None else write(v) for v in clean[name]]
            for name, write in writers.items()
        }
    )


def _save(cells, path, form):
    if form.separator is None:
        cells.write_parquet(path)
        return
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=form.separator).writerows([cells.columns, *cells.rows()])
