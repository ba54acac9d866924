"""Live sources, against real streams on loopback."""

import errno
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE, Popen

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media.camera import Camera, motion_jpeg
from media.clips import H264, assert_like, film, write_video

from cleanplate.errors import CleanplateError
from cleanplate.media import stream
from cleanplate.media.address import live_address
from cleanplate.media.stream import live_frames

FILM = film()


@pytest.fixture
def camera():
    camera = Camera()
    with ThreadPoolExecutor(1) as pool:
        camera.serve = pool.submit
        yield camera
        camera.close()


@pytest.fixture
def patient(monkeypatch):
    """No frame is dropped, however busy the machine is."""
    monkeypatch.setattr(stream, "_LONGEST_WAIT", 1000)
    monkeypatch.setattr(stream, "_MOST_WAITING", 1000)


def send(connect, *sessions):
    for data in sessions:
        with connect() as connection:
            connection.sendall(data)


def receivers():
    return [thread for thread in threading.enumerate() if isinstance(thread, stream._Receiver)]


def test_h264_keeps_its_own_times(tmp_path, camera, patient):
    data = write_video(tmp_path / "a.ts", FILM, stamps=range(900, 930), **H264).read_bytes()
    camera.serve(send, camera.accept, data)
    frames = []
    with pytest.raises(CleanplateError, match="broke off"):
        frames.extend(live_frames(live_address(f"tcp://{camera.host}"), give_up_after=0))
    assert_like(np.stack([frame.image for frame in frames]), FILM)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 25)


def test_rtsp(tmp_path, camera, patient):
    options = {"crf": "12", "x264-params": "bframes=0"}
    camera.serve(camera.play_rtsp, write_video(tmp_path / "a.ts", FILM, options=options))
    live = live_frames(live_address(camera.url.replace("http", "RTSP")), give_up_after=0)
    frames = [next(live) for _ in range(25)]
    live.close()
    assert_like(np.stack([frame.image for frame in frames]), FILM[:25])
    assert np.diff([frame.time for frame in frames[1:]]) == pytest.approx(1 / 25)


def test_reconnects_and_goes_on_counting_at_the_first_size(camera, patient, caplog):
    larger = FILM[15:].repeat(2, axis=1).repeat(2, axis=2)
    camera.serve(send, camera.answer, motion_jpeg(FILM[:15]), b"rebooting", motion_jpeg(larger))
    live = live_frames(live_address(camera.url))
    frames = [next(live) for _ in FILM]
    camera.close()
    live.close()
    assert_like(np.stack([frame.image for frame in frames]), FILM)
    assert [frame.index for frame in frames] == list(range(30))
    assert (np.diff([frame.time for frame in frames]) > 0).all()
    assert f"http://{camera.host} broke off" in caplog.text


def test_a_camera_that_falls_silent_is_called_again(camera, patient, monkeypatch, caplog):
    monkeypatch.setattr(stream, "_SILENCE", 1)

    def freeze_then_recover():
        with camera.answer() as frozen:
            frozen.sendall(motion_jpeg(FILM[:20]))
            send(camera.answer, motion_jpeg(255 - FILM[20:]))

    camera.serve(freeze_then_recover)
    live = live_frames(live_address(camera.url), give_up_after=60)
    assert any(frame.image[-1, 0, 0] > 200 for frame in live)
    camera.close()
    live.close()
    assert "reconnecting" in caplog.text


def test_a_busy_caller_gets_the_newest_frame(camera, monkeypatch):
    monkeypatch.setattr(stream, "_LONGEST_WAIT", 0)
    go_on = threading.Event()

    def serve():
        with camera.answer() as connection:
            connection.sendall(motion_jpeg(FILM[:20]))
            go_on.wait(60)
            connection.sendall(motion_jpeg(FILM[20:]))

    camera.serve(serve)
    before = receivers()
    live = live_frames(live_address(camera.url), give_up_after=0)
    assert next(live).index < 20
    (receiver,) = set(receivers()).difference(before)
    go_on.set()
    receiver.join(60)
    assert next(live).index == 29
    live.close()


def test_a_recording_on_a_server_is_played_once(tmp_path, camera, patient):
    data = write_video(tmp_path / "a.mkv", FILM, rate=200, **H264).read_bytes()
    camera.serve(send, lambda: camera.answer(kind="video/x-matroska", length=len(data)), data)
    assert_like(np.stack([frame.image for frame in live_frames(live_address(camera.url))]), FILM)


