"""Closed-set identification: which of the people it was taught does this crop show?"""

import os
from itertools import product
from typing import Any, Self

import numpy as np
from sklearn.linear_model import ridge_regression
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted

from mien.errors import MienError, ModelError
from mien.features.descriptor import check_crops
from mien.features.steerable_maps import (
    DETAIL_LENGTH,
    OUTLINE_LENGTH,
    Placement,
    describe,
    mirrored,
    view,
)
from mien.learning.classifier import PosteriorClassifier, encode_classes
from mien.storage import Record, encode, read, replacing

# Tuned as docs/identification.md says under "How the settings were chosen".
_TAUGHT: list[Placement] = [
    (0, 0, 1), (4, 0, 1), (-4, 0, 1), (0, 4, 1), (0, -4, 1), (0, 0, 0.9), (0, 0, 1.1)
]  # fmt: skip
_SEARCHED: list[Placement] = [
    *product(range(-12, 13, 4), range(-16, 17, 4), (1,)),
    *product((-6, 0, 6), (-6, 0, 6), (0.88, 1.14)),
]
_STEP_COST = 0.01  # of moving 4 pixels, or growing by a tenth
_MIRROR_WEIGHT = 0.6
_DETAIL_SHRINKAGE = 0.05
_DETAIL_CHANCE = 2.5  # deviations; few strangers' detail scores are higher
# The usual deviation of strangers' detail scores, and how many people it counts for in an estimate.
_USUAL_SPREAD, _USUAL_COUNT = 0.025, 8
_TEMPERATURE = 0.04

_STAGE = "identifier"
_ARRAYS = ("outline_", "baselines_", "detail_", "detail_baseline_")


class FaceIdentifier(PosteriorClassifier):
    """A scikit-learn classifier of equal-sized grey face crops `(n, height, width)`.

    Crops need not be aligned, and one a person is enough. Each person gets two linear filters on
    the steerable pyramid. The outline filter is taught shifted, scaled and mirrored views, and is
    slid over a new crop. The detail filter compares fine phase, which outlasts harsh light but not
    misalignment, so it only counts where it stands out from the other people's.

    Every crop is given to someone: `predict_proba` is over the people taught, and does not say
    whether a face is a stranger's.

    Parameters
    ----------
    shrinkage
        The outline filters' ridge, as a share of the views' mean squared distance from their mean.
    detail_weight
        What each deviation above chance in a detail score adds; 0 leaves the detail filters out.

    Attributes
    ----------
    classes_ : (people,), the labels in order
    shape_ : the crops' (height, width)
    outline_, detail_ : (people, d), the filters
    baselines_, detail_baseline_ : the filters' answers to the mean face, for each placement
    """

    def __init__(self, shrinkage: float = 0.35, detail_weight: float = 0.1) -> None:
        self.shrinkage = shrinkage
        self.detail_weight = detail_weight

    def fit(self, X: Any, y: Any) -> Self:
        crops = check_crops(X)
        if np.shape(y) != (len(crops),):
            raise MienError(f"expected a label for each of {len(crops)} crops, not {np.shape(y)}")
        if not (self.shrinkage > 0 and self.detail_weight >= 0):
            raise MienError("expected a positive shrinkage, and a detail_weight of at least 0")
        self.classes_, labels = encode_classes(y)
        self.shape_ = crops.shape[1:]
        maps, details = _descriptions(crops)

        views = np.concatenate([_leaning(view(maps, placement)) for placement in _TAUGHT])
        self.outline_ = _leaning(_filters(views, np.tile(labels, len(_TAUGHT)), self.shrinkage))
        # People with many pictures get long filters, which would claim the others' faces.
        lengths = np.linalg.norm(self.outline_, axis=1, keepdims=True) + 1e-12
        self.outline_ /= np.sqrt(lengths / lengths.mean())
        mean_face = np.tensordot(_even_weights(labels) / len(labels), maps, 1)[None]
        self.baselines_ = np.concatenate([view(mean_face, p) for p in _SEARCHED]) @ self.outline_.T

        self.detail_ = _filters(details, labels, _DETAIL_SHRINKAGE)
        self.detail_ /= np.linalg.norm(self.detail_, axis=1, keepdims=True) + 1e-12
        self.detail_baseline_ = self.detail_ @ (_even_weights(labels) @ details / len(labels))
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        crops = check_crops(X)
        if crops.shape[1:] != self.shape_:
            raise MienError(
                f"expected crops of shape {self.shape_}, as in training, not {crops.shape[1:]}"
            )
        return np.concatenate([self._scores(crops[some]) for some in gen_batches(len(crops), 64)])

    def _scores(self, crops: np.ndarray) -> np.ndarray:
        maps, details = _descriptions(crops)
        outline = np.full((len(crops), len(self.classes_)), -np.inf)
        for (down, right, size), baseline in zip(_SEARCHED, self.baselines_, strict=True):
            cost = _STEP_COST * ((down**2 + right**2) / 4**2 + (np.log(size) / 0.1) ** 2)
            answers = view(maps, (down, right, size)) @ self.outline_.T
            outline = np.maximum(outline, answers - baseline - cost)
        detail = _above_chance(details @ self.detail_.T - self.detail_baseline_)
        return (outline + self.detail_weight * detail) / _TEMPERATURE

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a safetensors file that only its owner can read, as it holds face data."""
        check_is_fitted(self)
        settings = {
            "parameters": {name: float(value) for name, value in self.get_params().items()},
            "classes": np.array(self.classes_.tolist()).tolist(),
            "shape": self.shape_,
        }
        record = Record({name: getattr(self, name) for name in _ARRAYS}, settings)
        with replacing(path, private=True) as file:
            file.write(encode({_STAGE: record}))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The identifier that `save` wrote."""
        stages = read(path)
        try:
            record = stages[_STAGE]
            identifier = cls(**record.settings["parameters"])
            identifier.classes_ = np.array(record.settings["classes"])
            identifier.shape_ = tuple(record.settings["shape"])
            people = len(identifier.classes_)
            shapes = [(people, OUTLINE_LENGTH), (len(_SEARCHED), people), (people, DETAIL_LENGTH)]
            for name, shape in zip(_ARRAYS, [*shapes, (people,)], strict=True):
                setattr(identifier, name, record.arrays[name].reshape(shape))
        except KeyError, TypeError, ValueError:
            raise ModelError(f"{path}: holds no FaceIdentifier of this version of mien") from None
        return identifier

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags


