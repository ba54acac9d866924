"""Decoding that overlaps with the caller's computing."""

from collections import deque
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor


def read_ahead[T](items: Generator[T], depth: int) -> Generator[T]:
    """Run a generator on another thread, at most `depth` items ahead.

    The thread is given one step at a time and never waits on the caller, so a caller that just stops
    reading leaves nothing blocked.
    """

    def step() -> T | None:
        return next(items, None)

    pool = ThreadPoolExecutor(1)
    try:
        pending = deque(pool.submit(step) for _ in range(depth))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(step))
            yield item
    finally:
        pool.shutdown(cancel_futures=True)
        items.close()
