"""The one way to compile a hot loop.

Numba notices a change only in a kernel's own file, so kernels that call each other, and the
constants that they read, stay in one file.
"""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import ArrayLike, NDArray

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Scalar = TypeVar("Scalar", bound=np.generic)


def kernel(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Compile on first call, release the GIL, and cache the machine code where that is possible."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    try:
        compiled = numba.jit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable
        compiled = numba.jit(**options)(function)
    return cast(Callable[Arguments, Result], compiled)


def frozen(values: ArrayLike, dtype: type[Scalar]) -> NDArray[Scalar]:
    """Return a contiguous, read-only view (a copy only if needed) to hand to a kernel.

    Numba compiles again for each layout and for read-only arrays. Passing users' data through here
    keeps each kernel to one signature, and makes it impossible to modify that data.
    """
    view = np.ascontiguousarray(values, dtype=dtype).view()
    view.flags.writeable = False
    return view
