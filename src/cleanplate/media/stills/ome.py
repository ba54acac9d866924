"""Which picture each page of an OME-TIFF is, and when it was taken, from its XML."""

import math
import re
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from tifffile import TiffFile

from cleanplate.media.limits import check_frame_count
from cleanplate.media.planes import Plane
from cleanplate.media.stills.still import Label
from cleanplate.media.units import seconds

_ROOT = re.compile(r"<(?:\w+:)?OME\b[^>]*>")
_UUID = re.compile(r"""\sUUID=["']([^"']*)["']""")


def ome_labels(xml: str, path: Path) -> dict[int, Label]:
    """By page, for those of this file. A data set may be spread over many."""
    own_id, shared = _split(xml)
    if companion := re.search(r'<(?:\w+:)?BinaryOnly[^>]*MetadataFile="([^"/\\]+)"', shared):
        if not (other := path.with_name(companion[1])).is_file():
            return {}
        if other.suffix.lower() in (".ome", ".xml"):
            shared = _split(other.read_text("utf-8", "replace"))[1]
        else:
            with TiffFile(other) as tiff:
                shared = _split(tiff.pages.first.description)[1]
    by_file = _labels_by_file(shared)
    return by_file.get(own_id) or by_file.get(path.name) or by_file.get("", {})


def _split(xml: str) -> tuple[str, str]:
    """The file's own identity, and the rest, which every file of a set repeats and is parsed once."""
    root = _ROOT.search(xml)
    found = _UUID.search(xml, *root.span()) if root else None
    return (found[1], xml[: found.start()] + xml[found.end() :]) if found else ("", xml)


@lru_cache(1)
def _labels_by_file(xml: str) -> dict[str, dict[int, Label]]:
    """A file is listed under its identity and under its name. "" is the file that holds the XML."""
    labels: dict[str, dict[int, Label]] = defaultdict(dict)
    for position, pixels in enumerate(ElementTree.fromstring(xml).iterfind("{*}Image/{*}Pixels")):
        planes = _planes(pixels, position)
        order = _axes(pixels)
        for block in pixels.findall("{*}TiffData") or [Element("TiffData")]:
            start = [int(block.get(f"First{axis}", 0)) for axis in order]
            first = int(np.ravel_multi_index(start, list(order.values()), mode="clip"))
            count = int(block.get("PlaneCount", block.get("NumPlanes", 1 if "IFD" in block.attrib else 0)))
            pages = dict(
                enumerate(planes[first : first + count if count else None], int(block.get("IFD", 0)))
            )
            file = block.find("{*}UUID")
            for key in [""] if file is None else {(file.text or "").strip(), file.get("FileName", "")} - {""}:
                labels[key].update(pages)
    return dict(labels)


def _axes(pixels: Element) -> dict[str, int]:
    """The sizes of T, Z and C, slowest first. A colour picture's three channels are one plane."""
    sizes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in pixels.get("DimensionOrder", "XYCZT")[:1:-1]}
    channel = pixels.find("{*}Channel")
    sizes["C"] = max(1, sizes["C"] // (1 if channel is None else int(channel.get("SamplesPerPixel", 1))))
    return sizes


def _planes(pixels: Element, position: int) -> list[Label]:
    sizes = _axes(pixels)
    check_frame_count(math.prod(sizes.values()), "an OME-TIFF")
    interval = seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    elapsed = {
        tuple(int(plane.get(f"The{axis}", 0)) for axis in sizes): seconds(
            plane.get("DeltaT"), plane.get("DeltaTUnit", "s")
        )
        for plane in pixels.iterfind("{*}Plane")
    }
    channel, depth = (list(sizes).index(axis) for axis in "CZ")
    return [
        Label(Plane(position, place[channel], place[depth]), elapsed.get(place), interval)
        for place in np.ndindex(*sizes.values())
    ]
