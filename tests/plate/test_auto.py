"""What the default method promises, on generated scenes."""

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from cleanplate import CleanplateError, estimate_plate
from cleanplate.evaluate.scenes import Scene
from cleanplate.plate.estimate.composite import plate_from_frames


def errors(image, truth):
    return np.atleast_3d(np.abs(image.astype(float) - truth)).mean(axis=2)


def filmed(pictures):
    random = np.random.default_rng(0)
    shots = [picture + 2 * random.standard_normal(picture.shape, np.float32) for picture in pictures]
    return np.array([np.clip(np.rint(shot), 0, 255).astype(np.uint8) for shot in shots])


@pytest.mark.parametrize(
    "scene",
    [
        Scene(still=0.95, length=200),
        Scene(still=0.9, length=100, figure_height=0.8, seed=1),
        Scene(still=0.7, walkers=8, seed=2),
        Scene(still=0, length=2, crossing=5, seed=2),
        Scene(still=0.6, length=5, crossing=9, walkers=6, seed=2),
    ],
    ids=["seen 5% of the time", "covers strong edges", "crowd", "two photos", "five photos"],
)
def test_figures_go(scene):
    assert np.mean(errors(estimate_plate(scene.render()[0]).image, scene.plate) > 20) < 0.001


def test_where_the_median_is_right_the_plate_is_as_good():
    scene = Scene(length=40, still=0, noise=5, water=0.3)
    frames = scene.render()[0]
    ours, median = (
        errors(image, scene.plate) for image in (estimate_plate(frames).image, np.median(frames, 0))
    )
    assert ours.mean() < 1.05 * median.mean() and np.mean(ours > 20) < 0.0005


@pytest.mark.parametrize("resting", [14, 22])
def test_a_fly_and_a_thread_go_at_1080p(resting):
    truth = np.tile(np.linspace(110, 170, 1920, dtype=np.float32), (1080, 1))
    taken = truth.copy()
    taken[701:705, 302:306] = taken[500:502, 1200:1300] = taken[600:680, 701] = 20
    frames = filmed([taken] * resting + [truth] * (24 - resting))
    assert errors(estimate_plate(frames).image, truth).max() < 12


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"), [(np.uint16, 257, 0), (np.uint16, 0.4, 477), (np.float64, 1 / 255, -2)]
)
def test_any_range_of_values(dtype, scale, offset):
    scene = Scene(200, 150, still=0.75)
    plate = estimate_plate((scene.render()[0] * float(scale) + offset).astype(dtype))
    assert plate.image.dtype == dtype
    assert np.mean(errors((plate.image - float(offset)) / scale, scene.plate) > 20) < 0.001


def test_shake_and_flicker_leave_no_blur():
    scene = Scene(length=8, still=0.6, crossing=10, walkers=1, shake=0.04, flicker=0.15)
    plate = estimate_plate(scene.render()[0], reference=0)
    error = errors(plate.image * np.median(scene.plate / plate.image), scene.plate)
    assert plate.reference == 0 and error.mean() < 2 and np.mean(error > 20) < 0.001


