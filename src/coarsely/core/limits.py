"""Limits far above real use. Past one, work is refused before memory is taken."""

from coarsely.core.errors import LimitError

MAX_BINS = 10_000
MAX_CLASSES = 1_000
MAX_LEVELS = 1_000  # of the column that validation is repeated by
MAX_TABLE_CELLS = 100_000_000
MAX_SPECIAL_VALUES = 1_000
MAX_DEPTH = 100
MAX_SHARED_VALUES = 2_000_000
MAX_OUTPUT_BYTES = 16 * 2**30
MAX_SETTINGS = 1_000  # in any one list of things to try

MAX_LAGS = 1_000
MAX_TERMS = 100_000
MAX_PATTERN = 12  # 13! patterns would not fit in a code
MAX_SURROGATES = 1_000_000
MAX_NEIGHBOURS = 1_000
MAX_STRETCHES = 100_000
MAX_PAIRS = 4_000_000

MAX_RULES = 60
MAX_POINTS = 1_000
MAX_OWN_POINTS = 1_000_000
MAX_TOTAL = 100_000_000
MAX_REASONS = 1_000
MAX_WEIGHT = 1_000_000
MAX_ENTRIES = 2**31 - 1
MAX_REPEATS = 1_000_000
MAX_MODEL_BYTES = 256 * 2**20


def check_limit(what: str, amount: int, limit: int, remedy: str) -> None:
    if amount > limit:
        raise LimitError(f"{what} is {amount:,}, past the limit of {limit:,}. {remedy}")
