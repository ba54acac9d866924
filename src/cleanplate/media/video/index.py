"""From a table of packets in decoding order to frames in showing order, with their times."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from cleanplate.arrays import Array

NO_STAMP = -(2**63)
PACKET = np.dtype(
    [
        (name, np.int64)
        for name in ("pts", "dts", "duration", "size", "key", "corrupt", "hidden", "second_field")
    ]
)
# No codec holds a frame back for longer; a stamp that says so is damaged, or the clock was reset.
_LONGEST_REORDERING = 32
_ROUGH_FRAMES = 3.5


@dataclass(frozen=True, eq=False)
class FrameIndex:
    stamps: Array
    """(packets, 3): pts, dts and size, by which a packet is known again after a seek."""
    labels: Array
    """For each packet, the frame that it holds, or −1."""
    last_packets: Array
    """For each frame, the packet that completes it."""
    keyframes: Array
    """The frames at which decoding can start, rising from 0."""
    key_packets: Array
    times: Array
    duration: float
    rate: Fraction
    seekable: bool
    counted: bool
    """The codec reorders frames and the stamps do not say how: frames are counted as they come out."""

    def entry(self, frames: Array | int, *, back: int = 0) -> Array:
        """The packet to start from for each frame: its keyframe's, or that of one `back` before it."""
        group = np.searchsorted(self.keyframes, frames, side="right") - 1
        # Counting is sure only from the second keyframe on: frames just before the first may be dropped.
        packets: Array = self.key_packets[np.maximum(group - back - self.counted, 0)]
        return packets

    def group_end(self, frame: int) -> int:
        """The next keyframe, or the number of frames."""
        group = np.searchsorted(self.keyframes, frame, side="right")
        return int(self.keyframes[group]) if group < len(self.keyframes) else len(self.times)


def index_frames(packets: Array, tick: Fraction, rates: list[Fraction], reorders: bool) -> FrameIndex:
    """`tick` is the stamps' unit in seconds, and `rates` are the frame rates that the headers claim."""
    shown = np.flatnonzero(packets["hidden"] == 0)
    pts, dts, is_key = packets["pts"][shown], packets["dts"][shown], packets["key"][shown] > 0
    order = np.argsort(pts, kind="stable")
    trusted = _is_showing_order(pts, order, is_key)
    stamps = pts[order] if trusted else np.where(dts == NO_STAMP, pts, dts)
    # Equal stamps do not say which frame comes first.
    if not trusted or not np.diff(stamps).all():
        order = np.arange(len(shown))
    labels = np.full(len(packets), -1)
    labels[shown[order]] = np.arange(len(shown))
    second_fields = np.flatnonzero(packets["second_field"])
    labels[second_fields] = labels[second_fields - 1]
    last_packets = shown[order] + np.isin(shown[order] + 1, second_fields)

    keys = shown[is_key]
    keys = keys[labels[keys] > 0]
    step = float(1 / rates[0])
    times, rate = _settle(_seconds(stamps, tick, step), tick, rates)
    last_step = float(packets["duration"][shown[order[-1]]] * tick)
    rising = stamps[stamps != NO_STAMP]
    return FrameIndex(
        stamps=np.stack([packets["pts"], packets["dts"], packets["size"]], axis=1),
        labels=labels,
        last_packets=last_packets,
        keyframes=np.append(0, labels[keys]),
        key_packets=np.append(0, keys),
        times=times,
        duration=float(times[-1]) + (last_step if last_step > 1.5 / rate else float(1 / rate)),
        rate=rate,
        seekable=len(rising) > 1 and bool((np.diff(rising) > 0).all()),
        counted=reorders and bool((np.diff(order) > 0).all()),
    )


def _is_showing_order(pts: Array, order: Array, is_key: Array) -> bool:
    latest = np.maximum.accumulate(pts)
    return bool(
        (pts != NO_STAMP).all()
        and np.abs(order - np.arange(len(order))).max() <= _LONGEST_REORDERING
        and (pts == latest)[is_key].all()
    )


def _seconds(stamps: Array, tick: Fraction, step: float) -> Array:
    """Times from 0 that never fall. Where the clock is absent or jumps back, it goes on at its usual pace."""
    steps = np.diff(np.where(stamps == NO_STAMP, np.nan, stamps)) * float(tick)
    sound = steps >= 0
    if sound.all():
        seconds: Array = (stamps - float(stamps[0])) * tick.numerator / tick.denominator
        return seconds
    if (steps > 0).any():
        step = float(np.median(steps[steps > 0]))
    # One wild stamp is a leap and then a fall.
    sound[:-1] &= ~(steps[1:] < 0)
    return np.append(0, np.cumsum(np.where(sound, steps, step)))


def _settle(times: Array, tick: Fraction, rates: list[Fraction]) -> tuple[Array, Fraction]:
    """Undo the container's rounding of a steady rate, so that every container gives the same times."""
    # Frames share a stamp where the clock is too coarse for them, or where an MPEG file's stamp was
    # given to a neighbour of its frame. Such stamps are only roughly right.
    is_rough = not np.diff(times).all()
    for rate in rates:
        steady = np.arange(len(times)) * float(rate.denominator) / rate.numerator
        slack = max(1.01 * tick, _ROUGH_FRAMES / rate) if is_rough else min(1.01 * tick, 0.0011, 0.5 / rate)
        if np.abs(times - steady).max() <= slack:
            return steady, rate
    if not times[-1]:
        return np.arange(len(times)) / float(rates[0]), rates[0]
    return times, Fraction((len(times) - 1) / times[-1]).limit_denominator(100_000) or rates[0]
