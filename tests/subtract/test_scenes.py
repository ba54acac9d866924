"""The default masks on generated scenes, one difficulty at a time."""

from dataclasses import replace

import numpy as np
import pytest
from measures import f_measure, masks_of, noisy
from PIL import Image, ImageDraw
from scipy import ndimage

import cleanplate
from cleanplate.evaluate.scenes import Scene

STREET = Scene(length=40)
EMPTY = replace(STREET, walkers=0, still=0)
Y, X = np.indices((240, 320))[..., None]


@pytest.mark.parametrize(
    "change",
    [{}, {"noise": 0}, {"noise": 10}, {"flicker": 0.15}, {"shake": 0.02}, {"water": 0.4}, {"shadows": True}],
    ids=str,
)
def test_figures_are_found(change):
    frames, truth = replace(STREET, **change).render()
    assert f_measure(masks_of(frames), truth) > 0.94


@pytest.mark.parametrize(
    "store",
    [
        lambda frames: frames // 5,
        lambda frames: frames * np.uint16(257),
        lambda frames: (477 + frames * 0.39).round().astype(np.uint16),
        lambda frames: frames / 255,
    ],
    ids=["dark", "16-bit", "sliver", "float"],
)
def test_storage_does_not_matter(store):
    frames, _ = STREET.render()
    assert f_measure(masks_of(store(frames)), masks_of(frames)) > 0.98


def test_grey():
    frames, truth = STREET.render()
    assert f_measure(masks_of((frames @ [0.299, 0.587, 0.114]).astype(np.uint8)), truth) > 0.9


def test_a_larger_picture_gives_the_same_masks_only_finer():
    large, truth = replace(STREET, width=1280, height=960, length=12, crossing=20).render()
    small = large.reshape(12, 240, 4, 320, 4, 3).mean(axis=(2, 4)).astype(np.uint8)
    fine, coarse = masks_of(large), masks_of(small).repeat(4, 1).repeat(4, 2)
    assert f_measure(fine, coarse) > 0.95
    assert f_measure(fine, truth) > max(0.98, f_measure(coarse, truth))


LIGHTS = {
    "dimming": lambda k: 0.6 if k > 25 else 1,
    "lamp": lambda k: 1 + (k > 25) * np.exp(-((X - 90) ** 2 + (Y - 150) ** 2) / 70**2) * [0.6, 0.5, 0.3],
    "lamp with an edge": lambda k: 1 + (k > 25) * 0.3 * (X > 150),
    "cloud": lambda k: 1 - 0.45 / (1 + np.exp((X + Y - 25 * (k - 20)) / 15)),
    "dusk": lambda k: 1 - k / 40 * np.array([0.85, 0.82, 0.75]),
}


@pytest.mark.parametrize("light", LIGHTS)
def test_light_makes_no_objects_and_hides_none(light):
    flicker = np.random.default_rng(0).uniform(0.96, 1.04, 40)
    for scene in (EMPTY, STREET):
        frames, truth = replace(scene, noise=0).render()
        masks = masks_of(noisy([frame * flicker[k] * LIGHTS[light](k) for k, frame in enumerate(frames)]))
        assert masks.mean() < 1e-4 if scene is EMPTY else f_measure(masks, truth) > 0.92


def test_rising_noise_at_night_makes_no_objects():
    frames = [noisy(EMPTY.plate, 2 if k < 35 else 14, k) for k in range(40)]
    assert masks_of(frames).mean() < 1e-4


@pytest.mark.parametrize("change", [{"water": 0.5}, {"shake": 0.03}], ids=str)
def test_a_restless_empty_scene_is_empty(change):
    assert masks_of(replace(EMPTY, **change).render()[0]).mean() < 1e-4


@pytest.mark.parametrize("blur", [0.8, 1.2])
def test_a_slip_of_focus_makes_no_objects(blur):
    sharp = EMPTY.plate.astype(float)
    sharp[:, 20::40] = sharp[30::40] = 30
    soft = ndimage.gaussian_filter(sharp, (blur, blur, 0))
    plate = cleanplate.estimate_plate([noisy(sharp, 1.5, k) for k in range(20)])
    assert not masks_of([noisy(soft, 1.5, k) for k in range(3)], plate).any()


