"""Running a trained appearance model: the iterative search of Cootes, Edwards and Taylor."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mien.images import Picture
from mien.images.boxes import box_frame
from mien.landmarks.search import Fit
from mien.landmarks.shapes import to_points
from mien.landmarks.texture import Texture

POSE = 4  # a state is the centre's x and y, the turn and scale as a complex factor, then the modes
STEPS = (1.0, 0.5, 0.25)


@dataclass(frozen=True)
class AppearanceFit(Fit):
    """For each of `shapes`, its mean squared texture residual and the level that measured it.

    A level's first entry is the shape that it was handed. Errors fall within a level; those of
    different levels measure different textures.
    """

    errors: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True)
class Linear:
    """y = x @ matrix + offset, in float32."""

    matrix: np.ndarray
    offset: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x.astype(np.float32, copy=False) @ self.matrix + self.offset


@dataclass(frozen=True)
class Level:
    """One resolution: how its texture is read, and how the model's is made from the modes."""

    texture: Texture
    decoder: Linear


@dataclass(frozen=True)
class AppearanceSearch:
    """The learned part of an `AppearanceModel`."""

    decoder: Linear  # from the modes to the aligned shape, x and y alternating
    start: np.ndarray  # complex: the mean shape's centre and factor in a centred box of size 1
    iterations: int
    steps: tuple[tuple[Level, Linear], ...]  # each level, with its map from residual to update

    def in_box(self, box: Any) -> np.ndarray:
        """The state of the mean face in a box."""
        centre, size = box_frame(box)
        pose = size * self.start + [centre, 0]
        return np.concatenate([pose.view(np.float64), np.zeros(len(self.decoder.matrix))])

    def shape(self, state: np.ndarray) -> np.ndarray:
        centre, factor = _pose(state)
        return centre + factor * self.decoder(state[POSE:]).view(np.complex64)

    def residual(self, level: Level, picture: Picture, state: np.ndarray) -> np.ndarray:
        """The picture's texture under the state's shape, less the state's own texture."""
        return level.texture.describe(picture, self.shape(state)) - level.decoder(state[POSE:])

    def descend(
        self, level: Level, update: Linear, picture: Picture, state: np.ndarray
    ) -> list[tuple[np.ndarray, float]]:
        """The state with its error, then each better one, until no step lowers the error."""
        residual = self.residual(level, picture, state)
        path = [(state, _error(residual))]
        for _ in range(self.iterations):
            (state, error), change = path[-1], update(residual)
            for step in STEPS:
                trial = moved(state, step * change)
                residual = self.residual(level, picture, trial)
                if _error(residual) < error:
                    path.append((trial, _error(residual)))
                    break
            else:
                break
        return path

    def end_of_last_level(self, picture: Picture, state: np.ndarray) -> np.ndarray:
        return self.descend(*self.steps[-1], picture, state)[-1][0]

    def fit(self, picture: Picture, box: Any) -> AppearanceFit:
        state, path = self.in_box(box), []
        for index, (level, update) in enumerate(self.steps):
            descent = self.descend(level, update, picture, state)
            path += [(self.shape(at), error, index) for at, error in descent]
            state = descent[-1][0]
        shapes, errors, levels = map(np.array, zip(*path, strict=True))
        return AppearanceFit(to_points(shapes), errors, levels)


def moved(states: np.ndarray, updates: np.ndarray) -> np.ndarray:
    """Apply updates. They give the change of pose in the state's own frame, whatever its size."""
    changes = updates.astype(np.float64)
    _pose(changes)[:] *= _pose(states)[..., 1:]
    return states + changes


def update_between(states: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """The updates that move `states` to `goals`."""
    updates = goals - states
    _pose(updates)[:] /= _pose(states)[..., 1:]
    return updates


def _pose(states: np.ndarray) -> np.ndarray:
    return states[..., :POSE].view(np.complex128)


def _error(residual: np.ndarray) -> float:
    return float(residual @ residual) / len(residual)
