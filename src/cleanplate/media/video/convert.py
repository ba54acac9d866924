"""From a decoder's frames to upright RGB or grey arrays."""

from fractions import Fraction
from typing import Any, NamedTuple

import av
import numpy as np
from av.video import VideoFrame, VideoStream
from av.video.reformatter import Colorspace, VideoReformatter

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.media.colour import (
    BT709,
    BT2020_PRIMARIES,
    GAMUTS,
    HLG,
    PQ,
    CodePoints,
    code_points,
    profile_of_code_points,
)
from cleanplate.media.limits import check_frame_size
from cleanplate.media.orientation import SIDEWAYS, turn_upright, upright_shape
from cleanplate.media.recording import Metadata
from cleanplate.media.video.container import fraction

# By the signs of the display matrix's upper left four.
_ORIENTATIONS: dict[tuple[int, ...], int] = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
# The AVColorSpace values that swscale converts: BT.709, unspecified, FCC, two BT.601s, 240M and BT.2020.
_KNOWN_MATRICES = (1, 2, 4, 5, 6, 7, 9)
_BT2020_MATRICES = (9, 10)


class Layout(NamedTuple):
    """How a video's frames are stored, as its first one shows."""

    width: int
    height: int
    grey: bool
    deep: bool
    interlaced: bool
    orientation: int
    colour: CodePoints | None
    icc_profile: bytes | None
    stored_aspect: Fraction

    @property
    def hdr(self) -> bool:
        return not self.grey and self.colour is not None and self.colour.transfer in (PQ, HLG)

    @property
    def shape(self) -> tuple[int, ...]:
        size = upright_shape((self.height, self.width), self.orientation)
        return size if self.grey else (*size, 3)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.uint16 if self.deep or self.hdr else np.uint8)

    @property
    def pixel_aspect(self) -> Fraction:
        return 1 / self.stored_aspect if self.orientation in SIDEWAYS else self.stored_aspect

    def metadata(self) -> Metadata:
        if self.icc_profile:
            return Metadata(self.icc_profile, pixel_aspect=self.pixel_aspect)
        # Tone mapping leaves BT.709, which is what a picture without a profile is taken for.
        if self.colour is None or self.colour == BT709 or self.hdr:
            return Metadata(pixel_aspect=self.pixel_aspect)
        return Metadata(
            profile_of_code_points(self.colour, grey=self.grey), None, self.pixel_aspect, self.colour
        )


def layout_of(frame: VideoFrame, stream: VideoStream, name: object) -> Layout:
    check_frame_size(frame.width, frame.height, name)
    components = frame.format.components
    if frame.format.has_palette:
        colours = np.frombuffer(bytes(frame.planes[1]), np.uint8).reshape(-1, 4)[:, :3]
        grey = bool((colours == colours[:, :1]).all())
    else:
        grey = len(components) < 3
    orientation = 1
    if (side_data := frame.side_data.get("DISPLAYMATRIX")) is not None:
        matrix = np.frombuffer(bytes(side_data), np.int32)[[0, 1, 3, 4]].astype(float)
        orientation = _ORIENTATIONS.get(
            tuple(np.sign(matrix) * (np.abs(matrix) > np.abs(matrix).max() / 2)), 1
        )
    profile = frame.side_data.get("ICC_PROFILE")
    # A mosaic has one sample to a pixel, whose bits FFmpeg shares out among the three colours.
    samples = 1 if frame.format.is_bayer else len(components)
    # Encoders often tag only the matrix, and players then take the primaries that go with it.
    is_wide = frame.color_primaries not in GAMUTS and frame.colorspace in _BT2020_MATRICES
    return Layout(
        width=frame.width,
        height=frame.height,
        grey=grey,
        deep=sum(part.bits for part in components) > 8 * samples,
        interlaced=frame.interlaced_frame and min(frame.width, frame.height) >= 8,
        orientation=orientation,
        colour=code_points(BT2020_PRIMARIES if is_wide else frame.color_primaries, frame.color_trc),
        icc_profile=None if profile is None else bytes(profile),
        stored_aspect=fraction(stream.sample_aspect_ratio or stream.cctx.sample_aspect_ratio) or Fraction(1),
    )


class Converter:
    """For one thread. Setting up swscale costs more than a frame, so it is kept."""

    def __init__(self, layout: Layout, name: object) -> None:
        self._layout, self._name = layout, name
        self._format = (("rgb24", "rgb48le"), ("gray", "gray16le"))[layout.grey][layout.dtype == np.uint16]
        self._reformatter = VideoReformatter()

    def __call__(self, frame: VideoFrame) -> Array:
        layout = self._layout
        if layout.grey and frame.format.has_palette:
            # swscale would go by way of limited-range YUV, and lose levels.
            indices, palette = frame.to_ndarray()
            frame = VideoFrame.from_ndarray(palette[:, 1][indices], "gray")
        odd_matrix = not frame.format.is_rgb and frame.colorspace not in _KNOWN_MATRICES
        try:
            picture = self._reformatter.reformat(
                frame,
                layout.width,
                layout.height,
                self._format,
                src_colorspace=Colorspace.DEFAULT if odd_matrix else None,
                threads=1,
            )
        except av.FFmpegError:
            raise CleanplateError(
                f"{self._name} has a pixel format, {frame.format.name}, that cannot be read"
            ) from None
        # With nothing to convert, the pixels are still the decoder's, which predicts other frames from them.
        image = np.array(picture.to_ndarray(), order="C", copy=picture is frame or None)
        if layout.colour and layout.hdr:
            from cleanplate.media.hdr import tone_map

            tone_map(image, layout.colour)
        return turn_upright(image, layout.orientation)
