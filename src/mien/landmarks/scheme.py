"""The 68 points of 300-W. Left and right are the viewer's."""

import numpy as np

from mien.images.boxes import Box, square
from mien.landmarks.shapes import radius

POINTS = 68
ENOUGH_PIXELS = 100  # across a face's box: the training faces have hardly more
OUTER_EYE_CORNERS = (36, 45)

# The point that takes each one's place in the mirror image.
MIRROR = np.array([
    *range(16, -1, -1), *range(26, 16, -1), 27, 28, 29, 30, *range(35, 30, -1),
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
])  # fmt: skip

# Where the cascade looks: neighbours that would see the same pixels are left out.
SAMPLED = np.array([
    0, 2, 4, 6, 8, 10, 12, 14, 16, 17, 19, 21, 22, 24, 26, 27, 29, 30, 31, 33, 35,
    36, 38, 39, 41, 42, 43, 45, 46, 48, 50, 52, 54, 56, 58, 62, 66, 57,
])  # fmt: skip

OUTLINES = (
    range(17), range(17, 22), range(22, 27), range(27, 31), range(31, 36),
    [*range(36, 42), 36], [*range(42, 48), 42], [*range(48, 60), 48], [*range(60, 68), 60],
)  # fmt: skip


def face_box(shape: np.ndarray, turn: complex = 1) -> Box:
    """The square from forehead to chin. The constants match the boxes of OpenCV's Haar cascade
    on 300-W's training set, so that such boxes can be given in place of ours. `turn` points
    from the left eye to the right one."""
    size = 3.05 * radius(shape)
    centre = complex(shape.sum()) / len(shape) - 0.12j * turn * size
    return square(centre, size)


def yaw(shape: np.ndarray) -> float:
    """How far the nose lies from the middle of the head towards the right: 0 for a frontal face,
    and ±1, where it reaches the outline, at a turn of about 45°."""
    left, right, nose = shape[1], shape[15], shape[29]
    return float(2 * ((nose - left) / (right - left)).real - 1)


def keypoints(shape: np.ndarray) -> np.ndarray:
    """The eyes' centres, the nose's tip and the mouth's corners."""
    return np.array([shape[36:42].sum() / 6, shape[42:48].sum() / 6, *shape[[30, 48, 54]]])
