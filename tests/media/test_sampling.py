"""Samples of long videos are cheap to decode, and still spread over all of it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from media.clips import film, images, write_video

from cleanplate.media.open import open_recording
from cleanplate.media.reader import Pick
from cleanplate.media.video import sampling
from cleanplate.media.video.decoder import Decoder

FULL_HD = 1920 * 1080


def even_picks(selected, count):
    return [
        Pick(index, index + 1)
        for index in (selected[(2 * k + 1) * len(selected) // (2 * count)] for k in range(count))
    ]


@given(
    st.integers(3000, 200_000),
    st.integers(0, 500),
    st.sampled_from([1, 1, 2, 7]),
    st.integers(10, 3000),
    st.floats(0, 1),
    st.integers(0, 99),
)
def test_any_twentieth_of_the_selection_keeps_a_sample(length, start, every, gap, phase, seed):
    steps = np.random.default_rng(seed).integers(gap // 2, gap + 1, length // 5)
    keyframes = np.append(0, np.cumsum(steps))
    keyframes = keyframes[keyframes < length]
    anchors = np.union1d(keyframes, np.arange(0, length, 4))
    selected = range(start, length, every)
    picks = sampling.near_keyframes(
        even_picks(selected, 40), selected, phase, keyframes, anchors, 16 * FULL_HD
    )
    frames = [pick.frame for pick in picks]
    assert len(set(frames)) == 40 and frames == sorted(frames)
    assert all(frame in selected for frame in frames)
    assert all(1 <= abs(pick.partner - pick.frame) <= 4 and start <= pick.partner < length for pick in picks)
    assert np.diff([start, *frames, length]).max() <= (length - start) / 20 + 2 * every + 3


def test_short_or_small_clips_are_sampled_exactly():
    for length, pixels in ((450, FULL_HD), (10_000, 320 * 240)):
        picks = even_picks(range(length), 40)
        keyframes, anchors = np.arange(0, length, 250), np.arange(0, length, 4)
        assert sampling.near_keyframes(picks, range(length), 0.5, keyframes, anchors, pixels) == picks


@pytest.fixture
def fed(monkeypatch):
    """The frame numbers of the packets that reach a codec."""
    labels, send = [], Decoder._send

    def record(self, packet):
        labels.extend([] if packet is None else [packet.pts])
        return send(self, packet)

    monkeypatch.setattr(Decoder, "_send", record)
    return labels


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("gap", "most_packets"), [(30, 80), (250, 1150)])
def test_a_long_video_is_decoded_only_near_its_keyframes(
    tmp_path, monkeypatch, fed, gap, most_packets, threads
):
    monkeypatch.setattr(sampling, "_CHEAP_PIXELS", 0)
    options = {"preset": "superfast", "x264-params": f"keyint={gap}:scenecut=0:b-adapt=0"}
    path = write_video(tmp_path / "a.mp4", np.tile(film(36, 16, 64), (100, 1, 1, 1)), options=options)
    recording = open_recording(path, threads=threads)
    samples = list(recording.sample(40, pairs=True))
    assert fed.count(0) <= threads  # Each decoder sees the first packet.
    later = [label for label in fed if label]
    assert len(later) == len(set(later)) <= most_packets
    assert len(samples) == 40
    everything = images(recording)
    for sample in samples:
        index = sample.frame.index
        assert np.array_equal(sample.frame.image, everything[index])
        assert any(np.array_equal(sample.soon_after, later) for later in everything[index + 1 : index + 5])
    others = {sample.frame.index for sample in recording.sample(40, phase=0.1)}
    assert len(others.intersection(sample.frame.index for sample in samples)) <= 4
