"""One `run` for each recording of an archive, on any executor."""

import logging
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Executor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from cleanplate.compute import open_device, thread_count
from cleanplate.compute.threads import as_finished
from cleanplate.errors import CleanplateError
from cleanplate.export.index import Index, Outcome
from cleanplate.export.manifest import Manifest, read_manifest
from cleanplate.export.run_folder import discard_unfinished_run
from cleanplate.export.staging import is_unfinished
from cleanplate.media.files import PathLike
from cleanplate.pipeline.archive import find_recordings, name_folders
from cleanplate.pipeline.job import Job
from cleanplate.pipeline.run import USUAL_OUTPUTS, OpenRun, Run
from cleanplate.pipeline.workers import LocalWorkers, dask_workers
from cleanplate.progress import track

_log = logging.getLogger("cleanplate")


def batch(
    sources: PathLike | Iterable[PathLike],
    output: PathLike,
    *,
    executor: Executor | None = None,
    scheduler: str | None = None,
    split: float | None = None,
    outputs: Collection[str] = USUAL_OUTPUTS,
    overwrite: bool = False,
    **settings: Any,
) -> list[Outcome]:
    """`run` each recording into its own folder under `output`, and write summary.csv and index.html.

    The work goes to `executor`, to the Dask cluster at `scheduler`, or else to processes on this machine.
    A video longer than `split` seconds is spread over the workers. A recording that fails does not stop
    the others: see the outcomes, which are in the order of the recordings. `settings` are a `Job`'s.
    """
    job, folder = Job(**settings).with_absolute_paths(), Path(output).absolute()
    if executor is not None and scheduler is not None:
        raise CleanplateError("give an executor or a scheduler, not both")
    if split is not None and not 0 < split < math.inf:
        raise CleanplateError(f"split must be a number of seconds above 0, not {split}")
    if split is not None and job.mask_options.absorb_after is not None:
        raise CleanplateError("absorb_after needs all the earlier frames, so it cannot be used with split")
    recordings, skipped = find_recordings(
        [sources] if isinstance(sources, str | os.PathLike) else sources, folder
    )
    for reason, paths in skipped.items():
        _log.warning("Not run, as %s: %s", reason, ", ".join(map(str, paths)))
    if not recordings:
        raise CleanplateError(
            "the input is only cleanplate's own results" if skipped else "no input was given"
        )

    workers: AbstractContextManager[Executor]
    cores = thread_count(job.threads)
    if executor is None and scheduler is None:
        open_device(job.device)  # One message, not one for each recording.
        count = cores if split else min(cores, len(recordings))
        workers, job = LocalWorkers(count), replace(job, threads=cores // count)
    else:
        workers = dask_workers(str(scheduler)) if executor is None else nullcontext(executor)
        job = replace(job, threads=job.threads or 1)
    run = Run(job, outputs)
    run.described()  # A missing plate or mask picture is one message too.
    names = name_folders(recordings, folder)
    holders = {above: path for path in recordings for above in Path(os.path.realpath(path)).parents}
    tasks = [
        _Task(path, folder / name, run, split, overwrite, holders.get(Path(os.path.realpath(folder / name))))
        for path, name in zip(recordings, names, strict=True)
    ]

    with _tidied(tasks), workers as pool:
        index = Index(Path(output), recordings)
        finished = {it.name: it for it in track(_announced(_outcomes(tasks, pool)), "Recordings", len(tasks))}
    outcomes = [finished[name] for name in names]
    index.write(outcomes, skipped)
    return outcomes


@dataclass(frozen=True)
class _Task:
    source: Path
    folder: Path
    run: Run
    split: float | None
    overwrite: bool
    input_inside: Path | None
    """A recording of the batch that lies in this folder."""

    def __call__(self, executor: Executor | None = None) -> Outcome | None:
        """None, if the recording is to be split and there is no executor to do that with."""
        opened = self.run.open(self.source)
        earlier = self._finished_earlier(opened)
        if earlier and not opened.missing(self.folder, earlier):
            return Outcome(self.folder.name, str(self.source), "skipped", earlier.summary)
        if self.input_inside not in (None, self.source):
            raise CleanplateError(f"{self.folder} holds the input {self.input_inside}: choose another folder")
        if executor is None and len(opened.stretches(self.split)) > 1:
            return None
        if earlier:
            opened.complete(self.folder, earlier, executor, self.split)
        summary = (
            earlier.summary if earlier else opened.write(self.folder, self.overwrite, executor, self.split)
        )
        return Outcome(self.folder.name, str(self.source), "done", summary)

    def failed(self, error: BaseException) -> Outcome:
        cause = str(error) if isinstance(error, CleanplateError) else f"{type(error).__name__}: {error}"
        if isinstance(error, CancelledError):  # Dask's executor drops the reason.
            cause = (
                "its task was cancelled or lost, as when the scheduler stops or restarts: run the batch again"
            )
        return Outcome(self.folder.name, str(self.source), "failed", error=" ".join(cause.split()))

    def _finished_earlier(self, opened: OpenRun) -> Manifest | None:
        manifest = read_manifest(self.folder)
        if manifest is None or is_unfinished(self.folder):
            return None
        if manifest.input_digest != opened.input_digest():
            difference = "other input"
        elif changed := _changed(manifest.settings, self.run.described()):
            difference = f"other settings ({', '.join(changed)})"
        else:
            return manifest
        if not self.overwrite:
            raise CleanplateError(
                f"{self.folder} holds results from {difference}: use --overwrite to replace them"
            )
        return None


def _changed(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """A setting that an earlier release lacked had its default."""
    old = Job().described() | dict(old)
    return [name for name in new if old.get(name) != new[name]]


def _outcomes(tasks: list[_Task], executor: Executor) -> Iterator[Outcome]:
    futures = {executor.submit(partial(task)): task for task in tasks}
    try:
        for future in as_finished(futures):
            task = futures[future]
            try:
                # The stretches of a long video are handed out from here: a worker that waited for other
                # workers could wait for ever.
                outcome = future.result() or task(executor)
            except Exception as error:  # Also a bug or a lost worker: the other recordings go on.
                outcome = task.failed(error)
            assert outcome is not None
            yield outcome
    finally:
        for future in futures:
            future.cancel()


def _announced(outcomes: Iterable[Outcome]) -> Iterator[Outcome]:
    for outcome in outcomes:
        if outcome.summary is None:
            _log.error("%s: failed: %s", outcome.name, outcome.error)
        elif outcome.status == "skipped":
            _log.info("%s: finished earlier, skipped", outcome.name)
        else:
            _log.info("%s: done, %d frames", outcome.name, outcome.summary.frames)
            for note in outcome.summary.notes:
                _log.warning("%s: %s", outcome.name, note)
        yield outcome


@contextmanager
def _tidied(tasks: list[_Task]) -> Iterator[None]:
    """A worker that is stopped or killed cannot remove what it had begun."""
    try:
        yield
    finally:
        for task in tasks:
            with suppress(OSError):
                discard_unfinished_run(task.folder)
