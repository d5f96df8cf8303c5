"""Telling a resized or retouched copy of a photo from another photo."""

import numpy as np
from PIL import Image

from mien.images.picture import Picture

_SIDE = 16
_WORTH_TONING = 0.6  # the plain correlation from which two thumbs' tones are matched
_COSINES = np.cos(np.pi * np.outer(np.arange(1, 9), np.arange(_SIDE) + 0.5) / _SIDE)


def thumb_of(picture: Picture) -> bytes:
    """16 × 16 grey values."""
    view = picture.view(max((min(picture.size) // 128).bit_length() - 1, picture.working_level))
    left, top = 0.5 - (0.5 + np.array([view.origin.real, view.origin.imag])) / view.scale
    area = left, top, left + picture.width / view.scale, top + picture.height / view.scale
    image = Image.fromarray(view.pixels)
    return image.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR, area).tobytes()


def thumb_hash(thumb: bytes) -> int:
    """The signs of 64 low frequencies, as a signed integer. Copies differ in few of them."""
    return int.from_bytes(np.packbits(_COSINES @ _pixels(thumb) @ _COSINES.T > 0), signed=True)


def thumb_likeness(a: bytes, b: bytes) -> float:
    """The correlation of two thumbs' edges, once one has the other's tones; 0 if either is flat."""
    one, other = _pixels(a), _pixels(b)
    if (plain := _correlation(one, other)) < _WORTH_TONING:
        return plain
    powers = np.vander(one.ravel() / 255, 5)  # the tone curve is a quartic, by least squares
    curve = np.linalg.solve(powers.T @ powers + 1e-9 * np.eye(5), powers.T @ other.ravel())
    return _correlation((powers @ curve).reshape(one.shape), other)


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    one, other = (np.concatenate([x[1:] - x[:-1], x.T[1:] - x.T[:-1]], axis=None) for x in (a, b))
    return float(one @ other / (np.sqrt((one @ one) * (other @ other)) + 1))


def _pixels(thumb: bytes) -> np.ndarray:
    return np.frombuffer(thumb, np.uint8).reshape(_SIDE, _SIDE).astype(float)
