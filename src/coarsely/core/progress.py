"""Long loops announce their steps here. The library is silent unless someone listens."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")

listener: ContextVar[Callable[[Iterable[Any], str, int], Iterable[Any]] | None] = ContextVar(
    "listener", default=None
)


def track(items: Iterable[Item], description: str, total: int) -> Iterable[Item]:
    """Yield `items`, through the listener's progress bar if there is one."""
    show = listener.get()
    return items if show is None else show(items, description, total)
