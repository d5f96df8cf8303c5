"""Shapes and their similarity transforms. Inside mien a shape is a complex array of x + iy."""

from typing import Any

import numpy as np

from mien.images.boxes import box_frame
from mien.jit import kernel


def to_complex(points: Any) -> np.ndarray:
    """`(..., 2)` coordinates as complex numbers."""
    return np.array(points, np.float64, order="C").view(np.complex128)[..., 0]


def to_points(shape: Any) -> np.ndarray:
    """Complex numbers as `(..., 2)` coordinates."""
    return np.array(shape, np.complex128, order="C")[..., None].view(np.float64)


@kernel
def frame(mean: np.ndarray, shape: np.ndarray) -> complex:
    """The turn and scale, as one factor, that bring the centred shape `mean` nearest to `shape`."""
    product, norm = 0j, 0.0
    for point in range(len(mean)):
        product += mean[point].conjugate() * shape[point]
        norm += mean[point].real ** 2 + mean[point].imag ** 2
    return product / norm


def radius(shape: np.ndarray) -> float:
    """The root-mean-square distance of the points from their centre."""
    offsets = shape - shape.sum() / shape.size
    return float(np.vdot(offsets, offsets).real / shape.size) ** 0.5


def mean_shape(shapes: np.ndarray) -> np.ndarray:
    """The Procrustes mean of `(n, points)` shapes: centred, of radius 1, at their average tilt."""
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    mean = centred.mean(axis=0)
    for _ in range(3):
        mean = np.mean([shape / frame(mean, shape) for shape in centred], axis=0)
    return mean / radius(mean)


def in_box(unit_shape: np.ndarray, box: Any) -> np.ndarray:
    """Place a shape that is given relative to a box's centre and size."""
    centre, size = box_frame(box)
    return centre + size * unit_shape
