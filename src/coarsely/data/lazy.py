"""Let a method that takes a table in memory take a Dask DataFrame, partition by partition."""

import copy
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import narwhals as nw

Method = TypeVar("Method", bound=Callable[..., Any])


def lazily(method: Method) -> Method:
    """Given a Dask DataFrame, return a Dask collection that is computed when asked for."""

    @functools.wraps(method)
    def wrapper(self: Any, X: Any, *args: Any, **options: Any) -> Any:
        if not nw.dependencies.is_dask_dataframe(X):
            return method(self, X, *args, **options)
        # A copy, so that fitting again does not change what is waiting to be computed.
        apply = functools.partial(_call, copy.copy(self), method.__name__, args, options)
        return X.map_partitions(apply, meta=apply(X._meta))

    return cast(Method, wrapper)


def _call(owner: Any, name: str, args: Any, options: Any, partition: Any) -> Any:
    return getattr(owner, name)(partition, *args, **options)
