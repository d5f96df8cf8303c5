"""A learned map from long descriptions to short unit vectors. Training is in `discriminant`, so
that applying one needs no scikit-learn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from mien.storage.quantised import Quantised

# Of the cohort, the share that is most like a vector sets its level. Tuned on LFW's View 1.
_NEAREST = 0.04
_CHUNK = 1024


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scaled to length 1 along the last axis. Zero stays zero."""
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors)[..., None] + 1e-30)


@dataclass(frozen=True)
class Projection:
    """An affine map, or a stack of them."""

    weights: Quantised
    offset: np.ndarray

    @classmethod
    def about(cls, axes: np.ndarray, mean: np.ndarray) -> Self:
        """The map x → `axes` (x − `mean`)."""
        weights = Quantised.of(axes)
        return cls(weights, weights.apply(mean[None])[0].astype(np.float32))

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return self.weights.apply(vectors) - self.offset

    def to_arrays(self, name: str) -> dict[str, np.ndarray]:
        return self.weights.to_arrays(name) | {f"{name}/offset": self.offset}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], name: str) -> Self:
        return cls(Quantised.from_arrays(arrays, name), arrays[f"{name}/offset"])


def reduce_blocks(blocks: Sequence[Projection], descriptions: np.ndarray) -> np.ndarray:
    """Cut descriptions into their blocks, project each to a unit vector, and join those."""
    if descriptions.ndim == 2 and len(descriptions) > _CHUNK:  # keeps float32 copies small
        starts = range(0, len(descriptions), _CHUNK)
        return np.concatenate([reduce_blocks(blocks, descriptions[s : s + _CHUNK]) for s in starts])
    reduced, start, rows = [], 0, descriptions.shape[:-1]
    for stack in blocks:
        count, _, length = stack.weights.values.shape
        some = descriptions[..., start : start + count * length].astype(np.float32, copy=False)
        reduced.append(unit(stack.apply(some.reshape(*rows, count, length))).reshape(*rows, -1))
        start += count * length
    return np.concatenate(reduced, axis=-1) if blocks else descriptions.astype(np.float32)


@dataclass(frozen=True)
class Embedding:
    """Projects a description's blocks one by one, then all of them together.

    Some vectors are close to everything. A vector's *level* is its mean cosine with the nearest
    members of a `cohort` of training samples, and `similarity` discounts it.
    """

    blocks: tuple[Projection, ...]
    joint: Projection
    cohort: Quantised

    def apply(self, descriptions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unit vector and the level of one description, or of each in a row of them."""
        return self.finish(reduce_blocks(self.blocks, descriptions))

    def finish(self, reduced: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`apply`, for what `reduce_blocks` gives."""
        vectors = unit(self.joint.apply(reduced))
        cosines = self.cohort.apply(vectors)
        nearest = max(round(_NEAREST * cosines.shape[-1]), min(10, cosines.shape[-1]))
        return vectors, np.partition(cosines, -nearest)[..., -nearest:].mean(axis=-1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = self.joint.to_arrays("joint") | self.cohort.to_arrays("cohort")
        for index, stack in enumerate(self.blocks):
            arrays |= stack.to_arrays(f"blocks/{index}")
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        count = len({name.split("/")[1] for name in arrays if name.startswith("blocks/")})
        return cls(
            tuple(Projection.from_arrays(arrays, f"blocks/{index}") for index in range(count)),
            Projection.from_arrays(arrays, "joint"),
            Quantised.from_arrays(arrays, "cohort"),
        )


def similarity(cosine: np.ndarray, level: np.ndarray, other_level: np.ndarray) -> np.ndarray:
    """How much closer two vectors are than each is to its nearest strangers."""
    return cosine - (level + other_level) / 2
