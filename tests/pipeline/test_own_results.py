"""What cleanplate wrote is never taken for footage."""

import shutil
from pathlib import Path

import pytest
import tifffile
from export.footage import SCENE, frames, write_stills, write_video
from PIL import Image

import cleanplate
from cleanplate import CleanplateError
from cleanplate.pipeline.archive import find_recordings

GIVEN = {"plate": SCENE.plate}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One of every kind of picture and video, without the manifest that would vouch for some."""
    folder = tmp_path_factory.mktemp("results")
    tags = Image.Exif()
    tags[270], tags[271] = "A long description. " * 200, "Maker " * 600
    photos = write_stills(tmp_path_factory.mktemp("photos") / "in", ".jpg", exif=tags)
    cleanplate.run(photos, folder, outputs=["plate", "overlay"], **GIVEN)
    (folder / ".cleanplate.json").unlink()
    for name in ("plate.jpg", "plate.tif"):
        cleanplate.write_plate(photos, folder / name, **GIVEN)
    for name in ("masks.tif", "masks.mkv", "frames"):
        cleanplate.write_masks(photos, folder / name, **GIVEN)
    for name in ("cut.mov", "cut.webm"):
        cleanplate.write_cutout(photos, folder / name, **GIVEN)
    (folder / "frames/shot3.png").rename(folder / "renamed.png")
    shutil.rmtree(folder / "frames")
    return folder


def test_among_stills(tmp_path, results):
    stills = shutil.copytree(results, write_stills(tmp_path / "in"), dirs_exist_ok=True)
    for source in (stills, sorted(stills.iterdir()), stills / "*.png"):
        recording = cleanplate.open_recording(source)
        assert recording.names() == [f"shot{index}" for index in range(12)]
        assert "cleanplate's own results" in recording.notes[0]


def test_beside_a_video(tmp_path, results):
    video = write_video(shutil.copytree(results, tmp_path / "in") / "cam.mp4")
    assert cleanplate.open_recording(video.parent).paths == (video,)
    for sources in ([video.parent], [tmp_path / "in/*"]):
        recordings, skipped = find_recordings(sources, tmp_path / "out")
        assert recordings == [video]
        assert {path.name for path in skipped["cleanplate's own results"]} == {
            it.name for it in results.iterdir()
        }


def test_alone_they_are_read_only_if_named(tmp_path, results):
    assert cleanplate.open_recording(results / "masks.mkv").count == 12
    cleanplate.run(frames(), tmp_path, **GIVEN)
    assert cleanplate.open_recording(tmp_path / "masks").count == 12
    with pytest.raises(CleanplateError, match="only cleanplate's own results"):
        cleanplate.open_recording(tmp_path)
    with pytest.raises(CleanplateError, match="only cleanplate's own results"):
        cleanplate.batch([tmp_path, tmp_path / "masks", results / "masks.mkv"], tmp_path / "out")


def test_a_corrected_mask_is_scored_with_the_rest(tmp_path):
    cleanplate.write_masks(frames(), tmp_path, **GIVEN)
    with Image.open(path := Path(tmp_path, "000003.png")) as mask:
        mask.convert("L").save(path)
    assert cleanplate.score_masks(tmp_path, SCENE.render()[1]).f > 0.9


def test_a_stack_among_photos_is_left_out(tmp_path):
    tifffile.imwrite(write_stills(tmp_path / "in") / "masks.tif", frames()[..., 0])
    recording = cleanplate.open_recording(tmp_path / "in")
    assert recording.count == 12 and "masks.tif" in recording.notes[0]
