"""The method of Xu and Huang: the smoothest picture that can be put together from the frames."""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, kernel
from cleanplate.imaging.grid import channel_indices
from cleanplate.imaging.levels import Levels
from cleanplate.plate.baselines.labelling import compose_pixels, plate_of_least_energy
from cleanplate.plate.options import PlateOptions
from cleanplate.solvers.belief import Energy
from cleanplate.solvers.cost_volume import LARGEST, new_volume, nodes_across, slot, volume_of_frames
from cleanplate.solvers.messages import distance


def estimate(device: Device, frames: DeviceArray, levels: Levels, options: PlateOptions) -> Array:
    return plate_of_least_energy(
        device,
        frames,
        lambda part: paper_energy(device, part, levels, options.data_weight),
        len(channel_indices(frames)),
        options,
    )


def paper_energy(device: Device, frames: DeviceArray, levels: Levels, data_weight: float) -> Energy:
    """Equation 5: the contrast between neighbours, plus λ times the distance to the most alike frame."""
    count, height, width = frames.shape[:3]
    colours = volume_of_frames(device, frames, levels)
    costs = new_volume(device, height, width, count, 1)
    extent = height, count, nodes_across(costs)
    device.run(_data_term, extent, colours, channel_indices(frames), np.float32(data_weight), costs)
    return Energy(costs, colours, width)


def smoothness_energy(device: Device, frames: DeviceArray, labels: DeviceArray) -> float:
    """Equation 1, in the frames' own units."""
    image = compose_pixels(device, frames, labels).astype(np.float64)
    return float(np.abs(np.diff(image, axis=0)).sum() + np.abs(np.diff(image, axis=1)).sum())


@kernel
def _data_term(
    y: int,
    label: int,
    xs: Columns,
    colours: DeviceArray,
    channels: tuple[int, ...],
    weight: float,
    costs: DeviceArray,
) -> None:
    """Equation 4."""
    for colour in range(2):
        row, out = colours[colour, y], costs[colour, y, label, 0]
        for i in range(*xs):
            out[slot(i)] = LARGEST
        for other in range(row.shape[0]):
            if other != label:
                for i in range(*xs):
                    at = slot(i)
                    out[at] = min(out[at], distance(np.int16, row, label, at, row, other, at, channels))
        for i in range(*xs):
            out[slot(i)] = min(np.float32(out[slot(i)]) * weight + np.float32(0.5), np.float32(LARGEST))
