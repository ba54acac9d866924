"""What plate estimation gives."""

import io
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from cleanplate.arrays import Array
from cleanplate.imaging.levels import WHITE
from cleanplate.imaging.thumbnails import Thumbnails

if TYPE_CHECKING:
    from cleanplate.plate.background import Registration

UNSURE_BELOW = 0.5


@dataclass(frozen=True, eq=False)
class Plate:
    image: Array = field(repr=False)
    """The empty scene, with the size, channels and dtype of a frame."""
    confidence: Array = field(repr=False)
    """float32, (height, width), 0 to 1: low where few frames support the choice or two candidates tie."""
    method: str
    reference: int
    """Source index of a frame whose camera position the plate has."""
    thumbnails: Thumbnails = field(repr=False)
    """The evenly spread sample of frames."""
    notes: tuple[str, ...] = ()
    """Doubts, in plain words."""
    registration: Registration | None = field(default=None, repr=False)
    """Where the camera was for each of the thumbnails, if the method found that out."""

    @property
    def unsure(self) -> float:
        """The share of pixels whose confidence is below one half."""
        return np.count_nonzero(self.confidence < UNSURE_BELOW) / self.confidence.size

    def _repr_png_(self) -> bytes:
        from PIL import Image

        black, gain = self.thumbnails.levels
        shown = np.clip(np.rint((self.image.astype(np.float32) - black) * gain), 0, WHITE).astype(np.uint8)
        file = io.BytesIO()
        Image.fromarray(shown).save(file, "PNG")
        return file.getvalue()
