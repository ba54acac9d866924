"""Each form of still gives the frames of its clean twin."""

import struct
import subprocess
import sys
import tracemalloc
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from media.clips import assert_like, film, images, times, write_video
from media.sensor import write_dng
from PIL import Image, ImageCms, ImageOps
from PIL.ExifTags import IFD, Base

from cleanplate.errors import CleanplateError
from cleanplate.media.open import open_recording
from cleanplate.media.stills import read_image, read_mask

FILM = film(5)
GREY = np.ascontiguousarray(FILM[..., 0])
DEEP = FILM * np.uint16(200) + np.uint16(3)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def save_all(folder, suffix, frames=FILM, change=lambda image: image, **options):
    for index, frame in enumerate(frames):
        change(Image.fromarray(frame)).save(folder / f"f{index}.{suffix}", **options)
    return folder


def exif_of(orientation=1, taken=None, fraction=None):
    exif = Image.Exif()
    exif.update({Base.Orientation: orientation, Base.Model: "Pinhole"})
    photo = {Base.DateTimeOriginal: taken, Base.SubsecTimeOriginal: fraction, Base.ISOSpeedRatings: 200}
    exif[IFD.Exif] = {tag: value for tag, value in photo.items() if value}
    return exif.tobytes()


def names(source):
    return [frame.name for frame in open_recording(source).frames()]


@pytest.mark.parametrize(
    ("suffix", "mode", "options", "tolerance"),
    [
        ("png", "RGB", {}, 0),
        ("PNG", "RGBA", {}, 0),
        ("png", "P", {}, 3),
        ("png", "P", {"transparency": 0}, 3),
        ("bmp", "RGB", {}, 0),
        ("bmp", "P", {}, 3),
        ("ppm", "RGB", {}, 0),
        ("webp", "RGB", {"lossless": True}, 0),
        ("JPG", "RGB", {"quality": 95}, 1.5),
        ("jpeg", "CMYK", {"quality": 95, "progressive": True}, 1.5),
        ("jpg", "RGB", {"format": "PNG"}, 0),
        ("tif", "RGBA", {"compression": "tiff_lzw"}, 0),
        ("tif", "P", {}, 3),
        ("TIFF", "YCbCr", {"compression": "jpeg", "quality": 95}, 2),
        ("heic", "RGB", {"format": "JPEG", "quality": 95}, 1.5),
    ],
)
def test_colour_formats(tmp_path, suffix, mode, options, tolerance):
    save_all(
        tmp_path,
        suffix,
        change=lambda image: image.quantize() if mode == "P" else image.convert(mode),
        **options,
    )
    assert_like(images(tmp_path), FILM, tolerance)
    assert open_recording(tmp_path).notes == []


@pytest.mark.parametrize(
    ("suffix", "mode"), [("png", "L"), ("png", "LA"), ("png", "P"), ("bmp", "L"), ("tif", "P")]
)
def test_grey_formats(tmp_path, suffix, mode):
    assert np.array_equal(images(save_all(tmp_path, suffix, GREY, lambda image: image.convert(mode))), GREY)


@pytest.mark.parametrize("frames", [DEEP, DEEP[..., 0], DEEP[..., :2], DEEP[..., [0, 1, 2, 2]]])
def test_sixteen_bit_png(tmp_path, frames):
    for index, frame in enumerate(frames):
        (tmp_path / f"{index}.png").write_bytes(imagecodecs.png_encode(np.ascontiguousarray(frame)))
    np.testing.assert_array_equal(images(tmp_path), images(frames), strict=True)


def test_sixteen_bit_pgm(tmp_path):
    np.testing.assert_array_equal(images(save_all(tmp_path, "pgm", DEEP[..., 0])), DEEP[..., 0], strict=True)


def test_files_that_an_optimiser_made_smaller_are_widened(tmp_path):
    Image.fromarray(GREY[0]).save(tmp_path / "0.png")
    (tmp_path / "1.png").write_bytes(imagecodecs.png_encode(DEEP[1]))
    assert np.array_equal(images(tmp_path), [np.stack([GREY[0]] * 3, -1) * np.uint16(257), DEEP[1]])


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(tmp_path, suffix, orientation):
    path = tmp_path / f"a.{suffix}"
    Image.fromarray(FILM[1]).save(path, exif=exif_of(orientation))
    with Image.open(path) as image:
        upright = np.asarray(ImageOps.exif_transpose(image))
    assert open_recording(path).shape == upright.shape
    assert np.array_equal(read_image(path), upright)


