"""A database's pictures as one array of small grey squares."""

import bz2
from collections.abc import Sequence

import numpy as np
from PIL import Image

from mien.batch import Batch
from mien.datasets.people import Photo
from mien.errors import DataError, PictureError
from mien.images import Picture

SIDE = 96

_MOST_BYTES = 100_000_000


def read_crops(photos: Sequence[Photo], batch: Batch) -> np.ndarray:
    """Each whole picture, scaled to uint8 `(SIDE, SIDE)`. One that cannot be read is an error."""
    return np.stack(list(batch.map(_crop, photos, "Reading")))


def _crop(photo: Photo) -> np.ndarray:
    is_packed = photo.path.lower().endswith(".bz2")
    try:
        picture = Picture(_unpacked(photo.path) if is_packed else photo.path)
    except PictureError as error:
        raise DataError(f"{photo.path}: {error}") from None
    image = Image.fromarray(picture.view(picture.working_level).pixels)
    return np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def _unpacked(path: str) -> bytes:
    try:
        with bz2.open(path) as file:
            return file.read(_MOST_BYTES)
    except OSError, EOFError:
        raise PictureError("not a whole bzip2 file") from None
