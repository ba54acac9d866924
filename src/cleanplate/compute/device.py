"""What the numerical stages need from a processor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute.kernels import Kernel


class Scratch(NamedTuple):
    """A kernel argument that gives each row working space, reached with `own_row`.

    The last axis is indexed by x. On the CPU a thread's rows all share one, which stays in cache.
    """

    shape: tuple[int, ...]
    dtype: DTypeLike = np.float32


class Device(ABC):
    name: str
    threads: int
    """Host threads that work may use."""
    batch_pixels: int
    """How many pixels of frames are worth a round of launches."""

    def batch_size(self, shape: Sequence[int]) -> int:
        """How many frames of this shape are worth a round of launches."""
        return max(1, self.batch_pixels // (shape[0] * shape[1]))

    @abstractmethod
    def empty(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> DeviceArray: ...

    @abstractmethod
    def zeros(self, shape: Sequence[int], dtype: DTypeLike = np.float32) -> DeviceArray: ...

    @abstractmethod
    def put(self, array: Array) -> DeviceArray:
        """The array on this device. It may share memory with the original."""

    @abstractmethod
    def stack(self, arrays: Sequence[Array]) -> DeviceArray:
        """Host arrays of one shape, on this device along a new first axis. It may share their memory."""

    @abstractmethod
    def write(self, target: DeviceArray, arrays: Sequence[Array]) -> None:
        """`stack`, into an array that is already on this device."""

    @abstractmethod
    def get(self, array: DeviceArray) -> Array:
        """The array on the host. It may share memory with the original."""

    @abstractmethod
    def get_later(self, array: DeviceArray) -> Callable[[], Array]:
        """Start a `get` beside other work, which must not write the array. Call the result to wait."""

    @abstractmethod
    def run(self, kernel: Kernel, extent: Sequence[int], *args: Any) -> None:
        """Run a kernel over (planes, rows, columns). Arguments are device arrays, numbers and tuples."""

    def bind(self, kernel: Kernel, extent: Sequence[int], *args: Any) -> Callable[[], None]:
        """A `run` that is prepared once, to be repeated."""
        return lambda: self.run(kernel, extent, *args)

    def wait(self) -> None:  # noqa: B027
        """Until all that was started here is done, so that other threads may read it."""

    @abstractmethod
    def map[T, R](self, job: Callable[[Device, T], R], items: Iterable[T]) -> Generator[R]:
        """Run independent jobs side by side, lazily and in order. Each gets its share of the device."""

    @abstractmethod
    def free_bytes(self) -> float:
        """How much a job may allocate here before it has to be split."""
