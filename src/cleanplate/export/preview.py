"""Frames at a size for viewing, with the foreground tinted and outlined."""

import av
import numpy as np

from cleanplate.arrays import Array
from cleanplate.compute import clamp, compiled
from cleanplate.compute.cpu import Cpu
from cleanplate.export.video import BT709_MATRIX, LIMITED_RANGE
from cleanplate.imaging.grid import channel_indices, flat_rows, reduce_frames
from cleanplate.imaging.levels import Levels
from cleanplate.media.colour import convert_colours
from cleanplate.subtract.result import Result

_LONGEST_SIDE = 1280
_INK = (255.0, 45.0, 150.0)
_TINT, _OUTLINE = np.uint8(50), np.uint8(255)


class Preview:
    def __init__(self, shape: tuple[int, ...], levels: Levels) -> None:
        self.factor = -(-max(shape[:2]) // _LONGEST_SIDE)
        self.cells = (-(-shape[0] // self.factor), -(-shape[1] // self.factor))
        self.size = (self.cells[0] + self.cells[0] % 2, self.cells[1] + self.cells[1] % 2)
        """(height, width) of an outlined frame: even, as 4:2:0 video needs."""
        self.levels = levels

    def planes(self, image: Array) -> Array:
        """float32, (channels, *cells), in the working range."""
        cpu = Cpu(1)
        return cpu.get(reduce_frames(cpu, cpu.stack([image]), self.factor, self.levels)[0])

    def covered(self, mask: Array) -> Array:
        """The cells that hold any foreground, so that the smallest subject stays visible."""
        for _ in range(2 if self.factor > 1 else 0):
            source, mask = mask, mask[:: self.factor].copy(order="K")
            for offset in range(1, self.factor):
                lines = source[offset :: self.factor]
                mask[: len(lines)] |= lines
            mask = mask.T
        return mask

    def outlined(self, result: Result, profile: bytes | None = None) -> av.VideoFrame:
        """Given the frame's `profile`, in sRGB."""
        inside = self.covered(result.mask)
        grown = inside.copy()
        grown[1:] |= inside[:-1]
        grown[:-1] |= inside[1:]
        grown[:, 1:] |= inside[:, :-1]
        grown[:, :-1] |= inside[:, 1:]
        ink = grown.view(np.uint8) * _OUTLINE - inside.view(np.uint8) * (_OUTLINE - _TINT)
        height, width = self.size
        if self.size != self.cells:
            ink = np.pad(ink, ((0, height - self.cells[0]), (0, width - self.cells[1])), "edge")
        image = result.frame.image
        if image.dtype != np.uint8 or image.shape[:2] != self.size:
            image = self._reduced(image)
        image = convert_colours(image, profile) if image.shape[-1] == 3 else image
        yuv = np.empty((height * 3 // 2, width), np.uint8)
        luma, chroma = yuv[:height], yuv[height:].reshape(2, height // 2, -1)
        _paint(
            flat_rows(image[None])[0], channel_indices(image[None]), np.ascontiguousarray(ink), luma, chroma
        )
        picture = av.VideoFrame.from_numpy_buffer(yuv, "yuv420p")
        picture.colorspace, picture.color_range = BT709_MATRIX, LIMITED_RANGE
        return picture

    def _reduced(self, image: Array) -> Array:
        planes = self.planes(image)
        pixels = np.empty((*self.size, len(planes)), np.uint8)
        _interleave(planes, channel_indices(image[None]), pixels.reshape(len(pixels), -1))
        return pixels


@compiled
def _interleave(planes: Array, channels: tuple[int, ...], rows: Array) -> None:
    """To 8 bits. A last row or column that `planes` lacks repeats the one before."""
    depth, width = len(channels), planes.shape[2]
    for y in range(len(rows)):
        source, row = min(y, planes.shape[1] - 1), rows[y]
        for x in range(width):
            for c in range(depth):
                row[x * depth + c] = clamp(int(np.int32(planes[c, source, x] + np.float32(0.5))), 256)
        for c in range(depth):
            row[len(row) - depth + c] = row[(width - 1) * depth + c]


@compiled
def _paint(rows: Array, channels: tuple[int, ...], ink: Array, luma: Array, chroma: Array) -> None:
    """Blend in the ink and convert to limited-range BT.709 in one pass."""
    real, depth, (height, width) = np.float32, len(channels), luma.shape
    less_luma = np.empty((2, 2, width), real)  # Blue and red, of an even and an odd row.

    def inked(value: np.uint8, colour: float, share: np.float32) -> np.float32:
        return real(value) + share * (real(colour) - real(value))

    for y in range(height):
        pixels, inks, lumas = rows[y], ink[y], luma[y]
        blue_less_luma, red_less_luma = less_luma[0, y % 2], less_luma[1, y % 2]
        for x in range(width):
            share = real(inks[x]) * real(1 / 255)
            red = inked(pixels[x * depth], _INK[0], share)
            green = inked(pixels[x * depth + depth // 2], _INK[1], share)
            blue = inked(pixels[x * depth + depth - 1], _INK[2], share)
            grey = real(0.2126) * red + real(0.7152) * green + real(0.0722) * blue
            lumas[x] = np.int32(real(16.5) + real(219 / 255) * grey)
            blue_less_luma[x] = blue - grey
            red_less_luma[x] = red - grey
        if y % 2:
            for plane, span in enumerate((1.8556, 1.5748)):
                even, odd = less_luma[plane, 0], less_luma[plane, 1]
                row, scale = chroma[plane, y // 2], real(224 / 255 / span / 4)
                for x in range(width // 2):
                    total = even[2 * x] + even[2 * x + 1] + odd[2 * x] + odd[2 * x + 1]
                    row[x] = np.int32(real(128.5) + scale * total)
