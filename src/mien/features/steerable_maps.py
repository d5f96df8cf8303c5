"""The two descriptions of a face crop that `FaceIdentifier` learns from."""

from functools import lru_cache

import numpy as np
from PIL import Image

from mien.features.descriptor import CONTRAST_FLOOR, log_brightness
from mien.features.steerable import steerable_bands

SIDE = 96
_SCALES, _ORIENTATIONS = 3, 4
# Maps have a cell every 4 pixels, and a view samples every second cell.
_CELLS, _BLOCKS = 24, 12
_BANDS = _SCALES * _ORIENTATIONS
OUTLINE_LENGTH = (_BANDS + 1) * _BLOCKS**2
DETAIL_LENGTH = 2 * _ORIENTATIONS * ((SIDE // 2) ** 2 + (SIDE // 4) ** 2)

# Tuned as docs/identification.md says under "How the settings were chosen".
_BLUR = 3.0
_BRIGHTNESS_WEIGHT = 0.12
_DETAIL_FLOOR = 0.1
_SECOND_SCALE_WEIGHT = 0.7

# How the face is taken to lie in the crop: pixels down, pixels right, and its size as a factor.
Placement = tuple[float, float, float]


def describe(crop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The outline maps `(13, 24, 24)` and the detail vector of a grey crop of any size.

    The outline is each band's local mean magnitude, relative to the contrast around it, and the
    blurred brightness. It bears some movement. The detail is the two finest scales' phase, with
    unit length. It bears none, but hardly changes with the light.
    """
    floats = Image.fromarray(crop.astype(np.float32))
    image = log_brightness(np.asarray(floats.resize((SIDE, SIDE), Image.Resampling.BILINEAR)))
    levels = steerable_bands(image, _SCALES, _ORIENTATIONS, margin=8, sparse=True)
    magnitudes = [np.abs(level) for level in levels]
    maps = [
        np.sqrt(_pooled(level / (level.mean(axis=0) + (CONTRAST_FLOOR * level.mean() + 1e-4))))
        for level in magnitudes
    ]
    brightness = _pooled(image[None] - image.mean())
    maps.append(brightness * (_BRIGHTNESS_WEIGHT / (brightness.std() + 1e-3)))

    phases = _phases(levels[0]), _SECOND_SCALE_WEIGHT * _phases(levels[1][:, ::2, ::2])
    detail = np.concatenate(phases)
    return np.concatenate(maps), detail / (np.linalg.norm(detail) + 1e-6)


def view(maps: np.ndarray, placement: Placement) -> np.ndarray:
    """Outline vectors `(n, d)` from `(n, 13, 24, 24)` maps, on a grid that follows `placement`."""
    down, right, size = placement
    cells = np.arange(_CELLS)

    def interpolation(shift: float) -> np.ndarray:
        grid = (np.arange(_BLOCKS) - (_BLOCKS - 1) / 2) * _CELLS / _BLOCKS
        places = np.clip(cells.mean() + size * grid + shift * _CELLS / SIDE, 0, _CELLS - 1)
        return np.maximum(1 - np.abs(places[:, None] - cells), 0).astype(np.float32)

    across = (maps.reshape(-1, _CELLS) @ interpolation(right).T).reshape(-1, _CELLS, _BLOCKS)
    return (interpolation(down) @ across).reshape(len(maps), -1)


def mirrored(outlines: np.ndarray) -> np.ndarray:
    """The outline vectors of the mirror images: left and right swap, and so do the diagonals."""
    bands = np.arange(_BANDS).reshape(_SCALES, _ORIENTATIONS)[:, -np.arange(_ORIENTATIONS)]
    grids = outlines.reshape(len(outlines), -1, _BLOCKS, _BLOCKS)
    return grids[:, [*bands.ravel(), _BANDS], :, ::-1].reshape(outlines.shape)


def _phases(bands: np.ndarray) -> np.ndarray:
    """The cosine and sine of each coefficient's phase, fading where it is too weak to have one."""
    magnitudes = np.abs(bands)
    phases = bands / (magnitudes + (_DETAIL_FLOOR * magnitudes.mean() + 1e-4))
    return phases.ravel().view(np.float32)


def _pooled(bands: np.ndarray) -> np.ndarray:
    weights = _gaussians(bands.shape[-1])
    return weights @ bands @ weights.T


@lru_cache(4)
def _gaussians(samples: int) -> np.ndarray:
    centres = (np.arange(_CELLS) + 0.5) * SIDE / _CELLS - 0.5
    distances = (centres[:, None] - np.arange(samples) * SIDE / samples) / _BLUR
    weights = np.exp(-(distances**2) / 2) * (np.abs(distances) < 5)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