@pytest.mark.parametrize(
    ("status", "cause"), [("403 Forbidden", "403"), ("200 OK", "error"), (None, "refused")]
)
def test_failures_name_the_host_and_never_the_password(camera, caplog, capfd, status, cause):
    if status:
        camera.serve(send, lambda: camera.answer(status, "text/html"), b"<html>Log in</html>")
    else:
        camera.close()
    address = live_address(camera.url)
    av.logging.set_level(av.logging.TRACE)
    try:
        with caplog.at_level(1), caplog.at_level(1, "libav"), pytest.raises(CleanplateError) as error:
            next(live_frames(address))
    finally:
        av.logging.set_level(None)
    assert f"http://{camera.host} cannot be read" in str(error.value) and cause in str(error.value)
    assert error.value.__context__ is None
    shown = [*traceback.format_exception(error.value), repr(address), caplog.text, *capfd.readouterr()]
    assert "hunter2" not in "".join(shown)


@given(
    st.sampled_from(
        [
            "rtsp://me:{}@127.0.0.1/a",
            "RTSP://127.0.0.1/a?pwd={}",
            "http://127.0.0.1?p={}",
            "srt://127.0.0.1:9/p={}",
            "me:{}@127.0.0.1/a",
        ]
    ),
    st.lists(st.sampled_from([*"@/?#:&= %", "SECRET", "4711"]), max_size=6),
)
def test_no_part_of_any_password_is_in_a_name(url, parts):
    try:
        shown = repr(live_address(url.format("".join(parts) + "SECRET")))
    except CleanplateError as error:
        shown = str(error)
    assert "SECRET" not in shown and "4711" not in shown


def test_kinds_of_source(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    assert live_address(2) == live_address("2")
    assert (live_address(2).target, live_address(2).format) == ("/dev/video2", "v4l2")
    assert live_address(tmp_path) is None
    with pytest.raises(CleanplateError, match="not a kind of stream"):
        live_address(f"file://{tmp_path}")


class MacCamera:
    """A container that, as AVFoundation's, says "try again" whenever no frame is ready."""

    def __init__(self, container, frames):
        self._container, self._left, self._is_ready = container, frames, False

    def demux(self, stream):
        self._is_ready = not self._is_ready
        if self._is_ready and self._left:
            self._left -= 1
            yield next(self._container.demux(stream))
        raise av.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")


def test_a_camera_that_says_to_try_again_is_lost_only_when_it_stays_silent(camera, patient, monkeypatch):
    decoded = stream._Receiver._decoded
    monkeypatch.setattr(
        stream._Receiver, "_decoded", lambda self, it, video: decoded(self, MacCamera(it, 20), video)
    )
    monkeypatch.setattr(stream, "_SILENCE", 1)
    camera.serve(send, camera.answer, motion_jpeg(FILM))
    frames = []
    with pytest.raises(CleanplateError, match="nothing came for 1 s"):
        frames.extend(live_frames(live_address(camera.url), give_up_after=0))
    assert_like(np.stack([frame.image for frame in frames]), FILM[:20])


def test_a_protocol_that_pyav_lacks_is_named(monkeypatch):
    def lacking(*_, **__):
        raise av.ProtocolNotFoundError(0, "Protocol not found")

    monkeypatch.setattr(av, "open", lacking)
    with pytest.raises(CleanplateError, match="built without srt; relay"):
        next(live_frames(live_address("srt://127.0.0.1:9")))


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("sent", [0, 30], ids=["while opening", "while reading"])
def test_ctrl_c_in_a_stalled_stream_ends_the_process_cleanly(camera, sent):
    script = (
        "import sys; from cleanplate.media import address, stream\n"
        "try: [print(flush=True) for _ in stream.live_frames(address.live_address(sys.argv[1]))]\n"
        "except KeyboardInterrupt: sys.exit(130)"
    )
    for _ in range(3):
        with (
            Popen([sys.executable, "-c", script, camera.url], stdout=PIPE, stderr=PIPE) as process,
            camera.answer() as stalled,
        ):
            stalled.sendall(motion_jpeg(FILM[:sent]))
            if sent:
                process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert (process.communicate()[1], process.returncode) == (b"", 130)
