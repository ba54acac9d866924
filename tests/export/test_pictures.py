import io
from fractions import Fraction

import imagecodecs
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image, ImageCms
from PIL.ExifTags import IFD, Base

from cleanplate.export.pictures import encode_picture
from cleanplate.media.recording import Metadata

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
SIZES = array_shapes(min_dims=2, max_dims=2, max_side=19)


def exif(endian):
    tags = Image.Exif()
    tags.endian = endian
    tags[Base.Model], tags[Base.YCbCrPositioning] = "Box Brownie", 1
    tags[IFD.Exif] = {Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    tags[IFD.GPSInfo] = {1: "N"}
    return tags.tobytes()


@given(arrays(bool, SIZES))
def test_a_mask_reads_as_0_and_255(mask):
    data = encode_picture(mask, "PNG", Metadata(), frame_file="x.png")
    assert np.array_equal(np.asarray(Image.open(io.BytesIO(data)).convert("L")), 255 * mask)
    assert np.array_equal(imagecodecs.png_decode(data), 255 * mask)


@given(st.data(), SIZES, st.sampled_from([(), (3,), (4,)]), st.sampled_from(["<", ">"]))
@pytest.mark.parametrize(
    ("format", "dtype"), [("PNG", "u1"), ("PNG", "u2"), ("TIFF", "u1"), ("TIFF", "u2"), ("TIFF", "f4")]
)
def test_pixels_survive_exactly(format, dtype, data, size, channels, endian):
    image = data.draw(
        arrays(dtype, size + channels, elements={"allow_nan": False} if dtype == "f4" else None)
    )
    encoded = encode_picture(image, format, Metadata(exif=exif(endian)))
    back = imagecodecs.png_decode(encoded) if format == "PNG" else tifffile.imread(io.BytesIO(encoded))
    assert back.dtype == image.dtype
    assert np.array_equal(back, image)


@pytest.mark.parametrize("endian", ["<", ">"])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG"])
def test_profile_exif_and_pixel_aspect_are_kept(format, dtype, endian):
    hazy = np.broadcast_to(np.arange(150, 190, 5)[:, None], (6, 8, 3))
    image = (hazy * (np.iinfo(dtype).max // 255)).astype(dtype)
    metadata = Metadata(PROFILE, exif(endian), Fraction(4, 3))
    with Image.open(io.BytesIO(encode_picture(image, format, metadata))) as picture:
        tags = picture.getexif()
        assert picture.info["icc_profile"] == PROFILE
        assert tags[Base.Model] == "Box Brownie"
        assert tags.get_ifd(IFD.Exif)[Base.DateTimeOriginal] == "2020:01:02 03:04:05"
        assert tags.get_ifd(IFD.GPSInfo)[1] == "N"
        assert picture.info[{"PNG": "aspect", "TIFF": "resolution", "JPEG": "jfif_density"}[format]] == (3, 4)
        assert np.abs(np.asarray(picture) - hazy).max() <= 2


def test_a_colour_profile_is_not_put_on_grey():
    data = encode_picture(np.zeros((4, 4), np.uint8), "PNG", Metadata(PROFILE))
    assert "icc_profile" not in Image.open(io.BytesIO(data)).info


def test_data_in_a_sliver_of_16_bits_is_not_black_as_jpeg():
    image = np.tile(np.arange(477, 577, dtype=np.uint16), (8, 1))
    assert np.ptp(np.asarray(Image.open(io.BytesIO(encode_picture(image, "JPEG", Metadata()))))) > 100
