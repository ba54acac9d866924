"""Results show the colours of their source, however it stated them."""

import io
import struct

import av
import numpy as np
import pillow_heif
import pytest
from media.clips import write_video
from media.sensor import write_dng
from PIL import Image, ImageCms, PngImagePlugin
from PIL.ExifTags import IFD, Base

import cleanplate
from cleanplate.media.stills.exif import inherited

COLOUR = (180, 110, 70)
GROUND = np.full((48, 64, 3), COLOUR, np.uint8)
# The standards' matrices from linear RGB to linear sRGB.
ADOBE = [[1.3984, -0.3984, 0], [0, 1, 0], [0, -0.0429, 1.0429]]
P3 = [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]]
BT2020 = [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
SAME = np.eye(3)


def in_srgb(matrix, gamma=None):
    coded = np.divide(COLOUR, 255)
    light = coded**gamma if gamma else ((coded + 0.055) / 1.055) ** 2.4
    return 255 * (1.055 * (matrix @ light) ** (1 / 2.4) - 0.055)


def shown(path):
    """As a viewer that follows profiles shows it."""
    with Image.open(path) as image:
        profile = io.BytesIO(image.info["icc_profile"])
        return np.asarray(ImageCms.profileToProfile(image, profile, ImageCms.createProfile("sRGB")))[9, 9]


def exif(space, index=None, main=None):
    tags = Image.Exif()
    tags.update(main or {})
    tags[IFD.Exif] = {Base.ColorSpace: space} | ({IFD.Interop: {1: index}} if index else {})
    return {"exif": tags.tobytes()}


def png(**chunks):
    info = PngImagePlugin.PngInfo()
    for kind, data in chunks.items():
        info.add(kind.encode(), data)
    return {"pnginfo": info}


ADOBE_XY = (0.3127, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
ADOBE_TAGS = {Base.WhitePoint: ADOBE_XY[:2], Base.PrimaryChromaticities: ADOBE_XY[2:]}
ADOBE_CHUNK = struct.pack(">8I", *(round(1e5 * value) for value in ADOBE_XY))
STILLS = {
    "R03.jpg": (exif(0xFFFF, "R03"), in_srgb(ADOBE, 2.2)),
    "sony.tif": (exif(2), in_srgb(ADOBE, 2.2)),
    "sony.jpg": (exif(2), in_srgb(ADOBE, 2.2)),
    "chromaticities.jpg": (exif(0xFFFF, main=ADOBE_TAGS), in_srgb(ADOBE, 2.2)),
    "gamma.png": (png(gAMA=struct.pack(">I", 100_000)), in_srgb(SAME, 1)),
    "cHRM.png": (png(gAMA=struct.pack(">I", 45_455), cHRM=ADOBE_CHUNK), in_srgb(ADOBE, 2.2)),
    "sRGB.png": (png(sRGB=b"\0", gAMA=struct.pack(">I", 100_000)), in_srgb(SAME)),
    "cICP.png": (png(cICP=bytes([12, 13, 0, 1]), gAMA=struct.pack(">I", 100_000)), in_srgb(P3)),
    "nclx.heic": ({"color_primaries": 12, "transfer_characteristics": 13, "quality": 100}, in_srgb(P3)),
    "nclx.avif": ({"quality": 100}, in_srgb(BT2020)),
}


def burst(folder, name):
    folder.mkdir()
    for index in range(2):
        path, picture = folder / f"{index}{name}", Image.fromarray(GROUND)
        (pillow_heif.from_pillow(picture) if "heic" in name else picture).save(path, **STILLS[name][0])
        if "avif" in name:
            path.write_bytes(path.read_bytes().replace(b"nclx\0\1", b"nclx\0\x09"))
    return folder


def first_frame(path):
    with av.open(path) as container:
        return container.streams.video[0].cctx.color_primaries, next(container.decode(video=0))


@pytest.mark.parametrize("name", STILLS)
def test_a_plate_shows_the_colours_of_its_photos(tmp_path, name):
    source = burst(tmp_path / "in", name)
    for plate in (tmp_path / f"plate.{suffix}" for suffix in ("png", "tif", "jpg")):
        cleanplate.write_plate(source, plate, plate=GROUND)
        assert shown(plate) == pytest.approx(STILLS[name][1], abs=2.5)


def test_a_photo_that_says_nothing_gets_no_profile(tmp_path):
    for options in ({}, exif(1, "R98"), exif(0xFFFF)):
        Image.fromarray(GROUND).save(tmp_path / "a.jpg", **options)
        assert cleanplate.open_recording(tmp_path).metadata().icc_profile is None


def test_raw_is_labelled_as_the_srgb_that_it_is_developed_to(tmp_path):
    tags = Image.Exif()
    tags.load(exif(0xFFFF)["exif"])
    write_dng(tmp_path / "a.dng", ((GROUND / 255 + 0.055) / 1.055) ** 2.4)
    developed = cleanplate.open_recording(tmp_path / "a.dng").frame(0).image
    cleanplate.write_plate(tmp_path / "a.dng", tmp_path / "plate.jpg", plate=developed)
    assert shown(tmp_path / "plate.jpg") == pytest.approx(COLOUR, abs=2)
    tags.load(inherited(tags, now_srgb=True))
    assert tags.get_ifd(IFD.Exif)[Base.ColorSpace] == 1


def test_videos_of_photos_with_a_profile_are_converted(tmp_path):
    source, options = burst(tmp_path / "in", "R03.jpg"), cleanplate.MaskOptions(ta=14)
    cleanplate.run(source, tmp_path, outputs=["overlay"], plate=GROUND)
    cleanplate.write_cutout(source, tmp_path / "cut.mov", plate=0 * GROUND, mask_options=options)
    for name in ("overlay.mp4", "cut.mov"):
        primaries, frame = first_frame(tmp_path / name)
        assert primaries == frame.color_primaries == frame.color_trc == frame.colorspace == 1
        assert frame.to_ndarray(format="rgb24")[9, 9] == pytest.approx(in_srgb(ADOBE, 2.2), abs=4)


def test_wide_gamut_video_is_labelled_in_every_result(tmp_path):
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 14}
    source = write_video(tmp_path / "in.mp4", [GROUND] * 2, tags=tags, matrix="bt2020", options={"qp": "0"})
    cleanplate.run(source, tmp_path, outputs=["plate", "overlay"], plate=GROUND)
    assert shown(tmp_path / "plate.png") == pytest.approx(in_srgb(BT2020), abs=2.5)
    for name in ("cut.mov", "cut.webm"):
        cleanplate.write_cutout(
            source, tmp_path / name, plate=0 * GROUND, mask_options=cleanplate.MaskOptions(ta=14)
        )
    for name in ("overlay.mp4", "cut.mov", "cut.webm"):
        primaries, frame = first_frame(tmp_path / name)
        assert (primaries, frame.color_primaries, frame.color_trc) == (9, 9, 14), name
        assert frame.to_ndarray(format="rgb24")[9, 9] == pytest.approx(COLOUR, abs=4), name


def test_a_bt2020_matrix_alone_stands_for_its_primaries(tmp_path):
    source = write_video(tmp_path / "in.mp4", [GROUND] * 2, tags={"colorspace": 9}, matrix="bt2020")
    assert cleanplate.open_recording(source).metadata().code_points.primaries == 9


def test_an_hdr_photo_keeps_its_tag_and_gets_a_profile_for_other_viewers(tmp_path):
    paper_white = np.full((48, 64, 3), 148, np.uint8)  # 203 cd/m² in PQ.
    Image.fromarray(paper_white).save(tmp_path / "a.png", **png(cICP=bytes([9, 16, 0, 1])))
    cleanplate.write_plate(tmp_path / "a.png", tmp_path / "plate.png", plate=paper_white)
    assert b"cICP" + bytes([9, 16, 0, 1]) in (tmp_path / "plate.png").read_bytes()
    assert shown(tmp_path / "plate.png").min() > 220


def test_a_plate_that_an_editor_converted_is_read_as_it_looks(tmp_path):
    source = burst(tmp_path / "in", "sony.tif")
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.new("RGB", (64, 48), tuple(in_srgb(ADOBE, 2.2).round().astype(int))).save(
        tmp_path / "plate.png", icc_profile=srgb
    )
    assert not next(cleanplate.segment(source, tmp_path / "plate.png", ta=2)).mask.any()
