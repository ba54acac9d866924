"""The one colour profile of a still whose file may state its colours in several ways."""

from PIL.Image import Exif

from cleanplate.media.colour import SRGB, CodePoints, code_points, profile_of_code_points
from cleanplate.media.recording import Metadata
from cleanplate.media.stills import exif


def still_metadata(
    tags: Exif, profile: bytes | None, stated: CodePoints | None = None, *, grey: bool = False
) -> Metadata:
    """An embedded profile counts first, and then the `stated` code points of a HEIC or an AVIF."""
    points = None if profile or stated is None else code_points(*stated)
    # Encoders write sRGB's code points when they are told nothing, so EXIF may know better.
    if not profile and points in (None, SRGB) and (profile := exif.colour_profile(tags)):
        points = None
    if points:
        profile = profile_of_code_points(points, grey=grey)
    return Metadata(profile or None, exif.inherited(tags), code_points=points)
