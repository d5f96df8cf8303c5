"""The metric that is learned from labelled pairs, as it is applied to a face's description."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mien.learning.embedding import Embedding, Projection, reduce_blocks
from mien.recognition.embedder import Encoding


def studio_cues(conditions: np.ndarray) -> np.ndarray:
    """What `Conditions` say of whether a photo was posed, on scales of like size."""
    _, sharpness, brightness, contrast, yaw, fit, covered, *_ = conditions.T
    cues = [
        12 * np.log(np.clip(sharpness, 0.1, 0.4)),
        6 * np.log((brightness + 5) * 0.01),
        6 * np.log(contrast + 1),
        15 * np.abs(yaw),
        np.clip(fit, 0, 18),
        1.5 * covered,
    ]
    return np.array(cues, np.float32).T


@dataclass(frozen=True)
class CaptureMap:
    """From a face's reduced description to its *capture*, which tells how the photo was taken.

    The first value, with the `studio_cues` weighed by `studio` and kept within `limits`, is the
    log-odds of a posed photo. The others are the directions in which one person's photos differ
    most: light, pose, expression and backdrop.
    """

    projection: Projection
    studio: np.ndarray
    limits: np.ndarray

    def apply(self, reduced: np.ndarray, conditions: np.ndarray) -> np.ndarray:
        capture = self.projection.apply(reduced)
        posed = capture[..., 0] + studio_cues(conditions) @ self.studio
        capture[..., 0] = np.clip(posed, *self.limits)
        return capture

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.projection.to_arrays("setting") | {"studio": self.studio, "limits": self.limits}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(Projection.from_arrays(arrays, "setting"), arrays["studio"], arrays["limits"])


@dataclass(frozen=True)
class PairEncoder:
    embedding: Embedding
    capture: CaptureMap

    def apply(self, descriptions: np.ndarray, conditions: np.ndarray) -> Encoding:
        """For one face, or for a row of them."""
        reduced = reduce_blocks(self.embedding.blocks, descriptions)
        return Encoding(*self.embedding.finish(reduced), self.capture.apply(reduced, conditions))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.embedding.to_arrays() | self.capture.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(Embedding.from_arrays(arrays), CaptureMap.from_arrays(arrays))
