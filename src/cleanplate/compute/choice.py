"""Which device a job gets."""

from importlib.util import find_spec

from cleanplate.compute.cpu import Cpu
from cleanplate.compute.device import Device
from cleanplate.errors import CleanplateError

# CUDA 13 dropped every GPU before Turing. Numba reports those as available, and fails when it compiles.
_OLDEST_DRIVER, _OLDEST_GPU = (13, 0), (7, 5)


def open_device(name: str = "auto", threads: int | None = None) -> Device:
    """The device called `name`. "auto" is the CPU, since today's kernels have not run on a real GPU."""
    if name not in ("auto", "cpu", "cuda"):
        raise CleanplateError(f"unknown device {name!r}; choose auto, cpu or cuda")
    if name != "cuda":
        return Cpu(threads)
    if missing := _missing_for_cuda():
        raise CleanplateError(f"the cuda device needs {missing}")
    from cleanplate.compute.cuda import Cuda

    return Cuda(threads)


def _missing_for_cuda() -> str | None:
    if find_spec("numba_cuda") is None:
        return 'the gpu extra: pip install "numba-cuda[cu13]<0.31" "numpy<2.5"'
    from numba import cuda

    if not cuda.is_available():
        return "an NVIDIA GPU with a driver for CUDA 13, and none was found"
    if (version := cuda.cudadrv.driver.get_version()) < _OLDEST_DRIVER:
        return "an NVIDIA driver for CUDA 13, and this one is for CUDA {}.{}".format(*version)
    if (capability := cuda.gpus[0].compute_capability) < _OLDEST_GPU:
        return "a GPU of compute capability 7.5 or more, and this one has {}.{}".format(*capability)
    return None
