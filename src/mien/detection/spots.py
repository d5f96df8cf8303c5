"""Places that may hold a face, and how the detector's two networks speak of them."""

import cmath
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from mien.images.boxes import Box, square

OUTPUTS = 8  # log-odds; shift in x and y; log of the size; cosine and sine of the tilt; two spare
# How near a face's centre, in its sizes, a spot is that face again; and a far smaller one, an ear.
SAME_FACE, _PART = 0.42, 0.7


class Spot(NamedTuple):
    """A square from forehead to chin. `axis` is its top edge, from the left eye's side to the
    right one's, so its length is the size and its angle the tilt. `score` is log-odds of a face."""

    centre: complex
    axis: complex
    score: float = 0.0

    @property
    def size(self) -> float:
        return abs(self.axis)

    @property
    def turn(self) -> complex:
        return self.axis / abs(self.axis)

    @property
    def box(self) -> Box:
        return square(self.centre, self.size)

    @property
    def is_upright(self) -> bool:
        """Tilted by less than 30°."""
        return self.turn.real > 0.866

    def holds(self, centre: complex, size: float) -> bool:
        """Whether a square is another program's idea of the same face."""
        return abs(centre - self.centre) < 0.3 * self.size and 0.7 < size / self.size < 1.43


def decoded(outputs: np.ndarray, centres: np.ndarray, axes: np.ndarray | complex) -> list[Spot]:
    """The spots that `outputs` `(OUTPUTS, n)` give, relative to the places that were looked at."""
    spots = []
    places = zip(centres.tolist(), np.broadcast_to(axes, len(centres)).tolist(), strict=True)
    for values, (centre, axis) in zip(outputs[:6].T.tolist(), places, strict=True):
        score, x, y, log_size, cosine, sine = values
        change = cmath.exp(complex(min(max(log_size, -1), 1), math.atan2(sine, cosine)))
        spots.append(Spot(centre + axis * complex(x, y), axis * change, score))
    return spots


@dataclass
class Places:
    """Where faces are. It tells whether a spot is one of them again, or a part of one, in a time
    that does not grow with their number: each is filed under a cell of its own octave's grid."""

    _cells: dict[tuple[int, int, int], list[Spot]] = field(
        default_factory=lambda: defaultdict(list)
    )
    _octaves: set[int] = field(default_factory=set)

    def add(self, spot: Spot) -> None:
        octave = int(spot.size).bit_length()
        self._octaves.add(octave)
        reach = _PART * 2**octave * (1 + 1j)
        (left, top), (right, bottom) = (_cell(spot.centre + to, octave) for to in (-reach, reach))
        for x in range(left, right + 1):
            for y in range(top, bottom + 1):
                self._cells[octave, x, y].append(spot)

    def claim(self, spot: Spot) -> bool:
        """Add a spot if it is new, and say whether it was."""
        if is_new := spot not in self:
            self.add(spot)
        return is_new

    def __contains__(self, spot: Spot) -> bool:
        return any(
            abs(spot.centre - other.centre)
            < other.size * (SAME_FACE if 4 * spot.size > other.size else _PART)
            for octave in self._octaves
            for other in self._cells.get((octave, *_cell(spot.centre, octave)), ())
        )


def distinct(spots: Iterable[Spot]) -> list[Spot]:
    """The best first, without those that repeat a better one."""
    ranked = sorted(spots, key=lambda spot: -spot.score)
    return list(filter(Places().claim, ranked)) if len(ranked) > 1 else ranked


def _cell(point: complex, octave: int) -> tuple[int, int]:
    return int(point.real) >> octave, int(point.imag) >> octave
