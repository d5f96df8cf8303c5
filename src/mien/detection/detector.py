"""What the pipeline asks of a face detector."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from mien.images import Picture
from mien.images.boxes import Box

# The keypoints of an upright face in 112 × 112 pixels, as networks of ArcFace's line expect them.
ARCFACE_POINTS = np.array(
    [38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.20j]
)
CENTRED_POINTS = ARCFACE_POINTS - ARCFACE_POINTS.mean()


def turn_of(keypoints: np.ndarray) -> complex:
    """A face's tilt, as the unit vector from its left eye's side to the right one's."""
    factor = complex(np.vdot(CENTRED_POINTS, keypoints))
    return factor / abs(factor) if factor else 1


@dataclass(frozen=True, eq=False)
class Sighting:
    """A face as a detector reports it.

    Attributes
    ----------
    box : a square from forehead to chin, which may reach past the picture
    keypoints : the eyes, the nose and the mouth's corners, from the viewer's left, as x + iy
    confidence : log-odds that the points sit on a face
    score : log-odds that it is a face at all
    fits : landmarks that the detector fitted on its way, by their fitter's id
    """

    box: Box
    keypoints: np.ndarray
    confidence: float
    score: float = 0.0
    fits: Mapping[str, Any] = field(default_factory=dict)

    @property
    def turn(self) -> complex:
        return turn_of(self.keypoints)


class Detector(Protocol):
    def find(self, picture: Picture, main_only: bool) -> list[Sighting]:
        """The faces, in any order. With `main_only`, any but the most prominent may be missing."""

    def find_in(self, picture: Picture, box: Box | None) -> Sighting:
        """The face that `box`, or else the whole picture, is said to hold. There always is one."""
