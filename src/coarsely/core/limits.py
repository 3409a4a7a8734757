"""Limits far above real use. Past one, work is refused before memory is taken."""

from coarsely.core.errors import LimitError

MAX_BINS = 10_000
MAX_CLASSES = 1_000
MAX_TABLE_CELLS = 100_000_000
MAX_LAGS = 1_000
MAX_RULES = 60
MAX_POINTS = 1_000
MAX_SHARED_VALUES = 2_000_000
MAX_MODEL_BYTES = 256 * 2**20


def check_limit(what: str, amount: int, limit: int, remedy: str) -> None:
    if amount > limit:
        raise LimitError(f"{what} is {amount:,}, past the limit of {limit:,}. {remedy}")
