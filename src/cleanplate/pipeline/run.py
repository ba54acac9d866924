"""The main job: a recording in, a folder of results out."""

import math
import os
from collections.abc import Collection
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cleanplate.compute.threads import result_of
from cleanplate.errors import CleanplateError
from cleanplate.export.coco import COCO, COCO_POLYGONS
from cleanplate.export.manifest import ENTRIES, Manifest, input_digest
from cleanplate.export.masks import MASK_FOLDER, PROBABILITIES
from cleanplate.export.overlay import OVERLAY
from cleanplate.export.pages import thumbnail
from cleanplate.export.pictures import encode_picture, picture_format
from cleanplate.export.report import write_report
from cleanplate.export.run_folder import RunFolder, missing_entries
from cleanplate.export.summary import Summary
from cleanplate.export.tables import MOT, OBJECTS_CSV
from cleanplate.export.targets import publishing
from cleanplate.export.writer import png_files
from cleanplate.media.files import PathLike
from cleanplate.media.open import Source
from cleanplate.media.recording import Recording
from cleanplate.pipeline.job import Job
from cleanplate.pipeline.produce import Production, Spread, cut_into_stretches
from cleanplate.pipeline.write import save_confidence

USUAL_OUTPUTS = ("plate", "masks", "objects", "overlay", "report")
_PER_FRAME = {
    "masks": MASK_FOLDER,
    "probability": PROBABILITIES,
    "objects": OBJECTS_CSV,
    "mot": MOT,
    "coco": COCO,
    "overlay": OVERLAY,
}
_OUTPUTS = ("plate", "confidence", *_PER_FRAME, "coco_polygons", "report")


def run(
    source: Source,
    output: PathLike,
    *,
    outputs: Collection[str] = USUAL_OUTPUTS,
    overwrite: bool = False,
    **settings: Any,
) -> Summary:
    """Fill a folder with the plate, masks, objects, overlay and report. `settings` are a `Job`'s.

    `outputs` may also name "confidence", "probability", "mot", and "coco" or "coco_polygons".
    """
    return Run(Job(**settings), outputs).open(source).write(Path(output), overwrite)


@dataclass(frozen=True)
class Run:
    job: Job
    outputs: Collection[str]

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.outputs).difference(_OUTPUTS)):
            raise CleanplateError(f"unknown output {unknown[0]!r}; choose from {', '.join(_OUTPUTS)}")
        if not self.outputs:
            raise CleanplateError("every output is switched off, so there is nothing to write")
        if "confidence" in self.outputs:
            self.job.require_confidence()

    def described(self) -> dict[str, Any]:
        return self.job.described() | {
            "outputs": ", ".join(name for name in _OUTPUTS if name in self.outputs)
        }

    def open(self, source: Source) -> OpenRun:
        path = str(Path(source).resolve()) if isinstance(source, str | os.PathLike) else ""
        return OpenRun(self, path, *self.job.open(source))


@dataclass(frozen=True)
class OpenRun:
    run: Run
    source: str
    recording: Recording
    learn_from: Recording

    def input_digest(self) -> str:
        return input_digest((path.name, path) for path in self.recording.paths)

    def missing(self, output: Path, earlier: Manifest) -> list[str]:
        return missing_entries(output, earlier, png_files(self.recording))

    def stretches(self, seconds: float | None) -> list[range]:
        recording = self.recording
        if seconds is None or not recording.frame_rate:
            return [recording.indices]
        frames = math.ceil(seconds * recording.frame_rate / recording.indices.step)
        return cut_into_stretches(recording.indices, frames)

    def write(
        self, output: Path, overwrite: bool, executor: Executor | None = None, split: float | None = None
    ) -> Summary:
        """With an executor, its workers estimate the plate, and then take `split` seconds each."""
        wanted = {"coco" if name == "coco_polygons" else name for name in self.run.outputs}
        if "plate" in wanted and self.recording.dtype.kind == "f":
            wanted.add("exact_plate")
        folder = RunFolder(
            output, (ENTRIES[name] for name in ENTRIES if name in wanted), png_files(self.recording)
        )
        with publishing([folder], self.run.job.inputs(self.recording), overwrite):
            manifest = self._stage(folder, executor, split)
            folder.stage_manifest(manifest)
        return manifest.summary

    def complete(
        self, output: Path, earlier: Manifest, executor: Executor | None = None, split: float | None = None
    ) -> None:
        """Write what is missing from the finished results of this same run, and touch nothing else."""
        folder = RunFolder(
            output, self.missing(output, earlier), png_files(self.recording), only_missing=True
        )
        with publishing([folder], self.run.job.inputs(self.recording), overwrite=False):
            self._stage(folder, executor, split, earlier.summary)
            folder.stage_manifest(earlier)

    def _stage(
        self,
        folder: RunFolder,
        executor: Executor | None,
        split: float | None,
        summary: Summary | None = None,
    ) -> Manifest:
        job, recording = self.run.job, self.recording
        staged = {
            name: folder.entries[entry].staged for name, entry in ENTRIES.items() if entry in folder.entries
        }
        digest, settings = self.input_digest(), self.run.described()
        find_plate = partial(job.find_plate, self.learn_from)
        plate = result_of(executor.submit(find_plate)) if executor else find_plate()
        kinds = _PER_FRAME | ({"coco": COCO_POLYGONS} if "coco_polygons" in self.run.outputs else {})
        per_frame = {staged[name]: kind for name, kind in kinds.items() if name in staged}
        activity = None
        if summary is None or per_frame or "report" in staged:
            production = Production(job, recording, plate, per_frame, gather_activity="report" in staged)
            spread = (
                None if executor is None else Spread(executor, self.stretches(split), folder.staged.parent)
            )
            produced = production.produce(spread)
            activity = produced.activity
            summary = summary or production.summary(
                produced, [folder.shown / name for name in folder.entries]
            )

        metadata = job.plate_metadata(plate, self.learn_from)
        for name in {"plate", "exact_plate"}.intersection(staged):
            staged[name].write_bytes(
                encode_picture(plate.image, picture_format(Path(ENTRIES[name])), metadata)
            )
        if "confidence" in staged:
            save_confidence(staged["confidence"], "PNG", plate, recording)
        if activity:
            shown = {
                "input": recording.name,
                **settings,
                "device": job.device,
                "version": version("cleanplate"),
            }
            write_report(staged["report"], recording, plate, activity, summary, shown)
        return Manifest(self.source, digest, settings, {}, summary, thumbnail(plate.image, metadata))
