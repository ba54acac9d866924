"""What may be replaced, and what is left after a failure."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from export.footage import SCENE, frames, listing, snapshot, write_stills, write_video
from PIL import Image

import cleanplate
from cleanplate import CleanplateError, MaskOptions
from cleanplate.export.staging import UNFINISHED, marked_unfinished
from cleanplate.export.targets import File, PictureFolder, publishing
from cleanplate.pipeline import job

GIVEN = {"plate": SCENE.plate}
JOBS = [
    (cleanplate.write_plate, "out.png"),
    (cleanplate.write_masks, "out"),
    (cleanplate.write_masks, "out.mkv"),
    (cleanplate.write_cutout, "out"),
    (cleanplate.run, "out"),
]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def refused(match, function, *arguments, **options):
    """It is refused before the long work, and nothing changes."""
    before = snapshot(Path.cwd())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(job.Job, "find_plate", lambda *_: pytest.fail("the work began"))
        with pytest.raises(CleanplateError, match=match):
            function(*arguments, **options)
    assert snapshot(Path.cwd()) == before


@pytest.mark.parametrize(("write", "name"), JOBS)
def test_results_are_replaced_only_with_overwrite(tmp_path, write, name):
    write(frames(), name, **GIVEN)
    before = snapshot(tmp_path)
    refused("--overwrite", write, frames(), name)
    write(255 - frames(), name, plate=255 - SCENE.plate, end=5, overwrite=True)
    assert snapshot(tmp_path) != before
    assert listing(tmp_path) == [name]


@pytest.mark.parametrize(("write", "name"), JOBS)
def test_a_failure_leaves_nothing_and_keeps_old_results(tmp_path, write, name):
    with pytest.raises(CleanplateError, match="2 frames"):
        write(frames()[:1], f"new/folders/{name}")
    assert listing(tmp_path) == []
    write(frames(), name, **GIVEN)
    before = snapshot(tmp_path)
    with pytest.raises(CleanplateError, match="2 frames"):
        write(frames()[:1], name, overwrite=True)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_no_file_replaces_an_input(tmp_path, link):
    video = write_video(tmp_path / "in.mkv")
    if link:
        link(video, "alias.mkv")
        refused("is an input", cleanplate.write_masks, "alias.mkv", video, overwrite=True)
    refused("is an input", cleanplate.write_masks, video, "alias.mkv" if link else "./in.mkv", overwrite=True)
    refused("is an input", cleanplate.write_masks, video, "out", objects=video, overwrite=True)


@pytest.mark.parametrize("write", [cleanplate.write_masks, cleanplate.write_cutout, cleanplate.run])
def test_nothing_is_written_among_the_input_stills(tmp_path, write):
    stills = write_stills(tmp_path / "in")
    Path("alias").symlink_to(stills)
    Path("links").mkdir()
    for still in stills.iterdir():
        Path("links", still.name).symlink_to(still)
    for source, output in [(stills, stills), (stills, "alias"), ("links", stills), ("links", "links")]:
        refused("holds the input", write, source, output, overwrite=True)


def test_every_picture_that_is_read_counts_as_an_input(tmp_path):
    stills = write_stills(tmp_path / "in")
    refused("is an input", cleanplate.write_plate, stills, stills / "shot3.png", overwrite=True)
    cleanplate.run(stills, "out", **GIVEN)
    refused("holds the input", cleanplate.run, stills, "out", plate="out/plate.png", overwrite=True)
    refused("holds the input", cleanplate.run, "out/masks", "out", overwrite=True)
    refused("is an input", cleanplate.run, "out/overlay.mp4", "out", overwrite=True, outputs=["masks"])
    region = MaskOptions(roi="out/masks/shot1.png")
    refused(
        "holds the input", cleanplate.write_masks, stills, "out/masks", mask_options=region, overwrite=True
    )


@pytest.mark.parametrize(
    ("write", "folder"), [(cleanplate.write_masks, "out"), (cleanplate.run, "out/masks")]
)
def test_overwrite_removes_stale_masks_and_nothing_of_the_user_s(write, folder):
    write(frames(), "out", **GIVEN)
    masks = Path(folder)
    first, second, *_ = names = listing(masks)
    shutil.copy(masks / first, masks / "best.png")
    Image.new("L", (4, 4)).save(masks / names[-1])
    (masks / "notes.txt").write_text("mine")
    write(frames(), "out", end=2, overwrite=True, **GIVEN)
    assert listing(masks) == [first, second, names[-1], "best.png", "notes.txt"]


def test_overwrite_removes_only_the_outputs_that_cleanplate_wrote():
    cleanplate.run(frames(), "out", outputs=["masks", "objects", "overlay", "mot"], **GIVEN)
    Path("out/report.html").write_text("mine")
    Path("out/objects.csv").write_text("edited")
    cleanplate.run(frames(), "out", outputs=["plate"], overwrite=True, **GIVEN)
    assert listing(Path("out")) == [".cleanplate.json", "objects.csv", "plate.png", "report.html"]


def test_a_folder_with_other_things_in_it_is_shared(tmp_path):
    cleanplate.run(write_video(tmp_path / "in.mkv"), ".", outputs=["masks"], **GIVEN)
    assert listing(tmp_path) == [".cleanplate.json", "in.mkv", "masks"]


@pytest.mark.parametrize(
    ("write", "output", "options", "match"),
    [
        (cleanplate.write_plate, "out.gif", {}, r"\.png, \.tif or \.jpg"),
        (cleanplate.write_plate, "folder.png", {}, "not an ordinary file"),
        (cleanplate.write_plate, "pipe.png", {}, "not an ordinary file"),
        (cleanplate.write_plate, "file/out.png", {}, "is not a folder"),
        (cleanplate.write_plate, "x" * 300 + ".png", {}, "cannot write"),
        (cleanplate.write_plate, "out.png", {"confidence": "out.png"}, "two outputs"),
        (cleanplate.write_masks, "out.mp4", {}, r"a folder or \.mkv"),
        (cleanplate.write_masks, "file", {}, "not a folder"),
        (cleanplate.write_masks, "out", {"probability": "out"}, "two outputs"),
        (cleanplate.write_masks, "out", {"confidence": "out/sure.png"}, "among the frames"),
        (cleanplate.write_masks, "out", {"confidence": "sure.png", **GIVEN}, "no confidence"),
        (cleanplate.write_cutout, "out.mkv", {}, r"\.mov or \.webm"),
        (cleanplate.run, "file", {}, "not a folder"),
        (cleanplate.run, "out", {"outputs": ["film"]}, "unknown output"),
        (cleanplate.run, "out", {"outputs": []}, "nothing to write"),
        (cleanplate.run, "out", {"plate_start": 3, **GIVEN}, "do not apply"),
        (cleanplate.run, "out", {"mask_options": MaskOptions(roi="no.png")}, "no.png does not exist"),
    ],
)
def test_bad_outputs_are_refused_before_the_work(write, output, options, match):
    Path("file").touch()
    Path("folder.png").mkdir()
    os.mkfifo("pipe.png")
    refused(match, write, frames(), output, overwrite=True, **options)


@pytest.mark.parametrize("write", [cleanplate.write_masks, cleanplate.run])
@pytest.mark.parametrize("moves", [1, 3, 7])
def test_a_stop_while_results_are_moved_shows_and_is_recovered_from(write, moves):
    write(frames(), "whole", end=9, **GIVEN)
    write(frames(), "out", **GIVEN)
    Path("out/masks/mine.txt" if write is cleanplate.run else "out/mine.txt").touch()
    replace, left = Path.replace, iter(range(moves))

    def interrupted(path, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        return replace(path, target)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", interrupted)
        write(frames(), "out", end=9, overwrite=True, **GIVEN)
    assert Path("out", UNFINISHED).exists()
    write(frames(), "out", end=9, **GIVEN)
    assert {name for name in snapshot(Path("out")) if "mine" not in name} == set(snapshot(Path("whole")))


def test_a_file_that_appears_during_the_work_is_not_replaced():
    target = File("out.txt")
    with pytest.raises(CleanplateError, match="exists already"), publishing([target], [], overwrite=False):
        target.staged.write_text("ours")
        Path("out.txt").write_text("theirs")
    assert Path("out.txt").read_text() == "theirs"


def test_of_two_runs_into_one_place_the_later_wins_whole(tmp_path):
    earlier, later = PictureFolder("out"), PictureFolder("out")
    with pytest.raises(CleanplateError, match="cannot write"), publishing([earlier], [], overwrite=True):
        earlier.staged.mkdir()
        (earlier.staged / "earlier.png").touch()
        with publishing([later], [], overwrite=True):
            later.staged.mkdir()
            (later.staged / "later.png").touch()
    assert list(snapshot(tmp_path)) == ["out", "out/later.png"]


@pytest.mark.parametrize(
    ("write", "name"),
    [
        (cleanplate.write_masks, "000003.png"),
        (cleanplate.write_cutout, "000003.png"),
        (cleanplate.run, "masks/000003.png"),
        (cleanplate.run, "plate.png"),
        (cleanplate.run, "objects.csv"),
        (cleanplate.run, "report.html"),
        (cleanplate.run, ".cleanplate.json"),
    ],
)
@pytest.mark.parametrize("interrupted", [False, True])
def test_a_file_of_the_user_s_with_one_of_our_names_is_never_replaced(write, name, interrupted):
    Path("out", name).parent.mkdir(parents=True)
    Path("out", name).write_text("mine")
    if interrupted:
        with pytest.raises(KeyboardInterrupt), marked_unfinished(Path("out")):
            raise KeyboardInterrupt
    refused("did not write it", write, frames(), "out", overwrite=True)


@pytest.mark.parametrize("name", ["objects.csv", "plate.png", "masks/000003.png"])
def test_a_result_that_was_corrected_is_the_user_s_even_at_the_same_size(name):
    cleanplate.run(frames(), "out", outputs=["plate", "masks", "objects"], **GIVEN)
    content = bytearray(Path("out", name).read_bytes())
    content[-20] ^= 1
    Path("out", name).write_bytes(content)
    refused("changed since", cleanplate.run, frames(), "out", overwrite=True)
    cleanplate.run(frames(), "out", outputs=["mot"], overwrite=True, **GIVEN)
    assert {it for it in snapshot(Path("out")) if it != "masks"} == {".cleanplate.json", "mot.txt", name}


def test_a_file_that_the_user_names_is_replaced():
    Path("mine.csv").write_text("mine")
    cleanplate.write_masks(frames(), "out", objects="mine.csv", overwrite=True, **GIVEN)
    assert Path("mine.csv").read_text().startswith("frame,")


@pytest.mark.parametrize("write", [cleanplate.write_masks, cleanplate.run])
def test_the_user_s_own_unfinished_txt_stays(write):
    Path("out").mkdir()
    Path("out", UNFINISHED).write_text("my list of things to do")
    write(frames(), "out", **GIVEN)
    refused("--overwrite", write, frames(), "out")
    write(frames(), "out", overwrite=True, **GIVEN)
    assert [path.read_text() for path in Path("out").glob("UNF*")] == ["my list of things to do"]


def test_the_demo_replaces_only_its_own_scene():
    cleanplate.demo("out")
    cleanplate.demo("out", overwrite=True)
    write_video(Path("out/scene.mp4"))
    cleanplate.run("out/scene.mp4", "out", overwrite=True, **GIVEN)
    refused("scene.mp4 exists, and cleanplate did not write it", cleanplate.demo, "out", overwrite=True)


@pytest.mark.parametrize("name", ["masks", "objects.csv"])
def test_results_that_link_to_another_disk_are_replaced_there(tmp_path, monkeypatch, name):
    def on_one_disk(move):
        def checked(source, target):
            if len({"disk" in Path(os.path.realpath(Path(it).parent)).parts for it in (source, target)}) > 1:
                raise OSError(errno.EXDEV, "Invalid cross-device link")
            return move(source, target)

        return checked

    cleanplate.run(frames(), "out", **GIVEN)
    cleanplate.run(frames(), "expected", end=5, **GIVEN)
    Path("disk").mkdir()
    Path("out", name).symlink_to(Path("out", name).rename(tmp_path / "disk" / name))
    for move in ("rename", "replace"):
        monkeypatch.setattr(Path, move, on_one_disk(getattr(Path, move)))
    cleanplate.run(frames(), "out", end=5, overwrite=True, **GIVEN)
    assert Path("out", name).is_symlink() and listing(Path("out")) == listing(Path("expected"))
    assert snapshot(Path("disk")) == {
        k: v for k, v in snapshot(Path("expected")).items() if k.startswith(name)
    }
    shutil.rmtree("disk")
    refused("which is missing", cleanplate.run, frames(), "out", overwrite=True)


def test_results_grow_in_folders_with_ordinary_permissions():
    """On Windows, files take their permissions from the folder that they are made in."""
    Path("ordinary").mkdir()
    with publishing([target := File("out.txt")], [], overwrite=False):
        assert target.staged.parent.stat().st_mode == Path("ordinary").stat().st_mode
        target.staged.touch()


def test_a_link_to_a_missing_disk_is_not_replaced():
    Path("out").mkdir()
    Path("out/000001.png").symlink_to("../unplugged/photo.png")
    with pytest.raises(CleanplateError, match="never replaced"):
        cleanplate.write_masks(frames(), "out", overwrite=True, **GIVEN)
    assert Path("out/000001.png").is_symlink()


def test_two_results_that_link_to_one_place_are_refused():
    Path("out/masks").mkdir(parents=True)
    Path("out/probability").symlink_to("masks")
    refused("two outputs", cleanplate.run, frames(), "out", outputs=["masks", "probability"])
