"""Running a trained cascade. Training is in `cascade`, so that a search needs no scikit-learn."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mien.features.gradients import PATCH, gradient_histograms
from mien.images import Picture
from mien.jit import kernel
from mien.landmarks.shapes import frame, in_box, to_points
from mien.storage import Record
from mien.storage.quantised import Quantised


@dataclass(frozen=True)
class Fit:
    """A search's path: `shapes` is `(steps + 1, points, 2)`, from the start to the result."""

    shapes: np.ndarray

    @property
    def shape(self) -> np.ndarray:
        return self.shapes[-1]


@dataclass(frozen=True)
class Stage:
    """One step: update = projection(features) @ regression + offset, in the mean shape's frame."""

    radius: float  # pixels that the shape's radius spans when this stage looks at it
    sampled: np.ndarray  # indices of the points at which it looks
    projection: Quantised  # (k, features)
    regression: np.ndarray  # (k, 2 * points), x and y alternating
    offset: np.ndarray  # (2 * points,)


@dataclass(frozen=True)
class ShapeSearch:
    """The learned part of a `LandmarkCascade`."""

    mean: np.ndarray  # complex, centred, of radius 1
    start: np.ndarray  # complex, relative to a box's centre and size
    stages: tuple[Stage, ...]

    def describe(
        self, picture: Picture, shape: np.ndarray, radius: float, sampled: np.ndarray
    ) -> tuple[np.ndarray, complex]:
        """The features around `shape`, and the factor from the mean shape's frame to its own."""
        factor = frame(self.mean, shape)
        pixel = factor / radius
        patches = picture.patches(shape[sampled], pixel, 1j * pixel, PATCH)
        return gradient_histograms(patches), factor

    def run(self, picture: Picture, shape: np.ndarray) -> list[np.ndarray]:
        """The starting shape, then the shape after each stage."""
        path = [shape]
        for stage in self.stages:
            features, factor = self.describe(picture, path[-1], stage.radius, stage.sampled)
            reduced = stage.projection.apply(features)
            path.append(_moved(path[-1], factor, reduced, stage.regression, stage.offset))
        return path

    def fit(self, picture: Picture, box: Any) -> Fit:
        return Fit(to_points(np.array(self.run(picture, in_box(self.start, box)))))

    def to_record(self) -> Record:
        arrays = {"mean": self.mean.view(np.float64), "start": self.start.view(np.float64)}
        for index, stage in enumerate(self.stages):
            arrays |= stage.projection.to_arrays(f"{index}/projection")
            for name in ("sampled", "regression", "offset"):
                arrays[f"{index}/{name}"] = getattr(stage, name)
        return Record(arrays, {"radii": [stage.radius for stage in self.stages]})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        arrays = record.arrays
        stages = tuple(
            Stage(
                radius,
                arrays[f"{index}/sampled"],
                Quantised.from_arrays(arrays, f"{index}/projection"),
                arrays[f"{index}/regression"],
                arrays[f"{index}/offset"],
            )
            for index, radius in enumerate(record.settings["radii"])
        )
        return cls(arrays["mean"].view(np.complex128), arrays["start"].view(np.complex128), stages)


@kernel
def _moved(
    shape: np.ndarray,
    factor: complex,
    reduced: np.ndarray,
    regression: np.ndarray,
    offset: np.ndarray,
) -> np.ndarray:
    # Not BLAS, whose own threads would fight a batch's.
    update = offset.copy()
    for k in range(len(reduced)):
        for j in range(len(update)):
            update[j] += regression[k, j] * reduced[k]
    moved = np.empty_like(shape)
    for point in range(len(shape)):
        moved[point] = shape[point] + factor * complex(update[2 * point], update[2 * point + 1])
    return moved
