"""One self-contained page from which to judge a run."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from cleanplate.arrays import Array
from cleanplate.export.activity import Activity
from cleanplate.export.pages import embedded, percent, render_page
from cleanplate.export.pictures import convert
from cleanplate.export.preview import Preview
from cleanplate.export.summary import Summary
from cleanplate.imaging.levels import Levels
from cleanplate.media.recording import Recording
from cleanplate.plate.result import Plate

_HEAT = np.array([(60, 20, 130), (190, 40, 120), (250, 130, 40), (255, 245, 160)], np.float32)
_DOUBT = np.array([(255, 60, 40), (255, 60, 40)], np.float32)
_TICKS = 5


class Chart(NamedTuple):
    title: str
    top: str
    """The label of the highest value."""
    layers: list[str]
    """SVG paths in a unit square, back to front."""


def write_report(
    path: Path,
    recording: Recording,
    plate: Plate,
    activity: Activity,
    summary: Summary,
    settings: Mapping[str, object],
) -> None:
    thumbnails = plate.thumbnails
    preview, metadata = Preview(recording.shape, thumbnails.levels), recording.metadata()
    shown = _interleaved(preview.planes(plate.image))
    pictures = {
        "plate": shown,
        "median": _interleaved(_median(thumbnails.images)),
        # The square root keeps a path walked once visible beside a place where something sat.
        "where": _coloured(
            shown, np.sqrt(activity.visits / np.float32(max(activity.visits.max(), 1))), _HEAT, 8
        ),
    }
    if summary.unsure is not None:
        doubt = 1 - Preview(recording.shape, Levels(0.0, 1.0)).planes(plate.confidence)[0]
        pictures["confidence"] = _coloured(shown, doubt, _DOUBT, 1)
    examples = [activity.examples[slot] for slot in sorted(activity.examples)]
    page = render_page(
        "report.html",
        name=Path(recording.name).name or recording.name,
        recording=recording,
        summary=summary,
        pictures={name: embedded(picture, metadata) for name, picture in pictures.items()},
        sampled=len(thumbnails.indices),
        busiest=activity.visits.max() / summary.frames,
        heat=", ".join("rgb({:.0f} {:.0f} {:.0f})".format(*colour) for colour in _HEAT),
        charts=_charts(activity),
        ticks=_ticks(activity),
        per_span=len(activity.indices) / len(activity.frames),
        examples=[
            (
                embedded(it.picture, metadata),
                it.frame,
                None if it.time is None else clock_time(it.time),
                it.objects,
            )
            for it in examples
        ],
        settings=settings,
        files=[name for name in (Path(output).name for output in summary.outputs) if name != "report.html"],
    )
    path.write_bytes(page)


def clock_time(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def _median(samples: Array) -> Array:
    """In 8 bits, found one bit at a time: whole-array comparisons are far faster than np.median."""
    levels = [_to_bytes(sample) for sample in samples]
    median = np.zeros_like(levels[0])
    for bit in reversed(range(8)):
        trial, reached = median | np.uint8(1 << bit), np.zeros(median.shape, np.min_scalar_type(len(levels)))
        for sample in levels:
            reached += (sample >= trial).view(np.uint8)
        median |= (reached > len(levels) // 2) * np.uint8(1 << bit)
    return median


def _to_bytes(planes: Array) -> Array:
    return convert(planes, np.uint8, Levels(0.0, 1.0))


def _interleaved(planes: Array) -> Array:
    rgb = np.broadcast_to(_to_bytes(planes), (3, *planes.shape[1:]))
    return np.dstack(list(rgb))


def _coloured(picture: Array, amount: Array, ramp: Array, opacity: float) -> Array:
    """`amount`, from 0 to 1, in the ramp's colours over a dim grey copy of the picture."""
    steps, stops = np.linspace(0, 1, 256), np.linspace(0, 1, len(ramp))
    columns = [
        *(np.interp(steps, stops, channel) for channel in ramp.T),
        230 * np.minimum(opacity * steps, 1),
    ]
    palette = np.stack(columns, axis=1).astype(np.uint8)
    layer = Image.fromarray(palette[np.ceil(255 * np.clip(amount, 0, 1)).astype(np.uint8)])
    under = Image.fromarray(picture).convert("L").point(lambda level: level * 0.6).convert("RGBA")
    return np.asarray(Image.alpha_composite(under, layer).convert("RGB"))


def _charts(activity: Activity) -> list[Chart]:
    frames = np.maximum(activity.frames, 1)
    objects, peak = activity.objects / frames, float(activity.peak.max())
    most = max(1, math.ceil(objects.max()))
    shares = [_steps(values / (peak or 1)) for values in (activity.peak, activity.share / frames)]
    return [
        Chart("Share of the picture that is foreground", percent(peak), shares),
        Chart("Objects in a frame", str(most), [_steps(objects / most)]),
    ]


def _steps(heights: Array) -> str:
    corners = (f"V{1 - height:.3f}H{(k + 1) / len(heights):.4f}" for k, height in enumerate(heights))
    return f"M0 1{''.join(corners)}V1Z"


def _ticks(activity: Activity) -> list[tuple[float, str]]:
    """Labels for the starts of a few spans, and how far along the chart each is."""
    spans = len(activity.frames)
    ticks = []
    for span in sorted({spans * k // _TICKS for k in range(_TICKS)}):
        time, index = activity.starts[span], activity.indices[-(-span * len(activity.indices) // spans)]
        ticks.append((span / spans, f"frame {index}" if np.isnan(time) else clock_time(time)))
    return ticks
