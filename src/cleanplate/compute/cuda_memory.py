"""Arrays on a GPU, and copies to and from them.

Numba's own arrays take a slow, synchronising allocation each. These come from the driver's pool.
"""

import math
from collections import deque
from functools import cache
from typing import Any

import numpy as np
from cuda.bindings import driver
from numba import cuda
from numpy.typing import DTypeLike

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError

PIECE = 8 << 20
"""The most bytes in one `copy`."""

_DIRECT = 128 << 10  # Fewer bytes than this are not worth staging.
_pinned: deque[Array] = deque()


def call(function: Any, *args: Any) -> Any:
    """The driver returns its status, and then any result."""
    status, *results = function(*args)
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise CleanplateError("the GPU ran out of memory; free some, or use the cpu device")
    if status != driver.CUresult.CUDA_SUCCESS:
        raise RuntimeError(f"{function.__name__} failed: {status.name}")
    return results[0] if results else None


@cache
def memory_pool() -> Any:
    """The GPU's pool, told to keep what is freed; by default it hands it back at every wait."""
    pool = call(driver.cuDeviceGetDefaultMemPool, call(driver.cuCtxGetDevice))
    keep = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
    call(driver.cuMemPoolSetAttribute, pool, keep, driver.cuuint64_t(8 << 30))
    return pool


class _Allocation:
    def __init__(self, size: int, stream: Any) -> None:
        self.address, self._stream, self._free = 0, stream, driver.cuMemFreeAsync
        self.address = int(call(driver.cuMemAllocFromPoolAsync, max(size, 1), memory_pool(), stream.handle))

    def __del__(self) -> None:
        if self.address:
            self._free(self.address, self._stream.handle)


class GpuArray:
    """What `DeviceArray` promises."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype[Any], address: int, owner: _Allocation
    ) -> None:
        self.shape, self.dtype, self.address, self._owner = shape, dtype, address, owner
        self.nbytes = math.prod(shape) * dtype.itemsize

    @classmethod
    def allocate(cls, shape: tuple[int, ...], dtype: DTypeLike, stream: Any) -> GpuArray:
        owner = _Allocation(math.prod(shape) * np.dtype(dtype).itemsize, stream)
        return cls(shape, np.dtype(dtype), owner.address, owner)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {"shape": self.shape, "typestr": self.dtype.str, "data": (self.address, False), "version": 3}

    def reshape(self, *shape: Any) -> GpuArray:
        shape = np.broadcast_to(False, self.shape).reshape(*shape).shape
        return GpuArray(shape, self.dtype, self.address, self._owner)

    def __getitem__(self, index: int | slice) -> GpuArray:
        chosen, step = range(self.shape[0])[index], math.prod(self.shape[1:]) * self.dtype.itemsize
        if isinstance(chosen, int):
            return GpuArray(self.shape[1:], self.dtype, self.address + chosen * step, self._owner)
        return GpuArray(
            (len(chosen), *self.shape[1:]), self.dtype, self.address + chosen.start * step, self._owner
        )


def copy(host: Array, address: int, stream: Any, upload: bool) -> None:
    """Between flat host bytes and the GPU, through page-locked memory, which the GPU reads at full speed."""
    size = len(host)
    if size < _DIRECT:
        if upload:
            call(driver.cuMemcpyHtoDAsync, address, host.ctypes.data, size, stream.handle)
        else:
            call(driver.cuMemcpyDtoHAsync, host.ctypes.data, address, size, stream.handle)
        return
    try:
        staging = _pinned.pop()
    except IndexError:
        staging = cuda.pinned_array(PIECE, np.uint8).view(np.ndarray)
    if upload:
        staging[:size] = host
        call(driver.cuMemcpyHtoDAsync, address, staging.ctypes.data, size, stream.handle)
    else:
        call(driver.cuMemcpyDtoHAsync, staging.ctypes.data, address, size, stream.handle)
    call(driver.cuStreamSynchronize, stream.handle)
    if not upload:
        host[:] = staging[:size]
    _pinned.append(staging)
