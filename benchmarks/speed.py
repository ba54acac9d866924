"""Speed beside OpenCV and NumPy, and peak memory, as Markdown tables. It needs Linux.

python benchmarks/speed.py [SECTION...] [--keep FOLDER]
"""

import argparse
import copy
import os
import resource
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import tifffile
from clips import RATE, encode, long_clip
from common import drain, frames_of, seconds, street
from PIL import Image

import cleanplate

CLEANPLATE = [Path(sys.executable).with_name("cleanplate")]
PEER = [sys.executable, Path(__file__).with_name("peers.py")]


class Process(NamedTuple):
    seconds: float
    megabytes: float
    cpu_seconds: float


def process(program, *arguments, limit=None, **environment):
    """Run in a fresh folder. A child of ours would inherit our peak memory, so a small parent measures it."""
    parent = (
        "import os, subprocess, sys, time; start = time.perf_counter()\n"
        "_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)\n"
        "print(time.perf_counter() - start, used.ru_maxrss / 1024, used.ru_utime + used.ru_stime)\n"
        "sys.exit(status != 0)"
    )
    cap = limit and (lambda: resource.setrlimit(resource.RLIMIT_DATA, (limit, limit)))
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", parent, *map(str, [*program, *arguments])]
        printed = subprocess.check_output(command, cwd=folder, env=os.environ | environment, preexec_fn=cap)
    return Process(*map(float, printed.split()))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def table(*headings):
    print()
    row(*headings)
    row(*["---"] * len(headings))


def apply_all(subtractor, frames):
    drain(map(subtractor.apply, frames))


def segment(folder):
    table("`segment`", "foreground", "frames/s", "MOG2", "ratio", "ratio with learning", "target")
    sizes = [
        (320, 240, 400, 1),
        (640, 480, 200, ""),
        (1280, 720, 300, 2),
        (1920, 1080, 120, 2),
        (3840, 2160, 80, 2),
    ]
    cases = [(f"{w}×{h}", street(w, h, 40), count, target) for w, h, count, target in sizes]
    for name, change in (("shaking", {"shake": 0.01}), ("water", {"water": 0.5}), ("crowd", {"walkers": 30})):
        cases.append((f"1920×1080, {name}", street(1920, 1080, 40, **change), 200, ""))
    for label, scene, count, target in cases:
        segment_row(label, scene, count, target)
    segment_row("640×480, the paper's thresholds", street(640, 480, 40), 200, "1/3", ta=14)


def segment_row(label, scene, count, target, **options):
    plate, frames = cleanplate.estimate_plate(frames_of(scene)), list(islice(cycle(frames_of(scene)), count))
    share = np.mean([result.mask.mean() for result in cleanplate.segment(frames_of(scene), plate, **options)])
    ours, learning, theirs = seconds(
        lambda: drain(cleanplate.segment(frames, plate, device="cpu", **options)),
        lambda: drain(cleanplate.segment(frames, copy.copy(plate), device="cpu", **options)),
        lambda: apply_all(cv2.createBackgroundSubtractorMOG2(), frames),
    )
    rates = f"{count / ours:.0f}", f"{count / theirs:.0f}"
    row(label, f"{share:.0%}", *rates, f"{theirs / ours:.2f}", f"{theirs / learning:.2f}", target)


def lbp(folder):
    table("`lbp`, 10 frames", "ms", "`np.median`", "times as long", "target")
    for size in ((320, 240), (1920, 1080)):
        frames = frames_of(street(*size, 10, crossing=10))
        jobs = (
            lambda f=frames: cleanplate.estimate_plate(f, "lbp", "cpu"),
            lambda f=frames: np.median(f, axis=0),
        )
        jobs[0]()
        ours, theirs = seconds(*jobs, repeats=5)
        row(
            "{}×{}".format(*size),
            f"{1000 * ours:.0f}",
            f"{1000 * theirs:.0f}",
            f"{ours / theirs:.2f}",
            "3 at most",
        )


def commands(folder):
    process(CLEANPLATE, "run", long_clip(folder, 2), "-o", "out", "--quiet")  # Compiles.
    table("2 minutes of 1080p", "keyframe gap", "seconds", "OpenCV", "ratio", "target", "peak MB")
    for gap in (250, RATE):
        clip = long_clip(folder, 120, gap)
        for job, output, target in (("masks", "out", 2), ("plate", "out.png", 3)):
            ours = process(CLEANPLATE, job, clip, "-o", output, "--device", "cpu", "--quiet")
            theirs = process(PEER, job, clip, output)
            times = f"{ours.seconds:.1f}", f"{theirs.seconds:.1f}", f"{theirs.seconds / ours.seconds:.2f}"
            row(f"`{job}`", gap, *times, target if gap == 250 else "", f"{ours.megabytes:.0f}")
    clip = long_clip(folder, 120)
    [decoding] = seconds(lambda: drain(cleanplate.open_recording(clip).frames()), repeats=1)
    row("decoding to RGB alone", 250, f"{decoding:.1f}", "", "", "", "")
    whole = process(CLEANPLATE, "run", clip, "-o", "out", "--device", "cpu", "--quiet")
    row("`run`", 250, f"{whole.seconds:.1f}", "", "", "", f"{whole.megabytes:.0f}")
    print(f"\n`run` takes {whole.cpu_seconds / 120:.2f} core-hours for an hour of this footage.")


