"""Which files belong to a recording, and in what order."""

import glob
import os
import re
import stat
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from cleanplate.errors import CleanplateError
from cleanplate.media.headers import is_animation
from cleanplate.media.marks import is_result, listed_results
from cleanplate.media.reader import DamagedError

type PathLike = str | os.PathLike[str]


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


TIFF = _suffixes("tif tiff btf tf8")
HEIC = _suffixes("heic heif hif")
RAW = _suffixes("3fr arw cr2 cr3 crw dng erf iiq kdc mef mos mrw nef nrw orf pef raf rw2 rwl sr2 srf srw")
STILLS = TIFF | HEIC | RAW | _suffixes("avif bmp j2k jfif jp2 jpe jpeg jpg pbm pgm png pnm ppm tga webp")
VIDEOS = _suffixes(
    "264 265 3g2 3gp apng asf avi cine dav divx dv f4v flv gif h264 h265 hevc m2t m2ts m2v m4v mjpeg mjpg "
    "mkv mod mov mp4 mpeg mpg mts mxf nut ogv qt ser tod ts vob webm wmv y4m"
)
MEDIA = STILLS | VIDEOS


def suffix(path: Path) -> str:
    return path.suffix.lower()


class Contents(NamedTuple):
    """Files by what they are to a recording, each kind in the order given."""

    videos: list[Path]
    """With animations."""
    stills: list[Path]
    """With stacks."""
    results: list[Path]
    """Pictures and videos that cleanplate wrote."""
    others: list[Path]


def sort_out(paths: Iterable[Path]) -> Contents:
    contents, listed = Contents([], [], [], []), cache(listed_results)
    for path in paths:
        if suffix(path) not in MEDIA:
            contents.others.append(path)
        elif is_result(path) or path.name in listed(path.parent):
            contents.results.append(path)
        else:
            (contents.videos if is_video(path) else contents.stills).append(path)
    return contents


def is_video(path: Path) -> bool:
    """Anything but a still or a stack. What has no known extension is left for FFmpeg to try."""
    return suffix(path) not in STILLS or is_animation(path)


def list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files and the folders directly in a folder, in natural order, without the hidden ones."""
    try:
        with os.scandir(folder) as entries:
            is_folder = {folder / entry.name: entry.is_dir() for entry in entries}
    except OSError as error:
        raise CleanplateError(f"{folder} cannot be read: {error.strerror}") from None
    paths = in_natural_order(path for path in is_folder if not is_stray(path))
    return [path for path in paths if not is_folder[path]], [path for path in paths if is_folder[path]]


def list_stills(folder: Path) -> list[Path]:
    """The pictures directly in a folder, whoever wrote them."""
    return one_per_photo([path for path in list_folder(folder)[0] if suffix(path) in STILLS])


def expanded(paths: Iterable[PathLike]) -> list[Path]:
    """Windows shells hand `*.jpg` on as it is. A file that really has such a name is that file."""

    def matches(path: str) -> list[str]:
        if os.path.lexists(path) or not re.search("[*?]", path):
            return [path]
        return sorted(glob.glob(path.replace("[", "[[]"))) or [path]  # noqa: PTH207

    return [Path(match) for path in paths for match in matches(os.fspath(path))]


def is_stray(path: Path) -> bool:
    """Hidden files include the `._` copies that macOS leaves on memory cards."""
    return path.name.startswith(".") or path.name.lower() in ("thumbs.db", "desktop.ini")


def in_natural_order(paths: Iterable[Path]) -> list[Path]:
    from natsort import natsort_keygen, ns

    key = natsort_keygen(alg=ns.IGNORECASE)
    return sorted(paths, key=lambda path: (key(str(path.parent)), key(path.stem), path.name))


def one_per_photo(paths: list[Path]) -> list[Path]:
    """Of a RAW+JPEG pair, keep the picture that the camera developed: it needs no extra."""

    def photo(path: Path) -> tuple[Path, str]:
        return path.parent, path.stem.casefold()

    developed = {photo(path) for path in paths if suffix(path) not in RAW}
    return [path for path in paths if suffix(path) not in RAW or photo(path) not in developed]


def check_file(path: Path) -> None:
    """Refuse what is not a readable file with something in it."""
    try:
        status = path.stat()
        # Opening a pipe would block, and it could be read only once.
        if not stat.S_ISREG(status.st_mode):
            raise CleanplateError(f"{path} is {'a folder' if path.is_dir() else 'not an ordinary file'}")
        path.open("rb").close()
    except FileNotFoundError:
        if re.match(r"[a-zA-Z][\w+.-]+:[/\\]", str(path)):
            # Not echoed, as it may hold a password.
            raise CleanplateError("the input is a URL, not a file: `watch` reads live streams") from None
        raise CleanplateError(f"{path} does not exist") from None
    except OSError as error:
        raise CleanplateError(f"{path} cannot be read: {error.strerror}") from None
    if not status.st_size:
        raise DamagedError(f"{path} is empty")
