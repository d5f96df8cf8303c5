"""Shortlisting among very many faces, by the dot products of their vectors in eight bits."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from mien.matching.calibration import Calibration
from mien.matching.scores import TemplateArrays
from mien.storage.quantised import Quantised

_NEAREST = 2_000  # faces kept by their dot product


class Sketches(NamedTuple):
    """Templates in a quarter of the memory, each with the id of its photo."""

    ids: np.ndarray
    values: np.ndarray  # int8: the vectors, padded
    scale: np.ndarray
    levels: np.ndarray
    captures: np.ndarray

    @classmethod
    def of(cls, ids: np.ndarray, faces: TemplateArrays) -> Self:
        vectors = Quantised.of(_padded(faces.vectors))
        return cls(ids, vectors.values, vectors.scale, faces.levels, faces.captures)

    @property
    def vectors(self) -> Quantised:
        return Quantised(self.values, self.scale)


def shortlist(
    blocks: Sequence[Sketches], probe: TemplateArrays, calibration: Calibration
) -> list[int]:
    """The ids of the faces that are nearest to one `probe`, by their margins, best first."""
    vector = _padded(probe.vectors)[0]
    products = [block.vectors.apply(vector) for block in blocks]
    every = np.concatenate(products)
    kept = min(_NEAREST, len(every))
    every.partition(-kept)
    parts = []
    for block, some in zip(blocks, products, strict=True):
        rows = np.flatnonzero(some >= every[-kept])
        parts.append([array[rows] for array in block])
    near = Sketches(*map(np.concatenate, zip(*parts, strict=True)))

    vectors = near.vectors.matrix[:, : probe.vectors.shape[1]]
    unread = np.full((len(vectors), 2), np.nan, np.float32)
    faces = TemplateArrays(vectors, near.levels, near.captures, unread)
    scores, shifts = calibration.compare(probe, faces)
    return near.ids[np.argsort((shifts - scores)[0])].tolist()


def _padded(vectors: np.ndarray) -> np.ndarray:
    """With zeros up to a multiple of 64 values, which spares the products a slow last stretch."""
    return np.pad(vectors, ((0, 0), (0, -vectors.shape[1] % 64)))
