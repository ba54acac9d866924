"""Things that stop, and after a set time join the background."""

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, inline, kernel
from cleanplate.imaging.colour import (
    PEDESTAL,
    Triple,
    dot,
    f32,
    grey,
    lifted,
    minus,
    opponent,
    read,
    scaled,
    times,
)
from cleanplate.plate.background import Background, View
from cleanplate.plate.variation import COVARIANCE, PLATE
from cleanplate.register.warp import Motion, warp_statistics

# Planes of the state, on the plate's grid: the colour that has stopped in each cell, for how long, for
# how long something has hidden it, and the last colour that joined the background.
_STOPPED, _WAITED, _HIDDEN, _JOINED = 0, 3, 4, 5
_NOTHING = f32(-1e4)
_SAME = f32(20)  # Levels.
_PATIENCE = f32(3)  # Seconds for which a passer-by may hide a stopped thing without resetting its clock.


class Absorption:
    """It keeps state, so it must see frames in order."""

    def __init__(self, device: Device, background: Background, after: float) -> None:
        """`after` is in seconds, and may be changed."""
        state = np.zeros((1, 8, *background.planes.shape[2:]), f32)
        state[0, _STOPPED:_WAITED], state[0, _JOINED:] = background.colours, _NOTHING
        self.after, self._background, self._state = after, background, device.put(state)
        self._time: float | None = None

    def background(self, device: Device) -> Array:
        """The plate with what has joined it, (3, h, w), in stored values."""
        joined, (black, gain) = device.get(self._state)[0, _JOINED:], self._background.levels
        return np.asarray(
            np.where(joined[-1] > _NOTHING / 2, joined, self._background.colours) / gain + black
        )

    def follow(self, device: Device, background: Background) -> None:
        """Carry the state over to a new background, whose camera position and levels may differ."""
        matrix = background.aligner.locate(grey(self._background.colours))
        state = device.get(warp_statistics(device, self._state, Motion(matrix[None]), 0, float(_NOTHING)))
        old, new = self._background.levels, background.levels
        for colours in (state[0, _STOPPED:_WAITED], state[0, _JOINED:]):
            colours[:] = np.where(
                colours > _NOTHING / 2, (colours / old.gain + old.black - new.black) * new.gain, _NOTHING
            )
        self._background, self._state = background, device.put(state)

    def excuse(
        self, device: Device, frames: DeviceArray, times: Array, planes: DeviceArray, view: View
    ) -> None:
        """Paint the plate over these frames wherever they show what has joined the background."""
        steps = np.diff(times, prepend=times[0] if self._time is None else self._time).clip(0).astype(f32)
        self._time = float(times[-1])
        count, depth, height, width = frames.shape
        moved, joined = view.motion.moved.any(), device.empty((count, 1, height, width))
        registered = frames
        if moved:
            registered = warp_statistics(
                device, frames, Motion(np.linalg.inv(view.motion.matrices)), depth, 0
            )
        clock = device.put(1 / view.light.overall), device.put(steps), f32(self.after)
        device.run(_wait, (1, height, width), registered, planes, *clock, self._state, joined)
        joined = warp_statistics(device, joined, view.motion, 0, 0) if moved else joined
        device.run(
            _paint_over, (count, height, width), joined, view.planes, device.put(view.light.overall), frames
        )


@inline
def _apart(a: Triple, b: Triple) -> float:
    difference = opponent(minus(a, b))
    return dot(difference, difference)


@inline
def _write(state: DeviceArray, first: int, y: int, x: int, colour: Triple) -> None:
    state[0, first, y, x], state[0, first + 1, y, x], state[0, first + 2, y, x] = colour


@kernel
def _wait(
    _: int,
    y: int,
    xs: Columns,
    frames: DeviceArray,
    planes: DeviceArray,
    undo_gains: DeviceArray,
    steps: DeviceArray,
    after: float,
    state: DeviceArray,
    joined: DeviceArray,
) -> None:
    for n in range(frames.shape[0]):
        undo, step = (undo_gains[n, 0], undo_gains[n, 1], undo_gains[n, 2]), steps[n]
        for x in range(*xs):
            seen = minus(times(lifted(read(frames, n, 0, y, x)), undo), (PEDESTAL, PEDESTAL, PEDESTAL))
            stopped, known = read(state, 0, _STOPPED, y, x), read(state, 0, _JOINED, y, x)
            plate, tolerance = read(planes, 0, PLATE, y, x), planes[0, COVARIANCE, y, x] + _SAME * _SAME
            stays = _apart(seen, stopped) < tolerance
            waited, hidden = (
                state[0, _WAITED, y, x] + step,
                f32(0) if stays else state[0, _HIDDEN, y, x] + step,
            )
            is_news = min(_apart(stopped, known), _apart(stopped, plate)) > tolerance
            gone = (not stays) & ((not is_news) | (hidden > min(_PATIENCE, waited * f32(0.25))))
            # The colour follows slowly, so that it averages out noise.
            stopped = minus(
                stopped, scaled(minus(stopped, seen), f32(1) if gone else f32(0.05) if stays else f32(0))
            )
            waited = f32(0) if gone else waited
            known = stopped if waited >= after else known
            _write(state, _STOPPED, y, x, stopped)
            _write(state, _JOINED, y, x, known)
            state[0, _WAITED, y, x], state[0, _HIDDEN, y, x] = waited, f32(0) if gone else hidden
            joined[n, 0, y, x] = f32(_apart(seen, known) < min(tolerance, f32(0.5) * _apart(seen, plate)))


@kernel
def _paint_over(
    n: int,
    y: int,
    xs: Columns,
    joined: DeviceArray,
    planes: DeviceArray,
    gains: DeviceArray,
    frames: DeviceArray,
) -> None:
    for c in range(frames.shape[1]):
        for x in range(*xs):
            plate = (planes[min(n, planes.shape[0] - 1), PLATE + c, y, x] + PEDESTAL) * gains[n, c] - PEDESTAL
            frames[n, c, y, x] = plate if joined[n, 0, y, x] else frames[n, c, y, x]
