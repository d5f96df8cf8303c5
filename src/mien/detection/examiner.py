"""The detector's second network, which looks closely at one spot: is it a face, and just where?"""

import cmath
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mien.detection.spots import Spot, decoded, distinct
from mien.images import Picture
from mien.learning.convolution import ConvNet

# Each layer's outputs, side and stride.
LAYERS = (16, 4, 2), (32, 3, 1), (48, 3, 2), (64, 3, 1), (96, 3, 2), (96, 3, 3)
SIDE, FACE = 48, 28  # pixels of the patch that it sees, and of the spot in its middle
_AT_ONCE = 32
_WIDER = 1.15
_LOOKS = 4  # at one spot, at most
_SETTLED = 0.15  # a look that moves a spot by less, in its sizes or in radians, is the last


def standardised(patches: np.ndarray) -> np.ndarray:
    """What the network takes, from grey values `(n, SIDE, SIDE)`: the face sets the contrast."""
    inner = slice((SIDE - FACE) // 2, (SIDE + FACE) // 2)
    roots = np.sqrt(patches + np.float32(4))
    faces = roots[:, inner, inner].reshape(len(roots), 1, -1)
    mean, deviation = faces.mean(axis=2, keepdims=True), faces.std(axis=2, keepdims=True)
    return ((roots - mean) / (deviation + np.float32(0.35))).clip(-5, 5)


@dataclass(frozen=True)
class Examiner:
    network: ConvNet

    def settled(self, picture: Picture, spots: Sequence[Spot], least: float) -> list[Spot]:
        """Each spot is looked at until it sits on its face, or its score falls below `least`."""
        moving, done = list(spots), list[Spot]()
        for _ in range(_LOOKS):
            pairs = zip(moving, self.looked_at(picture, moving), strict=True)
            steps = {
                after: _distance(before, after) for before, after in pairs if after.score >= least
            }
            done += [spot for spot, step in steps.items() if step < _SETTLED]
            if not (moving := [spot for spot in distinct(steps) if steps[spot] >= _SETTLED]):
                break
        return done + moving

    def doubted(self, picture: Picture, spots: Sequence[Spot]) -> list[Spot]:
        """With the mean of each score and that of a wider, mirrored look. Settling seeks whatever
        is most like a face, and what only happens to be one does not bear another view."""
        wider = [spot._replace(axis=_WIDER * spot.axis) for spot in spots]
        pairs = zip(spots, self.looked_at(picture, wider, mirror=-1), strict=True)
        return [spot._replace(score=(spot.score + other.score) / 2) for spot, other in pairs]

    def looked_at(self, picture: Picture, spots: Sequence[Spot], mirror: int = 1) -> list[Spot]:
        """Each spot moved, scaled and turned onto its face, with a new score."""
        found = []
        for start in range(0, len(spots), _AT_ONCE):
            some = spots[start : start + _AT_ONCE]
            centres, axes = np.array([spot[:2] for spot in some]).T.copy()
            patches = [
                picture.patches(centres[n : n + 1], mirror * step, 1j * step, SIDE)
                for n, step in enumerate((axes / FACE).tolist())
            ]
            outputs = self.network.apply(standardised(np.array(patches)))
            found += decoded(outputs[:, :, 0, 0], centres, axes)
        return found


def _distance(a: Spot, b: Spot) -> float:
    return max(abs(a.centre - b.centre) / a.size, abs(cmath.log(a.axis / b.axis)))
