"""HTML from the templates, with every value escaped."""

import base64
import io

import jinja2
import numpy as np
from PIL import Image

from cleanplate.arrays import Array
from cleanplate.export.pictures import convert, viewing_levels
from cleanplate.media.colour import convert_colours
from cleanplate.media.recording import Metadata

_THUMBNAIL_SIDE = 176


def render_page(template: str, **values: object) -> bytes:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("cleanplate.export"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"percent": percent, "thousands": "{:,}".format}
    # A file's name need not be valid Unicode.
    return pages.get_template(template).render(values).encode(errors="replace")


def embedded(picture: Array, metadata: Metadata) -> str:
    """An 8-bit picture as a `data:` address, in square pixels and sRGB."""
    image = Image.fromarray(convert_colours(picture, metadata.icc_profile))
    if metadata.pixel_aspect != 1:
        image = image.resize((max(1, round(image.width * metadata.pixel_aspect)), image.height))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=85, subsampling=0)
    return "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()


def thumbnail(image: Array, metadata: Metadata) -> str:
    """A frame of any depth, small and embedded."""
    step = max(1, max(image.shape[:2]) // (3 * _THUMBNAIL_SIDE))
    picture = Image.fromarray(convert(image[::step, ::step], np.uint8, viewing_levels(image)))
    picture.thumbnail((_THUMBNAIL_SIDE, _THUMBNAIL_SIDE))
    return embedded(np.asarray(picture), metadata)


def percent(share: float) -> str:
    """Two figures, and never 0% or 100% for what is not."""
    if 0 < share < 1e-5:
        return "<0.001%"
    if 0.995 <= share < 1:
        return f"{min(100 * share, 99.9):.1f}%"
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"
