"""The detector that learns from marked faces alone: boosted trees propose boxes, and the
landmarks fitted there decide."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from mien.detection.detector import Sighting
from mien.detection.proposals import MIN_FACE, STEPS, Proposal, Proposer, face_sizes
from mien.detection.spots import Places, Spot
from mien.detection.spotter import usual_level
from mien.images import Picture
from mien.images.boxes import Box, box_frame, prominence
from mien.landmarks.fitter import CascadeFitter, CheckedShape
from mien.landmarks.scheme import ENOUGH_PIXELS, face_box
from mien.storage import Record

_ROUGH = 32  # pixels across a proposal that are enough to tell whether it is a face
_PROMISING = 8  # windows that must agree on a proposal before it is worth further starts


def fit_proposal(fitter: CascadeFitter, picture: Picture, proposal: Proposal) -> CheckedShape:
    fit = fitter.locate if proposal.votes >= _PROMISING else fitter.fit
    return fit(picture, proposal.box)


def evidence(proposal: Proposal, fit: CheckedShape, lookalikes: np.ndarray) -> np.ndarray:
    """What speaks for a face: its features, the fit, and the trees."""
    face_like = np.einsum("i,i", np.asarray(fit.features), lookalikes)
    return np.array([face_like, fit.confidence, proposal.score / 10, math.log(proposal.votes)])


@dataclass(frozen=True)
class FaceCheck:
    """Rejects false boxes. `lookalikes` weighs a fit's features, and `weights` the `evidence`."""

    lookalikes: np.ndarray
    weights: np.ndarray
    threshold: float

    def passes(self, proposal: Proposal, fit: CheckedShape) -> bool:
        return bool(evidence(proposal, fit, self.lookalikes) @ self.weights >= self.threshold)


@dataclass(frozen=True)
class BoostedDetector:
    proposer: Proposer
    check: FaceCheck
    fitter: CascadeFitter

    def find(self, picture: Picture, main_only: bool) -> list[Sighting]:
        """Search from large sizes to small. `main_only` stops once no smaller face could be the
        main one; it finds the same main face."""
        found, taken = list[CheckedShape](), Places()
        for sizes in _rounds(picture):
            if found and not (sizes := _still_wanted(picture, found, sizes, main_only)):
                break
            for proposal in self.proposer.proposals(picture, sizes):
                if fit := self._confirmed(picture, proposal, taken):
                    found.append(fit)
                    taken.add(_spot(face_box(fit.shape)))
        return [self.fitter.sighting(fit) for fit in found]

    def find_in(self, picture: Picture, box: Box | None) -> Sighting:
        fit = self.fitter.locate(picture, box) if box else self.fitter.filling(picture)
        return self.fitter.sighting(fit)

    def _confirmed(
        self, picture: Picture, proposal: Proposal, taken: Places
    ) -> CheckedShape | None:
        """The fit on a face that is none of those `taken`."""
        if _spot(proposal.box) in taken:
            return None
        rough = picture.coarse(proposal.size / _ROUGH)
        fit = fit_proposal(self.fitter, rough, proposal)
        if not self.check.passes(proposal, fit) or _spot(face_box(fit.shape)) in taken:
            return None
        # Only a confirmed face is worth decoding a big photo again for.
        lacks_pixels = proposal.size < ENOUGH_PIXELS * 2**picture.working_level
        if rough is not picture and lacks_pixels:
            return fit_proposal(self.fitter, picture, proposal)
        return fit

    def to_record(self) -> Record:
        """The detector and the check. The fitter is a stage of its own."""
        arrays = {"check/lookalikes": self.check.lookalikes, "check/weights": self.check.weights}
        arrays |= self.proposer.to_record().arrays
        return Record(arrays, {"threshold": self.check.threshold})

    @classmethod
    def from_record(cls, record: Record, fitter: CascadeFitter) -> Self:
        lookalikes, weights = record.arrays["check/lookalikes"], record.arrays["check/weights"]
        check = FaceCheck(lookalikes, weights, record.settings["threshold"])
        return cls(Proposer.from_record(record), check, fitter)


def _rounds(picture: Picture) -> list[list[float]]:
    """The sizes down to a quarter of the picture, which cost little, then an octave at a time."""
    sizes = face_sizes(picture)
    first = sum(size >= min(picture.width, picture.height) / 4 for size in sizes)
    octaves = [sizes[start : start + STEPS] for start in range(first, len(sizes), STEPS)]
    return [sizes[:first], *octaves] if first else octaves


def _still_wanted(
    picture: Picture, found: list[CheckedShape], sizes: list[float], main_only: bool
) -> list[float]:
    """Those of `sizes` that are worth a search, given the faces so far."""
    boxes = [face_box(fit.shape) for fit in found]
    if main_only and max(prominence(box, picture.size) for box in boxes) > 1.3 * sizes[0]:
        return []
    # Searching a big photo in full pays only if the faces so far suggest that there are small ones.
    usual = MIN_FACE * 2 ** max(usual_level(picture) - 1, 0) - 1
    least = min(usual, min(box[2] for box in boxes) / 5)
    return [size for size in sizes if size >= least]


def _spot(box: Box) -> Spot:
    return Spot(*box_frame(box))