def _descriptions(crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    maps, details = zip(*map(describe, crops), strict=True)
    return np.stack(maps), np.stack(details)


def _above_chance(scores: np.ndarray) -> np.ndarray:
    """How far detail scores `(n, people)` stand out, in deviations of each crop's other scores.

    Backgrounds and hair that line up by luck scatter all of a crop's scores, and so count less.
    """
    strangers = np.sort(scores, axis=1)[:, :-1]
    count = strangers.shape[1]
    squares = count * strangers.var(axis=1, keepdims=True) + _USUAL_COUNT * _USUAL_SPREAD**2
    return np.maximum(scores / np.sqrt(squares / (count - 1 + _USUAL_COUNT)) - _DETAIL_CHANCE, 0)


def _leaning(outlines: np.ndarray) -> np.ndarray:
    """Stress what a face shares with its mirror image. The map is symmetric, so a filter that was
    learned on its output can be put through it and applied to plain outlines."""
    return outlines + _MIRROR_WEIGHT * mirrored(outlines)


def _even_weights(labels: np.ndarray) -> np.ndarray:
    """Sample weights with the mean 1 that give every person the same total."""
    counts = np.bincount(labels)
    return (counts.mean() / counts[labels]).astype(np.float32)


def _filters(rows: np.ndarray, labels: np.ndarray, shrinkage: float) -> np.ndarray:
    """Ridge regression to 1 for a person's own rows and 0 for the others': `(people, d)`."""
    weights = _even_weights(labels)
    roots = np.sqrt(weights)[:, None]
    rows = (rows - weights @ rows / len(rows)) * roots
    targets = np.eye(labels.max() + 1, dtype=np.float32)[labels] * roots
    ridge = shrinkage * float(np.einsum("ij,ij->i", rows, rows).mean()) + 1e-6
    return ridge_regression(rows, targets, ridge, solver="cholesky", check_input=False)
