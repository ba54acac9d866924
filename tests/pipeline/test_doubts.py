"""The report says "Nothing doubtful" only of a good plate and good masks."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from export.footage import write_video
from measures import noisy

import cleanplate
from cleanplate.evaluate.scenes import Scene

STREET = Scene(160, 120, 40, still=0, crossing=40)


def said(folder, frames, plate=STREET.plate, **settings):
    """The notes of a run, which its report must agree with."""
    notes = cleanplate.run(frames, folder, outputs=["report"], plate=plate, **settings).notes
    assert ("Nothing doubtful" in (folder / "report.html").read_text(encoding="utf-8")) == (not notes)
    return " ".join(notes)


def with_box(when, height, width):
    frames = np.array([STREET.plate] * 40)
    frames[when, :height, :width] = 255, 0, 255
    return noisy(frames)


@pytest.mark.parametrize(
    "change", [{}, {"walkers": 1}, {"noise": 8}, {"flicker": 0.1}, {"shake": 0.02}], ids=str
)
def test_an_ordinary_clip_has_no_notes(tmp_path, change):
    assert said(tmp_path, replace(STREET, **change).render()[0], None) == ""


def test_a_subject_may_come_and_go(tmp_path):
    assert said(tmp_path, with_box(slice(10, 20), 40, 30)) == ""


def test_an_unsure_plate(tmp_path):
    frames = STREET.render()[0]
    plate = cleanplate.estimate_plate(frames)
    confidence = np.ones_like(plate.confidence)
    confidence[:6] = 0.3
    assert "5% of the plate is unsure" in said(tmp_path, frames, replace(plate, confidence=confidence))


def test_a_plate_alone_is_said_to_be_unsure(tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (5, 40, 60, 3), np.uint8)
    options = cleanplate.PlateOptions("median")
    summary = cleanplate.write_plate(frames, tmp_path / "plate.png", plate_options=options)
    assert "of the plate is unsure" in " ".join(summary.notes)


def test_the_plates_own_notes(tmp_path):
    frames = STREET.render()[0]
    assert said(tmp_path, frames, replace(cleanplate.estimate_plate(frames), notes=("Odd.",))) == "Odd."


@pytest.mark.parametrize(
    ("when", "height", "width", "note"),
    [
        (slice(0), 0, 0, "No object"),
        (slice(None), 120, 160, "In 40 of 40 frames, over 80%"),
        (slice(None), 120, 96, "On average, 60%"),
        (slice(0, None, 2), 20, 20, "jumps in 39 of 40"),
        (slice(20, 21), 120, 64, "jumps in 2 of 40"),
    ],
    ids=["empty", "full", "mostly full", "blinking", "one flash"],
)
def test_masks_that_look_wrong(tmp_path, when, height, width, note):
    assert note in said(tmp_path, with_box(when, height, width), mask_options=cleanplate.MaskOptions(ta=14))


def test_jumps_are_counted_across_the_stretches_of_a_split_recording(tmp_path):
    write_video(video := tmp_path / "blinking.mp4", list(with_box(slice(0, None, 2), 32, 32)))
    with ThreadPoolExecutor(1) as pool:
        (outcome,) = cleanplate.batch(
            video, tmp_path / "out", executor=pool, split=0.3, outputs=["objects"], plate=STREET.plate
        )
    assert "jumps in 39 of 40" in " ".join(outcome.summary.notes)
