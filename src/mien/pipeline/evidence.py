"""Which regions of two faces speak for their being one person, and which against."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from PIL import Image, ImageFilter

from mien.detection.detector import CENTRED_POINTS
from mien.errors import MienError
from mien.images import Picture
from mien.landmarks.fitter import PlacedFace
from mien.landmarks.shapes import frame
from mien.matching.scores import TemplateArrays
from mien.matching.verdict import Match
from mien.pipeline.engine import MainFace
from mien.pipeline.model import Model

_SIDE = 176  # of an upright face's picture
_ZOOM = 1.2  # of the face in it, against `ARCFACE_POINTS`
_SPOTS = (np.arange(6) * 20 + 38) + 1j * (np.arange(7)[:, None] * 20 + 20)  # are hidden in turn
_SPOT_RADIUS = 17
_FULL_COLOUR = 0.03  # the change of cosine that is drawn strongest
_FOR, _AGAINST, _MOST_TINT = (20, 110, 255), (240, 30, 40), 0.55


@dataclass(frozen=True)
class Evidence:
    """Both `faces` upright, and `tinted` blue where they speak for the pair and red where against.
    `shift` is the calibration's for the pair, and `lowest` the score at which "unsure" begins."""

    faces: tuple[np.ndarray, ...]
    tinted: tuple[np.ndarray, ...]
    shift: float
    lowest: float

    @classmethod
    def of(cls, model: Model, a: MainFace, b: MainFace, match: Match) -> Self:
        if not (a.placed and b.placed):
            raise MienError("a template has no pixels to explain")
        calibration = model.calibration
        one, other = (TemplateArrays.of([face.template]) for face in (a, b))
        shift = calibration.compare(one, other)[1].item()
        lowest = calibration.lower_limit(shift, calibration.leeways(one, other).item())
        maps = [
            evidence_map(model, a.placed, other.vectors[0]),
            evidence_map(model, b.placed, one.vectors[0]),
        ]
        faces, tinted = tuple(crop for crop, _ in maps), tuple(_tinted(*pair) for pair in maps)
        return cls(faces, tinted, shift, float(min(lowest, match.threshold)))


def evidence_map(
    model: Model, face: PlacedFace, other: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The upright face, and for each of its pixels how much the cosine with the vector `other`
    falls when that region is blurred away. This needs nothing of the embedder but its vectors."""
    points = face.sighting.keypoints
    step = frame(CENTRED_POINTS, points) / _ZOOM
    centre = points.mean() - 12j * step
    crop = face.picture.warped(centre, step, _SIDE, _SIDE)

    def into_crop(places: np.ndarray) -> np.ndarray:
        return (places - centre) / step + (_SIDE - 1) * (0.5 + 0.5j)

    sighting = replace(face.sighting, keypoints=into_crop(points))
    fit = replace(face.fit, shape=into_crop(face.fit.shape))

    def cosine(pixels: np.ndarray) -> float:
        return model.template(PlacedFace(Picture(pixels), sighting, lambda: fit)).vector @ other

    blurred = np.asarray(Image.fromarray(crop).filter(ImageFilter.GaussianBlur(10)), np.float32)
    grid = np.arange(_SIDE) + 1j * np.arange(_SIDE)[:, None]
    masks = np.exp(-((np.abs(grid - _SPOTS.reshape(-1, 1, 1)) / _SPOT_RADIUS) ** 4))
    hidden = (np.uint8(crop + mask[..., None] * (blurred - crop)) for mask in masks)
    losses = cosine(crop) - np.array([cosine(np.asarray(pixels)) for pixels in hidden])
    return crop, np.einsum("n,nij", losses, masks) / (masks.sum(axis=0) + 0.3) / _FULL_COLOUR


def _tinted(crop: np.ndarray, heat: np.ndarray) -> np.ndarray:
    """On grey, since skin is itself red."""
    grey, heat = crop.mean(axis=2, keepdims=True), heat[..., None]
    share = np.minimum(abs(heat), 1) * _MOST_TINT
    return (grey + share * (np.where(heat > 0, _FOR, _AGAINST) - grey)).astype(np.uint8)
