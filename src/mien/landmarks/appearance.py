"""The appearance model: shape and texture, reduced by LPP or PCA and joined."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge
from sklearn.utils.validation import check_is_fitted

from mien.batch import ALL_CORES, Batch
from mien.errors import DataError
from mien.images import Picture, Source
from mien.images.boxes import box_frame
from mien.landmarks.appearance_search import (
    AppearanceFit,
    AppearanceSearch,
    Level,
    Linear,
    moved,
    update_between,
)
from mien.landmarks.modes import ModePainter
from mien.landmarks.shapes import frame, mean_shape, to_complex
from mien.landmarks.texture import GradientTexture, GreyTexture, Texture
from mien.learning import LPP, PCA

# These and the defaults were chosen on a fifth of 300-W's training faces.
_TEXTURES = {"gradients": (GradientTexture, 0.25), "grey": (GreyTexture, 0.1)}  # and the margins
_JITTER = (0.06, 0.06, 0.08, 0.17)  # of the starts: x, y and scale as shares of the box; radians
_TEXTURE_ROOM = 4 / 3  # the textures' LPP chooses among this many times as many principal axes
_SHAPE_SHRINKAGE = 1.0  # the shapes' LPP chooses among all, and this keeps it from the faint ones
_UPDATE_SHRINKAGE = 0.7  # the update matrices' ridge, as a share of the residuals' variance
_PORTRAIT_RADIUS = 40


class AppearanceModel(BaseEstimator):
    """An active appearance model whose shape and texture spaces come from LPP or PCA.

    Aligned shapes and shape-free textures are each projected, weighted to equal variance, and
    joined by PCA into modes; regressions lead from the modes back to shape and texture. The search
    predicts an update from the texture residual, and halves it until the error falls. It takes
    any point scheme. docs/appearance-model.md gives the equations.

    Parameters
    ----------
    projection
        "lpp", or "pca" for the classical model of Cootes, Edwards and Taylor.
    texture
        "gradients" for histograms of gradient directions, or "grey" for the classical normalised
        pixels.
    shape_components, texture_components, modes
        Dimensions of the two projections and of the joint PCA. Small sets get fewer.
    n_neighbors
        Of the LPP graphs.
    radii
        A level for each, coarse to fine: the pixels that the shape's radius spans in its texture.
    iterations
        The most updates at each level.
    examples
        Perturbed starts that the update matrices learn from, within 1 to 32 for each picture.

    Attributes
    ----------
    search_ : AppearanceSearch
    modes_ : (n, modes), the training faces' coordinates, each of unit variance
    """

    def __init__(
        self,
        projection: str = "lpp",
        texture: str = "gradients",
        shape_components: int = 30,
        texture_components: int = 20,
        modes: int = 48,
        n_neighbors: int = 40,
        radii: Sequence[float] = (13, 18, 24, 32),
        iterations: int = 4,
        examples: int = 10_000,
        random_state: int = 0,
    ) -> None:
        self.projection = projection
        self.texture = texture
        self.shape_components = shape_components
        self.texture_components = texture_components
        self.modes = modes
        self.n_neighbors = n_neighbors
        self.radii = radii
        self.iterations = iterations
        self.examples = examples
        self.random_state = random_state

    def fit(
        self, images: Sequence[Source | Picture], shapes: Any, boxes: Any, batch: Batch = ALL_CORES
    ) -> Self:
        """Learn from `(n, points, 2)` true shapes and `(n, 4)` boxes like those to be searched."""
        for name, choices in (("projection", ("lpp", "pca")), ("texture", tuple(_TEXTURES))):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        truths = _checked_shapes(shapes, len(images), len(boxes))
        pictures, mean = [Picture.of(image) for image in images], mean_shape(truths)
        poses = np.array([(shape.mean(), frame(mean, shape)) for shape in truths])
        aligned = ((truths - poses[:, :1]) / poses[:, 1:]).view(np.float64)

        def read(texture: Texture) -> np.ndarray:
            return np.array([texture.describe(*f) for f in zip(pictures, truths, strict=True)])

        kind, margin = _TEXTURES[self.texture]
        textures = [kind(mean, radius, margin) for radius in self.radii]
        seen = [read(texture) for texture in textures]
        self.modes_ = self._joint_modes(aligned, seen[-1])
        decoders = (_regression(self.modes_, values) for values in seen)
        levels = [Level(*level) for level in zip(textures, decoders, strict=True)]
        grey = GreyTexture(mean, _PORTRAIT_RADIUS, 0.1)
        self._painter = ModePainter(grey, _regression(self.modes_, read(grey)))

        centres, sizes = np.array([box_frame(box) for box in boxes]).T
        start = np.mean([(poses[:, 0] - centres) / sizes, poses[:, 1] / sizes], axis=1)
        search = AppearanceSearch(_regression(self.modes_, aligned), start, self.iterations, ())
        goals = np.hstack([poses.view(np.float64), self.modes_])
        self.search_ = self._with_updates(search, levels, pictures, goals, boxes, batch)
        return self

    def search(self, image: Source | Picture, box: Any) -> AppearanceFit:
        """Fit one face, keeping every iteration's shape and error."""
        check_is_fitted(self)
        return self.search_.fit(Picture.of(image), box)

    def predict(self, images: Sequence[Source | Picture], boxes: Any) -> np.ndarray:
        """The `(n, points, 2)` landmarks of one face in each picture."""
        return np.array([self.search(*face).shape for face in zip(images, boxes, strict=True)])

    def draw_modes(self, count: int = 5, deviations: Sequence[float] = (-2, 0, 2)) -> np.ndarray:
        """A uint8 grey sheet of faces: a row for each of the first modes, and a column for each
        number of standard deviations along it."""
        check_is_fitted(self)
        axes = np.eye(self.modes_.shape[1])[:count]
        return self._painter.sheet(self.search_.decoder, axes[:, None] * np.c_[list(deviations)])

    def _joint_modes(self, shapes: np.ndarray, textures: np.ndarray) -> np.ndarray:
        shape = self._reduced(shapes, self.shape_components, shrinkage=_SHAPE_SHRINKAGE)
        room = round(_TEXTURE_ROOM * self.texture_components)
        texture = self._reduced(textures, self.texture_components, pca_components=room)
        weight = np.sqrt(texture.var(axis=0).sum() / shape.var(axis=0).sum())
        return PCA(self.modes, whiten=1).fit_transform(np.hstack([weight * shape, texture]))

    def _reduced(self, values: np.ndarray, dimensions: int, **for_lpp: Any) -> np.ndarray:
        """Coordinates in the values' own units."""
        if self.projection == "pca":
            return PCA(dimensions).fit_transform(values)
        lpp = LPP(dimensions, self.n_neighbors, **for_lpp)
        # At LPP's unit variance the joint PCA could not tell a head's turn from a faint mode.
        return lpp.fit_transform(values) * np.linalg.norm(lpp.decoder_, axis=1)

    def _with_updates(
        self,
        search: AppearanceSearch,
        levels: Sequence[Level],
        pictures: Sequence[Picture],
        goals: np.ndarray,
        boxes: Any,
        batch: Batch,
    ) -> AppearanceSearch:
        """Learn each level's update from the states in which the levels before it end."""
        rng = np.random.default_rng(self.random_state)
        faces = np.arange(len(pictures) * np.clip(self.examples // len(pictures), 1, 32))
        faces %= len(pictures)
        pictures, goals = [pictures[face] for face in faces], goals[faces]
        states = np.array([search.in_box(box) for box in boxes])[faces]
        noise = np.zeros_like(states)
        noise[:, :4] = rng.normal(0, _JITTER, (len(faces), 4))
        noise[:, :2] /= abs(search.start[1])
        states = moved(states, noise)

        for level in batch.steps(levels, "Training levels"):
            if search.steps:
                ends = map(search.end_of_last_level, pictures, states, strict=True)
                left = update_between(goals, np.array(list(ends)))
                # Searches end too near the faces that they learned from: half swap their errors.
                swapped = np.flatnonzero(rng.random(len(faces)) < 0.5)
                left[swapped] = left[rng.permutation(swapped)]
                states = moved(goals, left)
            seen = [search.residual(level, *at) for at in zip(pictures, states, strict=True)]
            update = _regression(np.array(seen), update_between(states, goals), _UPDATE_SHRINKAGE)
            search = replace(search, steps=(*search.steps, (level, update)))
        return search


def _checked_shapes(shapes: Any, pictures: int, boxes: int) -> np.ndarray:
    if len({np.shape(shape) for shape in shapes}) != 1 or np.shape(shapes[0])[1:] != (2,):
        raise DataError("expected shapes of (points, 2) coordinates, all with the same points")
    truths = to_complex(shapes)
    if not pictures == len(truths) == boxes or pictures < 3:
        raise DataError("expected three or more pictures, each with one shape and one box")
    if not np.isfinite(truths).all():
        raise DataError("a shape has a hidden point: leave that face out of the training")
    centred = truths - truths.mean(axis=1, keepdims=True)
    if not (np.abs((centred**2).sum(axis=1)) < 0.999 * (np.abs(centred) ** 2).sum(axis=1)).all():
        raise DataError("a shape's points lie on one line, so they enclose no texture")
    if np.linalg.matrix_rank(centred) < 2:
        raise DataError("all the shapes are the same, so they have no modes of variation")
    return truths


def _regression(x: np.ndarray, y: np.ndarray, shrinkage: float = 0.0) -> Linear:
    """Least squares, with a ridge of `shrinkage` times the mean diagonal of x's scatter."""
    ridge = Ridge(float(shrinkage * len(x) * x.var(axis=0).mean())).fit(x, y)
    matrix = np.ascontiguousarray(ridge.coef_.T, np.float32)
    return Linear(matrix, ridge.intercept_.astype(np.float32))
