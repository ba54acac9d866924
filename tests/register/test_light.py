"""Measuring light, and giving a picture another."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from cleanplate.compute import open_device
from cleanplate.evaluate.scenes import Scene
from cleanplate.imaging.colour import PEDESTAL
from cleanplate.imaging.levels import Levels
from cleanplate.register.light import measure_light
from cleanplate.register.relight import Gains, Rows, relight_pictures, relight_rows

CPU = open_device("cpu")
cells = st.tuples(st.integers(1, 5), st.integers(1, 7))
randoms = st.integers(0, 999).map(np.random.default_rng)


def planar(image):
    return np.moveaxis(image, 2, 0)[None].astype(np.float32, order="C")


def slowly_lit(pictures, gains, white):
    """For (n, channels, rows, columns). What is burnt out stays so."""
    per_pixel = ndimage.zoom(
        gains.cells, (1, 1, gains.side, gains.side), order=1, mode="nearest", grid_mode=True
    )
    return np.where(pictures >= white, white, np.minimum((pictures + PEDESTAL) * per_pixel - PEDESTAL, white))


@given(randoms, st.floats(0.3, 2))
def test_light_finds_the_gain_behind_a_large_subject(random, gain):
    plate = random.uniform(40, 110, (1, 3, 64, 96)).astype(np.float32)
    gains = np.float32([gain, gain * 1.05, gain * 1.1])
    frame = (plate + 8) * gains[:, None, None] - 8
    frame[..., :56] = 90
    light = measure_light(CPU, frame, plate)
    assert np.allclose(light.overall, gains, rtol=0.01)
    assert np.allclose(light.gains, np.tile(gains, 2)[:, None, None], rtol=0.01)
    assert light.matched[0] == pytest.approx(40 / 96, abs=0.02)


@given(randoms)
def test_exposure_and_white_balance_are_found_among_walkers(random):
    scene, exposure = Scene(walkers=6), random.uniform(0.6, 1.1, 3)
    frame = (scene.shot(int(random.integers(60))).image + PEDESTAL) * exposure - PEDESTAL
    np.testing.assert_allclose(
        measure_light(CPU, planar(frame), planar(scene.plate)).overall[0], exposure, rtol=0.02
    )


def test_a_plate_takes_on_the_light_on_each_side_of_a_hard_edge():
    plate = planar(Scene().plate * 0.7)
    frame = plate.copy()
    frame[..., 163:] *= 1.3
    lit = relight_pictures(CPU, plate, measure_light(CPU, frame, plate).smooth(3), 255)
    away = np.abs(np.arange(320) - 163) > 16
    np.testing.assert_allclose(lit[..., away], frame[..., away], rtol=0.06)


@given(cells, randoms, st.sampled_from([1, 3]), st.integers(1, 8))
def test_relit_pictures_match_whole_array_arithmetic(cells, random, channels, side):
    gains = Gains(random.uniform(0.6, 1.5, (2, channels, *cells)).astype(np.float32), side)
    pictures = (
        random.uniform(20, 240, (2, channels, *np.multiply(cells, side))).astype(np.float32).clip(max=220)
    )
    np.testing.assert_allclose(
        relight_pictures(CPU, pictures, gains, 220), slowly_lit(pictures, gains, 220), atol=0.01
    )


@given(cells, randoms, st.sampled_from([1, 3]), st.sampled_from([np.uint8, np.uint16]))
def test_a_relit_band_of_stored_rows_matches_whole_array_arithmetic(cells, random, channels, dtype):
    highest, (height, width) = np.iinfo(dtype).max, np.multiply(cells, 6)
    levels = Levels(0.0, 1.0) if dtype == np.uint8 else Levels(1000.0, 0.005)
    gains = Gains(random.uniform(0.6, 1.5, (2, channels, *cells)).astype(np.float32), 6)
    frames = random.integers(0, 1.1 * highest, (2, height, width, channels)).clip(max=highest).astype(dtype)
    pictures, white = (
        (values - levels.black) * levels.gain for values in (np.moveaxis(frames, 3, 1), highest)
    )
    expected = np.moveaxis(slowly_lit(pictures, gains, white) / levels.gain + levels.black, 1, 3).clip(0)

    held, top, bottom = np.sort(random.choice(height + 1, 3, replace=False)).tolist()
    out = np.empty((2, bottom - top, width * channels), dtype)
    relight_rows(
        CPU, Rows(frames.reshape(2, height, -1)[:, held:].copy(), held), gains, levels, Rows(out, top)
    )
    np.testing.assert_allclose(out, expected.reshape(2, height, -1)[:, top:bottom], atol=0.5 + highest * 1e-5)
