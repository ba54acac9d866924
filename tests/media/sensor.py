"""A camera's RAW file."""

import numpy as np
import tifffile
from PIL.ExifTags import Base


def write_dng(path, light, orientation=1):
    """An RGGB sensor whose primaries are sRGB's; `light` is linear, from 0 to 1."""
    y, x = np.mgrid[: light.shape[0], : light.shape[1]]
    mosaic = (light[y, x, y % 2 + x % 2] * 4095).round().astype(np.uint16)
    from_xyz = [32406, -15372, -4986, -9689, 18758, 415, 557, -2040, 10570]
    tags = [
        (Base.Make, "s", 0, "Test"),
        (Base.Model, "s", 0, "Pinhole"),
        (Base.Orientation, "H", 1, orientation),
        (Base.CFARepeatPatternDim, "H", 2, (2, 2)),
        (33422, "B", 4, (0, 1, 1, 2)),
        (Base.DNGVersion, "B", 4, (1, 4, 0, 0)),
        (Base.WhiteLevel, "H", 1, 4095),
        (Base.ColorMatrix1, "2i", 9, [part for value in from_xyz for part in (value, 10_000)]),
        (Base.AsShotNeutral, "2I", 3, (1,) * 6),
    ]
    tifffile.imwrite(path, mosaic, photometric="cfa", extratags=tags, metadata=None)
