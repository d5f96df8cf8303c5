"""The pair matcher as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, check_is_fitted

from mien.features import ZernikeHistograms
from mien.learning.discriminant import Blocks, Subspace, pair_contrasts
from mien.learning.embedding import similarity
from mien.learning.logistic import log_odds
from mien.learning.metric import PairClassifier, check_pairs

COHORT = 3600  # faces that a trained matcher keeps to compare others with
_HELD_OUT = 6  # every sixth pair of each kind sets the threshold


def _reductions(blocks: Sequence[tuple[int, int]]) -> list[Blocks]:
    """How many values to keep of each patch. Tuned on LFW's View 1."""
    return [
        Blocks(number, length, min(length, round(38 + length / 7))) for number, length in blocks
    ]


class PairMatcher(PairClassifier):
    """Decides whether two descriptions, or two aligned grey crops, show one person.

    Each patch's values, and then all together, are projected on the directions in which faces
    vary most against the differences within true pairs. A pair's score is its cosine, less what
    either face scores against its nearest training faces. Crops are first described by one layer
    of `ZernikeHistograms`.

    Parameters
    ----------
    blocks : (number of patches, values for each) for each part of a description, such as
        `PatchDescriptor.blocks`; by default it has no patches
    subspace : the number of principal directions in which the metric is learned
    n_components : the number of values that `transform` gives
    shrinkage : the share of its mean eigenvalue that is added to the true pairs' covariance

    Attributes
    ----------
    embedding_ : the learned `Embedding`
    threshold_ : where true and false are equally likely, by pairs that were left out of a first fit
    """

    def __init__(
        self,
        blocks: Sequence[tuple[int, int]] = (),
        subspace: int = 1300,
        n_components: int = 500,
        shrinkage: float = 0.4,
    ) -> None:
        self.blocks = blocks
        self.subspace = subspace
        self.n_components = n_components
        self.shrinkage = shrinkage

    def fit(self, pairs: Any, y: Any) -> Self:
        """Learn from `pairs` `(n, 2, d)` or `(n, 2, height, width)`, with `y` +1 or -1."""
        pairs, same = check_pairs(pairs, y)
        if min(same.sum(), (~same).sum()) < 2:
            raise ValueError("at least two same and two different pairs are needed")
        samples, index = _described(pairs), np.arange(2 * len(pairs)).reshape(-1, 2)
        held = np.where(same, np.cumsum(same), np.cumsum(~same)) % _HELD_OUT == 1
        first = samples[np.repeat(~held, 2)]
        self.fit_metric(first, pair_contrasts(index[: len(first) // 2][same[~held]], len(first)))
        self.fit_threshold(self.index_score(samples, index[held]), same[held])
        return self.fit_metric(samples, pair_contrasts(index[same], len(samples)))

    def fit_metric(
        self, X: np.ndarray, within: sparse.csr_array, cohort: np.ndarray | slice = slice(None)
    ) -> Self:
        """Learn the embedding alone, from `(n, d)` descriptions and contrasts within people."""
        self.embedding_ = self.reduce(X, within).embedding(
            self.n_components, self.shrinkage, cohort
        )
        return self

    def reduce(self, X: np.ndarray, within: sparse.csr_array) -> Subspace:
        """The first half of `fit_metric`."""
        covered = sum(number * length for number, length in self.blocks)
        if self.blocks and covered != X.shape[1]:
            raise ValueError(f"the blocks hold {covered} values, and a description {X.shape[1]}")
        return Subspace.of(X, within, _reductions(self.blocks), self.subspace)

    def fit_threshold(self, scores: np.ndarray, same: np.ndarray) -> Self:
        """Set the threshold by the scores of pairs that the metric has not seen."""
        spread = scores.std() or 1.0
        weights, bias = log_odds(scores[:, None] / spread, same, penalty=0.01)
        self.classes_ = np.array([-1, 1])
        self.threshold_ = float(-bias * spread / weights[0]) if weights[0] else float(scores[0])
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Unit vectors for `(n, d)` descriptions or `(n, height, width)` crops."""
        check_is_fitted(self, "embedding_")
        return self.embedding_.apply(_described(np.asarray(X)[:, None]))[0]

    def pair_score(self, pairs: Any) -> np.ndarray:
        pairs = np.asarray(pairs)
        if pairs.ndim < 3 or pairs.shape[1] != 2:
            raise ValueError(f"expected pairs (n, 2, d), not {pairs.shape}")
        return self.index_score(_described(pairs), np.arange(2 * len(pairs)).reshape(-1, 2))

    def index_score(self, X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The scores of `(n, 2)` pairs of rows of `X`."""
        check_is_fitted(self, "embedding_")
        rows, places = np.unique(pairs, return_inverse=True)
        vectors, levels = self.embedding_.apply(X[rows])
        a, b = places.reshape(-1, 2).T
        return similarity(np.einsum("ij,ij->i", vectors[a], vectors[b]), levels[a], levels[b])


def _described(pairs: np.ndarray) -> np.ndarray:
    samples = pairs.reshape(-1, *pairs.shape[2:])
    if samples.ndim == 3:
        return ZernikeHistograms(layers=1).transform(samples)
    return check_array(samples, dtype=[np.float32, np.float16])
