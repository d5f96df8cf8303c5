"""When a frame is searched for new faces, and how thoroughly."""

import math

from mien.images import Picture
from mien.images.boxes import Box, box_frame, square
from mien.images.motion import Sketch
from mien.landmarks.fitter import PlacedFace
from mien.pipeline.model import Model

_QUICK, _THOROUGH = 0.25, 2.0  # seconds from one search of each kind to the next
_QUICK_SIDE = 1000  # a quick search halves the frame until it is smaller than this
_STILL = 0.05  # grey levels by which a scene may change, and need no search
_SURPRISE, _LEAST_SURPRISE = 2.5, 0.25  # times the usual change between frames; grey levels more


class Lookout:
    """`is_cut` says that the latest frame shows another scene, and `is_surprising` that far more
    has changed in it than usual."""

    def __init__(self, model: Model) -> None:
        self._model, self._usual = model, 0.0
        self._sketch: Sketch | None = None
        self._searched: Sketch | None = None
        self._quick = self._thorough = -math.inf
        self.is_cut = self.is_surprising = False

    def watch(self, picture: Picture) -> None:
        last, self._sketch = self._sketch, Sketch.of(picture)
        change = self._sketch.change(last) if last else 0.0
        self.is_surprising = change > _SURPRISE * self._usual + _LEAST_SURPRISE
        # A fast pan makes each frame unlike the last, and is no cut.
        self.is_cut = bool(last and self.is_surprising and self._sketch.is_cut_from(last))
        self._usual += 0.3 * (min(change, 2 * self._usual + 1) - self._usual)

    def thorough_search(self, picture: Picture, time: float) -> list[PlacedFace] | None:
        """Every face, as in a photo; None if no such search is due."""
        is_due = time - self._thorough >= (_QUICK if self.is_cut else _THOROUGH)
        if not is_due:
            return None
        self._quick, self._thorough, self._searched = time, time, self._sketch
        return self._model.find(picture)

    def quick_search(
        self, picture: Picture, time: float, known: list[Box], is_urgent: bool
    ) -> list[Box]:
        """Where faces are besides the `known` ones, which are painted over to save time."""
        if not (is_urgent or self.is_surprising or time - self._quick >= _QUICK):
            return []
        if self._sketch and self._searched and self._sketch.change(self._searched) < _STILL:
            return []
        self._quick, self._searched = time, self._sketch
        view = picture.view((max(picture.size) // _QUICK_SIDE).bit_length())
        pixels = view.pixels.copy()
        for box in known:
            left, top, width, height = (round(value / view.scale) for value in box)
            pixels[top : top + height, left : left + width] = 128
        found = (box_frame(seen.box) for seen in self._model.detector.find(Picture(pixels), False))
        return [square(view.origin + view.scale * at, view.scale * size) for at, size in found]
