"""Kernels on an NVIDIA GPU."""

import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
from cuda.bindings import driver
from numba import cuda
from numpy.typing import DTypeLike

from cleanplate.arrays import Array
from cleanplate.compute.cuda_launch import prepare_launch
from cleanplate.compute.cuda_memory import PIECE, GpuArray, call, copy, memory_pool
from cleanplate.compute.device import Device, Scratch
from cleanplate.compute.kernels import Kernel
from cleanplate.compute.threads import ordered_map, thread_count

_MOST_THREADS = 8  # More only queue for the GIL and the bus.
_LEAST_PIECE = 2 << 20  # Bytes that are worth waking a thread.


class Cuda(Device):
    """One stream of work. `map` gives each thread its own, so that copies overlap with kernels."""

    name = "cuda"
    batch_pixels = 32_000_000

    def __init__(self, threads: int | None = None) -> None:
        self.threads = min(thread_count(threads), _MOST_THREADS)
        self._stream = cuda.stream()
        self._context = call(driver.cuCtxGetCurrent)

    def empty(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> GpuArray:
        self._enter()
        return GpuArray.allocate(tuple(map(int, shape)), dtype, self._stream)

    def zeros(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> GpuArray:
        array = self.empty(shape, dtype)
        call(driver.cuMemsetD8Async, array.address, 0, array.nbytes, self._stream.handle)
        return array

    def put(self, array: Array) -> GpuArray:
        return self.stack([array])[0]

    def stack(self, arrays: Sequence[Array]) -> GpuArray:
        out = self.empty((len(arrays), *arrays[0].shape), arrays[0].dtype)
        self.write(out, arrays)
        return out

    def write(self, target: GpuArray, arrays: Sequence[Array]) -> None:
        self._enter()
        self._copy([np.ascontiguousarray(array) for array in arrays], target.address, upload=True)

    def get(self, array: GpuArray) -> Array:
        self._enter()
        out = np.empty(array.shape, array.dtype)
        self._copy([out], array.address, upload=False)
        self.wait()
        return out

    def get_later(self, array: GpuArray) -> Callable[[], Array]:
        self._enter()
        self.wait()

        def on_own_stream() -> Array:
            self._enter()
            return Cuda(1).get(array)

        return _copiers(self.threads).submit(on_own_stream).result

    def run(self, kernel: Kernel, extent: Sequence[int], *args: Any) -> None:
        self.bind(kernel, extent, *args)()

    def bind(self, kernel: Kernel, extent: Sequence[int], *args: Any) -> Callable[[], None]:
        if not all(extent):
            return lambda: None
        own = tuple(self.empty((*extent[:2], *a.shape), a.dtype) if type(a) is Scratch else a for a in args)
        self._enter()
        launch = prepare_launch(kernel, tuple(map(int, extent)), own, self._stream)

        def enter_and_launch() -> None:
            self._enter()
            launch()

        return enter_and_launch

    def map[T, R](self, job: Callable[[Device, T], R], items: Iterable[T]) -> Generator[R]:
        self._enter()
        self.wait()  # Jobs may read what this stream has been making.
        shares = threading.local()

        def on_own_stream(item: T) -> R:
            if not hasattr(shares, "device"):
                self._enter()
                shares.device = Cuda(1)
            try:
                return job(shares.device, item)
            finally:
                shares.device.wait()

        return ordered_map(on_own_stream, items, self.threads)

    def free_bytes(self) -> float:
        self._enter()
        kinds = driver.CUmemPool_attribute
        held, used = (
            int(call(driver.cuMemPoolGetAttribute, memory_pool(), kind))
            for kind in (kinds.CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, kinds.CU_MEMPOOL_ATTR_USED_MEM_CURRENT)
        )
        return float(call(driver.cuMemGetInfo) + held - used)

    def _enter(self) -> None:
        """A context belongs to a thread, and a caller may go on in another."""
        call(driver.cuCtxSetCurrent, self._context)

    def wait(self) -> None:
        call(driver.cuStreamSynchronize, self._stream.handle)

    def _copy(self, arrays: list[Array], address: int, upload: bool) -> None:
        """One thread cannot feed the bus, so large copies are shared out."""
        step = min(PIECE, max(_LEAST_PIECE, -(-len(arrays) * arrays[0].nbytes // (2 * self.threads))))
        pieces = []
        for array in arrays:
            flat = array.reshape(-1).view(np.uint8)
            pieces += [(flat[at : at + step], address + at) for at in range(0, len(flat), step)]
            address += len(flat)

        def move(piece: tuple[Array, int]) -> None:
            self._enter()
            copy(*piece, self._stream, upload)

        spread = _copiers(self.threads).map if self.threads > 1 and len(pieces) > 1 else map
        list(spread(move, pieces))


@cache
def _copiers(threads: int) -> ThreadPoolExecutor:
    """Kept from job to job. Starting them anew would add to every short one."""
    return ThreadPoolExecutor(threads)