def test_photos_stored_either_way_round_and_a_confused_tilt_sensor(tmp_path):
    save_all(tmp_path, "png")
    Image.fromarray(np.rot90(FILM[2])).save(tmp_path / "f2.png", exif=exif_of(6))
    assert np.array_equal(images(tmp_path), FILM)
    Image.fromarray(FILM[2]).save(tmp_path / "f2.png", exif=exif_of(6))
    assert np.array_equal(images(tmp_path), FILM)
    assert "which way is up" in open_recording(tmp_path).notes[0]


def test_times_come_from_exif_or_fps(tmp_path):
    clocks = [("2024:12:31 23:59:59", "5"), ("2024:12:31 23:59:59", "75"), ("2025:01:01 00:00:02", None)]
    for index, clock in enumerate(clocks):
        Image.fromarray(FILM[index]).save(tmp_path / f"{index}.jpg", exif=exif_of(1, *clock))
    assert times(tmp_path) == [0, 0.25, 2.5]
    assert times(tmp_path, start=0.2) == [0.25, 2.5]
    assert times(tmp_path, fps=2) == [0, 0.5, 1]
    Image.fromarray(FILM[3]).save(tmp_path / "3.jpg", exif=exif_of(1, "0000:00:00 00:00:00"))
    assert times(tmp_path) == [None] * 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "heic"])
def test_profile_and_exif_are_handed_on_with_the_orientation_reset(tmp_path, suffix):
    options = {"exif": exif_of(6, "2024:05:06 07:08:09"), "icc_profile": PROFILE}
    picture = Image.fromarray(FILM[0])
    (pillow_heif.from_pillow(picture) if suffix == "heic" else picture).save(
        tmp_path / f"a.{suffix}", **options
    )
    recording = open_recording(tmp_path)
    exif = Image.Exif()
    exif.load(recording.metadata().exif)
    assert recording.metadata().icc_profile == PROFILE
    assert (exif[Base.Orientation], exif[Base.Model]) == (1, "Pinhole")
    assert exif.get_ifd(IFD.Exif)[Base.ISOSpeedRatings] == 200
    assert Base.StripOffsets not in exif
    assert times(recording) == [0]
    assert_like(images(recording), np.rot90(FILM[:1], -1, axes=(1, 2)), 6)


@pytest.mark.filterwarnings("error")
def test_broken_exif_does_no_harm(tmp_path):
    assert_like(images(save_all(tmp_path, "jpg", exif=b"Exif\0\0MM\0*\xff\xff\xff\xff!", quality=95)), FILM)


def test_order_and_strays(tmp_path):
    folder = tmp_path / "Été [2024] (1)"
    (folder / "thumbnails.jpg").mkdir(parents=True)
    stems = ["f1", "F2", "f10", "f10 bis", "f100"]
    for stem, frame in zip(stems, FILM, strict=True):
        Image.fromarray(frame).save(folder / f"{stem}.PNG")
    for stray in ("Thumbs.db", "._f1.PNG", ".DS_Store", "f1.xmp"):
        (folder / stray).write_bytes(b"\0\5\26\7")
    for source in (folder, str(folder), [folder], sorted(folder.glob("*[!g]"))):
        assert names(source) == stems
        assert np.array_equal(images(source), FILM)
    chosen = ["f100", "f1", "f10"]
    assert names([folder / f"{stem}.PNG" for stem in chosen]) == chosen


def test_equal_stems_get_different_names(tmp_path):
    for name in ("100CANON", "101CANON"):
        (tmp_path / name).mkdir()
        save_all(tmp_path / name, "png", FILM[:1])
    assert names(sorted(tmp_path.glob("*/*"))) == ["000000_f0", "000001_f0"]


def test_folders_of_videos(tmp_path):
    for name in ("b10.MOV", "b9.mp4", "._b9.mp4", "notes.txt"):
        write_video(tmp_path / name, FILM, format="mp4")
    with pytest.raises(CleanplateError, match=r"holds 2 videos.*batch"):
        open_recording(tmp_path)
    (tmp_path / "b10.MOV").unlink()
    save_all(tmp_path, "png", FILM[:1])
    assert open_recording(tmp_path).count == 5
    with pytest.raises(CleanplateError, match="one recording at a time"):
        open_recording([tmp_path / "b9.mp4", tmp_path / "f0.png"])


