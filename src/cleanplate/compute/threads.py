"""Threads of our own: Numba's OpenMP layer is not fork-safe, and its workqueue is not thread-safe."""

import os
import sys
from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from queue import Empty, SimpleQueue
from typing import Any
from weakref import WeakSet

from cleanplate.errors import CleanplateError

WAKE_SECONDS = 0.2
"""On Windows, a wait without a time limit does not end at Ctrl-C. So a long one wakes this often."""

_in_background: WeakSet[Future[Any]] = WeakSet()


def thread_count(threads: int | None) -> int:
    """The cores that this process may use, capped at `threads`."""
    if threads is not None and threads < 1:
        raise CleanplateError(f"threads must be at least 1, not {threads}")
    cores = os.process_cpu_count() or 1
    return min(cores, threads or cores)


def ordered_map[T, R](function: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R]:
    """A lazy `map` on several threads, which keeps the order and reads only a few items ahead."""
    if threads == 1:
        yield from map(function, items)
        return
    pending: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def shared_pool() -> ThreadPoolExecutor:
    """For short pieces of work that wait on no other. Starting threads anew would add to every job."""
    return ThreadPoolExecutor(thread_count(None))


def in_background[R](function: Callable[..., R], *args: Any) -> Future[R]:
    """Run on a thread of its own. A fork waits for it, since the child would get its locks but not it."""
    pool = ThreadPoolExecutor(1)
    _in_background.add(future := pool.submit(function, *args))
    pool.shutdown(wait=False)
    return future


def as_finished[R](futures: Collection[Future[R]]) -> Iterator[Future[R]]:
    """`as_completed`, which Ctrl-C can interrupt everywhere."""
    finished: SimpleQueue[Future[R]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    left = len(futures)
    while left:
        with suppress(Empty):
            future, left = finished.get(timeout=WAKE_SECONDS), left - 1
            yield future


def result_of[R](future: Future[R]) -> R:
    return next(as_finished([future])).result()


if sys.platform != "win32":
    os.register_at_fork(before=lambda: wait(list(_in_background)), after_in_child=shared_pool.cache_clear)
