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

    @classmethod
    def of(cls, matrix: np.ndarray, bias: np.ndarray) -> Self:
        """The map x → `matrix` x + `bias`."""
        return cls(Quantised.of(matrix), -bias.astype(np.float32))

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
class Cohort:
    """Some vectors are close to everything. A vector's *level* is its mean cosine with the
    `nearest` of these `members`, which are training samples, and `similarity` discounts it."""

    members: Quantised
    nearest: int

    @classmethod
    def of(cls, members: Quantised, share: float) -> Self:
        """The level is set by this share of the members, and by ten at least."""
        count = len(members.values)
        return cls(members, max(round(share * count), min(10, count)))

    def levels(self, vectors: np.ndarray) -> np.ndarray:
        """Of one unit vector, or of each in a row of them."""
        cosines = self.members.apply(vectors)
        return np.partition(cosines, -self.nearest)[..., -self.nearest :].mean(axis=-1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.members.to_arrays("cohort") | {"cohort/nearest": np.array([self.nearest])}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(Quantised.from_arrays(arrays, "cohort"), int(arrays["cohort/nearest"][0]))


def numbered_arrays(name: str, projections: Sequence[Projection]) -> dict[str, np.ndarray]:
    named = (one.to_arrays(f"{name}/{index}") for index, one in enumerate(projections))
    return {key: array for arrays in named for key, array in arrays.items()}


def numbered_from(arrays: dict[str, np.ndarray], name: str) -> tuple[Projection, ...]:
    """The projections that `numbered_arrays` stored."""
    count = len({key.split("/")[1] for key in arrays if key.startswith(f"{name}/")})
    return tuple(Projection.from_arrays(arrays, f"{name}/{index}") for index in range(count))


@dataclass(frozen=True)
class Embedding:
    """Projects a description's blocks one by one, then all of them together. `cohort` holds the
    members of a `Cohort`."""

    blocks: tuple[Projection, ...]
    joint: Projection
    cohort: Quantised

    def apply(self, descriptions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The unit vector and the level of one description, or of each in a row of them."""
        return self.finish(reduce_blocks(self.blocks, descriptions))

    def finish(self, reduced: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`apply`, for what `reduce_blocks` gives."""
        vectors = unit(self.joint.apply(reduced))
        return vectors, Cohort.of(self.cohort, _NEAREST).levels(vectors)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = self.joint.to_arrays("joint") | self.cohort.to_arrays("cohort")
        return arrays | numbered_arrays("blocks", self.blocks)

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        joint = Projection.from_arrays(arrays, "joint")
        cohort = Quantised.from_arrays(arrays, "cohort")
        return cls(numbered_from(arrays, "blocks"), joint, cohort)


def similarity(cosine: np.ndarray, level: np.ndarray, other_level: np.ndarray) -> np.ndarray:
    """How much closer two vectors are than each is to its nearest strangers."""
    return cosine - (level + other_level) / 2
