"""Drawing the faces that an appearance model's modes stand for."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import distance_transform_edt, map_coordinates

from mien.landmarks.appearance_search import Linear
from mien.landmarks.texture import GreyTexture, pixel_grid
from mien.landmarks.warp import Warp


@dataclass(frozen=True)
class ModePainter:
    """A grey texture, and the regression to it from the modes."""

    texture: GreyTexture
    decoder: Linear

    def sheet(self, shape_decoder: Linear, modes: np.ndarray) -> np.ndarray:
        """The faces of `(rows, columns, modes)` coordinates, on white, as one uint8 picture."""
        shapes = shape_decoder(modes).view(np.complex64).astype(np.complex128)
        canvas = pixel_grid(shapes.ravel(), 1 / self.texture.radius, 0.15)
        rows = [
            [self._face(shape, pixels, canvas) for shape, pixels in zip(*row, strict=True)]
            for row in zip(shapes, self.decoder(modes), strict=True)
        ]
        return np.block(rows).astype(np.uint8)

    def _face(self, shape: np.ndarray, pixels: np.ndarray, canvas: np.ndarray) -> np.ndarray:
        texture = self.texture
        flat = np.zeros(texture.mask.shape)
        flat[texture.mask] = pixels
        # The texture's edge continues outwards, so that interpolation there takes in no background.
        nearest = distance_transform_edt(~texture.mask, return_distances=False, return_indices=True)
        warp = Warp(shape, canvas)
        at = (warp.onto(texture.mean) - texture.corner) * texture.radius
        values = map_coordinates(flat[tuple(nearest)], [at.imag, at.real], order=1, mode="nearest")
        return np.where(warp.beyond <= 0, np.clip(140 + 50 * values, 0, 255), 255)