@pytest.mark.parametrize(
    ("frames", "options"),
    [
        (DEEP, {}),
        (DEEP, {"byteorder": ">", "bigtiff": True}),
        (DEEP[..., 0], {"compression": "zlib", "predictor": True, "bigtiff": True}),
        (DEEP[..., 0], {"compression": "lzw", "tile": (16, 16), "metadata": None}),
        (DEEP[..., 0], {"imagej": True, "metadata": {"axes": "TYX"}}),
        (DEEP[..., 0], {"imagej": True, "truncate": True, "byteorder": ">", "metadata": {"axes": "ZYX"}}),
        (DEEP[..., 0], {"ome": True, "metadata": {"axes": "TYX"}}),
        (FILM, {"ome": True, "compression": "packbits"}),
        (GREY / np.float32(7) - 9, {"compression": "zstd"}),
        (GREY / 7, {}),
        (GREY.astype(np.int16) - 99, {}),
    ],
)
def test_tiff_stacks(tmp_path, frames, options):
    tifffile.imwrite(tmp_path / "a.tif", frames, **options)
    recording = open_recording(tmp_path / "a.tif")
    np.testing.assert_array_equal(images(recording), images(frames), strict=True)
    assert (names(recording)[-1], times(recording)[-1], recording.notes) == ("000004", None, [])


def test_tiff_planes_inversion_and_previews(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(DEEP, 3, 1), photometric="rgb", planarconfig="separate")
    assert np.array_equal(images(tmp_path / "a.tif"), DEEP)
    with tifffile.TiffWriter(tmp_path / "b.tif") as stack:
        for frame in GREY:
            stack.write(255 - frame, photometric="miniswhite")
            stack.write(frame[::4, ::4], subfiletype=1)
    assert np.array_equal(images(tmp_path / "b.tif"), GREY)


def test_a_stack_in_several_files(tmp_path):
    tifffile.imwrite(tmp_path / "run.tif", FILM[:2])
    tifffile.imwrite(tmp_path / "run_1.tif", FILM[2:])
    assert np.array_equal(images(tmp_path), FILM)
    assert names(tmp_path) == [f"00000{index}" for index in range(5)]


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True}, {}])
def test_channels_are_not_taken_for_moments(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([GREY, GREY], axis=1), metadata={"axes": "TCYX"}, **options)
    with pytest.raises(CleanplateError, match=r"a\.tif holds 2 channels.*--channel \(0 or 1\)"):
        open_recording(tmp_path / "a.tif")


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_a_stack_streams(tmp_path, compression):
    pages = (np.full((256, 256), index, np.uint16) for index in range(400))
    tifffile.imwrite(tmp_path / "a.tif", pages, shape=(400, 256, 256), dtype="u2", compression=compression)
    tracemalloc.start()
    try:
        seen = [int(frame.image[9, 9]) for frame in open_recording(tmp_path / "a.tif", threads=2).frames()]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert seen == list(range(400))
    assert peak < 400 * 256 * 256 * 2 / 10


@pytest.mark.parametrize(("suffix", "deep"), [("HEIC", False), ("jpg", False), ("heic", True)])
def test_heic(tmp_path, suffix, deep):
    frames = FILM[:2] * np.uint16(257) if deep else FILM[:2]
    for index, frame in enumerate(frames):
        photo = pillow_heif.from_bytes("RGB;16" if deep else "RGB", (64, 48), frame.tobytes())
        photo.save(tmp_path / f"{index}.{suffix}", quality=95)
    assert open_recording(tmp_path).dtype == frames.dtype
    assert_like(images(tmp_path), frames, 2 * 257**deep)


@pytest.mark.parametrize(("orientation", "turns"), [(1, 0), (3, 2), (6, 1), (8, 3)])
def test_raw_photos_share_one_exposure(tmp_path, orientation, turns):
    light = ((FILM[:2] / 255 + 0.055) / 1.055) ** 2.4
    light[1, 30:40, 30:40] = 0.85
    for index, photo in enumerate(light):
        write_dng(tmp_path / f"{index}.DNG", np.rot90(photo, turns), orientation)
    found = images(tmp_path)
    assert found.dtype == np.uint16
    assert_like(found[:1] / 257, FILM[:1])
    assert np.array_equal(found[0, 16:24], found[1, 16:24])
    assert b"Pinhole" in open_recording(tmp_path).metadata().exif


def test_a_raw_and_jpeg_pair_is_one_photo(tmp_path):
    save_all(tmp_path, "JPG", quality=95)
    for index in range(5):
        write_dng(tmp_path / f"f{index}.dng", FILM[index] / 255)
    for source in (tmp_path, sorted(tmp_path.iterdir())):
        assert_like(images(source), FILM)


@pytest.mark.parametrize(("module", "name"), [("rawpy", "a.CR2"), ("pillow_heif", "a.heic")])
def test_a_missing_extra_says_what_to_install(tmp_path, monkeypatch, module, name):
    (tmp_path / name).write_bytes(b"\0\0\0\x18ftypheic")
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(CleanplateError, match=f"{name} needs .*: pip install {module.replace('_', '-')}$"):
        open_recording(tmp_path)


