"""Decorators for compiled code.

A kernel is a function `body(n, y, xs, *args)` that does the columns `range(*xs)` of row `y` in plane
`n`. On the CPU that is the whole row, so an innermost loop over it becomes vector instructions. On a
GPU each thread gets one column. To work on both, a body:

- reads back nothing that another `(n, y, x)` of the same launch writes, and carries no running value
  from one `x` to the next;
- allocates nothing, and calls only `math`, builtins, NumPy's scalar types and `inline` functions;
- is never handed an array that it writes under a second name;
- casts integer pixels before subtracting them, and uses `np.float32` constants, since a bare `0.5`
  turns the arithmetic into float64.
"""

import hashlib
import inspect
import logging
from collections.abc import Callable
from functools import cache, cached_property, wraps
from numbers import Number
from pathlib import Path
from types import CodeType
from typing import Any, cast

import numba
from numba.core import compiler, event
from numba.extending import overload, register_jitable

from cleanplate.arrays import DeviceArray

type Columns = tuple[int, ...]
"""(width,) or (x, x + 1). Not a range, whose start and step the compiler could not take for granted."""

# All of fast math but "reassoc": sums keep their order, whatever the width of the machine's vectors.
_FAST_MATH = {"nnan", "ninf", "nsz", "arcp", "contract", "afn"}
_CPU_OPTIONS = {"error_model": "numpy", "fastmath": _FAST_MATH, "_nrt": False}


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Make a plain function callable from kernels on any device. Python can still call it."""
    return cast(Function, register_jitable(forceinline=True, fastmath=_FAST_MATH)(function))


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile sequential code that only ever runs on the host. It releases the GIL."""
    body = register_jitable(error_model="numpy", fastmath=True)(function)

    @cache
    def on_cpu() -> Callable[..., Any]:
        digest = source_digest(function)

        def call(*args: Any) -> Any:
            _ = digest
            return body(*args)

        call.__qualname__ = f"{function.__module__}.{function.__name__}"  # Names the cache file.
        return cached(numba.njit, call, nogil=True)

    @wraps(function)
    def entry(*args: Any) -> Any:
        return on_cpu()(*args)

    overload(entry)(lambda *args: lambda *args: body(*args))  # So that compiled code can call it too.
    return cast(Function, entry)


class Kernel:
    """A kernel's body, with the loop that drives it on the CPU."""

    def __init__(self, body: Callable[..., None]) -> None:
        # Only the CPU's copy of the body takes these options; a GPU compiles it with the defaults.
        # Without inlining, passing the arguments takes as long as a short row.
        self.body = register_jitable(pipeline_class=_NoAliasCompiler, forceinline=True, **_CPU_OPTIONS)(body)
        self.name = f"{body.__module__}.{body.__name__}"

    @cached_property
    def source_digest(self) -> str:
        return source_digest(self.body)

    @cached_property
    def on_cpu(self) -> Callable[..., None]:
        body, digest = self.body, self.source_digest

        def rows(first: int, last: int, height: int, width: int, *args: Any) -> None:
            _ = digest
            for row in range(first, last):
                body(row // height, row % height, (width,), *args)

        rows.__qualname__ = self.name  # Names the cache file.
        return cached(numba.njit, rows, nogil=True, **_CPU_OPTIONS)


def kernel(body: Callable[..., None]) -> Kernel:
    """Declare a kernel, for `Device.run`."""
    return Kernel(body)


@inline
def clamp(index: int, size: int) -> int:
    """The nearest index within an axis of this size."""
    return max(min(index, size - 1), 0)


@inline
def bounds(xs: Columns) -> tuple[int, int]:
    """The first column, and the one after the last."""
    return (xs[0] if len(xs) > 1 else 0), xs[-1]


@inline
def own_row(scratch: DeviceArray, n: int, y: int) -> tuple[int, int]:
    """The index of this row's part of a `Scratch` argument."""
    return n % scratch.shape[0], y % scratch.shape[1]


def cached(jit: Any, function: Callable[..., Any], **options: Any) -> Callable[..., None]:
    """Apply one of Numba's decorators, and keep what it compiles on disk."""
    try:
        return cast(Callable[..., None], jit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable: compile on every run.
        return cast(Callable[..., None], jit(**options)(function))


def source_digest(function: Callable[..., Any]) -> str:
    """Numba's cache misses edits to callees and constants in other files, unless a closure holds this."""
    return hashlib.sha256(b"".join(sorted(_sources(function)))).hexdigest()


def _sources(function: Callable[..., Any]) -> set[bytes]:
    function = inspect.unwrap(function)
    sources = {_contents(function.__code__.co_filename)}
    for name in _names(function.__code__):
        used = function.__globals__.get(name)
        if inspect.isfunction(used):
            sources |= _sources(used)
        elif isinstance(used, Number | tuple):
            sources.add(f"{name}={used!r}".encode())
    return sources


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(it) for it in code.co_consts if isinstance(it, CodeType)))


@cache
def _contents(file: str) -> bytes:
    return hashlib.sha256(Path(file).read_bytes()).digest()


class _NoAliasCompiler(compiler.Compiler):  # type: ignore[misc]
    """Promises LLVM that arguments do not overlap, without which few loops vectorise."""

    def define_pipelines(self) -> Any:
        self.state.flags.noalias = True
        return super().define_pipelines()


@cache
def _say_compiling() -> None:
    logging.getLogger("cleanplate").info("Compiling for this machine. Later runs reuse the result.")


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("cleanplate."):
            _say_compiling()

    def on_end(self, ended: Any) -> None:
        """Nothing to say."""


event.register("numba:compile", _CompileNotice())
