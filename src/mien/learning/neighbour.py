"""The nearest-neighbour rule."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import pairwise_distances
from sklearn.utils.validation import check_is_fitted, validate_data

from mien.errors import MienError
from mien.learning.classifier import ScoringClassifier, encode_classes

METRICS = ("l1", "l2", "cosine")


class NearestNeighbour(ScoringClassifier):
    """Ranks the classes by the distance to their nearest sample.

    Parameters
    ----------
    metric
        "l1", "l2" or "cosine". Angles are taken about the training samples' mean.
    """

    def __init__(self, metric: str = "cosine") -> None:
        self.metric = metric

    def fit(self, X: Any, y: Any) -> Self:
        if self.metric not in METRICS:
            raise MienError(f"metric must be one of {', '.join(METRICS)}, not {self.metric!r}")
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        self.classes_, labels = encode_classes(y)
        order = np.argsort(labels)
        self.mean_ = X.mean(axis=0)
        self.samples_ = X[order] - self.mean_
        self.starts_ = np.searchsorted(labels[order], np.arange(len(self.classes_)))
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float64, np.float32], reset=False)
        distances = pairwise_distances(X - self.mean_, self.samples_, self.metric)
        return -np.minimum.reduceat(distances, self.starts_, axis=1)
