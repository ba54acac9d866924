"""A segmenter over a recording's frames, on all of a device's threads."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from itertools import chain, islice, repeat
from typing import Any

from cleanplate.compute import Device
from cleanplate.media.recording import Frame
from cleanplate.subtract.result import Result
from cleanplate.subtract.seeds import REACH
from cleanplate.subtract.segmenter import Segmenter

_LARGEST_BATCH = 64
# The most that any method needs, at full size and on the working grid.
_BYTES_PER_PIXEL, _BYTES_PER_FRAME = 70, 80e6
_Turn = tuple[Sequence[Frame], list[Future[Any]]]


def segment_frames(
    device: Device, segmenter: Segmenter[Any], frames: Iterator[Frame], shape: tuple[int, ...], in_order: bool
) -> Generator[Result]:
    """Each job weighs one batch, and then decides an earlier one, whose neighbours are now all under way."""
    room = device.free_bytes() / (
        device.threads * (_BYTES_PER_PIXEL * shape[0] * shape[1] + _BYTES_PER_FRAME)
    )
    # On the CPU a batch would share its active tiles, and a mask would depend on where batches begin.
    size = 1 if device.name == "cpu" else int(max(1, min(device.batch_size(shape), room, _LARGEST_BATCH)))
    reach = -(-REACH // size)

    def job(share: Device, turn: _Turn) -> list[Result]:
        batch, window = turn
        try:
            weighed = segmenter.weigh(share, batch) if batch else None
            share.wait()
        except BaseException as error:
            window[-1].set_exception(error)
            raise
        window[-1].set_result(weighed)
        if len(window) <= reach:
            return []
        known = [future.result() for future in window]
        return segmenter.decide(
            share, known[-1 - reach], known[: -1 - reach], [it for it in known[-reach:] if it is not None]
        )

    turns = _turns(iter(lambda: list(islice(frames, size)), []), reach)
    done = (job(device, turn) for turn in turns) if in_order else device.map(job, turns)
    with closing(done):
        yield from chain.from_iterable(done)


def _turns(batches: Iterable[Sequence[Frame]], reach: int) -> Iterator[_Turn]:
    """Each batch, and then `reach` empty ones, with a place for its weighing after those of the last few."""
    window: deque[Future[Any]] = deque(maxlen=2 * reach + 1)
    for batch in chain(batches, repeat((), reach)):
        window.append(Future())
        yield batch, list(window)
