"""An object's outline as one polygon."""

import numpy as np
from skimage.measure import find_contours

from cleanplate.arrays import Array


def outline(pixels: Array) -> Array:
    """(corners, 2) of (x, y) around one 8-connected region, where pixel (0, 0) reaches from 0 to 1.

    The polygon holds the centres of exactly its pixels. It goes around each hole by way of a slit of no
    width, since COCO takes separate polygons for separate parts.
    """
    padded = np.pad(pixels, 1)
    # In half pixels, (row, column), so that corners can be looked up.
    loops = [
        list(map(tuple, (2 * contour[:-1]).astype(int).tolist()))
        for contour in find_contours(padded, 0.5, fully_connected="high")
    ]
    outer, *holes = sorted(loops, key=min)
    slits = {}
    for hole in holes:
        top = hole.index(min(hole))
        row, column = hole[top]
        above = int(np.flatnonzero(~padded[: row // 2 + 1, column // 2])[-1])
        slits[2 * above + 1, column] = [*hole[top:], *hole[: top + 1]]
    corners, ahead = [], outer[::-1]
    while ahead:
        corners.append(corner := ahead.pop())
        if corner in slits:
            ahead += [corner, *slits.pop(corner)[::-1]]
    points = np.array(corners)[:, ::-1]
    heading = np.sign(np.roll(points, -1, axis=0) - points)
    turns = (heading != np.roll(heading, 1, axis=0)).any(axis=1)
    return np.asarray(points[turns] / 2 - 0.5)
