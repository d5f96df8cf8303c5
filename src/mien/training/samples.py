"""Photos of named people, turned into what the matcher learns from."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from PIL import Image

from mien.batch import Batch
from mien.datasets.people import Database, Photo
from mien.errors import NO_FACE, DataError, MienError
from mien.images import Picture
from mien.images.boxes import Box, square
from mien.landmarks.fitter import PlacedFace
from mien.landmarks.scheme import face_box
from mien.matching.template import Template
from mien.pipeline.model import Model
from mien.recognition.conditions import Conditions, Limits
from mien.recognition.embedder import Describer
from mien.recognition.reader import FaceReader
from mien.training.augment import covered, degraded, face_crop

_COPIED = 3  # every third photo also gets a poor copy
_CENTRAL_BOX = 0.45  # of an LFW picture's side


@dataclass(frozen=True)
class Samples:
    """A row for each face. `people` and `databases` are numbers; the rest is as in a `Photo`."""

    descriptions: np.ndarray
    conditions: np.ndarray
    people: np.ndarray
    databases: np.ndarray
    copies: np.ndarray  # whether it is a poor copy of the row before
    named: np.ndarray  # whether its database has identities
    ages: np.ndarray  # NaN if unknown
    kinds: np.ndarray

    def __len__(self) -> int:
        return len(self.people)

    def take(self, index: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    def usable(self, limits: Limits) -> np.ndarray:
        faces = (Conditions(*row) for row in self.conditions.tolist())
        return np.array([not limits.problem(face) for face in faces], bool)

    def by_database(self) -> Iterator[Self]:
        for base in np.unique(self.databases):
            yield self.take(self.databases == base)

    @property
    def main(self) -> int:
        """The database with the most people, of those with identities if there are any."""
        _, first = np.unique(self.people, return_index=True)
        first = first[self.named[first]] if self.named.any() else first
        return int(np.bincount(self.databases[first]).argmax())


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
    reader: FaceReader,
    batch: Batch,
    cropped: bool = False,
    copies: bool = False,
) -> tuple[Samples, list[tuple[str, str]]]:
    """The faces that `model` finds, described and read; and the photos with none, and why."""
    photos = [(n, photo) for n, base in enumerate(databases) for photo in base.photos]
    names = {name: n for n, name in enumerate(dict.fromkeys((n, p.person) for n, p in photos))}
    jobs = [(index, photo.path, databases[n].layout) for index, (n, photo) in enumerate(photos)]

    def faces(job: tuple[int, str, str]) -> list[tuple[np.ndarray, Conditions]]:
        index, path, layout = job
        face, found = subject(model, Picture(path), layout, cropped)
        if not found:
            raise MienError(NO_FACE)
        seen = [face]
        if copies and index % _COPIED == 0:
            poor, box = _poor_copy(face.picture, face.fit.shape, np.random.default_rng(index))
            seen += model.find(poor, [box])
        described = []
        for one in seen:
            description = describer.describe(one).astype(np.float16)
            described.append((description, reader.completed(describer.conditions(one), one)))
        return described

    descriptions, skipped = [], []
    rows: list[tuple[Any, ...]] = []
    results = batch.attempt(faces, jobs, "Describing")
    for (number, photo), result in zip(photos, results, strict=True):
        if isinstance(result, MienError):
            skipped.append((photo.path, str(result)))
            continue
        person, age = names[number, photo.person], np.nan if photo.age is None else photo.age
        for copy, (description, conditions) in enumerate(result):
            descriptions.append(description)
            labels = bool(copy), databases[number].is_named, age, photo.kind
            rows.append((np.array(conditions, float), person, number, *labels))
    if not rows:
        cause = ": ".join(skipped[0]) if skipped else "none given"
        raise DataError(f"no photo gave a face; {cause}")
    return Samples(np.array(descriptions), *map(np.array, zip(*rows, strict=True))), skipped


def _poor_copy(
    picture: Picture, shape: np.ndarray, rng: np.random.Generator
) -> tuple[Picture, Box]:
    """A JPEG of a face that is cut tightly, or small, dim, blurred or noisy, or both, and now
    and then covered; and the face's box in it."""
    pixels, shape = face_crop(picture, shape)
    draw = rng.random()
    is_degraded, is_cut = draw < 0.6, draw > 0.45
    if rng.random() < 0.25:
        pixels = covered(pixels, shape, rng)[rng.choice([0, 0, 1, 2])]
    image, scale = Image.fromarray(pixels), 1.0
    if is_degraded:
        scale = round(image.width * np.exp(rng.uniform(-1.4, -0.2))) / image.width
        image = Image.fromarray(degraded(pixels, rng)).resize([round(scale * image.width)] * 2)
    x, y, size, _ = face_box(shape * scale)
    left = top = 0
    if is_cut:
        margins = size * (rng.uniform(-0.12, 0.15) + rng.normal(0, 0.04, 4))
        edges = np.array([x, y, x + size, y + size]) + margins * (-1, -1, 1, 1)
        left, top, right, bottom = np.rint(edges).clip(0, image.width)
        image = image.crop((left, top, right, bottom))
    file = io.BytesIO()
    image.save(file, "JPEG", quality=int(rng.integers(30, 95)))
    return Picture(file.getvalue()), (x - left, y - top, size, size)


def subject_templates(
    base: Database, model: Model, batch: Batch, cropped: bool = False
) -> list[Template | None]:
    """Of the person that each photo is labelled for; None where the face was not found, or
    the photo cannot be read."""
    layout = base.layout

    def template(photo: Photo) -> Template | None:
        face, found = subject(model, Picture(photo.path), layout, cropped)
        return model.template(face) if found else None

    results = batch.attempt(template, base.photos, f"Describing {base.name}")
    return [None if isinstance(result, MienError) else result for result in results]
