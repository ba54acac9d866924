import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from register.poses import motion, sampled

from cleanplate import open_recording
from cleanplate.evaluate.scenes import Scene
from cleanplate.register.aligner import Aligner
from cleanplate.register.displacement import lucas_kanade_step, texture_of
from cleanplate.register.features import describe, guess_motion
from cleanplate.register.geometry import corner_shifts, has_moved, project
from cleanplate.register.views import find_views

SCENE = Scene(walkers=6)


def grey(image):
    return image.mean(axis=2, dtype=np.float32)


def miss(found, true):
    return np.abs(corner_shifts(found, (240, 320)) - corner_shifts(true, (240, 320))).max()


@given(st.floats(1, 12), st.floats(-12, 12), st.floats(-2, 2), st.floats(-3e-5, 3e-5), st.floats(0.6, 1.2))
def test_small_motion_is_found_through_foreground_and_exposure(x, y, degrees, tilt, gain):
    true = motion(x, y, degrees, tilt)
    frame = gain * sampled(grey(SCENE.shot(7).image), np.linalg.inv(true))
    assert miss(Aligner(grey(SCENE.plate)).locate(frame), true) < 0.4


def test_a_steady_camera_is_exactly_steady():
    scene = Scene(walkers=8, figure_height=0.8, water=0.3, flicker=0.2, noise=4, length=20)
    aligner = Aligner(grey(scene.shot(0).image))
    assert not any(has_moved(aligner.locate(grey(shot.image))) for shot in scene.shots())


def test_a_subject_on_a_plain_ground_is_not_the_camera():
    reference = np.full((240, 320), 100, np.float32)
    reference[90:150, 130:190] = grey(SCENE.plate)[40:100, :60]
    assert not Aligner(reference).match(np.roll(reference, 3, axis=1)).moved


@pytest.mark.parametrize("shape", [(1, 1), (9, 300), (100, 100)])
def test_nothing_to_hold_on_to(shape):
    blank = np.zeros(shape, np.float32)
    np.testing.assert_array_equal(Aligner(blank).locate(blank), np.eye(3))


def test_hand_held_photos_are_placed_by_features():
    truths = [np.eye(3), motion(50, -10, 9, 1e-4), motion(-35, 30, -7)]
    greys = [
        sampled(grey(Scene(walkers=1).shot(20 * k).image), np.linalg.inv(true))
        for k, true in enumerate(truths)
    ]
    views = find_views(greys, 0, 0.3)
    assert not views.elsewhere.any()
    assert max(map(miss, views.matrices, truths, strict=True)) < 1


@pytest.mark.parametrize("reference", [1, 3])
def test_a_photo_does_not_lock_on_to_the_wrong_row_of_windows(reference):
    frames = Scene(640, 480, 5, crossing=5, still=0).render()[0]
    turns = [(0, (0, 0)), (7, (50, -20)), (-6, (-60, 10)), (2, (10, 45)), (0, (-5, -5))]
    greys = [
        grey(np.asarray(Image.fromarray(frame).rotate(degrees, Image.BICUBIC, translate=shift)))[
            90:-90, 110:-110
        ]
        for frame, (degrees, shift) in zip(frames, turns, strict=True)
    ]
    matrices, centre = find_views(greys, reference, 0.3).matrices, np.array([[209.5, 149.5]])
    for matrix, (_, shift) in zip(matrices @ np.linalg.inv(matrices[0]), turns, strict=True):
        np.testing.assert_allclose((project(matrix, centre) - centre)[0], shift, atol=0.5)


def test_a_swaying_strip_is_not_the_camera():
    reference = grey(SCENE.plate)
    reference[70:] = 100
    assert not Aligner(reference).match(sampled(reference, motion(0.45, 0))).moved
    assert Aligner(grey(SCENE.plate)).match(sampled(grey(SCENE.plate), motion(0.6, 0))).moved


@given(st.floats(-0.5, 0.5), st.floats(-0.5, 0.5))
def test_a_lucas_kanade_step_finds_a_small_shift_and_carries_it_over_what_is_not_trusted(x, y):
    street, trusted = grey(SCENE.plate), np.ones((30, 40), bool)
    frame = sampled(street, motion(-x, -y))
    frame[96:128, 96:128], trusted[11:17, 11:17] = street[97:129, 95:127], False
    shifts = 8 * lucas_kanade_step(texture_of(street), texture_of(frame), trusted, 8)
    assert np.abs(shifts[:, 13:15, 13:15].mean(axis=(1, 2)) - (x, y)).max() < 0.2
    assert np.abs(np.median(shifts, axis=(1, 2)) - (x, y)).max() < 0.2


@given(st.floats(0.6, 4), st.floats(-2, 2))
def test_two_photos_a_little_apart_are_not_taken_for_a_tripods(x, y):
    photos = [grey(SCENE.shot(0).image), sampled(grey(SCENE.shot(20).image), motion(-x, -y))]
    assert miss(find_views(photos, 0, 0.3).matrices[1], motion(x, y)) < 0.4


@pytest.mark.parametrize("name", ["sbi/Foliage", "sbi/Snellen", "sbi/Board", "cdnet/canoe", "cdnet/traffic"])
def test_only_the_shaking_camera_moves(data, name):
    greys = [grey(sample.frame.image) for sample in open_recording(data / name / "input").sample(40)]
    views = find_views(greys, None, 0.3)
    assert not views.elsewhere.any()
    assert (
        has_moved(views.matrices).mean() > 0.5 if "traffic" in name else not has_moved(views.matrices).any()
    )


@pytest.mark.parametrize("seed", range(3))
def test_photos_that_share_little_with_the_reference_are_placed_by_way_of_others(data, seed):
    greys = [grey(sample.frame.image) for sample in open_recording(data / "sbi/Board/input").sample(8)]
    about = np.array([[1, 0, -60], [0, 1, -40], [0, 0, 1]])  # The centre of these smaller frames.
    shakes = np.random.default_rng(seed).uniform(-1, 1, (8, 3)) * (4, 4, 2)
    truths = np.array([about @ motion(*shake) @ np.linalg.inv(about) for shake in shakes])
    views = find_views(
        [sampled(one, np.linalg.inv(true)) for one, true in zip(greys, truths, strict=True)], None, 0.3
    )
    assert not views.elsewhere.any()
    for found, true in zip(views.matrices, truths @ np.linalg.inv(truths[views.reference]), strict=True):
        assert np.abs(corner_shifts(found, greys[0].shape) - corner_shifts(true, greys[0].shape)).mean() < 1


def test_a_picture_whose_only_corners_are_at_its_border_has_no_features():
    grey = np.zeros((120, 160), np.float32)
    grey[16:19, 16:19] = 200
    assert guess_motion(describe(grey), describe(grey)) is None
