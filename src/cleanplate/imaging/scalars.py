"""A name for the numbers that kernels compute with."""

from typing import Any

type Real = Any
"""A 32-bit number in a kernel. NumPy's stubs do not let `min` and `max` keep that type."""
