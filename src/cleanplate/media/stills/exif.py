"""The parts of EXIF that matter here: which way is up, when, which colours, and what a plate inherits."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from PIL.ExifTags import IFD, Base
from PIL.Image import Exif

from cleanplate.media.colour import Gamut, named_profile, profile_of_gamma
from cleanplate.media.stills.pillow import lenient

# The rest of the first directory describes how that one file stores its pixels.
_DESCRIPTIVE = (
    Base.ImageDescription,
    Base.Make,
    Base.Model,
    Base.XResolution,
    Base.YResolution,
    Base.ResolutionUnit,
    Base.Software,
    Base.DateTime,
    Base.Artist,
    Base.Copyright,
)
# A maker's note holds offsets into its own file, and the sizes may be those from before turning.
_TIED_TO_THE_FILE = (Base.MakerNote, IFD.Interop, Base.ExifImageWidth, Base.ExifImageHeight)
_LONGEST_VALUE = 4096
_SRGB, _ADOBE_RGB, _UNCALIBRATED = 1, 2, 0xFFFF
_INTEROP_INDEX = 1


@contextmanager
def _if_readable() -> Iterator[None]:
    """Cameras and editors write broken EXIF, of which Pillow warns or raises anything."""
    with lenient(), suppress(Exception):
        yield


def parse(data: bytes | None) -> Exif:
    with _if_readable():
        exif = Exif()
        exif.load(data or b"")
        return exif
    return Exif()


def of_tiff(path: Path) -> Exif:
    """The EXIF of a TIFF, or of a RAW file that is laid out like one."""
    with _if_readable(), path.open("rb") as file:
        exif = Exif()
        exif.load_from_fp(file)
        # Pillow reads a value when it is asked for, and by then the file is closed.
        for tag in (*_DESCRIPTIVE, Base.WhitePoint, Base.PrimaryChromaticities):
            exif.get(tag)
        for directory in (IFD.Exif, IFD.GPSInfo, IFD.Interop):
            with suppress(Exception):
                exif.get_ifd(directory)
        return exif
    return Exif()


def orientation(exif: Exif) -> int:
    with _if_readable():
        return int(exif[Base.Orientation])
    return 1


def moment(exif: Exif) -> float | None:
    """When the shutter fired."""
    with _if_readable():
        photo = exif.get_ifd(IFD.Exif)
        clock = datetime.strptime(photo[Base.DateTimeOriginal].strip("\0 "), "%Y:%m:%d %H:%M:%S")
        digits = str(photo.get(Base.SubsecTimeOriginal, "")).strip("\0 ")
        return clock.replace(tzinfo=UTC).timestamp() + (float(f"0.{digits}") if digits.isdecimal() else 0)
    return None


def colour_profile(exif: Exif) -> bytes | None:
    """A camera that is set to Adobe RGB embeds no profile, and says so only here."""
    with _if_readable():
        photo = exif.get_ifd(IFD.Exif)
        if (space := photo.get(Base.ColorSpace)) not in (_ADOBE_RGB, _UNCALIBRATED):
            return None
        index = exif.get_ifd(IFD.Interop).get(_INTEROP_INDEX) if IFD.Interop in photo else None
        if space == _ADOBE_RGB or index in ("R03", b"R03\0"):
            return named_profile("adobergb")
        gamut = Gamut.listed(*map(float, (*exif[Base.WhitePoint], *exif[Base.PrimaryChromaticities])))
        return profile_of_gamma(gamut, float(photo.get(Base.Gamma, 0)))
    return None


def inherited(exif: Exif, *, now_srgb: bool = False) -> bytes | None:
    """What stays true of an upright picture made from this photo."""

    def fits(value: object) -> bool:
        return not isinstance(value, str | bytes) or len(value) <= _LONGEST_VALUE

    with _if_readable():
        kept = Exif()
        kept.update({tag: exif[tag] for tag in _DESCRIPTIVE if tag in exif and fits(exif[tag])})
        for directory in (IFD.Exif, IFD.GPSInfo):
            tags = exif.get_ifd(directory)
            if tags := {tag: tags[tag] for tag in tags if tag not in _TIED_TO_THE_FILE and fits(tags[tag])}:
                kept[directory] = tags
        if now_srgb and Base.ColorSpace in kept.get(IFD.Exif, ()):
            kept[IFD.Exif][Base.ColorSpace] = _SRGB
            kept[IFD.Exif].pop(Base.Gamma, None)
        if kept:
            kept[Base.Orientation] = 1
            return kept.tobytes()
    return None
