"""Time one job beside its peers, in one run, with peak memory."""

import ctypes
import gc
import statistics
import sys
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field

import psutil


@dataclass
class Case:
    """One job. A suite is a module whose `cases()` yields these, building its data as it goes."""

    name: str
    ours: Callable[[], object]
    peers: dict[str, Callable[[], object]] = field(default_factory=dict)
    target: float = 2.0
    """The least ratio of the fastest peer's time to ours that we aim for."""
    peer_scale: float = 1.0
    """For a peer too slow for the whole job: what to multiply its time on a part by."""
    note: str = ""


@dataclass
class Timed:
    """A job that measures itself, as one in another process must. It returns its seconds."""

    seconds: Callable[[], float]


@dataclass
class Measurement:
    name: str
    seconds: float
    megabytes: float | None
    peer: str | None
    peer_seconds: float | None
    target: float
    note: str

    @property
    def ratio(self):
        return self.peer_seconds and self.peer_seconds / self.seconds

    def row(self):
        """Return the cells of a Markdown table row."""
        versus = (
            [f"{self.peer}, {duration(self.peer_seconds)}", times(self.ratio)]
            if self.peer
            else ["", ""]
        )
        memory = "" if self.megabytes is None else f"{self.megabytes:,.0f} MB"
        return [self.name, duration(self.seconds), memory, *versus, self.note]

    def verdict(self):
        return f"{self.target:.3g}x" + " missed" * (self.ratio < self.target) if self.peer else ""


HEADER = ["Work", "coarsely", "Extra memory", "Fastest peer", "Ratio", "Note"]


def times(ratio):
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x"


def duration(seconds):
    if seconds >= 1:
        return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"


def warm_seconds(job, budget=0.5):
    """Return the median time of warm runs. A job of over three seconds runs once."""
    if isinstance(job, Timed):
        return job.seconds()
    first = _seconds(job)
    if first > 3:
        return first
    runs = [_seconds(job)]
    while len(runs) < 200 and (sum(runs) < budget or (len(runs) < 3 and runs[0] < 1)):
        runs.append(_seconds(job))
    return statistics.median(runs)


def _seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def peak_megabytes(job):
    """Return how far the process's resident memory rises during the job, sampled each 1 ms."""
    gc.collect()
    if sys.platform == "linux":  # or memory that an earlier run freed would be used again unseen
        ctypes.CDLL(None).malloc_trim(0)
    process, done = psutil.Process(), threading.Event()
    seen = [process.memory_info().rss]

    def watch():
        while not done.wait(0.001):
            seen.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        result = job()
        seen.append(process.memory_info().rss)
        del result
    finally:
        done.set()
        watcher.join()
    return (max(seen) - seen[0]) / 1e6


def measure(case):
    with warnings.catch_warnings(action="ignore"):
        megabytes = None
        if not isinstance(case.ours, Timed):
            case.ours()
            megabytes = peak_megabytes(case.ours)
        seconds = warm_seconds(case.ours)
        theirs = {name: warm_seconds(job) * case.peer_scale for name, job in case.peers.items()}
    peer = min(theirs, key=theirs.get, default=None)
    return Measurement(
        case.name, seconds, megabytes, peer, theirs.get(peer), case.target, case.note
    )
