"""The owner's own codes and wording for the reasons that a card gives."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

from coarsely.core.checks import refuse
from coarsely.core.types import Name
from coarsely.data.schema import Schema


class Reason(NamedTuple):
    """What an applicant is told when a column is among the reasons for a score."""

    code: str
    text: str


def read_reasons(given: Any, schema: Schema) -> dict[Name, Reason]:
    """Check a dict from columns to pairs of a code and a text."""
    if not isinstance(given, Mapping):
        refuse("reason_codes", "a dict from columns to pairs of a code and a text", given)
    reasons = {}
    for name, pair in given.items():
        is_pair = isinstance(pair, Sequence) and not isinstance(pair, str) and len(pair) == 2
        if not (is_pair and isinstance(pair[0], str | Integral) and isinstance(pair[1], str)):
            refuse(f"reason_codes[{name!r}]", "a pair of a code and a text", pair)
        reasons[schema.names[schema.position(name)]] = Reason(str(pair[0]), pair[1])
    return reasons
