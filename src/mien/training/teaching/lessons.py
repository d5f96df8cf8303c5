"""What the student learns from: real and made-up faces, each with the teachers' vector.

Every step adds to a file in the work folder, and starts where that file ends.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mien.batch import Batch
from mien.datasets.people import Database
from mien.errors import NO_FACE, DataError, MienError
from mien.images import Picture
from mien.landmarks.fitter import PlacedFace
from mien.landmarks.scheme import POINTS, face_box
from mien.landmarks.search import ShapeSearch
from mien.landmarks.shapes import in_box
from mien.learning.embedding import Projection, unit
from mien.learning.taught import telling_axes
from mien.pipeline.model import Model
from mien.recognition.conditions import Conditions
from mien.recognition.patches import PatchDescriptor
from mien.recognition.taught import PatchReduction, value_owners
from mien.storage.rows import RowFile
from mien.training.samples import subject
from mien.training.teaching.blends import RADIUS, SIDE, Portraits, mirrored, portrait
from mien.training.teaching.hardships import as_photographed, in_harsh_light

MIN_FACES = 20
REGIONS = 16  # of the face's half: eight bands from brow to chin, each cut in two
_VIEWS = 6  # of each real face: as it is, then under hardships
_HARSHEST = (4, 5)  # the views that show only the inner face, under a single lamp
_SAMPLE = 12_000  # lessons that the patches' projections are fitted to
_ASTRAY = RADIUS / 5  # the mean error of a fit that the pipeline would not judge


def teachers_vector(teachers: Sequence[Model], pixels: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """The teachers' vectors of a portrait, joined to one of unit length."""
    face = PlacedFace.at(Picture(pixels), shape)
    return unit(np.concatenate([teacher.template(face).vector for teacher in teachers], dtype="f"))


def read_faces(
    databases: Sequence[Database],
    model: Model,
    mean: np.ndarray,
    teachers: Sequence[Model],
    cropped: bool,
    path: Path,
    batch: Batch,
) -> RowFile:
    """For each photo: whether it gave a face, its portrait and shape, conditions, and vector."""
    blank = np.zeros((SIDE, SIDE, 3), np.uint8), SIDE / 2 + RADIUS * mean
    fields: list[Any] = [
        ("found", "?"),
        ("pixels", "u1", (SIDE, SIDE, 3)),
        ("shape", "c16", POINTS),
        ("conditions", "f4", len(Conditions._fields)),
        ("vector", "f4", len(teachers_vector(teachers, *blank))),
    ]
    faces, measuring = RowFile(path, np.dtype(fields, align=True)), PatchDescriptor(mean, ())

    def read(job: tuple[str, str]) -> tuple[Any, ...]:
        face, _ = subject(model, Picture(job[0]), job[1], cropped)
        if face.fit.confidence < 0:
            raise MienError(NO_FACE)
        seen = portrait(face.picture, face.fit.shape, mean)
        vector = teachers_vector(teachers, *seen) + teachers_vector(teachers, *mirrored(*seen))
        return True, *seen, np.array(measuring.conditions(face), float), unit(vector)

    jobs = [(photo.path, base.layout) for base in databases for photo in base.photos]
    done = batch.attempt(read, jobs[faces.count :], "Reading faces")
    faces.extend((False, *blank, 0, 0) if isinstance(row, MienError) else row for row in done)

    first = 0
    for base in databases:
        if not faces.rows["found"][first : first + len(base.photos)].any():
            raise DataError(f"{base.name}: none of its {len(base.photos):,} pictures gave a face")
        first += len(base.photos)
    if (total := faces.rows["found"].sum()) < MIN_FACES:
        raise DataError(f"learning needs at least {MIN_FACES} faces, and there are {total}")
    return faces


