"""Deep data gives the masks of its 8-bit twin, whatever the sensor adds."""

import numpy as np
import pytest
from measures import f_measure, masks_of

from cleanplate.evaluate.scenes import Scene

FRAMES = Scene(length=30, still=0, crossing=25).render()[0][..., 1]


def stuck(frames, value):
    random = np.random.default_rng(0)
    frames[:, random.integers(0, 240, 200), random.integers(0, 320, 200)] = value
    return frames


def warm(frames):
    """Hot pixels that have noise of their own."""
    return stuck(frames, 3000 + np.random.default_rng(1).integers(0, 50, (30, 200)))


def bordered(frames, value):
    frames[:, :20] = frames[:, :, :9] = value
    return frames


def flashed(frames):
    frames[7] = 4095
    return frames


@pytest.mark.parametrize(
    "store",
    [
        lambda deep: stuck(deep + 100, 4095),
        lambda deep: stuck(deep + 3000, 0),
        warm,
        lambda deep: deep + 30_000,
        lambda deep: bordered(deep, 65535),
        lambda deep: bordered(deep / np.float32(10), -9999),
        flashed,
    ],
    ids=["hot", "dead", "warm", "offset", "no data", "negative no data", "flash"],
)
def test_faults_of_a_sensor_change_nothing(store):
    seen = np.s_[8:, 22:, 11:]
    assert f_measure(masks_of(store(FRAMES.astype(np.uint16)))[seen], masks_of(FRAMES)[seen]) > 0.96
