"""What microscopes and scientific cameras write into a TIFF about its pages: their axes and times."""

import json
import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from tifffile import TiffFile, TiffPage

from cleanplate.errors import CleanplateError
from cleanplate.media.planes import FIRST_PLANE, Plane
from cleanplate.media.stills.ome import ome_labels
from cleanplate.media.stills.still import UNLABELLED, Label
from cleanplate.media.units import seconds

type Labeller = Callable[[int, TiffPage | None], Label]
"""From a page's number, and its directory if that could be read."""

_MICRO_MANAGER, _ANDOR_CYCLE_TIME, _EPICS_TIME = 51123, 4878, 65000
_SHAPED = '{"shape": ['
# By tifffile's letters. Q and I are its names for an axis of unknown meaning.
_AXES = {"T": "time", "C": "channel", "E": "channel", "S": "channel", "Z": "slice"} | dict.fromkeys(
    "RPM", "position"
)


class Scheme(NamedTuple):
    label: Labeller
    promised: int = 0
    """The number of pages by the file's description, or 0."""


def scheme_of(tiff: TiffFile, path: Path, notes: list[str]) -> Scheme:
    first = tiff.pages.first
    # Micro-Manager also writes OME's and ImageJ's descriptions, but only what it puts on each page is sure.
    if _MICRO_MANAGER in first.tags:
        return Scheme(_micro_manager())
    if tiff.is_ome and (labels := ome_labels(first.description, path)):
        return Scheme(lambda number, _: labels.get(number, UNLABELLED))
    if tiff.is_imagej:
        return _imagej(tiff.imagej_metadata or {}, first, path, notes)
    if first.description.startswith(_SHAPED):
        return _shaped(json.loads(first.description), first, path, notes)
    if first.software.startswith("SI."):
        return Scheme(_scanimage(first.software))
    return Scheme(_camera)


def _in_order(axes: dict[str, int], interval: float | None = None) -> Labeller:
    """For pages that run through `axes`, the last one fastest."""

    def label(number: int, _: TiffPage | None) -> Label:
        place = {}
        for axis, size in reversed(axes.items()):
            number, place[axis] = divmod(number, max(size, 1))
        place.pop("time", None)
        return Label(FIRST_PLANE._replace(**place), interval=interval)

    return label


def _imagej(described: dict[str, Any], first: TiffPage, path: Path, notes: list[str]) -> Scheme:
    frames, slices, channels = (int(described.get(axis, 1)) for axis in ("frames", "slices", "channels"))
    pages = int(described.get("images", 0))
    if first.samplesperpixel == channels and pages == frames * slices:
        channels = 1
    if frames == 1 and (channels == 1 or described.get("finterval")):
        frames, slices = slices, 1  # ImageJ calls the pictures of any plain stack slices.
    unit, interval = str(described.get("tunit", "s")), None
    if described.get("finterval"):
        if (interval := seconds(described["finterval"], unit)) is None:
            notes.append(f"{path} counts time in {unit!r}, which is no known unit: give --fps for times")
    elif rate := seconds(described.get("fps"), "s"):
        interval = 1 / rate
        notes.append(
            f"{path} holds no frame interval: its times assume its playback rate of {rate:g} a second"
        )
    axes = {"t": ("time", frames), "z": ("slice", slices), "c": ("channel", channels)}
    order = str(described.get("order", "czt")).lower().replace("default", "czt")
    return Scheme(_in_order(dict(axes[letter] for letter in reversed(order)), interval), pages)


