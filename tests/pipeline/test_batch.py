import csv
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
import tifffile
from export.footage import (
    SCENE,
    frames,
    has_staged_masks,
    listing,
    read_video,
    snapshot,
    start,
    wait_until,
    write_long_video,
    write_stills,
    write_video,
)
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import cleanplate
from cleanplate import CleanplateError, MaskOptions
from cleanplate.pipeline.archive import name_folders
from cleanplate.pipeline.produce import Production
from cleanplate.pipeline.workers import LocalWorkers


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def batch(sources, output="out", **options):
    with ThreadPoolExecutor(2) as pool:
        options = {"plate": SCENE.plate, "outputs": ["masks", "objects"]} | options
        return cleanplate.batch(sources, output, executor=pool, **options)


def statuses(outcomes):
    return {outcome.name: outcome.status for outcome in outcomes}


def table():
    with Path("out/summary.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_bad_file_is_named_and_the_rest_are_done():
    write_video(Path("in/cam2.mkv"))
    write_video(Path("in/cam10.MP4"))
    Path("in/cam3.mp4").write_bytes(b"not a video")
    outcomes = batch(["in", write_stills(Path("photos")), "missing.mp4", "in/cam2.mkv"])
    expected = {"cam2": "done", "cam3": "failed", "cam10": "done", "photos": "done", "missing": "failed"}
    assert list(statuses(outcomes).items()) == list(expected.items())
    assert "cam3.mp4" in outcomes[1].error
    assert listing(Path("out")) == ["cam10", "cam2", "index.html", "photos", "summary.csv"]
    assert [(row["name"], row["status"], row["frames"]) for row in table()] == [
        (name, status, "12" if status == "done" else "") for name, status in expected.items()
    ]


def test_finished_recordings_are_skipped_and_damaged_results_redone():
    videos = [write_video(Path(f"{name}.mkv")) for name in "abcd"]
    first = batch(videos)
    before, stamp = snapshot(Path("out/b")), Path("out/a/objects.csv").stat().st_mtime_ns
    Path("out/b/masks/000003.png").unlink()
    Path("out/c/objects.csv").unlink()
    shutil.rmtree("out/d")
    second = batch(videos)
    assert statuses(second) == {"a": "skipped", "b": "done", "c": "done", "d": "done"}
    assert second[0].summary == first[0].summary
    assert Path("out/a/objects.csv").stat().st_mtime_ns == stamp
    assert snapshot(Path("out/b")) == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"mask_options": MaskOptions(min_area=9)}, r"other settings (mask.min_area)"),
        ({"outputs": ["masks"]}, "other settings (outputs)"),
        ({"plate": SCENE.plate // 2}, "other settings (plate)"),
        ({}, "other input"),
    ],
)
def test_results_from_other_input_or_settings_need_overwrite(change, cause):
    video = write_video(Path("a.mkv"))
    batch(video)
    before = snapshot(Path("out/a"))
    if not change:
        write_video(video, frames()[::-1])
    (outcome,) = batch(video, **change)
    assert cause in outcome.error
    assert snapshot(Path("out/a")) == before
    assert statuses(batch(video, overwrite=True, **change)) == {"a": "done"}
    assert statuses(batch(video, overwrite=True, threads=2, **change)) == {"a": "skipped"}


def test_namesakes_get_their_own_folders_and_keep_them():
    write_video(Path("monday/cam.mkv"))
    write_video(Path("tuesday/cam.mkv"))
    write_video(Path("tuesday/CAM.mp4"))
    assert statuses(batch("monday")) == {"cam": "done"}
    both = batch(["tuesday", "monday"])
    assert len({outcome.name.lower() for outcome in both}) == 3
    assert (both[-1].name, both[-1].status) == ("cam", "skipped")
    assert statuses(batch(["monday", "tuesday"])) == dict.fromkeys(statuses(both), "skipped")


def test_a_namesake_in_a_later_batch_gets_its_own_folder():
    batch(write_video(Path("monday/cam.mkv")))
    before = snapshot(Path("out/cam"))
    assert statuses(batch(write_video(Path("tuesday/cam.mkv"), frames()[:5]), overwrite=True)) == {
        "tuesday-cam": "done"
    }
    assert snapshot(Path("out/cam")) == before


PARTS = st.sampled_from(["a", "A", "a-a", "a-mp4", "é", "e\u0301", "...", "index.html"])


@given(st.sets(st.tuples(PARTS, PARTS, st.sampled_from([".mp4", ".avi"])), min_size=1, max_size=12))
def test_folder_names_never_clash(parts):
    paths = [Path("/archive", folder, stem + suffix) for folder, stem, suffix in parts]
    names = name_folders(paths, Path("out"))
    assert len({name.lower().replace("e\u0301", "é") for name in names}) == len(paths)
    assert not any(name.startswith(".") or name == "index.html" for name in names)


