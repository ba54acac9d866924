"""From the walk's scores to whole regions, by hysteresis."""

import numpy as np

from cleanplate.arrays import Array
from cleanplate.imaging.regions import dilate
from cleanplate.imaging.runs import find_regions

# Somewhere, a region must reach this score, and this share of what the frame's typical region reaches. A
# speck beside a far larger region must reach more.
_PROOF, _SHARE, _SPECK_SHARE = 0.3, 0.7, 0.95
_HOLE = 0.8  # A hole, and a gap that is not to be bridged, must reach this far below 0.
_BRIDGE, _FRAGMENT = 4, 0.2  # Cells, and a share of the largest region's area.


def whole_regions(scores: Array) -> Array:
    """bool, of scores (n, h, w) from −1 to 1."""
    masks = scores > 0
    for mask, score in zip(masks, scores, strict=True):
        # A faint stretch may have parted a tail or a limb from its body.
        regions, bodies = find_regions(mask), mask.copy()
        regions.paint(bodies, regions.areas < _FRAGMENT * regions.areas.max(initial=0), False)
        mask |= dilate(bodies, _BRIDGE) & dilate(mask & ~bodies, _BRIDGE) & (score > -_HOLE)
        regions = find_regions(mask)
        if len(regions.areas):
            peaks = regions.peaks(score)
            usual = np.quantile(peaks, 1 / 2, weights=regions.areas, method="inverted_cdf")
            share = np.where(regions.areas < _FRAGMENT**2 * regions.areas.max(), _SPECK_SHARE, _SHARE)
            regions.paint(mask, peaks < np.maximum(_PROOF, share * usual), False)
        holes = find_regions(mask, False)
        holes.paint(mask, holes.peaks(-score) < _HOLE, True)
    return masks
