"""An endless supply of pictures without an upright face, made from a finite set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.detection.proposals import face_sizes
from mien.images import Picture
from mien.training.crops import Crop

SIDE = 320

Scene = tuple[Picture, Sequence[float]]  # a picture, and the sizes at which it shows no face


@dataclass(frozen=True)
class Clutter:
    """Draws on `backgrounds` at any angle, `portraits` upside down, and `crops` from close by."""

    backgrounds: Sequence[Picture]
    portraits: Sequence[Picture]
    crops: Sequence[Crop]

    def scene(self, rng: np.random.Generator) -> Scene:
        if rng.random() < 0.1:  # windows that hold only a part of a face
            crop = self.crops[int(rng.integers(len(self.crops)))]
            return crop.picture, rng.uniform(28, 60, 3).tolist()
        pixels = self._tile(SIDE, rng)
        # Heads are ovals with dark spots, and so are many other things.
        for _ in range(rng.integers(4, 40) if rng.random() < 0.4 else 0):
            size = int(math.exp(rng.uniform(math.log(10), math.log(SIDE / 2))))
            top, left = rng.integers(0, SIDE - size, 2)
            y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
            oval = (x * rng.uniform(1, 1.4)) ** 2 + (y * rng.uniform(1, 1.4)) ** 2 < 1
            square = pixels[top : top + size, left : left + size]
            np.copyto(square, self._tile(size, rng), where=oval)
        picture = Picture(pixels.astype(np.uint8))
        return picture, face_sizes(picture)

    def _tile(self, size: int, rng: np.random.Generator) -> np.ndarray:
        if self.backgrounds and rng.random() < 0.6:
            picture = self.backgrounds[int(rng.integers(len(self.backgrounds)))]
            angle = rng.uniform(0, 2 * np.pi) if rng.random() < 0.5 else rng.integers(4) * np.pi / 2
        else:
            picture = self.portraits[int(rng.integers(len(self.portraits)))]
            angle = np.pi + rng.uniform(-1, 1)
        span = max(picture.width, picture.height) * math.exp(rng.uniform(-1.2, 0))
        down = 1j * np.exp(1j * angle) * span / max(size, 100)
        x, y = rng.uniform(0.3, 0.7, 2) * (picture.width, picture.height)
        right = -1j * down * rng.choice([-1, 1]) * math.exp(rng.normal(0, 0.15))
        pixels = picture.patches(np.array([complex(x, y)]), right, down, size)
        return 255 - pixels if rng.random() < 0.25 else pixels
