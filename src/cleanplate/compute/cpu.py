"""Kernels on the host's cores."""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cleanplate.arrays import Array
from cleanplate.compute.device import Device, Scratch
from cleanplate.compute.kernels import Kernel
from cleanplate.compute.threads import ordered_map, shared_pool, thread_count

# With less data than this in a launch's largest array, waking a thread costs more than it saves.
_BYTES_PER_THREAD = 1 << 18


class Cpu(Device):
    name = "cpu"
    batch_pixels = 200_000

    def __init__(self, threads: int | None = None) -> None:
        self.threads = thread_count(threads)

    def empty(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Array:
        return np.empty(shape, dtype)

    def zeros(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> Array:
        return np.zeros(shape, dtype)

    def put(self, array: Array) -> Array:
        # Numba would compile every kernel a second time for a read-only array.
        return np.require(array, requirements=["C", "W", "A", "E"])

    def stack(self, arrays: Sequence[Array]) -> Array:
        return self.put(arrays[0][None] if len(arrays) == 1 else np.asarray(arrays))

    def write(self, target: Array, arrays: Sequence[Array]) -> None:
        np.stack(arrays, out=target)

    def get(self, array: Array) -> Array:
        return array

    def get_later(self, array: Array) -> Callable[[], Array]:
        return lambda: array

    def run(self, kernel: Kernel, extent: Sequence[int], *args: Any) -> None:
        planes, height, width = extent
        rows, parts = planes * height, 1
        if self.threads > 1:
            largest = max(a.nbytes for a in args if isinstance(a, np.ndarray))
            parts = min(self.threads, rows, largest // _BYTES_PER_THREAD)
        if parts <= 1:
            return _run_rows(kernel, 0, rows, height, width, args)
        first, *others = (
            (kernel, rows * k // parts, rows * (k + 1) // parts, height, width, args) for k in range(parts)
        )
        futures = [shared_pool().submit(_run_rows, *part) for part in others]
        _run_rows(*first)
        for future in futures:
            future.result()

    def map[T, R](self, job: Callable[[Device, T], R], items: Iterable[T]) -> Generator[R]:
        one_core = Cpu(1)
        return ordered_map(lambda item: job(one_core, item), items, self.threads)

    def free_bytes(self) -> float:
        return math.inf


def _run_rows(kernel: Kernel, first: int, last: int, height: int, width: int, args: Sequence[Any]) -> None:
    if Scratch in map(type, args):
        args = [np.empty((1, 1, *a.shape), a.dtype) if type(a) is Scratch else a for a in args]
    kernel.on_cpu(first, last, height, width, *args)
