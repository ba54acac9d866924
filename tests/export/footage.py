"""Small generated inputs, and readers for what cleanplate writes."""

import hashlib
import os
import subprocess
import sys
import time
from fractions import Fraction
from functools import cache

import av
import numpy as np
from PIL import Image

import cleanplate
from cleanplate.evaluate.scenes import Scene

SCENE = Scene(160, 120, length=12, walkers=2, still=0, crossing=20, figure_height=0.45)
COMMAND = (sys.executable, "-m", "cleanplate.cli")


@cache
def frames():
    return SCENE.render()[0]


@cache
def results():
    return list(cleanplate.segment(frames(), SCENE.plate))


def write_video(path, images=None, *, rate=25, times=None, aspect=None):
    """Lossless in a .mkv or .nut, and H.264 otherwise."""
    images = frames() if images is None else images
    lossless = path.suffix in (".mkv", ".nut")
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1" if lossless else "libx264", rate)
        stream.cctx.height, stream.cctx.width = images[0].shape[:2]
        stream.cctx.pix_fmt = "bgr0" if lossless else "yuv420p"
        if not lossless:
            stream.cctx.options = {"preset": "ultrafast", "crf": "12", "g": "10"}
        if aspect:
            stream.cctx.sample_aspect_ratio = aspect
        if times is not None:
            stream.cctx.time_base = Fraction(1, 1000)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(image, "rgb24")
            if times is not None:
                frame.pts, frame.time_base = round(1000 * times[index]), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def write_long_video(path, repeats=150):
    """Long enough to be interrupted."""
    return write_video(path, [*frames()] * repeats)


def write_stills(folder, suffix=".png", **options):
    folder.mkdir(parents=True)
    for index, image in enumerate(frames()):
        Image.fromarray(image).save(folder / f"shot{index}{suffix}", **options)
    return folder


def read_video(path, format="rgb24"):
    """Times and pictures."""
    with av.open(str(path)) as container:
        stream, packets = container.streams.video[0], container.demux(video=0)
        if path.suffix == ".webm":  # FFmpeg's own decoder ignores alpha.
            decoder = av.CodecContext.create("libvpx-vp9", "r")
            decoded = [frame for packet in packets for frame in decoder.decode(packet)]
        else:
            decoded = [frame for packet in packets for frame in packet.decode()]
        times = [float(frame.pts * stream.time_base) for frame in decoded]
        return times, np.stack([frame.to_ndarray(format=format) for frame in decoded])


def read_grey(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("L"))


def read_masks(folder):
    return np.stack([read_grey(path) for path in sorted(folder.iterdir())])


def listing(folder):
    return sorted(path.name for path in folder.iterdir())


def snapshot(folder):
    """Everything under a folder, hidden or not."""
    return {
        str(path.relative_to(folder)): path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
    }


def start(*arguments, **options):
    return subprocess.Popen([*COMMAND, *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options)


def wait_until(condition):
    """The limit only keeps a broken test from hanging."""
    for _ in range(30_000):
        if found := condition():
            return found
        time.sleep(0.01)
    raise AssertionError("it never happened")


def has_staged_masks(folder):
    return any(".partial" in root and "000003.png" in names for root, _, names in os.walk(folder))
