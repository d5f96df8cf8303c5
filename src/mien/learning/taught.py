"""A metric that is taught: a map from descriptions to the vectors that a teacher gave them."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import scipy.linalg
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_consistent_length, gen_batches
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from mien.batch import ALL_CORES, Batch
from mien.errors import MienError, needing
from mien.learning.embedding import Projection, unit
from mien.learning.metric import discriminant_axes, shrunk
from mien.learning.perceptron import Perceptron

_CHUNK = 4096  # rows that are turned into floats at once
_TYPES = [np.float32, np.float16, np.int8]


class TaughtMetric(TransformerMixin, BaseEstimator):
    """Maps descriptions to unit vectors that point where a teacher's do, so that their cosines
    compare as the teacher's. It needs no labels, and the teacher only while it learns.

    The linear form is ridge regression, and suits a few thousand samples. The network, a
    `Perceptron`, is trained on the cosine by AdamW, and needs PyTorch (the extra `train`) to be
    fitted but not to be used. `X` may be int8 and lie on the disk: it is read a batch at a time.

    Parameters
    ----------
    form : "linear" or "network"
    shrinkage : the linear form's ridge, as a share of the mean eigenvalue of X's covariance
    regions : the network's first layer maps so many equal runs of columns, each by itself
    width, depth : of the network's trunk: its values, and its residual blocks
    steps : of 512 samples each
    dropout : the share of the `groups` that each sample loses in training
    groups : for each column, the number of its group; by default each is its own

    Attributes
    ----------
    perceptron_ : the learned map
    """

    def __init__(
        self,
        form: str = "linear",
        shrinkage: float = 0.25,
        regions: int = 1,
        width: int = 384,
        depth: int = 2,
        steps: int = 2000,
        dropout: float = 0.1,
        groups: Sequence[int] | np.ndarray | None = None,
        random_state: int = 0,
    ) -> None:
        self.form = form
        self.shrinkage = shrinkage
        self.regions = regions
        self.width = width
        self.depth = depth
        self.steps = steps
        self.dropout = dropout
        self.groups = groups
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        checkpoint: str | os.PathLike[str] | None = None,
        batch: Batch = ALL_CORES,
    ) -> Self:
        """Learn from descriptions `(n, d)` and the teacher's vectors `(n, k)`.

        The network saves its state in the file `checkpoint` as it goes, and starts from there.
        """
        if self.form not in ("linear", "network"):
            raise MienError(f"form must be 'linear' or 'network', not {self.form!r}")
        if y is None:
            raise MienError("TaughtMetric requires y to be passed, but the target y is None")
        X = validate_data(self, X, dtype=_TYPES)
        targets = check_array(y, dtype=np.float32, ensure_2d=False)
        targets = unit(targets.reshape(len(targets), -1))
        check_consistent_length(X, targets)
        if self.form == "linear":
            self.perceptron_ = Perceptron((ridge_map(X, targets, self.shrinkage),))
            return self
        if X.shape[1] % self.regions:
            raise MienError(f"{X.shape[1]} columns cannot be cut into {self.regions} equal regions")
        with needing("train"):
            from mien.learning.backpropagation import trained_network

        self.perceptron_ = trained_network(X, targets, self.get_params(), checkpoint, batch)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=_TYPES, reset=False)
        chunks = (X[rows].astype(np.float32) for rows in gen_batches(len(X), _CHUNK))
        return np.concatenate([self.perceptron_.apply(chunk) for chunk in chunks])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def ridge_map(X: np.ndarray, y: np.ndarray, shrinkage: float) -> Projection:
    """Ridge regression from sums over chunks, so that X is never copied whole."""
    mean = X.mean(axis=0, dtype=np.float64).astype(np.float32)
    scatter, cross = np.zeros((X.shape[1],) * 2, np.float32), np.zeros((X.shape[1], y.shape[1]))
    for rows in gen_batches(len(X), _CHUNK):
        centred = X[rows] - mean
        scatter += centred.T @ centred
        cross += centred.T @ y[rows]
    scatter[np.diag_indices_from(scatter)] += shrinkage * scatter.diagonal().mean() + 1e-9
    matrix = scipy.linalg.solve(scatter, cross.astype(np.float32), assume_a="pos", overwrite_a=True)
    centring = Projection.about(matrix.T, mean)
    return Projection(centring.weights, centring.offset - y.mean(axis=0, dtype=np.float32))


def telling_axes(centred: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The directions of `centred` data that tell most of `y`, best first, at like variances.

    This is canonical correlation with a ridge. A share of the data's own covariance ranks the
    directions that tell nothing linearly, but may to a network. The shares were chosen on CFP.
    """
    covariance, cross = centred.T @ centred, centred.T @ y
    told = cross @ cross.T
    wanted = told / (np.trace(told) or 1) + 0.15 * covariance / (np.trace(covariance) or 1)
    return discriminant_axes(wanted, shrunk(covariance, 0.3))[1]
