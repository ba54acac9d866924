"""One still file of any format."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import cast

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.media.files import RAW, PathLike, check_file, suffix
from cleanplate.media.limits import check_frame_size
from cleanplate.media.orientation import turn_upright
from cleanplate.media.painted import painted_region
from cleanplate.media.pixels import standardise
from cleanplate.media.reader import DamagedError
from cleanplate.media.recording import Metadata
from cleanplate.media.stills.still import Format, Still

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")


def read_image(path: PathLike) -> Array:
    """One picture, in the form of `Frame.image`."""
    return standardise(decode(_only_still(Path(path))), path)


def read_mask(path: PathLike) -> Array:
    """bool, (height, width): the region that is painted in a picture."""
    return painted_region(decode(_only_still(Path(path))), path)


def read_profile(path: PathLike) -> bytes | None:
    return metadata(_only_still(Path(path))).icc_profile


def inspect(path: Path, notes: list[str]) -> list[Still]:
    """The pictures in a file, by its headers alone."""
    check_file(path)
    with _as_damage(path):
        stills = _format(_format_name(path)).inspect(path, notes)
    if not stills:
        raise DamagedError(f"{path} is cut off before the end of its first picture")
    for height, width, *_ in {still.shape for still in stills}:
        check_frame_size(width, height, path)
    return stills


def decode(still: Still, name: object = None, decoder: Callable[[Still], Array] | None = None) -> Array:
    """Upright, with the channels and type that the file has."""
    with _as_damage(name or still.path):
        return turn_upright((decoder or _format(still.format).decode)(still), still.orientation)


def metadata(still: Still) -> Metadata:
    with _as_damage(still.path):
        return _format(still.format).metadata(still)


def _only_still(path: Path) -> Still:
    stills = inspect(path, [])
    if len(stills) > 1:
        raise CleanplateError(f"{path} is a stack of {len(stills)} pictures, where one is needed")
    return stills[0]


def _format(name: str) -> Format:
    """Imported on first use, as each brings its own libraries."""
    return cast(Format, import_module(f"{__package__}.{name}"))


def _format_name(path: Path) -> str:
    """By content, since phones save HEIC as .jpg and the reverse. But RAW often looks like TIFF."""
    if suffix(path) in RAW:
        return "raw"
    with path.open("rb") as file:
        head = file.read(40)
    if head.startswith(_TIFF_SIGNATURES):
        return "tiff"
    return "heic" if head[4:8] == b"ftyp" and any(brand in head for brand in _HEIC_BRANDS) else "common"


@contextmanager
def _as_damage(name: object) -> Iterator[None]:
    """On a damaged file the decoders raise every kind of exception."""
    try:
        yield
    except CleanplateError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:100] or type(error).__name__
        if cause.startswith("cannot identify"):
            raise DamagedError(f"{name} is not a picture in a supported format, or is damaged") from None
        raise DamagedError(f"{name} is damaged and cannot be decoded ({cause})") from None
