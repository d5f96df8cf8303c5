"""`Tracker`: live frames in, faces with steady ids and names out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from numbers import Real
from time import monotonic
from typing import Any, Protocol

from mien.errors import MienError
from mien.images import Picture
from mien.images.boxes import Box, prominence
from mien.matching.naming import UNLIKE, Identification, once_each
from mien.matching.template import Template
from mien.pipeline.engine import Engine, Pixels
from mien.pipeline.tracking.follower import Follower
from mien.pipeline.tracking.trail import Trail

_STEADY = 1.0  # decades by which a score may fall below its threshold before the name goes


class Names(Protocol):
    """What a tracker asks of a `Gallery`."""

    @property
    def engine(self) -> Engine: ...

    def identify(
        self, picture: Sequence[Template], *, fmr: float | None = None
    ) -> list[Identification]: ...


@dataclass(frozen=True)
class TrackedFace(Identification):
    """Who a face is, by all of its track so far.

    Attributes
    ----------
    id : the same for as long as the face is followed, and never given to another track
    start : the time at which the track began
    template : its best and most varied frames, pooled
    """

    box: Box
    id: int
    start: float
    template: Template = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_json().items() if key != "template"}


class Tracker:
    """Follows the faces in one camera's frames, and names them from a `gallery`, if one is given.

    `fmr` is the share of strangers' tracks that may ever get a name, as for `Gallery.identify`.
    A tracker is for one thread; several can share a gallery.
    """

    def __init__(
        self,
        gallery: Names | None = None,
        *,
        fmr: float | None = None,
        engine: Engine | None = None,
    ) -> None:
        if gallery is not None and not hasattr(gallery, "identify"):
            raise MienError('a tracker takes an open gallery: Tracker(mien.Gallery("people.db"))')
        if gallery is not None and engine is not None:
            raise MienError("a gallery brings its own engine; give only one of the two")
        self._gallery, self._fmr, self._numbers = gallery, fmr, count(1)
        self._model = (gallery.engine if gallery else engine or Engine()).model
        if gallery:
            gallery.identify([], fmr=fmr)  # refuses a wrong rate or model now
        self._follower = Follower(self._model, self._numbers)
        self._time, self._size = -math.inf, (0, 0)
        self._answers: dict[Trail, tuple[int, Identification]] = {}

    def update(
        self, frame: Pixels, time: float | None = None, *, bgr: bool = False
    ) -> list[TrackedFace]:
        """This frame's faces, the main one first. `time` is in seconds; by default, it is now.

        A frame of another size, or from an earlier time, begins anew.
        """
        time = monotonic() if time is None else time
        if not isinstance(time, Real) or not math.isfinite(time):
            raise MienError(f"the time must be a number of seconds, not {time!r}")
        if time == self._time:
            raise MienError(f"two frames have the time {time:g}; give each its own, or none")
        picture = Picture.of(frame, bgr)
        if time < self._time or picture.size != self._size:
            self._follower = Follower(self._model, self._numbers)
        self._time, self._size = float(time), picture.size
        self._follower.update(picture, self._time)
        self._answers = {t: self._answer(t) for t in self._follower.trails}
        shown = sorted(self._follower.shown, key=lambda t: -prominence(t.box(picture), self._size))
        answers = once_each([self._answers[trail][1] for trail in shown], self._model.calibration)
        return [
            TrackedFace(
                **vars(answer) | {"box": trail.box(picture)},
                id=trail.id,
                start=trail.start,
                template=trail.template,
            )
            for trail, answer in zip(shown, answers, strict=True)
        ]

    def _answer(self, trail: Trail) -> tuple[int, Identification]:
        """With the number of sights that it rests on. Each asks anew: the gallery may change."""
        sights, old = self._answers.get(trail, (0, None))
        if old and sights == trail.sights:
            return sights, old
        if not self._gallery:
            return trail.sights, Identification(None, None, -1.0, 1.0, (), "there is no gallery")
        (new,) = self._gallery.identify([trail.template], fmr=self._fmr)
        if not trail.pool:
            return trail.sights, replace(new, name=None, reason=f"the face is {trail.face.problem}")
        if trail.is_doubted:
            return trail.sights, replace(new, name=None, reason="the face may be another by now")
        return trail.sights, self._steadied(new, old, trail.pool.changes)

    def _steadied(
        self, new: Identification, old: Identification | None, tries: int
    ) -> Identification:
        """Each new template is another chance for a stranger, so the tries share the rate: the nth
        gets 4 / ((n + 3)(n + 4)) of it, and these add up to 1."""
        decade = self._model.calibration.decade
        if old and new.candidates and new.candidates[0].name == old.name:
            limit = new.threshold - _STEADY * decade
            if new.reason in (None, UNLIKE) and new.score >= limit:
                return replace(new, name=old.name, reason=None, threshold=round(limit, 6))
        limit = new.threshold + decade * math.log10((tries + 3) * (tries + 4) / 4)
        if new.name and new.score < limit:
            new = replace(new, name=None, reason=UNLIKE)
        return replace(new, threshold=round(limit, 6))