def test_names_stay_text_in_the_table_and_the_index():
    names = ["=SUM(1)", "<img src=x onerror=alert(1)>", "javascript:alert(1)", os.fsdecode(b"caf\xe9")]
    for name in names:
        shutil.copy(write_video(Path("plain.mkv"), frames()[:2]), f"{name}.mkv")
    outcomes = batch([f"{name}.mkv" for name in names], outputs=["report"])
    assert set(statuses(outcomes).values()) == {"done"}
    assert table()[0]["name"] == "'=SUM(1)"
    for page in Path("out").rglob("*.html"):
        assert "<img src=x" not in page.read_text()
        assert 'href="javascript' not in page.read_text()


def test_one_recording_s_results_do_not_replace_another_recording():
    video, other = write_video(Path("a.mkv")), write_video(Path("out/a/overlay.mp4"))
    before = other.read_bytes()
    first, _ = batch([video, other], outputs=["overlay"], overwrite=True)
    assert "holds the input" in first.error
    assert other.read_bytes() == before


def test_someone_else_s_index_is_not_replaced():
    Path("out").mkdir()
    Path("out/index.html").write_text("mine")
    with pytest.raises(CleanplateError, match=r"index\.html exists"):
        batch(write_video(Path("a.mkv")))
    assert listing(Path("out")) == ["index.html"]


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"split": 0}, "above 0"),
        ({"split": 1, "mask_options": MaskOptions(absorb_after=1)}, "absorb_after"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "not both"),
        ({"plate": "no.png"}, "no.png does not exist"),
    ],
)
def test_impossible_options_stop_the_whole_batch(options, match):
    with pytest.raises(CleanplateError, match=match):
        batch("a.mkv", **options)
    assert listing(Path.cwd()) == []


@pytest.mark.parametrize("selection", [{}, {"start": 5, "end": 45, "every": 3, "plate": SCENE.plate}])
def test_a_split_video_gives_the_results_of_an_unsplit_one(selection, monkeypatch):
    times = np.cumsum([0, *[40, 70, 25] * 16])[:48] / 1000
    video = write_video(Path("long.mp4"), [*frames()] * 4, times=times)
    options = {
        "outputs": ["plate", "masks", "objects", "mot", "coco", "overlay", "report"],
        "plate": None,
    } | selection
    (whole,) = batch(video, "whole", **options)
    stretches, write = [], Production.write
    monkeypatch.setattr(Production, "write", lambda self, it: stretches.append(it) or write(self, it))
    (split,) = batch(video, "split", split=0.5, **options)
    assert len(stretches) >= 4
    assert (split.summary.frames, split.summary.objects) == (whole.summary.frames, whole.summary.objects)
    ours, theirs = snapshot(Path("split/long")), snapshot(Path("whole/long"))
    assert ours.keys() == theirs.keys()
    assert {name for name in ours if ours[name] != theirs[name]} <= {
        ".cleanplate.json",
        "overlay.mp4",
        "report.html",
    }
    (our_times, our_pictures), (their_times, their_pictures) = (
        read_video(Path(folder, "long/overlay.mp4")) for folder in ("split", "whole")
    )
    assert our_times == their_times
    assert np.abs(our_pictures - their_pictures.astype(int)).mean() < 4
    charts = [
        [line for line in Path(it, "long/report.html").read_text().splitlines() if "<path" in line]
        for it in ("split", "whole")
    ]
    assert charts[0] == charts[1] != []


def test_a_damaged_stretch_is_a_gap_and_a_wrong_plate_an_error():
    stills = write_stills(Path("in"))
    for index in (4, 5, 6, 7):
        (stills / f"shot{index}.png").write_bytes(b"")
    (outcome,) = batch(stills, fps=1, split=4)
    assert listing(Path("out/in/masks")) == sorted(f"shot{k}.png" for k in (0, 1, 2, 3, 8, 9, 10, 11))
    assert any("Frames 4 to 7" in note for note in outcome.summary.notes)
    (outcome,) = batch(stills, "other", fps=1, split=4, plate=SCENE.plate[:50])
    assert "plate" in outcome.error


def test_a_killed_local_worker_takes_only_its_own_task():
    with LocalWorkers(1) as workers:
        doomed, after = workers.submit(os._exit, 1), workers.submit(os.getpid)
    with pytest.raises(CleanplateError, match="killed"):
        doomed.result()
    assert after.result() != os.getpid()


