"""Decide what each column of text is: numbers, dates, Booleans or categories."""

from collections.abc import Mapping
from typing import Any, NamedTuple, NoReturn

import polars as pl
import polars.selectors as cs

from coarsely.core.errors import InputError
from coarsely.core.threads import map_threads
from coarsely.core.types import Kind
from coarsely.data.levels import BLANKS, NUMBER_GAPS, TEXT_GAPS, TRUTHS, joined_levels, stray_word
from coarsely.data.schema import Notation, Schema
from coarsely.data.written import unit_advice
from coarsely.data.written_dates import CLOCK_START, DATE_START, date_readings, durations
from coarsely.data.written_numbers import number_readings
from coarsely.files.cells import LINE
from coarsely.files.options import ReadOptions
from coarsely.files.plain import PlainNumbers, are_codes, from_parser, narrowed, read_plain

_WAYS = {"decimal": ("point", "comma"), "dates": ("dmy", "mdy")}
_TRUTHS = {"true": True, "false": False}
_ANSWERS = TRUTHS | {"1.0": True, "0.0": False}
_NOT_A_NAME = (
    r"(?i)^\W*(?:(?:\w{0,2}\p{Sc}|usd|eur|gbp|chf)?\W*\d|(?:true|false|inf|infinity)\W*$)"
    rf"|{DATE_START}.*\d"
)
_UNTIDY = rf"[^ -\u024f]|^[{BLANKS}]|[{BLANKS}]$|^-?[0-9.]+$"
_FEW_ROWS = 10_000


class _Readings(NamedTuple):
    """A column's distinct cells ("cell"), with their values in each way that `option` allows."""

    option: str
    table: pl.DataFrame


