"""What settles a file that can be read in two ways."""

from dataclasses import dataclass

from coarsely.core.checks import check_choice, check_int, refuse
from coarsely.core.types import DateOrder, DecimalMark

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_table`, which are the command line's options too."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quote: str | None = None
    header: int | None = None
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    missing: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    keep_empty_rows: bool = False

    def __post_init__(self) -> None:
        check_choice("decimal", self.decimal, [None, "point", "comma"])
        check_choice("dates", self.dates, [None, "dmy", "mdy"])
        if self.header is not None:
            check_int("header", self.header, 0)
        if self.delimiter is not None and not _is_mark(self.delimiter):
            refuse("separator", "one ASCII character, 'tab' or 'space'", self.separator)
        if self.quote not in (None, "none") and not _is_mark(self.quote):
            refuse("quote", "one ASCII character or 'none'", self.quote)

    @property
    def delimiter(self) -> str | None:
        return self.separator and _SEPARATOR_NAMES.get(self.separator, self.separator)


def _is_mark(text: object) -> bool:
    return isinstance(text, str) and len(text) == 1 and text.isascii() and text not in "\r\n"
