"""The array types that kernels are compiled for, and other shared names."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]
Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

Name: TypeAlias = str | int
"""A column's name, or its position in a table that has no names."""

Kind: TypeAlias = Literal["number", "boolean", "date", "category"]
"""What a column holds. Booleans are read as 0 and 1, and dates as days since 1970 (UTC)."""

DecimalMark: TypeAlias = Literal["point", "comma"]
DateOrder: TypeAlias = Literal["dmy", "mdy"]

EXACT_INTEGERS = 2**53
"""Past this size, a float no longer tells an integer from its neighbours."""

MICROSECONDS_PER_DAY = 86_400_000_000

MISSING = -1
"""The code of a missing value. As an index it picks a table's last row, where they are counted."""
