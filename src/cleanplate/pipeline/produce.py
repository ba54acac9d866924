"""Segment a recording into any set of outputs, in one go or in stretches spread over workers."""

import itertools
import pickle
import tempfile
import uuid
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing, suppress
from contextvars import Context, copy_context
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cleanplate.compute import ordered_map, thread_count
from cleanplate.compute.threads import result_of
from cleanplate.errors import CleanplateError
from cleanplate.export.doubts import Tally, plate_doubts
from cleanplate.export.pictures import viewing_levels
from cleanplate.export.summary import Summary
from cleanplate.export.writer import Footage, Output
from cleanplate.media.ahead import read_ahead
from cleanplate.media.open import open_recording
from cleanplate.media.recording import Recording
from cleanplate.pipeline.job import Job, unsure_share
from cleanplate.pipeline.segment import segment
from cleanplate.plate.result import Plate
from cleanplate.progress import track
from cleanplate.subtract.result import Result
from cleanplate.subtract.seeds import REACH

if TYPE_CHECKING:
    from cleanplate.export.activity import Activity


class Produced(NamedTuple):
    tally: Tally
    notes: list[str]
    activity: Activity | None


class Spread(NamedTuple):
    """Stretches of source frames, to be written side by side."""

    executor: Executor
    stretches: Sequence[range]
    staging: Path
    """A folder that the workers can read."""


@dataclass(frozen=True)
class Production:
    job: Job
    recording: Recording
    plate: Plate
    outputs: Mapping[Path, Output]
    """By the path to write, which lies in a staging folder."""
    gather_activity: bool = False

    def produce(self, spread: Spread | None = None) -> Produced:
        if spread is None:
            written = [self.write(self.recording.indices)]
        else:
            executor, stretches, staging = spread
            # The plate is large. Sent with each task, it would fill a scheduler's memory.
            shared = Path(tempfile.mkdtemp(dir=staging), "production.pickle")  # No other user can write it.
            shared.write_bytes(pickle.dumps(self))
            futures = [executor.submit(partial(_write_stretch, shared, stretch)) for stretch in stretches]
            try:
                written = [result_of(future) for future in track(futures, "Stretches", len(futures))]
            finally:
                for future in futures:
                    future.cancel()
        attempts = [attempt for attempt, produced in written if produced.tally.frames]
        if not attempts:
            raise CleanplateError(f"{self.recording.name} is damaged: none of its frames can be decoded")
        for path, output in self.outputs.items():
            output.join([_piece(path, attempt) for attempt in attempts], path)
        return reduce(_merged, (produced for _, produced in written))

    def summary(self, produced: Produced, outputs: Sequence[Path]) -> Summary:
        tally, unsure = produced.tally, unsure_share(self.plate)
        notes = [*self.recording.notes, *produced.notes, *self.plate.notes]
        notes += (note for output in self.outputs.values() for note in output.notes(self.recording))
        notes += (*plate_doubts(unsure), *tally.doubts())
        return Summary(
            self.recording.name,
            tuple(map(str, outputs)),
            tally.frames,
            tally.objects,
            tally.occupied,
            unsure,
            tuple(dict.fromkeys(notes)),
        )

    def write(self, stretch: range) -> tuple[str, Produced]:
        # A cluster repeats the work of a worker that it has lost. Each attempt has its own files.
        attempt, job = uuid.uuid4().hex, self.job
        segmenting, preparing, encoding = self._share_threads()
        recording = open_recording(self.recording, start=stretch.start, end=stretch.stop, threads=segmenting)
        footage = Footage(recording, self.recording, viewing_levels(self.plate.image), encoding)
        # The frames next to a stretch have a say in its masks.
        margin = REACH * stretch.step
        wider = open_recording(
            self.recording,
            start=max(stretch.start - margin, 0),
            end=stretch.stop + margin,
            threads=segmenting,
        )
        results = _within(
            stretch,
            segment(wider, self.plate, device=job.device, threads=segmenting, **vars(job.mask_options)),
        )
        if segmenting == 1 < thread_count(job.threads):
            results = read_ahead(_in_context(copy_context(), results), 2)
        tally, activity = Tally(), None
        with ExitStack() as stack:
            stack.callback(results.close)  # Its threads end now, not when an error is forgotten.
            writers = [
                stack.enter_context(output.open(_piece(path, attempt), footage))
                for path, output in self.outputs.items()
            ]
            if self.gather_activity:
                from cleanplate.export.activity import Activity
                from cleanplate.export.preview import Preview

                preview = Preview(recording.shape, footage.levels)
                activity = Activity.empty(self.recording.indices, preview)
                writers.append(activity.writer(preview))

            def prepare(result: Result) -> tuple[Tally, list[Any]]:
                return Tally.of(result), [writer.prepare(result) for writer in writers]

            for counted, prepared in stack.enter_context(closing(ordered_map(prepare, results, preparing))):
                tally += counted
                for writer, item in zip(writers, prepared, strict=True):
                    writer.write(item)
        return attempt, Produced(tally, list(recording.notes), activity)

    def _share_threads(self) -> tuple[int, int, int]:
        """For segmenting, for preparing outputs, and for encoders. Stages with 1 share a thread."""
        allowed = thread_count(self.job.threads)
        if not any(output.costly for output in self.outputs.values()):
            return allowed, 1, 1
        if allowed == thread_count(None):
            return allowed, allowed, allowed
        # The stages run at the same time, so under a cap they have to divide it.
        third = allowed // 3
        return (allowed - 2 * third, third, third) if third > 1 else (max(1, allowed - 1), 1, 1)


def cut_into_stretches(indices: range, frames: int) -> list[range]:
    """Equal stretches of at most `frames` frames."""
    count = -(-len(indices) // frames)
    edges = (len(indices) * k // count for k in range(count + 1))
    return [indices[first:stop] for first, stop in itertools.pairwise(edges)]


def _write_stretch(shared: Path, stretch: range) -> tuple[str, Produced]:
    production: Production = pickle.loads(shared.read_bytes())
    try:
        attempt, produced = production.write(stretch)
        if produced.tally.frames:
            return attempt, produced
    except CleanplateError:
        if _decodes(open_recording(production.recording, start=stretch.start, end=stretch.stop)):
            raise
    # A stretch that is damaged throughout is only a gap in the whole.
    name = production.recording.name
    return "", Produced(
        Tally(), [f"Frames {stretch[0]} to {stretch[-1]} of {name} are damaged, and have no results."], None
    )


def _decodes(recording: Recording) -> bool:
    with suppress(CleanplateError), closing(recording.frames()) as frames:
        return next(frames) is not None
    return False


def _within(stretch: range, results: Generator[Result]) -> Generator[Result]:
    with closing(results):
        yield from (result for result in results if result.index in stretch)


def _in_context(context: Context, results: Generator[Result]) -> Generator[Result]:
    """So that progress is still reported from another thread."""
    with closing(results):
        yield from iter(lambda: context.run(next, results), None)


def _piece(path: Path, attempt: str) -> Path:
    return path.with_name(f"{path.name}.{attempt}")


def _merged(first: Produced, second: Produced) -> Produced:
    activity = first.activity or second.activity
    if first.activity and second.activity:
        first.activity.merge(second.activity)
    return Produced(first.tally + second.tally, first.notes + second.notes, activity)