class ColumnTyper:
    """Converts a file's cells, one batch after another, and remembers how the file spells.

    A column that can be read in two ways is settled by an option, by the file's other columns, or
    by the file that the model was fitted on, in that order. Otherwise it is an error.
    """

    def __init__(
        self, options: ReadOptions, separator: str | None, schema: Schema | None = None
    ) -> None:
        """With a model's `schema`, its levels are left for the model to read."""
        self._options, self._separator, self._schema = options, separator, schema
        self._earlier = schema.notation if schema else Notation()
        self._missing = tuple(dict.fromkeys(options.missing + self._earlier.missing))
        self._units: dict[str, str] = {}
        self._shown: set[str] = set()
        self._chosen: dict[str, str] = {}
        self._cells = pl.DataFrame()
        self._declared: Mapping[str, Kind] = {}
        self.notes: dict[str, None] = {}

    @property
    def notation(self) -> Notation:
        used = self._shown | set(self._chosen.values())
        ways: list[Any] = [_only(used.intersection(ways)) for ways in _WAYS.values()]
        return Notation(ways[0], ways[1], self._missing, self._units, self._separator)

    def convert(
        self, cells: pl.DataFrame, declared: Mapping[str, Kind], otherwise: Kind | None = None
    ) -> pl.DataFrame:
        """Convert each column but LINE to its declared kind. The rest are guessed by default."""
        self._cells, self._declared, table = cells, declared, cells.drop(LINE)
        kinds = {name: declared.get(name, otherwise) for name in table.columns}
        if self._missing:
            words = cs.string() | cs.enum()
            given = words.cast(pl.String).str.strip_chars(BLANKS).is_in(self._missing)
            table = table.with_columns(pl.when(~given).then(words))
        columns = table.to_dict()
        for parsed in [s for s in table if self._separator and s.dtype != pl.String]:
            columns[parsed.name] = from_parser(parsed)
            if parsed.dtype == pl.Float64:
                self._show(parsed.name, "point")
        texts = [s for s in columns.values() if s.dtype == pl.String]
        if self._schema:
            texts = [s for s in texts if kinds[s.name] != "category"]
        # The work on every cell is spread over threads, and the verdicts follow in order.
        work = len(texts) * cells.height * (cells.height > _FEW_ROWS)
        surveys = map_threads(lambda s: _survey(s, kinds[s.name]), texts, None, work)
        found = [self._read(s, each, kinds[s.name]) for s, each in zip(texts, surveys, strict=True)]
        for text, each in zip(texts, found, strict=True):
            columns[text.name] = self._settle(text, each) if isinstance(each, _Readings) else each
        table, self._cells = pl.DataFrame(columns), pl.DataFrame()  # a folder has many typers
        # --missing -999 also means -999.0, and the number that Parquet stores.
        if len(codes := pl.Series(self.notation.missing_numbers)):
            coded = cs.numeric().cast(pl.Float64).is_in(codes.implode())
            table = table.with_columns(pl.when(~coded).then(cs.numeric()))
        return table

    def _read(
        self, cells: pl.Series, survey: PlainNumbers | pl.Series, kind: Kind | None
    ) -> pl.Series | _Readings:
        if isinstance(survey, PlainNumbers):
            if survey.mark == "comma" or (survey.mark and self._separator):  # not a sheet's own
                self._show(cells.name, survey.mark)
            return survey.values
        # A first look spares a column of names the long patterns.
        sample = survey.gather_every(len(survey) // 1000 + 1)
        if kind != "category" and (kind or sample.str.contains(_NOT_A_NAME).any()):
            table = pl.DataFrame({"cell": survey, "text": survey.str.strip_chars(BLANKS)})
            table = table.filter(~table["text"].str.to_lowercase().is_in(NUMBER_GAPS))
            if kind != "date" and (values := _one_way(table["text"], kind)) is not None:
                return _mapped(cells, table["cell"], values)
            if (readings := self._spelled(cells, table, kind)) is not None:
                return readings
        return self._category(cells, survey, declared=kind is not None)

    def _spelled(
        self, cells: pl.Series, table: pl.DataFrame, kind: Kind | None
    ) -> _Readings | None:
        """Read numbers or dates in any spelling. Return None if the column holds neither."""
        if kind is None:
            sample = table["text"].gather_every(len(table) // 1000 + 1)
            dated = _count_read(date_readings(sample.filter(sample.str.contains(DATE_START))))
            counted = _count_read(number_readings(sample))
            if not (dated or counted):
                return None
        option = "dates" if kind == "date" or (kind is None and dated >= counted) else "decimal"
        read = date_readings if option == "dates" else number_readings
        table = table.hstack(read(table["text"]))
        if kind is None and option == "decimal" and _are_categories(table):
            return None
        unread = table.select(pl.all_horizontal(pl.col(_WAYS[option]).is_null())).to_series()
        if unread.any():
            words = table["cell"].filter(unread)
            if kind is None and not _are_stray(cells, words, table["cell"].filter(~unread)):
                return None
            self._refuse_words(cells.name, words, "dates" if option == "dates" else "numbers", kind)
        if option == "decimal":
            self._check_units(cells.name, table)
        elif table["unsure"].any():
            place = self._place(cells.name, table["cell"].filter(table["unsure"]))
            raise InputError(
                f"{place}, whose century is unclear. Write the years with four digits, or give "
                f"--category {cells.name!r}."
            )
        possible = [way for way in _WAYS[option] if not table[way].has_nulls()]
        if not possible:
            first, second = (table["cell"].filter(table[way].is_null()) for way in _WAYS[option])
            raise InputError(
                f"{self._place(cells.name, first)}, but line {self._line(cells.name, second)[0]} "
                f"has {self._line(cells.name, second)[1]!r}. Spell them all in one way."
            )
        if len(possible) == 1:
            self._show(cells.name, possible[0])
        return _Readings(option, table)

    def _settle(self, cells: pl.Series, readings: _Readings) -> pl.Series:
        option, table = readings
        first, second = _WAYS[option]
        way = self._chosen.get(cells.name)
        if way is None and (differ := table[first] != table[second]).any():
            way = self._chosen[cells.name] = self._choose(cells.name, option, table.filter(differ))
        values = table[way or first]
        return _mapped(cells, table["cell"], narrowed(values))

    def _choose(self, name: str, option: str, table: pl.DataFrame) -> str:
        if given := getattr(self._options, option):
            return str(given)
        shown = self._shown.intersection(_WAYS[option])
        alike = self._earlier.separator == self._separator and not shown
        way = _only(shown) or (getattr(self._earlier, option) if alike else None)
        dotted = option == "decimal" and not table["text"].str.contains(",").any()
        if dotted and self._separator != ";" and "comma" not in {*shown, way}:
            return "point"
        place = self._place(name, table["cell"])
        if way is None:
            first, second = _WAYS[option]
            raise InputError(
                f"{place}, which can be read in two ways. Give --{option} {first} or "
                f"--{option} {second}."
            )
        source = "other columns" if shown else "the file that the model was fitted on"
        self.notes[f"{place}. It is read with --{option} {way}, like {source}."] = None
        return way

    def _show(self, name: str, way: str) -> None:
        """Record that a column can only be read in this way."""
        self._shown.add(way)
        if self._chosen.setdefault(name, way) != way:
            option = "decimal" if way in _WAYS["decimal"] else "dates"
            raise InputError(
                f"Column {name!r} was read with --{option} {self._chosen[name]}, but the rows from "
                f"line {self._cells[LINE][0]} on need --{option} {way}. Give that option if it "
                "suits every row, or spell them all in one way."
            )

    def _check_units(self, name: str, table: pl.DataFrame) -> None:
        for unit in table["unit"].drop_nulls().unique().sort():
            place = self._place(name, table.filter(unit=unit)["cell"])
            if self._schema and not self._schema.takes_unit(name, unit):
                raise InputError(f"{place}, but {unit_advice(name, self._schema)}")
            if self._units.setdefault(name, unit) != unit:
                raise InputError(
                    f"{place}, but its other values are in {self._units[name]!r}. Convert them to "
                    f"one unit, or give --category {name!r}."
                )
        if "%" in table["unit"]:
            bare = table.filter(pl.col("unit").is_null(), pl.coalesce("point", "comma") != 0)
            if len(bare):
                raise InputError(
                    f"{self._place(name, bare['cell'])} among percentages. Write % on all or none."
                )
            self.notes[f"Column {name!r} holds percentages: 12% is read as 0.12."] = None

    def _category(self, cells: pl.Series, distinct: pl.Series, *, declared: bool) -> pl.Series:
        """Name the levels. A column that the user declared says so by its type, where it must."""
        if _are_tidy(distinct):
            return cells
        name, (texts, sizes) = cells.name, cells.drop_nulls().alias("").value_counts()
        listed, counts = texts.to_list(), sizes.to_list()
        levels = pl.Series(joined_levels(name, listed, counts, declared=declared), dtype=pl.String)
        changed = levels.ne_missing(texts)
        retyped = (changed & (levels.str.len_chars() == texts.str.len_chars())).arg_true()
        if len(retyped):
            word, same = min(zip(texts[retyped], levels[retyped], strict=True))
            self.notes[
                f"Column {name!r} has words in several letter cases: {word!r} is read as {same!r}. "
                f"--category {name!r} keeps them apart."
            ] = None
        if changed.any():
            cells = cells.replace(texts.filter(changed), levels.filter(changed))
        kept = levels.drop_nulls().unique().to_list()
        is_plain = len(set(map(str.lower, kept))) == len(kept) and stray_word(kept) is None
        return (
            cells
            if is_plain or (declared and name not in self._declared)
            else cells.cast(pl.Categorical)
        )

    def _refuse_words(self, name: str, words: pl.Series, what: str, kind: Kind | None) -> NoReturn:
        count, word = self._cells[name].is_in(words.implode()).sum(), self._line(name, words)[1]
        otherwise = "" if kind else f", or --category {name!r} to read the column as text"
        raise InputError(
            f"{self._place(name, words)} among {what} ({count:,} such cell(s)). Correct it, or "
            f"give --missing {word!r} if it means that there is no value{otherwise}."
        )

    def _line(self, name: str, wanted: pl.Series) -> tuple[int, str]:
        line, cell = self._cells.filter(pl.col(name).is_in(wanted.implode()))[LINE, name].row(0)
        return line, cell.strip(BLANKS)[:80]

    def _place(self, name: str, wanted: pl.Series) -> str:
        line, cell = self._line(name, wanted)
        return f"Column {name!r} has {cell!r} on line {line}"


def _only(ways: set[str]) -> str | None:
    return next(iter(ways)) if len(ways) == 1 else None


def _survey(cells: pl.Series, kind: Kind | None) -> PlainNumbers | pl.Series:
    """Return a column's numbers if they are plain, and otherwise its distinct cells."""
    plain = kind not in ("category", "date") and read_plain(cells, guessing=kind is None)
    return plain or cells.unique().drop_nulls()


def _one_way(texts: pl.Series, kind: Kind | None) -> pl.Series | None:
    """Read Booleans, times of day or durations, if that is what all of the texts are."""
    truths = _ANSWERS if kind == "boolean" else _TRUTHS
    if 0 < len(texts) < 100 and (answers := texts.str.to_lowercase()).is_in(truths).all():
        return answers.replace_strict(truths)
    if len(texts) and texts.str.contains(CLOCK_START).all():
        times = [] if kind else [date_readings(texts).to_series()]
        return next((each for each in [*times, durations(texts)] if not each.has_nulls()), None)
    return None


def _are_tidy(texts: pl.Series) -> bool:
    """Tell quickly, of very many texts too, that each is a level as it stands."""
    if texts.str.contains(_UNTIDY).any() or texts.is_in(TEXT_GAPS).any():
        return False
    one_case = not all(texts.str.contains(case).any() for case in (r"\p{Ll}", r"\p{Lu}"))
    return one_case or texts.str.to_lowercase().n_unique() == len(texts)


def _are_categories(table: pl.DataFrame) -> bool:
    """Codes are not numbers, and neither are "1 year" and "2 years", or "5 Oak" and "7 Elm"."""
    values = table.select(pl.coalesce(*_WAYS["decimal"])).to_series()
    are_grades = len(table) <= 20 and table["text"].str.contains(r"^\d-$").any()
    if are_grades or are_codes(table["text"], values):
        return True
    units = table["unit"].drop_nulls()
    worded = units.filter(units.str.contains(r"^\p{L}+$") & ~units.str.contains("^[A-Z]{3}$"))
    return (
        len(worded) > 0 and (units.n_unique() > 1 or values.has_nulls()) and len(table) <= 20
    ) or (worded.n_unique() > 5)


def _are_stray(cells: pl.Series, words: pl.Series, values: pl.Series) -> bool:
    """Tell a few words among numbers from categories that are partly numbers, such as 1, 2, 3+."""
    counts = cells.filter(cells.is_in(words.implode())).value_counts(name="\ncount")["\ncount"]
    n_words = int(counts.sum())
    share = n_words / (n_words + int(cells.is_in(values.implode()).sum()))
    if len(values) <= 12 and share > 0.02 and (counts >= 5).all():
        return False
    few = share <= 0.05 or (share < 0.5 and len(words) <= 5)
    return bool(few or len(values) > 10 * len(words))


def _count_read(readings: pl.DataFrame) -> int:
    return int(readings.select(pl.any_horizontal(pl.nth(0, 1).is_not_null()).sum()).item())


def _mapped(cells: pl.Series, distinct: pl.Series, values: pl.Series) -> pl.Series:
    mapped = cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)
    return mapped.cast(values.dtype)