def png_claiming(path, width, height):
    Image.new("L", (1, 1)).save(path)
    header = b"IHDR" + struct.pack(">II5B", width, height, 8, 0, 0, 0, 0)
    data = path.read_bytes()
    path.write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    return path


@pytest.mark.filterwarnings("error")
def test_limits_are_held_against_the_header(tmp_path):
    assert open_recording(png_claiming(tmp_path / "a.png", 16_320, 12_240)).shape == (12_240, 16_320)
    for size in ((20_000, 20_000), (10**6, 10**6), (40_000, 2)):
        with pytest.raises(CleanplateError, match=r"a\.png is too large.*250 megapixels"):
            open_recording(png_claiming(tmp_path / "a.png", *size))
    tifffile.imwrite(
        tmp_path / "a.tif", GREY[0], description="ImageJ=1.54\nimages=900000000\n", metadata=None
    )
    with pytest.raises(CleanplateError, match=r"a\.tif is too long"):
        open_recording(tmp_path / "a.tif")


def test_bad_input_is_named_with_its_cause(tmp_path):
    def refused(source, cause):
        with pytest.raises(CleanplateError, match=cause) as error:
            open_recording(source)
        assert "\n" not in str(error.value)
        return str(error.value)

    refused(tmp_path, "holds no stills and no video")
    assert "hunter2" not in refused("rtsp://me:hunter2@127.0.0.1/live.mp4", "is a URL")
    for name in ("a.png", "a.tif", "a.mp4", "a.nef"):
        refused(tmp_path / name, f"{name} does not exist")
        (tmp_path / name).touch()
        refused(tmp_path / name, f"{name} is empty")
        (tmp_path / name).write_text("<html>Not found</html>")
        refused(tmp_path / name, f"{name} is (not a|damaged)")
        (tmp_path / name).unlink()
    save_all(tmp_path, "png")
    refused([tmp_path / "f0.png", tmp_path / "f9.png"], r"f9\.png does not exist")
    Image.fromarray(FILM[0, :40]).save(tmp_path / "f3.png")
    refused(tmp_path, r"f3\.png is 64×40 8-bit colour, but .*f0\.png is 64×48")
    Image.fromarray(FILM[0]).save(
        tmp_path / "b.webp", save_all=True, append_images=[Image.fromarray(FILM[1])]
    )
    with pytest.raises(CleanplateError, match="is an animation, where a still is needed"):
        read_image(tmp_path / "b.webp")


