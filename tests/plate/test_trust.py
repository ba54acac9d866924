"""The plate adds nothing that a median would remove, and follows a hint only where it points."""

import numpy as np
import pytest

from cleanplate import estimate_plate
from cleanplate.evaluate.scenes import Scene

SHAPE = (240, 320, 3)
BARS = np.array([(r, g, b) for g in (191, 0) for r in (191, 0) for b in (191, 0)]).repeat(40, axis=0)


def wrong(image, truth):
    return np.atleast_3d(np.abs(image.astype(float) - truth)).mean(axis=2) > 20


@pytest.mark.parametrize("count", [12, 120])
@pytest.mark.parametrize(
    "blank",
    [
        lambda random: random.normal(4, 2, SHAPE).clip(0),
        lambda random: np.full(SHAPE, 255),
        lambda random: np.broadcast_to((0, 0, 220), SHAPE),
        lambda random: np.broadcast_to(BARS, SHAPE),
        lambda random: random.integers(0, 256, (*SHAPE[:2], 1)).repeat(3, axis=2),
    ],
    ids=["capped", "burnt out", "blue screen", "test card", "snow"],
)
def test_frames_without_signal_are_not_the_scene(blank, count):
    scene, random = Scene(length=30, still=0, crossing=20), np.random.default_rng(0)
    plate = estimate_plate(np.uint8([*(blank(random) for _ in range(count)), *scene.render()[0]]))
    assert wrong(plate.image, scene.plate).mean() < 0.001
    assert "left out" in plate.notes[0]


@pytest.mark.parametrize(("ground", "subject"), [(0, 200), (255, 30), (4095, 900)])
def test_a_blank_ground_around_the_subjects_is_the_scene(ground, subject):
    frames = np.full((60, 120, 160), ground, np.uint8 if ground < 256 else np.uint16)
    for k in range(40, 60):
        frames[k, 50:70, 6 * k - 230 :][:, :20] = subject
    assert (estimate_plate(frames).image == ground).all()


@pytest.mark.parametrize("seed", range(3))
def test_slow_swimmers_leave_nothing_that_a_median_removes(seed):
    random, (ys, xs) = np.random.default_rng(seed), np.indices(SHAPE[:2])
    truth = 190 - 120 * (xs % 64 < 5) - 0.1 * ys
    start, speed = random.uniform(0, 240, (25, 2)), random.normal(0, 0.8, (25, 2))
    frames = truth + random.normal(0, 2, (90, *truth.shape))
    for k, frame in enumerate(frames):
        for y, x in (start + k * speed) % SHAPE[:2]:
            frame[((ys - y) / 3) ** 2 + ((xs - x) / 7) ** 2 < 1] = 70
    frames = frames.astype(np.uint8)
    added = wrong(estimate_plate(frames).image, truth) & ~wrong(np.median(frames, axis=0), truth)
    assert added.sum() < 10


def test_bands_of_a_flickering_lamp_average_out():
    truth, rows = Scene().plate, np.arange(240)[:, None, None]
    frames = np.uint8([truth * (1 + 0.15 * np.sin(rows / 13 + 0.9 * k)) for k in range(100)])
    assert np.percentile(np.abs(estimate_plate(frames).image - truth.astype(float)), 98) < 8


@pytest.mark.parametrize("order", [1, -1])
def test_two_photos_are_enough_if_one_is_empty(order):
    scene = Scene(length=1, walkers=4, still=1)
    photos = np.array([scene.shot(0).image, Scene(walkers=0, still=0).shot(1).image])
    assert wrong(estimate_plate(photos[::order]).image, scene.plate).mean() < 0.001


@pytest.mark.parametrize("kind", ["keep", "remove"])
def test_a_hint_changes_nothing_far_from_it(kind):
    frames = Scene(still=0.6, walkers=5, flicker=0.1).render()[0]
    hint, far = np.zeros(SHAPE[:2], bool), np.ones(SHAPE[:2], bool)
    hint[95:205, 105:165], far[70:230, 60:210] = True, False
    plain, hinted = (estimate_plate(frames, **hints).image for hints in ({}, {kind: {1: hint}}))
    np.testing.assert_array_equal(hinted[far], plain[far])
