"""Camera motions, and pictures moved by them the slow way."""

import numpy as np
from scipy import ndimage

from cleanplate.register.geometry import project


def motion(x, y, degrees=0.0, tilt=0.0):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    centre = np.array([[1, 0, 160], [0, 1, 120], [0, 0, 1]])
    return centre @ [[cos, -sin, x], [sin, cos, y], [tilt, 0, 1]] @ np.linalg.inv(centre)


def sampled(image, matrix):
    """The image's values at the places to which the matrix takes each pixel."""
    points = project(matrix, np.indices(image.shape)[::-1].reshape(2, -1).T)
    return ndimage.map_coordinates(image, points.T[::-1], mode="nearest").reshape(image.shape)
