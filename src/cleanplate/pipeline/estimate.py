"""A recording in, a plate out."""

from dataclasses import replace
from typing import Any

import numpy as np

from cleanplate.compute import open_device
from cleanplate.media.open import Source, open_recording
from cleanplate.plate.baselines import baseline_plate
from cleanplate.plate.estimate.search import search_for_plate
from cleanplate.plate.options import Method, PlateOptions
from cleanplate.plate.result import Plate
from cleanplate.plate.sampling import require_two, sample_size


def estimate_plate(
    source: Source,
    method: Method = "auto",
    device: str = "auto",
    *,
    threads: int | None = None,
    **options: Any,
) -> Plate:
    """Recover the empty scene from a video, stills or an array of frames.

    `options` are the fields of `PlateOptions`. `device` is "auto", "cpu" or "cuda", and `threads` caps the
    cores used.
    """
    settings = PlateOptions(method, **options)
    recording = open_recording(source, threads=threads)
    require_two(recording, recording.count)
    count = sample_size(recording, settings)
    processor = open_device(device, threads)
    plate = (search_for_plate if method == "auto" else baseline_plate)(processor, recording, settings, count)
    if isinstance(source, np.ndarray) and source.dtype.kind == "f":
        return replace(plate, image=plate.image.astype(source.dtype, copy=False))
    return plate
