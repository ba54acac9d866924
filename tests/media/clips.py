"""Small generated recordings, in the forms that cameras and editors save."""

from fractions import Fraction

import av
import numpy as np
from av.video.reformatter import ColorRange

from cleanplate.media.open import open_recording

H264 = {"codec": "libx264", "options": {"crf": "12", "x264-params": "keyint=10:b-adapt=0:scenecut=0"}}
LOSSLESS = {"codec": "ffv1", "pix_fmt": "bgr0"}


def film(length=30, height=48, width=64):
    """Smooth colours, with no symmetry, and a bright block that is somewhere else in each frame."""
    y, x = np.mgrid[:height, :width] / np.array([height, width])[:, None, None]
    scene = np.stack([40 + 140 * x, 170 - 110 * y, 60 + 70 * x * y], axis=-1)
    frames = np.repeat(scene[None], length, axis=0)
    for index, frame in enumerate(frames):
        top, left = 8 * (index // 7) % (height - 8), 8 * (index % 7)
        frame[top : top + 8, left : left + 8] += 70
    return frames.round().astype(np.uint8)


def write_video(
    path, frames, codec="libx264", *, pix_fmt="yuv420p", options=None, rate=25, stamps=None, tick=None,
    format=None, container_options=None, prepare=None, tags=None, matrix=None, full_range=False,
):  # fmt: skip
    """`frames` are RGB or grey arrays, or VideoFrames. `prepare` gets the container and the stream."""
    options = dict(options or {})
    if codec == "libx264":
        options["x264opts"] = "cpu-independent=1"  # Or, on AVX-512, the file differs from run to run.
    with av.open(f"file:{path}", "w", format=format, container_options=container_options or {}) as container:
        stream = container.add_stream(codec, rate=rate, options=options)
        frames = [frame if isinstance(frame, av.VideoFrame) else _video_frame(frame) for frame in frames]
        stream.cctx.width, stream.cctx.height = frames[0].width, frames[0].height
        stream.cctx.pix_fmt = pix_fmt
        stream.cctx.thread_count = 1
        stream.cctx.time_base = tick = tick or 1 / Fraction(rate)
        for name, value in (tags or {}).items():
            setattr(stream.cctx, name, value)
        if prepare:
            prepare(container, stream)
        for index, frame in enumerate(frames):
            if frame.format.name != pix_fmt and pix_fmt.startswith("yuv"):
                levels = ColorRange.JPEG if full_range or "yuvj" in pix_fmt else ColorRange.MPEG
                frame = frame.reformat(
                    format=pix_fmt, dst_colorspace=matrix or "itu601", dst_color_range=levels
                )
            frame.pts, frame.time_base = index if stamps is None else stamps[index], tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _video_frame(image):
    formats = (("gray", "gray16le"), ("rgb24", "rgb48le"))
    return av.VideoFrame.from_ndarray(
        np.ascontiguousarray(image), formats[image.ndim == 3][image.itemsize == 2]
    )


def packets_of(path):
    """(position, size) of each video packet."""
    with av.open(f"file:{path}") as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def images(source, **options):
    return np.stack([frame.image for frame in open_recording(source, **options).frames()])


def times(source, **options):
    return [frame.time for frame in open_recording(source, **options).frames()]


def assert_like(found, twin, tolerance=3.0):
    """Each frame is near its twin, and nearer to it than to any other."""
    assert found.shape == twin.shape
    found, twin = (frames.reshape(len(frames), -1).astype(float) for frames in (found, twin))
    assert np.abs(found - twin).mean(axis=1).max() <= tolerance
    nearest = [np.square(frame - twin).sum(axis=1).argmin() for frame in found]
    assert nearest == list(range(len(twin)))