def test_a_screen_is_background():
    frames, random = EMPTY.render()[0], np.random.default_rng(0)
    for frame in frames:
        frame[40:100, 60:140] = random.integers(0, 256, (3, 4, 3)).repeat(20, 0).repeat(20, 1)
    assert masks_of(frames)[:, 40:100, 60:140].mean() < 0.01


def test_a_still_figure_stays_whole_and_does_not_flicker():
    frames, truth = replace(STREET, walkers=0, still=0.8, noise=4).render()
    masks = masks_of(frames)[:31]
    assert all(f_measure(mask, truth[0]) > 0.97 for mask in masks)
    assert (masks[1:] != masks[:-1]).sum() < 0.01 * masks.sum()


def test_a_part_that_nearly_matches_the_background_leaves_no_hole():
    frames = np.full((20, 120, 160), 120.0)
    for k, frame in enumerate(frames):
        frame[40:80, 6 * k : 6 * k + 40] = 30
        frame[50:70, 6 * k + 10 : 6 * k + 30] = 112
    masks = masks_of(noisy(frames), np.full((120, 160), 120, np.uint8))
    assert all(mask[42:78, 6 * k + 2 : 6 * k + 38].all() for k, mask in enumerate(masks))


@pytest.mark.parametrize("coat", [25, 90, 140])
def test_a_plain_animal_on_a_pale_floor_is_one_object_with_its_tail(coat):
    frames = []
    for k in range(20):
        picture, x = Image.new("L", (640, 480), 200), 100 + 22 * k
        ImageDraw.Draw(picture).line([x, 240, x - 60, 250 + k], 145, 3)
        ImageDraw.Draw(picture).ellipse([x, 225, x + 60, 255], coat)
        frames.append(ndimage.gaussian_filter(np.float32(picture), 0.8))
    for k, result in enumerate(cleanplate.segment(noisy(frames, 1))):
        [animal] = result.objects
        assert animal.width > 115 and result.mask[230:250, 115 + 22 * k : 145 + 22 * k].all()


def test_a_fly_at_1080p_is_found():
    frames = noisy(np.full((12, 1080, 1920), 180), 3)
    for k, frame in enumerate(frames):
        frame[500 + k : 506 + k, 101 * k + 50 : 101 * k + 56] = 40
    for k, result in enumerate(cleanplate.segment(frames)):
        assert [found[:5] for found in result.objects] == [(101 * k + 50, 500 + k, 6, 6, 36)]


def test_shadows_can_be_labelled_or_kept():
    scene = replace(STREET, shadows=True, noise=0)
    (frames, figures), unshaded = scene.render(), replace(scene, shadows=False).render()[0]
    truth, frames = (frames != unshaded).any(axis=3), noisy(frames)
    results = list(cleanplate.segment(frames, shadows="label"))
    assert f_measure([result.shadow for result in results], truth) > 0.7
    assert not any((result.shadow & result.mask).any() for result in results)
    assert f_measure(masks_of(frames, shadows="foreground"), truth | figures) > 0.9


@pytest.mark.parametrize("shake", [0, 0.01])
def test_what_stops_joins_the_background_on_request(shake):
    scene = replace(STREET, walkers=1, still=0.9, length=80, shake=shake)
    frames, truth = scene.render()
    still = ndimage.binary_erosion(replace(scene, walkers=0).shot(0).mask, iterations=4)
    recording = cleanplate.open_recording(frames, fps=10)
    masks = masks_of(recording, scene.plate, absorb_after=3)
    assert masks[:29, still].mean() > 0.97 and (masks & ~truth)[45:70].mean() < 0.002
    walker = replace(scene, still=0).render()[1]
    assert f_measure(masks[45:70], walker[45:70]) > 0.9
    assert masks_of(recording, scene.plate)[45:70, still].mean() > 0.97


def test_sensitivity_finds_fainter_subjects():
    frames = np.full((20, 120, 160), 200.0)
    for k, frame in enumerate(frames):
        frame[40:60, 7 * k : 7 * k + 20] = 201 + k
    frames = noisy(frames, 2)
    found = [masks_of(frames, sensitivity=it)[:, 40:60].sum(axis=(1, 2)) > 300 for it in (0.5, 1, 2)]
    assert found[0].sum() < found[1].sum() < found[2].sum() and found[1][-1]