def paintings():
    mask = np.zeros((48, 64), bool)
    mask[10:30, 8:28] = True
    white, black = mask * np.uint8(255), np.zeros((48, 64), np.uint8)
    full = ~black
    stray, margin, fringe = full.copy(), full.copy(), black.copy()
    stray[0, 63], stray[47], margin[:, 50:], fringe[10, 8:28] = 254, 0, 0, 255
    patch = black.copy()
    patch[12:20, 10:18] = 255
    fading = np.broadcast_to(np.linspace(255, 0, 64).astype(np.uint8), (48, 64))
    return mask, {
        "one bit": mask,
        "white on black": white,
        "0 and 1": white // 255,
        "white on grey": white | 127,
        "dark grey on black": white // 3,
        "12 bits": mask * np.uint16(4095),
        "red on black": np.dstack([white, black, black]),
        "black on transparent": np.dstack([black, white]),
        "white on transparent white": np.dstack([full, full, full, white]),
        "a faint brush on transparent": np.dstack([full, black, black, white // 4]),
        "black with a white fringe on transparent": np.dstack([fringe, white]),
        "a photo with the rest erased": np.dstack([FILM[0], white]),
        "stray alpha": np.dstack([white, white, white, stray]),
        "a transparent margin that hides white": np.dstack([white | ~margin, margin]),
        "a translucent layer": np.dstack([white, full // 3]),
        "alpha that fades": np.dstack([white, fading]),
        "faint white on opaque black": np.dstack([white, np.where(mask, 20, full)]),
        "dark paint and a hidden white speck": np.dstack([white // 4 | ~stray, stray]),
        "a faint brush with opaque specks": np.dstack([full, white // 3 | fringe]),
        "translucent strokes that cross": np.dstack([full, white // 3 | patch]),
        "two colours on transparent": np.dstack([white & ~patch, black, patch // 2, white]),
        "a shape in a haze": np.dstack([black, white | 70]),
    }


@pytest.mark.parametrize("form", paintings()[1])
def test_masks_as_people_draw_them(tmp_path, form):
    mask, forms = paintings()
    Image.fromarray(forms[form]).save(tmp_path / "mask.png")
    assert np.array_equal(read_mask(tmp_path / "mask.png"), mask)


def test_a_feathered_mask_with_an_erased_corner(tmp_path):
    levels = np.broadcast_to(np.linspace(-400, 255, 64).clip(0).astype(np.uint8), (48, 64))
    alpha = np.full_like(levels, 255)
    alpha[:5, :5] = 0
    Image.fromarray(np.dstack([levels, alpha])).save(tmp_path / "mask.png")
    assert np.array_equal(read_mask(tmp_path / "mask.png"), levels > 127)


def test_a_mask_whose_white_is_marked_transparent(tmp_path):
    mask = paintings()[0]
    Image.fromarray(~mask * np.uint8(255)).save(tmp_path / "mask.png", transparency=255)
    assert np.array_equal(read_mask(tmp_path / "mask.png"), mask)


DEEP_ENCODERS = {
    "jp2": lambda image, bits: imagecodecs.jpeg2k_encode(image, level=0, bitspersample=bits),
    "j2k": lambda image, bits: imagecodecs.jpeg2k_encode(
        image, level=0, bitspersample=bits, codecformat="j2k"
    ),
    "avif": lambda image, bits: imagecodecs.avif_encode(image, level=100, bitspersample=bits),
    "pnm": lambda image, bits: (
        b"P%d 64 48 %d\n" % (image.ndim + 3, 2**bits - 1) + image.astype(">u2").tobytes()
    ),
}


@pytest.mark.parametrize("grey", [False, True])
@pytest.mark.parametrize(
    ("suffix", "bits"),
    [("jp2", 16), ("jp2", 12), ("j2k", 10), ("avif", 10), ("avif", 12), ("pnm", 16), ("pnm", 12)],
)
def test_deep_stills_keep_every_level(tmp_path, suffix, bits, grey):
    levels = np.random.default_rng(0).integers(0, 2**bits, (48, 64) if grey else (48, 64, 3), np.uint16)
    (tmp_path / f"a.{suffix}").write_bytes(DEEP_ENCODERS[suffix](levels, bits))
    (found,) = images(tmp_path)
    assert found.dtype == np.uint16
    # Older Pillows open a grey AVIF as colour.
    assert (np.atleast_3d(found) >> (16 - bits) == np.atleast_3d(levels)).all()


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        ([0, 0, 0, 0], [0, 0.25, 0.5, 0.75]),
        ([0, 1, 1, 1, 1, 2, 2], [0, 0.25, 0.5, 0.75, 1, 1.25, 1.5]),
        ([0, 0, 30, 30], [0, 0.5, 30, 30.5]),
    ],
)
def test_photos_that_share_a_second_are_spaced_evenly(tmp_path, seconds, expected):
    for index, second in enumerate(seconds):
        Image.fromarray(FILM[0]).save(
            tmp_path / f"{index}.jpg", exif=exif_of(1, f"2024:01:01 10:00:{second:02}")
        )
    assert times(tmp_path) == expected
    assert "spaced evenly" in open_recording(tmp_path).notes[0]


def test_a_pattern_that_the_shell_left_alone(tmp_path):
    (folder := tmp_path / "day [1]").mkdir()
    save_all(folder, "png", film(12))
    assert np.array_equal(images(folder / "*.png"), film(12))
    assert names([folder / "f?.png"]) == [f"f{index}" for index in range(10)]
    with pytest.raises(CleanplateError, match=r"\*\.jpg does not exist"):
        open_recording(folder / "*.jpg")


def test_reading_leaves_the_process_s_settings_alone(tmp_path):
    script = (
        "import sys, warnings, numpy, PIL.Image as I, cleanplate\n"
        "state = lambda: (list(warnings.filters), I.MAX_IMAGE_PIXELS)\n"
        "before = state(); list(cleanplate.open_recording(sys.argv[1]).frames()); assert state() == before"
    )
    subprocess.run([sys.executable, "-c", script, save_all(tmp_path, "jpg", exif=exif_of())], check=True)


def test_only_the_libraries_that_the_input_needs_are_loaded(tmp_path):
    script = "import sys, cleanplate; cleanplate.open_recording(sys.argv[1]).frame(0); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, save_all(tmp_path, "jpg")], capture_output=True, check=True
    )
    assert {b"av", b"tifffile", b"imagecodecs", b"PIL"} & set(done.stdout.split()) == {b"PIL"}
