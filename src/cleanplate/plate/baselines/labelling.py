"""Plates in which every pixel is copied from one frame: the choice of frames, and the two compositions."""

from collections.abc import Callable

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, kernel
from cleanplate.compute.bands import row_bands
from cleanplate.imaging.grid import channel_indices, flat_rows
from cleanplate.plate.options import PlateOptions
from cleanplate.progress import track
from cleanplate.solvers.belief import Energy, best_labels, minimise
from cleanplate.solvers.poisson import solve_poisson

_OVERLAP = 96  # Rows that a band shares with each neighbour, so that both see what crosses the cut.
_BAND_BYTES = 1 << 30


def plate_of_least_energy(
    device: Device,
    frames: DeviceArray,
    energy_of: Callable[[DeviceArray], Energy],
    features: int,
    options: PlateOptions,
) -> Array:
    """Label the pixels of `frames`, (n, h, w) or (n, h, w, 3), and compose the plate.

    `energy_of` is given the frames, or a band of them, and its energy has this many `features`.
    """
    count, height, width = frames.shape[:3]

    def label(part: DeviceArray) -> DeviceArray:
        energy = energy_of(part)
        return best_labels(device, energy, minimise(device, energy, options.scales, options.iterations))

    def label_band(band: slice) -> Array:
        top = max(0, band.start - _OVERLAP)
        rows = [device.get(frames[k][top : band.stop + _OVERLAP]) for k in range(count)]
        return device.get(label(device.stack(rows)))[band.start - top : band.stop - top]

    # Two bytes, and one for the coarser scales, for each feature, the cost, four messages and two offers.
    bands = row_bands(device, height, count * width * 3 * (features + 7), _BAND_BYTES)
    if len(bands) == 1:
        labels = label(frames)
    else:
        parts = [label_band(band) for band in track(bands, "Labelling", len(bands))]
        labels = device.put(np.concatenate(parts))
    compose = compose_gradients if options.composition == "gradient" else compose_pixels
    return compose(device, frames, labels)


def compose_pixels(device: Device, frames: DeviceArray, labels: DeviceArray) -> Array:
    """B(p) = I_L(p)(p)."""
    flat = flat_rows(frames)
    out = device.empty(flat.shape[1:], frames.dtype)
    device.run(_copy, (1, labels.shape[0], labels.shape[1]), flat, channel_indices(frames), labels, out)
    return device.get(out).reshape(frames.shape[1:])


def compose_gradients(device: Device, frames: DeviceArray, labels: DeviceArray) -> Array:
    """The picture closest in its gradients to the chosen frames, with the offset of equation 9.

    It is solved for as a correction to `compose_pixels`. Equation 9 then says that its mean is zero.
    """
    channels = channel_indices(frames)
    image = compose_pixels(device, frames, labels).reshape(*labels.shape, len(channels))
    divergence = device.empty(labels.shape)
    for c in channels:
        device.run(
            _seam_divergence,
            (1, labels.shape[0], labels.shape[1]),
            flat_rows(frames),
            len(channels),
            c,
            labels,
            divergence,
        )
        values = image[..., c] + solve_poisson(device.get(divergence))
        if image.dtype.kind == "u":
            values = np.clip(np.rint(values), 0, np.iinfo(image.dtype).max)
        image[..., c] = values
    return image.reshape(frames.shape[1:])


@kernel
def _copy(
    _: int,
    y: int,
    xs: Columns,
    frames: DeviceArray,
    channels: tuple[int, ...],
    labels: DeviceArray,
    out: DeviceArray,
) -> None:
    for x in range(*xs):
        for c in range(len(channels)):
            out[y, x * len(channels) + c] = frames[labels[y, x], y, x * len(channels) + c]


@kernel
def _seam_divergence(
    _: int,
    y: int,
    xs: Columns,
    frames: DeviceArray,
    depth: int,
    c: int,
    labels: DeviceArray,
    out: DeviceArray,
) -> None:
    """Across a seam, the wanted step is the median of the two frames' own and the copy's.

    The mean of the first two would bring back half the outline of a subject along which the seam runs.
    """
    for x in range(*xs):
        total = np.float32(0)
        for row, column in ((y, x - 1), (y, x + 1), (y - 1, x), (y + 1, x)):
            if 0 <= row < labels.shape[0] and 0 <= column < labels.shape[1]:
                own, other = frames[labels[y, x]], frames[labels[row, column]]
                here, there = x * depth + c, column * depth + c
                one = np.float32(own[row, there]) - np.float32(own[y, here])
                two = np.float32(other[row, there]) - np.float32(other[y, here])
                copied = np.float32(other[row, there]) - np.float32(own[y, here])
                total += min(max(copied, min(one, two)), max(one, two)) - copied
        out[y, x] = total
