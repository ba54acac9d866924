import json
import tracemalloc
from fractions import Fraction

import av
import numpy as np
import pandas as pd
import pytest
import tifffile
from export.footage import SCENE, frames, listing, read_masks, read_video, results, write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cleanplate
from cleanplate import CleanplateError
from cleanplate.export.overlay import OVERLAY
from cleanplate.pipeline import demo, produce
from cleanplate.pipeline.job import Job
from cleanplate.pipeline.produce import cut_into_stretches
from cleanplate.progress import tracked_by

USUAL = {
    "plate": "plate.png",
    "masks": "masks",
    "objects": "objects.csv",
    "overlay": "overlay.mp4",
    "report": "report.html",
}


def test_the_demo_removes_the_figure_that_a_median_keeps(tmp_path):
    summary = cleanplate.demo(tmp_path / "demo")
    assert listing(tmp_path) == ["demo"]
    assert listing(tmp_path / "demo") == sorted([".cleanplate.json", "scene.mp4", *USUAL.values()])
    assert summary.input == str(tmp_path / "demo/scene.mp4")
    images, truth = demo.SCENE.render()
    with Image.open(tmp_path / "demo/plate.png") as plate:
        wrong = [
            (np.abs(np.mean(it, -1) - demo.SCENE.plate.mean(-1)) > 25).mean()
            for it in (plate, np.median(images[::9], 0))
        ]
    assert wrong[0] < wrong[1] / 4
    masks = read_masks(tmp_path / "demo/masks") > 0
    assert 2 * (masks & truth).sum() / (masks.sum() + truth.sum()) > 0.85


def test_the_demo_is_the_same_every_time_on_any_number_of_threads(tmp_path):
    rng, outcomes = np.random.default_rng(0), set()
    for turn, threads in enumerate([2, 2, 2, 1]):
        for size in rng.integers(1_000, 300_000, 60):
            rng.bytes(size)  # Leaves other rubbish in freed memory.
        folder = tmp_path / str(turn)
        cleanplate.demo(folder, threads=threads)
        names = "scene.mp4", "plate.png", "objects.csv"
        outcomes.add(tuple(hash((folder / name).read_bytes()) for name in names))
    assert len(outcomes) == 1


@pytest.mark.parametrize("name", USUAL)
def test_each_output_can_stand_alone(tmp_path, name):
    summary = cleanplate.run(frames(), tmp_path, outputs=[name], plate=SCENE.plate)
    assert listing(tmp_path) == [".cleanplate.json", USUAL[name]]
    assert summary.outputs == (str(tmp_path / USUAL[name]),)
    assert summary.objects == sum(len(result.objects) for result in results())


def test_the_overlay_shows_the_frames_at_their_times_with_the_masks_tinted(tmp_path):
    times = np.cumsum([0, *[40, 70, 25] * 4])[:12] / 1000
    video = write_video(tmp_path / "in.mkv", times=times)
    cleanplate.run(video, tmp_path / "out", plate=SCENE.plate, start=1)
    shown_at, pictures = read_video(tmp_path / "out/overlay.mp4")
    assert shown_at == pytest.approx(times[1:] - times[1], abs=0.001)
    masks = np.stack([result.mask for result in results()[1:]])
    change = pictures - frames()[1:].astype(int)
    assert np.median(np.abs(change[~masks])) <= 5
    assert np.median(change[masks][:, 0]) > 15


def test_the_overlay_keeps_rate_and_pixel_aspect_and_starts_before_it_has_loaded(tmp_path):
    video = write_video(tmp_path / "in.mp4", rate=Fraction(30000, 1001), aspect=Fraction(4, 3))
    cleanplate.run(video, tmp_path / "out", plate=SCENE.plate)
    with av.open(str(tmp_path / "out/overlay.mp4")) as container:
        stream = container.streams.video[0]
        assert (stream.average_rate, stream.sample_aspect_ratio) == (Fraction(30000, 1001), Fraction(4, 3))
    data = (tmp_path / "out/overlay.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")


@pytest.mark.parametrize("fps", [None, 1 / 600])
def test_photos_and_time_lapses_become_a_slide_show(tmp_path, fps):
    cleanplate.run(frames(), tmp_path, outputs=["overlay"], plate=SCENE.plate, fps=fps, every=4)
    assert read_video(tmp_path / "overlay.mp4")[0] == [0, 0.5, 1]


