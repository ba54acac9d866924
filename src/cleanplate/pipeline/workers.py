"""Executors for a batch: processes on this machine, or a Dask cluster."""

import itertools
import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from cleanplate.errors import CleanplateError
from cleanplate.pipeline.worker_process import WorkerProcess

_CONNECT_SECONDS = 10
_log = logging.getLogger("cleanplate")


class LocalWorkers(ThreadPoolExecutor):
    """Each thread drives a process of its own, so that one that is killed takes only its own task along."""

    def __init__(self, count: int) -> None:
        super().__init__(count)
        self._own = threading.local()
        self._started = itertools.count()
        self._processes: list[WorkerProcess] = []
        self._stopping = False

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return super().submit(self._call, partial(fn, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait=False, cancel_futures=cancel_futures)
        if cancel_futures:
            self._stopping = True
            for process in self._processes:
                process.kill()
        super().shutdown()
        for process in self._processes:
            process.close()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.shutdown(cancel_futures=kind is not None)

    def _call[T](self, task: Callable[[], T]) -> T:
        process: WorkerProcess | None = getattr(self._own, "process", None)
        if process is None or not process.is_alive():
            # One worker is enough to say that they are compiling.
            speaks = _log.isEnabledFor(logging.INFO) and next(self._started) == 0
            self._processes.append(process := WorkerProcess(speaks))
            self._own.process = process
        if self._stopping:
            process.kill()
        return process.call(task)


@contextmanager
def dask_workers(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise CleanplateError("a scheduler needs Dask Distributed: pip install distributed") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CleanplateError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            _log.info("Waiting for workers to join %s.", address)
        yield client.get_executor(pure=False)
