"""Runs whole jobs through the CUDA loops under Numba's simulator, and prints how far they are from the CPU.

The simulator must be chosen before Numba is imported, so this is a script.
"""

import json
from unittest import mock

import numpy as np

import cleanplate
from cleanplate.compute import Scratch
from cleanplate.compute.cpu import Cpu
from cleanplate.compute.cuda_kernels import on_cuda
from cleanplate.evaluate.scenes import Scene

on_cpu, differences = Cpu.run, {}


def copied(value):
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def arrays(value):
    if isinstance(value, tuple):
        return [array for part in value for array in arrays(part)]
    return [value] if isinstance(value, np.ndarray) else []


def count_apart(a, b):
    """Fused arithmetic may tip a level that is rounded to a whole number. A flag must be the same."""
    slack = 1 if a.dtype.kind in "iu" and a.max(initial=0) > 100 else 1e-3
    return int((~np.isclose(a, b, 1e-3, slack, equal_nan=True)).sum())


def variant(kernel, args):
    """The warp and the relighting serve stored rows and planes alike, and the warp has two interpolations."""
    if not kernel.name.endswith(("._warp", "._relight")):
        return ""
    return f" {args[-1].dtype}" + "".join(f", {len(it.taps)} taps" for it in args if hasattr(it, "taps"))


def on_both(device, kernel, extent, *args):
    """The first launch of each kernel is repeated on the simulator, over a corner of its extent."""
    name = kernel.name + variant(kernel, args)
    if name in differences:
        return on_cpu(device, kernel, extent, *args)
    corner = min(extent[0], 2), min(extent[1], 3), min(extent[2], 64)
    expected, simulated = (
        tuple(np.zeros((*corner[:2], *a.shape), a.dtype) if type(a) is Scratch else copied(a) for a in args)
        for _ in range(2)
    )
    on_cpu(device, kernel, corner, *expected)
    on_cuda(kernel)[(2, 2, 1), 2](*corner, simulated)
    pairs = zip(arrays(expected), arrays(simulated), strict=True)
    differences[name] = sum(count_apart(a, b) for a, b in pairs)
    return on_cpu(device, kernel, extent, *args)


with mock.patch.object(Cpu, "run", on_both):
    frames, _ = Scene(640, 480, 6, crossing=8, shake=0.01, flicker=0.1).render()
    frames[::3, 2:30, 10:40] = 250  # So that the corner has a subject in it.
    cleanplate.estimate_plate(frames, "lbp", "cpu", threads=1, composition="gradient")
    with mock.patch.object(Cpu, "name", "cuda"):  # The engine orders its loops by the device's name.
        cleanplate.estimate_plate(frames, "lbp", "cpu", threads=1)
    plate = cleanplate.estimate_plate(frames, "auto", "cpu", threads=1)
    for options in ({"absorb_after": 1}, {"ta": 14}):
        for result in cleanplate.segment(
            cleanplate.open_recording(frames, fps=2), plate, threads=1, **options
        ):
            assert result.background.shape == frames[0].shape
print(json.dumps(differences))
