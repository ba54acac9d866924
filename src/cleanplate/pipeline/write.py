"""Jobs with one main output: a plate, masks or a cutout."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cleanplate.errors import CleanplateError
from cleanplate.export.coco import COCO, COCO_POLYGONS
from cleanplate.export.cutout import CUTOUT_FILES, CUTOUT_FOLDER
from cleanplate.export.doubts import plate_doubts
from cleanplate.export.masks import MASK_FILES, MASK_FOLDER, PROBABILITIES
from cleanplate.export.pictures import (
    encode_picture,
    picture_format,
    share_to_bytes,
    stored_type,
)
from cleanplate.export.summary import Summary
from cleanplate.export.tables import MOT, OBJECTS_CSV
from cleanplate.export.targets import File, PictureFolder, Target, publishing
from cleanplate.export.writer import Output, geometry_only
from cleanplate.media import files
from cleanplate.media.files import PathLike
from cleanplate.media.open import Source
from cleanplate.media.recording import Recording
from cleanplate.pipeline.job import Job, unsure_share
from cleanplate.pipeline.produce import Production
from cleanplate.plate.result import Plate


class _Asked(NamedTuple):
    path: Path
    output: Output
    is_folder: bool

    def target(self, recording: Recording) -> Target:
        return PictureFolder(self.path, self.output.files(recording)) if self.is_folder else File(self.path)


def write_plate(
    source: Source,
    output: PathLike,
    *,
    confidence: PathLike | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Summary:
    """Write the plate as .png, .tif or .jpg, and on request its confidence. `settings` are a `Job`'s."""
    job, target, format = Job(**settings), File(output), picture_format(Path(output))
    extra = _confidence_file(confidence, job)
    _, recording = job.open(source)
    with publishing([target, *extra], job.inputs(recording), overwrite):
        plate = job.find_plate(recording)
        target.staged.write_bytes(encode_picture(plate.image, format, job.plate_metadata(plate, recording)))
        for file in extra:
            save_confidence(file.staged, picture_format(file.shown), plate, recording)
    notes = [*recording.notes, *plate.notes, *plate_doubts(unsure_share(plate))]
    if (stored := stored_type(format, recording.dtype)) != recording.dtype:
        notes.append(
            f"{format} cannot hold {recording.dtype}, so the plate is {stored}. A .tif keeps it exact."
        )
    return Summary(
        recording.name,
        tuple(str(file.shown) for file in (target, *extra)),
        recording.count,
        unsure=unsure_share(plate),
        notes=tuple(notes),
    )


def write_masks(
    source: Source,
    output: PathLike,
    *,
    objects: PathLike | None = None,
    mot: PathLike | None = None,
    coco: PathLike | None = None,
    coco_polygons: bool = False,
    probability: PathLike | None = None,
    confidence: PathLike | None = None,
    overwrite: bool = False,
    **settings: Any,
) -> Summary:
    """Write a mask for each frame to a folder, a .mkv or a .tif. `settings` are a `Job`'s."""
    if coco_polygons and coco is None:
        raise CleanplateError("polygons are a form of the COCO file, so name one with --coco")
    outputs = [_by_suffix(output, MASK_FOLDER, MASK_FILES)]
    tables = ((objects, OBJECTS_CSV), (mot, MOT), (coco, COCO_POLYGONS if coco_polygons else COCO))
    outputs += [_Asked(Path(path), kind, is_folder=False) for path, kind in tables if path is not None]
    if probability is not None:
        outputs.append(_by_suffix(probability, PROBABILITIES, {}))
    return _write_frames(source, outputs, confidence, overwrite, Job(**settings))


def write_cutout(source: Source, output: PathLike, *, overwrite: bool = False, **settings: Any) -> Summary:
    """Write the foreground with soft alpha to a folder, a .mov or a .webm. `settings` are a `Job`'s."""
    outputs = [_by_suffix(output, CUTOUT_FOLDER, CUTOUT_FILES)]
    return _write_frames(source, outputs, None, overwrite, Job(**settings))


def save_confidence(path: Path, format: str, plate: Plate, recording: Recording) -> None:
    path.write_bytes(encode_picture(share_to_bytes(plate.confidence), format, geometry_only(recording)))


def _confidence_file(path: PathLike | None, job: Job) -> list[File]:
    if path is None:
        return []
    job.require_confidence()
    picture_format(Path(path))
    return [File(path)]


def _by_suffix(output: PathLike, folder: Output, formats: Mapping[str, Output]) -> _Asked:
    path = Path(output)
    if not path.is_dir():
        if files.suffix(path) in formats:
            return _Asked(path, formats[files.suffix(path)], is_folder=False)
        if files.suffix(path) in files.MEDIA | {".csv", ".json", ".npy", ".zip"}:
            choices = " or ".join(["a folder", *formats])
            raise CleanplateError(f"cannot write {path}: this output is {choices}, not {path.suffix}")
    return _Asked(path, folder, is_folder=True)


def _write_frames(
    source: Source, asked: list[_Asked], confidence: PathLike | None, overwrite: bool, job: Job
) -> Summary:
    extra = _confidence_file(confidence, job)
    recording, learn_from = job.open(source)
    outputs = {it.target(recording): it.output for it in asked}
    targets = [*outputs, *extra]
    with publishing(targets, job.inputs(recording), overwrite):
        plate = job.find_plate(learn_from)
        staged = {target.staged: output for target, output in outputs.items()}
        production = Production(job, recording, plate, staged)
        produced = production.produce()
        for file in extra:
            save_confidence(file.staged, picture_format(file.shown), plate, recording)
    return production.summary(produced, [target.shown for target in targets])