def _shaped(described: dict[str, Any], first: TiffPage, path: Path, notes: list[str]) -> Scheme:
    """tifffile's own description of an array. Further arrays may follow, each with its own."""
    shape = described["shape"]
    letters = described.get("axes", "").rjust(len(shape), "Q").upper()
    long = [(letter, size) for letter, size in zip(letters, shape, strict=False) if size > 1]
    outer = long[: len(long) - sum(size > 1 for size in first.shape)]
    named = {_AXES.get(letter) for letter, _ in outer}
    spare = iter([axis for axis in ("time", "channel", "slice", "position") if axis not in named])
    axes = {_AXES.get(letter) or next(spare, ""): size for letter, size in outer}
    if len(axes) < len(outer) or "" in axes:
        raise CleanplateError(f"{path} has the axes {letters}, which cannot be told apart")
    # ImageJ's and OME's words for the interval, in a file that was saved as neither.
    interval = seconds(described.get("finterval"), str(described.get("tunit", "s"))) or seconds(
        described.get("TimeIncrement"), str(described.get("TimeIncrementUnit", "s"))
    )
    planes, numbers, position = _in_order(axes, interval), _Numbering(), 0
    joined = f"{path} holds several series of one name: they were joined into one recording"

    def label(number: int, page: TiffPage | None) -> Label:
        """Time series with different names are different positions."""
        nonlocal position
        if "time" in axes and page and page.description.startswith(_SHAPED):
            series, earlier = json.loads(page.description), position
            position = numbers("position", str(series.get("Name", series.get("name"))))
            if number and position == earlier and joined not in notes:
                notes.append(joined)
        found = planes(number, page)
        return found._replace(plane=found.plane._replace(position=position)) if position else found

    return Scheme(label, math.prod(shape) // first.size)


def _micro_manager() -> Labeller:
    numbers = _Numbering()

    def label(_: int, page: TiffPage | None) -> Label:
        tags = page.tags.valueof(_MICRO_MANAGER, {}) if page else {}
        named = tags.get("Axes", {})  # Its NDTiff files give an axis's values by name.
        places = zip(
            ("PositionIndex", "ChannelIndex", "SliceIndex"), ("position", "channel", "z"), strict=True
        )
        plane = Plane(
            *(numbers(axis, named[axis]) if axis in named else int(tags.get(key, 0)) for key, axis in places)
        )
        return Label(plane, seconds(tags.get("ElapsedTime-ms"), "ms"))

    return label


def _scanimage(settings: str) -> Labeller:
    def setting(name: str) -> str:
        return _find(rf"(?m)^SI\.{name} = (.*)$", settings)

    channels = len(re.findall(r"\d+", setting("hChannels.channelSave")))
    slices = setting("hStackManager.numFramesPerVolumeWithFlyback").strip()
    is_volume = setting("hStackManager.enable").strip() == "true" and slices.isdecimal()
    averaged = int(setting("hScan2D.logAverageFactor") or 1)
    planes = _in_order({"slice": int(slices) // averaged if is_volume else 1, "channel": channels})

    def label(number: int, page: TiffPage | None) -> Label:
        elapsed = _find(r"frameTimestamps_sec = (\S+)", page.description if page else "")
        return planes(number, page)._replace(elapsed=seconds(elapsed, "s"))

    return label


def _camera(_: int, page: TiffPage | None) -> Label:
    """Hamamatsu's HCImage, MetaMorph, Andor and EPICS, whose times are on each page."""
    if page is None:
        return UNLABELLED
    if clock := _find(r"Time_From_Start = (\d+:\d+:[\d.]+)", page.description):
        hours, minutes, rest = map(float, clock.split(":"))
        return Label(elapsed=3600 * hours + 60 * minutes + rest)
    if clock := _find(r'id="acquisition-time-local" type="time" value="([^"]+)"', page.description):
        # After the point is a count of milliseconds, without leading zeros.
        whole, _point, milliseconds = clock.partition(".")
        moment = datetime.strptime(whole, "%Y%m%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
        return Label(elapsed=moment + int(milliseconds or 0) / 1000)
    if page.is_andor:
        return Label(interval=seconds(page.tags.valueof(_ANDOR_CYCLE_TIME), "s"))
    return Label(elapsed=seconds(page.tags.valueof(_EPICS_TIME), "s")) if page.is_epics else UNLABELLED


def _find(pattern: str, text: str) -> str:
    return found[1] if (found := re.search(pattern, text)) else ""


class _Numbering:
    """Numbers for the names along each axis, in the order in which they turn up."""

    def __init__(self) -> None:
        self._seen: dict[str, dict[str, int]] = {}

    def __call__(self, axis: str, value: int | str) -> int:
        seen = self._seen.setdefault(axis, {})
        return value if isinstance(value, int) else seen.setdefault(value, len(seen))
