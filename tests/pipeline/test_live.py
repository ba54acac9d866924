import gc
import os
import signal
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from measures import f_measure, noisy

from cleanplate import BackgroundSubtractor, CleanplateError
from cleanplate.evaluate.scenes import Scene

SCENE = Scene(160, 120, 120, walkers=2, still=0)
EMPTY = noisy([SCENE.plate] * 8)[..., ::-1]
BOX = np.s_[70:100, 40:80]


def bgr(scene):
    frames, truth = scene.render()
    return frames[..., ::-1], truth


def empty(k):
    return EMPTY[k % len(EMPTY)].copy()


def parked(k):
    frame = empty(k)
    frame[BOX] = (20, 20, 200)
    return frame


def plate_error(subtractor, plate):
    return np.abs(subtractor.getBackgroundImage()[..., ::-1].astype(int) - plate).max(axis=2)


@pytest.mark.parametrize("size", [(160, 120), (640, 480)])
def test_figures_in_the_first_frame_leave_no_ghost(size):
    scene = replace(SCENE, width=size[0], height=size[1], length=70)
    (frames, truth), subtractor = bgr(scene), BackgroundSubtractor()
    assert subtractor.getBackgroundImage() is None
    masks = np.array([subtractor.apply(frame) for frame in frames])
    assert masks.dtype == np.uint8 and set(np.unique(masks)) == {0, 255}
    assert f_measure(masks[40:], truth[40:]) > 0.96
    assert np.mean(plate_error(subtractor, scene.plate) > 20) < 0.003


def test_grey_frames():
    (frames, truth), subtractor = bgr(SCENE), BackgroundSubtractor()
    masks = [subtractor.apply(frame) for frame in frames[..., 1]]
    assert f_measure(masks[40:], truth[40:]) > 0.85 and subtractor.getBackgroundImage().shape == (120, 160)


def test_a_given_plate_serves_from_the_first_frame():
    subtractor = BackgroundSubtractor(SCENE.plate[..., ::-1])
    assert all(subtractor.apply(parked(k))[BOX].all() for k in range(100))


@pytest.mark.parametrize(("settings", "rate"), [({"absorb_after": 10, "fps": 10}, -1), ({}, 0.01)])
def test_what_stops_stays_for_the_set_time(settings, rate):
    subtractor = BackgroundSubtractor(**settings)
    for k in range(20):
        subtractor.apply(empty(k), learningRate=rate)
    shown = [subtractor.apply(parked(k), learningRate=rate)[BOX].mean() / 255 for k in range(130)]
    assert min(shown[:98]) > 0.98 and max(shown[103:]) == 0
    assert not subtractor.apply(empty(0)).any()


def test_learning_rate_0_freezes_and_1_restarts():
    subtractor = BackgroundSubtractor(absorb_after=0.5)
    for k in range(20):
        subtractor.apply(empty(k))
    before = subtractor.getBackgroundImage()
    assert all(subtractor.apply(parked(k), learningRate=0)[BOX].all() for k in range(100))
    assert (subtractor.getBackgroundImage() == before).all()
    assert not subtractor.apply(parked(0), learningRate=1).any()
    assert (subtractor.getBackgroundImage() == parked(0)).all()


@pytest.mark.parametrize("shift", [5, 70])
def test_it_recovers_from_a_knock(shift):
    wide = replace(SCENE, width=320, height=200, length=200)
    (frames, truth), subtractor = bgr(wide), BackgroundSubtractor()
    views = [
        np.s_[:160, :220] if k < 60 else np.s_[shift // 2 : shift // 2 + 160, shift : shift + 220]
        for k in range(200)
    ]
    masks = [subtractor.apply(frame[view]) for frame, view in zip(frames, views, strict=True)]
    assert f_measure(masks[130:], [mask[views[-1]] for mask in truth[130:]]) > 0.95
    assert np.mean(plate_error(subtractor, wide.plate[views[-1]]) > 25) < 0.01


def test_masks_depend_on_neither_threads_nor_the_callers_buffer():
    frames, buffer = bgr(SCENE)[0][..., 0], np.empty((120, 160), np.uint8)
    one, two = BackgroundSubtractor(threads=1), BackgroundSubtractor(threads=2)
    for frame in frames:
        buffer[:] = frame
        assert (one.apply(frame.copy()) == two.apply(buffer)).all()


def test_memory_stays_flat():
    subtractor, held = BackgroundSubtractor(absorb_after=1, threads=1), []
    for k in range(2401):
        if k == 600:
            tracemalloc.start()
        subtractor.apply(empty(k)[:48, :64])
        if k in (1500, 2400):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] < 1.1 * held[0]


