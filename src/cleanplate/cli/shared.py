"""Flags that more than one command takes. A parameter annotated with one of these classes gets them all."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from cleanplate.cli.messages import MessageFlags
from cleanplate.errors import CleanplateError
from cleanplate.plate import options as plate_options
from cleanplate.plate.options import PlateOptions
from cleanplate.subtract import options as mask_options
from cleanplate.subtract.options import MaskOptions

__all__ = [
    "Confidence",
    "FrameFlags",
    "Inputs",
    "JobFlags",
    "MachineFlags",
    "MaskFlags",
    "MessageFlags",
    "OutputFlags",
    "Overwrite",
    "PlateFlags",
    "PlateMethod",
    "output",
]


def _panel(title: str) -> Any:
    def option(help: str, *names: str, **settings: Any) -> Any:
        return Option(*names, help=help, rich_help_panel=title, **settings)

    return option


_frames, _plate, _masks, _outputs = map(_panel, ("Frames", "Plate", "Masks", "Outputs"))


def output(metavar: str, help: str) -> Any:
    return Option("--output", "-o", metavar=metavar, help=help, readable=False)


Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT",
        readable=False,
        help="One recording: a video or its consecutive parts, a TIFF stack, a folder of stills, or stills.",
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace results that exist already.")]
Confidence = Annotated[
    Path | None, Option(metavar="IMAGE", help="Also write the plate's confidence: white is sure.")
]
PlateMethod = Annotated[plate_options.Method, _plate("What turns frames into a plate.")]


@dataclass(frozen=True)
class MachineFlags:
    device: Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where to compute.")] = "auto"
    threads: Annotated[int | None, Option(metavar="N", help="Use at most this many cores.")] = None


@dataclass(frozen=True)
class FrameFlags:
    start: Annotated[
        str | None, _frames("The first frame (120) or its time (12.5s, 1:30).", metavar="WHEN")
    ] = None
    end: Annotated[str | None, _frames("Stop before this frame or time.", metavar="WHEN")] = None
    every: Annotated[int, _frames("Take every Nth frame.", metavar="N")] = 1
    fps: Annotated[float | None, _frames("Frames a second, in place of the source's own times.")] = None
    position: Annotated[
        int | None, _frames("The stage position to read from a TIFF, from 0.", metavar="N")
    ] = None
    channel: Annotated[int | None, _frames("The channel to read from a TIFF, from 0.", metavar="N")] = None
    slice: Annotated[int | None, _frames("The Z slice to read from a TIFF, from 0.", metavar="N")] = None


@dataclass(frozen=True)
class PlateFlags:
    frames: Annotated[int | None, _plate("How many frames to sample.", metavar="N")] = PlateOptions.frames
    effort: Annotated[
        int, _plate("Search N times as many frames for a background that seldom shows.", metavar="N")
    ] = PlateOptions.effort
    reference: Annotated[
        int | None, _plate("The frame whose camera position the plate takes.", metavar="FRAME")
    ] = PlateOptions.reference
    keep: Annotated[
        list[str] | None,
        _plate(
            "What is white in IMAGE belongs in the plate, as FRAME shows it. Repeatable.",
            metavar="FRAME:IMAGE",
        ),
    ] = None
    remove: Annotated[
        list[str] | None,
        _plate("What is white in IMAGE is not background in FRAME. Repeatable.", metavar="FRAME:IMAGE"),
    ] = None
    composition: Annotated[
        plate_options.Composition, _plate("Copy pixels, or copy gradients and solve for the pixels.")
    ] = PlateOptions.composition
    data_weight: Annotated[
        float, _plate("lbp: the weight of the data term. 0 serves a background seen once.", "--lambda")
    ] = PlateOptions.data_weight
    mu: Annotated[float, _plate("photomontage: the weight of the minimum-contrast term.")] = PlateOptions.mu
    scales: Annotated[int, _plate("lbp, photomontage: levels of belief propagation.", metavar="N")] = (
        PlateOptions.scales
    )
    iterations: Annotated[int, _plate("lbp, photomontage: iterations at each level.", metavar="N")] = (
        PlateOptions.iterations
    )

    def options(self, method: plate_options.Method) -> PlateOptions:
        hints: dict[str, Any] = {
            "keep": _hints("--keep", self.keep),
            "remove": _hints("--remove", self.remove),
        }
        return PlateOptions(method, **vars(self) | hints)


@dataclass(frozen=True)
class MaskFlags:
    plate: Annotated[Path | None, _plate("Use this plate, and estimate none.", metavar="IMAGE")] = None
    method: Annotated[mask_options.Method, _masks("What turns seeds into a mask.")] = MaskOptions.method
    sensitivity: Annotated[float, _masks("Above 1 finds fainter subjects, below 1 ignores more.")] = (
        MaskOptions.sensitivity
    )
    shadows: Annotated[mask_options.Shadows, _masks("What cast shadows count as. Their label is 127.")] = (
        MaskOptions.shadows
    )
    roi: Annotated[
        str | None, _masks("Look only inside this mask image or rectangle.", metavar="IMAGE|X,Y,W,H")
    ] = None
    min_area: Annotated[int, _masks("Drop objects of fewer pixels.", metavar="PIXELS")] = MaskOptions.min_area
    absorb_after: Annotated[
        float | None, _masks("Let what has stopped for this long join the background.", metavar="SECONDS")
    ] = MaskOptions.absorb_after
    ta: Annotated[
        float | None, _masks("Fixed threshold Ta, in 8-bit levels: background seeds lie below it.")
    ] = MaskOptions.ta
    tb: Annotated[float | None, _masks("Fixed threshold Tb: foreground seeds lie above it.")] = MaskOptions.tb
    sigma: Annotated[
        float | None, _masks("The graph's colour scale, in squared Lab units. Automatic if left out.")
    ] = MaskOptions.sigma
    restart: Annotated[
        float | None, _masks("The walk's restart probability c. Automatic if left out.", "--restart", "--c")
    ] = MaskOptions.restart
    solver: Annotated[mask_options.Solver, _masks("Approximate the walk, or iterate to convergence.")] = (
        MaskOptions.solver
    )

    def options(self) -> MaskOptions:
        given = {name: value for name, value in vars(self).items() if name != "plate"}
        if self.roi is not None and re.fullmatch(r"[-\d.\s]+(,[-\d.\s]*)+", self.roi):
            if not re.fullmatch(r"(\s*\d+\s*,){3}\s*\d+\s*", self.roi):
                raise CleanplateError(f"--roi {self.roi} is not four whole numbers, X,Y,WIDTH,HEIGHT")
            given["roi"] = tuple(map(int, self.roi.split(",")))
        return MaskOptions(**given)


@dataclass(frozen=True)
class OutputFlags:
    no_plate: Annotated[bool, _outputs("Leave out plate.png.", "--no-plate")] = False
    no_masks: Annotated[bool, _outputs("Leave out masks/.", "--no-masks")] = False
    no_objects: Annotated[bool, _outputs("Leave out objects.csv.", "--no-objects")] = False
    no_overlay: Annotated[bool, _outputs("Leave out overlay.mp4.", "--no-overlay")] = False
    no_report: Annotated[bool, _outputs("Leave out report.html.", "--no-report")] = False
    confidence: Annotated[bool, _outputs("Add confidence.png, for the plate.", "--confidence")] = False
    probability: Annotated[bool, _outputs("Add probability/, the walk's score.", "--probability")] = False
    mot: Annotated[bool, _outputs("Add mot.txt, MOTChallenge detections.", "--mot")] = False
    coco: Annotated[bool, _outputs("Add coco.json, with run-length masks.", "--coco")] = False
    coco_polygons: Annotated[bool, _outputs("Add coco.json, with polygons.", "--coco-polygons")] = False

    def names(self) -> list[str]:
        return [name.removeprefix("no_") for name, on in vars(self).items() if on != name.startswith("no_")]


@dataclass(frozen=True, kw_only=True)
class JobFlags:
    """For the commands that segment, whose --method is that of the masks."""

    selection: FrameFlags
    masks: MaskFlags
    plate_method: PlateMethod = PlateOptions.method
    plate_start: Annotated[
        str | None, _plate("Learn the plate from here on, not from --start to --end.", metavar="WHEN")
    ] = None
    plate_end: Annotated[str | None, _plate("Learn the plate up to here.", metavar="WHEN")] = None
    estimation: PlateFlags
    machine: MachineFlags

    def settings(self) -> dict[str, Any]:
        return {
            **vars(self.selection),
            **vars(self.machine),
            "plate": self.masks.plate,
            "plate_start": self.plate_start,
            "plate_end": self.plate_end,
            "plate_options": self.estimation.options(self.plate_method),
            "mask_options": self.masks.options(),
        }


def _hints(flag: str, given: list[str] | None) -> dict[int, Path]:
    hints = {}
    for hint in given or ():
        frame, _, image = hint.partition(":")
        if not (frame.isdecimal() and image):
            raise CleanplateError(
                f"{flag} takes a frame number and a mask image, as in 3:mask.png, not {hint}"
            )
        if int(frame) in hints:
            raise CleanplateError(f"{flag} names frame {frame} twice: paint both regions into one image")
        hints[int(frame)] = Path(image)
    return hints
