"""Histograms of local binary patterns, of a picture or of its steerable pyramid."""

import numpy as np

from mien.features.descriptor import CropDescriptor, block_edges, log_brightness
from mien.features.transforms import oriented_bands
from mien.jit import kernel

# The eight neighbours in order around the pixel, as (down, right).
_RING = ((0, 1), (-1, 1), (-1, 0), (-1, -1), (0, -1), (1, -1), (1, 0), (1, 1))
# A bin for each of the 58 patterns that change at most twice around the ring, and one for the rest.
_UNIFORM = np.array(
    [(code ^ (code >> 1 | code << 7 & 255)).bit_count() <= 2 for code in range(256)]
)
_BIN = np.where(_UNIFORM, np.cumsum(_UNIFORM) - 1, 58)


class LBPHistograms(CropDescriptor):
    """Uniform local binary patterns (Ojala et al. 2002), from `(n, height, width)` to `(n, d)`.

    A pattern says which of a sample's eight neighbours are at least as large as it. Each block
    gives the square roots of its 59 patterns' shares, so that Euclidean distance is Hellinger's.
    The output is ordered by band, row, column and pattern.

    Parameters
    ----------
    scales, orientations
        Of the steerable pyramid whose magnitudes are described. With 0 scales the picture itself
        is described, as by Ahonen et al. (2006).
    block
        A block's side in pixels of the picture. None describes each band as a whole.
    """

    def __init__(self, scales: int = 3, orientations: int = 4, block: int | None = 16) -> None:
        self.scales = scales
        self.orientations = orientations
        self.block = block

    def _describe(self, image: np.ndarray) -> np.ndarray:
        stacks = [image[None].astype(np.float32)]
        if self.scales:
            levels = oriented_bands(
                log_brightness(image), "steerable", self.scales, self.orientations
            )
            stacks = [np.abs(level) for level in levels]
        histograms = []
        for bands in stacks:
            edges = map(block_edges, image.shape, bands.shape[1:], [self.block] * 2, strict=True)
            histograms.append(_shares(np.pad(bands, ((0, 0), (1, 1), (1, 1)), "edge"), *edges))
        return np.sqrt(np.concatenate(histograms))


@kernel
def _shares(
    padded: np.ndarray, rows: tuple[np.ndarray, np.ndarray], columns: tuple[np.ndarray, np.ndarray]
) -> np.ndarray:
    out = np.zeros((len(padded), len(rows[0]), len(columns[0]), 59), np.float32)
    for band, row, column in np.ndindex(out.shape[:3]):
        top, bottom, left, right = (
            rows[0][row],
            rows[1][row],
            columns[0][column],
            columns[1][column],
        )
        share = np.float32(1 / ((bottom - top) * (right - left)))
        for y in range(top + 1, bottom + 1):
            for x in range(left + 1, right + 1):
                code = 0
                for bit, (down, across) in enumerate(_RING):
                    code |= (padded[band, y + down, x + across] >= padded[band, y, x]) << bit
                out[band, row, column, _BIN[code]] += share
    return out
