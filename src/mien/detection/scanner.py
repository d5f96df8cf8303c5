"""The detector's first network, which looks at a whole picture for faces of one octave of sizes."""

import math
from dataclasses import dataclass

import numpy as np

from mien.detection.spots import Spot, decoded, distinct
from mien.images import Picture
from mien.jit import kernel
from mien.learning.convolution import ConvNet

LAYERS = ((16, 6, 4), (24, 3, 2), (24, 3, 1), (32, 3, 1), (48, 1, 1))  # outputs, side and stride
CELL, MARGIN = 8, 19  # the pixels that one output stands for, and those it sees on each side too
SMALLEST, USUAL = 20, 28  # the faces that it knows are from SMALLEST to twice that, in its pixels
_BAND = 2**13  # cells that are scanned at once, so that memory does not grow with the picture

# Logarithms, in which a darker photo differs from a brighter one by a constant.
_TONES = (1.5 * np.log((np.arange(256) + 10) / 100)).astype(np.float32)


def toned(pixels: np.ndarray) -> np.ndarray:
    """What the network takes, from uint8."""
    return _looked_up(_TONES, pixels.ravel()).reshape(pixels.shape)


@kernel
def _looked_up(table: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """`take` would first copy the indices into eight bytes each."""
    out = np.empty(len(indices), np.float32)
    for i in range(len(indices)):
        out[i] = table[indices[i]]
    return out


@dataclass(frozen=True)
class Scanner:
    network: ConvNet

    def spots(self, picture: Picture, step: float, least: float) -> list[Spot]:
        """The faces, at any tilt, of `SMALLEST` × `step` pixels to twice that, with log-odds of
        `least` or more."""
        rows, columns = (math.ceil(side / (CELL * step)) for side in picture.size[::-1])
        height, found = max(_BAND // columns, 32), []
        for top in range(0, rows, height):
            corner = step * complex(0.5 - MARGIN, 0.5 - MARGIN + CELL * top) - (0.5 + 0.5j)
            shape = (CELL * cells + 2 * MARGIN for cells in (min(height, rows - top), columns))
            outputs = self.network.apply(toned(picture.resized(step, corner, *shape))[None])[:, 0]
            y, x = np.nonzero(outputs[0] >= least)
            if not len(y):
                continue
            centres = corner + step * (CELL * (x + 1j * y) + (MARGIN + (CELL - 1) / 2) * (1 + 1j))
            found += decoded(outputs[:, y, x], centres, USUAL * step)
        return distinct(found)
