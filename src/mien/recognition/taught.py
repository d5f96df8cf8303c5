"""The metric that is taught by a network, as it is applied to a face's description."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mien.learning.embedding import (
    Cohort,
    Projection,
    numbered_arrays,
    numbered_from,
    reduce_blocks,
)
from mien.learning.perceptron import Perceptron
from mien.recognition.embedder import Encoding
from mien.recognition.encoder import CaptureMap

_WHOLE = 28  # a reduced value's usual size in eight bits


@dataclass(frozen=True)
class PatchReduction:
    """Projects each patch to a few values of like size, and puts neighbours side by side.

    Attributes
    ----------
    blocks : a stack of projections for each of the descriptor's parts
    order : the values, by the region of the face that they come from
    """

    blocks: tuple[Projection, ...]
    order: np.ndarray

    @cached_property
    def patches(self) -> np.ndarray:
        """For each value, the number of its patch."""
        return value_owners(self.blocks)[self.order]

    @cached_property
    def _gains(self) -> np.ndarray:
        sizes = np.bincount(value_owners(self.blocks))
        return (_WHOLE * np.sqrt(sizes[self.patches])).astype(np.float32)

    def apply(self, descriptions: np.ndarray) -> np.ndarray:
        """Floats that fit eight bits, in which training keeps them."""
        values = reduce_blocks(self.blocks, descriptions).take(self.order, axis=-1) * self._gains
        return values.clip(-127, 127)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return numbered_arrays("blocks", self.blocks) | {"order": self.order.astype(np.int32)}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(numbered_from(arrays, "blocks"), arrays["order"].astype(np.intp))


def value_owners(blocks: Sequence[Projection]) -> np.ndarray:
    """For each value that `reduce_blocks` gives, the number of its patch."""
    sizes = [len(offset) for stack in blocks for offset in stack.offset]
    return np.repeat(np.arange(len(sizes)), sizes)


@dataclass(frozen=True)
class TaughtEncoder:
    reduction: PatchReduction
    perceptron: Perceptron
    cohort: Cohort
    capture: CaptureMap

    def apply(self, descriptions: np.ndarray, conditions: np.ndarray) -> Encoding:
        """For one face, or for a row of them."""
        reduced = self.reduction.apply(descriptions)
        vectors = self.perceptron.apply(reduced)
        return Encoding(
            vectors, self.cohort.levels(vectors), self.capture.apply(reduced, conditions)
        )

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = self.reduction.to_arrays() | numbered_arrays("layers", self.perceptron.layers)
        return arrays | self.cohort.to_arrays() | self.capture.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        return cls(
            PatchReduction.from_arrays(arrays),
            Perceptron(numbered_from(arrays, "layers")),
            Cohort.from_arrays(arrays),
            CaptureMap.from_arrays(arrays),
        )
