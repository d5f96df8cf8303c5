"""A face in a picture, as users get it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mien.images.boxes import Box
from mien.matching.template import Template
from mien.recognition.conditions import Conditions


@dataclass(frozen=True, eq=False)
class LocatedFace:
    """`box` is x, y, width and height, in pixels of the upright picture at its full size, and
    `landmarks` are `(68, 2)` x and y, in 300-W's order."""

    box: Box
    landmarks: np.ndarray = field(repr=False)
    conditions: Conditions = field(repr=False)

    @property
    def quality(self) -> float:
        """From 0 to 1, higher for faces that match more reliably."""
        return self.conditions.quality

    @property
    def problem(self) -> str | None:
        """Why the face cannot be judged, such as "too small"; None if it can."""
        return self.conditions.problem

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
