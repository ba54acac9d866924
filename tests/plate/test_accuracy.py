"""Scores on public sequences."""

import numpy as np
import pytest

from cleanplate import estimate_plate, open_recording
from cleanplate.media.stills import read_image


def scores(sequence, method):
    """AGE and pEPs."""
    difference = estimate_plate(sequence / "input", method).image - read_image(sequence / "plate.png").astype(
        float
    )
    error = np.abs(difference @ [0.299, 0.587, 0.114]).round()
    return error.mean(), 100 * np.mean(error > 20)


def test_the_default_on_sbi(data):
    ours, median = (
        np.array([scores(path, method) for path in sorted((data / "sbi").iterdir())])
        for method in ("auto", "median")
    )
    assert ours[:, 0].mean() <= 1.6 and ours[:, 1].mean() <= 0.5
    assert (ours[:, 1] <= median[:, 1] + 0.2).all()


def test_a_hand_held_burst_is_registered(data):
    plate = estimate_plate(data / "photos/sailboat")
    assert not plate.notes and plate.unsure < 0.1


@pytest.mark.xfail(reason="the check against the median puts him back", strict=True)
def test_a_frozen_man_goes_from_between_dark_furniture(data):
    recording = open_recording(data / "cdnet/office/input")
    empty, taken = recording.frame(100).image, recording.frame(1025).image
    noise = np.random.default_rng(0).normal(0.5, 1.5, (20, *empty.shape))
    plate = estimate_plate(np.clip([empty] * 3 + [taken] * 17 + noise, 0, 255).astype(np.uint8))
    assert np.mean(np.abs(plate.image - empty.astype(float)).mean(axis=2) > 50) < 0.005


def test_water_keeps_no_flecks_of_one_moment(data):
    assert estimate_plate(data / "cdnet/canoe/input").unsure < 0.001


def test_patches_stay_apart_behind_leaves(data):
    assert scores(data / "sbi/Foliage", "patches")[1] < 30


def test_lbp_removes_the_standing_man(data):
    assert scores(data / "sbi/CaVignal", "lbp")[1] <= 1


@pytest.mark.parametrize("method", ["lbp", "median", "kde", "patches", "photomontage"])
def test_every_method_is_sound_on_an_easy_sequence(data, method):
    assert scores(data / "sbi/IBMtest2", method)[0] < 8
