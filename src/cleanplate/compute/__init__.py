"""Kernels written once, and the devices that run them."""

from cleanplate.compute.choice import open_device
from cleanplate.compute.device import Device, Scratch
from cleanplate.compute.kernels import Columns, Kernel, bounds, clamp, compiled, inline, kernel, own_row
from cleanplate.compute.threads import ordered_map, thread_count

__all__ = [
    "Columns",
    "Device",
    "Kernel",
    "Scratch",
    "bounds",
    "clamp",
    "compiled",
    "inline",
    "kernel",
    "open_device",
    "ordered_map",
    "own_row",
    "thread_count",
]
