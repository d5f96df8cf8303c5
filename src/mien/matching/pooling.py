"""The best and most varied sights of one face, joined into one template."""

from dataclasses import replace

import numpy as np

from mien.matching.calibration import Calibration
from mien.matching.members import SHORTEST, Members
from mien.matching.scores import TemplateArrays
from mien.matching.template import Template

_MOST = 8
_FIRST = 3  # sights that say who it was at the start
_REPEAT = 0.9  # the cosine from which a sight shows nothing new
_BETTER = 1.15  # times the worth of the sight that it replaces, so that the pool comes to rest


class Pool:
    """`changes` counts the templates that it has stood for."""

    def __init__(self, first: Template, calibration: Calibration) -> None:
        self._calibration, self._kept, self._first = calibration, [first], [first]
        self.changes = 0
        self._renew()

    def margins(self, face: Template) -> tuple[float, float]:
        """How alike a face is to the kept sights, and to the first ones. Small steps can lead the
        kept ones to another person, as in a dissolve; the first ones stay."""
        kept, first = self._members.scores(TemplateArrays.of([face]))[0].tolist()
        return kept, first

    def add(self, face: Template) -> None:
        cosines = [float(one.vector.astype("f") @ face.vector) for one in self._kept]
        nearest = int(np.argmax(cosines))
        if cosines[nearest] >= _REPEAT:
            if self._quality(face) <= _BETTER * self._quality(self._kept[nearest]):
                return
            self._kept[nearest] = face
        elif len(self._kept) < _MOST:
            self._kept.append(face)
            if self.changes < _FIRST:
                self._first.append(face)
        else:
            *worths, own = self._worths([*self._kept, face])
            if own <= _BETTER * min(worths):
                return
            self._kept[int(np.argmin(worths))] = face
        self._renew()

    def _renew(self) -> None:
        self.changes += 1
        self._members = Members({"kept": self._kept, "first": self._first}, self._calibration)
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
