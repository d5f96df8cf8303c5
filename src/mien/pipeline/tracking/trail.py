"""One face as it is followed: where it is, whether it is still the same, and what it has shown."""

from enum import Enum, IntEnum, auto

import numpy as np

from mien.images import Picture
from mien.images.boxes import Box, box_frame, clipped, square
from mien.images.motion import crispness, followed, likeness, likeness_despite_blur, patch_at
from mien.matching.calibration import Calibration
from mien.matching.pooling import TemplatePool
from mien.matching.template import Template
from mien.pipeline.face import Face

# Chosen on clips of MUCT's and IMM's unreserved people; docs/video.md has the figures.
_SMOOTH = 0.75  # the likeness of one frame's patch to the next, below which the face may be another
_WORN, _UNKNOWN = 0.7, 0.4  # to the patch at the last look, below which another is due soon; now
_SOON, _LATEST = 0.15, 0.5  # seconds from one look to the next
_BLURRED = 0.8  # of the crispness at the last clear look, below which a template says nothing
_BLUR_LASTS = 1.5  # seconds, after which that is how the face looks now
# The shares of strangers that pass as the same face: after a break; while it moves smoothly; and
# for a moment, as a grimace needs.
_PROOF, _PLAUSIBLE, _POSSIBLE = 1e-4, 1e-2, 0.05
_MOMENT = 0.75  # seconds from the last look that agreed


class Continuity(Enum):
    SMOOTH = auto()  # each frame since the last look has led on to the next
    BROKEN = auto()  # it may be another face by now
    LOST = auto()  # it is not shown, but may come back


class Claim(IntEnum):
    """What a face's template says of its being a trail's."""

    NONE = auto()
    POSSIBLE = auto()
    PLAUSIBLE = auto()
    PROVEN = auto()


