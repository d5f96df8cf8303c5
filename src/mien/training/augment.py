"""Altered copies of training faces: other proportions, light, sharpness, and things in the way."""

import numpy as np
from PIL import Image, ImageFilter

from mien.images import Picture
from mien.landmarks.scheme import MIRROR
from mien.landmarks.shapes import radius

SIDE = 192
_RADIUS = 42  # of the face in a crop: its jaw is then about 110 pixels wide
_EYES, _MOUTH = np.r_[36:48], np.r_[31:36, 48:60]


def face_crop(
    picture: Picture, shape: np.ndarray, right: complex = 1, down: complex = 1j
) -> tuple[np.ndarray, np.ndarray]:
    """A square crop around a face, whose axes are `right` and `down`, and the shape in it."""
    step = radius(shape) / _RADIUS
    right, down, offsets = right * step, down * step, shape - shape.mean()
    pixels = picture.patches(np.array([shape.mean()]), right, down, SIDE, samples=2)
    axes = np.array([[right.real, down.real], [right.imag, down.imag]])
    x, y = np.linalg.solve(axes, [offsets.real, offsets.imag]) + (SIDE - 1) / 2
    moved = x + 1j * y
    return np.rint(pixels).astype(np.uint8), moved[MIRROR] if np.linalg.det(axes) < 0 else moved


def altered(
    picture: Picture, shape: np.ndarray, mirror: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A randomly altered crop of a face, and its shape. Only 68 points can be mirrored."""
    turn = np.exp(1j * rng.normal(0, 0.12))
    stretch, shear = np.exp(rng.normal(0, 0.05)), rng.normal(0, 0.05)
    right, down = turn * stretch * (-1 if mirror else 1), turn * (1j + shear) / stretch
    crop, shape = face_crop(picture, shape, right, down)
    if rng.random() < 0.35:
        cover(crop, rng)
    if rng.random() < 0.15:
        crop_tightly(crop, shape, rng)
    return degraded(crop, rng), shape


def degraded(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The crop as another camera might give it under another light."""
    if rng.random() < 0.35:
        blur = ImageFilter.GaussianBlur(rng.uniform(0.5, 2.0))
        crop = np.asarray(Image.fromarray(crop).filter(blur))
    values = (crop / np.float32(255)) ** np.float32(np.exp(rng.normal(0, 0.3)))
    if rng.random() < 0.4:
        ramp, slope = np.linspace(-1, 1, len(crop)), rng.normal(0, 0.8, 2)
        values = values * np.exp(slope[0] * ramp[:, None] + slope[1] * ramp)
    values = 255 * values * np.exp(-abs(rng.normal(0, 0.4)))
    if rng.random() < 0.3:
        values += rng.normal(0, rng.uniform(1, 6), crop.shape)
    return np.clip(values, 0, 255).astype(np.uint8)


def cover(crop: np.ndarray, rng: np.random.Generator) -> None:
    """Lay an oval of the crop's own surroundings over part of the face."""
    height, width = rng.integers(24, 70, 2)
    top, left = (rng.integers(30, len(crop) - 30 - side) for side in (height, width))
    y, x = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
    corner = np.rot90(crop, int(rng.integers(4)))[:height, :width].copy()
    np.copyto(crop[top : top + height, left : left + width], corner, where=x**2 + y**2 < 1)


def _masked(crop: np.ndarray, part: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The crop with cloth, dark glass or another thing over the points `part`."""
    centre = part.mean() + complex(*rng.normal(0, 2, 2))
    half_width = np.ptp(part.real) / 2 + rng.uniform(6, 20)
    half_height = np.ptp(part.imag) / 2 + rng.uniform(7, 16)
    y, x = np.indices(crop.shape)
    power = rng.uniform(2, 8)
    reach = abs((x - centre.real) / half_width) ** power
    reach += abs((y - centre.imag) / half_height) ** power
    texture = np.roll(crop.T, rng.integers(0, SIDE, 2), (0, 1)) - crop.mean()
    thing = rng.uniform(0, 1) ** 2 * 255 + rng.uniform(0, 1) ** 2 * texture
    return np.where(reach < 1, thing.clip(0, 255), crop).astype(np.uint8)


def _with_sunglasses(crop: np.ndarray, shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The crop with two lenses, tinted or opaque, round or square, over the eyes of 68 points."""
    left, right = shape[36:42].mean(), shape[42:48].mean()
    y, x = np.indices(crop.shape)
    at = (x + 1j * y - (left + right) / 2) / (right - left)  # the eyes lie at ±0.5
    width, power, drop = rng.uniform(0.28, 0.48), rng.uniform(2, 4), rng.uniform(-0.02, 0.1)
    height = width * rng.uniform(0.55, 0.95)
    reach = abs((abs(at.real) - 0.5) / width) ** power + abs((at.imag - drop) / height) ** power
    gloss = rng.uniform(0, 1) ** 3 * np.roll(crop.T, rng.integers(0, SIDE, 2), (0, 1)) / 2
    glass = max(rng.uniform(-0.3, 0.55), 0) * crop + rng.uniform(0, 30) + gloss
    thickness = max(rng.uniform(-0.03, 0.06), 0)
    rim = (reach < 1 + 8 * thickness) | ((abs(at.imag) < thickness) & (abs(at.real) < 1.1))
    framed = np.where(rim, rng.uniform(0, 1) ** 3 * 255, crop)
    return np.where(reach < 1, glass, framed).clip(0, 255).astype(np.uint8)


def covered(crop: np.ndarray, shape: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """The crop with sunglasses, with something else over the eyes, and over the mouth."""
    return [
        _with_sunglasses(crop, shape, rng),
        *(_masked(crop, shape[p], rng) for p in (_EYES, _MOUTH)),
    ]


def crop_tightly(
    crop: np.ndarray,
    shape: np.ndarray,
    rng: np.random.Generator,
    margins: tuple[int, int] = (-8, 16),
) -> None:
    """Continue the pixels outwards from near the face's edge, as happens past a tight crop."""
    around = rng.uniform(*margins, 4)
    left, top = shape.real.min() - around[0], shape.imag.min() - 10 - around[1]
    right, bottom = shape.real.max() + around[2], shape.imag.max() + around[3]
    rows, columns = np.arange(len(crop)).clip(top, bottom), np.arange(len(crop)).clip(left, right)
    crop[:] = crop[np.ix_(rows.astype(int), columns.astype(int))]
