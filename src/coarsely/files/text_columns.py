"""Tidy a column of categories, and tell its missing values from its codes."""

import re
from collections.abc import Collection

import polars as pl

from coarsely.files.cells import BLANKS
from coarsely.files.missing import AMONG_TEXT

_PLACES = re.compile(r"countr|continent|region|nation|(?<![a-z])iso", re.IGNORECASE)
_PLACE_CODE = r"^(?:[A-Z]{2}|EMEA|APAC|LATAM)$"


def tidied(texts: pl.Series) -> pl.Series:
    """Trim the texts, and store their accents in one way."""
    return texts.str.strip_chars(BLANKS).str.normalize("NFC")


def holds_place_codes(name: str, distinct: pl.Series) -> bool:
    """Tell whether NA would be Namibia or North America in this column, and not a gap."""
    others = distinct.filter(~distinct.is_in([*AMONG_TEXT, "NO", "OK"]))
    share = others.str.contains(_PLACE_CODE).sum() / max(len(others), 1)
    return share > 0.5 or bool(len(others) and _PLACES.search(name))


def _letter_cases(level: str) -> set[str]:
    """Return the usual ways to type a word. In a code like the genotype Aa, case has meaning."""
    ways = {level.lower(), level.upper(), level.title(), level.capitalize()}
    is_word = len(set(filter(str.isalpha, level.lower()))) >= 3 or level.lower() == "no"
    return ways if is_word and level in ways else set()


def retyped_words(cells: pl.Series, distinct: pl.Series) -> dict[str, str]:
    """Map each word that is also typed in another letter case to its commonest spelling."""
    tidy = tidied(distinct).unique()
    alike = tidy.filter(tidy.str.to_lowercase().is_duplicated())
    if alike.is_empty():
        return {}
    counts = (
        tidied(cells).alias("word").value_counts().filter(pl.col("word").is_in(alike.implode()))
    )
    commonest: dict[str, str] = {}
    ranked = counts.sort("count", "word", descending=True)["word"]
    words = [word for word in ranked if _letter_cases(word) and word not in AMONG_TEXT]
    return {
        word: same for word in words if (same := commonest.setdefault(word.lower(), word)) != word
    }


def as_categories(
    cells: pl.Series, distinct: pl.Series, *, keep_na: bool, known: Collection[str] = ()
) -> pl.Series:
    """Tidy the cells. One that stands for a model's `known` level takes that level's spelling."""
    tidy = tidied(distinct)
    gaps = AMONG_TEXT - {"NA"} if keep_na else AMONG_TEXT
    levels = pl.Series(list(known), dtype=pl.String)
    spellings = dict.fromkeys(gaps) | dict(zip(tidied(levels), levels, strict=True))
    spellings |= {f"{level}.0": level for level in known if level.isdecimal()}  # as pandas writes
    spellings = {other: level for level in known for other in _letter_cases(level)} | spellings
    new = distinct.zip_with(distinct.is_in(levels.implode()), tidy.replace(spellings))
    changed = new.ne_missing(distinct)
    return cells.replace(distinct.filter(changed), new.filter(changed)) if changed.any() else cells
