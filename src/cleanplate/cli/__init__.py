"""The command line: a thin layer over the API. Nothing here imports NumPy before a command runs."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


def main(arguments: Sequence[str] | None = None) -> None:
    from cleanplate.cli.app import execute

    # The work is spread by cleanplate's own threads. These pools would start slowly and ignore --threads.
    for pool in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(pool, "1")
    for stop in _STOPS:
        if signal.getsignal(stop) != signal.SIG_IGN:  # As under nohup.
            signal.signal(stop, _unwind)
    code = execute(sys.argv[1:] if arguments is None else arguments)
    gc.freeze()  # Spares the exit a search through all of Numba's objects.
    sys.exit(code)


def _unwind(number: int, _: object) -> None:
    """As Ctrl-C does, so that unfinished outputs are removed."""
    for stop in _STOPS:  # A terminal that closes sends a second, which would cut the removal short.
        signal.signal(stop, signal.SIG_IGN)
    sys.exit(128 + number)
