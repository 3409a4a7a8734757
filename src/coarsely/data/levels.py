"""When two spellings are one level of a category, and which texts mean that there is no value.

Padding never counts, and neither do zeros after the last decimal. Letter case does not count in a
word, but does in a code such as the genotype Aa. The spellings of a level can be listed, so a query
or an exported program needs only a look-up to agree with Python.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from coarsely.core.types import Name

BLANKS = " \t\r\n\0\u00a0\u202f\u200b\ufeff"
"""What is trimmed from both ends of a text."""

TEXT_GAPS = frozenset(
    {"", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!", "#NAME?"}
)
"""Missing in a column of text, where "None" or "?" may well be an answer."""

NUMBER_GAPS = frozenset(word.lower() for word in TEXT_GAPS) | frozenset(
    {"none", "nat", "n.a.", "(null)", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
)
"""Missing in a column of numbers, dates or Booleans, in any letter case."""

TRUTHS = dict.fromkeys(["true", "yes", "t", "y", "1"], True)
TRUTHS |= dict.fromkeys(["false", "no", "f", "n", "0"], False)
"""The spellings of a Boolean, in lower case."""

_DECIMAL = re.compile(r"-?\d+\.\d+", re.ASCII)
_AMOUNT = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_PLACES = re.compile(r"countr|continent|region|nation|(?<![a-z])iso", re.IGNORECASE)
_PLACE_CODE = re.compile("[A-Z]{2}|EMEA|APAC|LATAM")
_LETTER_RUNS = re.compile(r"[^\W\d_]+")
_FEW_WORDS, _MANY_NUMBERS = 5, 12


@dataclass(frozen=True)
class Levels:
    """The levels that a model knows in one column.

    If they are `ordered`, the names are in that order, and any special values follow them.
    """

    names: tuple[str, ...]
    ordered: bool = False

    @cached_property
    def spellings(self) -> dict[str, str]:
        """Map each trimmed text that stands for a level to that level. Its own name comes first."""
        found = {name: name for name in self.names}
        for name in self.names:
            found.setdefault(name.strip(BLANKS), name)
        answers = {name: TRUTHS.get(tidy(name).lower()) for name in self.names}
        for name, answer in answers.items():
            others = [without_zeros(tidy(name)), *letter_cases(tidy(name))]
            if answer is not None:  # the column may be stored as Booleans, or as 0 and 1
                others += letter_cases(str(answer))
                others += [str(int(answer))] * (None not in answers.values())
            for other in others:
                for form in ("NFC", "NFD"):
                    found.setdefault(unicodedata.normalize(form, other), name)
        return found

    def readings(self, missing: Collection[str] = ()) -> dict[str, str | None]:
        """Return the `spellings`, and None for each text that means missing and is not a level."""
        gaps = TEXT_GAPS.union(missing, map(without_zeros, missing)) - self._known
        return {**self.spellings, **dict.fromkeys(sorted(gaps))}

    def read(self, texts: Sequence[str], missing: Collection[str] = ()) -> Sequence[str | None]:
        """Name the level of each text, or None if it is missing. An unknown one stays as it is.

        A text is looked up as it stands, then trimmed, and then also `without_zeros`.
        """
        if self._known.issuperset(texts):
            return texts
        readings = self.readings(missing)

        def read_one(text: str) -> str | None:
            trimmed = text.strip(BLANKS)
            return readings.get(trimmed if trimmed in readings else without_zeros(trimmed), text)

        return [text if text in self._known else read_one(text) for text in texts]

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.names)


def without_zeros(text: str) -> str:
    """Drop the zeros that end a decimal number: 3.0 is 3, and 2.50 is 2.5."""
    return text.rstrip("0").rstrip(".") if text[-1:] == "0" and _DECIMAL.fullmatch(text) else text


def is_amount(text: str) -> bool:
    """Whether a text is a plain number. Leading zeros, and very many digits, mark a code."""
    return bool(_AMOUNT.fullmatch(text))


def tidy(text: str) -> str:
    """Trim a text, store its accents in one way, and write a whole number without decimals."""
    text = unicodedata.normalize("NFC", text.strip(BLANKS))
    return short if "." not in (short := without_zeros(text)) else text


def letter_cases(level: str) -> list[str]:
    """Return the usual ways to type a word or a phrase. A code has only its own."""
    lower = level.lower()
    is_word = lower == "no" or len(set(filter(str.isalpha, lower))) >= 3
    if not (is_word and _is_typed_plainly(level)):
        return [level]
    return [level, lower, level.upper(), level.title(), level.capitalize()]


def joined_levels(
    name: Name, texts: Sequence[str], sizes: Sequence[float], *, declared: bool = False
) -> Sequence[str | None]:
    """Name the level of each distinct text of a training column, or None if it is missing.

    A level takes its commonest spelling. The levels of a `declared` categorical column are taken
    to be meant, also where they differ only in letter case.
    """
    tidied = _tidied(texts)
    names: dict[str, str | None] = dict.fromkeys(TEXT_GAPS.intersection(tidied))
    if "NA" in names and holds_place_codes(str(name), tidied):
        del names["NA"]
    if not declared and len(set(map(str.lower, tidied))) < len(set(tidied)):
        names = _commonest_cases(tidied, sizes, names)
    return [names.get(text, text) for text in tidied] if names else tidied


def holds_place_codes(name: str, levels: Collection[str]) -> bool:
    """Tell whether NA would be Namibia or North America in this column, and not a gap."""
    others = set(levels) - TEXT_GAPS - {"NO", "OK"}
    n_codes = sum(map(bool, map(_PLACE_CODE.fullmatch, others)))
    return n_codes > len(others) / 2 or bool(others and _PLACES.search(name))


def stray_word(texts: Sequence[str]) -> str | None:
    """Return one of the few words in a column that otherwise holds many different numbers."""
    words = list(islice((text for text in texts if not is_amount(text)), _FEW_WORDS + 1))
    are_few = 0 < len(words) <= _FEW_WORDS and len(texts) > max(_MANY_NUMBERS + 1, 11 * len(words))
    return words[0] if are_few else None


def _tidied(texts: Sequence[str]) -> Sequence[str]:
    """Most columns need no tidying, which is quick to tell from all their texts together."""
    together = "".join(texts)
    if together.isascii() and ".0" not in together:
        is_bare = not any(blank in together for blank in BLANKS)
        return texts if is_bare else [text.strip(BLANKS) for text in texts]
    return list(map(tidy, texts))


def _is_typed_plainly(text: str) -> bool:
    return all(run.isupper() or run[1:] == run[1:].lower() for run in _LETTER_RUNS.findall(text))


def _commonest_cases(
    texts: Sequence[str], sizes: Sequence[float], names: dict[str, str | None]
) -> dict[str, str | None]:
    """Add to `names` the commonest spelling of each word that is typed in several letter cases."""
    totals: Counter[str] = Counter()
    for text, size in zip(texts, sizes, strict=True):
        totals[text] += size  # type: ignore[assignment]
    n_cases = Counter(map(str.lower, totals))
    alike = [text for text in totals if n_cases[text.lower()] > 1 and text not in names]
    if not all(map(_is_typed_plainly, alike)):  # beside AaBbCc, AABBCC and aabbcc differ too
        return names
    # "Bachelor of Arts" leads to the other spellings, but none of them leads to it.
    for text in sorted(
        alike, key=lambda text: (text not in letter_cases(text.upper()), totals[text], text)
    )[::-1]:
        if text not in names:
            for other in letter_cases(text):
                names.setdefault(other, text)
    return names
