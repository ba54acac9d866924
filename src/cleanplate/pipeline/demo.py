"""A first run that needs no footage."""

from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import av

from cleanplate.evaluate.scenes import Scene
from cleanplate.export.manifest import input_digest, read_manifest
from cleanplate.export.summary import Summary
from cleanplate.export.targets import STAGED, File, publishing
from cleanplate.export.video import Clock, Encoding, Stream, to_yuv, video_file
from cleanplate.media.files import PathLike
from cleanplate.pipeline.job import Job
from cleanplate.pipeline.run import USUAL_OUTPUTS, Run
from cleanplate.progress import track

SCENE = Scene(width=480, height=360, length=90, crossing=90, shadows=True)
# Without cpu-independent, x264 on AVX-512 gives other pictures from one run to the next.
_H264 = Encoding(
    "mp4", "libx264", "yuv420p", {"preset": "veryfast", "crf": "14", "x264-params": "cpu-independent=1"}
)
_CLOCK = Clock(Fraction(25), step=1, true_times=False)


def demo(
    output: PathLike = "cleanplate-demo",
    *,
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
) -> Summary:
    """Render a street in which one figure stands still for most of the time as scene.mp4, and `run` on it."""
    # Asked once, since the run below replaces the manifest that tells.
    is_own = _is_earlier_scene(path := Path(output, "scene.mp4"))
    video = File(path, lambda _: is_own)
    with publishing([video], [], overwrite):
        _film_scene(video.staged)
        opened = Run(Job(device=device, threads=threads), USUAL_OUTPUTS).open(video.staged)
        opened.recording.name = str(video.shown)
        summary = replace(opened, source=str(video.path)).write(Path(output), overwrite)
    return replace(summary, outputs=(str(video.shown), *summary.outputs))


def _is_earlier_scene(path: Path) -> bool:
    """An earlier demo ran on it, under the name that it had while it was staged."""
    manifest = read_manifest(path.parent)
    return manifest is not None and path.is_file() and manifest.input_digest == input_digest([(STAGED, path)])


def _film_scene(path: Path) -> None:
    """On one thread, since x264's pictures depend on how many it has."""
    stream = Stream((SCENE.height, SCENE.width), _CLOCK, Fraction(1), threads=1, mark="cleanplate's demo")
    with video_file(path, _H264, stream) as append:
        for index, shot in enumerate(track(SCENE.shots(), "Rendering", SCENE.length)):
            picture = av.VideoFrame.from_ndarray(shot.image, "rgb24")
            append((index * _CLOCK.ticks_per_frame, to_yuv(picture, _H264)))
