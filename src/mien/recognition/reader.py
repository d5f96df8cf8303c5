"""Reading from a face's pixels what the thresholds need to know of it, whatever the embedder."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mien.detection.detector import CENTRED_POINTS
from mien.features.gradients import PATCH, gradient_histograms
from mien.landmarks.fitter import PlacedFace
from mien.landmarks.shapes import frame
from mien.learning.embedding import Projection
from mien.recognition.conditions import Conditions
from mien.storage import Record

# A patch's pixel, and the patches' places in the face's left half, in ArcFace's pixels.
_GRIDS = {
    step: (np.array(across) + 1j * np.array(down)[:, None]).ravel()
    for step, across, down in (
        (3.2, (-18, 0), (-30, 0, 28)),
        (1.8, (-30, -14, 0), (-36, -18, 0, 18, 36)),
        (1.0, (-28, -16, -4), (-30, -20, -8, 6, 20)),
    )
}


def reader_features(face: PlacedFace) -> np.ndarray:
    """Gradient histograms on a grid that follows the keypoints, the same for the mirror image."""
    points = face.sighting.keypoints
    centre, turn = points.mean(), frame(CENTRED_POINTS, points)
    picture = face.picture.coarse(abs(turn))
    described = []
    for step, places in _GRIDS.items():
        right, down = turn * step, 1j * turn * step
        left_half = picture.patches(centre + turn * places, right, down, PATCH)
        right_half = picture.patches(centre - turn * places.conj(), -right, down, PATCH)
        described.append(gradient_histograms(left_half) + gradient_histograms(right_half))
    return np.concatenate(described) / 2


@dataclass(frozen=True)
class FaceReader:
    """A linear map from `reader_features` to log(1 + age), and to the face's crowding.

    Networks tell the kinds of face apart least well that they saw least, such as children's, and
    they agree in which those are. Crowding is a face's mean cosine with its nearest strangers in
    one network's space, less that of a usual face.
    """

    regression: Projection

    def completed(self, conditions: Conditions, face: PlacedFace) -> Conditions:
        if conditions.age is not None:
            return conditions
        log_age, crowding = self.regression.apply(reader_features(face)).tolist()
        return conditions._replace(age=max(np.expm1(log_age), 0), crowding=crowding).stored()

    def to_record(self) -> Record:
        return Record(self.regression.to_arrays("regression"))

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(Projection.from_arrays(record.arrays, "regression"))
