"""Cascaded shape regression through locality preserving projections."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from mien.batch import ALL_CORES, Batch
from mien.errors import DataError
from mien.features.gradients import PATCH_FEATURES
from mien.images import Picture, Source
from mien.images.boxes import box_frame
from mien.landmarks.search import Fit, ShapeSearch, Stage
from mien.landmarks.shapes import in_box, mean_shape, to_complex
from mien.learning import LPP, PCA
from mien.storage.quantised import Quantised


class LandmarkCascade(BaseEstimator):
    """Moves a mean shape onto a face in a few learned steps. It takes any point scheme.

    Each stage describes the picture around the current points by gradient histograms, projects
    them, and regresses the shape's update on the result. The `LPP` graph joins samples that need
    similar updates, so the projection keeps what tells where to move. The defaults were chosen on
    a fifth of 300-W's training faces.

    Parameters
    ----------
    projection
        "lpp", or "pca" to compare with.
    radii
        A stage for each: the pixels that the shape's radius spans when the stage looks at it. A
        face's jaw is about 2.6 radii wide.
    fine_stages
        The last stages look at every point, and not only at the `sampled` ones.
    sampled
        Indices of the points at which the other stages describe the picture; by default all.
    n_components
        Dimensions of each projection.
    starts
        Perturbed starting shapes for each training picture.
    jitter
        Their standard deviations: scale and shift as shares of the box, and tilt in degrees.
    shrinkage
        The ridge of the projection and of the regression, as a share of the features' variance.

    Attributes
    ----------
    search_ : ShapeSearch
    """

    def __init__(
        self,
        projection: str = "lpp",
        radii: Sequence[float] = (7, 9, 11, 15, 20, 27, 38, 52),
        fine_stages: int = 2,
        sampled: Sequence[int] | np.ndarray | None = None,
        n_components: int = 80,
        starts: int = 8,
        jitter: tuple[float, float, float] = (0.11, 0.075, 14.0),
        shrinkage: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.projection = projection
        self.radii = radii
        self.fine_stages = fine_stages
        self.sampled = sampled
        self.n_components = n_components
        self.starts = starts
        self.jitter = jitter
        self.shrinkage = shrinkage
        self.random_state = random_state

    def fit(
        self, images: Sequence[Source | Picture], shapes: Any, boxes: Any, batch: Batch = ALL_CORES
    ) -> Self:
        """Learn from `(n, points, 2)` true shapes and `(n, 4)` boxes like those to be searched."""
        if self.projection not in ("lpp", "pca"):
            raise ValueError(f"projection must be 'lpp' or 'pca', not {self.projection!r}")
        truths = to_complex(shapes)
        if truths.ndim != 2 or not len(images) == len(truths) == len(boxes) or len(truths) < 2:
            raise DataError("expected two or more pictures, each with one shape and one box")
        pictures = [Picture.of(image) for image in images]
        centres, sizes = np.array([box_frame(box) for box in boxes]).T[..., None]
        search = ShapeSearch(mean_shape(truths), ((truths - centres) / sizes).mean(axis=0), ())
        every = np.arange(truths.shape[1], dtype=np.int64)

        rng = np.random.default_rng(self.random_state)
        for index, radius in enumerate(batch.steps(self.radii, "Training stages")):
            fine = index >= len(self.radii) - self.fine_stages
            sampled = every if fine or self.sampled is None else every[list(self.sampled)]
            # Fresh starts for each stage: earlier stages fit the ones they trained on too well.
            starts = np.array([self._perturbed(search.start, box, rng) for box in boxes])
            examples = _examples(search, radius, sampled, pictures, starts, truths, batch.jobs)
            stage = Stage(float(radius), sampled, *self._regression(*examples))
            search = replace(search, stages=(*search.stages, stage))
        self.search_ = search
        return self

    def search(self, image: Source | Picture, box: Any) -> Fit:
        """Fit one face, keeping every stage's shape."""
        check_is_fitted(self)
        return self.search_.fit(Picture.of(image), box)

    def predict(self, images: Sequence[Source | Picture], boxes: Any) -> np.ndarray:
        """The `(n, points, 2)` landmarks of one face in each picture."""
        return np.array([self.search(*face).shape for face in zip(images, boxes, strict=True)])

    def _perturbed(self, start: np.ndarray, box: Any, rng: np.random.Generator) -> np.ndarray:
        scale, shift, tilt = self.jitter
        noise = rng.standard_normal((4, self.starts, 1))
        factor = np.exp(scale * noise[0] + 1j * np.radians(tilt) * noise[1])
        return in_box(start * factor + shift * (noise[2] + 1j * noise[3]), box)

    def _regression(
        self, features: np.ndarray, updates: np.ndarray
    ) -> tuple[Quantised, np.ndarray, np.ndarray]:
        reducer: LPP | PCA
        if self.projection == "pca":
            reducer = PCA(self.n_components).fit(features)
        else:
            # Whitening in part lets the finer modes shape the graph too. At unit length,
            # neighbours are those that must move the same way, however far.
            places = normalize(PCA(80, whiten=0.25).fit_transform(updates))
            reducer = LPP(self.n_components, 100, shrinkage=self.shrinkage, graph="target")
            reducer.fit(features, places)
        projection = Quantised.of(reducer.components_)
        axes, reduced = projection.matrix, projection.apply(features).astype(np.float64)

        # Searches that have gone astray would dominate plain least squares.
        errors = np.abs(updates.view(np.complex64)).mean(axis=1)
        weights = np.median(errors) / np.maximum(errors, np.median(errors))
        centre, mean = (np.average(a, axis=0, weights=weights) for a in (reduced, updates))
        weighted = (reduced - centre).T * weights
        # The ridge is on the map from the features, as the projection has already seen the updates.
        ridge = self.shrinkage * weights.sum() * features[::8].var(axis=0).mean() * (axes @ axes.T)
        regression = np.linalg.lstsq(weighted @ (reduced - centre) + ridge, weighted @ updates)[0]
        offset = mean - centre @ regression
        return projection, np.ascontiguousarray(regression, np.float32), offset.astype(np.float32)


def _examples(
    search: ShapeSearch,
    radius: float,
    sampled: np.ndarray,
    pictures: Sequence[Picture],
    starts: np.ndarray,
    truths: np.ndarray,
    jobs: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Run the stages so far from each start: what is seen there, and the update still needed."""
    features = np.empty((*starts.shape[:2], len(sampled) * PATCH_FEATURES), np.float32)
    updates = np.empty(starts.shape, np.complex64)

    def fill(faces: np.ndarray) -> None:
        for face in faces:
            for attempt, start in enumerate(starts[face]):
                shape = search.run(pictures[face], start)[-1]
                seen, factor = search.describe(pictures[face], shape, radius, sampled)
                features[face, attempt] = seen
                updates[face, attempt] = (truths[face] - shape) / factor

    list(Batch(jobs).map(fill, np.array_split(np.arange(len(pictures)), 256), "Describing"))
    count = starts.shape[0] * starts.shape[1]
    return features.reshape(count, -1), updates.view(np.float32).reshape(count, -1)
