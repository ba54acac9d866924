"""A CUDA driver whose memory is the host's and whose kernels run on the CPU.

With it, the real `Cuda` device and its arrays run without a GPU. That checks their address arithmetic,
and that no stage treats a device array as a NumPy array.
"""

import ctypes
import sys
import threading
from importlib import import_module
from types import SimpleNamespace

import numba.cuda
import numpy as np

from cleanplate.compute import choice


class Driver:
    CUresult = SimpleNamespace(CUDA_SUCCESS=0, CUDA_ERROR_OUT_OF_MEMORY=2)
    CUmemPool_attribute = SimpleNamespace(
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD=0,
        CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT=1,
        CU_MEMPOOL_ATTR_USED_MEM_CURRENT=2,
    )
    cuuint64_t = int

    def __init__(self):
        self.memory, self.capacity, self._thread = {}, 1 << 40, threading.local()

    def __getattr__(self, name):
        return lambda *_: (0, 0)

    def _spare(self):
        return self.capacity - sum(len(block) for block in list(self.memory.values()))

    def cuCtxSetCurrent(self, context):
        self._thread.has_context = True
        return (0,)

    def cuMemGetInfo(self):
        return 0, self._spare(), self.capacity

    def cuMemAllocFromPoolAsync(self, size, pool, stream):
        assert self._thread.has_context
        if size > self._spare():
            return 2, 0
        block = np.full(size, 0xFF, np.uint8)  # Not a number, so that reading what was never written shows.
        self.memory[block.ctypes.data] = block
        return 0, block.ctypes.data

    def cuMemFreeAsync(self, address, stream):
        del self.memory[address]

    def cuMemsetD8Async(self, address, value, size, stream):
        return 0, ctypes.memset(address, value, size)

    def cuMemcpyHtoDAsync(self, target, source, size, stream):
        assert self._thread.has_context
        return 0, ctypes.memmove(target, source, size)

    cuMemcpyDtoHAsync = cuMemcpyHtoDAsync


def on_host(value):
    assert not isinstance(value, np.ndarray), "a kernel was given an array in host memory"
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(on_host, value))
    if hasattr(value, "__cuda_array_interface__"):
        return np.asarray(SimpleNamespace(__array_interface__=value.__cuda_array_interface__))
    return value


def prepare_launch(kernel, extent, args, stream):
    planes, height, width = extent
    return lambda: kernel.on_cpu(0, planes * height, height, width, *on_host(args))


def install(monkeypatch):
    driver = Driver()
    monkeypatch.setitem(sys.modules, "cuda.bindings", SimpleNamespace(driver=driver))
    monkeypatch.setattr(numba.cuda, "stream", lambda: type("Stream", (), {"handle": 0})())
    monkeypatch.setattr(numba.cuda, "pinned_array", np.empty)
    monkeypatch.setattr(choice, "_missing_for_cuda", lambda: None)
    for name in ("cuda", "cuda_memory"):
        monkeypatch.setattr(import_module(f"cleanplate.compute.{name}"), "driver", driver)
    monkeypatch.setattr("cleanplate.compute.cuda.prepare_launch", prepare_launch)
    return driver
