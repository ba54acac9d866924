"""The Poisson equation with Neumann borders."""

import numpy as np

from cleanplate.arrays import Array


def solve_poisson(divergence: Array, screening: float = 0.0) -> Array:
    """The u with mean 0 and Δu − screening × u = divergence, over the last two axes.

    The cosine transform diagonalises the 5-point Laplacian, so one transform and its inverse are exact.
    """
    from scipy import fft

    down, across = (4 * np.sin(np.pi * np.arange(size) / (2 * size)) ** 2 for size in divergence.shape[-2:])
    eigenvalues = np.add.outer(down.astype(np.float32), (across + screening).astype(np.float32))
    eigenvalues[0, 0] = np.inf
    spectrum = fft.dctn(divergence, axes=(-2, -1))
    spectrum /= -eigenvalues
    return np.asarray(fft.idctn(spectrum, axes=(-2, -1), overwrite_x=True))
