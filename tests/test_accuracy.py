"""The default masks on public footage."""

import numpy as np
import pytest
from measures import masks_of
from scipy import ndimage

import cleanplate


def sequences(folder):
    found = sorted(path for path in folder.iterdir() if path.is_dir())
    assert found
    return found


@pytest.mark.parametrize(("family", "least"), [("sbi", 0.95), ("cdnet", 0.91)])
def test_mean_f(data, family, least):
    scores = [
        cleanplate.score_masks(masks_of(next(path.glob("input*"))), path).f
        for path in sequences(data / family)
    ]
    assert np.mean(scores) >= least, scores


def test_live_is_as_good_as_subsense(data):
    scores = []
    for path in [data / "cdnet/canoe"]:
        subtractor, frames = (
            cleanplate.BackgroundSubtractor(),
            cleanplate.open_recording(path / "input").frames(),
        )
        scores.append(
            cleanplate.score_masks([subtractor.apply(it.image[..., ::-1]) for it in frames], path).f
        )
    assert np.mean(scores) >= 0.8, scores


def thin_dark_part(darkening, floor):
    """The window around the mouse, and in it what is dark, joined to the mouse and under 11 pixels thick."""
    y, x = np.multiply(4, np.unravel_index(darkening[::4, ::4].argmax(), darkening[::4, ::4].shape))
    window = np.s_[max(y - 70, 0) : y + 70, max(x - 70, 0) : x + 70]
    parts, _ = ndimage.label((ndimage.gaussian_filter(darkening[window], 1) > 18) & floor[window])
    mouse = parts == (parts[min(y, 70), min(x, 70)] or -1)
    return window, mouse & ~ndimage.maximum_filter(ndimage.minimum_filter(mouse, 11), 19)


def test_the_mouse_is_one_object_with_a_tail(data):
    plate = cleanplate.estimate_plate(data / "clips/mouse.mp4")
    green, whole, tailed = plate.image[..., 1].astype(np.int16), [], []
    floor = green > 100
    for result in cleanplate.segment(data / "clips/mouse.mp4", plate):
        inside = [
            it.area for it in result.objects if np.hypot(it.centroid_x - 320, it.centroid_y - 240) < 240
        ]
        whole.append(len(inside) == 1 and 500 < inside[0] < 2000)
        window, tail = thin_dark_part(green - result.frame.image[..., 1], floor)
        if tail.sum() > 20:
            tailed.append(result.mask[window][tail].mean() > 0.4)
    assert len(whole) == 10_000 and np.mean(whole) >= 0.98
    assert len(tailed) > 8_000 and np.mean(tailed) >= 0.85


def test_the_tiny_spider_is_found(data):
    results = cleanplate.segment(cleanplate.open_recording(data / "clips/spider.mp4", every=12))
    # The large spider hangs in the top quarter.
    found = [[it for it in result.objects if it.y > 270 and 30 < it.area < 1500] for result in results]
    assert np.mean([len(own) == 1 for own in found]) > 0.95
