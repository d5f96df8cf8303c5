"""Boxes that may hold a face, from boosted trees on gradient channels."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from mien.detection.windows import bands
from mien.images import Picture
from mien.images.boxes import Box, square
from mien.jit import kernel
from mien.learning.boosted_trees import BoostedTrees
from mien.storage import Record

MIN_FACE = 40  # pixels
STEPS = 3  # sizes in an octave; each serves faces within a sixth of an octave
_MIN_VOTES = 3  # on held-out faces of 300-W, loses 0.3% of them and two thirds of the clutter


class Proposal(NamedTuple):
    """A square that may hold a face, with its best window's score and the number of windows."""

    centre: complex
    size: float
    score: float
    votes: int

    @property
    def box(self) -> Box:
        return square(self.centre, self.size)


def face_sizes(picture: Picture) -> list[float]:
    """The sizes to scan for, largest first. A face may be a little larger than its picture, and
    in a thumbnail, smaller than `MIN_FACE`."""
    largest = math.floor(STEPS * math.log2(1.4 * min(picture.width, picture.height) / MIN_FACE))
    smallest = max(min(largest - 4, 0), -2)
    return [MIN_FACE * 2 ** (index / STEPS) for index in range(largest, smallest - 1, -1)]


@dataclass(frozen=True)
class Proposer:
    """Finds proposals. Some hold no face: the check on the fitted landmarks decides."""

    trees: BoostedTrees

    def proposals(self, picture: Picture, sizes: Iterable[float]) -> list[Proposal]:
        """Overlapping windows merged into proposals, the best first."""
        hits = []
        for size in sizes:
            for band in bands(picture, size):
                starts, scores = self.trees.survivors(band.values, band.starts, band.offsets)
                if len(starts):
                    hits.append((band.centres(starts), np.full(len(starts), size), scores))
        rows = _merged(*map(np.concatenate, zip(*hits, strict=True))).tolist() if hits else []
        return [Proposal(complex(x, y), size, score, int(n)) for x, y, size, score, n in rows]

    def to_record(self) -> Record:
        return Record({field.name: getattr(self.trees, field.name) for field in fields(self.trees)})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(BoostedTrees(*(record.arrays[field.name] for field in fields(BoostedTrees))))


@kernel
def _merged(centres: np.ndarray, sizes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The best window takes those near it. Their weighted mean is finer than the grid. Returns a
    row for each group with enough votes: x, y, size, score and votes."""
    found, count = np.empty((len(scores), 5)), 0
    left, remaining = np.empty(len(scores), np.int64), len(scores)
    for i in range(remaining):
        left[i] = i
    while remaining:
        best = left[0]
        for i in left[:remaining]:
            best = i if scores[i] > scores[best] else best
        centre, size, total, others = 0j, 0.0, 0.0, 0
        for i in left[:remaining]:
            small, large = min(sizes[i], sizes[best]), max(sizes[i], sizes[best])
            if large < 1.87 * small and abs(centres[i] - centres[best]) < 0.35 * large:
                weight = math.exp((scores[i] - scores[best]) / 8)
                centre, size = centre + weight * centres[i], size + weight * sizes[i]
                total += weight
            else:
                left[others] = i
                others += 1
        row = found[count]
        row[0], row[1], row[2] = centre.real / total, centre.imag / total, size / total
        row[3], row[4] = scores[best], remaining - others
        count += remaining - others >= _MIN_VOTES
        remaining = others
    return found[:count]
