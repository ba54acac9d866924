"""Objects as COCO instance annotations, with run-length masks or polygons.

A piece has one JSON line for each frame. Joining streams those into one document, so memory stays flat.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from cleanplate.arrays import Array
from cleanplate.export.tables import text_lines
from cleanplate.export.writer import Footage, Output, Writer
from cleanplate.media.files import STILLS, suffix
from cleanplate.subtract.result import DetectedObject, Result


def run_lengths(pixels: Array, left: int, top: int, shape: tuple[int, int]) -> list[int]:
    """Runs of 0, 1, 0, ... down the columns of a frame that is empty but for `pixels` at (left, top)."""
    columns, rows = np.nonzero(np.diff(pixels.T, axis=1, prepend=False, append=False))
    edges, repeats = np.unique((columns + left) * shape[0] + rows + top, return_counts=True)
    # A run that ends at the foot of a column and one that starts at the head of the next are one.
    runs = np.diff(edges[repeats == 1], prepend=0, append=shape[0] * shape[1]).tolist()
    return list(runs if runs[-1] else runs[:-1])


def compress_runs(runs: Sequence[int]) -> str:
    """COCO's string form: differences from the run before last, in signed groups of 5 bits.

    pycocotools would want a whole frame's mask for each object.
    """
    characters = bytearray()
    for number, run in enumerate(runs):
        value, more = run - (runs[number - 2] if number > 2 else 0), True
        while more:
            group, value = value & 31, value >> 5
            more = value != (-1 if group & 16 else 0)
            characters.append(48 + group + 32 * more)
    return characters.decode()


def _annotation(result: Result, found: DetectedObject, polygons: bool = False) -> dict[str, Any]:
    from scipy import ndimage

    box = result.mask[found.y : found.y + found.height, found.x : found.x + found.width]
    if np.count_nonzero(box) != found.area:
        # Neighbours reach into the box. Only one region can touch all four of its sides.
        labels, _ = ndimage.label(box, np.ones((3, 3)))
        box = labels == 1 + ndimage.find_objects(labels).index(np.s_[0 : found.height, 0 : found.width])
    height, width = result.mask.shape
    shape: object
    if polygons:
        from cleanplate.export.polygons import outline

        shape = [np.add(outline(box), (found.x, found.y)).ravel().tolist()]
    else:
        shape = {
            "size": [height, width],
            "counts": compress_runs(run_lengths(box, found.x, found.y, (height, width))),
        }
    return {
        "image_id": result.index,
        "category_id": 1,
        "iscrowd": 0,
        "bbox": [found.x, found.y, found.width, found.height],
        "area": found.area,
        "segmentation": shape,
    }


def _open(polygons: bool, path: Path, footage: Footage) -> AbstractContextManager[Writer]:
    stills = {source.stem: source.name for source in footage.recording.paths if suffix(source) in STILLS}

    def line(result: Result) -> str:
        name, (height, width) = result.frame.name, result.mask.shape
        image = {"id": result.index, "file_name": stills.get(name, f"{name}.png")}
        image |= {"width": width, "height": height}
        return json.dumps([image, [_annotation(result, found, polygons) for found in result.objects]]) + "\n"

    return text_lines(line, "", path, footage)


def _join(pieces: Sequence[Path], path: Path) -> None:
    def frames() -> Iterator[Any]:
        for piece in pieces:
            with piece.open() as file:
                yield from map(json.loads, file)

    ids = count(1)
    with path.open("w") as file:
        file.write('{"info": {"description": "Foreground objects found by cleanplate"}, "licenses": [],\n')
        file.write('"categories": [{"id": 1, "name": "foreground"}],\n"images": ')
        _write_list(file, (image for image, _ in frames()))
        file.write(',\n"annotations": ')
        _write_list(file, ({"id": next(ids)} | one for _, annotations in frames() for one in annotations))
        file.write("}\n")


def _write_list(file: TextIO, items: Iterable[object]) -> None:
    file.write("[")
    file.writelines((",\n" if number else "\n") + json.dumps(item) for number, item in enumerate(items))
    file.write("]")


COCO = Output(partial(_open, False), _join)
COCO_POLYGONS = Output(partial(_open, True), _join)
