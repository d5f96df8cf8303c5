"""The best and most varied sights of one face, joined into one template."""

import math
from dataclasses import replace

import numpy as np

from mien.matching.calibration import Calibration
from mien.matching.members import SHORTEST, Members
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template

_MOST = 8  # sights that are kept
_FIRST = 3  # sights that say who it is: the early ones, and those that have stood the test of time
_EARLY, _TESTED = 0.45, 2.0  # seconds; a dissolve is over by the latter
_REPEAT = 0.9  # the cosine from which a sight shows nothing new
_BETTER = 1.15  # times the worth of the sight that it replaces, so that the pool comes to rest


class TemplatePool:
    """Times are in seconds. `changes` counts the templates that it has stood for."""

    def __init__(self, first: Template, time: float, calibration: Calibration) -> None:
        self._calibration, self._kept, self._first = calibration, [first], [first]
        self._times, self._start, self.changes = [time], time, 0
        self._renew()

    def margins(self, face: Template) -> tuple[float, float]:
        """How alike a face is to the kept sights, and to the first ones. Small steps can lead the
        kept ones to another person, as in a dissolve; the first ones stay."""
        kept, first = self._members.scores(TemplateArrays.of([face]))[0].tolist()
        return kept, first

    def add(self, face: Template, time: float) -> None:
        if (place := self._place_for(face)) is not None:
            self._kept[place : place + 1], self._times[place : place + 1] = [face], [time]
            self._renew()
        self._promote(time)

    def forget_recent(self, time: float) -> None:
        """The face has turned into another, so its latest sights may be of both."""
        tested = [n for n, seen in enumerate(self._times) if time - seen >= _TESTED]
        self._kept = [self._kept[n] for n in tested] or self._first[:]
        self._times = [self._times[n] for n in tested] or [-math.inf] * len(self._first)
        self._renew()

    def _promote(self, time: float) -> None:
        for sight, seen in zip(self._kept, self._times, strict=True):
            is_trusted = seen - self._start < _EARLY or time - seen >= _TESTED
            has_room = len(self._first) < _FIRST
            if has_room and is_trusted and all(_cosine(sight, x) < _REPEAT for x in self._first):
                self._first.append(sight)
                self._renew_members()

    def _place_for(self, face: Template) -> int | None:
        cosines = [_cosine(one, face) for one in self._kept]
        if cosines[nearest := int(np.argmax(cosines))] >= _REPEAT:
            is_better = self._quality(face) > _BETTER * self._quality(self._kept[nearest])
            return nearest if is_better else None
        if len(self._kept) < _MOST:
            return len(self._kept)
        *worths, own = self._worths([*self._kept, face])
        return int(np.argmin(worths)) if own > _BETTER * min(worths) else None

    def _renew_members(self) -> None:
        self._members = Members({"kept": self._kept, "first": self._first}, self._calibration)

    def _renew(self) -> None:
        self.changes += 1
        self._renew_members()
        weights, faces = [*map(self._quality, self._kept)], TemplateArrays.of(self._kept)
        mean, level, setting = (np.average(part, 0, weights) for part in faces[:3])
        # A level is a mean cosine, and so grows with the vector.
        length = float(np.linalg.norm(mean))
        self.template = replace(
            max(self._kept, key=self._quality),
            vector=(mean / length).astype(np.float16),
            level=float(np.float32(level / max(length, SHORTEST))),
            setting=setting.astype(np.float32),
        )

    def _quality(self, face: Template) -> float:
        return self._calibration.limits.quality(face.conditions)

    def _worths(self, faces: list[Template]) -> list[float]:
        """Each one's quality, times its distance from the nearest of the others."""
        vectors = TemplateArrays.of(faces).vectors
        nearest = (vectors @ vectors.T - 2 * np.eye(len(faces))).max(axis=1)
        return (np.sqrt(np.maximum(1 - nearest, 0)) * [*map(self._quality, faces)]).tolist()


def _cosine(a: Template, b: Template) -> float:
    return float(a.vector.astype(np.float32) @ b.vector)
