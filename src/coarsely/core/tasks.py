"""Spread independent tasks, such as folds or surrogates, wherever the user has asked."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import joblib

from coarsely.core.threads import check_jobs, map_threads

Item = TypeVar("Item")
Result = TypeVar("Result")


def map_tasks(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None, work: float
) -> list[Result]:
    """Like `map_threads`, but on a cluster inside `joblib.parallel_config(backend="dask")`."""
    check_jobs(n_jobs)
    backend, _ = joblib.parallel.get_active_backend()
    on_cluster = type(backend).__name__ == "DaskDistributedBackend" and not backend.nesting_level
    if not on_cluster:
        return map_threads(function, items, n_jobs, work)
    task = joblib.delayed(partial(function))  # Dask hangs on a function that cannot be hashed
    return list(joblib.Parallel(n_jobs=-1)(map(task, items)))
