"""Read numbers as people write them: 1,234.5 or 1.234,5, $20, (20), 20-, 12.5% and 70 kg."""

import polars as pl

from coarsely.core.types import DecimalMark

ONE_GROUP = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
"""Such as 1.234, which is a thousand times more where the decimal mark is a comma."""

_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|USD|EUR|GBP|CHF)"
_UNIT = r"%|\p{Sc}|[kmµμ]?g|[kcm]m|m[lL]|lbs?| [\p{L}°][\p{L}/²2.]{0,9}"
_PARTS = (
    rf"^(?<open>\()?(?<sign>[-+])?(?<before>{_CURRENCY})? ?(?<inner>-)?"
    rf"(?<digits>[.,]?\d(?:[\d.,' ]*[\d.,])?)(?:[eE](?<power>[-+]?\d{{1,3}}))?"
    rf"(?<after> ?(?:{_UNIT}))?(?<last>-)?(?<close>\))?$"
)
TYPESET = {"\u2212": "-", "\u2019": "'", "\u00a0": " ", "\u202f": " ", "\u2009": " "}
_FULL_WIDTH = {chr(ord(narrow) + 0xFEE0): narrow for narrow in "0123456789.,-+%"}


def _pattern(mark: str, other: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+"
    indian = rf"[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    return rf"^(?:\d*|{grouped}|{indian})(?:[{mark}]\d*)?$"


_MARKS: dict[DecimalMark, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}


def number_readings(texts: pl.Series) -> pl.DataFrame:
    """Return each text's number with a decimal "point" and a decimal "comma", and its "unit".

    A reading is null where it is not possible. A percentage is read as a fraction.
    """
    parts = texts.str.replace_many(TYPESET | _FULL_WIDTH).str.extract_groups(_PARTS).struct.unnest()
    digits = pl.col("digits")
    unit = pl.coalesce("before", pl.col("after").str.strip_chars())
    # Moving the exponent keeps 12.3% at exactly 0.123, which dividing by 100 would not.
    power = pl.col("power").cast(pl.Int32, strict=False).fill_null(0) - 2 * unit.eq_missing("%")
    negative = pl.col("sign").eq_missing("-") | pl.coalesce("inner", "last").is_not_null()
    bracketed = pl.col("open").is_not_null()
    balanced = bracketed == pl.col("close").is_not_null()
    sign = pl.when(negative | bracketed).then(-1.0).otherwise(1.0)

    def reading(name: DecimalMark) -> pl.Expr:
        mark, other = _MARKS[name]
        plain = digits.str.replace_many([other, "'", " ", mark], ["", "", "", "."])
        value = pl.concat_str(plain, pl.lit("e"), power).cast(pl.Float64, strict=False) * sign
        possible = balanced & digits.str.contains(_pattern(mark, other))
        if name == "comma":  # $1,234 is never a dollar and a bit
            price = pl.col("before").is_in(["$", "£"]) & digits.str.contains(_pattern(".", ","))
            possible &= ~(price & digits.str.contains(",")).fill_null(False)
        return pl.when(possible).then(value)

    endless = texts.cast(pl.Float64, strict=False)
    infinity = pl.when(endless.is_infinite()).then(endless)
    return parts.select(
        **{name: reading(name).fill_null(infinity) for name in _MARKS},
        unit=unit,
    )
