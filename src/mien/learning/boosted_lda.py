"""Boosted linear discriminant analysis (Lu, Plataniotis, Venetsanopoulos and Li 2006)."""

from typing import Any, Self

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from mien.errors import MienError
from mien.learning.classifier import ScoringClassifier, class_means, encode_classes
from mien.learning.metric import discriminant_axes, shrunk
from mien.learning.pca import PCA


class BoostedLDA(ScoringClassifier):
    """AdaBoost.M2 over direct LDA.

    Each round fits a direct LDA to the hardest samples of each class. Its between-class scatter
    stresses the pairs of classes that are still confused, and its within-class scatter the samples
    that are. Its vote for a class runs from 1 at the nearest class centre to 0 at the farthest.

    Parameters
    ----------
    rounds
        How many learners to fit.
    share
        The share of a class's samples that a round sees: at least one, and never all of several.
    n_components
        At most this many discriminants a round.
    shrinkage
        The share of its mean eigenvalue that is added to the within-class scatter's diagonal.
    random_state
        Seeds the first round's choice of samples, when all are equally hard.

    Attributes
    ----------
    learners_ : for each round, its axes in the samples' span and its class centres along them
    weights_ : (rounds,), log(1/β) of each round, as shares
    """

    def __init__(
        self,
        rounds: int = 40,
        share: float = 0.6,
        n_components: int = 100,
        shrinkage: float = 1.0,
        random_state: int | None = 0,
    ) -> None:
        self.rounds = rounds
        self.share = share
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        if min(self.rounds, self.n_components) < 1 or not 0 < self.share <= 1:
            raise MienError("expected rounds and n_components of at least 1, and a share in (0, 1]")
        X, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        self.classes_, labels = encode_classes(y)
        self.span_ = PCA().fit(X)
        X = self.span_.transform(X).astype(np.float64)
        own = np.eye(len(self.classes_))[labels]
        ties = check_random_state(self.random_state).permutation(len(X))

        mislabel = 1 - own  # the weight of taking sample i for class j
        self.learners_, weights = [], []
        for _ in range(self.rounds):
            mislabel /= mislabel.sum()
            hardness = mislabel.sum(axis=1)
            chosen = self._choose(labels, np.lexsort((ties, -hardness.astype(np.float32))))
            confusion = own.T @ mislabel  # the weight of taking class i for class j
            learner = self._direct_lda(X[chosen], labels[chosen], hardness[chosen], confusion)
            votes = _votes(X, *learner)
            lead = (votes * own).sum(axis=1, keepdims=True) - votes
            loss = np.clip((mislabel * (1 - lead)).sum() / 2, 1e-6, 0.5 - 1e-6)
            beta = loss / (1 - loss)
            mislabel *= beta ** ((1 + lead) / 2)
            self.learners_.append(learner)
            weights.append(-np.log(beta))
        self.weights_ = np.array(weights) / sum(weights)
        return self

    def class_scores(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = self.span_.transform(validate_data(self, X, reset=False))
        scores = np.zeros((len(X), len(self.classes_)))
        for weight, learner in zip(self.weights_, self.learners_, strict=True):
            scores += weight * _votes(X, *learner)
        return scores

    def _choose(self, labels: np.ndarray, hardest_first: np.ndarray) -> np.ndarray:
        chosen = []
        for label in range(len(self.classes_)):
            members = hardest_first[labels[hardest_first] == label]
            count = min(round(self.share * len(members)), len(members) - 1)
            chosen.append(members[: max(count, 1)])
        return np.concatenate(chosen)

    def _direct_lda(
        self, X: np.ndarray, labels: np.ndarray, hardness: np.ndarray, confusion: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Keep to the range of the between-class scatter; there, minimise the within-class one."""
        means, pull = class_means(X, labels), np.sqrt(confusion + confusion.T)
        apart = pull.sum(axis=1, keepdims=True) * means - pull @ means
        basis = np.linalg.svd(apart, full_matrices=False)[2][: len(means) - 1]
        apart = apart @ basis.T
        within = (X - means[labels]) @ basis.T * np.sqrt(hardness)[:, None]
        _, axes = discriminant_axes(apart.T @ apart, shrunk(within.T @ within, self.shrinkage))
        axes = axes[: self.n_components] @ basis
        return axes, means @ axes.T


def _votes(X: np.ndarray, axes: np.ndarray, centres: np.ndarray) -> np.ndarray:
    distances = euclidean_distances(X @ axes.T, centres)
    spread = np.maximum(np.ptp(distances, axis=1, keepdims=True), 1e-300)
    return (distances.max(axis=1, keepdims=True) - distances) / spread
