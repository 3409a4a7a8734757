"""Parameter checks. Every message has one shape: name, what is allowed, what was given."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import NoReturn

import numpy as np

from coarsely.core.errors import LimitError, ParameterError


def refuse(name: str, allowed: str, value: object) -> NoReturn:
    raise ParameterError(f"{name} must be {allowed}, got {value!r}.")


def check_int(name: str, value: object, least: int, limit: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        refuse(name, f"an integer of at least {least}", value)
    if limit is not None and int(value) > limit:
        raise LimitError(f"{name} must be within the limit of {limit:,}, got {value!r}.")
    return int(value)


def check_real(
    name: str, value: object, low: float, high: float = math.inf, *, strict: bool = False
) -> float:
    """Check for a finite number from `low` to `high`; `strict` leaves both ends out."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and (low < number < high if strict else low <= number <= high):
            return number
    bounds = f"above {low:g}" if strict else f"of at least {low:g}"
    if high < math.inf:
        bounds += f" and below {high:g}" if strict else f" and at most {high:g}"
    refuse(name, f"a number {bounds}", value)


def as_seed(random_state: object) -> int:
    """Take an integer as the seed itself, and draw one from a generator, or afresh for None."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return int(np.random.default_rng(random_state).integers(2**32))
    if (
        type(random_state) is bool
        or not isinstance(random_state, Integral)
        or int(random_state) < 0
    ):
        refuse("random_state", "None, an integer of at least 0 or a generator", random_state)
    return int(random_state) % 2**32


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        refuse(name, "True or False", value)
    return bool(value)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        refuse(name, "one of " + ", ".join(map(repr, choices)), value)