@pytest.mark.parametrize(
    "frame", [None, np.zeros((0, 0, 3), np.uint8), np.zeros((5, 0), np.uint8), np.array([])]
)
def test_a_missing_frame_is_named_and_does_no_harm(frame):
    subtractor = BackgroundSubtractor()
    subtractor.apply(empty(0))
    with pytest.raises(CleanplateError, match=r"the frame is (None|empty)"):
        subtractor.apply(frame)
    assert subtractor.apply(parked(1))[BOX].all()


def test_a_frame_of_another_size_or_type_starts_afresh():
    subtractor = BackgroundSubtractor()
    for view in (np.s_[:], np.s_[:110], np.s_[:110, :, 2]):
        assert not any(subtractor.apply(empty(k)[view]).any() for k in range(5))
        assert subtractor.apply(parked(5)[view])[BOX].mean() > 200
        assert subtractor.getBackgroundImage().shape == empty(0)[view].shape


def with_history(frames):
    (subtractor := BackgroundSubtractor()).setHistory(frames)
    return subtractor


@pytest.mark.parametrize(
    "make", [BackgroundSubtractor, lambda n: BackgroundSubtractor(history=n), with_history]
)
def test_history_is_the_frames_for_which_something_that_stops_stays(make):
    subtractor = make(np.int32(40))
    for k in range(20):
        subtractor.apply(empty(k))
    shown = [subtractor.apply(parked(k))[BOX].mean() / 255 for k in range(60)]
    assert min(shown[:38]) > 0.98 and max(shown[43:]) == 0 and subtractor.getHistory() == 40


@pytest.mark.parametrize(("name", "usual"), [("varThreshold", 16), ("dist2Threshold", 400)])
def test_a_higher_threshold_finds_less_also_when_set_midway(name, usual):
    def found(subtractor):
        faint = empty(0)
        faint[BOX] = (faint[BOX] + np.array([25, -25, 25])).clip(0, 255)
        return subtractor.apply(faint, learningRate=0)[BOX].mean() / 255

    plate, accessor = SCENE.plate[..., ::-1], name[0].upper() + name[1:]
    subtractor = BackgroundSubtractor(plate=plate, **{name: usual})
    assert found(subtractor) > 0.9 and found(BackgroundSubtractor(plate, **{name: 99 * usual})) == 0
    getattr(subtractor, f"set{accessor}")(99 * usual)
    assert found(subtractor) == 0 and getattr(subtractor, f"get{accessor}")() == 99 * usual


def test_shadows_are_labelled_only_when_asked_for():
    scene = replace(SCENE, shadows=True, length=12)

    def values(subtractor):
        return set(np.unique([subtractor.apply(frame) for frame in bgr(scene)[0]]))

    plate = scene.plate[..., ::-1]
    assert values(BackgroundSubtractor(500, 16, plate=plate)) == {0, 255}
    subtractor = BackgroundSubtractor(500, 16, True, plate=plate)
    assert values(subtractor) == {0, 127, 255}
    subtractor.setShadowValue(50)
    assert values(subtractor) == {0, 50, 255}
    subtractor.setDetectShadows(False)
    assert values(subtractor) == {0, 255} and not subtractor.getDetectShadows()


def test_a_mask_is_filled_if_it_fits_and_clear_forgets():
    subtractor, mask = BackgroundSubtractor(200), np.ones((120, 160), np.uint8)
    subtractor.setNMixtures(3)
    assert subtractor.apply(empty(0), mask, -1) is mask and not mask.any()
    assert subtractor.apply(parked(1), np.zeros((3, 3), np.uint8))[BOX].all()
    subtractor.clear()
    assert subtractor.empty() and not subtractor.apply(parked(2)).any()
    assert (subtractor.getHistory(), subtractor.getNMixtures()) == (200, 3)


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"history": 0}, "history must be"),
        ({"varThreshold": -1}, "varThreshold must be"),
        ({"history": 9, "absorb_after": 1}, "history and absorb_after"),
        ({"varThreshold": 9, "sensitivity": 2}, "varThreshold and sensitivity"),
    ],
)
def test_bad_settings_are_named(options, match):
    with pytest.raises(CleanplateError, match=match):
        BackgroundSubtractor(**options)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
@pytest.mark.parametrize("fork_at", [8, 27, 35])
def test_a_forked_child_gets_the_masks_of_its_parent(tmp_path, fork_at):
    frames, subtractor = bgr(replace(SCENE, width=640, height=480, length=60))[0], BackgroundSubtractor()
    for frame in frames[:fork_at]:
        subtractor.apply(frame)
    if (child := os.fork()) == 0:
        try:
            signal.alarm(120)  # Ends a hang.
            np.save(tmp_path / "masks.npy", [subtractor.apply(frame) for frame in frames[fork_at:]])
        finally:
            os._exit(0)
    ours = [subtractor.apply(frame) for frame in frames[fork_at:]]
    assert os.waitpid(child, 0)[1] == 0
    assert np.array_equal(np.load(tmp_path / "masks.npy"), ours)
