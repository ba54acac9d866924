from fractions import Fraction

import av
import imagecodecs
import numpy as np
import pandas as pd
import pytest
import tifffile
from export.footage import (
    SCENE,
    frames,
    listing,
    read_grey,
    read_masks,
    read_video,
    results,
    write_stills,
    write_video,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from measures import f_measure, masks_of
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base

import cleanplate
from cleanplate import MaskOptions, PlateOptions
from cleanplate.evaluate.scenes import Scene

UNEVEN_TIMES = np.cumsum([0, 40, 40, 80, 33, 47, 200, 40, 20, 60, 40, 40]) / 1000
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
MEDIAN = PlateOptions("median")


def stored_masks(path):
    return {"": read_masks, ".mkv": lambda it: read_video(it, "gray")[1], ".tif": tifffile.imread}[
        path.suffix
    ](path)


@pytest.mark.parametrize("name", ["masks", "masks.mkv", "masks.tif"])
@pytest.mark.parametrize("shadows", ["background", "label"])
def test_every_format_holds_exactly_the_masks(tmp_path, name, shadows):
    scene = Scene(161, 119, length=4, still=0, shadows=True)
    images = scene.render()[0]
    found = list(cleanplate.segment(images, scene.plate, shadows=shadows))
    expected = np.stack(
        [255 * it.mask + (0 if it.shadow is None else 127 * (it.shadow & ~it.mask)) for it in found]
    )
    assert set(np.unique(expected)) == ({0, 127, 255} if shadows == "label" else {0, 255})
    cleanplate.write_masks(
        images, tmp_path / name, plate=scene.plate, mask_options=MaskOptions(shadows=shadows)
    )
    assert np.array_equal(stored_masks(tmp_path / name), expected)


def test_masks_are_named_after_stills_or_source_frames(tmp_path):
    selection = {"start": 3, "end": 11, "every": 3, "plate": SCENE.plate}
    cleanplate.write_masks(write_stills(tmp_path / "in", ".JPG"), tmp_path / "a", **selection)
    cleanplate.write_masks(write_video(tmp_path / "in.mkv"), tmp_path / "b", **selection)
    assert listing(tmp_path / "a") == ["shot3.png", "shot6.png", "shot9.png"]
    assert listing(tmp_path / "b") == ["000003.png", "000006.png", "000009.png"]


def test_tables_and_probabilities(tmp_path):
    paths = {name: tmp_path / name for name in ("objects", "mot", "probability")}
    video = write_video(tmp_path / "in.mkv", times=UNEVEN_TIMES)
    summary = cleanplate.write_masks(video, tmp_path / "masks", plate=SCENE.plate, **paths)
    expected = np.array([(it.index, UNEVEN_TIMES[it.index], *one) for it in results() for one in it.objects])
    table = pd.read_csv(paths["objects"])
    assert ",".join(table) == (
        "frame,time,x,y,width,height,area,centroid_x,centroid_y,orientation,major_axis,minor_axis"
    )
    assert np.allclose(table, expected, atol=0.006)
    assert (summary.frames, summary.objects) == (12, len(expected))
    mot = np.loadtxt(paths["mot"], delimiter=",")
    assert np.array_equal(mot[:, [0, 2, 3, 4, 5]], expected[:, [0, 2, 3, 4, 5]] + [1, 1, 1, 0, 0])
    assert (mot[:, [1, 6, 7, 8, 9]] == [-1, 1, -1, -1, -1]).all()
    assert np.allclose(
        read_masks(paths["probability"]), [255 * it.probability for it in results()], atol=0.51
    )


def test_times_are_empty_where_there_are_none(tmp_path):
    cleanplate.write_masks(frames(), tmp_path / "masks", objects=tmp_path / "objects.csv", plate=SCENE.plate)
    assert (tmp_path / "objects.csv").read_text().splitlines()[1].startswith("0,,")


@pytest.mark.parametrize("name", ["out.mkv", "out.mov", "out.webm"])
def test_videos_keep_the_timing_and_pixel_aspect(tmp_path, name):
    write = cleanplate.write_masks if name == "out.mkv" else cleanplate.write_cutout
    video = write_video(tmp_path / "in.mp4", times=UNEVEN_TIMES, aspect=Fraction(4, 3))
    write(video, tmp_path / name, plate=SCENE.plate, start=2)
    assert read_video(tmp_path / name)[0] == pytest.approx(UNEVEN_TIMES[2:] - UNEVEN_TIMES[2], abs=0.0011)
    with av.open(str(tmp_path / name)) as container:
        # WebM stores the shown width, in whole pixels.
        exact = Fraction(213, 160) if name == "out.webm" else Fraction(4, 3)
        assert container.streams.video[0].sample_aspect_ratio == exact


@pytest.mark.parametrize("rate", [Fraction(30000, 1001), Fraction(5000), Fraction(1, 60)])
def test_a_constant_rate_stays_exact(tmp_path, rate):
    cleanplate.write_cutout(frames(), tmp_path / "out.mov", plate=SCENE.plate, fps=float(rate), every=2)
    with av.open(str(tmp_path / "out.mov")) as container:
        stream = container.streams.video[0]
        assert (stream.average_rate, stream.frames) == (rate / 2, 6)


@pytest.mark.parametrize("name", ["out.mov", "out.webm"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_cutout_videos_match_the_pictures(tmp_path, name, dtype):
    scale = dtype(np.iinfo(dtype).max // 255)
    images, plate = frames()[:3, :119, :159] * scale, SCENE.plate[:119, :159] * scale
    for output in (name, "pictures"):
        cleanplate.write_cutout(images, tmp_path / output, plate=plate)
    exact = np.stack([imagecodecs.imread(path) for path in sorted((tmp_path / "pictures").iterdir())]) / scale
    decoded = read_video(tmp_path / name, "rgba")[1]
    solid = exact[..., 3] == 255
    assert solid.any()
    assert np.abs(decoded[..., 3] - exact[..., 3]).mean() < 0.5
    assert np.median(np.abs(decoded - exact)[solid][:, :3]) < (2 if name == "out.mov" else 5)
    if name == "out.mov":
        with av.open(str(tmp_path / name)) as container:
            assert container.streams.video[0].cctx.codec_tag == "ap4h"


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("grey", [False, True])
def test_plates_and_cutouts_keep_their_depth(tmp_path, dtype, grey):
    top = 1 if dtype is np.float32 else np.iinfo(dtype).max
    images = ((frames()[..., 2] if grey else frames()) * (top / 255)).astype(dtype)
    summary = cleanplate.write_plate(images, tmp_path / "plate.tif", plate_options=MEDIAN)
    plate = tifffile.imread(tmp_path / "plate.tif")
    assert plate.dtype == dtype
    assert np.array_equal(plate, cleanplate.estimate_plate(images, "median").image)
    assert not any("cannot hold" in note for note in summary.notes)

    cleanplate.write_cutout(images, tmp_path / "out", plate=tmp_path / "plate.tif")
    path = min((tmp_path / "out").iterdir())
    rgba = imagecodecs.imread(path)
    assert (rgba.dtype, rgba.shape) == (dtype, (120, 160, 4))
    assert rgba[..., 3].max() == top
    cleanplate.write_cutout(images, tmp_path / "out", plate=plate, start=1, end=2, overwrite=True)
    assert not path.exists()


@settings(max_examples=12)
@given(
    st.integers(1, 40),
    st.integers(1, 40),
    st.sampled_from([None, 1e-4, 0.7, 29.97, 1234.5678, 250_000]),
    st.sampled_from([(), (3,)]),
)
def test_videos_take_any_size_and_rate(tmp_path_factory, height, width, fps, channels):
    folder, images = tmp_path_factory.mktemp("videos"), np.zeros((3, height, width, *channels), np.uint8)
    options = {"plate": images[0], "fps": fps}
    cleanplate.write_masks(images, folder / "out.mkv", **options)
    cleanplate.write_cutout(images, folder / "out.mov", **options)
    cleanplate.write_cutout(images, folder / "out.webm", **options)
    cleanplate.run(images, folder / "run", **options)
    for name in ("out.mkv", "out.mov", "out.webm"):
        assert read_video(folder / name)[1].shape == (3, height, width, 3)
    assert len(read_video(folder / "run/overlay.mp4")[0]) == 3


def test_one_photo_is_cut_out_against_a_given_plate(tmp_path):
    cleanplate.write_cutout(frames()[:1], tmp_path, plate=SCENE.plate)
    alpha = imagecodecs.imread(tmp_path / "000000.png")[..., 3]
    assert ((alpha > 127) != SCENE.shot(0).mask).sum() < SCENE.shot(0).mask.sum() / 5


def test_a_loss_of_depth_is_said(tmp_path):
    summary = cleanplate.write_plate(frames() * np.uint16(257), tmp_path / "plate.jpg", plate_options=MEDIAN)
    assert any("JPEG cannot hold uint16" in note for note in summary.notes)
    with Image.open(tmp_path / "plate.jpg") as plate:
        assert np.abs(np.asarray(plate, float) - SCENE.plate).mean() < 3


def test_a_plate_has_its_reference_photo_s_exif_and_cutouts_the_profile(tmp_path):
    (tmp_path / "in").mkdir()
    for index, image in enumerate(frames()[::2]):
        exif = Image.Exif()
        exif[Base.Artist] = f"photographer {index}"
        Image.fromarray(image).save(tmp_path / f"in/{index}.jpg", exif=exif, icc_profile=PROFILE, quality=95)
    cleanplate.write_plate(tmp_path / "in", tmp_path / "plate.jpg", plate_options=PlateOptions(reference=4))
    cleanplate.write_cutout(tmp_path / "in", tmp_path / "out", plate=SCENE.plate, end=1)
    with Image.open(tmp_path / "plate.jpg") as plate, Image.open(tmp_path / "out/0.png") as cutout:
        assert plate.getexif()[Base.Artist] == "photographer 4"
        assert plate.info["icc_profile"] == cutout.info["icc_profile"] == PROFILE


def test_the_confidence_image(tmp_path):
    summary = cleanplate.write_plate(frames()[:3], tmp_path / "plate.png", confidence=tmp_path / "sure.png")
    plate = cleanplate.estimate_plate(frames()[:3])
    assert np.allclose(read_grey(tmp_path / "sure.png"), 255 * plate.confidence, atol=0.51)
    assert summary.unsure == plate.unsure


def test_the_plate_is_learned_from_its_own_range(tmp_path):
    images = np.stack([SCENE.plate] * 3 + [frames()[0]] * 9)
    options = {"start": 5, "plate_options": MEDIAN}
    assert cleanplate.write_masks(images, tmp_path / "a", **options).objects == 0
    assert cleanplate.write_masks(images, tmp_path / "b", plate_end=3, **options).frames_with_objects == 7


@pytest.mark.parametrize("name", ["out.mkv", "out.mov", "out.webm", "overlay.mp4"])
@pytest.mark.parametrize(
    "clock",
    [
        lambda k: "01 10:00:00",
        lambda k: f"01 10:00:0{k // 5}",
        lambda k: f"{1 + k // 3 * 9:02} 10:00:0{k % 3}",
    ],
    ids=["one second", "five a second", "days apart"],
)
def test_photos_give_a_video_that_plays(tmp_path, name, clock):
    for index, image in enumerate(frames()):
        tags = Image.Exif()
        tags[IFD.Exif] = {Base.DateTimeOriginal: f"2024:01:{clock(index)}"}
        Image.fromarray(image).save(tmp_path / f"{index}.jpg", exif=tags)
    path = tmp_path / "out" / name
    if name == "overlay.mp4":
        cleanplate.run(tmp_path, path.parent, outputs=["overlay"], plate=SCENE.plate)
    else:
        write = cleanplate.write_masks if name == "out.mkv" else cleanplate.write_cutout
        notes = write(tmp_path, path, plate=SCENE.plate).notes
        assert any("written at 25 frames a second" in note for note in notes) == clock(11).startswith("28")
    gaps = np.diff(read_video(path)[0])
    assert len(gaps) == 11 and 0.03 < gaps.min() <= gaps.max() <= 0.5


@pytest.mark.parametrize("name", ["plate.png", "plate.jpg"])
@pytest.mark.parametrize(
    "deepen",
    [
        lambda grey: np.float32(grey / 50 + 293),
        lambda grey: np.float32(grey * 40.0 - 3000),
        lambda grey: grey + np.uint16(480),
    ],
    ids=["kelvin", "signed", "16 bits"],
)
def test_a_plate_that_was_stretched_to_be_seen_still_serves(tmp_path, name, deepen):
    images, plate = deepen(frames()[..., 1]), deepen(SCENE.plate[..., 1])
    cleanplate.write_plate(images, tmp_path / name, plate=plate)
    assert f_measure(masks_of(images, tmp_path / name), masks_of(images, plate)) > 0.97


def test_a_plate_of_fewer_bits_that_fits_at_no_scale_is_refused(tmp_path):
    Image.fromarray(np.random.default_rng(0).integers(0, 99, (120, 160), np.uint8)).save(
        tmp_path / "other.png"
    )
    with pytest.raises(cleanplate.CleanplateError, match=r"other\.png is 160×120 8-bit grey.*give a TIFF"):
        cleanplate.segment(np.float32(frames()[..., 1] / 50 + 293), tmp_path / "other.png")
