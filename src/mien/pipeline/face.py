"""A face in a picture, as users get it."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mien.detection.detector import turn_of
from mien.images.boxes import Box, Span
from mien.landmarks.scheme import keypoints
from mien.landmarks.shapes import to_complex
from mien.matching.calibration import Calibration
from mien.matching.template import Template
from mien.recognition.conditions import Conditions


@dataclass(frozen=True, eq=False)
class LocatedFace:
    """A face without its template.

    Attributes
    ----------
    box : x, y, width and height, in pixels of the upright picture at its full size
    landmarks : `(68, 2)` x and y, in 300-W's order
    quality : from 0 to 1, higher for faces that match more reliably
    problem : why the face cannot be judged, such as "too small"; None if it can
    """

    box: Box
    landmarks: np.ndarray = field(repr=False)
    conditions: Conditions = field(repr=False)
    quality: float = field(repr=False)
    problem: str | None = field(repr=False)

    @property
    def turn(self) -> complex:
        """Its tilt, as the unit vector from the left eye's side to the right one's."""
        return turn_of(keypoints(to_complex(self.landmarks)))

    def to_json(self) -> dict[str, Any]:
        return {
            "box": list(self.box),
            "landmarks": self.landmarks.round(2).tolist(),
            "quality": round(self.quality, 4),
            "problem": self.problem,
        }


@dataclass(frozen=True, eq=False)
class Face(LocatedFace):
    """A face with its `template`, which is all that is needed to compare it."""

    template: Template = field(repr=False)

    @classmethod
    def of(
        cls, box: Box, landmarks: np.ndarray, template: Template, calibration: Calibration
    ) -> Self:
        quality = calibration.limits.quality(template.conditions)
        problem = calibration.problem(template)
        return cls(box, landmarks, template.conditions, quality, problem, template)


@dataclass(frozen=True, eq=False)
class Track(Face):
    """One appearance of a face in a video, from `start` to `end` in seconds.

    The box and landmarks are those of its best frame, which is shown at `time`. The template pools
    its best and most varied frames.
    """

    start: float
    end: float
    time: float

    @property
    def span(self) -> Span:
        return Span(self.start, self.end, self.time)

    @property
    def presence(self) -> tuple[bool, float]:
        """Highest for a video's main face: one that can be judged, and is large for long."""
        return not self.problem, (self.end - self.start) * self.box[2]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | self.span._asdict()
