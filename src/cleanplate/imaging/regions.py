"""Neighbourhoods and blocks of small pictures, without the cost of importing SciPy."""

import numpy as np

from cleanplate.arrays import Array


def dilate(values: Array, steps: int) -> Array:
    """The greatest value in a square around each cell, over the last two axes. It grows a bool mask.

    SciPy's filters take 20 times as long on a mask of the working grid.
    """
    values = values.copy()
    for view in steps * (values, values.swapaxes(-1, -2)):
        before = view.copy(order="K")
        np.maximum(view[..., 1:], before[..., :-1], out=view[..., 1:])
        np.maximum(view[..., :-1], before[..., 1:], out=view[..., :-1])
    return values


def block_reduce(combine: np.ufunc, values: Array, factor: int) -> Array:
    """Blocks of `factor`² cells combined into one each, over the last two axes."""
    for _ in range(2):
        combined = values[..., ::factor, :].copy(order="K")
        for offset in range(1, factor):
            part = values[..., offset::factor, :]
            reached = combined[..., : part.shape[-2], :]
            combine(reached, part, out=reached)
        values = combined.swapaxes(-1, -2)
    return values


def block_averager(cells: int, blocks: int, side: float) -> Array:
    """float32, (blocks, cells): multiplying by it takes the mean of each block along one axis."""
    return np.asarray((np.arange(cells) // side == np.arange(blocks)[:, None]) / side, np.float32)


def pool(mask: Array, factor: int) -> Array:
    """Whether any of each block of `factor`² cells is set, over the last two axes."""
    return block_reduce(np.logical_or, mask, factor)


def enlarge(cells: Array, factor: int, shape: tuple[int, ...]) -> Array:
    """Each cell repeated `factor`² times, over the last two axes, cut to (rows, columns)."""
    return cells.repeat(factor, -1)[..., : shape[1]].repeat(factor, -2)[..., : shape[0], :]


def labelled(planes: Array, labels: Array) -> Array:
    """From (n, ..., rows, columns), the values of the labelled plane at each cell."""
    cells = planes[0].size
    at = labels.astype(np.intp) * cells + np.arange(cells).reshape(planes.shape[1:])
    return np.asarray(planes.reshape(-1).take(at))


def spread(blocks: Array) -> Array:
    """A weighted mean over the last two axes that is mostly of the nearest blocks, but reaches all."""
    down, across = (
        (1 + np.square(np.arange(size)[:, None] - np.arange(size), dtype=np.float32) / 2) ** -2
        for size in blocks.shape[-2:]
    )
    return np.asarray((down / down.sum(axis=1, keepdims=True)) @ blocks @ (across / across.sum(axis=0)))
