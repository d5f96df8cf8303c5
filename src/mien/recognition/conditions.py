"""The conditions under which a face was seen, and whether they allow a verdict."""

import math
from typing import NamedTuple, Self

import numpy as np

from mien.jit import kernel


class Conditions(NamedTuple):
    size: float  # the box's side in pixels
    sharpness: float  # fine against coarse detail, with the face at a fixed size
    brightness: float  # the mean grey level
    contrast: float  # the grey levels' standard deviation
    yaw: float  # 0 for frontal, and ±1 at about 45°
    fit: float  # log-odds that the landmarks sit well
    covered: float  # log-odds that the eyes or the mouth are covered
    age: float | None = None  # in years, as it looks; None if the model reads it from the vector
    crowding: float | None = None  # how much strangers of its kind resemble each other; likewise

    def stored(self) -> Self:
        """Rounded as a template's bytes keep them, so that both give one verdict."""
        return type(self)(*np.array(self.measured, np.float32).tolist())

    @property
    def measured(self) -> list[float]:
        return [value for value in self if value is not None]


class Limits(NamedTuple):
    """The conditions past which a model cannot judge a face. docs/detection.md says how they were
    chosen; the defaults are those of a metric that learned from labelled pairs."""

    size: float = 30
    contrast: float = 4
    sharpness: float = 0.11
    yaw: float = 0.85
    covered: float = 1.5
    fit: float = 0

    def margins(self, face: Conditions) -> dict[str, float]:
        """How far the face is from each limit, in log-odds. Below 0 it cannot be judged."""
        return {
            "too small": 5 * math.log(max(face.size, 1) / self.size),
            "too dark": 3 * math.log(max(face.contrast, 0.1) / self.contrast),
            "too blurred": 7 * math.log(max(face.sharpness, 0.01) / self.sharpness),
            "turned too far": 8 * (self.yaw - abs(face.yaw)),
            "covered": (self.covered - face.covered) / 1.5,
            "badly fitted": (face.fit - self.fit) / 2.5,
        }

    def quality(self, face: Conditions) -> float:
        """From 0 to 1: the product of the margins, each as a probability."""
        return math.prod((1 + math.tanh(margin / 2)) / 2 for margin in self.margins(face).values())

    def problem(self, face: Conditions) -> str | None:
        """Why the face cannot be judged. Causes come before what they lead to."""
        for problem, margin in self.margins(face).items():
            if margin < 0:
                return "too pale" if problem == "too dark" and face.brightness > 128 else problem
        return None


def tones(crop: np.ndarray) -> tuple[float, float, float]:
    """Sharpness, brightness and contrast of a square crop."""
    return _sharpness(crop), float(crop.mean()), float(crop.std())


@kernel
def _sharpness(crop: np.ndarray) -> float:
    """The size of the second differences over that of the differences across four pixels."""
    fine, coarse = np.float32(0), np.float32(1)
    for y in range(2, len(crop) - 2):
        for x in range(2, len(crop) - 2):
            twice = 2 * crop[y, x]
            fine += abs(crop[y, x - 1] + crop[y, x + 1] - twice)
            fine += abs(crop[y - 1, x] + crop[y + 1, x] - twice)
            coarse += abs(crop[y, x + 2] - crop[y, x - 2]) + abs(crop[y + 2, x] - crop[y - 2, x])
    return float(fine / coarse)
