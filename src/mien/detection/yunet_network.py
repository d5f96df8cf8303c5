"""YuNet (Wu, Peng and Yu, 2023) at one scale: the faces that it sees, with their five points."""

import math
from collections.abc import Iterable
from itertools import batched, product
from typing import NamedTuple

import numpy as np

from mien.detection.detector import Sighting
from mien.detection.spots import Places, Spot
from mien.errors import ModelError
from mien.images import Picture
from mien.images.boxes import square
from mien.jit import kernel
from mien.storage.network import Network

_STRIDES = (8, 16, 32)
_HEADS = {"cls": 1, "obj": 1, "bbox": 4, "kps": 10}  # each one's values for a cell
_OUTPUTS = [f"{head}_{stride}" for stride in _STRIDES for head in _HEADS]
_EXPECTED = 0.3  # the score that a face needs in a place that is said to hold one
_OVERLAP = 128  # pixels that the tiles for a network of fixed size share; larger faces came before


class Guess(NamedTuple):
    """A square, the eyes, nose and mouth corners from the viewer's left, and a score up to 1."""

    centre: complex
    size: float
    points: np.ndarray
    score: float

    @property
    def place(self) -> Spot:
        return Spot(self.centre, self.size)

    @property
    def sighting(self) -> Sighting:
        log_odds = 30 * (self.score - 0.5)
        return Sighting(square(self.centre, self.size), self.points, log_odds, log_odds)


def without_repeats(guesses: Iterable[Guess]) -> list[Guess]:
    """Of several at one place, the first stays."""
    places = Places()
    return [guess for guess in guesses if places.claim(guess.place)]


class YuNetNetwork:
    def __init__(self, weights: np.ndarray) -> None:
        self._network = Network(weights, "the detector")
        if not set(_OUTPUTS) <= set(self._network.outputs):
            raise ModelError(
                "the detector must be a YuNet of 2023 or later, with the outputs cls_8, obj_8, "
                "bbox_8, kps_8 and so on; does it come first?"
            )
        self._fixed = self._network.shape[1:] if all(self._network.shape[1:]) else None

    def everywhere(self, picture: Picture, step: float, least: float) -> list[Guess]:
        """The faces among samples `step` apart. A network of fixed size sees them in tiles."""
        width, height = (round(side / step) or 1 for side in picture.size)
        rows, columns = map(min, self._fixed or (height, width), (height, width), strict=True)
        middle, found = complex(picture.width - 1, picture.height - 1) / 2, []
        for x, y in product(_tile_centres(width, columns), _tile_centres(height, rows)):
            found += self._scan(picture, middle + step * complex(x, y), step, columns, rows, least)
        return without_repeats(sorted(found, key=lambda guess: -guess.score))

    def around(self, picture: Picture, spot: Spot, side: int = 160) -> Guess | None:
        """The best face at `spot`, which is set upright and fills half of `side` pixels."""
        side = min([side, *(self._fixed or ())])
        seen = self._scan(picture, spot.centre, 2 * spot.axis / side, side, side, _EXPECTED)
        near = [guess for guess in seen if abs(guess.centre - spot.centre) < 0.4 * spot.size]
        return next((guess for guess in near if guess.size > spot.size / 3), None)

    def _scan(
        self,
        picture: Picture,
        centre: complex,
        step: complex,
        width: int,
        height: int,
        least: float,
    ) -> list[Guess]:
        """The faces in `width` × `height` samples around `centre`, the vector `step` apart; the
        best first."""
        rows, columns = self._fixed or (-height % 32 + height, -width % 32 + width)
        planes = np.zeros((3, rows, columns), np.float32)
        pixels = picture.warped(centre, step, width, height)
        planes[:, :height, :width] = pixels.transpose(2, 0, 1)[::-1]  # YuNet takes BGR

        outputs, cells = self._network.run(planes, _OUTPUTS), []
        for stride, heads in zip(_STRIDES, batched(outputs, len(_HEADS), strict=True), strict=True):
            count = (rows // stride) * (columns // stride)
            if [head.shape for head in heads] != [(1, count, n) for n in _HEADS.values()]:
                raise ModelError("the detector's outputs do not have the shapes of YuNet's")
            cells += _cells(heads, stride, columns // stride, least).tolist()

        corner, taken = centre - step * complex(width - 1, height - 1) / 2, Places()
        return [
            Guess(corner + step * at, abs(step * size), corner + step * np.array(five), score.real)
            for score, size, at, *five in sorted(cells, key=lambda cell: -cell[0].real)
            if taken.claim(Spot(at, size))
        ]


@kernel
def _cells(heads: tuple[np.ndarray, ...], stride: int, columns: int, least: float) -> np.ndarray:
    """For each cell of one stride with a score of `least` or more, a complex row: that score, the
    size, the centre and the five points."""
    (kind, presence, boxes, points), count = heads, 0
    out = np.empty((kind.size, 8), np.complex128)
    for cell in range(kind.size):
        squared = min(kind[0, cell, 0], 1) * min(presence[0, cell, 0], 1)
        if squared >= least * least:
            place, box = complex(cell % columns, cell // columns), boxes[0, cell]
            out[count, 0] = math.sqrt(squared)
            out[count, 1] = stride * math.exp((box[2] + box[3]) / 2)
            out[count, 2] = stride * (place + complex(box[0], box[1]))
            for n in range(5):
                shift = complex(points[0, cell, 2 * n], points[0, cell, 2 * n + 1])
                out[count, 3 + n] = stride * (place + shift)
            count += 1
    return out[:count]


def _tile_centres(length: int, tile: int) -> list[float]:
    """From the middle of `length`."""
    overlap = min(_OVERLAP, tile // 2)
    count = math.ceil((length - overlap) / (tile - overlap))
    return np.linspace((tile - length) / 2, (length - tile) / 2, count).tolist()
