"""TIFF pictures and stacks, read a page at a time so that a stack may be larger than memory."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from threading import get_ident

import numpy as np
from PIL.ExifTags import IFD, Base
from tifffile import COMPRESSION, PHOTOMETRIC, TiffFile, TiffPage

from cleanplate.arrays import Array
from cleanplate.errors import CleanplateError
from cleanplate.media.limits import check_frame_count, check_frame_size
from cleanplate.media.planes import MOST_CHANNELS
from cleanplate.media.recording import Metadata
from cleanplate.media.stills import exif
from cleanplate.media.stills.labels import Labeller, scheme_of
from cleanplate.media.stills.still import Still
from cleanplate.media.stills.tagging import still_metadata

_COLOUR_MODELS = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB, PHOTOMETRIC.PALETTE)
_PREVIEWS = 8  # At most so many follow a picture.

# Damage is reported in our own words, so tifffile's need not fall through to stderr.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def inspect(path: Path, notes: list[str]) -> list[Still]:
    """A still's `place` is its directory's offset, or minus its pixels' offset if it shares the first's."""
    with _open(path) as tiff:
        first = tiff.pages.first
        label, promised = scheme_of(tiff, path, notes)
        check_frame_count(promised, path)
        if promised > 1 and first.is_final and _is_one_block(tiff, promised):
            start, still = first.dataoffsets[0], _describe(first, path)
            whole = min(promised, (tiff.filehandle.size - start) // first.nbytes)
            stills = [
                replace(still, place=-(start + page * first.nbytes), label=label(page, None))
                for page in range(whole)
            ]
        else:
            stills = _walk_pages(tiff, path, label)
        if len(stills) < promised:
            notes.append(f"{path} is damaged or cut off: it holds {len(stills)} of its {promised} frames")
        elif not promised and _pointer_at(tiff, tiff.pages.next_page_offset or 0):
            notes.append(f"{path} is damaged or cut off: it ends after {len(stills)} frames")
        if len(stills) == 1 and IFD.Exif in first.tags:
            return [replace(stills[0], taken=exif.moment(exif.of_tiff(path)))]
    return stills


def decode(still: Still) -> Array:
    with _open(still.path) as tiff:
        return _read_page(tiff, still)


def is_stack(path: Path) -> bool:
    """Whether it holds more than the channels of one picture, without reading every directory."""
    with suppress(Exception), _open(path) as tiff:  # tifffile raises anything on damage.
        label, promised = scheme_of(tiff, path, [])
        pages = enumerate(page.aspage() for page in islice(tiff.pages, _PREVIEWS + 2))
        channels = [
            label(at, page).plane.channel for at, page in pages if not (page.is_reduced or page.is_mask)
        ]
        most = min(len(set(channels)), MOST_CHANNELS) if tiff.pages.first.samplesperpixel == 1 else 1
        return max(len(channels), promised) > most
    return False


@contextmanager
def stack_decoder() -> Iterator[Callable[[Still], Array]]:
    """`decode`, with each thread's file kept open: opening reads a description that can list every page."""
    kept: dict[int, tuple[Path, TiffFile]] = {}

    def decode_page(still: Still) -> Array:
        path, tiff = kept.get(get_ident(), (None, None))
        if tiff is None or path != still.path:
            if tiff is not None:
                tiff.close()
            kept[get_ident()] = still.path, (tiff := _open(still.path))
        return _read_page(tiff, still)

    try:
        yield decode_page
    finally:
        for _, tiff in kept.values():
            tiff.close()


def metadata(still: Still) -> Metadata:
    with _open(still.path) as tiff:
        first = tiff.pages.first
        # Without a camera's tags, the description is a stack's layout, which would be false of a plate.
        is_photo = IFD.Exif in first.tags or Base.Make in first.tags
        return still_metadata(exif.of_tiff(still.path) if is_photo else exif.parse(None), first.iccprofile)


def _open(path: Path) -> TiffFile:
    # For these kinds, opening would read every directory.
    return TiffFile(path, is_scanimage=False, is_lsm=False, is_ndpi=False)


def _read_page(tiff: TiffFile, still: Still) -> Array:
    if still.place < 0:
        page = tiff.pages.first
        tiff.filehandle.seek(-still.place)
        pixels = tiff.filehandle.read_array(tiff.byteorder + still.dtype.char, page.size).reshape(page.shape)
    else:
        tiff.filehandle.seek(still.place)
        page = TiffPage(tiff, index=0)
        pixels = page.asarray(maxworkers=1)
    if page.axes.startswith("S"):
        pixels = np.moveaxis(pixels, 0, -1)
    if (colours := _palette(page)) is not None:
        return colours[pixels.astype(np.uint16)]
    if page.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu" and not tiff.is_imagej:
        return ~pixels
    return pixels


def _walk_pages(tiff: TiffFile, path: Path, label: Labeller) -> list[Still]:
    """Every page but previews. One whose directory is damaged keeps its place, and fails when it is read."""
    stills = [replace(_describe(tiff.pages.first, path), label=label(0, tiff.pages.first))]
    for number in range(1, len(tiff.pages)):
        try:
            page = tiff.pages[number].aspage()
            if not (page.is_reduced or page.is_mask):
                check_frame_size(page.imagewidth, page.imagelength, path)
                stills.append(replace(_describe(page, path), label=label(number, page)))
        except Exception:  # tifffile raises anything on damage.
            stills.append(replace(stills[0], place=tiff.filehandle.size, label=label(number, None)))
    return stills


def _describe(page: TiffPage, path: Path) -> Still:
    # The JPEG codec turns YCbCr into RGB itself.
    if page.photometric not in _COLOUR_MODELS and (page.photometric, page.compression) != (
        PHOTOMETRIC.YCBCR,
        COMPRESSION.JPEG,
    ):
        model = str(getattr(page.photometric, "name", page.photometric)).replace("SEPARATED", "CMYK")
        raise CleanplateError(f"{path} uses the colour model {model}: save it as RGB or grey")
    if page.dtype is None or page.imagedepth != 1:
        raise CleanplateError(f"{path} stores its pixels in a way that cannot be read")
    channels, dtype = page.samplesperpixel, page.dtype
    if (colours := _palette(page)) is not None:
        channels, dtype = colours.shape[1], colours.dtype
    shape = (int(page.imagelength), int(page.imagewidth), int(channels))
    return Still(path, "tiff", shape, dtype, int(page.tags.valueof(Base.Orientation, 1)), place=page.offset)


def _palette(page: TiffPage) -> Array | None:
    """(entries, 1 or 3). ImageJ's palette is only a way of showing the data, so it is not applied."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.parent.is_imagej or page.colormap is None:
        return None
    colours = page.colormap.T
    colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    return colours[:, :1] if (colours == colours[:, :1]).all() else colours


def _is_one_block(tiff: TiffFile, promised: int) -> bool:
    """ImageJ and tifffile put all pixels first. Directories follow, unless the file is huge or cut off."""
    first = tiff.pages.first
    second = _pointer_at(tiff, first.offset + tiff.tiff.tagnosize + len(first.tags) * tiff.tiff.tagsize)
    is_block = not second or second >= first.dataoffsets[0] + promised * first.nbytes
    return is_block and len(tiff.pages) <= promised


def _pointer_at(tiff: TiffFile, offset: int) -> int:
    tiff.filehandle.seek(offset)
    return int.from_bytes(
        tiff.filehandle.read(tiff.tiff.offsetsize), "little" if tiff.byteorder == "<" else "big"
    )
