"""Spread kernel calls over threads. Callers split work the same way for any number of threads."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import TypeVar

import joblib

from coarsely.core.checks import refuse

Item = TypeVar("Item")
Result = TypeVar("Result")

WORK_PER_THREAD = 250_000
"""Values touched, below which another thread costs more to start than it saves."""

_POOL_NAME = "coarsely"


def check_jobs(n_jobs: object) -> None:
    whole = isinstance(n_jobs, Integral) and not isinstance(n_jobs, bool)
    if n_jobs is not None and not (whole and n_jobs != 0):
        refuse("n_jobs", "None or an integer other than 0", n_jobs)


def thread_count(n_jobs: int | None, work: float) -> int:
    """Return how many threads suit a job that touches about `work` values."""
    check_jobs(n_jobs)
    worthwhile = int(work // WORK_PER_THREAD)
    if worthwhile < 2 or threading.current_thread().name.startswith(_POOL_NAME):
        return 1
    if n_jobs is not None and n_jobs > 0:
        return min(n_jobs, worthwhile)
    cores = int(joblib.cpu_count())
    # joblib and Dask set this in their workers, to each worker's share of the cores.
    share = os.environ.get("OMP_NUM_THREADS", "")
    if share.isdigit():
        cores = min(cores, int(share))
    return max(1, min(cores + 1 + (n_jobs or -1), worthwhile))


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None, work: float
) -> list[Result]:
    """Apply `function` to each item, in order, on a pool made for this call (so forks are safe)."""
    threads = min(thread_count(n_jobs, work), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    pool = ThreadPoolExecutor(threads, thread_name_prefix=_POOL_NAME)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)  # Ctrl-C need not wait for the queue


def spans(length: int, step: int, start: int = 0) -> list[slice]:
    """Cut `range(start, length)` into slices of `step` items."""
    return [slice(first, min(first + step, length)) for first in range(start, length, step)]
