"""Names for the array types that every stage passes around. Importing them does not load NumPy."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

    type Array = NDArray[Any]
    """An array in host memory."""
else:
    Array = Any

type DeviceArray = Any
"""A C-contiguous array on a `Device`.

Outside a kernel it offers only `shape`, `dtype`, `reshape` and indexing or slicing of its first axis.
"""
