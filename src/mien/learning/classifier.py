"""Classifiers that give every class a score, so that the classes can be ranked."""

from typing import Any

import numpy as np
from scipy.special import log_softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target

from mien.errors import MienError


def encode_classes(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each sample's place among them."""
    if (kind := type_of_target(y, "y", raise_unknown=True)) not in ("binary", "multiclass"):
        raise MienError(f"Unknown label type: expected names or whole numbers, not {kind} values")
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise MienError("expected at least two classes (people), but got only one class")
    return classes, labels


def class_means(X: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.stack([X[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


class ScoringClassifier(ClassifierMixin, BaseEstimator):
    """Predicts the class with the highest of `class_scores`."""

    classes_: np.ndarray

    def class_scores(self, X: Any) -> np.ndarray:
        """`(n, classes)`, higher for more likely."""
        raise NotImplementedError

    def decision_function(self, X: Any) -> np.ndarray:
        """`class_scores`, or for two classes the second's lead, as scikit-learn wants it."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: Any) -> np.ndarray:
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]


class PosteriorClassifier(ScoringClassifier):
    """Its scores are the logarithms of the classes' posteriors, but for a constant."""

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return log_softmax(self.class_scores(X).astype(np.float64), axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        return np.exp(self.predict_log_proba(X))
