"""The settings that every whole job shares, and the plate that they lead to."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from cleanplate.compute import open_device
from cleanplate.errors import CleanplateError
from cleanplate.media.files import PathLike, check_file
from cleanplate.media.open import Position, Source, open_recording
from cleanplate.media.recording import Metadata, Recording
from cleanplate.pipeline.estimate import estimate_plate
from cleanplate.plate.adopt import GIVEN, adopt_plate
from cleanplate.plate.given import PlateSource
from cleanplate.plate.options import PlateOptions
from cleanplate.plate.result import Plate
from cleanplate.subtract.options import MaskOptions


@dataclass(frozen=True, eq=False)
class Job:
    start: Position | None = None
    end: Position | None = None
    every: int = 1
    fps: float | None = None
    plate: PlateSource | None = None
    """Use this plate, and estimate none."""
    plate_start: Position | None = None
    """With `plate_end`, the range to learn the plate from. If both are left out, `start` to `end`."""
    plate_end: Position | None = None
    plate_options: PlateOptions = field(default_factory=PlateOptions)
    mask_options: MaskOptions = field(default_factory=MaskOptions)
    device: str = "auto"
    threads: int | None = None
    position: int | None = None
    """With `channel` and `slice`, which of a microscope's recordings to read from a TIFF."""
    channel: int | None = None
    slice: int | None = None

    def __post_init__(self) -> None:
        estimating = self._has_plate_range or _described(self.plate_options) != _described(PlateOptions())
        if self.plate is not None and estimating:
            raise CleanplateError("a plate was given, so the options for estimating one do not apply")

    def open(self, source: Source) -> tuple[Recording, Recording]:
        """The frames to segment, and the frames to learn the plate from."""
        whole = open_recording(
            source,
            fps=self.fps,
            threads=self.threads,
            position=self.position,
            channel=self.channel,
            slice=self.slice,
        )
        selected = open_recording(whole, start=self.start, end=self.end, every=self.every)
        if not self._has_plate_range:
            return selected, selected
        return selected, open_recording(whole, start=self.plate_start, end=self.plate_end, every=self.every)

    def inputs(self, recording: Recording) -> list[Path]:
        """Every file that the job reads."""
        hints = (*self.plate_options.keep.values(), *self.plate_options.remove.values())
        others = [Path(it) for it in (self.plate, self.mask_options.roi, *hints) if _is_path(it)]
        for path in others:
            check_file(path)
        return [*recording.paths, *others]

    def find_plate(self, learn_from: Recording) -> Plate:
        if isinstance(self.plate, Plate):
            return self.plate
        if self.plate is not None:
            return adopt_plate(self.plate, learn_from, open_device(self.device, self.threads))
        return estimate_plate(
            learn_from, device=self.device, threads=self.threads, **vars(self.plate_options)
        )

    def plate_metadata(self, plate: Plate, learn_from: Recording) -> Metadata:
        from_elsewhere = self.plate is not None and plate.reference not in learn_from.indices
        return learn_from.metadata(None if from_elsewhere else plate.reference)

    def require_confidence(self) -> None:
        if self.plate is not None and not isinstance(self.plate, Plate):
            raise CleanplateError("a plate that is given as a picture has no confidence to write")

    def with_absolute_paths(self) -> Job:
        """For workers, whose working directory is another."""

        def absolute(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {index: absolute(hint) for index, hint in value.items()}
            return Path(value).absolute() if _is_path(value) else value

        plate, masks = self.plate_options, self.mask_options
        return replace(
            self,
            plate=absolute(self.plate),
            plate_options=replace(plate, keep=absolute(plate.keep), remove=absolute(plate.remove)),
            mask_options=replace(masks, roi=absolute(masks.roi)),
        )

    def described(self) -> dict[str, Any]:
        """Everything that decides the results, as plain values. Pictures are named with a digest."""
        return dict(_flattened(self))

    @property
    def _has_plate_range(self) -> bool:
        return self.plate_start is not None or self.plate_end is not None


def unsure_share(plate: Plate) -> float | None:
    return None if plate.method == GIVEN else plate.unsure


def _is_path(value: object) -> TypeGuard[PathLike]:
    return isinstance(value, str | os.PathLike)


def _described(options: PlateOptions | MaskOptions) -> dict[str, Any]:
    return {
        name: _picture(value) if name in ("roi", "keep", "remove") else _plain(value)
        for name, value in vars(options).items()
    }


def _flattened(job: Job) -> Iterator[tuple[str, Any]]:
    for name in (it.name for it in fields(job) if it.name not in ("device", "threads")):
        value = getattr(job, name)
        if isinstance(value, PlateOptions | MaskOptions):
            yield from ((f"{name.removesuffix('_options')}.{k}", v) for k, v in _described(value).items())
        else:
            yield name, _picture(value) if name == "plate" else _plain(value)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _picture(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, Mapping):
        return "; ".join(f"frame {index}: {_picture(value[index])}" for index in sorted(value)) or None
    if isinstance(value, tuple | list):
        return ",".join(map(str, value))
    if _is_path(value):
        check_file(Path(value))
        name, content = Path(value).name, Path(value).read_bytes()
    else:
        name, content = "array", np.asarray(value.image if isinstance(value, Plate) else value).tobytes()
    return f"{name} ({hashlib.sha256(content).hexdigest()[:12]})"
