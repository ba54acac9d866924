"""A process that runs one task at a time, and ends with its parent.

The library pools do not serve here. multiprocessing's need a `__main__` guard in the user's script. loky's
warns of a leak when a job takes 300 MB, and its helper process prints tracebacks after a hang-up or a kill.
"""

import logging
import os
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from subprocess import PIPE, Popen

from cleanplate.errors import CleanplateError

# The parent decides what Ctrl-C means.
_START = (
    f"import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); import {__name__} as it; it.serve({{}})"
)


class WorkerProcess:
    def __init__(self, speaks: bool) -> None:
        """If it `speaks`, its messages go to stderr."""
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-c", _START.format(speaks)]
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, env=environment)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def call[T](self, task: Callable[[], T]) -> T:
        process, request = self._process, pickle.dumps(task)
        assert process.stdin and process.stdout
        try:
            pickle.dump(request, process.stdin)
            process.stdin.flush()
            reply = pickle.load(process.stdout)
        except OSError, EOFError, pickle.UnpicklingError:
            self.kill()
            raise CleanplateError("its worker process was killed, perhaps for lack of memory") from None
        result: T
        result, error = pickle.loads(reply)
        if error is not None:
            raise error
        return result

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        with suppress(OSError), self._process:  # Which closes its pipes, and waits.
            pass


def serve(speaks: bool) -> None:
    # The pipes move out of the way of whatever a library reads or prints.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for standard in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), standard)
    if speaks:
        logging.getLogger("cleanplate").addHandler(logging.StreamHandler())
        logging.getLogger("cleanplate").setLevel(logging.INFO)
    tasks: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        """The parent lets go of the pipe when it is done, and also by being killed."""
        with suppress(EOFError, pickle.UnpicklingError):
            while True:
                tasks.put(pickle.load(requests))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        try:
            reply = pickle.dumps((pickle.loads(tasks.get())(), None))
        except Exception as error:
            reply = pickle.dumps((None, error))
        pickle.dump(reply, replies)
        replies.flush()
