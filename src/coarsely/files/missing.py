"""The ways in which files say that a value is missing."""

AMONG_TEXT = frozenset(
    {"", "NA", "N/A", "n/a", "NULL", "null", "NaN", "nan", "<NA>", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!", "#NAME?"}
)
"""In a column of text, where "None" or "?" may well be an answer."""

AMONG_NUMBERS = frozenset(word.lower() for word in AMONG_TEXT) | frozenset(
    {"none", "nat", "n.a.", "(null)", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}
)
"""In a column of numbers, dates or Booleans, in any letter case."""
