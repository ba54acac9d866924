import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from measures import f_measure, masks_of
from PIL import Image

import cleanplate
from cleanplate import CleanplateError
from cleanplate.evaluate.scenes import Scene
from cleanplate.register import parallax

SCENE = Scene(160, 120, 20, crossing=20)
FRAMES, TRUTH = SCENE.render()


@pytest.fixture(scope="module")
def plate():
    return cleanplate.estimate_plate(FRAMES)


def test_results_describe_their_masks(plate):
    results = list(cleanplate.segment(cleanplate.open_recording(FRAMES, fps=10, start=4), plate))
    assert [(result.index, result.time) for result in results] == [(k, k / 10) for k in range(4, 20)]
    for result in results:
        assert result.mask.dtype == bool and result.mask.shape == (120, 160)
        assert sum(found.area for found in result.objects) == result.mask.sum() > 0
        probability = result.probability
        assert ((probability > 0.5) == result.mask).all() and probability.dtype == np.float32
        assert 0 <= np.median(probability) < 0.1 and 0.9 < probability.max() <= 1


def test_background_is_moved_and_relit():
    scene = Scene(640, 480, 8, walkers=1, still=0, noise=0, flicker=0.15, shake=0.02, crossing=10)
    frames, truth = scene.render()
    for result, mask in zip(cleanplate.segment(frames, scene.plate), truth, strict=True):
        assert np.abs(result.background.astype(int) - result.frame.image)[~mask].mean() < 2.5


def test_background_follows_a_lamp_with_no_steps_between_blocks():
    plate = np.random.default_rng(0).integers(60, 140, (240, 320)).astype(np.uint8)
    y, x = np.indices(plate.shape)
    frame = plate * (1 + 0.5 * np.exp(-((x - 160) ** 2 + (y - 120) ** 2) / 90**2))
    *_, result = cleanplate.segment([plate, plate, frame.round().astype(np.uint8)], plate)
    error = result.background - frame
    assert np.abs(error).mean() < 1
    for band in (error[100:140].mean(axis=0), error[:, 140:180].mean(axis=1)):
        assert np.abs(np.diff(band)).max() < 1  # A gain for each block would step by up to 4.


def test_a_long_hand_held_video_is_not_searched_frame_by_frame_as_photos_are(monkeypatch):
    scene, searches = Scene(length=120, still=0, shake=0.03, parallax=0.05), []
    frames = scene.render()[0]
    search = parallax.find_shifts
    monkeypatch.setattr(parallax, "find_shifts", lambda *args: searches.append(1) or search(*args))
    results = cleanplate.segment(frames, scene.plate)
    for_samples = len(searches)
    assert len(list(results)) == 120 and len(searches) == for_samples > 10


@pytest.mark.parametrize(
    "form", [np.float64, lambda p: p / 255, lambda p: p * np.uint16(257), np.asfortranarray]
)
def test_a_plate_in_another_form_gives_the_same_masks(form):
    assert (masks_of(FRAMES, form(SCENE.plate)) == masks_of(FRAMES, SCENE.plate)).all()


def test_a_grey_plate_saved_as_colour(tmp_path):
    Image.fromarray(SCENE.plate[..., 1]).convert("RGBA").save(tmp_path / "plate.png")
    assert (
        masks_of(FRAMES[..., 1], tmp_path / "plate.png") == masks_of(FRAMES[..., 1], SCENE.plate[..., 1])
    ).all()


def test_one_frame_is_enough_with_a_plate():
    assert f_measure(masks_of(FRAMES[:1], SCENE.plate), TRUTH[:1]) > 0.95


def test_roi_and_min_area(plate, tmp_path):
    whole, region = masks_of(FRAMES, plate), np.zeros((120, 160), bool)
    region[20:100, :70] = True
    Image.fromarray(region).save(tmp_path / "roi.png")
    for roi in (region, tmp_path / "roi.png", (-10, 20, 80, 80)):
        masks = masks_of(FRAMES, plate, roi=roi)
        assert not masks[:, ~region].any() and f_measure(masks, whole & region) > 0.999
    for everything, large in zip(
        *(cleanplate.segment(FRAMES, plate, min_area=a) for a in (0, 500)), strict=True
    ):
        assert large.objects == tuple(found for found in everything.objects if found.area >= 500)
        assert large.mask.sum() == sum(found.area for found in large.objects)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"plate": SCENE.plate[:50]}, "160×50, but the frames of .* are 160×120"),
        ({"roi": (200, 0, 10, 10)}, "covers no pixel"),
        ({"roi": np.ones((3, 3))}, "is 3×3"),
        ({"roi": (1, 2, 3)}, "x, y, width, height"),
        ({"ta": 30, "tb": 20}, "must not be above"),
        ({"restart": 1}, "between 0 and 1"),
        ({"sensitivity": float("nan")}, "above 0"),
        ({"method": "magic"}, "unknown method"),
        ({"absorb_after": 5}, "fps"),
        ({"device": "tpu"}, "unknown device"),
        ({"threads": 0}, "at least 1"),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, message):
    with pytest.raises(CleanplateError, match=message):
        cleanplate.segment(FRAMES, **arguments)


@given(st.integers(1, 20), st.integers(1, 20), st.sampled_from([0, 1, 256]), st.integers(0, 9))
def test_degenerate_frames(height, width, spread, seed):
    frames = np.random.default_rng(seed).integers(0, spread + 1, (3, height, width)).astype(np.uint8)
    for result in cleanplate.segment(list(frames), frames[0]):  # An array 3 wide would be one colour picture.
        assert np.isfinite(result.probability).all() and result.mask.shape == (height, width)
        assert not result.mask.any() or (spread > 1 and result.index > 0)


def test_results_do_not_depend_on_threads_or_range():
    frames, _ = Scene(160, 120, 20, shake=0.02).render()
    plate = cleanplate.estimate_plate(frames)
    expected = masks_of(frames, plate, threads=1)
    assert (masks_of(frames, threads=2) == expected).all()
    # The first two lack the frames before them.
    assert (masks_of(cleanplate.open_recording(frames, start=5), plate)[2:] == expected[7:]).all()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("start", ["thread", *multiprocessing.get_all_start_methods()[:1]])
def test_several_callers_at_once(start):
    expected = masks_of(FRAMES)
    with (
        ThreadPoolExecutor(3)
        if start == "thread"
        else ProcessPoolExecutor(2, multiprocessing.get_context(start)) as pool
    ):
        assert all((masks == expected).all() for masks in pool.map(masks_of, [FRAMES] * 3, timeout=200))
