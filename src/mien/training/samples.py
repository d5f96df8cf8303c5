"""Photos of named people, turned into what the matcher learns from."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from PIL import Image

from mien.batch import Batch
from mien.datasets.people import Database
from mien.errors import DataError, MienError
from mien.images import Picture
from mien.images.boxes import Box, square
from mien.landmarks.fitter import PlacedFace
from mien.landmarks.scheme import face_box
from mien.pipeline.model import Model
from mien.recognition.conditions import Conditions
from mien.recognition.embedder import Describer
from mien.training.augment import covered, degraded, face_crop

_COPIED = 3  # every third photo also gets a poor copy
_CENTRAL_BOX = 0.45  # of an LFW picture's side


@dataclass(frozen=True)
class Samples:
    """A row for each face. `people` and `databases` are numbers."""

    descriptions: np.ndarray
    conditions: np.ndarray
    people: np.ndarray
    databases: np.ndarray
    copies: np.ndarray  # whether it is a poor copy

    def __len__(self) -> int:
        return len(self.people)

    def take(self, index: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    @property
    def usable(self) -> np.ndarray:
        return np.array([not Conditions(*row).problem for row in self.conditions.tolist()], bool)


def subject(model: Model, picture: Picture, layout: str, cropped: bool) -> tuple[PlacedFace, bool]:
    """The face that a database's picture is of, and whether it was found. If not, it is fitted
    where it should be: in LFW at the centre, whoever else is in the picture."""
    cropped |= layout == "Yale B"  # whose publisher cut it down to the inner face
    faces = model.find(picture, cropped=cropped, main_only=layout != "LFW")
    if layout != "LFW" or cropped:
        return (faces[0], True) if faces else (model.find(picture, cropped=True)[0], False)
    size, centre = _CENTRAL_BOX * picture.width, complex(picture.width, picture.height) / 2
    for face in faces:
        is_central = abs(face.sighting.keypoints.mean() - centre) < 0.35 * size
        if is_central and face.sighting.box[2] > size / 2:
            return face, True
    return model.find(picture, [square(centre, size)])[0], False


def read_samples(
    databases: Sequence[Database],
    model: Model,
    describer: Describer,
    batch: Batch,
    cropped: bool = False,
    copies: bool = False,
) -> tuple[Samples, list[tuple[str, str]]]:
    """The faces that `model` finds, described, and each photo that gave none with the cause."""
    photos = [(n, photo) for n, base in enumerate(databases) for photo in base.photos]
    names = {name: n for n, name in enumerate(dict.fromkeys((n, p.person) for n, p in photos))}
    jobs = [(index, photo.path, databases[n].layout) for index, (n, photo) in enumerate(photos)]

    def faces(job: tuple[int, str, str]) -> list[tuple[np.ndarray, Conditions]]:
        index, path, layout = job
        face, found = subject(model, Picture(path), layout, cropped)
        if not found:
            raise MienError("no face found")
        seen = [face]
        if copies and index % _COPIED == 0:
            poor, box = _poor_copy(face.picture, face.fit.shape, np.random.default_rng(index))
            seen += model.find(poor, [box])
        return [(describer.describe(f).astype(np.float16), describer.conditions(f)) for f in seen]

    descriptions, skipped = [], []
    rows: list[tuple[Conditions, int, int, bool]] = []
    for (number, photo), result in zip(
        photos, batch.attempt(faces, jobs, "Describing"), strict=True
    ):
        if isinstance(result, MienError):
            skipped.append((photo.path, str(result)))
            continue
        for copy, (description, conditions) in enumerate(result):
            descriptions.append(description)
            rows.append((conditions, names[number, photo.person], number, bool(copy)))
    if not rows:
        cause = ": ".join(skipped[0]) if skipped else "none given"
        raise DataError(f"no photo gave a face; {cause}")
    return Samples(np.array(descriptions), *map(np.array, zip(*rows, strict=True))), skipped


def _poor_copy(
    picture: Picture, shape: np.ndarray, rng: np.random.Generator
) -> tuple[Picture, Box]:
    """A JPEG of a face that is cut tightly, or small, dim, blurred or noisy, or both, and now
    and then covered; and the face's box in it."""
    (pixels, shape), kind = face_crop(picture, shape), rng.random()
    if rng.random() < 0.25:
        pixels = covered(pixels, shape, rng)[rng.choice([0, 0, 1, 2])]
    image, scale = Image.fromarray(pixels), 1.0
    if kind < 0.6:
        scale = round(image.width * np.exp(rng.uniform(-1.4, -0.2))) / image.width
        image = Image.fromarray(degraded(pixels, rng)).resize([round(scale * image.width)] * 2)
    x, y, size, _ = face_box(shape * scale)
    left = top = 0
    if kind > 0.45:
        margins = size * (rng.uniform(-0.12, 0.15) + rng.normal(0, 0.04, 4))
        edges = np.array([x, y, x + size, y + size]) + margins * (-1, -1, 1, 1)
        left, top, right, bottom = np.rint(edges).clip(0, image.width)
        image = image.crop((left, top, right, bottom))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(rng.integers(30, 95)))
    return Picture(file.getvalue()), (x - left, y - top, size, size)
