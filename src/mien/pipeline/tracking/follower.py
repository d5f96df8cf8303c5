"""Deciding, frame by frame, which face is which. It knows nothing of names.

Between *looks*, at which a face is fitted and described, only its pixels are followed. While they
lead on smoothly, a face stays itself unless its template says otherwise. After any break it must
prove itself by its template, or it begins a new trail.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations, product
from operator import itemgetter

from mien.detection.spots import SAME_FACE
from mien.images import Picture
from mien.images.boxes import Box, box_frame, same_face
from mien.landmarks.fitter import PlacedFace
from mien.pipeline.face import Face
from mien.pipeline.model import Model
from mien.pipeline.tracking.lookout import Lookout
from mien.pipeline.tracking.trail import Claim, Continuity, Trail

_BLIND, _AWAITED = 1.0, 2.0  # seconds for which an unseen face is followed; and a lost one awaited
_BEHIND, _OVERLAPPING, _IN_PLACE = 1.3, 0.9, 0.6  # face sizes: from a head, a face, and its place
_FEW, _NEAR = 6, 3  # among more trails, a face is compared only with those within so many sizes


class Follower:
    """For one sequence of frames of one size, whose times rise."""

    def __init__(self, model: Model, numbers: Iterator[int]) -> None:
        self._model, self._numbers, self._lookout = model, numbers, Lookout(model)
        self.trails: list[Trail] = []

    @property
    def shown(self) -> list[Trail]:
        return [trail for trail in self.trails if trail.state is not Continuity.LOST]

    def update(self, picture: Picture, time: float) -> list[Trail]:
        """Returns the trails that have ended."""
        self._lookout.watch(picture)
        for trail in self.shown:
            trail.follow(picture, time)
        due = self._due(time)
        if (found := self._lookout.thorough_search(picture, time)) is None:
            found = list(self._found_again(picture, [trail.box(picture) for trail in due], []))
            found += self._newcomers(picture, time, due, found)
        else:
            due = self.shown
            unseen = [trail.box(picture) for trail in due if not _is_among(trail, found)]
            found += self._found_again(picture, unseen, found)
        busy = [trail for trail in self.shown if trail not in due]
        faces = self._model.described([one for one in found if not _is_taken(one.box, busy)])
        free = [trail for trail in self.trails if trail not in busy]
        if not self._lookout.is_cut:
            faces = [self._in_context(face, free, picture, time) for face in faces]
        self._assign(faces, free, picture, time)
        for trail in due:
            if trail.seen != time and trail.state is not Continuity.LOST:
                self._go_blind(trail, picture, time)
        return self._ended(time)

    def _due(self, time: float) -> list[Trail]:
        shown, crowded = self.shown, set[Trail]()
        for a, b in combinations(shown, 2):
            if (distance := a.distance(b.centre, b.size)) < _OVERLAPPING:
                crowded |= {a, b}
            if distance < SAME_FACE:  # at most one of them is there
                a.state = b.state = Continuity.BROKEN
        if self._lookout.is_cut:
            for trail in shown:
                trail.state = Continuity.BROKEN
        is_alert = self._lookout.is_surprising
        return [trail for trail in shown if is_alert or trail.is_due(time, trail in crowded)]

    def _found_again(
        self, picture: Picture, boxes: Iterable[Box], known: list[PlacedFace]
    ) -> Iterator[PlacedFace]:
        """The faces that these boxes hold, each once."""
        taken = [face.box for face in known]
        for face in self._model.find(picture, [box for box in boxes if min(box[2:]) >= 2]):
            if face.sighting.score >= 0 and not any(same_face(face.box, box) for box in taken):
                taken.append(face.box)
                yield face

    def _newcomers(
        self, picture: Picture, time: float, due: list[Trail], found: list[PlacedFace]
    ) -> list[PlacedFace]:
        known = [face.box for face in found]
        known += [trail.box(picture) for trail in self.shown if trail not in due]
        has_jumped = any(t.state is Continuity.BROKEN and not _is_among(t, found) for t in due)
        boxes = self._lookout.quick_search(picture, time, known, has_jumped)
        return list(self._found_again(picture, boxes, found))

    def _in_context(self, face: Face, trails: list[Trail], picture: Picture, time: float) -> Face:
        """A blur shows only beside the same face when it is crisp."""
        for trail in trails:
            if face.problem or not trail.pool or not _is_taken(face.box, [trail], _IN_PLACE):
                continue
            if trail.claim(face)[0] is Claim.PROVEN:
                break
            if trail.blurs(face, picture, time):
                return replace(face, problem="too blurred")
            if trail.state is Continuity.SMOOTH and trail.was_blurred(face, picture):
                trail.pool = trail.best = None
        return face

    def _assign(
        self, faces: list[Face], trails: list[Trail], picture: Picture, time: float
    ) -> None:
        free, left = list(faces), list(trails)
        for _, face, trail, claim in sorted(self._options(faces, trails, time), key=itemgetter(0)):
            if face in free and trail in left:
                free.remove(face)
                left.remove(trail)
                trail.take(face, picture, time, claim)
                for double in [one for one in left if _was(one, trail, face)]:
                    left.remove(double)
                    self.trails.remove(double)
        for face in free:
            trail = Trail(next(self._numbers), face, picture, time, self._model.calibration)
            self.trails.append(trail)
            for old in [one for one in left if _is_taken(face.box, [one], _IN_PLACE)]:
                left.remove(old)
                old.give_way(face, time)
                if not self._lookout.is_cut and not (trail.stands_for and trail.stands_for.pool):
                    trail.stands_for = old

    def _options(self, faces: list[Face], trails: list[Trail], time: float) -> Iterator[tuple]:
        """A rank, a face, a trail and its claim. Proofs come first, and of those the nearby, the
        original before its stand-in, and the surest; then what only leads on."""
        for face, trail in product(faces, trails):
            centre, size = box_frame(face.box)
            if abs(centre - trail.centre) > _NEAR * size and len(trails) > _FEW:
                continue
            (claim, margin), distance = trail.claim(face), trail.distance(centre, size)
            is_away = distance > _IN_PLACE
            if claim is Claim.PROVEN and any(_ousted(one, trail, face) for one in trails):
                continue  # it is back, and that is another appearance
            if claim is Claim.PROVEN:
                yield (0, is_away, trail.stands_for in trails, -margin), face, trail, claim
            elif not is_away and (  # a trail without a pool has no name to pass on
                trail.leads_to(face, claim, time) if trail.pool else not self._lookout.is_cut
            ):
                yield (1, distance), face, trail, claim

    def _go_blind(self, trail: Trail, picture: Picture, time: float) -> None:
        others = [one for one in self.shown if one is not trail and one.is_in_sight]
        is_hidden = _is_taken(trail.box(picture), others, _BEHIND)
        if trail.state is Continuity.SMOOTH and time - trail.seen < _BLIND and not is_hidden:
            trail.miss(picture, time)
        else:
            trail.state = Continuity.LOST

    def _ended(self, time: float) -> list[Trail]:
        awaited, replaced = set[Trail | None](), set[Trail | None]()
        for trail in self.shown:
            trail.end = time if trail.is_in_sight else trail.end
            is_another = trail.pool and time - trail.start > _BLIND
            (replaced if is_another else awaited).add(trail.stands_for)
            trail.stands_for = None if is_another else trail.stands_for
        ended = [
            trail
            for trail in self.trails
            if trail.state is Continuity.LOST
            and (
                self._lookout.is_cut
                or trail in replaced
                or (time - trail.end > _AWAITED and trail not in awaited)
            )
        ]
        self.trails = [trail for trail in self.trails if trail not in ended]
        return ended


def _ousted(stand_in: Trail, original: Trail, face: Face) -> bool:
    """Whether someone else has been in the place of the trail that has just shown this face."""
    is_there = stand_in.stands_for is original and stand_in.end > stand_in.start
    return is_there and stand_in.claim(face)[0] < Claim.PLAUSIBLE


def _was(stand_in: Trail, original: Trail, face: Face) -> bool:
    """Whether a trail has only been a poor view of the one that has just shown this face."""
    is_there = stand_in.stands_for is original and _is_taken(face.box, [stand_in], _IN_PLACE)
    return is_there and stand_in.claim(face)[0] >= Claim.PLAUSIBLE


def _is_among(trail: Trail, faces: list[PlacedFace]) -> bool:
    return any(_is_taken(face.box, [trail], _IN_PLACE) for face in faces)


def _is_taken(box: Box, trails: list[Trail], within: float = SAME_FACE) -> bool:
    return any(trail.distance(*box_frame(box)) < within for trail in trails)
