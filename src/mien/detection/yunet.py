"""Faces and their five points from YuNet (Wu, Peng and Yu, 2023)."""

import cmath
import math
from itertools import product
from typing import NamedTuple

import numpy as np

from mien.detection.detector import ARCFACE_POINTS, Sighting, turn_of
from mien.detection.spots import Places, Spot, distinct
from mien.detection.spotter import Spotter
from mien.errors import ModelError
from mien.images import Picture
from mien.images.boxes import Box, box_frame, square
from mien.jit import kernel
from mien.storage.network import Network

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]
_WIDTHS = 1, 1, 4, 10  # of those kinds
_SURE = 0.8  # the score that a face needs in a bare picture
_LENIENT = 0.45  # or if doubtful ones are wanted too
_HINTED = 0.3  # and in a box that is said to hold one
_FAINT = 0.1  # and for a closer look at a small one; chosen on FDDB's fold 5, set in big photos
_COARSEST, _FINER = 288, 3  # YuNet knows faces of about 10 to 300 pixels
_LARGEST = 2600  # pixels a side that it is shown at the most
_SMALL = 32  # pixels of a face that gets better points at a finer size
_TINY = 14  # and of one beside which some may be too small to show; chosen with `_FAINT`
_AROUND_BOX, _CLOSER = 160, 128  # pixels, of which the box takes half
_OVERLAP = 128  # pixels that the tiles for a network of fixed size share; larger faces came before
_BEYOND_DOUBT = 0.92  # a score that no pet got, of 1,400
_POSSIBLE = -2.0  # log-odds from which the second opinion is that it may be a face
_PLAINLY_UPRIGHT = 5.0  # and from which an upright main face needs no further search
_MISALIGNED = 0.35  # radians between two opinions of a tilt, from which YuNet looks again
# The five points of an upright face in a box of size 1, from its centre.
_USUAL_POINTS = (ARCFACE_POINTS - ARCFACE_POINTS.mean() + 8j) / 84


class _Guess(NamedTuple):
    """A square, the eyes, nose and mouth corners from the viewer's left, and a score up to 1."""

    centre: complex
    size: float
    points: np.ndarray
    score: float

    @property
    def box(self) -> Box:
        return square(self.centre, self.size)

    @property
    def sighting(self) -> Sighting:
        log_odds = 30 * (self.score - 0.5)
        return Sighting(self.box, self.points, log_odds, log_odds)


