"""Equation 6 of Xu and Huang: the messages that one colour of the chessboard sends to the other."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cleanplate.arrays import DeviceArray
from cleanplate.compute import Columns, Device, bounds, inline, kernel
from cleanplate.solvers.cost_volume import UNIT, column, nodes_across, slot

_LEFT, _RIGHT, _UP, _DOWN = range(4)  # `side ^ 1` is the opposite side.
_INFINITE = np.int16(32767)
_DEAREST_PAIR = 1020 * UNIT
_AT_ONCE = 5  # Labels that share one pass.


def bind_iteration(
    device: Device,
    costs: DeviceArray,
    features: DeviceArray,
    columns: int,
    seam_cap: float | None,
    messages: DeviceArray,
) -> list[Callable[[], None]]:
    """The steps in which each colour in turn replaces what the other has received, for an `Energy`."""
    (_, rows, labels, channels, slots), width = features.shape, nodes_across(features)
    offers = device.zeros((rows, labels, 4, slots), np.int16), device.zeros((rows, 4, slots), np.int16)
    # A tuple's length is a constant to the compiler: a contrast is one distance, and a seam two.
    caps = (_INFINITE,) if seam_cap is None else (np.int16(min(seam_cap * UNIT, _DEAREST_PAIR // 2)),) * 2
    pair_cost = features, tuple(range(channels)), caps
    if device.name == "cpu":
        receive, extent = _receive_along_rows, (rows, 4 * labels, width)
    else:
        receive, extent = _receive_node_by_node, (rows, -(-labels // _AT_ONCE), width)
    steps = []
    for sender, receiver in ((0, 1), (1, 0)):
        steps.append(device.bind(_offer, (1, rows, width), costs[sender], messages[sender], *offers))
        steps.append(device.bind(receive, extent, *offers, *pair_cost, receiver, columns, messages[receiver]))
    return steps


@inline
def belief(costs: DeviceArray, messages: DeviceArray, y: int, label: int, at: np.uint64) -> np.int16:
    """A label's cost and the four messages about it, from one colour of the boards."""
    sideways = messages[y, label, _LEFT, at] + messages[y, label, _RIGHT, at]
    upright = messages[y, label, _UP, at] + messages[y, label, _DOWN, at]
    return np.int16(costs[y, label, 0, at] + sideways + upright)


@inline
def distance(
    whole: Any,
    one: DeviceArray,
    a: int,
    p: np.uint64,
    other: DeviceArray,
    b: int,
    q: np.uint64,
    channels: tuple[int, ...],
) -> Any:
    """In the l1 norm, from label a at slot p of one row of a cost volume, to label b at slot q of another.

    Numba widens every sum to 64 bits, so each step is cast back to the type `whole`. int16 fills a CPU's
    vectors best, and a GPU only has 32-bit arithmetic.
    """
    total = whole(0)
    for c in range(len(channels)):
        total = whole(total + whole(abs(whole(one[a, c, p] - other[b, c, q]))))
    return total


@kernel
def _offer(
    _: int,
    y: int,
    xs: Columns,
    costs: DeviceArray,
    messages: DeviceArray,
    offers: DeviceArray,
    lowest: DeviceArray,
) -> None:
    """Each belief without what came from the side that it is for, and the lowest of those."""
    for side in range(4):
        for i in range(*xs):
            lowest[y, side, slot(i)] = _INFINITE
    for label in range(costs.shape[1]):
        for side in range(4):
            for i in range(*xs):
                offer = np.int16(
                    belief(costs, messages, y, label, slot(i)) - messages[y, label, side, slot(i)]
                )
                offers[y, label, side, slot(i)] = offer
                lowest[y, side, slot(i)] = min(lowest[y, side, slot(i)], offer)


@inline
def _sender(colour: int, y: int, side: int) -> tuple[int, int]:
    """The row of the neighbours on one side, and how many slots further they lie."""
    dx = -1 if side == _LEFT else 1 if side == _RIGHT else 0
    return y - 1 if side == _UP else y + 1 if side == _DOWN else y, (column(colour, y, 0) + dx) >> 1


