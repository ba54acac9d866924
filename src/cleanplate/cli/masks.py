"""`cleanplate masks`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cleanplate
from cleanplate.cli.shared import Confidence, Inputs, JobFlags, MessageFlags, Overwrite, output


def masks(
    *,
    inputs: Inputs,
    output: Annotated[Path, output("DIR|FILE", "A folder of PNGs, a lossless .mkv or a .tif stack.")],
    objects: Annotated[Path | None, Option(metavar="FILE", help="Also write the objects as CSV.")] = None,
    mot: Annotated[Path | None, Option(metavar="FILE", help="Also write MOTChallenge detections.")] = None,
    coco: Annotated[Path | None, Option(metavar="FILE", help="Also write COCO JSON.")] = None,
    coco_polygons: Annotated[
        bool, Option("--coco-polygons", help="Give COCO polygons in place of run lengths.")
    ] = False,
    probability: Annotated[
        Path | None, Option(metavar="DIR", help="Also write the walk's score for each frame.")
    ] = None,
    confidence: Confidence = None,
    overwrite: Overwrite = False,
    job: JobFlags,
    messages: MessageFlags,
) -> None:
    """Write a foreground mask for each frame."""
    settings = job.settings()
    settings.update(objects=objects, mot=mot, coco=coco, coco_polygons=coco_polygons, probability=probability)
    messages.show(
        cleanplate.write_masks(inputs, output, confidence=confidence, overwrite=overwrite, **settings)
    )
