"""Multi-scale min-sum belief propagation on a 4-connected grid (Xu and Huang, equations 6 and 7).

The two colours of the chessboard take turns, so each update sees its neighbours' newest messages and
the result does not depend on how rows are shared among threads.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, Scratch, kernel, own_row
from cleanplate.imaging.regions import block_reduce
from cleanplate.solvers.cost_volume import coarsen, column, new_volume, nodes_across, slot, volume_of_planes
from cleanplate.solvers.messages import belief, bind_iteration

_SHORTLIST_BLOCK = 4  # Nodes along a side.
_SCALES, _ITERATIONS = 4, 5


@dataclass(frozen=True, eq=False)
class Energy:
    """The cost of a label at a node, and the cost of labels a and b at neighbours p and q.

    With F the features, the second is the contrast |F_a(p) − F_b(q)| in the l1 norm. With `seam_cap`,
    it is the seam min(cap, |F_a(p) − F_b(p)|) + min(cap, |F_a(q) − F_b(q)|). It must stay below 1020.
    """

    costs: DeviceArray
    """A cost volume with one channel."""
    features: DeviceArray
    """A cost volume."""
    columns: int
    seam_cap: float | None = None

    def coarser(self, device: Device) -> Energy:
        """A block has four times a node's area and twice its border; all costs are then halved."""
        costs = coarsen(device, self.costs, self.columns, 2)
        features = coarsen(device, self.features, self.columns, 1)
        return replace(self, costs=costs, features=features, columns=(self.columns + 1) // 2)


def shortlist(costs: Array, most: int) -> Array:
    """The few labels that together are cheap everywhere. The engine's time grows with their square."""
    blocks = block_reduce(np.add, costs, _SHORTLIST_BLOCK).reshape(len(costs), -1)
    best, chosen = blocks.max(axis=0), list[int]()
    for _ in range(min(most, len(blocks))):
        totals = np.minimum(blocks, best).sum(axis=1)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        best = np.minimum(best, blocks[chosen[-1]])
    return np.array(chosen)


def least_energy_labels(
    device: Device, costs: Array, features: Array, most: int, seam_cap: float | None = None
) -> Array:
    """For host costs (labels, rows, columns) and features (labels, channels, rows, columns).

    Only a `shortlist` of the labels is tried.
    """
    tried = shortlist(costs, most)
    volumes = (
        volume_of_planes(device, device.put(planes.astype(np.float32, copy=False)))
        for planes in (costs[tried, None] - costs.min(axis=0), features[tried])
    )
    energy = Energy(next(volumes), next(volumes), costs.shape[2], seam_cap)
    return np.asarray(
        tried[device.get(best_labels(device, energy, minimise(device, energy, _SCALES, _ITERATIONS)))]
    )


def minimise(device: Device, energy: Energy, scales: int, iterations: int) -> DeviceArray:
    """The messages at the end of `propagate`."""
    *_, messages = propagate(device, energy, scales, iterations)
    return messages


def propagate(device: Device, energy: Energy, scales: int, iterations: int) -> Iterator[DeviceArray]:
    """The messages after each iteration at full scale, in one volume that is updated in place.

    Its channels hold what a node has received from the left, right, above and below.
    """
    (rows, labels), width = energy.features.shape[1:3], nodes_across(energy.features)
    messages = new_volume(device, rows, energy.columns, labels, 4)
    if scales > 1 and rows * energy.columns > 1:
        coarse = minimise(device, energy.coarser(device), scales - 1, iterations)
        device.run(_inherit, (rows, labels, width // 2), coarse, messages)
        del coarse
    steps = bind_iteration(device, energy.costs, energy.features, energy.columns, energy.seam_cap, messages)
    for _ in range(iterations):
        for step in steps:
            step()
        yield messages


def best_labels(device: Device, energy: Energy, messages: DeviceArray) -> DeviceArray:
    """Equation 7: int16, (rows, columns). A tie goes to the lowest label."""
    rows, slots = messages.shape[1], messages.shape[4]
    labels = device.empty((rows, energy.columns), np.int16)
    best = Scratch((slots,), np.int32)
    device.run(_choose, (2, rows, nodes_across(messages)), energy.costs, messages, best, labels)
    return labels


@kernel
def _inherit(y: int, label: int, xs: Columns, coarse: DeviceArray, fine: DeviceArray) -> None:
    """Only the colour that sends first needs its block's messages."""
    top = y >> 1
    even, odd, out = coarse[top & 1, top, label], coarse[1 - (top & 1), top, label], fine[0, y, label]
    for side in range(4):
        for i in range(*xs):
            out[side, slot(2 * i)], out[side, slot(2 * i + 1)] = even[side, slot(i)], odd[side, slot(i)]


@kernel
def _choose(
    colour: int,
    y: int,
    xs: Columns,
    costs: DeviceArray,
    messages: DeviceArray,
    scratch: DeviceArray,
    labels: DeviceArray,
) -> None:
    best = scratch[own_row(scratch, colour, y)]
    own_costs, own_messages = costs[colour], messages[colour]
    for label in range(costs.shape[2]):
        for i in range(*xs):
            ranked = np.int32(int(belief(own_costs, own_messages, y, label, slot(i))) << 16 | label)
            best[slot(i)] = min(best[slot(i)], ranked) if label else ranked
    for i in range(*xs):
        if column(colour, y, i) < labels.shape[1]:
            labels[y, column(colour, y, i)] = best[slot(i)] & 0xFFFF
