"""A recording and its plate in, a result for every frame out."""

from collections.abc import Generator
from contextlib import closing
from typing import Any
from weakref import WeakKeyDictionary

from cleanplate.compute import Device, open_device
from cleanplate.errors import CleanplateError
from cleanplate.media.open import Source, open_recording
from cleanplate.media.recording import Recording
from cleanplate.pipeline.estimate import estimate_plate
from cleanplate.plate.adopt import adopt_plate
from cleanplate.plate.background import Background, learn_background
from cleanplate.plate.given import PlateSource
from cleanplate.plate.result import Plate
from cleanplate.progress import track
from cleanplate.subtract.absorption import Absorption
from cleanplate.subtract.automatic import AutomaticSegmenter
from cleanplate.subtract.options import MaskOptions
from cleanplate.subtract.paper import PaperSegmenter
from cleanplate.subtract.result import Result
from cleanplate.subtract.roi import region_mask
from cleanplate.subtract.scale import scaled_to_subjects
from cleanplate.subtract.segmenter import Segmenter
from cleanplate.subtract.sequence import segment_frames

_backgrounds: WeakKeyDictionary[Plate, Background] = WeakKeyDictionary()


def segment(
    source: Source,
    plate: PlateSource | None = None,
    *,
    device: str = "auto",
    threads: int | None = None,
    **options: Any,
) -> Generator[Result]:
    """Cut everything that is not the plate out of every frame, lazily and in order.

    `plate` is a `Plate`, an image or an image file; left out, it is estimated. `options` are the fields
    of `MaskOptions`. Arguments are checked at once, and frames are read as results are asked for.
    """
    settings, recording = MaskOptions(**options), open_recording(source, threads=threads)
    roi = region_mask(settings.roi, recording.shape)
    if settings.absorb_after and next(recording.sample(1)).frame.time is None:
        raise CleanplateError(f"absorb_after is in seconds, and {recording.name} has no times: give its fps")
    processor = open_device(device, threads)
    if plate is None:
        plate = estimate_plate(recording, device=device, threads=threads)
    kind = recording.shape, recording.dtype
    if not isinstance(plate, Plate) or (plate.image.shape, plate.image.dtype) != kind:
        plate = adopt_plate(plate, recording, processor)

    segmenter: Segmenter[Any]
    if settings.thresholds:
        segmenter = PaperSegmenter(processor, plate.image, plate.thumbnails.levels, settings, roi)
    else:
        if plate not in _backgrounds:
            learned = learn_background(processor, plate.image, plate.thumbnails, plate.registration)
            _backgrounds[plate] = scaled_to_subjects(learned, plate.thumbnails, processor.threads)
        background, after = _backgrounds[plate], settings.absorb_after
        absorption = Absorption(processor, background, after) if after else None
        segmenter = AutomaticSegmenter(processor, background, settings, roi, absorption)
    return _results(processor, recording, segmenter, in_order=bool(settings.absorb_after))


def _results(
    device: Device, recording: Recording, segmenter: Segmenter[Any], in_order: bool
) -> Generator[Result]:
    with (
        closing(recording.frames()) as frames,
        closing(segment_frames(device, segmenter, frames, recording.shape, in_order)) as results,
    ):
        yield from track(results, "Masks", recording.count)
