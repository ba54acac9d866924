"""The 4-neighbour graph under every segmenter (equation 3 of Kim, Lee and Lee)."""

import math

from cleanplate.arrays import DeviceArray
from cleanplate.compute import Columns, Device, inline, kernel
from cleanplate.imaging.colour import f32
from cleanplate.imaging.neighbours import below, beside
from cleanplate.solvers.walk import Graph

WEIGHT_FLOOR = f32(1e-4)
"""Added to every weight, so that no pixel is cut off from all its neighbours."""


def build_graph(device: Device, colours: DeviceArray, sigma: float) -> Graph:
    """`exp(−|Δ colour|² / σ)` for colours (n, channels, h, w)."""
    count, depth, height, width = colours.shape
    extent = count, height, width
    graph = Graph(device.empty(extent), device.empty(extent))
    device.run(_weigh_edges, extent, colours, tuple(range(depth)), f32(1 / sigma), graph.right, graph.down)
    return graph


def to_lab(device: Device, images: DeviceArray) -> DeviceArray:
    """For images (n, 1 or 3, h, w) of sRGB in the working range. Grey gives L alone."""
    count, depth, height, width = images.shape
    lab = device.empty(images.shape)
    device.run(_to_lab, (count, height, width), images, tuple(range(depth)), lab)
    return lab


# Numba vectorises neither pow nor exp, so these three curves are polynomials. The first two are
# least-squares fits, good to 0.03 Lab units.


@inline
def _linear_light(level: float) -> float:
    v = min(max(level * f32(1 / 255), f32(0)), f32(1))
    curve = f32(0.656641) + v * (f32(-0.296470) + v * f32(0.083463))
    curve = f32(0.000941) + v * (f32(0.032153) + v * (f32(0.523465) + v * curve))
    return curve if v > f32(0.04045) else v * f32(1 / 12.92)


@inline
def _lab_curve(t: float) -> float:
    u = f32(math.sqrt(f32(math.sqrt(t))))
    cube_root = f32(0.686301) + u * (f32(-0.290433) + u * f32(0.069515))
    cube_root = f32(-0.020174) + u * (f32(0.554796) + u * cube_root)
    return cube_root if t > f32(0.008856) else f32(7.787) * t + f32(16 / 116)


@inline
def _falloff(t: float) -> float:
    """exp(−t), as the eighth power of a short series."""
    t = min(t, f32(40)) * f32(1 / 8)
    root = f32(1) / (f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * f32(1 / 24)))))
    root *= root
    root *= root
    return root * root


@kernel
def _to_lab(
    n: int, y: int, xs: Columns, images: DeviceArray, channels: tuple[int, ...], lab: DeviceArray
) -> None:
    for x in range(*xs):
        r = _linear_light(images[n, 0, y, x])
        if len(channels) == 1:
            lab[n, 0, y, x] = f32(116) * _lab_curve(r) - f32(16)
        else:
            g, b = _linear_light(images[n, 1, y, x]), _linear_light(images[n, 2, y, x])
            # sRGB to XYZ, with each row divided by the D65 white.
            fx = _lab_curve(f32(0.433953) * r + f32(0.376219) * g + f32(0.189828) * b)
            fy = _lab_curve(f32(0.212671) * r + f32(0.715160) * g + f32(0.072169) * b)
            fz = _lab_curve(f32(0.017758) * r + f32(0.109477) * g + f32(0.872766) * b)
            lab[n, 0, y, x] = f32(116) * fy - f32(16)
            lab[n, 1, y, x] = f32(500) * (fx - fy)
            lab[n, 2, y, x] = f32(200) * (fy - fz)


@inline
def _steps(planes: DeviceArray, channels: tuple[int, ...], y: int, x: int) -> tuple[float, float]:
    """Squared distances to the right and lower neighbours."""
    across = down = f32(0)
    for c in range(len(channels)):
        dx, dy = beside(planes[c], y, x, 1) - planes[c, y, x], below(planes[c], y, x, 1) - planes[c, y, x]
        across += dx * dx
        down += dy * dy
    return across, down


@kernel
def _weigh_edges(
    n: int,
    y: int,
    xs: Columns,
    colours: DeviceArray,
    channels: tuple[int, ...],
    sharpness: float,
    right: DeviceArray,
    down: DeviceArray,
) -> None:
    height, width = right.shape[1], right.shape[2]
    for x in range(*xs):
        steps = _steps(colours[n], channels, y, x)
        across, along = _falloff(steps[0] * sharpness), _falloff(steps[1] * sharpness)
        right[n, y, x] = (across + WEIGHT_FLOOR) * f32(x + 1 < width)
        down[n, y, x] = (along + WEIGHT_FLOOR) * f32(y + 1 < height)