@inline
def _total(
    whole: Any,
    offer: np.int16,
    there: DeviceArray,
    a: int,
    p: np.uint64,
    here: DeviceArray,
    b: int,
    q: np.uint64,
    channels: tuple[int, ...],
    caps: tuple[np.int16, ...],
) -> Any:
    """The offer, and the cost of label a at the sender p beside label b at the receiver q."""
    if len(caps) == 1:
        return whole(offer + distance(whole, there, a, p, here, b, q, channels))
    near = min(whole(caps[0]), distance(whole, here, a, q, here, b, q, channels))
    far = min(whole(caps[-1]), distance(whole, there, a, p, there, b, p, channels))
    return whole(offer + near + far)


@inline
def _border_node(colour: int, y: int, side: int, columns: int) -> int:
    """The node of this row that has no neighbour on this side, and so receives nothing. Or -1."""
    edge = columns - 1 if side == _RIGHT else 0
    return edge // 2 if side <= _RIGHT and (y + edge) % 2 == colour else -1


@kernel
def _receive_along_rows(
    y: int,
    task: int,
    xs: Columns,
    offers: DeviceArray,
    lowest: DeviceArray,
    features: DeviceArray,
    channels: tuple[int, ...],
    caps: tuple[np.int16, ...],
    colour: int,
    columns: int,
    messages: DeviceArray,
) -> None:
    """For one side and label b: the least, over the sender's labels a, of offer + pair cost."""
    labels = offers.shape[1]
    side, b = task // labels, task % labels
    (row, shift), back, out = _sender(colour, y, side), side ^ 1, messages[y, b, side]
    if not 0 <= row < offers.shape[0]:
        return
    here, there = features[colour, y], features[1 - colour, row]
    at_once = _AT_ONCE if len(channels) <= 3 else 1  # Or the loop is too long to unroll, and so to vectorise.
    for first in range(0, labels, at_once):
        floor = np.int16(0 if first else _INFINITE)  # What is there from last time must not count.
        for i in range(*xs):
            q, p, least = slot(i), slot(i + shift), _INFINITE
            for k in range(at_once):
                a = min(first + k, labels - 1)
                offer = offers[row, a, back, p]
                least = min(least, _total(np.int16, offer, there, a, p, here, b, q, channels, caps))
            out[q] = min(max(out[q], floor), np.int16(least - lowest[row, back, p]))
    border, (start, stop) = _border_node(colour, y, side, columns), bounds(xs)
    if start <= border < stop:
        out[slot(border)] = 0


@kernel
def _receive_node_by_node(
    y: int,
    group: int,
    xs: Columns,
    offers: DeviceArray,
    lowest: DeviceArray,
    features: DeviceArray,
    channels: tuple[int, ...],
    caps: tuple[np.int16, ...],
    colour: int,
    columns: int,
    messages: DeviceArray,
) -> None:
    """The same messages in the order that suits a GPU: five labels b share each read of the sender."""
    first, last, here = group * _AT_ONCE, offers.shape[1] - 1, features[colour, y]
    b = first, min(first + 1, last), min(first + 2, last), min(first + 3, last), min(first + 4, last)
    for i in range(*xs):
        for side in range(4):
            (row, shift), back = _sender(colour, y, side), side ^ 1
            if not 0 <= row < offers.shape[0]:
                continue
            q, p, there, most = slot(i), slot(i + shift), features[1 - colour, row], np.int32(_INFINITE)
            least = most, most, most, most, most  # A tuple stays in registers.
            for a in range(last + 1):
                offer = offers[row, a, back, p]
                least = (
                    min(least[0], _total(np.int32, offer, there, a, p, here, b[0], q, channels, caps)),
                    min(least[1], _total(np.int32, offer, there, a, p, here, b[1], q, channels, caps)),
                    min(least[2], _total(np.int32, offer, there, a, p, here, b[2], q, channels, caps)),
                    min(least[3], _total(np.int32, offer, there, a, p, here, b[3], q, channels, caps)),
                    min(least[4], _total(np.int32, offer, there, a, p, here, b[4], q, channels, caps)),
                )
            floor, outside = lowest[row, back, p], _border_node(colour, y, side, columns) == i
            for k in range(_AT_ONCE):
                messages[y, b[k], side, q] = 0 if outside else least[k] - floor
