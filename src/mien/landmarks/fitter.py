"""Fitting 68 points to a box, and judging the fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np

from mien.detection.detector import Sighting, turn_of
from mien.images import Picture
from mien.images.boxes import Box, clipped, square
from mien.landmarks.scheme import ENOUGH_PIXELS, SAMPLED, face_box, keypoints
from mien.landmarks.search import ShapeSearch
from mien.landmarks.shapes import in_box
from mien.storage import Record
from mien.storage.quantised import Quantised

_CHECK_RADII = (13, 26)  # the checks look at the face's layout, and at its parts
WELL_FITTED = 4.0  # log-odds of a good fit above which no other start is tried

# Other starts, as a turn and scale about the box's centre and a shift in box sizes.
_NEARBY = (1, 0.15), (1, -0.15), (0.75, 0.03j)
_RETRIES = (np.exp(0.6j), 0), (np.exp(-0.6j), 0), *_NEARBY, (1.25, 0)


@dataclass(frozen=True, eq=False)
class CheckedShape:
    """68 points, with the log-odds that they sit well and that eyes or mouth are covered."""

    shape: np.ndarray
    confidence: float
    covered: float
    features: np.ndarray | None = None  # what the checks saw


class LandmarkFitter(Protocol):
    @property
    def id(self) -> str:
        """Equal for fitters that place the same points."""

    def locate(self, picture: Picture, box: Any, turn: complex = 1) -> CheckedShape:
        """The points of the face in `box`, whose tilt is about that of the unit vector `turn`."""


class PlacedFace:
    """A face in its picture. Its 68 points are fitted only if something asks for them."""

    def __init__(
        self, picture: Picture, sighting: Sighting, fit: Callable[[], CheckedShape]
    ) -> None:
        self.picture, self.sighting, self._fit = picture, sighting, fit

    @classmethod
    def of(cls, picture: Picture, sighting: Sighting, fitter: LandmarkFitter) -> Self:
        known = sighting.fits.get(fitter.id)
        return cls(
            picture, sighting, lambda: known or fitter.locate(picture, sighting.box, sighting.turn)
        )

    @classmethod
    def at(cls, picture: Picture, shape: np.ndarray) -> Self:
        """A face whose 68 points are known."""
        sighting = Sighting(face_box(shape), keypoints(shape), WELL_FITTED)
        return cls(picture, sighting, lambda: CheckedShape(shape, WELL_FITTED, -WELL_FITTED))

    @cached_property
    def fit(self) -> CheckedShape:
        return self._fit()

    @property
    def box(self) -> Box:
        return clipped(self.sighting.box, self.picture.size)


def check_features(search: ShapeSearch, picture: Picture, shape: np.ndarray) -> np.ndarray:
    return np.concatenate([search.describe(picture, shape, r, SAMPLED)[0] for r in _CHECK_RADII])


@dataclass(frozen=True)
class CascadeFitter:
    """A cascade, and logistic checks on what it has fitted: good fit, eyes and mouth covered."""

    search: ShapeSearch
    checks: Quantised
    biases: np.ndarray

    @cached_property
    def id(self) -> str:
        return self.to_record().digest.hex()

    def fit(
        self, picture: Picture, box: Any, turn: complex = 1, shift: complex = 0
    ) -> CheckedShape:
        """One search, from the mean shape in `box`."""
        picture = picture.coarse(box[2] / ENOUGH_PIXELS)
        shape = self.search.run(picture, in_box(self.search.start * turn + shift, box))[-1]
        features = check_features(self.search, picture, shape)
        confidence, *covered = (self.checks.apply(features) + self.biases).tolist()
        return CheckedShape(shape, confidence, max(covered), features)

    def locate(
        self, picture: Picture, box: Any, turn: complex = 1, is_aimed: bool = False
    ) -> CheckedShape:
        """The face in `box`. While the fit is in doubt, other starts are tried: fewer if the box
        `is_aimed`, which means that its `turn` can be trusted, and that it is not too small."""
        best = self.fit(picture, box, turn)
        for factor, shift in _NEARBY if is_aimed else _RETRIES:
            if best.confidence >= WELL_FITTED:
                break
            other = self.fit(picture, box, turn * factor, turn * shift)
            best = max(best, other, key=lambda fit: fit.confidence)
        return best

    def sighting(self, fit: CheckedShape) -> Sighting:
        points = keypoints(fit.shape)
        box = face_box(fit.shape, turn_of(points))
        fits = {self.id: replace(fit, features=None)}
        return Sighting(box, points, fit.confidence, fit.confidence, fits)

    def filling(self, picture: Picture) -> CheckedShape:
        """The face that a picture was cut down to, tightly or with a margin."""
        fits = []
        for share in (0.9, 0.7, 1.1, 0.52):
            size = share * (picture.width * picture.height) ** 0.5
            box = square(complex(picture.width, picture.height) / 2, size)
            fits.append(self.locate(picture, box))
            if fits[-1].confidence >= WELL_FITTED:
                break
        return max(fits, key=lambda fit: fit.confidence)

    def to_record(self) -> Record:
        record = self.search.to_record()
        checks = self.checks.to_arrays("checks") | {"checks/biases": self.biases}
        return Record(record.arrays | checks, record.settings)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        checks = Quantised.from_arrays(record.arrays, "checks")
        return cls(ShapeSearch.from_record(record), checks, record.arrays["checks/biases"])
