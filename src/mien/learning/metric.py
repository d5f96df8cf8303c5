"""Metrics learned from pairs that are labelled the same or different."""

from typing import Any, Self

import numpy as np
import scipy.linalg
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils.validation import check_array, check_is_fitted


def best_threshold(scores: np.ndarray, same: np.ndarray) -> float:
    """The threshold at which `scores >= threshold` is right most often."""
    values, rank = np.unique(scores, return_inverse=True)
    # Raising the threshold past a value wins its false pairs and loses its true ones.
    gain = np.concatenate([[0], np.cumsum(np.bincount(rank, np.where(same, -1, 1)))])
    cuts = np.concatenate([[values[0] - 1], (values[:-1] + values[1:]) / 2, [values[-1] + 1]])
    best = np.flatnonzero(gain == gain.max())
    return float(cuts[best[len(best) // 2]])


def shrunk(covariance: np.ndarray, shrinkage: float) -> np.ndarray:
    """`covariance` plus a share of its mean eigenvalue on the diagonal."""
    size = len(covariance)
    mean = np.trace(covariance) / size
    return covariance + (shrinkage * mean + 1e-12 * (mean or 1.0)) * np.eye(size)


def discriminant_axes(apart: np.ndarray, together: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The g, largest first, and the rows w of `apart` w = g `together` w with wᵀ`together`w = 1."""
    gains, axes = scipy.linalg.eigh(apart.astype(np.float64), together.astype(np.float64))
    return gains[::-1], axes.T[::-1]


def check_pairs(pairs: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
    """`pairs` as an array, and whether each is labelled the same. Both kinds must occur."""
    pairs, y = np.asarray(pairs), np.asarray(y)
    if pairs.ndim < 3 or pairs.shape[1] != 2 or y.shape != pairs.shape[:1]:
        raise ValueError(f"expected pairs (n, 2, d) and y (n,), not {pairs.shape} and {y.shape}")
    if set(y.tolist()) != {-1, 1}:
        raise ValueError("y must be +1 for same and -1 for different pairs, and hold both")
    return pairs, y == 1


class PairClassifier(ClassifierMixin, BaseEstimator):
    """Decides pairs by `pair_score` and the `threshold_` that was most accurate in training."""

    threshold_: float

    def pair_score(self, pairs: Any) -> np.ndarray:
        """For each pair a number, higher for more alike."""
        raise NotImplementedError

    def decision_function(self, pairs: Any) -> np.ndarray:
        return self.pair_score(pairs) - self.threshold_

    def predict(self, pairs: Any) -> np.ndarray:
        """+1 for the same, -1 for different."""
        return np.where(self.decision_function(pairs) >= 0, 1, -1)

    def score(self, pairs: Any, y: Any) -> float:
        """The area under the ROC curve, as in metric-learn."""
        return float(roc_auc_score(y, self.pair_score(pairs)))

    def _fit_threshold(self, scores: np.ndarray, same: np.ndarray) -> Self:
        self.classes_ = np.array([-1, 1])
        self.threshold_ = best_threshold(scores, same)
        return self


class _PairMetric(TransformerMixin, PairClassifier):
    """A linear map from S and D, the covariances of same and of different pairs' differences."""

    def __init__(self, n_components: int | None = None, shrinkage: float = 0.1) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage

    def _map(self, same: np.ndarray, different: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, pairs: Any, y: Any) -> Self:
        """Learn from `pairs` `(n, 2, d)`, with `y` +1 for the same and -1 for different."""
        pairs, same = check_pairs(pairs, y)
        pairs = check_array(pairs, allow_nd=True, dtype=np.float64)
        differences = check_array(pairs[:, 0] - pairs[:, 1])
        covariances = [d.T @ d / len(d) for d in (differences[same], differences[~same])]
        self.n_features_in_ = differences.shape[1]
        self.components_ = self._map(*covariances)[: self.n_components]
        return self._fit_threshold(self.pair_score(pairs), same)

    def transform(self, X: Any) -> np.ndarray:
        """Map `(n, d)` points to where the learned distance is Euclidean."""
        check_is_fitted(self, "components_")
        return check_array(X) @ self.components_.T

    def pair_distance(self, pairs: Any) -> np.ndarray:
        pairs = np.asarray(pairs, np.float64)
        return np.linalg.norm(self.transform(pairs[:, 0] - pairs[:, 1]), axis=1)

    def pair_score(self, pairs: Any) -> np.ndarray:
        return -self.pair_distance(pairs)

    def get_mahalanobis_matrix(self) -> np.ndarray:
        check_is_fitted(self)
        return self.components_.T @ self.components_


class KISSME(_PairMetric):
    """The metric M = S⁻¹ − D⁻¹ of Köstinger et al. (2012), with its negative part clipped.

    S and D are the covariances of the differences of same and of different pairs. With
    D w = g S w and wᵀSw = 1, M = Σ (1 − 1/g) wwᵀ. Terms with g < 1 are dropped; clipping in this
    basis, rather than in M's own eigenvectors, does not depend on the features' units.

    Parameters
    ----------
    n_components : keep only the directions with the largest g
    shrinkage : the share of its mean eigenvalue that is added to S's and to D's diagonal

    Attributes
    ----------
    components_ : (k, d), with M = `components_.T @ components_`
    """

    def _map(self, same: np.ndarray, different: np.ndarray) -> np.ndarray:
        gains, axes = discriminant_axes(*(shrunk(c, self.shrinkage) for c in (different, same)))
        return axes * np.sqrt(1 - 1 / np.maximum(gains, 1))[:, None]


class L2MetricLearning(_PairMetric):
    """The map that makes different pairs' squared distances large and same pairs' small.

    Our reading of the thesis's L2-norm metric learning: the eigenvectors of D w = g (S + λI) w
    with the largest g, scaled so that wᵀ(S + λI)w = 1. S and D are as in `KISSME`.

    Parameters
    ----------
    n_components : how many directions to keep; by default all
    shrinkage : λ, as a share of S's mean eigenvalue

    Attributes
    ----------
    components_ : (k, d)
    """

    def _map(self, same: np.ndarray, different: np.ndarray) -> np.ndarray:
        return discriminant_axes(different, shrunk(same, self.shrinkage))[1]
