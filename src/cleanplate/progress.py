"""Progress of long jobs. The library reports it; only the command line draws it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

Tracker = Callable[[Iterable[Any], str, int | None], Iterable[Any]]

_tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track[T](items: Iterable[T], description: str, total: int | None) -> Iterable[T]:
    """Pass `items` through, telling the current tracker, if there is one, of each."""
    tracker = _tracker.get()
    return items if tracker is None else tracker(items, description, total)


@contextmanager
def tracked_by(tracker: Tracker) -> Iterator[None]:
    token = _tracker.set(tracker)
    try:
        yield
    finally:
        _tracker.reset(token)