def startup(folder):
    clip, cache = encode(folder / "short.mp4", frames_of(street(320, 240, 90))), tempfile.TemporaryDirectory()
    table("whole process", "seconds", "target")
    row("`--help`", f"{min(process(CLEANPLATE, '--help').seconds for _ in range(5)):.2f}", 0.3)
    first = process(CLEANPLATE, "run", clip, "-o", "out", "--quiet", NUMBA_CACHE_DIR=cache.name)
    row("first `run`, which compiles", f"{first.seconds:.1f}", 30)
    for job, output in (("plate", "out.png"), ("masks", "out"), ("run", "out")):
        runs = [
            process(CLEANPLATE, job, clip, "-o", output, "--quiet", NUMBA_CACHE_DIR=cache.name)
            for _ in range(5)
        ]
        row(f"later `{job}`, 90 frames of 320×240", f"{np.median([run.seconds for run in runs]):.2f}", 1.5)


def memory(folder):
    table("job", "seconds", "peak MB")

    def show(label, *arguments, **settings):
        done = process(CLEANPLATE, *arguments, "--device", "cpu", "--quiet", **settings)
        row(label, f"{done.seconds:.1f}", f"{done.megabytes:.0f}")

    for length in (60, 600):
        show(f"`masks`, {length} s of 1080p", "masks", long_clip(folder, length), "-o", "out")
    with tempfile.TemporaryDirectory() as scratch:
        stack, pages = Path(scratch) / "stack.tif", frames_of(street(1920, 1080, 40))[..., 1] * np.uint16(16)
        tifffile.imwrite(stack, islice(cycle(pages), 750), shape=(750, 1080, 1920), dtype="u2", bigtiff=True)
        process(CLEANPLATE, "masks", stack, "-o", "out", "--end", "40", "--quiet")  # Compiles.
        show(
            "`masks`, a 3.1 GB TIFF stack under a 1.5 GB cap",
            "masks",
            stack,
            "-o",
            "out",
            limit=1_500_000_000,
        )
    with tempfile.TemporaryDirectory() as jpegs, tempfile.TemporaryDirectory() as tiffs:
        for k, shot in enumerate(street(6000, 4000, 10, crossing=10, shake=0.01, flicker=0.1).shots()):
            Image.fromarray(shot.image).save(f"{jpegs}/{k}.jpg", quality=92)
            tifffile.imwrite(f"{tiffs}/{k}.tif", shot.image * np.uint16(257))
        for label, photos, output in (("8-bit JPEG", jpegs, "out.jpg"), ("16-bit TIFF", tiffs, "out.tif")):
            process(CLEANPLATE, "plate", photos, "-o", output, "--end", "3", "--quiet")  # Compiles.
            show(f"`plate`, ten hand-held 24-megapixel photos, {label}", "plate", photos, "-o", output)


def live(folder):
    table("`BackgroundSubtractor`", "frames/s", "MOG2", "ratio", "target")
    for size, target in (((640, 480), ""), ((1920, 1080), 1)):
        frames = list(islice(cycle(frames_of(street(*size, 60))), 600))
        apply_all(cleanplate.BackgroundSubtractor(), frames[:100])
        makers = cleanplate.BackgroundSubtractor, cv2.createBackgroundSubtractorMOG2
        ours, theirs = seconds(*(lambda m=make, f=frames: apply_all(m(), f) for make in makers), repeats=1)
        row("{}×{}".format(*size), f"{600 / ours:.0f}", f"{600 / theirs:.0f}", f"{theirs / ours:.2f}", target)


def endurance(folder):
    table("live frames of 320×240", "resident MB")
    subtractor = cleanplate.BackgroundSubtractor()
    for count, frame in zip(range(1, 100_001), cycle(frames_of(street(320, 240, 200)))):
        subtractor.apply(frame)
        if count in (10_000, 50_000, 100_000):
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            row(count, f"{pages * resource.getpagesize() / 2**20:.0f}")


def main():
    sections = {job.__name__: job for job in (endurance, segment, lbp, live, commands, startup, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(sections)}; all by default")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the generated videos")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.sections or sections:
            sections[name]((arguments.keep or Path(scratch)).resolve())


if __name__ == "__main__":
    main()