def test_a_script_needs_no_main_guard():
    write_video(Path("a.mkv"))
    Image.fromarray(SCENE.plate).save("plate.png")
    Path("script.py").write_text(
        "from cleanplate import batch\nprint(batch('a.mkv', 'out', plate='plate.png')[0].status)"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("done\n", "")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_an_interrupted_batch_ends_its_workers_and_is_resumed(stop):
    write_video(Path("in/a.mp4"), frames()[:3])
    write_long_video(Path("in/b.mp4"), 60)
    Image.fromarray(SCENE.plate).save("plate.png")
    options = ("--plate", "plate.png", "--threads", 1, "--no-plate", "--no-overlay", "--no-report")
    with start("batch", "in", "-o", "out", "-q", *options, start_new_session=True) as process:
        wait_until(lambda: has_staged_masks(Path.cwd()))
        workers = psutil.Process(process.pid).children(recursive=True)
        # A terminal signals the whole group.
        (os.kill if stop == signal.SIGKILL else os.killpg)(process.pid, stop)
        assert process.communicate()[1] == ""
    assert process.returncode in (128 + stop, -signal.SIGKILL)
    wait_until(lambda: not any(it.is_running() and it.status() != psutil.STATUS_ZOMBIE for it in workers))
    assert [name for name in listing(Path("out")) if stop != signal.SIGKILL or name[0] != "."] == ["a"]

    assert statuses(batch("in", plate="plate.png")) == {"a": "skipped", "b": "done"}
    assert not [name for name in snapshot(Path.cwd()) if ".partial" in name]


@pytest.mark.parametrize("options", [{}, {"overwrite": True}, {"split": 0.2}])
@pytest.mark.parametrize("lost", ["overlay.mp4", "plate.png", "report.html", "masks/000007.png"])
def test_a_resume_writes_only_what_is_missing(options, lost):
    outputs = ["plate", "masks", "objects", "overlay", "report"]
    batch(video := write_video(Path("a.mkv")), outputs=outputs)
    Path("out/a/objects.csv").write_text("corrected")
    Image.new("L", (160, 120)).save("out/a/masks/000003.png")
    Image.new("L", (160, 120)).save("out/a/masks/mine.png")
    before = snapshot(Path("out/a"))
    Path("out/a", lost).unlink()
    written = {path: path.stat().st_mtime_ns for path in Path("out/a").rglob("[!.]*.*")}
    assert statuses(batch(video, outputs=outputs, **options)) == {"a": "done"}
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert snapshot(Path("out/a")).keys() == before.keys()
    assert snapshot(Path("out/a"))[lost] == before[lost] or "split" in options
    assert statuses(batch(video, outputs=outputs)) == {"a": "skipped"}


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("summary.csv", lambda text: text.replace(b",12,", b",11,")),
        ("summary.csv", lambda text: text.replace(b",", b";")),
        ("summary.csv", lambda text: text + b"checked by me\r\n"),
        ("index.html", lambda text: text.replace(b"Finished", b"Reviewed")),
    ],
)
def test_an_edited_summary_or_index_is_kept_and_the_other_refreshed(caplog, name, edit, overwrite):
    batch(write_video(Path("in/a.mkv")))
    Path("out", name).write_bytes(edited := edit(Path("out", name).read_bytes()))
    (other,) = {"summary.csv", "index.html"} - {name}
    for added in ("second", "third"):
        write_video(Path(f"in/{added}.mkv"))
        assert statuses(batch("in", overwrite=overwrite))[added] == "done"
        assert Path("out", name).read_bytes() == edited
        assert f"{added}.mkv" in Path("out", other).read_text()
    assert f"{name} has been edited" in caplog.text


def test_every_file_is_run_or_named(caplog):
    write_video(Path("in/cam.mp4"))
    write_stills(Path("in/day2"))
    for name in ("stack1.tif", "stack2.TIF"):
        tifffile.imwrite(Path("in", name), frames())
    first, *rest = map(Image.fromarray, frames())
    first.save("in/loop.png", save_all=True, append_images=rest, duration=40)
    for name in ("lone.tif", "lone.jpg"):
        first.save(Path("in", name))
    Path("in/cam.seq").write_text("a format that is not read")
    assert statuses(batch("in", "in/out")) == dict.fromkeys(["cam", "loop", "stack1", "stack2"], "done")
    for name in ("day2", "lone.tif", "lone.jpg", "cam.seq"):
        assert name in caplog.text and name in Path("in/out/index.html").read_text()
    assert list(statuses(batch(["in/[*", "in/*.TIF", "in/out"], "in/out")).values()) == ["failed", "skipped"]


def test_a_lost_task_says_what_happened():
    class Forgetful(Executor):
        def submit(self, task):
            (future := Future()).cancel()
            future.set_running_or_notify_cancel()  # As Dask's executor does.
            return future

    (outcome,) = cleanplate.batch(write_video(Path("a.mkv")), "out", executor=Forgetful())
    assert "scheduler stops" in outcome.error


def test_a_worker_hands_back_results_and_errors_and_may_print():
    with LocalWorkers(1) as workers:
        assert workers.submit(print, "not into the pipe", flush=True).result() is None
        assert workers.submit(divmod, 7, 2).result() == (3, 1)
        with pytest.raises(ZeroDivisionError):
            workers.submit(divmod, 7, 0).result()


def test_a_batch_is_resumed_with_its_own_tables_and_folders_among_the_arguments():
    write_video(Path("cam.mp4"))
    batch("cam.mp4", "earlier")
    assert statuses(batch("*", ".")) == {"cam": "done"}
    assert statuses(batch(["*", "cam/*"], ".")) == {"cam": "skipped"}


def test_files_that_hold_the_channels_of_one_moment_are_one_recording():
    Path("cells").mkdir()
    for number, image in enumerate(frames()):
        channels = np.moveaxis(image[..., :2], 2, 0)
        tifffile.imwrite(f"cells/t{number}.tif", channels, imagej=True, metadata={"axes": "CYX"})
    (outcome,) = batch("cells", channel=1)
    assert (outcome.name, outcome.summary.frames) == ("cells", 12)
