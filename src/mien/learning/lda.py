"""Linear discriminant analysis for few samples of many dimensions, and the posterior it implies."""

from typing import Any, Self

import numpy as np
import scipy.linalg
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import euclidean_distances
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mien.errors import MienError
from mien.learning.classifier import PosteriorClassifier, class_means, encode_classes


class LDA(TransformerMixin, BaseEstimator):
    """The directions that part the classes' means, scaled so that wᵀ(S + λI)w = 1.

    S is the covariance within the classes. With one sample a class S is 0, and the directions are
    the principal components, all with one scale.

    Parameters
    ----------
    shrinkage
        λ, as a share of the mean of those eigenvalues of S that the samples can measure.

    Attributes
    ----------
    mean_ : (d,)
    components_ : (k, d), the most telling first; k is less than the number of classes
    centres_ : (classes, k), the classes' means, transformed
    """

    def __init__(self, shrinkage: float = 0.1) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any) -> Self:
        if not self.shrinkage > 0:
            raise MienError(f"shrinkage must be positive, not {self.shrinkage}")
        X, y = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = encode_classes(y)
        means = class_means(X, labels)
        self.mean_ = means.mean(axis=0)
        freedom = len(X) - len(means)
        within, means = (X - means[labels]) / np.sqrt(max(freedom, 1)), means - self.mean_

        typical = (within**2).sum() / min(max(freedom, 1), X.shape[1])
        between = (means**2).mean()
        ridge = self.shrinkage * (typical if typical > 1e-12 * between else between or 1.0)
        solved = _solve(within, ridge, means)
        gains, mixes = scipy.linalg.eigh(solved @ means.T)
        kept = np.flatnonzero(gains > 1e-10 * gains[-1])[::-1]
        if not len(kept):
            raise MienError("all classes have the same mean, so nothing tells them apart")
        self.components_ = (mixes[:, kept] / np.sqrt(gains[kept])).T @ solved
        self.centres_ = means @ self.components_.T
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return X @ self.components_.T - self.mean_ @ self.components_.T

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _solve(rows: np.ndarray, ridge: float, right: np.ndarray) -> np.ndarray:
    """`right` (rowsᵀrows + ridge I)⁻¹, by Woodbury's identity where that is the smaller problem."""
    identity = np.eye(min(rows.shape))
    if len(rows) >= rows.shape[1]:
        return np.linalg.solve(rows.T @ rows + ridge * identity, right.T).T
    mixes = np.linalg.solve(rows @ rows.T + ridge * identity, rows @ right.T)
    return (right - mixes.T @ rows) / ridge


class ProbabilisticClassifier(PosteriorClassifier):
    """The posterior of equally likely Gaussian classes that share the covariance S + λI.

    Our reading of the probabilistic metric of El Aroussi et al. (2011). The directions that `LDA`
    drops are the same for all classes, so the posterior is computed in those that it keeps.

    Parameters
    ----------
    shrinkage : as in `LDA`
    """

    def __init__(self, shrinkage: float = 0.1) -> None:
        self.shrinkage = shrinkage

    def fit(self, X: Any, y: Any) -> Self:
        self.lda_ = LDA(self.shrinkage).fit(*validate_data(self, X, y))
        self.classes_ = self.lda_.classes_
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        points = self.lda_.transform(validate_data(self, X, reset=False))
        return -euclidean_distances(points, self.lda_.centres_, squared=True) / 2
