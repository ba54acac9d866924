"""A frame is the same however it is reached, in whole files and in files that were cut without encoding."""

import tempfile
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from media.clips import assert_like, film, images, times, write_video

from cleanplate.media.open import open_recording

FILM = film(35)
CONTAINERS = {
    "libx264": ["mp4", "mkv", "ts", "avi", "flv", "h264"],
    "libx265": ["mp4", "mkv", "ts", "hevc"],
    "mpeg2video": ["mpg", "ts", "mkv", "mov"],
    "mpeg4": ["avi", "mp4", "mkv"],
    "libvpx-vp9": ["webm", "mp4"],
    "ffv1": ["mkv", "avi"],
}


@st.composite
def encodings(draw, codecs=tuple(CONTAINERS)):
    codec = draw(st.sampled_from(codecs))
    gap, b_frames, is_open = draw(st.integers(2, 12)), draw(st.integers(0, 3)), int(draw(st.booleans()))
    shape = f"keyint={gap}:min-keyint={gap}:scenecut=0:b-adapt=0:bframes={b_frames}:open-gop={is_open}"
    flags = {"g": str(gap), "bf": str(b_frames), "qmax": "2", "sc_threshold": "1000000000"}
    options = {
        "libx264": {"crf": "12", "x264-params": shape},
        "libx265": {"crf": "12", "x265-params": f"{shape}:log-level=0:pools=1"},
        "mpeg2video": flags | ({} if is_open else {"flags": "+cgop"}),
        "mpeg4": flags,
        "libvpx-vp9": {"crf": "8", "g": str(gap), "cpu-used": "8"},
        "ffv1": {"g": str(gap)},
    }[codec]
    pixels = draw(st.sampled_from(["yuv420p"] if "mpeg" in codec else ["yuv420p", "yuv444p"]))
    return draw(st.sampled_from(CONTAINERS[codec])), {"codec": codec, "options": options, "pix_fmt": pixels}


def played(path):
    """What FFmpeg shows when it plays the file from its start."""
    with av.open(path) as container:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])


def assert_every_way_agrees(path, wanted, threads):
    recording, expected = open_recording(path, threads=threads), played(path)
    assert recording.count == len(expected)
    assert np.array_equal(images(recording), expected)
    for index in (it % len(expected) for it in wanted):
        assert np.array_equal(recording.frame(index).image, expected[index])
        assert np.array_equal(images(recording, start=index, every=3), expected[index::3])
    for sample in recording.sample(4):
        assert np.array_equal(sample.frame.image, expected[sample.frame.index])


def trim(source, path, keyframe):
    """As `ffmpeg -ss ... -c copy` does: from a keyframe on, with the clock set back."""
    with (
        av.open(source) as whole,
        av.open(path, "w", container_options={"avoid_negative_ts": "disabled"}) as cut,
    ):
        stream = cut.add_stream_from_template(whole.streams.video[0])
        stream.time_base = Fraction(1, 25)
        packets = [packet for packet in whole.demux(video=0) if packet.size]
        first = [number for number, packet in enumerate(packets) if packet.is_keyframe][keyframe]
        origin = packets[first].dts if path.suffix == ".avi" else packets[first].pts
        for packet in packets[first:]:
            packet.pts, packet.dts, packet.stream = packet.pts - origin, packet.dts - origin, stream
            cut.mux(packet)
    return path


@settings(max_examples=60)
@given(encodings(), st.lists(st.integers(0, 34), min_size=2, max_size=4), st.sampled_from([1, 2]))
def test_seeking_gives_the_frames_of_playing(encoding, wanted, threads):
    with tempfile.TemporaryDirectory() as folder:
        path = write_video(Path(folder, f"a.{encoding[0]}"), FILM, **encoding[1])
        assert_every_way_agrees(path, wanted, threads)
        assert times(path) == pytest.approx(np.arange(35) / 25)


@settings(max_examples=40)
@given(
    encodings(("libx264", "libx265", "mpeg2video")),
    st.sampled_from(["mkv", "mp4", "mov", "avi"]),
    st.integers(1, 2),
    st.lists(st.integers(0, 34), min_size=2, max_size=3),
)
def test_a_trimmed_file_keeps_its_count_and_times(encoding, container, keyframe, wanted):
    assume((encoding[1]["codec"], container) != ("libx265", "avi"))
    with tempfile.TemporaryDirectory() as folder:
        whole = write_video(
            Path(folder, "whole.ts" if container == "avi" else "whole.mp4"), FILM, **encoding[1]
        )
        path = trim(whole, Path(folder, f"cut.{container}"), keyframe)
        assert_every_way_agrees(path, wanted, 2)
        recording = open_recording(path)
        assert_like(images(recording), FILM[-recording.count :])
        assert times(recording) == pytest.approx(np.arange(recording.count) / 25)
        assert recording.notes == []


@pytest.mark.parametrize("threads", [1, 2])
def test_the_encoder_s_version_reaches_the_codec_after_a_seek(tmp_path, threads):
    """FFmpeg reads 4:4:4 from an old x264 by other rules, so a new file that claims to be old is garbled,
    and must be garbled in the same way wherever decoding starts.
    """
    noise = np.random.default_rng(0).integers(0, 40, FILM.shape, np.uint8)
    options = {"qp": "0", "x264-params": "keyint=10:scenecut=0:bframes=0"}
    path = write_video(tmp_path / "a.mp4", FILM // 2 + noise // 8, pix_fmt="yuv444p", options=options)
    honest, data = played(path), path.read_bytes()
    at = data.index(b"x264 - core ") + len(b"x264 - core ")
    path.write_bytes(data[:at] + b"142" + data[at + 3 :])
    assert not np.array_equal(played(path)[20:], honest[20:])
    assert_every_way_agrees(path, [12, 25], threads)


@pytest.mark.parametrize(("gap", "b_frames"), [(2, 0), (2, 1), (3, 2)])
def test_stamps_that_an_mpeg_file_gives_to_a_neighbour_lose_no_frame_and_no_time(tmp_path, gap, b_frames):
    options = {"g": str(gap), "bf": str(b_frames), "qmax": "2", "sc_threshold": "1000000000"}
    path = write_video(tmp_path / "a.mpg", FILM, "mpeg2video", options=options)
    assert_every_way_agrees(path, [22, 34], 1)
    assert times(path) == pytest.approx(np.arange(35) / 25)


def test_frames_faster_than_the_container_s_clock(tmp_path):
    path = write_video(tmp_path / "a.mkv", FILM, rate=2000, options={"x264-params": "b-adapt=0:keyint=12"})
    assert_every_way_agrees(path, [3, 20], 2)
    assert times(path) == pytest.approx(np.arange(35) / 2000)
