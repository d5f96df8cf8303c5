"""Faces and their five points from YuNet (Wu, Peng and Yu, 2023)."""

import math
from typing import NamedTuple

import numpy as np

from mien.detection.detector import ARCFACE_POINTS, Sighting
from mien.errors import ModelError
from mien.images import Picture
from mien.images.boxes import Box, box_frame, square
from mien.storage.network import Network

_STRIDES = (8, 16, 32)
_OUTPUTS = [f"{kind}_{stride}" for stride in _STRIDES for kind in ("cls", "obj", "bbox", "kps")]
_SURE = 0.8  # the score that a face needs in a bare picture
_HINTED = 0.3  # and in a box that is said to hold one
_COARSEST, _FINER = 288, 3  # YuNet knows faces of about 10 to 300 pixels
_LARGEST = 2600  # pixels a side that it is shown at the most
_AROUND_BOX = 160  # pixels, of which the box takes half
_PLAINLY_UPRIGHT = 0.91  # above any score that LFW's faces got when turned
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
        return Sighting(self.box, self.points, 30 * (self.score - 0.5))


class YuNet:
    def __init__(self, weights: np.ndarray) -> None:
        self._network = Network(weights, "the detector")
        if not set(_OUTPUTS) <= set(self._network.outputs):
            raise ModelError(
                "the detector must be a YuNet of 2023 or later, with the outputs cls_8, obj_8, "
                "bbox_8, kps_8 and so on; does it come first?"
            )
        self._fixed = self._network.shape[1:] if all(self._network.shape[1:]) else None

    def find(self, picture: Picture, main_only: bool) -> list[Sighting]:
        return [guess.sighting for guess in self._search(picture, main_only)]

    def find_in(self, picture: Picture, box: Box | None) -> Sighting:
        box = box or (0, 0, *picture.size)
        centre, size = box_frame(box)
        usual = _Guess(centre, size, centre + _USUAL_POINTS * size, 0.0)
        return (self._in_box(picture, box) or usual).sighting

    def _search(self, picture: Picture, main_only: bool) -> list[_Guess]:
        """From coarse to fine. Past the working size it goes on only if there are small faces or
        none. `main_only` stops at a size that shows a large enough face."""
        centre, found = complex(picture.width - 1, picture.height - 1) / 2, list[_Guess]()
        longer = max(picture.width, picture.height)
        finest = max(longer / min(self._fixed or [_LARGEST]), 1)
        working = max(2.0**picture.working_level, finest)
        step = max(longer / _COARSEST, working)
        while True:
            width, height = (round(side / step) or 1 for side in (picture.width, picture.height))
            # A face that is just large enough here gets better points at the next size.
            seen = self._scan(picture, centre, step, width, height, _SURE)
            found = _distinct(found + [s for s in seen if step == finest or s.size > 32 * step])
            if step == finest or (main_only and any(s.size > longer / 6 for s in found)):
                break
            if step == working and min((s.size for s in found + seen), default=0) > 100 * step:
                break
            step = max(step / _FINER, working) if step > working else finest
        # A face that fills its picture gets better points, or shows at all, with a margin.
        if not found:
            tight = self._in_box(picture, (0, 0, picture.width, picture.height))
            return [tight] if tight and tight.score >= _SURE else []
        filling = 0.6 * min(picture.width, picture.height)
        return [
            self._in_box(picture, s.box) or s if s.size > filling else self._upright(picture, s)
            for s in found
        ]

    def _in_box(self, picture: Picture, box: Box) -> _Guess | None:
        seen = self._around(picture, *box_frame(box), _AROUND_BOX)
        return seen and self._upright(picture, seen)

    def _upright(self, picture: Picture, seen: _Guess) -> _Guess:
        """YuNet finds faces upside down and sideways too, but gives them upright points, and
        strangers then match. Such a face scores higher once it is turned."""
        if seen.score >= _PLAINLY_UPRIGHT:
            return seen
        tries = [self._around(picture, seen.centre, seen.size, 96, 1j**n) for n in range(4)]
        best = max(tries, key=lambda one: one.score if one else 0)
        return best if best and best is not tries[0] and best.score > seen.score - 0.05 else seen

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
        outputs, found = self._network.run(planes, _OUTPUTS), []
        corner = centre - step * complex(width - 1, height - 1) / 2
        for level, stride in enumerate(_STRIDES):
            kind, presence, boxes, points = (out[0] for out in outputs[4 * level : 4 * level + 4])
            scores = np.sqrt(kind.clip(0, 1) * presence.clip(0, 1)).ravel()
            for index in np.flatnonzero(scores >= least).tolist():
                row, column = divmod(index, planes.shape[2] // stride)
                cell, unit = corner + step * stride * complex(column, row), step * stride
                x, y, log_width, log_height = boxes[index].tolist()
                size = abs(unit) * math.exp((log_width + log_height) / 2)
                five = cell + unit * points[index].astype(np.float64).view(np.complex128)
                found.append(_Guess(cell + unit * complex(x, y), size, five, float(scores[index])))
        return _distinct(sorted(found, key=lambda s: -s.score))


def _distinct(sightings: list[_Guess]) -> list[_Guess]:
    """Without those that repeat an earlier one."""
    kept: list[_Guess] = []
    for one in sightings:
        if all(abs(one.centre - other.centre) > 0.4 * max(one.size, other.size) for other in kept):
            kept.append(one)
    return kept
