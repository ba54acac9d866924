"""Each published method, on a scene where its known strength or weakness shows."""

import numpy as np
import pytest

from cleanplate import CleanplateError, PlateOptions, estimate_plate
from cleanplate.compute import bands
from cleanplate.evaluate.scenes import Scene
from cleanplate.plate.baselines import labelling

METHODS = ("auto", "lbp", "median", "kde", "patches", "photomontage")


def wrong(frames, truth, method, **options):
    """The percentage of pixels more than 20 levels off."""
    image = estimate_plate(frames, method, **options).image
    return 100 * np.mean(np.abs(image.astype(float) - truth).mean(axis=2) > 20)


def noisy(frames):
    return np.clip(frames + np.random.default_rng(0).normal(0, 1.5, frames.shape), 0, 255).astype(np.uint8)


@pytest.mark.parametrize("method", METHODS)
def test_an_easy_scene_keeps_its_size_and_type(method):
    scene = Scene(161, 119, 30, walkers=2, still=0, crossing=25)
    frames = scene.render()[0]
    plate = estimate_plate(frames, method)
    assert (plate.image.shape, plate.image.dtype, plate.method) == (frames.shape[1:], np.uint8, method)
    assert plate.confidence.shape == (119, 161) and plate.confidence.dtype == np.float32
    assert len(plate.thumbnails.indices) == len(plate.thumbnails.images)
    assert plate._repr_png_().startswith(b"\x89PNG")
    assert np.abs(plate.image - scene.plate.astype(float)).mean() < 3


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(2, 1, 1, 3), (3, 2, 5, 3), (20, 7, 130, 3)])
def test_tiny_and_blank_frames(method, shape):
    assert (estimate_plate(np.full(shape, 7, np.uint8), method).image == 7).all()


@pytest.mark.parametrize(
    ("method", "removes"),
    [("median", False), ("kde", False), ("lbp", True), ("patches", True), ("photomontage", True)],
)
def test_a_figure_that_stands_for_most_of_the_time(method, removes):
    scene = Scene(200, 150, walkers=0, still=0.65)
    error = wrong(scene.render()[0], scene.plate, method)
    assert error < 0.4 if removes else error > 1.5


def test_median_is_numpys():
    frames = np.random.default_rng(0).integers(0, 256, (9, 30, 41, 3), np.uint8)
    np.testing.assert_array_equal(estimate_plate(frames, "median").image, np.median(frames, axis=0))


def test_kde_finds_a_mode_that_is_a_minority():
    frames = noisy(
        np.repeat([120.0, 30, 200, 80, 160], [6, 20, 7, 6, 6])[:, None, None, None] * np.ones((16, 16, 3))
    )
    assert wrong(frames, 30, "kde") == 0 and wrong(frames, 30, "median") == 100


def test_kde_picks_the_sample_of_highest_density():
    frames = np.random.default_rng(0).integers(0, 256, (9, 6, 7, 3), np.uint8)
    values = frames.astype(float)
    scaled = values / np.maximum(np.median(np.abs(np.diff(values, axis=0)), axis=0) / (0.68 * 2**0.5), 1)
    density = np.exp(-np.square(scaled[:, None] - scaled[None]).sum(axis=4) / 2).sum(axis=1)
    chosen = (frames == estimate_plate(frames, "kde").image).all(axis=3)
    np.testing.assert_allclose((density * chosen).max(axis=0), density.max(axis=0), atol=0.02)


def test_patches_need_a_whole_patch_where_lbp_needs_a_pixel():
    frames = np.full((12, 96, 96, 3), 120.0)
    for k in range(12):
        frames[k, :, (np.arange(96) // 2 + k) % 6 == 0] = 10 * k + 145
    assert wrong(noisy(frames), 120, "patches") > 10 and wrong(noisy(frames), 120, "lbp") < 1


def test_photomontage_prefers_a_smooth_object_to_a_textured_background():
    truth = Scene(120, 90).plate + np.random.default_rng(0).normal(0, 8, (90, 120, 1))
    frames = np.array([truth] * 4)
    frames[2, 20:70, 30:90] = 30
    assert wrong(noisy(frames), truth, "photomontage") > 15 and wrong(noisy(frames), truth, "auto") < 1


def test_lbp_without_its_data_term_finds_a_background_seen_once():
    frames = np.full((4, 60, 60, 3), 90.0)
    frames[1:, 15:45, 15:45] = 220
    assert wrong(noisy(frames), 90, "lbp", data_weight=0) == 0 and wrong(noisy(frames), 90, "lbp") > 20


def test_lbp_in_bands_and_on_any_number_of_threads(monkeypatch):
    frames = Scene(240, 400, 10, crossing=12, still=0.5).render()[0]
    whole = estimate_plate(frames, "lbp", threads=2).image
    np.testing.assert_array_equal(estimate_plate(frames, "lbp", threads=1).image, whole)
    monkeypatch.setattr(labelling, "row_bands", lambda *args: bands.row_bands(*args[:3], 10 << 20))
    assert wrong(frames, whole, "lbp") < 0.2


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "mean"}, "unknown method"),
        ({"frames": 1}, "frames must"),
        ({"effort": 1.5}, "effort must"),
        ({"method": "lbp", "data_weight": float("nan")}, "data_weight must"),
        ({"method": "median", "reference": 0}, "reference applies"),
        ({"keep": {-1: "mask.png"}}, "index"),
    ],
)
def test_impossible_options(options, cause):
    with pytest.raises(CleanplateError, match=cause):
        PlateOptions(**options)


def test_one_frame_is_refused():
    with pytest.raises(CleanplateError, match="at least 2 frames"):
        estimate_plate(np.zeros((1, 20, 20), np.uint8))
