"""Users' text inside what is printed: control characters become visible escapes."""

import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape whatever a terminal would act on, but for line breaks and tabs."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """Escape those too, for a name or a value that must keep to its place."""
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")
