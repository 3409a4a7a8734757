"""The Dask workers that read a folder of Parquet files: threads here, or a cluster."""

import logging
import tempfile
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any, TypeVar

from coarsely.app.terminal import note
from coarsely.core.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")

_SECONDS_TO_CONNECT = 10


@contextmanager
def dask_workers(address: str | None) -> Iterator[None]:
    """Send Dask's work to the scheduler at `address`, or else to this machine's cores."""
    if not all(map(find_spec, ["dask", "distributed"])):
        raise InputError(
            "A folder of Parquet files, and --scheduler, need the extra coarsely[dask]. "
            'Install it from coarsely\'s own folder with: pip install ".[dask]"'
        )
    import joblib
    from distributed import Client

    with ExitStack() as stack:
        if address is None:
            stack.enter_context(Client(stack.enter_context(_local_cluster())))
        else:
            client = stack.enter_context(_connect(address))
            if not client.nthreads():
                note(f"Waiting for a worker to join {address}.")
                client.wait_for_workers(1)
            stack.enter_context(joblib.parallel_config(backend="dask"))
        yield


@contextmanager
def _local_cluster() -> Iterator[Any]:
    """One worker in this process. Unlike Dask's plain threads, it spills what it keeps to disk."""
    from distributed import LocalCluster

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as spilled,
        LocalCluster(
            processes=False,
            n_workers=1,
            protocol="inproc://",  # no port takes work, so other users cannot send any
            dashboard_address=None,
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            local_directory=spilled,
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


def _connect(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r} ({error}). Give --scheduler the address "
            "that `dask scheduler` prints, such as tcp://HOST:8786."
        ) from error


def in_order(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Yield each result in turn, with only enough of them under way to keep the workers busy."""
    from distributed import get_client

    client, waiting = get_client(), deque[Any]()
    ahead = 2 * sum(client.nthreads().values())
    for item in items:
        waiting.append(client.submit(function, item, pure=False))
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
