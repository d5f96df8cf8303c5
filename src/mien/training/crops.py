"""Marked faces, cut out and multiplied by alteration."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mien.batch import Batch
from mien.datasets.landmarks import MarkedFace
from mien.errors import DataError, PictureError
from mien.images import Picture
from mien.landmarks.scheme import POINTS
from mien.landmarks.shapes import to_complex
from mien.training.augment import altered, face_crop

MIN_FACES = 10
_COPIES, _MOST_CROPS = 16, 26_000  # the cap bounds time and memory on large sets


class Crop(NamedTuple):
    picture: Picture
    shape: np.ndarray
    face: int  # which marked face it is a copy of


def open_picture(path: str) -> Picture:
    """A training picture. An error names it."""
    try:
        return Picture(path)
    except PictureError as error:
        raise DataError(f"{path}: {error}") from None


def marked_crops(faces: Sequence[MarkedFace], batch: Batch) -> list[Crop]:
    """Plain and altered crops of the faces that have no hidden point, mirrored if possible."""
    faces = [face for face in faces if np.isfinite(face.points).all()]
    if len(faces) < MIN_FACES:
        raise DataError(f"training needs at least {MIN_FACES} marked faces, and has {len(faces)}")
    copies = int(np.clip(_MOST_CROPS // len(faces), 2, _COPIES))
    sides = (1, -1) if len(faces[0].points) == POINTS else (1,)

    def crops_of(index: int) -> list[Crop]:
        picture, shape = open_picture(faces[index].path), to_complex(faces[index].points)
        rng = np.random.default_rng(index)
        made = [face_crop(picture, shape, right) for right in sides]
        for copy in range(len(made), copies):
            made.append(altered(picture, shape, mirror=copy % len(sides) == 1, rng=rng))
        return [Crop(Picture(pixels), points, index) for pixels, points in made]

    by_face = batch.local.map(crops_of, range(len(faces)), "Reading")
    return [crop for some in by_face for crop in some]