class Trail:
    """Times are in the caller's seconds.

    Attributes
    ----------
    pool : its faces that can be judged; None until there is one
    face : the latest, as the detector saw it at the time `seen`
    best : the face of the highest quality, with its picture and time
    is_doubted : whether its latest face is no more like its first than a stranger's is
    stands_for : a lost trail in whose place this one began, and which it may turn out to be
    """

    centre: complex
    size: float
    _patch: np.ndarray
    _reference: np.ndarray

    def __init__(
        self, number: int, face: Face, picture: Picture, time: float, calibration: Calibration
    ) -> None:
        self.number, self._calibration = number, calibration
        self.start = self.end = self.seen = self._looked = self._moved = self._agreed = time
        self.sights, self.state, self.is_doubted = 0, Continuity.SMOOTH, False
        self.pool: TemplatePool | None = None
        self.best: tuple[Face, Picture, float] | None = None
        self.stands_for: Trail | None = None
        self._velocity, self._freshness = 0j, 1.0
        self._crispness, self._cleared = 0.0, time
        self.take(face, picture, time, Claim.PLAUSIBLE)

    @property
    def id(self) -> int:
        """Until it can be judged, that of the trail that it stands for."""
        lost = None if self.pool else self.stands_for
        return lost.number if lost and lost.state is Continuity.LOST else self.number

    @property
    def is_in_sight(self) -> bool:
        """Whether the last look found a face."""
        return self.seen == self._looked

    @property
    def template(self) -> Template:
        return self.pool.template if self.pool else self.face.template

    def box(self, picture: Picture) -> Box:
        return clipped(square(self.centre, self.size), picture.size)

    def distance(self, centre: complex, size: float) -> float:
        """In face sizes. A face of half the size, or twice, is far wherever it is."""
        is_like = 0.55 < size / self.size < 1.8
        return 2 * abs(centre - self.centre) / (size + self.size) if is_like else np.inf

    def follow(self, picture: Picture, time: float) -> None:
        """Move with the pixels, which costs a hundredth of a look."""
        step, before = time - self._moved, self.centre
        self.centre = followed(self._patch, picture, before + self._velocity * step, self.size)
        patch = patch_at(picture, self.centre, self.size)
        is_unlike = likeness(self._patch, patch) < _SMOOTH
        if is_unlike and likeness_despite_blur(self._patch, patch) < _SMOOTH:
            self.state = Continuity.BROKEN
        is_smooth = self.state is Continuity.SMOOTH
        self._velocity = (self.centre - before) / step if is_smooth and step else 0j
        self._patch, self._moved, self._freshness = patch, time, likeness(self._reference, patch)

    def is_due(self, time: float, is_crowded: bool) -> bool:
        """Whether it needs a look. A face that overlaps another may become that one at once."""
        if self.state is Continuity.BROKEN or self._freshness < (_WORN if is_crowded else _UNKNOWN):
            return True
        is_settled = self._freshness >= _WORN and self._agreed == self._looked
        return time - self._looked >= (_LATEST if is_settled else _SOON)

    def blurs(self, face: Face, picture: Picture, time: float) -> bool:
        """Whether a face in its place is far less crisp than it just was. Noise can hide a blur
        from the limit on sharpness, and a blurred face is as unlike itself as a stranger is."""
        is_recent = time - self._cleared < _BLUR_LASTS
        return is_recent and _crispness(face, picture) < _BLURRED * self._crispness

    def was_blurred(self, face: Face, picture: Picture) -> bool:
        """Whether, beside a face in its place, it has been blurred all along."""
        is_young = self.seen - self.start < _BLUR_LASTS
        return is_young and self._crispness < _BLURRED * _crispness(face, picture)

    def claim(self, face: Face) -> tuple[Claim, float]:
        """With how alike it is."""
        if not self.pool:
            return Claim.PLAUSIBLE, -np.inf
        (kept, first), needed = self.pool.margins(face.template), self._calibration.threshold
        if min(kept, first) >= needed(_PLAUSIBLE):
            return Claim.PROVEN if kept >= needed(_PROOF) else Claim.PLAUSIBLE, kept
        return Claim.POSSIBLE if kept >= needed(_POSSIBLE) else Claim.NONE, kept

    def leads_to(self, face: Face, claim: Claim, time: float) -> bool:
        """Whether a face in its place goes on with it, without proof."""
        is_brief = claim is Claim.POSSIBLE and time - self._agreed < _MOMENT
        is_allowed = face.problem or claim >= Claim.PLAUSIBLE or is_brief
        return self.state is Continuity.SMOOTH and bool(is_allowed)

    def take(self, face: Face, picture: Picture, time: float, claim: Claim) -> None:
        """A look has found it. A face joins the pool only if it is proven to belong there."""
        if face.problem or claim >= Claim.PLAUSIBLE:
            self._agreed, self.is_doubted = time, self.is_doubted and bool(face.problem)
        elif self.pool:
            first = self.pool.margins(face.template)[1]
            self.is_doubted = first < self._calibration.threshold(_POSSIBLE)
        self.face, self.seen, self.state = face, time, Continuity.SMOOTH
        self.centre, self.size = box_frame(face.box)
        self.size, self.sights = max(self.size, 1), self.sights + 1
        self.miss(picture, time)
        if not face.problem and not self.pool:
            self.pool = TemplatePool(face.template, time, self._calibration)
        elif self.pool and claim is not Claim.PROVEN:
            return
        elif self.pool and not face.problem:
            self.pool.add(face.template, time)
        if not face.problem:
            self._crispness, self._cleared = crispness(self._patch), time
        if not self.best or _merit(face) > _merit(self.best[0]):
            self.best = face, picture, time

    def give_way(self, face: Face, time: float) -> None:
        """Another face has its place. If nothing broke, it has turned into that one since it was
        last clear."""
        if self.pool and self.state is Continuity.SMOOTH and not face.problem:
            self.end = min(self.end, self._cleared)
            self.pool.forget_recent(time)
        self.state = Continuity.LOST

    def miss(self, picture: Picture, time: float) -> None:
        """A look has found nothing, as in a blur; the pixels are followed on."""
        self._patch = self._reference = patch_at(picture, self.centre, self.size)
        self._looked = self._moved = time
        self._freshness = 1.0


def _crispness(face: Face, picture: Picture) -> float:
    return crispness(patch_at(picture, *box_frame(face.box)))


def _merit(face: Face) -> tuple[bool, float]:
    return not face.problem, face.quality
