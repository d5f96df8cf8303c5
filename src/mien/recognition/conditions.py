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

    def stored(self) -> Self:
        """Rounded as a template's bytes keep them, so that both give one verdict."""
        return type(self)(*np.array(self, np.float32).tolist())

    def margins(self) -> dict[str, float]:
        """How far the face is from each limit, in log-odds. Below 0 it cannot be judged.
        docs/detection.md says how the limits were chosen."""
        return {
            "too small": 5 * math.log(max(self.size, 1) / 30),
            "too dark": 3 * math.log(max(self.contrast, 0.1) / 4),
            "too blurred": 7 * math.log(max(self.sharpness, 0.01) / 0.11),
            "turned too far": 8 * (0.85 - abs(self.yaw)),
            "covered": (1.5 - self.covered) / 1.5,
            "badly fitted": self.fit / 2.5,
        }

    @property
    def quality(self) -> float:
        """From 0 to 1: the product of the margins, each as a probability."""
        return math.prod((1 + math.tanh(margin / 2)) / 2 for margin in self.margins().values())

    @property
    def problem(self) -> str | None:
        """Why the face cannot be judged. Causes come before what they lead to."""
        for problem, margin in self.margins().items():
            if margin < 0:
                return "too pale" if problem == "too dark" and self.brightness > 128 else problem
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
