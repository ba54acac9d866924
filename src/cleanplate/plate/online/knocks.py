"""A live camera that has been turned too far to align."""

from cleanplate.arrays import Array
from cleanplate.compute import Device
from cleanplate.imaging.colour import grey
from cleanplate.imaging.grid import reduce_frames
from cleanplate.plate.background import Background
from cleanplate.register.aligner import Aligner

_SUSPICIOUS = 0.1  # The share of the picture that is foreground.
_LOST, _FOUND = 0.15, 0.5  # Shares of patches.
_FRAMES = 10


class KnockDetector:
    """The plate is lost, and yet the view holds still. A crowd or leaves before the lens would not."""

    def __init__(self) -> None:
        self._new_view: Aligner | None = None
        self._frames = 0

    def knocked(self, device: Device, image: Array, background: Background, foreground: int) -> bool:
        """`foreground` is the frame's number of foreground pixels."""
        if foreground > _SUSPICIOUS * image.shape[0] * image.shape[1]:
            small = grey(
                device.get(
                    reduce_frames(device, device.stack([image]), background.factor, background.levels)
                )[0]
            )
            if background.aligner.match(small).support < _LOST:
                if self._new_view is None or self._new_view.match(small).support < _FOUND:
                    self._new_view, self._frames = Aligner(small), 0
                self._frames += 1
                return self._frames > _FRAMES
        self._new_view = None
        return False