class YuNet:
    """YuNet takes dogs for faces, and gives a tilted face upright points, with which strangers
    match. A `spotter` gives a second opinion on both. `lenient` reports doubtful faces too."""

    def __init__(self, weights: np.ndarray, spotter: Spotter | None, lenient: bool = False) -> None:
        self._spotter, self._sure = spotter, _LENIENT if lenient else _SURE
        self._network = Network(weights, "the detector")
        if not set(_OUTPUTS) <= set(self._network.outputs):
            raise ModelError(
                "the detector must be a YuNet of 2023 or later, with the outputs cls_8, obj_8, "
                "bbox_8, kps_8 and so on; does it come first?"
            )
        self._fixed = self._network.shape[1:] if all(self._network.shape[1:]) else None

    def find(self, picture: Picture, main_only: bool) -> list[Sighting]:
        guesses, hints = self._search(picture, main_only)
        if self._spotter:
            guesses = self._checked(picture, guesses, hints, self._spotter, main_only)
        return [guess.sighting for guess in guesses]

    def find_in(self, picture: Picture, box: Box | None) -> Sighting:
        box = box or (0, 0, *picture.size)
        centre, size = box_frame(box)
        seen = self._around(picture, centre, size, _AROUND_BOX) or _usual(Spot(centre, size))
        spot = self._spotter and _examined(picture, seen, self._spotter)
        return (self._aligned(picture, seen, spot) if spot else seen).sighting

    def _search(self, picture: Picture, main_only: bool) -> tuple[list[_Guess], list[_Guess]]:
        """The faces, from coarse to fine; and in a big photo, hints of any at the last size.
        `main_only` stops at a size that shows a large enough face."""
        found, longer = list[_Guess](), max(picture.size)
        finest = max(longer / _LARGEST, 1)
        working = max(2.0**picture.working_level, finest)
        step = max(longer / _COARSEST, working)
        while True:
            seen = self._everywhere(picture, step, _FAINT if picture.working_level else self._sure)
            sure = [s for s in seen if s.score >= self._sure]
            # A face that is just large enough here gets better points at the next size.
            small = [s for s in sure if step != finest and s.size <= _SMALL * step]
            found = _distinct(found + [s for s in sure if s.size > _SMALL * step or step == finest])
            if step == finest or (main_only and any(s.size > longer / 6 for s in found)):
                break
            # The second opinion searches a finer size at far less cost, but misses tiny faces.
            has_tiny = any(s.size < _TINY * step for s in sure)
            if step == working and self._spotter and sure and not has_tiny:
                closer = (self._around(picture, s.centre, s.size, _CLOSER) or s for s in small)
                found = _distinct([*found, *closer])
                break
            goal = working if step > working else finest
            step = goal if step <= 2 * _FINER * goal else step / _FINER
        hints = seen if picture.working_level else []
        # A face that fills its picture gets better points, or shows at all, with a margin.
        if not found:
            tight = self._around(picture, *box_frame((0, 0, *picture.size)), _AROUND_BOX)
            return [tight] if tight and tight.score >= self._sure else [], hints
        filling = 0.6 * min(picture.size)
        return [
            self._around(picture, s.centre, s.size, _AROUND_BOX) or s if s.size > filling else s
            for s in found
        ], hints

    def _everywhere(self, picture: Picture, step: float, least: float) -> list[_Guess]:
        """The faces among samples `step` apart. A network of fixed size sees them in tiles."""
        width, height = (round(side / step) or 1 for side in picture.size)
        rows, columns = map(min, self._fixed or (height, width), (height, width), strict=True)
        middle, found = complex(picture.width - 1, picture.height - 1) / 2, []
        for x, y in product(_tile_centres(width, columns), _tile_centres(height, rows)):
            found += self._scan(picture, middle + step * complex(x, y), step, columns, rows, least)
        return _distinct(sorted(found, key=lambda s: -s.score))

    def _checked(
        self,
        picture: Picture,
        guesses: list[_Guess],
        hints: list[_Guess],
        spotter: Spotter,
        main_only: bool,
    ) -> list[_Guess]:
        kept, plain = [], []
        for guess in guesses:
            spot = _examined(picture, guess, spotter)
            if spot and spot.is_upright and spot.score >= _PLAINLY_UPRIGHT:
                plain.append(spot)
            if spot and spot.score >= 0:
                kept.append(self._aligned(picture, guess, spot))
            elif guess.score >= _BEYOND_DOUBT:
                kept.append(guess)
            elif spot:  # reported, but not judged
                kept.append(guess._replace(score=_LENIENT))
        if main_only and 0 < len(plain) == len(guesses):
            return _distinct(kept)
        known = Places()
        for guess in kept:
            known.add(_spot(guess))
        rough = picture.coarse(2**picture.working_level)  # costs no further decoding
        new = [one for one in hints if _spot(one) not in known and _examined(rough, one, spotter)]
        followed = (_examined(picture, hint, spotter) for hint in new)
        spots = [spot for spot in followed if spot and spot.score >= 0]
        # YuNet misses many faces that lie on their side, and misplaces others. Beside upright ones,
        # the finest sizes need a search only if a big photo has shown a small face.
        sizes = [one.size for one in spots] + [one.size for one in kept]
        has_small = picture.working_level and any(
            s < _SMALL * 2**picture.working_level for s in sizes
        )
        finest = max(picture.working_level, 1) if plain and not has_small else 0
        spots += spotter.spots(picture, main_only, plain, finest)
        again = (
            self._aimed(picture, spot)
            for spot in distinct(spots)
            if not spot.is_upright or (picture.working_level and spot not in known)
        )
        return _distinct([seen for seen in again if seen and seen.score >= self._sure] + kept)

    def _aligned(self, picture: Picture, guess: _Guess, spot: Spot) -> _Guess:
        """The points for the face as `spot` has it. Without any, it is not judged."""
        agrees = abs(cmath.phase(turn_of(guess.points) / spot.turn)) < _MISALIGNED
        if agrees and spot.is_upright and spot.holds(guess.centre, guess.size):
            return guess
        return self._aimed(picture, spot) or _usual(spot)

    def _aimed(self, picture: Picture, spot: Spot) -> _Guess | None:
        return self._around(picture, spot.centre, spot.size, _AROUND_BOX, spot.turn)

    def _around(
        self, picture: Picture, centre: complex, size: float, side: int, turn: complex = 1
    ) -> _Guess | None:
        """The best face near `centre`, in a square of twice its size."""
        side = min([side, *(self._fixed or ())])
        seen = self._scan(picture, centre, turn * 2 * size / side, side, side, _HINTED)
        inside = [s for s in seen if abs(s.centre - centre) < 0.4 * size and s.size > size / 3]
        return max(inside, key=lambda s: s.score, default=None)

    def _scan(
        self,
        picture: Picture,
        centre: complex,
        step: complex,
        width: int,
        height: int,
        least: float,
    ) -> list[_Guess]:
        """The faces in `width` × `height` samples around `centre`, the vector `step` apart."""
        rows, columns = self._fixed or (-height % 32 + height, -width % 32 + width)
        planes = np.zeros((3, rows, columns), np.float32)
        pixels = picture.warped(centre, step, width, height)
        planes[:, :height, :width] = pixels.transpose(2, 0, 1)[::-1]  # YuNet takes BGR
        outputs, cells = self._network.run(planes, _OUTPUTS), []
        for level, stride in enumerate(_STRIDES):
            heads, across = outputs[4 * level : 4 * level + 4], columns // stride
            if [head.shape for head in heads] != [(1, rows // stride * across, n) for n in _WIDTHS]:
                raise ModelError("the detector's outputs do not have the shapes of YuNet's")
            cells += _cells(tuple(heads), stride, across, least).tolist()
        corner, taken = centre - step * complex(width - 1, height - 1) / 2, Places()
        return [
            _Guess(corner + step * at, abs(step * size), corner + step * np.array(five), score.real)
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


def _examined(picture: Picture, guess: _Guess, spotter: Spotter) -> Spot | None:
    start = Spot(guess.centre, guess.size * turn_of(guess.points))
    spots = spotter.examiner.settled(picture.coarse(guess.size / 40), [start], _POSSIBLE)
    return spots[0] if spots else None


def _spot(guess: _Guess) -> Spot:
    return Spot(guess.centre, guess.size)


def _usual(spot: Spot) -> _Guess:
    return _Guess(spot.centre, spot.size, spot.centre + _USUAL_POINTS * spot.axis, 0.0)


def _tile_centres(length: int, tile: int) -> list[float]:
    """From the middle of `length`."""
    overlap = min(_OVERLAP, tile // 2)
    count = math.ceil((length - overlap) / (tile - overlap))
    return np.linspace((tile - length) / 2, (length - tile) / 2, count).tolist()


def _distinct(guesses: list[_Guess]) -> list[_Guess]:
    """Without those that repeat an earlier one."""
    places = Places()
    return [guess for guess in guesses if places.claim(_spot(guess))]