def test_float_frames_get_an_exact_plate_and_a_visible_overlay(tmp_path):
    images = frames()[..., 2] * np.float32(40) - 3000
    plate = cleanplate.estimate_plate(images, "median")
    cleanplate.run(images, tmp_path, plate=plate)
    assert np.array_equal(tifffile.imread(tmp_path / "plate.tif"), plate.image)
    assert (
        np.corrcoef(read_video(tmp_path / "overlay.mp4")[1][0, ..., 1].ravel(), images[0].ravel())[0, 1] > 0.8
    )


def test_doubts_are_said(tmp_path):
    empty = np.stack([SCENE.plate] * 3)
    assert "No object" in cleanplate.run(empty, tmp_path / "a", plate=SCENE.plate).notes[-1]
    covered = np.full_like(empty, (255, 0, 255))
    options = cleanplate.MaskOptions(ta=14)
    assert (
        "3 of 3 frames"
        in cleanplate.run(covered, tmp_path / "b", plate=SCENE.plate, mask_options=options).notes[-1]
    )


def test_results_of_a_later_format_are_left_alone(tmp_path):
    cleanplate.run(frames(), tmp_path, outputs=["plate"], plate=SCENE.plate)
    manifest = tmp_path / ".cleanplate.json"
    assert json.loads(manifest.read_text())["format"] == 1
    manifest.write_text('{"format": 2}')
    with pytest.raises(CleanplateError, match="format 2"):
        cleanplate.run(frames(), tmp_path, plate=SCENE.plate, overwrite=True)


def test_a_manifest_cannot_have_other_files_deleted(tmp_path):
    cleanplate.run(frames(), tmp_path / "out", outputs=["plate"], plate=SCENE.plate)
    (tmp_path / "mine.txt").write_text("mine")
    manifest = tmp_path / "out/.cleanplate.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"entries": {"../mine.txt": 4}}))
    cleanplate.run(frames(), tmp_path / "out", outputs=["mot"], plate=SCENE.plate, overwrite=True)
    assert (tmp_path / "mine.txt").exists()


def test_memory_does_not_grow_with_length(tmp_path):
    def peak(repeats):
        images = [*frames()] * repeats
        tracemalloc.start()
        outputs = [*USUAL, "coco", "mot"]
        cleanplate.run(images, tmp_path, plate=SCENE.plate, outputs=outputs, overwrite=True, threads=1)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(3)  # Imports and compiles.
    assert peak(30) < 1.15 * peak(3)


@pytest.mark.parametrize("threads", range(1, 16))
def test_stages_that_run_together_divide_a_cap_on_threads(monkeypatch, threads):
    monkeypatch.setattr(produce, "thread_count", lambda cap: cap or 16)
    outputs = {"": OVERLAY}
    shares = produce.Production(Job(threads=threads), None, None, outputs)._share_threads()
    assert sum(share for share in shares if share > 1) + (1 in shares) <= threads


@pytest.mark.parametrize("threads", [1, 2, 3, 6])
def test_results_and_progress_do_not_depend_on_the_cap(tmp_path, monkeypatch, threads):
    monkeypatch.setattr(produce, "thread_count", lambda cap: cap or 16)
    tracked = []
    with tracked_by(lambda items, description, total: tracked.append(description) or items):
        cleanplate.run(frames(), tmp_path, plate=SCENE.plate, threads=threads)
    assert np.array_equal(read_masks(tmp_path / "masks") > 0, [result.mask for result in results()])
    assert "Masks" in tracked


@given(st.integers(0, 50), st.integers(1, 200), st.integers(1, 7), st.integers(1, 60))
def test_stretches_hold_every_frame_once(start, count, step, longest):
    indices = range(start, start + count * step, step)
    stretches = cut_into_stretches(indices, longest)
    assert [index for stretch in stretches for index in stretch] == list(indices)
    assert all(0 < len(stretch) <= longest for stretch in stretches)


def test_the_mouse_is_followed(data, tmp_path):
    cleanplate.run(data / "clips/mouse.mp4", tmp_path, start=3000, end=3300, plate_start=0)
    assert len(listing(tmp_path / "masks")) == 300
    assert pd.read_csv(tmp_path / "objects.csv").frame.nunique() >= 297
