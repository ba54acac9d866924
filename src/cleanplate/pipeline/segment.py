"""A recording and its plate in, a result for every frame out."""

from collections.abc import Generator
from contextlib import closing
from itertools import chain, islice
from typing import Any
from weakref import WeakKeyDictionary

from cleanplate.compute import Device, open_device
from cleanplate.errors import CleanplateError
from cleanplate.media.open import Source, open_recording
from cleanplate.media.recording import Recording
from cleanplate.pipeline.estimate import estimate_plate
from cleanplate.plate.adopt import adopt_plate
from cleanplate.plate.background import learn_background
from cleanplate.plate.given import PlateSource
from cleanplate.plate.result import Plate
from cleanplate.progress import track
from cleanplate.subtract.absorption import Absorption
from cleanplate.subtract.automatic import AutomaticSegmenter
from cleanplate.subtract.model import Model
from cleanplate.subtract.options import MaskOptions
from cleanplate.subtract.paper import PaperSegmenter
from cleanplate.subtract.result import Result
from cleanplate.subtract.roi import region_mask
from cleanplate.subtract.segmenter import Segmenter

_LARGEST_BATCH = 64
# The most that any method needs, at full size and on the working grid.
_BYTES_PER_PIXEL, _BYTES_PER_FRAME = 70, 40e6
_models: WeakKeyDictionary[Plate, Model] = WeakKeyDictionary()


def segment(
    source: Source,
    plate: PlateSource | None = None,
    *,
    device: str = "auto",
    threads: int | None = None,
    **options: Any,
) -> Generator[Result, None, None]:
    """Cut everything that is not the plate out of every frame, lazily and in order.

    `plate` is a `Plate`, an image or an image file; left out, it is estimated. `options` are the fields
    of `MaskOptions`. Arguments are checked at once, and frames are read as results are asked for.
    """
    settings, recording = MaskOptions(**options), open_recording(source, threads=threads)
    roi = region_mask(settings.roi, recording.shape)
    if settings.absorb_after and next(recording.sample(1)).frame.time is None:
        raise CleanplateError(f"absorb_after is in seconds, and {recording.name} has no times: give its fps")
    processor = open_device(device, threads, pixels=recording.count * recording.shape[0] * recording.shape[1])
    if plate is None:
        plate = estimate_plate(recording, device=device, threads=threads)
    kind = recording.shape, recording.dtype
    if not isinstance(plate, Plate) or (plate.image.shape, plate.image.dtype) != kind:
        plate = adopt_plate(plate, recording, processor)

    segmenter: Segmenter
    if settings.thresholds:
        segmenter = PaperSegmenter(processor, plate.image, plate.thumbnails.levels, settings, roi)
    else:
        if plate not in _models:
            _models[plate] = Model.of(
                *learn_background(processor, plate.image, plate.thumbnails, plate.registration)
            )
        model = _models[plate]
        absorption = (
            Absorption(processor, model.background, settings.absorb_after) if settings.absorb_after else None
        )
        segmenter = AutomaticSegmenter(processor, model, settings, roi, absorption)
    return _results(processor, recording, segmenter, in_order=bool(settings.absorb_after))


def _results(
    device: Device, recording: Recording, segmenter: Segmenter, in_order: bool
) -> Generator[Result, None, None]:
    pixels = recording.shape[0] * recording.shape[1]
    room = device.free_bytes() / (device.threads * (_BYTES_PER_PIXEL * pixels + _BYTES_PER_FRAME))
    size = int(max(1, min(device.batch_size(recording.shape), room, _LARGEST_BATCH)))
    with closing(recording.frames()) as frames:
        batches = iter(lambda: list(islice(frames, size)), [])
        done = (segmenter(device, batch) for batch in batches) if in_order else device.map(segmenter, batches)
        with closing(done):
            yield from track(chain.from_iterable(done), "Masks", recording.count)
