"""How many frames a plate is made from."""

import math

from cleanplate.errors import CleanplateError
from cleanplate.media.recording import Recording
from cleanplate.plate.options import PlateOptions

_SAMPLE_BYTES = 1 << 30
_FEWEST = 10


def sample_size(recording: Recording, options: PlateOptions) -> int:
    """Unless the user gave a number, very large frames are sampled more sparingly."""
    fitting = max(_FEWEST, _SAMPLE_BYTES // (math.prod(recording.shape) * recording.dtype.itemsize))
    return min(recording.count, options.frames or min(options.sample_size, fitting))


def require_two(recording: Recording, count: int) -> None:
    if count < 2:
        raise CleanplateError(f"a plate needs at least 2 frames, and {recording.name} gives only {count}")
