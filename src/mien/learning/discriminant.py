"""Learning an `Embedding`: the directions in which samples vary most against what should not count.

What should not count is given as *contrasts*: a sparse matrix C, each of whose rows weighs the
samples with weights that sum to zero. The covariance to suppress is (CX)ᵀ(CX).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.linalg
from scipy import sparse
from threadpoolctl import threadpool_limits

from mien.learning.embedding import Embedding, Projection, reduce_blocks, unit
from mien.learning.metric import discriminant_axes, shrunk
from mien.storage.quantised import Quantised

_BLOCK_SHRINKAGE = 0.7  # tuned on LFW's View 1


class Blocks(NamedTuple):
    """A run of `number` blocks of `length` values each in a description, reduced to `kept` each."""

    number: int
    length: int
    kept: int


def pair_contrasts(pairs: np.ndarray, samples: int) -> sparse.csr_array:
    """The differences of `(n, 2)` pairs of samples."""
    weights = np.tile([1, -1], len(pairs)) / np.sqrt(2 * len(pairs))
    places = np.repeat(np.arange(len(pairs)), 2), pairs.ravel()
    return sparse.csr_array((weights, places), (len(pairs), samples), np.float32)


def class_contrasts(labels: Any, most: int = 6) -> sparse.csr_array:
    """The scatter within classes, as Helmert's contrasts. A class of more than `most` samples
    counts as the geometric mean of that and its size, so that a few cannot drown the rest."""
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    ordered = np.argsort(classes, kind="stable")
    blocks = [scipy.linalg.helmert(size) * min(1, most / size) ** 0.25 for size in sizes]
    contrasts = sparse.block_diag([*map(sparse.coo_array, blocks)], "csr")[:, np.argsort(ordered)]
    contrasts.eliminate_zeros()
    return (contrasts / np.linalg.norm(contrasts.data)).astype(np.float32)


def mean_contrasts(labels: Any) -> sparse.csr_array:
    """The scatter of the classes' means about their own mean."""
    members = np.unique(labels)[:, None] == np.asarray(labels)
    means = members / members.sum(axis=1, keepdims=True)
    return sparse.csr_array((means - means.mean(axis=0)) / np.sqrt(len(means)), dtype=np.float32)


@dataclass(frozen=True)
class Subspace:
    """Descriptions after their blocks' projections, in the principal subspace of all of them."""

    blocks: tuple[Projection, ...]
    mean: np.ndarray
    basis: np.ndarray  # (reduced values, size), orthonormal
    points: np.ndarray  # (samples, size), centred
    within: sparse.csr_array

    @classmethod
    def of(
        cls, descriptions: np.ndarray, within: sparse.csr_array, blocks: Sequence[Blocks], size: int
    ) -> Self:
        """Each block is projected as in `embedding`, by itself."""

        def fitted(columns: slice) -> tuple[np.ndarray, np.ndarray]:
            block = descriptions[:, columns].astype(np.float32)
            mean = block.mean(axis=0)
            return _axes(block - mean, within, _BLOCK_SHRINKAGE), mean

        stacks, start = [], 0
        # NumPy's and SciPy's BLAS threads would wait for each other on these small matrices.
        with threadpool_limits(1):
            for number, length, kept in blocks:
                firsts = range(start, start + number * length, length)
                axes, means = zip(*(fitted(slice(n, n + length)) for n in firsts), strict=True)
                stacks.append(Projection.about(np.array(axes)[:, :kept], np.array(means)))
                start += number * length
        reduced = reduce_blocks(stacks, descriptions)
        mean = reduced.mean(axis=0)
        reduced -= mean
        basis = _principal_subspace(reduced, size)
        return cls(tuple(stacks), mean, basis, reduced @ basis, within)

    def projection(self, axes: np.ndarray) -> Projection:
        """The map from reduced descriptions to their coordinates along the subspace's `axes`."""
        return Projection.about(axes.astype(np.float32) @ self.basis.T, self.mean)

    def embedding(
        self,
        dimensions: int,
        shrinkage: float,
        cohort: np.ndarray | slice = slice(None),
        nuisance: sparse.csr_array | None = None,
    ) -> Embedding:
        """Solve T w = g (S + λI + N) w, and keep the largest g.

        T is the total covariance, S that of the contrasts `within`, and N that of `nuisance`. λ is
        `shrinkage` times S's mean eigenvalue. `cohort` picks the samples that form the cohort.
        """
        axes = _axes(self.points, self.within, shrinkage, nuisance)
        axes = axes[: min(dimensions, len(self.points) - 1)]
        members = Quantised.of(unit(self.points[cohort] @ axes.T))
        return Embedding(self.blocks, self.projection(axes), members)


def _axes(
    centred: np.ndarray,
    within: sparse.csr_array,
    shrinkage: float,
    nuisance: sparse.csr_array | None = None,
) -> np.ndarray:
    def scatter(rows: np.ndarray) -> np.ndarray:
        return rows.T @ rows

    together = shrunk(scatter(within @ centred), shrinkage)
    if nuisance is not None:
        together += scatter(nuisance @ centred)
    return discriminant_axes(scatter(centred) / len(centred), together)[1].astype(np.float32)


def _principal_subspace(centred: np.ndarray, size: int) -> np.ndarray:
    """Orthonormal columns that span nearly what PCA's would, by one power step from a sample of
    the rows. The discriminant needs only the span, not the principal axes themselves."""
    if centred.shape[1] <= size:
        return np.eye(centred.shape[1], dtype=np.float32)
    rows = centred[np.random.default_rng(0).permutation(len(centred))[:size]].T
    if len(centred) > size:
        rows = centred.T @ (centred @ rows)
    return scipy.linalg.qr(rows, mode="economic", overwrite_a=True, check_finite=False)[0]
