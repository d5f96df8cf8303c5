"""What moves from one frame to the next: a face's square, and the scene as a whole."""

from functools import cache
from typing import NamedTuple

import numpy as np

from mien.images.picture import Picture
from mien.jit import kernel

_SIDE, _REACH = 24, 8  # samples across a face, and those by which it may be off its course
_SCENE = 64  # samples across the longer side of a scene's sketch
_CUT = 0.75  # the correlation of two sketches below which they show different scenes
# Blurs that a face may suffer from one frame to the next, as deviations along x and y, in samples.
_BLURS = (0.7, 0.7), (1.2, 1.2), (2, 2), (1, 0.1), (2, 0.1), (0.1, 1), (0.1, 2)


def patch_at(picture: Picture, centre: complex, size: float, margin: int = 0) -> np.ndarray:
    step = complex(size / _SIDE)
    return picture.patches(np.array([centre]), step, 1j * step, _SIDE + 2 * margin, 2)


def followed(patch: np.ndarray, picture: Picture, centre: complex, size: float) -> complex:
    """Where the square that showed `patch` lies in `picture`, near `centre`."""
    surface = _correlations(patch, patch_at(picture, centre, size, _REACH))
    y, x = divmod(int(surface.argmax()), len(surface))
    peak = complex(_vertex(surface[y].tolist(), x), _vertex(surface[:, x].tolist(), y))
    return centre + (peak - _REACH * (1 + 1j)) * size / _SIDE if surface[y, x] > 0 else centre


def likeness(a: np.ndarray, b: np.ndarray) -> float:
    """The correlation of two patches' gradients. Unlike that of their grey values, it is low for
    another face in the same place and light."""
    return float(_correlations(a, b)[0, 0])


def likeness_despite_blur(a: np.ndarray, b: np.ndarray) -> float:
    """The highest `likeness` that a blur of either patch gives."""
    inner = np.s_[2:-2, 2:-2]  # the blur at the rim is of what lies outside
    return max(
        likeness((_blur(down) @ sharp @ _blur(across).T)[inner].copy(), other[inner].copy())
        for across, down in _BLURS
        for sharp, other in ((a, b), (b, a))
    )


def crispness(patch: np.ndarray) -> float:
    """Its second differences over its first ones. A patch's samples are means of many pixels, so
    noise does not pass for detail."""
    return min(
        float(np.abs(np.diff(patch, 2, axis)).sum() / (np.abs(np.diff(patch, 1, axis)).sum() + 1))
        for axis in (0, 1)
    )


class Sketch(NamedTuple):
    """A few thousand grey values of a whole frame."""

    values: np.ndarray
    size: tuple[int, int]

    @classmethod
    def of(cls, picture: Picture) -> Sketch:
        level = (max(picture.size) // _SCENE).bit_length() - 1
        pixels = picture.view(max(level, picture.working_level)).pixels
        return cls(pixels.astype(np.float32).ravel(), picture.size)

    def change(self, other: Sketch) -> float:
        """The mean difference in grey levels."""
        return float(np.abs(self.values - other.values).mean())

    def is_cut_from(self, other: Sketch) -> bool:
        a, b = (values - values.mean() for values in (self.values, other.values))
        noise = 4.0 * len(a)  # with which two blank frames are alike
        return bool((a * b).sum() + noise < _CUT * (((a * a).sum() + (b * b).sum()) / 2 + noise))


@cache
def _blur(deviation: float) -> np.ndarray:
    """The matrix that blurs a patch's columns."""
    places = np.arange(_SIDE, dtype=np.float32)
    weights = np.exp(-(((places[:, None] - places) / deviation) ** 2) / 2)
    return weights / weights.sum(axis=1, keepdims=True)


def _vertex(values: list[float], peak: int) -> float:
    """Of the parabola through a peak and its neighbours."""
    if not 0 < peak < len(values) - 1:
        return peak
    before, at, after = values[peak - 1 : peak + 2]
    return peak + (after - before) / (2 * (2 * at - before - after) + 1e-9)


@kernel
def _correlations(patch: np.ndarray, area: np.ndarray) -> np.ndarray:
    """For each place of `patch` in `area`, the normalised correlation of their gradients. Rows are
    padded to the area's width, so that each place is one long sum."""
    side, width = len(patch) - 1, len(area) - 1
    wanted = np.zeros(2 * side * width, np.float32)
    inside = np.zeros_like(wanted)
    seen = np.empty(2 * width * width, np.float32)
    for pixels, out in ((patch, wanted), (area, seen)):
        for y in range(len(pixels) - 1):
            for x in range(len(pixels) - 1):
                out[2 * (y * width + x)] = pixels[y, x + 1] - pixels[y, x]
                out[2 * (y * width + x) + 1] = pixels[y + 1, x] - pixels[y, x]
    for y in range(side):
        inside[2 * y * width : 2 * (y * width + side)] = 1
    length, own = 2 * ((side - 1) * width + side), np.float32(1)
    for i in range(length):
        own += wanted[i] * wanted[i]
    found = np.empty((width - side + 1, width - side + 1), np.float32)
    for y in range(len(found)):
        for x in range(len(found)):
            part, product, energy = seen[2 * (y * width + x) :], np.float32(0), np.float32(1)
            for i in range(length):
                product += wanted[i] * part[i]
                energy += inside[i] * part[i] * part[i]
            found[y, x] = product / np.sqrt(own * energy)
    return found
