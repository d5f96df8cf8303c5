"""A model: the pipeline's four stages. `dataclasses.replace` swaps any of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np

from mien.detection.detector import Detector
from mien.images import Picture
from mien.images.boxes import Box, prominence
from mien.landmarks.fitter import LandmarkFitter, PlacedFace
from mien.landmarks.shapes import to_points
from mien.matching.calibration import Calibration
from mien.matching.template import Template
from mien.pipeline.face import Face, LocatedFace
from mien.recognition.conditions import Conditions
from mien.recognition.embedder import Embedder

_AT_ONCE = 32  # faces


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """Any detector feeds any embedder. The calibration holds for its embedder's scores only."""

    name: str
    detector: Detector
    fitter: LandmarkFitter
    embedder: Embedder
    calibration: Calibration
    revision: str = ""  # changes with any stored stage, and so tells when cached faces are stale

    @property
    def id(self) -> str:
        """Equal for models whose templates can be compared."""
        return self.embedder.id

    def find(
        self,
        picture: Picture,
        boxes: Sequence[Box] | None = None,
        cropped: bool = False,
        main_only: bool = False,
    ) -> list[PlacedFace]:
        """A face for each of `boxes`, or those found, the main one first. With `main_only`,
        others may be missing."""
        if boxes is not None:
            sightings = [self.detector.find_in(picture, box) for box in boxes]
        elif cropped:
            sightings = [self.detector.find_in(picture, None)]
        else:
            sightings = self.detector.find(picture, main_only)
        faces = [PlacedFace.of(picture, sighting, self.fitter) for sighting in sightings]
        return faces if boxes is not None else ranked(faces)

    def check(self) -> None:
        """Run every stage once, so that one which cannot work fails before a long job."""
        blank = Picture(np.zeros((112, 112), np.uint8))
        self.described(self.find(blank, cropped=True))

    def located(self, face: PlacedFace) -> LocatedFace:
        seen, limits = self.embedder.conditions(face), self.calibration.limits
        points = to_points(face.fit.shape)
        return LocatedFace(face.box, points, seen, limits.quality(seen), limits.problem(seen))

    def described(self, faces: Sequence[PlacedFace]) -> list[Face]:
        points = [to_points(face.fit.shape) for face in faces]
        parts = zip(faces, points, self.templates(faces), strict=True)
        return [Face.of(face.box, shape, made, self.calibration) for face, shape, made in parts]

    def template(self, face: PlacedFace) -> Template:
        return self.templates([face])[0]

    def templates(self, faces: Sequence[PlacedFace]) -> list[Template]:
        """Each stage takes several faces in turn, so that its weights stay in the CPU's cache."""
        made = list[Template]()
        for some in batched(faces, _AT_ONCE, strict=False):
            descriptions = list(map(self.embedder.describe, some))
            conditions = list(map(self.embedder.conditions, some))
            made += map(self._encoded, descriptions, conditions, strict=True)
        return made

    def _encoded(self, description: np.ndarray, conditions: Conditions) -> Template:
        vector, level, capture = self.embedder.encode(description, np.array(conditions, float))
        return Template(vector.astype(np.float16), float(level), capture, conditions, self.id)


def ranked(faces: Sequence[PlacedFace]) -> list[PlacedFace]:
    """The main face, which is large and central, comes first."""
    return sorted(faces, key=lambda face: -prominence(face.box, face.picture.size))
