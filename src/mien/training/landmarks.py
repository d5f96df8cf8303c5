"""The recipe for the cascade and the checks on its fits."""

from collections.abc import Sequence

import numpy as np

from mien.batch import ALL_CORES, Batch
from mien.datasets.landmarks import MarkedFace
from mien.errors import DataError
from mien.images import Picture
from mien.landmarks import LandmarkCascade
from mien.landmarks.fitter import CascadeFitter, check_features
from mien.landmarks.scheme import POINTS, SAMPLED, face_box
from mien.landmarks.search import ShapeSearch
from mien.landmarks.shapes import in_box, radius, to_points
from mien.learning.logistic import log_odds
from mien.storage.quantised import Quantised
from mien.training.augment import SIDE, covered
from mien.training.crops import Crop, marked_crops

_GOOD, _BAD = 0.14, 0.25  # mean errors in radii; fits between them teach nothing


def train_cascade(
    faces: Sequence[MarkedFace], batch: Batch = ALL_CORES, projection: str = "lpp"
) -> LandmarkCascade:
    """The cascade alone, for any point scheme."""
    return _cascade(marked_crops(faces, batch), batch, projection)


def train_landmarks(faces: Sequence[MarkedFace], batch: Batch = ALL_CORES) -> CascadeFitter:
    """The cascade and its checks, from faces with 68 points."""
    crops = marked_crops(faces, batch)
    return with_checks(_cascade(crops, batch, "lpp").search_, crops, batch)


def _cascade(crops: Sequence[Crop], batch: Batch, projection: str) -> LandmarkCascade:
    rng, shapes = np.random.default_rng(0), np.array([crop.shape for crop in crops])
    cascade = LandmarkCascade(
        projection,
        sampled=SAMPLED if shapes.shape[1] == POINTS else None,
        starts=int(np.clip(8000 // len(crops), 1, 16)),
    )
    boxes = [_some_box(shape, rng) for shape in shapes]
    return cascade.fit([crop.picture for crop in crops], to_points(shapes), boxes, batch)


def _some_box(shape: np.ndarray, rng: np.random.Generator) -> tuple[float, ...]:
    """On a turned head, some detectors centre their box on the features, others on the outline."""
    x, y, size, _ = face_box(shape)
    outline = (shape.real.min() + shape.real.max()) / 2
    return x + rng.uniform(0, 1.4) * (outline - shape.real.mean()), y, size, size


def with_checks(search: ShapeSearch, crops: Sequence[Crop], batch: Batch) -> CascadeFitter:
    """Learn to tell good fits from those that went astray, and covered faces from bare ones."""

    def fits(index: int) -> list[tuple[np.ndarray, bool]]:
        crop, rng = crops[index], np.random.default_rng(index)
        size = SIDE * np.exp(rng.uniform(-1.8, 0))
        anywhere = (*rng.uniform(-0.2 * size, SIDE - 0.8 * size, 2), size, size)
        box = _some_box(crop.shape, rng)
        askew = search.start * np.exp(complex(*rng.normal(0, (0.25, 0.9))))
        askew += complex(*rng.normal(0, 0.2, 2))
        found = []
        for start in (
            in_box(search.start, box),
            in_box(askew, box),
            in_box(search.start, anywhere),
        ):
            shape = search.run(crop.picture, start)[-1]
            error = np.abs(shape - crop.shape).mean() / radius(crop.shape)
            if not _GOOD < error < _BAD:
                found.append((check_features(search, crop.picture, shape), error <= _GOOD))
        return found

    def covers(index: int) -> list[np.ndarray]:
        crop, rng = crops[index], np.random.default_rng(index)
        pixels, start = crop.picture.view(0).pixels, in_box(search.start, face_box(crop.shape))
        pictures = (crop.picture, *map(Picture, covered(pixels, crop.shape, rng)))
        return [check_features(search, p, search.run(p, start)[-1]) for p in pictures]

    order = np.random.default_rng(0).permutation(len(crops)).tolist()
    every = batch.map(fits, order[:7000], "Training the check")
    features, good = zip(*(example for some in every for example in some), strict=True)
    if len(set(good)) < 2:
        raise DataError("the points could not be learned: are they in 300-W's order?")
    checks = [log_odds(features, good)]
    bare, *kinds = zip(*batch.map(covers, order[:3000], "Covering faces"), strict=True)
    checks += [log_odds(bare + some, np.repeat([False, True], len(bare))) for some in kinds]
    weights, biases = zip(*checks, strict=True)
    return CascadeFitter(search, Quantised.of(np.array(weights)), np.array(biases, np.float32))