@dataclass(frozen=True)
class Lessons:
    """The real faces as they are, then under hardships, then made-up ones. Lesson n is the same
    in every run. Of `faces`, the `real` rows are used, with `targets`.
    """

    faces: RowFile
    real: np.ndarray
    targets: np.ndarray
    made_up: int
    teachers: Sequence[Model]
    search: ShapeSearch
    descriptor: PatchDescriptor

    @classmethod
    def of(cls, faces: RowFile, databases: Sequence[Database], **rest: Any) -> Lessons:
        """A published studio's photos get their person's mean vector, which is less noisy."""
        photos = [(base, photo) for base in databases for photo in base.photos]
        real = np.flatnonzero(faces.rows["found"])
        targets, sittings = faces.rows["vector"][real], defaultdict(list)
        for index, (base, photo) in enumerate(photos[row] for row in real):
            if base.is_studio and base.layout != "folders":
                sittings[base.name, photo.person].append(index)
        for indices in sittings.values():
            agreement = (targets[indices] @ unit(targets[indices].sum(axis=0))).clip(0)
            targets[indices] = unit(agreement**8 @ targets[indices])
        return cls(faces, real, targets, **rest)

    def __len__(self) -> int:
        return _VIEWS * len(self.real) + self.made_up

    def __getstate__(self) -> dict[str, Any]:
        """For worker processes, which map the portraits by themselves."""
        return {name: value for name, value in vars(self).items() if name != "_portraits"}

    @cached_property
    def _portraits(self) -> Portraits:
        return Portraits(self.faces.rows["pixels"], self.faces.rows["shape"], self.real)

    def seen(self, number: int) -> tuple[PlacedFace, np.ndarray]:
        """The face as the student sees it, and the vector that it should give."""
        rng, (view, index) = np.random.default_rng(number), divmod(number, len(self.real))
        if view < _VIEWS:
            row, target = self.faces.rows[self.real[index]], self.targets[index]
            pixels, shape = row["pixels"], row["shape"]
        else:
            pixels, shape = self._portraits.blend(rng)
            target = teachers_vector(self.teachers, pixels, shape)
        if not view:
            return PlacedFace.at(Picture(pixels), shape), target
        spoilt = in_harsh_light if view in _HARSHEST else as_photographed
        picture = Picture(spoilt(pixels, shape, rng))
        return PlacedFace.at(picture, self._refitted(picture, shape, rng)), target

    def reduction(self, batch: Batch) -> PatchReduction:
        """Each patch's projection on what tells most of the teachers' vectors."""

        def described(number: int) -> tuple[np.ndarray, np.ndarray]:
            face, target = self.seen(number)
            return self.descriptor.describe(face).astype(np.float16), target

        numbers = range(0, len(self), len(self) // _SAMPLE + 1)
        rows = zip(*batch.map(described, numbers, "Studying patches"), strict=True)
        descriptions, targets = map(np.array, rows)
        stacks, start = [], 0
        for count, length in self.descriptor.blocks:
            patches = descriptions[:, start : start + count * length].reshape(-1, count, length)
            means, kept = patches.mean(axis=0, dtype=np.float32), round(32 + length / 9)
            with threadpool_limits(1):  # the matrices are small
                axes = [
                    telling_axes(patches[:, n] - means[n], targets)[:kept] for n in range(count)
                ]
            stacks.append(Projection.about(np.array(axes), means))
            start += count * length

        places = self.descriptor.places[value_owners(stacks)]
        return PatchReduction(tuple(stacks), _by_region(places))

    def written(self, reduction: PatchReduction, path: Path, batch: Batch) -> RowFile:
        """Every lesson's reduced `values` and `target`."""
        fields = [("target", "f4", self.targets.shape[1]), ("values", "i1", len(reduction.order))]
        table = RowFile(path, np.dtype(fields))

        def lesson(number: int) -> tuple[np.ndarray, np.ndarray]:
            face, target = self.seen(number)
            return target, np.rint(reduction.apply(self.descriptor.describe(face))).astype(np.int8)

        table.extend(batch.map(lesson, range(table.count, len(self)), "Making up faces"))
        return table

    def _refitted(
        self, picture: Picture, shape: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The points with the errors that the cascade makes on this picture."""
        x, y, size, _ = face_box(shape)
        right, down, larger = rng.normal(0, 0.04 * size, 3)
        box = x + right, y + down, size + larger, size + larger
        fitted = self.search.run(picture, in_box(self.search.start, box))[-1]
        if np.abs(fitted - shape).mean() < _ASTRAY:
            return fitted
        return shape + rng.normal(0, 1.5, (POINTS, 2)) @ [1, 1j]


def _by_region(places: np.ndarray) -> np.ndarray:
    """The order in which `places` fall into `REGIONS` equal runs. The few left over are dropped."""
    downwards = np.argsort(places.imag, kind="stable")[: len(places) // REGIONS * REGIONS]
    bands = downwards.reshape(REGIONS // 2, -1)
    return np.concatenate([band[np.argsort(places[band].real, kind="stable")] for band in bands])