def test_two_fish_three_pixels_apart_are_two_objects_at_1080p():
    frames = []
    for k in range(12):
        picture, x = Image.new("L", (1920, 1080), 190), 100 + 141 * k
        for top in (500 + 7 * k, 515 + 7 * k):
            ImageDraw.Draw(picture).ellipse([x, top, x + 56, top + 11], 60)
        frames.append(ndimage.gaussian_filter(np.float32(picture), 0.6))
    assert [len(result.objects) for result in cleanplate.segment(noisy(frames, 2))] == [2] * 12


def test_a_fly_of_five_pixels_is_found_in_4k():
    frames = noisy(np.full((8, 2160, 3840), 180, np.uint8), 2)
    for k, frame in enumerate(frames):
        frame[900 + 3 * k :][:5, 401 * k + 50 :][:, :5] = 50
    for k, result in enumerate(cleanplate.segment(frames)):
        [fly] = result.objects
        assert (fly.centroid_x, fly.centroid_y) == pytest.approx((401 * k + 52, 902 + 3 * k), abs=1.5)


def test_a_swarm_is_not_a_stirring_background():
    random, truth = np.random.default_rng(0), np.zeros((20, 240, 320), bool)
    for mask in truth:
        mask[random.integers(0, 240, 300), random.integers(0, 320, 300)] = True
    truth = ndimage.binary_dilation(truth, iterations=2, axes=(1, 2))
    assert f_measure(masks_of(noisy(np.where(truth, 40, 170))), truth) > 0.9


def test_neighbouring_frames_steady_a_faint_subject_and_leave_photos_alone():
    frames = np.full((60, 120, 160), 150.0)
    for k, frame in enumerate(frames[:40]):
        frame[np.hypot(*(np.indices((120, 160)) - [[[60]], [[50 + k / 4]]])) < 14] = 143
    frames = noisy(frames, 4)
    learned = cleanplate.estimate_plate(frames[40:])
    together = masks_of(frames[:40], learned)
    alone = np.concatenate([masks_of(frame[None], learned) for frame in frames[:40]])
    assert (together[1:] != together[:-1]).sum() < 0.7 * (alone[1:] != alone[:-1]).sum()

    photos, truth = STREET.render()
    order = np.random.default_rng(0).permutation(len(photos))
    assert f_measure(masks_of(photos[order]), truth[order]) > f_measure(masks_of(photos), truth) - 0.005


def test_a_hand_held_burst_is_cut_out_in_each_photos_own_frame():
    frames, truth = replace(STREET, width=640, height=480, length=5, crossing=5, still=0).render()
    turns = [(0, 0, 0), (7, 50, -20), (-6, -60, 10), (2, 10, 45), (0, -5, -5)]

    def taken(picture, degrees, dx, dy):
        return np.asarray(Image.fromarray(picture).rotate(degrees, Image.BICUBIC, translate=(dx, dy)))[
            90:-90, 110:-110
        ]

    photos = [taken(frame, *turn) for frame, turn in zip(frames, turns, strict=True)]
    expected = [taken(np.uint8(255) * mask, *turn) > 127 for mask, turn in zip(truth, turns, strict=True)]
    inner = np.s_[:, 60:-60, 70:-70]  # What the plate covers in all of them.
    assert f_measure(masks_of(photos)[inner], np.array(expected)[inner]) > 0.9


def test_near_ground_is_not_cut_out_of_hand_held_photos():
    scene = Scene(640, 480, 5, crossing=8, still=0, shake=0.02, parallax=0.025, seed=2)
    frames, truth = scene.render()
    results = list(cleanplate.segment(frames, scene.plate))
    assert f_measure(np.array([result.mask for result in results]), truth) > 0.98
    for result, figures in zip(results, truth, strict=True):
        apart = np.abs(result.background.astype(int) - result.frame.image).mean(axis=2) > 20
        assert np.mean((apart & ~figures)[20:-20, 20:-20]) < 0.015


def test_something_smooth_is_found_before_leaves_of_its_own_colours():
    random = np.random.default_rng(0)
    frames = noisy(120 + ndimage.gaussian_filter(random.normal(0, 45, (40, 120, 160)), (0, 0.6, 0.6)))
    frames[20, 30:90, 50:110] = noisy(np.linspace(250, 195, 60)[:, None].repeat(60, 1), 1)
    masks = masks_of(frames)
    assert masks[20, 30:90, 50:110].mean() > 0.85 and masks[:20].mean() < 1e-4
