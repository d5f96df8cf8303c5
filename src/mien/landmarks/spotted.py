"""The shipped detector: two networks spot a face, and the landmarks are fitted from there."""

from dataclasses import dataclass, replace

from mien.detection.detector import Sighting
from mien.detection.spots import Spot
from mien.detection.spotter import Spotter
from mien.images import Picture
from mien.images.boxes import Box, box_frame
from mien.landmarks.fitter import WELL_FITTED, CascadeFitter, CheckedShape
from mien.landmarks.shapes import in_box

_ASTRAY = -8.0  # the confidence of points that only stand in for a fit


@dataclass(frozen=True)
class SpottingDetector:
    spotter: Spotter
    fitter: CascadeFitter

    def find(self, picture: Picture, main_only: bool) -> list[Sighting]:
        return [self._sighting(picture, spot) for spot in self.spotter.spots(picture, main_only)]

    def find_in(self, picture: Picture, box: Box | None) -> Sighting:
        """If no upright face fits, the networks may see a tilted one, or a profile."""
        fit = self.fitter.locate(picture, box) if box else self.fitter.filling(picture)
        upright = self.fitter.sighting(fit)
        if fit.confidence >= 2 * WELL_FITTED:
            return upright
        if box:
            rough = picture.coarse(box[2] / 40)
            spots = self.spotter.examiner.settled(rough, [Spot(*box_frame(box))], 0)
        else:
            spots = self.spotter.spots(picture, main_only=True)
        if not (spot := max(spots, key=lambda spot: spot.size, default=None)):
            return upright
        if fit.confidence >= 0 and spot.is_upright:
            return upright
        return self._sighting(picture, spot)

    def _sighting(self, picture: Picture, spot: Spot) -> Sighting:
        """A face that cannot take the points keeps the networks' box."""
        fit = self.fitter.locate(picture, spot.box, spot.turn, is_aimed=True)
        seen = self.fitter.sighting(fit)
        if not spot.holds(*box_frame(seen.box)):
            usual = in_box(self.fitter.search.start * spot.turn, spot.box)
            fit = CheckedShape(usual, min(fit.confidence, _ASTRAY), min(fit.covered, 0))
            seen = self.fitter.sighting(fit)
        return replace(seen, box=seen.box if fit.confidence >= 0 else spot.box, score=spot.score)
