"""`watch`, from a stream on loopback to lines of JSON."""

import json
import signal
import subprocess
import sys
import threading
from contextlib import closing, suppress
from itertools import cycle, islice

import numpy as np
import pytest
from media.camera import Camera, motion_jpeg
from media.clips import write_video
from PIL import Image

import cleanplate
from cleanplate.cli.app import execute

PLATE = np.random.default_rng(0).integers(60, 110, (24, 32, 3), np.uint8).repeat(4, axis=0).repeat(4, axis=1)
FRAMES = np.repeat(PLATE[None], 10, axis=0)
for index, frame in enumerate(FRAMES):
    frame[32:64, 8 * index : 8 * index + 24] = (240, 220, 40)


@pytest.fixture
def url():
    """A camera that loops the frames until its viewer leaves."""
    camera, parts, stop = Camera(), [motion_jpeg([frame]) for frame in FRAMES], threading.Event()

    def serve():
        with suppress(OSError), camera.answer() as connection:
            for part in cycle(parts):
                connection.sendall(part)
                if stop.wait(0.02):
                    return

    threading.Thread(target=serve, daemon=True).start()
    yield camera.url
    stop.set()
    camera.close()


def test_objects_of_a_stream(url):
    with closing(cleanplate.watch(url, PLATE)) as results:
        for result in islice(results, 5):
            shown, left = FRAMES[result.index % 10], 8 * (result.index % 10)
            assert np.abs(result.frame.image.astype(int) - shown).mean() < 12
            found = max(result.objects, key=lambda found: found.area)
            assert left < found.centroid_x < left + 24 and 32 < found.centroid_y < 64


def test_a_recording_stands_in_for_a_camera(tmp_path, capsys):
    Image.fromarray(PLATE).save(tmp_path / "plate.png")
    clip = write_video(tmp_path / "a.mkv", FRAMES, "ffv1", pix_fmt="bgr0")
    assert execute(["watch", str(clip), "--plate", str(tmp_path / "plate.png")]) == 0
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [(line["frame"], line["time"]) for line in lines] == [(index, index / 25) for index in range(10)]
    subtractor = cleanplate.BackgroundSubtractor(PLATE[..., ::-1], fps=25)
    for line, frame in zip(lines, FRAMES, strict=True):
        assert sum(it["area"] for it in line["objects"]) == np.count_nonzero(
            subtractor.apply(frame[..., ::-1])
        )
    for line, result in zip(lines, cleanplate.watch(clip, PLATE), strict=True):
        expected = [pytest.approx(found._asdict(), abs=1e-3) for found in result.objects]
        assert line["objects"] == expected
    assert tuple(lines[0]["objects"][0]) == cleanplate.DetectedObject._fields


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize(("ending", "code"), [("interrupt", 130), ("closed pipe", 0)])
def test_the_command_ends_cleanly(url, ending, code):
    with subprocess.Popen(
        [sys.executable, "-m", "cleanplate.cli", "watch", url],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A test runner in the background passes on that it ignores Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            lines = [process.stdout.readline() for _ in range(3)]
            process.send_signal(signal.SIGINT) if ending == "interrupt" else process.stdout.close()
            assert process.wait(60) == code
        finally:
            process.kill()
        messages = process.stderr.read()
    assert all(set(json.loads(line)) == {"frame", "time", "objects"} for line in lines)
    assert not any(word in messages for word in ("Traceback", "Error", "hunter2"))


def test_a_source_that_is_not_there_fails_at_once(capsys):
    camera = Camera()
    camera.close()
    assert execute(["watch", camera.url]) == 1
    assert capsys.readouterr().err.endswith(f"http://{camera.host} cannot be read: Connection refused\n")


def test_a_usage_error_does_not_quote_a_password(capsys):
    assert execute(["watch", "0", "rtsp://me:hunter2@127.0.0.1:1/x?key=hunter2"]) == 2
    message = capsys.readouterr().err
    assert "rtsp://" in message and "hunter2" not in message
