"""The outline test: where two pictures differ, which of them has an object there?

Just outside such a region they agree. The one that shows the background goes on smoothly across the rim,
and the other has an edge along it. Each side of a cell on the rim has one vote, so that neither the area
nor a few strong edges behind a subject can outweigh its faint outline.
"""

from typing import NamedTuple

import numpy as np

from cleanplate.arrays import Array, DeviceArray
from cleanplate.compute import Columns, Device, inline, kernel
from cleanplate.imaging.regions import dilate
from cleanplate.imaging.runs import Regions, find_regions

DIFFERENT = np.float32(10)
"""Levels from which two pictures differ. A fainter edge has only a part of a vote."""
# The votes by which a proposal must lead: a share of the rim, more for each unit by which it costs more
# than the current picture, and a multiple of what chance would give.
_LEAD, _LEAD_PER_COST, _CHANCE = 0.02, 0.08, 1.5


class Rims(NamedTuple):
    """Sums over each region."""

    length: Array
    """Of its rim, in sides of cells."""
    against_current: Array
    """Votes that the edge is the current picture's."""
    against_proposal: Array
    cost: Array
    """By how much the proposal costs more, over the whole area."""


class Disputes(NamedTuple):
    regions: Regions
    """In the proposals laid one below the other, with an empty row after each."""
    rims: Rims
    shape: tuple[int, ...]
    """(proposals, rows, columns)."""

    def margins(self) -> Array:
        """Above 0 where the proposal wins."""
        length, against_current, against_proposal, cost = self.rims
        needed = (_LEAD + _LEAD_PER_COST * cost / self.regions.areas) * length + _CHANCE * np.sqrt(length)
        return np.asarray(against_current - against_proposal - needed)

    def reversed(self) -> Disputes:
        """With the current picture as the proposal."""
        length, against_current, against_proposal, cost = self.rims
        return self._replace(rims=Rims(length, against_proposal, against_current, -cost))

    def cells(self, chosen: Array) -> tuple[Array, tuple[Array, ...]]:
        """The cells of the chosen regions: the region of each, and their proposals, rows and columns."""
        taken = chosen[self.regions.labels]
        lines, starts, ends = self.regions.runs[taken].T
        lengths = ends - starts
        columns = np.arange(lengths.sum()) + (ends - lengths.cumsum()).repeat(lengths)
        proposals, rows = np.divmod(lines.repeat(lengths), self.shape[1] + 1)
        return self.regions.labels[taken].repeat(lengths), (proposals, rows, columns)

    def painted(self, chosen: Array) -> Array:
        """bool, of `shape`: the chosen regions."""
        mask = np.zeros(self.shape, bool)
        mask[self.cells(chosen)[1]] = True
        return mask


class _Pictures(NamedTuple):
    proposals: DeviceArray
    current: DeviceArray
    differs: DeviceArray
    costs: DeviceArray


def close_gaps(differs: Array) -> Array:
    """Where a patterned subject happens to match what is behind it, the gap's rim says nothing."""
    return ~dilate(~dilate(differs, 1), 1)


def find_disputes(
    device: Device,
    proposals: DeviceArray,
    current: DeviceArray,
    differs: Array,
    costs: Array | None = None,
    largest: float = np.inf,
) -> Disputes:
    """The regions of `differs`, (n, rows, columns), between proposals (n, channels, ...) and one picture.

    `costs`, (n or 1, rows, columns), say by how much a proposal is the less likely. Regions of more than
    `largest` cells get sums of zero.
    """
    stacked = np.pad(differs, ((0, 0), (0, 1), (0, 0)))
    regions = find_regions(stacked.reshape(-1, differs.shape[2]))
    small = (regions.areas <= largest)[regions.labels]
    regions = regions._replace(runs=regions.runs[small], labels=regions.labels[small])
    count = len(regions.runs)
    sums = Rims(*(device.zeros((count,)) for _ in Rims._fields))
    if count:
        costs = (
            np.zeros(differs[:1].shape, np.float32) if costs is None else costs.astype(np.float32, copy=False)
        )
        pictures = _Pictures(proposals, current, device.put(stacked.view(np.uint8)), device.put(costs))
        device.run(_vote, (1, 1, count), device.put(regions.runs), pictures, sums)
    rims = Rims(*(np.bincount(regions.labels, device.get(part), len(regions.areas)) for part in sums))
    return Disputes(regions, rims, differs.shape)


@inline
def _is(differs: DeviceArray, n: int, y: int, x: int, state: int) -> int:
    within = 0 <= y < differs.shape[1] - 1 and 0 <= x < differs.shape[2]
    return 1 if within and differs[n, y, x] == state else 0


@kernel
def _vote(_n: int, _y: int, xs: Columns, runs: DeviceArray, pictures: _Pictures, sums: Rims) -> None:
    """One entry of the sums for each run."""
    proposals, current, differs, costs = pictures
    channels, rows, _ = current.shape
    zero, one, share = np.float32(0), np.float32(1), np.float32(1 / channels)
    for run in range(*xs):
        n, y = runs[run, 0] // (rows + 1), runs[run, 0] % (rows + 1)
        for x in range(runs[run, 1], runs[run, 2]):
            sums.cost[run] += costs[min(n, costs.shape[0] - 1), y, x]
            for dy, dx in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                if _is(differs, n, y + dy, x + dx, 1):
                    continue
                sums.length[run] += one
                if not _is(differs, n, y + dy, x + dx, 0):  # The picture's border has no vote.
                    continue
                # An outline is soft, so look one cell further on each side where that is possible.
                back, on = _is(differs, n, y - dy, x - dx, 1), 1 + _is(differs, n, y + 2 * dy, x + 2 * dx, 0)
                inside = outside = current_step = proposal_step = zero
                for c in range(channels):
                    proposal_in = proposals[n, c, y - back * dy, x - back * dx] * share
                    current_in = current[c, y - back * dy, x - back * dx] * share
                    proposal_out = proposals[n, c, y + on * dy, x + on * dx] * share
                    current_out = current[c, y + on * dy, x + on * dx] * share
                    inside += abs(proposal_in - current_in)
                    outside += abs(proposal_out - current_out)
                    current_step += abs(current_in - current_out)
                    proposal_step += abs(proposal_in - proposal_out)
                # Where the difference merely fades, there is no edge to vote on.
                sharpness = max(zero, one - (outside + outside) / max(inside, one))
                vote = (
                    sharpness * (current_step - proposal_step) / max(current_step, proposal_step, DIFFERENT)
                )
                sums.against_current[run] += max(vote, zero)
                sums.against_proposal[run] += max(-vote, zero)