@pytest.mark.parametrize("width", [640, 2000])
def test_near_and_far_are_both_sharp_in_a_hand_held_burst(width):
    scene = Scene(width, width * 3 // 4, 5, crossing=8, still=0, shake=0.02, parallax=0.025, seed=1)
    error = errors(estimate_plate(scene.render()[0], reference=0).image, scene.plate)
    assert error.mean() < 1.4 and np.mean(error > 20) < 0.001


def test_a_slow_subject_is_not_taken_for_near_ground():
    random, street = np.random.default_rng(1), Scene(680, 520, seed=1).plate
    coat = ndimage.gaussian_filter(random.normal(0, 170, (260, 40)), 2)[..., None] + [150, 70, 60]
    photos = []
    for k in range(10):
        whole, (y, x) = street.astype(float), (20, 20) if k == 4 else random.integers(10, 30, 2)
        whole[150:410, 280 + 6 * k : 320 + 6 * k] = coat
        photos.append(whole[y : y + 480, x : x + 640])
    plate = estimate_plate(filmed(photos), reference=4)
    assert np.mean(errors(plate.image, street[20:500, 20:660]) > 20) < 0.001


def test_a_steady_camera_is_not_resampled():
    scene = Scene(length=12, still=0, noise=0, crossing=12)
    np.testing.assert_array_equal(estimate_plate(scene.render()[0]).image, scene.plate)


def test_large_photos_are_placed_to_a_fraction_of_a_pixel():
    wide = np.asarray(Image.fromarray(Scene().plate[..., 1]).resize((2420, 1820), Image.Resampling.BICUBIC))
    wide = wide + np.random.default_rng(0).integers(0, 25, wide.shape, np.uint8)
    frames = np.array([wide[y : y + 1800, x : x + 2400] for y, x in ((5, 5), (6, 5), (5, 4), (17, 12))])
    assert errors(estimate_plate(frames, reference=0).image, frames[0]).mean() < 0.7


def test_uneven_light_leaves_no_seam():
    truth = Scene().plate.astype(np.float32)
    glow = 1 + 0.2 * np.exp(-(((np.arange(320) - 160) / 60) ** 2))[:, None]
    pictures = [truth * glow, truth * glow, truth * glow, truth.copy(), truth.copy()]
    for k in range(3):
        pictures[k][120:220, 120 + k : 200 - k] = (250 - 80 * k, 30, 80 * k)

    def steepest(composition):
        light = (estimate_plate(filmed(pictures), composition=composition).image - truth)[140:200].mean(
            axis=(0, 2)
        )
        return np.abs(light[3:] - light[:-3]).max()

    assert steepest("auto") < 0.5 * steepest("image")


def test_a_figure_goes_although_it_leaves_only_under_a_cloud():
    scene, distance = Scene(length=40, noise=0), np.indices((240, 320)).sum(axis=0)[..., None]
    lights = [1 - 0.45 / (1 + np.exp((distance - 25 * (k - 20)) / 15)) for k in range(40)]
    plate = estimate_plate(filmed(scene.render()[0] * np.array(lights)))
    assert np.mean(errors(plate.image, scene.plate) > 15) < 0.002


def test_a_pan_is_refused_and_a_cut_is_named():
    wide = Scene(1500, 240).plate
    with pytest.raises(CleanplateError, match="pans, zooms or cuts"):
        estimate_plate(np.array([wide[:, x : x + 240] for x in range(0, 1200, 30)]))
    scene = Scene(length=24, still=0, crossing=20)
    plate = estimate_plate(np.concatenate([scene.render()[0], Scene(length=14, seed=5).render()[0][:, ::-1]]))
    assert "cuts" in plate.notes[0] and np.mean(errors(plate.image, scene.plate) > 20) < 0.001


def test_wrong_pixels_have_low_confidence():
    wrong = doubted = 0
    for seed in range(4):
        scene = Scene(length=3, walkers=14, still=0, crossing=7, seed=seed)
        plate = estimate_plate(scene.render()[0])
        bad = errors(plate.image, scene.plate) > 20
        wrong, doubted = wrong + bad.sum(), doubted + (plate.confidence[bad] < 0.5).sum()
        assert plate.unsure < 0.4
    assert wrong > 500 and doubted > 0.7 * wrong


def test_effort_finds_a_background_that_the_first_sample_misses():
    truth = Scene(160, 120).plate
    taken = truth.copy()
    taken[50:100, 60:90] = (200, 30, 30)
    frames = filmed([truth if k in (203, 204, 205, 206, 207) else taken for k in range(400)])
    assert errors(estimate_plate(frames, frames=16).image, truth).max() > 50
    assert errors(estimate_plate(frames, frames=16, effort=8).image, truth).max() < 12


def test_hints_overrule_the_method(tmp_path):
    scene = Scene(still=0.6, walkers=2)
    frames, masks = scene.render()
    figure, rough = Scene(still=0.6, walkers=0).shot(0).mask, np.zeros(masks.shape[1:], bool)
    rough[95:205, 105:165] = True
    Image.fromarray(figure).save(tmp_path / "keep.png")
    kept = estimate_plate(frames, keep={1: tmp_path / "keep.png"}).image
    assert errors(kept, frames[1])[figure].max() < 20 < errors(kept, scene.plate)[figure].mean()

    # A hole in the wall's pattern is what the method would choose, if it were not told otherwise.
    covered = scene.plate.copy()
    marked = covered.copy()
    marked[140:180, 120:150] = 240
    frames = filmed([covered] * 14 + [marked] * 6)
    assert errors(estimate_plate(frames).image, covered).max() < 12
    assert errors(estimate_plate(frames, remove={0: rough}).image, marked).max() < 12
    with pytest.raises(CleanplateError, match="hint for frame 0 is 3×2"):
        estimate_plate(frames, remove={0: np.ones((2, 3), bool)})


def test_threads_and_the_array_entry_point_give_the_same_plate(cpu):
    frames = Scene(640, 480, 14, shake=0.01, flicker=0.1, crossing=14).render()[0]
    plate = estimate_plate(frames, threads=1)
    image, found = plate_from_frames(cpu, list(frames), plate.thumbnails.levels)
    np.testing.assert_array_equal(image, plate.image)
    np.testing.assert_array_equal(found.confidence, plate.confidence[::2, ::2])


def test_a_figure_goes_although_only_the_last_frame_is_without_it():
    scene = Scene(still=0.94, length=16, walkers=0, seed=1)
    assert np.mean(errors(estimate_plate(scene.render()[0]).image, scene.plate) > 20) < 0.001


def test_a_figure_larger_than_the_picture_goes():
    scene = Scene(still=0.85, length=80, figure_height=1.5, walkers=0)
    assert np.mean(errors(estimate_plate(scene.render()[0]).image, scene.plate) > 20) < 0.001


def test_a_faint_subject_goes_from_beside_a_strong_edge_of_its_own_colour():
    truth = Scene().plate // 3 + np.uint8(30)
    truth[110:200, 150:190], truth[110:200, 130:150] = 40, 200
    taken = truth.copy()
    taken[50:210, 100:170] = 40
    assert np.mean(errors(estimate_plate(filmed([taken] * 34 + [truth] * 6)).image, truth) > 20) < 0.001


@pytest.mark.parametrize(
    "light",
    [
        lambda x, y: 1 + 0.6 * np.exp(-((x - 90) ** 2 + (y - 150) ** 2) / 70**2),
        lambda x, y: 1 + 0.3 * (x > 156),
    ],
    ids=["small lamp", "hard edge"],
)
def test_a_figure_goes_although_it_leaves_only_under_a_lamp(light):
    scene, lamp = Scene(length=40, noise=0), light(*np.indices((240, 320))[::-1, ..., None])
    plate = estimate_plate(
        filmed([frame * (lamp if k > 25 else np.float32(1)) for k, frame in enumerate(scene.render()[0])])
    )
    assert np.mean(errors(plate.image, scene.plate) > 20) < 0.005


def test_heavy_noise_is_averaged_where_a_figure_stood_too():
    scene = Scene(length=40, noise=10, walkers=0)
    frames, masks = scene.render()
    assert errors(estimate_plate(frames).image, scene.plate)[masks[0]].mean() < 4


def test_frames_that_a_shake_has_blurred_are_spared():
    scene = Scene(length=24, still=0, walkers=0, shake=0.02)
    frames = scene.render()[0]
    sharp = estimate_plate(frames[::3], reference=0).image
    for k in range(len(frames)):
        if k % 3:
            frames[k] = ndimage.uniform_filter(frames[k], 5, axes=[k % 3 - 1])
    assert errors(estimate_plate(frames, reference=0).image, sharp).mean() < 1.1


def test_one_photo_out_of_place_wipes_nothing_out():
    truth = Scene().plate
    astray = np.roll(truth, (14, 0), (0, 1))
    astray[:, :110] = truth[:, :110]  # So that the camera seems not to have moved.
    assert np.mean(errors(estimate_plate(filmed([truth] * 4 + [astray])).image, truth) > 20) < 0.0005
