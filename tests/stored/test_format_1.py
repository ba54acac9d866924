"""What release 0.1.0 stored still opens. `format-1/` was written by it, from a generated scene."""

import lzma
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from export.footage import listing, read_masks, snapshot
from measures import f_measure, masks_of

import cleanplate

RECORDED = 1_700_000_000
OUTPUTS = ["plate", "masks", "objects", "overlay"]


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("format-1"), tmp_path / "copy"))
    os.utime("cam.mp4", (RECORDED, RECORDED))  # Git does not keep it, and it is part of the input's digest.


def resume(**options):
    with ThreadPoolExecutor(1) as pool:
        (outcome,) = cleanplate.batch("cam.mp4", "results", executor=pool, outputs=OUTPUTS, **options)
    return outcome.status


def test_a_batch_resumes_and_refreshes_its_index(caplog):
    before = snapshot(Path("results/cam"))
    assert resume() == "skipped"
    assert "skipped" in Path("results/summary.csv").read_text() and not caplog.text
    Path("results/cam/masks/000002.png").unlink()
    assert resume() == "done"
    after = snapshot(Path("results/cam"))
    assert {name for name in before if before[name] != after[name]} <= {
        ".cleanplate.json",
        "masks/000002.png",
    }


def test_an_edited_summary_is_kept():
    table = Path("results/summary.csv")
    table.write_bytes(edited := table.read_bytes().replace(b"done,8,", b"done,7,"))
    assert resume() == "skipped" and table.read_bytes() == edited and b"done,7," in edited


def test_an_edited_index_is_kept():
    page = Path("results/index.html")
    page.write_bytes(edited := page.read_bytes().replace(b"</table>", b"</table><p>Checked.</p>"))
    assert resume() == "skipped" and page.read_bytes() == edited and b"Checked" in edited


def test_a_deleted_folder_is_no_edit(caplog):
    shutil.rmtree("results/cam")
    assert resume() == "done" and "edited" not in caplog.text


def test_its_results_are_known_as_cleanplate_s():
    shutil.copy("cam.mp4", "results/cam")
    assert cleanplate.open_recording("results/cam").paths == (Path("results/cam/cam.mp4"),)
    assert resume(end=3, overwrite=True) == "done"
    assert listing(Path("results/cam/masks")) == ["000000.png", "000001.png", "000002.png"]


def test_a_pickled_plate_opens_and_segments():
    plate = pickle.loads(lzma.decompress(Path("plate.pickle.xz").read_bytes()))
    assert np.array_equal(plate.image, cleanplate.open_recording("results/cam/plate.png").frame(0).image)
    assert (plate.method, plate.confidence.shape) == ("auto", plate.image.shape[:2])
    assert f_measure(masks_of("cam.mp4", plate), read_masks(Path("results/cam/masks"))) > 0.9
