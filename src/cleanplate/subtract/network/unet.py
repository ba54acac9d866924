"""The network's shape, in terms of a few operations. Kernels supply them here, and PyTorch in training."""

from typing import Protocol

SUBJECT, SHADOW, CLASSES = range(3)
"""The planes of its logits."""
_STEM = 24
_WIDTHS = (16, 24, 40, 56, 64)  # Channels at a half of the cells' resolution, at a quarter, and so on.


class Operations[Maps](Protocol):
    def convolve(self, name: str, maps: Maps, channels: int, size: int, rectify: bool = True) -> Maps:
        """With zeros around the maps."""

    def pool(self, maps: Maps) -> Maps:
        """The greatest of each 2×2."""

    def add(self, maps: Maps, other: Maps) -> Maps:
        """`other` may have half the resolution."""


def unet[Maps](run: Operations[Maps], features: Maps) -> Maps:
    """From folded features to folded logits: each place holds 2×2 cells, in four channels for each plane."""
    stem = run.convolve("stem", features, _STEM, 1)
    skips = [run.convolve("down0", stem, _WIDTHS[0], 3)]
    for level, width in enumerate(_WIDTHS[1:], 1):
        skips.append(run.convolve(f"down{level}", run.pool(skips[-1]), width, 3))
    maps, finer = skips.pop(), zip([stem, *skips], (_STEM, *_WIDTHS), strict=False)
    for level, (skip, width) in reversed(list(enumerate(finer))):
        maps = run.convolve(f"up{level}", maps, _WIDTHS[level], 3)
        maps = run.add(skip, run.convolve(f"link{level}", maps, width, 1, rectify=False))
    return run.convolve("logits", run.convolve("head", maps, _WIDTHS[0], 1), 4 * CLASSES, 1, rectify=False)
